# The formulas of the two-chip comparisons, written plainly.

source(file.path(dirname(tail(input$code, 1)), "mas5.R"))

comparison <- function(method, baseline, experiment) {
  probes <- raw_probes()
  sides <- lapply(c(baseline, experiment), function(chip) {
    difference <- probes$open$pm[, chip] - probes$open$mm[, chip]
    pm <- replace(probes$pm[, chip], is.na(difference), NA)
    c(mas5_chip(probes, chip), list(pm = pm, difference = difference))
  })
  columns <- if (method == "mas5") mas5_change else trimmed_ratios
  data.frame(probe_set = levels(probes$sets), columns(probes, sides[[1]], sides[[2]]))
}

mas5_change <- function(probes, before, after) {
  brightness <- function(values) {
    trimmed_mean(by_set(probes, values, function(x) mean(x[abs(x - mean(x)) <= 3 * sd(x)])))
  }
  balance <- function(kind) brightness(before[[kind]]) / brightness(after[[kind]])
  p <- sapply(c(1 / 1.1, 1, 1.1), function(tilt) {
    pairs <- tilt * balance("difference") * after$difference - before$difference
    pm <- tilt * balance("pm") * (after$pm - after$background) - (before$pm - before$background)
    by_set(probes, seq_along(pm), function(at) {
      wilcox.test(c(pairs[at], 0.2 * pm[at]), alternative = "greater", exact = FALSE, correct = FALSE)$p.value
    })
  })
  ratios <- after$logs - before$logs
  ratio <- by_set(probes, ratios, tukey.biweight)
  margin <- by_set(probes, ratios, function(z) {
    u <- pmin(abs(z - median(z)) / (5 * mad(z, constant = 1) + 1e-4), 1)
    error <- sqrt(sum((z - median(z))^2 * (1 - u^2)^4)) / abs(sum((1 - u^2) * (1 - 5 * u^2)))
    error * qt(0.975, max(1, 0.7 * (length(z) - 1)))
  })
  nearest_half <- apply(p, 1, function(three) median(c(range(three), 0.5)))
  list(log2_ratio = ratio, low = ratio - margin, high = ratio + margin, p_value = nearest_half)
}

trimmed_ratios <- function(probes, before, after) {
  logs <- function(side) log2(side$scale * ifelse(side$difference > 0, side$difference, NA))
  list(log2_ratio = by_set(probes, logs(after) - logs(before), function(ratios) {
    ratios <- sort(ratios)
    if (length(ratios) < 3) return(NA_real_)
    runs <- embed(ratios, length(ratios) %/% 2 + 1)
    mean(runs[which.min(apply(runs, 1, var)), ])
  }))
}
