# Normalizations by affy and limma.

# The median polish of PM values that `step` has normalized. It maps an AffyBatch to another.
polished <- function(step, background = "none") {
  chips <- read_chips()
  chips <- step(bg.correct(chips, background))
  exprs(rma(chips, background = FALSE, normalize = FALSE, verbose = FALSE))
}

# A step that hands `normalize` the PM and MM values alone, as one matrix.
on_probes <- function(normalize) {
  function(chips) {
    cells <- c(unlist(pmindex(chips)), unlist(mmindex(chips)))
    cells <- cells[!is.na(cells)]
    exprs(chips)[cells, ] <- normalize(exprs(chips)[cells, ])
    chips
  }
}

# `normalize` applied to the given summaries on the linear scale.
on_summaries <- function(normalize) log2(normalize(2^given()))

scaled <- function(values, trim = 0, target = mean(values[, 1], trim = trim)) {
  trimmed <- function(x, ...) mean(x, trim = trim, ...)
  apply(values, 2, function(chip) affy::normalize.constant(chip, target, FUN = trimmed))
}

invariant_pm <- function(chips) normalize(chips, "invariantset", type = "pmonly")

invariant_summaries <- function(values) {
  baseline <- order(colMeans(values))[(ncol(values) + 1) %/% 2]
  for (chip in seq_len(ncol(values))[-baseline]) {
    curve <- affy::normalize.invariantset(values[, chip], values[, baseline])$n.curve
    values[, chip] <- approx(curve$y, curve$x, values[, chip], rule = 2)$y
  }
  values
}

fast_loess <- function(values) {
  2^limma::normalizeCyclicLoess(log2(values), span = 0.1, iterations = 3, method = "fast")
}

# affy's loess with evenly spaced ranks in place of its random sample.
all_pairs_loess <- function(values, points = nrow(values), ...) {
  points <- min(points, nrow(values))
  ranks <- 1 + ((seq_len(points) - 1) * (nrow(values) - 1)) %/% (points - 1)
  sample <- order(rowMeans(log2(values)))[ranks]
  affy::normalize.loess(values, subset = sample, verbose = FALSE, ...)
}
