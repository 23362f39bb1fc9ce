# Methods for the generics of posterior, loo and bayesplot.
# nolint start: object_name_linter.

as_draws.bmod_fit <- function(x, ...) posterior::as_draws_array(as.array(x, ...))

loo.bmod_fit <- function(x, model = x$model, ...) {
  logs <- log_lik(x, model)
  relative <- exp(sweep(logs, 3, apply(logs, 3, max)))  # so that they do not underflow
  loo::loo(logs, r_eff = loo::relative_eff(relative), ...)
}

pp_check.bmod_fit <- function(object, type = "dens_overlay", ndraws = NULL, data = NULL, model = object$model, ...) {
  found <- exported(object, model, c("replicates", "observed"))
  if (is.null(data)) data <- names(found$posterior_predictive)[1]
  if (!isTRUE(data %in% names(found$posterior_predictive))) {
    fail(sprintf("`data` must name observed data: %s", toString(names(found$posterior_predictive))))
  }
  observed <- as.vector(found$observed_data[[data]])
  again <- chains_joined(side_by_side(found$posterior_predictive[data], "observations"))
  if (is.character(observed)) {
    labels <- sort(unique(c(observed, again)))
    observed <- match(observed, labels)
    again <- matrix(match(again, labels), nrow(again))
  }
  if (is.null(ndraws)) ndraws <- if (grepl("overlay", type)) 50 else if (grepl("hist|dens|box", type)) 8 else Inf
  kept <- round(seq(1, nrow(again), length.out = min(ndraws, nrow(again))))
  getExportedValue("bayesplot", paste0("ppc_", type))(observed + 0, unname(again[kept, , drop = FALSE]) + 0, ...)
}

sampler_statistics <- function(fit, model) {
  found <- exported(fit, model, c("unknowns", "statistics"))$sample_stats
  if (length(found) == 0) fail("these draws are not from MCMC, so they have no sampler statistics")
  lapply(found, function(x) {
    data.frame(Chain = rep(seq_len(nrow(x)), each = ncol(x)), Iteration = seq_len(ncol(x)), Value = as.vector(t(x)))
  })
}

log_posterior.bmod_fit <- function(object, model = object$model, ...) sampler_statistics(object, model)$lp__

nuts_params.bmod_fit <- function(object, pars = NULL, model = object$model, ...) {
  found <- sampler_statistics(object, model)
  if (is.null(pars)) pars <- setdiff(names(found), "lp__")
  rows <- lapply(pars, function(name) cbind(found[[name]], Parameter = factor(name, pars)))
  do.call(rbind, rows)[c("Chain", "Iteration", "Parameter", "Value")]
}

rhat.bmod_fit <- function(object, pars = NULL, ...) for_each_variable(object, pars, posterior::rhat, ...)

neff_ratio.bmod_fit <- function(object, pars = NULL, ...) {
  for_each_variable(object, pars, function(x) posterior::ess_bulk(x) / length(x), ...)
}

# nolint end

for_each_variable <- function(fit, pars, statistic, ...) {
  all <- as.array(fit, ...)
  apply(if (is.null(pars)) all else all[, , pars, drop = FALSE], 3, statistic)
}
