# `regression` in one line.

setting_names <- c("seed", "method", "draws", "chains", "warmup", "tolerance", "time_limit", "level", "threads")

regression <- function(formula, data, family = NULL, trials = NULL, weights = NULL, censored = NULL, priors = NULL,
                       ..., progress = interactive()) {
  if (!is.list(data)) fail("`data` must be a data frame")
  caller <- parent.frame()
  by_row <- list(trials = substitute(trials), weights = substitute(weights), censored = substitute(censored))
  by_row <- lapply(by_row, column_or_values, data, caller)
  if (inherits(formula, "formula") && length(formula) == 3 && identical(as.list(formula[[2]])[[1]], quote(cbind))) {
    data$trials <- rowSums(eval(formula[[2]], data, environment(formula)))
    by_row$trials <- "trials"
    formula[[2]] <- formula[[2]][[2]]
  }
  options <- list(...)
  session <- new_session(options[names(options) %in% setting_names], progress)
  options <- c(family_options(family, !is.null(by_row$trials)), by_row, options[!names(options) %in% setting_names])
  given <- list(d = data)
  arguments <- c(quoted(formula), "d")
  for (name in names(Filter(Negate(is.null), options))) {
    value <- options[[name]]
    if (inherits(value, "formula") || is.character(value) && length(value) == 1 && name != "base") {
      code <- sprintf(if (name %in% names(by_row)) "d[%s]" else "%s", quoted(value))
    } else {
      code <- paste0("given_", name)
      given[[code]] <- if (name == "base") as.list(value) else value
    }
    arguments <- c(arguments, paste0(name, "=", code))
  }
  if (!is.null(priors)) arguments <- c(arguments, paste0("priors=", priors_code(priors)))
  bind(session, given)
  script <- sprintf("data %s\nm = regression(%s)\nquery summary(m)", toString(names(given)), toString(arguments))
  new_fit(session, checked(run_whole(session, "run", script)), "m")
}

# A column goes by its name, so that it follows the new rows of a prediction.
column_or_values <- function(expression, data, caller) {
  is_column <- is.name(expression) && as.character(expression) %in% names(data)
  if (is_column) as.character(expression) else eval(expression, data, caller)
}

family_options <- function(family, has_trials) {
  if (is.function(family)) family <- family()
  link <- if (inherits(family, "family")) family$link
  name <- if (inherits(family, "family")) family$family else family
  if (is.null(name)) return(list())
  own <- switch(one_text(name, "family"), gaussian = "normal", Gamma = "gamma",
                binomial = if (has_trials) "binomial" else "bernoulli", name)
  c(list(family = own), if (!is.null(link)) list(link = link))
}

quoted <- function(x) {
  text <- if (inherits(x, "formula")) paste(trimws(deparse(x, width.cutoff = 500)), collapse = " ") else x
  paste0("\"", gsub("\n", "\\n", gsub("([\"\\\\])", "\\\\\\1", one_text(text, "formula")), fixed = TRUE), "\"")
}

priors_code <- function(priors) {
  if (is.null(names(priors)) && is.numeric(priors)) return(format(priors, digits = 17))
  if (is.null(names(priors))) return(one_text(priors, "priors"))
  sprintf("{%s}", toString(paste0(vapply(names(priors), quoted, ""), ": ", vapply(as.list(priors), priors_code, ""))))
}
