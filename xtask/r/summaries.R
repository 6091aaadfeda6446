# PM corrections and summaries, as affy's expresso computes them.

# A route's expression values. Without quantiles, the chips are not normalized.
route <- function(background, correction, summary, quantiles = FALSE, ...) {
  chips <- read_chips()
  result <- suppressWarnings(expresso(
    chips,
    bg.correct = background != "none", bgcorrect.method = background,
    normalize = quantiles, normalize.method = "quantiles",
    pmcorrect.method = correction, summary.method = summary, ..., verbose = FALSE
  ))
  exprs(result)
}

# What is left of differences that cancel is rounding, and not a positive value.
positive_log2 <- function(values) log2(ifelse(values > 1e-9, values, NA))

logged <- function(...) positive_log2(route(...))

# Median polish is logged already.
polished <- function(background, correction, ...) {
  route(background, correction, "medianpolish", ...)
}

# Median polish of the positive differences. A difference of 0 must be skipped too, so na.rm on
# its own is not enough.
polished_positive <- function() {
  by_probe_set(function(differences) {
    fit <- medpolish(positive_log2(differences), trace.iter = FALSE, na.rm = TRUE)
    fit$overall + fit$col
  })
}

biweight_positive <- function() {
  by_probe_set(function(differences) {
    apply(differences, 2, function(chip) tukey.biweight(log2(chip[chip > 0])))
  })
}

mas4 <- function() positive_log2(by_probe_set(function(differences) affy:::avdiff(differences)$exprs))

# Applies a function to each probe set's matrix of PM - MM.
by_probe_set <- function(summary) {
  chips <- read_chips()
  differences <- pm(chips) - mm(chips)
  rows <- split(seq_len(nrow(differences)), probeNames(chips))
  t(sapply(rows, function(set) suppressWarnings(summary(differences[set, , drop = FALSE]))))
}

# The signal itself, for routes in which it may be negative.
linear <- function(...) {
  values <- route(...)
  data.frame(
    probe_set = rownames(values), chip = rep(colnames(values), each = nrow(values)),
    signal = as.vector(values), log2_signal = as.vector(positive_log2(values))
  )
}

# affy's se.exprs is a chip's residual SD. Over the root of the number of probes it is the
# signal's standard error, and over signal * ln 2 that of its logarithm.
li_wong_with_errors <- function() {
  chips <- read_chips()
  do.call(rbind, Map(function(set, probes) {
    fit <- suppressWarnings(fit.li.wong(t(probes)))
    error <- fit$sigma.theta / sqrt(sum(!fit$phi.outliers)) / (fit$theta * log(2))
    data.frame(
      probe_set = set, chip = colnames(probes), log2_signal = log2(fit$theta),
      std_error = ifelse(is.finite(error), error, NA)
    )
  }, featureNames(chips), pm(chips, featureNames(chips), LISTRUE = TRUE)))
}

dchip <- function() {
  log2_expresso(
    bg.correct = FALSE, normalize.method = "invariantset",
    pmcorrect.method = "pmonly", summary.method = "liwong"
  )
}
