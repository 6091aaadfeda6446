# GCRMA's background from its formulas, with R's ns, lm, runmed, lowess or loess, and pnorm.

# Each of these gives a matrix of letters with a row for each cell, counted from 0.
u95_bases <- function(cells) {
  table <- read.delim(file.path(dirname(input$chips[1]), "../layouts/HG-U95Av2_probe_tab.gz"))
  sequences <- table$Probe.Sequence[match(cells, table$Probe.X + 640 * table$Probe.Y)]
  sapply(1:25, function(k) substr(sequences, k, k))
}

# As made_up_probes in the area's Rust file.
made_up_bases <- function(cells) {
  state <- cells^2 + 1
  sapply(1:25, function(k) {
    state <<- (state * 48271) %% (2^31 - 1)
    c("A", "C", "G", "T")[state %% 4 + 1]
  })
}

spline_columns <- function(bases) {
  basis <- splines::ns(1:25, df = 5)
  do.call(cbind, lapply(c("A", "C", "G"), function(base) (bases == base) %*% basis))
}

by_lowess <- function(x, y) lowess(x, y, f = 0.2, iter = 3)$y
by_loess <- function(x, y) fitted(loess(y ~ x, degree = 1, span = 0.2, family = "symmetric"))

binding_curve <- function(affinity, control, smoother) {
  medians <- runmed(control[order(affinity)], 21, endrule = "constant")
  affinity <- sort(affinity)
  ends <- quantile(affinity, c(0.001, 0.999))
  bins <- cut(affinity, seq(ends[1], ends[2], length.out = 26), right = FALSE, include.lowest = TRUE)
  ranks <- unlist(lapply(split(seq_along(affinity), bins), function(bin) {
    if (length(bin) <= 200) bin else bin[1 + (0:199 * (length(bin) - 1)) %/% 199]
  }))
  level <- smoother(affinity[ranks], log(medians[ranks]))
  approxfun(affinity[ranks], level, yleft = min(level), yright = max(level), ties = mean)
}

fast_signal <- function(pm, mu, m, sigma, rho, k) {
  x <- pmax(pm - exp(m + sigma^2 * (1 - rho^2) / 2), 0)
  v <- exp(2 * mu + sigma^2) * (exp(sigma^2) - exp(rho^2 * sigma^2))
  l <- log1p(x / k)
  d <- l + k / (x + k)
  k * exp(l^2 * d / (d^2 + v / (x + k)^2))
}

full_signal <- function(pm, mu, m, sigma, rho, k) {
  tau <- sigma * sqrt(1 - rho^2)
  h <- 2^(4 / 15)
  cells <- floor(log(pm) / log(h))
  beyond <- function(s) pnorm((log(pmax(pm - s, 0)) - m) / tau)
  mass <- (h + 1) / h^(cells + 1) * beyond(h^cells)
  moment <- mass * log((h^cells + pm) / 2)
  for (j in 0:max(cells)) {
    edges <- c(if (j == 0) k else h^(j - 1), h^j)
    weight <- (j <= cells) * mean(1 / edges) * (beyond(edges[1]) - beyond(edges[2]))
    mass <- mass + weight
    moment <- moment + weight * log(mean(edges))
  }
  ifelse(pm <= exp(m - 4 * tau), k, exp(moment / mass))
}

# The log2 of each probe set's mean corrected PM.
gcrma_means <- function(bases_of, full = FALSE, smoother = by_lowess, rho = 0.7) {
  chips <- read_chips()
  cells <- indexProbes(chips, "pm")
  bases <- bases_of(unlist(cells, use.names = FALSE) - 1)
  pm_columns <- spline_columns(bases)
  bases[, 13] <- chartr("ACGT", "TGCA", bases[, 13])
  mm_columns <- spline_columns(bases)

  pms <- pm(chips)
  mms <- mm(chips)
  optical <- pmin(apply(pms, 2, min), apply(mms, 2, min)) - 1
  pms <- unname(sweep(pms, 2, optical))
  mms <- unname(sweep(mms, 2, optical))
  profiles <- coef(lm(log2(mms) ~ mm_columns))[-1, ]
  pm_affinity <- pm_columns %*% profiles
  mm_affinity <- mm_columns %*% profiles
  slope <- cov(c(log2(pms)), c(pm_affinity)) / var(c(pm_affinity))

  k <- if (full) 0.5 else 6
  corrected <- sapply(setNames(seq_along(chips), sampleNames(chips)), function(chip) {
    a <- pm_affinity[, chip]
    curve <- binding_curve(mm_affinity[, chip], mms[, chip], smoother)
    residual <- log(mms[, chip]) - curve(mm_affinity[, chip])
    sigma <- 1.4826 * median(-residual[residual < 0])
    estimate <- if (full) full_signal else fast_signal
    signal <- estimate(pms[, chip], curve(a), curve(a) + rho * residual, sigma, rho, k)
    logs <- log(k + (signal - k) * 2^(-slope * (a - mean(a))))
    exp(mean(logs) + (if (full) 1 else 1.15) * (logs - mean(logs)))
  })
  log2(rowsum(corrected, rep(names(cells), lengths(cells)), reorder = FALSE) / lengths(cells))
}
