# What every oracle and peer may use. A change here empties the cache of R's answers.

chip_names <- function(files) sub("\\.cel(\\.gz)?$", "", basename(files), ignore.case = TRUE)

# A copy of a file, inflated if it is gzipped, for readers that take no gzip.
inflated <- function(path) {
  copy <- file.path(tempdir(), sub("\\.gz$", "", basename(path)))
  from <- gzfile(path, "rb")
  to <- file(copy, "wb")
  on.exit({ close(from); close(to) })
  while (length(bytes <- readBin(from, "raw", 2^24))) writeBin(bytes, to)
  copy
}

build_layout <- function(cdf) {
  suppressMessages(library(makecdfenv))
  cdf <- inflated(cdf)
  make.cdf.env(basename(cdf), dirname(cdf), verbose = FALSE)
}

# Loads affy and the layout. Returns the layout's name, which affy takes as `cdfname`.
use_layout <- function() {
  suppressMessages(library(affy))
  assign("chip_layout", readRDS(input$layout), globalenv())
  "chip_layout"
}

# The chips as an AffyBatch.
read_chips <- function() {
  layout <- use_layout()
  ReadAffy(filenames = input$chips, sampleNames = chip_names(input$chips), cdfname = layout)
}

# affy's expresso on the chips, in log2. Of its summaries only median polish is logged already.
log2_expresso <- function(summary.method, ...) {
  chips <- read_chips()
  values <- exprs(expresso(chips, summary.method = summary.method, ..., verbose = FALSE))
  if (summary.method == "medianpolish") values else log2(values)
}

# The expression matrix that a case is given.
given <- function() {
  as.matrix(read.delim(input$given, row.names = 1, check.names = FALSE, quote = ""))
}

# The sample sheet as text, with a row for each of `chips`.
sample_sheet <- function(chips) {
  sheet <- read.delim(input$samples, colClasses = "character")
  sheet[match(chips, chip_names(sheet[[1]])), ]
}

# The values that celflow is given for a flag, such as "--block".
flag_values <- function(flag) input$flags[which(input$flags == flag) + 1]

# Each --contrast as a list of column, treated, control and celflow's name for it.
requested_contrasts <- function() {
  lapply(strsplit(flag_values("--contrast"), ","), function(parts) {
    list(column = parts[1], treated = parts[2], control = parts[3], name = paste(parts, collapse = ","))
  })
}
