# The scores of `celflow eval`, computed plainly.

# The truth, the test and the expression values, which stand in one file with blank lines between.
three_tables <- function() {
  lines <- readLines(input$file)
  parts <- split(lines, cumsum(lines == ""))
  setNames(lapply(parts, function(part) read.delim(text = part)), c("truth", "test", "values"))
}

as_scores <- function(values) data.frame(measure = names(values), value = unname(values))

auc <- function(p, spiked) {
  unname(wilcox.test(p[!spiked], p[spiked], exact = FALSE)$statistic) / sum(spiked) / sum(!spiked)
}

sensitivity <- function(p, spiked, fdr) {
  spiked <- spiked[order(p)]
  max(0, cumsum(spiked)[cumsum(!spiked) / seq_along(spiked) <= fdr]) / sum(spiked)
}

gene_list_scores <- function(test, spiked) {
  c(auc = auc(test$p_value, spiked),
    sensitivity_at_fdr_2 = sensitivity(test$p_value, spiked, 0.02),
    sensitivity_at_fdr_5 = sensitivity(test$p_value, spiked, 0.05),
    sensitivity_at_fdr_10 = sensitivity(test$p_value, spiked, 0.1),
    listed_at_q_5 = sum(test$q_value <= 0.05),
    true_fdr_at_q_10 = mean(!spiked[test$q_value <= 0.1]))
}

line <- function(x, y) c(unname(coef(lm(y ~ x))[2]), cor(x, y)^2)

fold_change_scores <- function(tables) {
  sets <- merge(tables$test, tables$truth)
  sets <- sets[sets$class != "mixed", ]
  spiked <- sets$class == "spiked"
  present <- sets[sets$class != "empty", ]
  upper <- present[present$mean_log2_signal >= quantile(tables$test$mean_log2_signal, 0.25), ]
  fit <- function(sets) line(log2(sets$fold_change), sets$log2_fold_change)
  large <- !spiked | abs(log2(sets$fold_change)) >= 1
  c(gene_list_scores(sets, spiked),
    twofold_sensitivity_at_fdr_10 = sensitivity(sets$p_value[large], spiked[large], 0.1),
    if (any(sets$class == "constant")) c(auc_constant = auc(present$p_value, present$class == "spiked")),
    setNames(fit(present), c("fold_change_slope", "fold_change_r2")),
    setNames(fit(upper), c("fold_change_slope_upper", "fold_change_r2_upper")))
}

concentration_scores <- function(tables) {
  spikes <- merge(tables$values, tables$truth)
  present <- subset(spikes, concentration > 0)
  slope <- function(least, most) {
    within <- subset(present, concentration >= least & concentration <= most)
    unname(coef(lm(log2_signal ~ log2(concentration) + probe_set, within))[2])
  }
  # Chips are paired in the order of their names, within each concentration.
  spikes <- spikes[order(spikes$chip), ]
  spikes$turn <- ave(seq_len(nrow(spikes)), spikes$probe_set, spikes$concentration, FUN = seq_along)
  pairs <- merge(spikes, spikes, by = c("probe_set", "turn"))
  steps <- subset(pairs, concentration.x >= 1 & concentration.y == 2 * concentration.x)
  step <- steps$log2_signal.y - steps$log2_signal.x

  null <- tables$values[!tables$values$probe_set %in% spikes$probe_set, ]
  null <- unclass(xtabs(log2_signal ~ probe_set + chip, null))
  ratios <- combn(ncol(null), 2, function(two) sort(null[, two[2]] - null[, two[1]]))
  typical <- apply(ratios, 1, median)
  c(gene_list_scores(tables$test, tables$test$probe_set %in% spikes$probe_set),
    signal_slope = slope(0, Inf),
    signal_r2 = cor(log2(present$concentration), present$log2_signal)^2,
    low_slope = slope(0, 2), medium_slope = slope(4, 32), high_slope = slope(64, Inf),
    top_step = median(step[steps$concentration.x == max(steps$concentration.x)]),
    step_error = mean(abs(step - 1)),
    median_sd = median(apply(null, 1, sd)),
    null_iqr = IQR(typical),
    null_999 = unname(quantile(abs(typical), 0.999)))
}
