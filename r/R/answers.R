# Answers and plots.

# A record of columns is a data frame.
with_tables <- function(value) {
  if (!is.list(value)) return(value)
  is_column <- function(x) is.atomic(x) && is.null(dim(x)) && identical(names(x), names(value[[1]]))
  is_table <- length(value) > 0 && all(lengths(value) == length(value[[1]])) && all(vapply(value, is_column, NA)) &&
    (length(value[[1]]) != 1 || identical(names(value)[1], "name"))
  if (!is_table) return(lapply(value, with_tables))
  table <- list2DF(lapply(value, unname))
  if (!is.null(names(value[[1]]))) row.names(table) <- names(value[[1]])
  table
}

as_answer <- function(entry) {
  if (entry$kind == "plot") return(structure(entry[c("name", "svg", "text")], class = "bmod_plot"))
  entry[c("value", "error")] <- lapply(entry[c("value", "error")], with_tables)
  fields <- c("name", "value", "error", "method", "reliable", "diagnostics", "line", "text")
  structure(entry[fields], class = "bmod_answer")
}

# Where a name is repeated, only the last answer keeps it.
as_result <- function(entries) {
  names <- vapply(entries, `[[`, "", "name")
  names[duplicated(names, fromLast = TRUE)] <- ""
  structure(lapply(entries, as_answer), names = names, class = "bmod_result")
}

print.bmod_answer <- function(x, ...) {
  cat(x$text)
  invisible(x)
}

print.bmod_plot <- print.bmod_answer

print.bmod_result <- function(x, ...) {
  for (item in x) print(item)
  invisible(x)
}
