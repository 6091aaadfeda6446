# The vendor's MAS 5 formulas, written plainly, and detection by wilcox.test.
# Saturation is left out: no chip that these run on has any.

# Each probe's set, cells and raw intensities, and for `open`, the same with NA where masked.
raw_probes <- function() {
  chips <- read_chips()
  cells <- lapply(c(pm = "pm", mm = "mm"), function(which) indexProbes(chips, which))
  sets <- factor(rep(names(cells$pm), lengths(cells$pm)), names(cells$pm))
  cells <- lapply(cells, unlist, use.names = FALSE)
  open <- exprs(chips)
  for (chip in seq_along(input$chips)) {
    open[affxparser::readCel(inflated(input$chips[chip]))$masked, chip] <- NA
  }
  pick <- function(values) lapply(cells, function(at) values[at, , drop = FALSE])
  c(pick(exprs(chips)), list(open = pick(open), sets = sets, cells = cells, side = unname(ncol(chips))))
}

by_set <- function(probes, values, f) {
  vapply(split(values, probes$sets), function(own) if (all(is.na(own))) NA else f(own[!is.na(own)]), 0)
}

trimmed_mean <- function(values) {
  n <- length(values)
  weighted.mean(sort(values), pmax(0, pmin(1:n, 0.98 * n) - pmax(0:(n - 1), 0.02 * n)))
}

# One square chip's background at each PM cell, scaled log2 probe values, and scale factor.
mas5_chip <- function(probes, chip) {
  values <- pmax(c(probes$pm[, chip], probes$mm[, chip]), 0.5)
  cells <- unlist(probes$cells, use.names = FALSE) - 1
  x <- cells %% probes$side
  y <- cells %/% probes$side
  width <- ceiling(probes$side / 4)
  height <- width + width %% 2
  open <- cbind(probes$open$pm[, chip], probes$open$mm[, chip])
  zones <- split(values[!is.na(open)], (x %/% width + 4 * (y %/% height))[!is.na(open)])
  dimmest <- lapply(zones, function(own) head(sort(own), max(2, floor(0.02 * length(own)))))
  weights <- sapply(as.integer(names(zones)), function(zone) {
    1 / ((x - (zone %% 4 + 0.5) * width)^2 + (y - (zone %/% 4 + 0.5) * height)^2 + 100)
  })
  smooth <- function(f) drop(weights %*% sapply(dimmest, f)) / rowSums(weights)
  corrected <- matrix(pmax(values - smooth(mean), 0.5 * smooth(sd), 0.5), ncol = 2)
  pm <- corrected[, 1]
  mm <- corrected[, 2]
  contrast <- by_set(probes, log2(pm / mm), tukey.biweight)[probes$sets]
  contrast <- ifelse(contrast > 0.03, contrast, 0.03 / (1 + (0.03 - contrast) / 10))
  logs <- log2(pmax(pm - ifelse(mm < pm, mm, pm / 2^contrast), 2^-20))
  logs[!complete.cases(open)] <- NA
  scale <- 500 / trimmed_mean(2^by_set(probes, logs, tukey.biweight))
  list(background = head(smooth(mean), length(pm)), logs = logs + log2(scale), scale = scale)
}

mas5_signals <- function() {
  probes <- raw_probes()
  signal <- function(chip) by_set(probes, mas5_chip(probes, chip)$logs, tukey.biweight)
  sapply(colnames(probes$pm), signal)
}

wilcox_calls <- function(metric) {
  probes <- raw_probes()
  scores <- with(probes$open, switch(metric,
    "log-ratio" = log2(pm / mm),
    "pm-mm" = pm - mm,
    "pm" = sweep(log2(pm), 2, apply(log2(pm), 2, median, na.rm = TRUE))
  ))
  # Without digits.rank, rounding would decide whether log2(a/b) ties with log2(b/a).
  test <- function(x) suppressWarnings(wilcox.test(x, alternative = "greater", digits.rank = 10))$p.value
  p <- apply(scores, 2, function(chip) by_set(probes, chip, test))
  data.frame(probe_set = rownames(p)[row(p)], chip = colnames(p)[col(p)], p_value = c(p))
}
