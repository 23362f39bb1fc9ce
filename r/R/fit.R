# A script that lasts, and the questions that it takes.

fit <- function(source, data = NULL, ..., progress = interactive()) {
  session <- new_session(list(...), progress)
  if (!is.null(data)) bind(session, data)
  script <- script_in(source)
  new_fit(session, checked(run_whole(session, "run", script$text, script$file)))
}

new_fit <- function(session, entries, model = NULL) {
  structure(list(answers = as_result(entries), model = model, session = session), class = "bmod_fit")
}

script_in <- function(source) {
  text <- one_text(source, "source")
  if (!grepl("^[^\n#]*\\.bmod$", text)) return(list(text = text, file = NULL))
  if (!file.exists(text)) fail(sprintf("there is no file %s", text))
  list(text = paste(readLines(text, warn = FALSE, encoding = "UTF-8"), collapse = "\n"), file = normalizePath(text))
}

session_of <- function(fit) {
  if (!inherits(fit, "bmod_fit")) fail("`fit` must come from bmod::fit or bmod::regression")
  fit$session
}

query <- function(fit, expression) {
  as_answer(checked(call_library(session_of(fit), "ask", one_text(expression, "expression")))[[1]])
}

run <- function(fit, statements, data = NULL) {
  if (!is.null(data)) bind(session_of(fit), data)
  script <- script_in(statements)
  result <- as_result(checked(call_library(session_of(fit), "run", script$text, script$file)))
  if (length(result) > 0) result else invisible(result)
}

print.bmod_fit <- function(x, ...) {
  print(if (length(x$answers) > 0) x$answers else query(x, "summary()"))
  invisible(x)
}

summary.bmod_fit <- function(object, level = NULL, model = object$model, ...) {
  arguments <- c(model, if (!is.null(level)) paste0("level=", level))
  as.data.frame(query(object, sprintf("summary(%s)", toString(arguments)))$value)
}

plot.bmod_fit <- function(x, y, ...) run(x, paste("plot", one_text(y, "y")))[[1]]

coef.bmod_fit <- function(object, ...) {
  if (!is.null(object$model)) return(query(object, sprintf("E(%s.b)", object$model))$value)
  table <- summary(object)
  structure(table$mean, names = table$name)
}

predict.bmod_fit <- function(object, newdata = NULL, target = NULL, type = c("prediction", "response", "link"),
                             summary = TRUE, ...) {
  if (is.null(target) && !is.null(object$model)) {
    target <- paste0(object$model, ".", c(prediction = "y", response = "mean", link = "eta")[[match.arg(type)]])
  } else if (is.null(target)) {
    target <- names(exported(object, NULL, "observed")$observed_data)
    if (length(target) != 1) fail("name what is to be predicted, as in predict(fit, new, target = \"y\")")
  }
  expression <- sprintf("predict(%s)", toString(c(target, replacements(object, newdata, target))))
  if (!summary) return(draws(object, expression))
  found <- query(object, expression)$value
  if (!is.list(found)) return(found)
  if (all(is.na(found$mean)) && !is.null(found$pmf)) return(chances_of(found$pmf))
  if (length(dim(found$mean)) > 1) return(found$mean)
  ends <- matrix(found$interval, ncol = 2)
  data.frame(mean = found$mean, sd = found$sd, median = found$median, low = ends[, 1], high = ends[, 2])
}

chances_of <- function(pmf) matrix(pmf$masses, ncol = length(pmf$values), dimnames = list(NULL, pmf$values))

# Binds new data under names of their own, and gives the arguments that tell `predict` of them.
replacements <- function(fit, newdata, target) {
  if (is.null(newdata)) return(NULL)
  if (!is.list(newdata) || is.null(names(newdata))) fail("`newdata` must be a data frame or a named list")
  table <- if (!is.null(fit$model)) "d" else if (grepl(".", target, fixed = TRUE)) sub("\\..*", "", target)
  if (is.data.frame(newdata) && is.null(table)) {
    newdata <- lapply(newdata[names(newdata) != target], I)
  } else if (is.data.frame(newdata) || !is.null(fit$model)) {
    newdata <- structure(list(newdata), names = table)
  }
  counts <- fit$session$counts
  vapply(names(newdata), function(key) {
    counts$new_data <- counts$new_data + 1
    name <- sprintf("new_data_%.0f", counts$new_data)
    bind(fit$session, newdata[[key]], name)
    run(fit, paste("data", name))
    paste0(key, "=", name)
  }, "")
}
