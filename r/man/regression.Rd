\name{regression}
\alias{regression}
\title{Fit a regression formula}
\description{
Fits \code{m = regression(formula, d, ...)}, so that questions speak of \code{m.b}, \code{m.y} and \code{d}.
}
\usage{
regression(formula, data, family = NULL, trials = NULL, weights = NULL,
           censored = NULL, priors = NULL, ..., progress = interactive())
}
\arguments{
\item{formula}{In the notation of \pkg{lme4} and \pkg{brms}. Its functions are bmod's, and not R's. Every factor is coded
  against its first level.}
\item{data}{A data frame. A missing response is imputed, and a missing predictor is an error.}
\item{family}{A name such as \code{"poisson"} or \code{"ordinal"}, or a \code{\link[stats]{family}}. The default is
  \code{"normal"}.}
\item{trials, weights, censored}{A column, or a value for each row.}
\item{priors}{Such as \code{list(x = "Normal(0, 1)", sigma = 2)}.}
\item{\dots}{The further options \code{link}, \code{scale}, \code{zero}, \code{base} and \code{levels}, and the settings
  of \code{\link{fit}}.}
\item{progress}{As in \code{\link{fit}}.}
}
\value{A \code{bmod_fit}.}
\examples{
stopping <- regression(dist ~ speed, cars)
query(stopping, 'P(m.b["speed"] > 3)')
}
