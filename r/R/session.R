# One session of the library, and its outcomes as R's values and conditions.

fail <- function(message, ...) stop(errorCondition(message, ..., class = "bmod_error"))
warn <- function(message) warning(warningCondition(message, class = "bmod_warning"))

new_session <- function(settings = list(), progress = FALSE) {
  session <- list(handle = .Call(c_open), progress = progress, counts = list2env(list(new_data = 0)))
  set_options(session, list(threads = max(length(parallel::mcaffinity()), 1)))
  set_options(session, settings)
  session
}

set_options <- function(session, settings) {
  for (k in seq_along(settings)) {
    name <- names(settings)[k]
    value <- settings[[k]]
    if (is.null(value)) next
    if (!isTRUE(nzchar(name)) || length(value) != 1) fail("a setting has a name and one value, as in seed = 2")
    checked(call_library(session, "set", name, format(value, digits = 15, scientific = FALSE)))
  }
}

# With no name, its items fill the names that they match.
bind <- function(session, data, name = NULL) {
  value <- as_node(data, if (is.null(name)) "data" else name)
  if (is.null(name) && value$kind != kinds[["record"]]) fail("`data` must be a data frame or a named list")
  checked(call_library(session, "bind", name, value))
}

call_library <- function(session, call, first = NULL, second = NULL) {
  width <- 0
  on.exit(if (width > 0) cat("\r", strrep(" ", width), "\r", sep = "", file = stderr()))
  show <- function(task, done, seconds) {
    if (!isTRUE(session$progress) || seconds < 0.5) return()
    line <- paste0(sprintf("%s: %.0f s so far", task, seconds), if (done > 0) sprintf(", %.0f%% done", 100 * done))
    width <<- max(width, nchar(line))
    cat("\r", formatC(line, width = -width), sep = "", file = stderr())
  }
  .Call(c_call, session$handle, call, first, second, if (is.function(session$progress)) session$progress else show)
}

# Runs or enters the text, and then ends the run as the command would.
run_whole <- function(session, how, text, file = NULL) {
  outcome <- call_library(session, how, text, file)
  if (outcome$status == 0) call_library(session, "finish") else outcome
}

of_kind <- function(entries, kinds) entries[vapply(entries, `[[`, "", "kind") %in% kinds]

text_of <- function(entry) sub("\n$", "", sub("^(error|warning): ", "", entry$text))

# Signals the outcome's warnings and its error, and gives its answers and plots.
checked <- function(outcome) {
  for (entry in of_kind(outcome$entries, "warning")) warn(text_of(entry))
  shown <- of_kind(outcome$entries, c("answer", "plot"))
  doubtful <- vapply(shown, `[[`, "", "name")[!vapply(shown, `[[`, NA, "reliable")]
  doubtful[doubtful == ""] <- "draws"
  if (length(doubtful) > 0) warn(paste("unreliable answers:", toString(paste0("`", doubtful, "`"))))
  if (outcome$status == 0) return(shown)
  errors <- of_kind(outcome$entries, "error")
  if (length(errors) == 0) fail("this needs more memory than there is")
  fail(paste(vapply(errors, text_of, ""), collapse = "\n"), file = errors[[1]]$file, line = errors[[1]]$line,
       column = errors[[1]]$column, answers = as_result(shown))
}

one_text <- function(x, name) {
  if (!is.character(x) || length(x) == 0 || anyNA(x)) fail(sprintf("`%s` must be a text", name))
  paste(x, collapse = "\n")
}
