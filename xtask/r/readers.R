# Files as Bioconductor reads them. Cells are x + cols * y, counted from 0.

# Columns, rows, the numbers of masks and outliers, their sorted cells, and every intensity.
cel_numbers <- function(path) {
  path <- inflated(path)
  cel <- affxparser::readCel(path, readOutliers = TRUE, readMasked = TRUE)
  # affxparser rounds a text file's decimals to f32; affyio, which affy uses, keeps them.
  intensities <- affyio::read.celfile(path, intensity.means.only = TRUE)$INTENSITY$MEAN
  c(
    cel$header$cols, cel$header$rows, length(cel$masked), length(cel$outliers),
    sort(cel$masked) - 1, sort(cel$outliers) - 1, intensities
  )
}

cdf_table <- function(path) {
  path <- inflated(path)
  header <- affxparser::readCdfHeader(path)
  units <- affxparser::readCdfCellIndices(path, stratifyBy = "pmmm")
  cells <- function(row) {
    vapply(units, function(unit) paste(unit$groups[[1]]$indices[row, ] - 1L, collapse = " "), "")
  }
  data.frame(probe_set = names(units), cols = header$ncols, rows = header$nrows, pm = cells(1), mm = cells(2))
}
