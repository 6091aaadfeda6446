# Rscript driver.R CALL FORM ANSWER NAME=VALUE...
# Evaluates CALL with the values in the list `input` and saves the result as ANSWER.

input <- local({
  pairs <- commandArgs(TRUE)[-(1:3)]
  split(sub("^[^=]*=", "", pairs), sub("=.*", "", pairs))
})

# A matrix has a row for each probe set and a column for each chip.
save_table <- function(table, path) {
  if (is.matrix(table)) {
    table <- data.frame("probe_set/chip" = rownames(table), table, check.names = FALSE)
  }
  numbers <- vapply(table, is.double, TRUE)
  table[numbers] <- lapply(table[numbers], sprintf, fmt = "%.10g")
  write.table(table, path, sep = "\t", quote = FALSE, row.names = FALSE)
}

local({
  for (file in input$code) source(file)
  request <- setNames(as.list(commandArgs(TRUE)[1:3]), c("call", "form", "answer"))
  value <- eval(parse(text = request$call), globalenv())
  switch(request$form,
    tsv = save_table(value, request$answer),
    f64 = writeBin(as.double(value), request$answer, endian = "little"),
    rds = saveRDS(value, request$answer, compress = FALSE)
  )
})
