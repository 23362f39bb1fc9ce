# R's data as the values of <bmod/bmod.h>.

kinds <- c(nothing = 0L, numbers = 1L, booleans = 2L, texts = 3L, record = 4L, list = 5L, times = 6L)

# src/values.c reads these by position.
node <- function(kind, flags = 0L, shape = NULL, numbers = NULL, texts = NULL, labels = list(), items = list()) {
  list(kind = kinds[[kind]], flags = flags, shape = as.double(shape), numbers = as.double(numbers),
       texts = as.character(texts), labels = labels, items = items)
}

# `name` is what an error calls the data. One element is a single value, unless it is in a column, an array or I().
as_node <- function(x, name, is_column = FALSE) {
  if (is.null(x)) return(node("nothing"))
  if (inherits(x, "POSIXlt")) x <- as.POSIXct(x)
  if (is.list(x)) return(list_node(x, name, is_column))
  value <- elements_node(x, name)
  is_single <- length(x) == 1 && is.null(dim(x)) && is.null(names(x)) && !is_column && !inherits(x, "AsIs")
  value$shape <- as.double(if (!is.null(dim(x))) dim(x) else if (!is_single) length(x))
  if (length(dim(x)) > 1) value$numbers <- as.double(aperm(array(value$numbers, dim(x))))
  labels <- if (is.null(dim(x))) list(names(x)) else dimnames(x)
  if (is_column && length(labels) > 0) labels[1] <- list(NULL)
  value$labels <- lapply(unname(labels), labels_node)
  value
}

list_node <- function(x, name, is_column) {
  is_table <- is.data.frame(x)
  if (is_table && is.character(attr(x, "row.names")) && !"rowname" %in% names(x)) {
    x <- c(list(rowname = row.names(x)), x)
  }
  if (is_column && !is_table || is.null(names(x)) && length(x) > 0) {
    is_flat <- all(vapply(x, function(item) is.atomic(item) && length(item) == 1 && !is.object(item), NA))
    if (is_flat) return(as_node(unlist(x), name, TRUE))
    return(node("list", items = lapply(unname(x), as_node, name, TRUE)))
  }
  if (anyNA(names(x)) || !all(nzchar(names(x)))) fail(sprintf("every item of `%s` needs a name", name))
  places <- paste0(name, "$", names(x), recycle0 = TRUE)
  node("record", items = Map(as_node, as.list(x), places, MoreArgs = list(is_table)))
}

elements_node <- function(x, name) {
  if (inherits(x, "integer64")) {
    x <- if (any(abs(as.double(x)) >= 2^53, na.rm = TRUE)) as.character(x) else as.double(x)
  }
  if (is.factor(x)) {
    if (anyNA(levels(x))) x <- factor(x, levels(x))
    node("texts", flags = if (is.ordered(x)) 2L else 1L, numbers = as.integer(x) - 1, texts = levels(x))
  } else if (is.character(x)) {
    texts <- unique(as.vector(x))
    texts <- texts[!is.na(texts)]
    node("texts", numbers = match(x, texts) - 1, texts = texts)
  } else if (inherits(x, "Date")) {
    node("times", numbers = floor(as.double(x)) * 86400)
  } else if (inherits(x, "POSIXct")) {
    node("times", numbers = by_local_clock(x, name))
  } else if (inherits(x, "difftime")) {
    node("numbers", numbers = as.double(x, units = "secs"))
  } else if (is.logical(x) || is.numeric(x)) {
    node(if (is.logical(x)) "booleans" else "numbers", numbers = x)
  } else {
    fail(sprintf("`%s` holds a %s, which bmod has no value for: give numbers, logicals, texts, factors or dates",
                 name, class(x)[1]))
  }
}

by_local_clock <- function(x, name) {
  local <- as.POSIXlt(x)
  since_midnight <- 3600 * local$hour + 60 * local$min + local$sec
  seconds <- as.double(as.Date(local)) * 86400 + since_midnight
  offsets <- round(seconds - as.double(x))
  if (any(since_midnight > 0, na.rm = TRUE) && diff(range(offsets, na.rm = TRUE)) > 0) {
    warn(sprintf(paste("`%s` is read by the local clock, whose offset from UTC changes within it, so differences",
                       "between its times can be off by that change: convert it to UTC for elapsed time"), name))
  }
  seconds
}

# Names are labels if they are distinct. Those that spell whole numbers, as table() gives for years, are numbers.
labels_node <- function(names) {
  if (length(names) == 0 || anyNA(names) || !all(nzchar(names)) || anyDuplicated(names)) return(node("nothing"))
  are_whole <- all(grepl("^(0|-?[1-9][0-9]{0,14})$", names))
  as_node(if (are_whole) as.double(names) else names, "names", TRUE)
}
