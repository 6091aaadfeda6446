# The two-group tests and Storey's q-values, on the expression values that celflow is given.

# The contrast's columns of the given values.
two_groups <- function() {
  values <- given()
  contrast <- requested_contrasts()[[1]]
  level <- sample_sheet(colnames(values))[[contrast$column]]
  list(treated = values[, level == contrast$treated], control = values[, level == contrast$control])
}

student <- function(scale = identity) {
  groups <- two_groups()
  tests <- t(sapply(seq_len(nrow(groups$treated)), function(set) {
    test <- t.test(scale(groups$treated[set, ]), scale(groups$control[set, ]), var.equal = TRUE)
    c(test$statistic, test$p.value)
  }))
  data.frame(
    probe_set = rownames(groups$treated),
    log2_fold_change = rowMeans(groups$treated) - rowMeans(groups$control),
    statistic = tests[, 1], p_value = tests[, 2], q_value = p.adjust(tests[, 2], "BH")
  )
}

storey <- function() {
  tests <- student()
  tests$q_value <- qvalue::qvalue(tests$p_value)$qvalues
  tests
}

# The statistic holds samr's choice of s0, so it checks that too.
sam <- function() {
  groups <- two_groups()
  data <- list(
    x = cbind(groups$control, groups$treated), logged2 = TRUE,
    y = rep(1:2, c(ncol(groups$control), ncol(groups$treated)))
  )
  capture.output(fit <- samr::samr(data, resp.type = "Two class unpaired", nperms = 2))
  data.frame(probe_set = rownames(data$x), statistic = as.vector(fit$tt))
}
