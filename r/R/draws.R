# Draws as R's Bayesian packages lay them out: iteration, chain, and then the quantity's own axes.

groups <- c(unknowns = 1, definitions = 2, statistics = 4, log_likelihood = 8, replicates = 16, observed = 32)

exported <- function(fit, model, wanted) {
  if (!is.null(model)) model <- one_text(model, "model")
  checked(call_library(session_of(fit), "export", model, sum(groups[wanted])))[[1]]$value
}

by_iteration <- function(x) if (is.list(x)) lapply(x, by_iteration) else aperm(x, c(2, 1, seq_along(dim(x))[-(1:2)]))

draws <- function(fit, expression, count = NULL) {
  if (!is.null(count) && !isTRUE(count >= 1 && count < 2^53)) fail("`count` must be 1 or more")
  by_iteration(checked(call_library(session_of(fit), "draws", one_text(expression, "expression"), count))[[1]]$value)
}

element_names <- function(x, name) {
  axes <- seq_along(dim(x))[-(1:2)]
  if (length(axes) == 0) return(name)
  labels <- lapply(axes, function(k) if (is.null(dimnames(x)[[k]])) seq_len(dim(x)[k]) else dimnames(x)[[k]])
  sprintf("%s[%s]", name, do.call(paste, c(expand.grid(labels), sep = ",")))
}

# One array of iteration, chain and variable.
side_by_side <- function(arrays, what) {
  if (length(arrays) == 0) fail(sprintf("this fit has no %s", what))
  arrays <- by_iteration(arrays)
  names <- unlist(Map(element_names, arrays, names(arrays)), use.names = FALSE)
  array(unlist(arrays, use.names = FALSE), c(dim(arrays[[1]])[1:2], length(names)),
        list(iteration = NULL, chain = NULL, variable = names))
}

chains_joined <- function(x) matrix(x, ncol = dim(x)[3], dimnames = list(NULL, dimnames(x)[[3]]))

as.array.bmod_fit <- function(x, model = x$model, definitions = TRUE, ...) {
  found <- exported(x, model, c("unknowns", if (definitions) "definitions"))$posterior
  side_by_side(Filter(Negate(is.character), found), "unknowns that are numbers") + 0
}

as.matrix.bmod_fit <- function(x, ...) chains_joined(as.array(x, ...))

as.data.frame.bmod_fit <- function(x, row.names = NULL, optional = FALSE, ...) {  # nolint: object_name_linter.
  as.data.frame(as.matrix(x, ...))
}

log_lik <- function(fit, model = fit$model) {
  side_by_side(exported(fit, model, "log_likelihood")$log_likelihood, "observations with a density")
}

replicates <- function(fit, model = fit$model) {
  chains_joined(side_by_side(exported(fit, model, "replicates")$posterior_predictive, "observations"))
}
