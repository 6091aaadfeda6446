# The local PCA signal from the paper's formulas, with a full SVD.

# `logs` has a row per chip and a column per cell.
principal_signal <- function(logs, weights) {
  weights <- weights / sum(weights)
  parts <- svd(sqrt(weights) * sweep(logs, 2, colSums(weights * logs)))
  along <- drop(logs %*% parts$v[, 1])
  list(
    signal = along * sign(sum(along)) * max(abs(parts$v[, 1])),
    signal_to_noise = parts$d[1] / sqrt(sum(parts$d[-1]^2))
  )
}

cauchy_weights <- function(signal) {
  n <- length(signal)
  below <- pmax(min(round(20 * n / 28), n - 2) - rank(signal), 0)
  1 / (1 + 2 * (28 / n * below)^2)
}

# Each probe set's fit to the raw intensities, with its mean signal at its mean log PM.
local_pca <- function(cauchy) {
  chips <- read_chips()
  pms <- log2(pmax(pm(chips), 1))
  mms <- log2(pmax(mm(chips), 1))
  lapply(split(seq_len(nrow(pms)), probeNames(chips)), function(set) {
    logs <- t(rbind(pms[set, , drop = FALSE], mms[set, , drop = FALSE]))
    fit <- principal_signal(logs, rep(1, nrow(logs)))
    if (cauchy) fit <- principal_signal(logs, cauchy_weights(fit$signal))
    fit$signal <- fit$signal - mean(fit$signal) + mean(pms[set, ])
    fit
  })
}

local_pca_signals <- function(cauchy) t(sapply(local_pca(cauchy), `[[`, "signal"))

local_pca_signal_to_noise <- function() {
  ratios <- sapply(local_pca(FALSE), `[[`, "signal_to_noise")
  data.frame(probe_set = names(ratios), signal_to_noise = ratios)
}
