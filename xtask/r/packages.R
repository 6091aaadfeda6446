# Bioconductor and Brainarray packages as R's load reads them.

# The object in a package whose name ends in `ending`.
package_object <- function(package, ending) {
  folder <- tempfile()
  untar(package, exdir = folder)
  objects <- new.env()
  load(Sys.glob(file.path(folder, "*", "data", "*.rda")), objects)
  objects[[ls(objects, pattern = paste0(ending, "$"))]]
}

# Cells are x + cols * y, counted from 0.
layout_table <- function(package) {
  sets <- as.list(package_object(package, "cdf"))
  sides <- package_object(package, "dim")
  cells <- function(column) vapply(sets, function(set) paste(as.integer(set[, column]) - 1L, collapse = " "), "")
  data.frame(probe_set = names(sets), cols = sides$NCOL, rows = sides$NROW, pm = cells("pm"), mm = cells("mm"))
}

# A row for each probe set, with its probes in the package's order.
probe_table <- function(package) {
  probes <- package_object(package, "probe")
  sets <- split(paste(probes$x, probes$y, probes$sequence), as.character(probes$Probe.Set.Name))
  data.frame(probe_set = names(sets), probes = vapply(sets, paste, "", collapse = " "))
}

package_rma <- function() {
  chips <- read_chips()
  package <- sub("{data}", dirname(dirname(input$chips[1])), flag_values("--layout"), fixed = TRUE)
  assign(chips@cdfName, package_object(package, "cdf"), globalenv())
  exprs(rma(chips, verbose = FALSE))
}
