# Whole routes from chips to expression values.

rma_values <- function() {
  chips <- read_chips()
  exprs(rma(chips, verbose = FALSE))
}

choe_summaries <- function() {
  log2_expresso(
    bgcorrect.method = "mas", normalize.method = "quantiles",
    pmcorrect.method = "mas", summary.method = "medianpolish"
  )
}

cyclic_loess <- function(values) {
  limma::normalizeCyclicLoess(values, span = 0.1, iterations = 3, method = "fast")
}
