\name{draws}
\alias{draws}
\alias{log_lik}
\alias{replicates}
\alias{as.array.bmod_fit}
\alias{as.matrix.bmod_fit}
\alias{as.data.frame.bmod_fit}
\title{Posterior draws}
\description{
Draws of any expression, of all unknowns, of each observation's log likelihood, and of replicated data. A fit also has
methods for \code{posterior::as_draws}, \code{loo::loo}, and \pkg{bayesplot}'s \code{pp_check}, \code{nuts_params},
\code{log_posterior}, \code{rhat} and \code{neff_ratio}. Each of those takes \code{model} too.
}
\usage{
draws(fit, expression, count = NULL)
log_lik(fit, model = fit$model)
replicates(fit, model = fit$model)
\method{as.array}{bmod_fit}(x, model = x$model, definitions = TRUE, ...)
}
\arguments{
\item{fit, x}{From \code{\link{fit}} or \code{\link{regression}}.}
\item{expression}{Of unknowns. A record, such as \code{"{a: a, b: b}"}, gives a list of draws that go together.}
\item{count}{So many draws, as one chain. By default they are those of the run.}
\item{model}{A model block, such as \code{"coin(5)"}, in place of the script.}
\item{definitions}{Whether to include the named values that depend on unknowns.}
\item{\dots}{Not used.}
}
\value{
An array with the axes iteration and chain in front. \code{replicates} gives a matrix with a row for each draw.
\code{as.array} leaves out unknowns that are texts.
}
\examples{
coin <- fit("p ~ Beta(1, 1); observe 7 ~ Binomial(10, p)")
dim(draws(coin, "p / (1 - p)"))
}
