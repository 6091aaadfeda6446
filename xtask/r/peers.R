# What `cargo xtask bench` times celflow against.

just_rma <- function() {
  layout <- use_layout()
  exprs(just.rma(filenames = input$chips, cdfname = layout, verbose = FALSE))
}

# Choe et al. normalized the summaries with affy's loess.
choe_route <- function() {
  summaries <- choe_summaries()
  normalize.loess(summaries, log.it = FALSE, span = 0.1, verbose = FALSE)
}

mas5_route <- function() {
  chips <- read_chips()
  exprs(mas5(chips, verbose = FALSE))
}

dchip_route <- function() {
  log2_expresso("liwong", bg.correct = FALSE, normalize.method = "invariantset", pmcorrect.method = "pmonly")
}

loess_route <- function() {
  log2_expresso("medianpolish", bgcorrect.method = "mas", normalize.method = "loess", pmcorrect.method = "mas")
}
