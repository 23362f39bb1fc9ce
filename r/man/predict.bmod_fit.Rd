\name{predict.bmod_fit}
\alias{predict.bmod_fit}
\alias{summary.bmod_fit}
\alias{coef.bmod_fit}
\alias{plot.bmod_fit}
\title{Summaries, predictions and plots}
\description{
\code{summary} is a table of all unknowns. \code{coef} gives their means, or those of a regression's coefficients.
\code{predict} describes data that are drawn again with known values replaced.
}
\usage{
\method{summary}{bmod_fit}(object, level = NULL, model = object$model, ...)
\method{coef}{bmod_fit}(object, ...)
\method{predict}{bmod_fit}(object, newdata = NULL, target = NULL,
        type = c("prediction", "response", "link"), summary = TRUE, ...)
\method{plot}{bmod_fit}(x, y, ...)
}
\arguments{
\item{object, x}{From \code{\link{fit}} or \code{\link{regression}}.}
\item{level}{The probability of the intervals.}
\item{model}{A model block, such as \code{"coin(5)"}, in place of the script.}
\item{newdata}{A regression's new rows, or a named list of the values to replace.}
\item{target}{What is predicted. By default it is the observed data.}
\item{type}{For a regression: a new response, its expectation, or the linear predictor.}
\item{summary}{If false, \code{predict} gives \code{\link{draws}}.}
\item{y}{What follows \code{plot} in a script.}
\item{\dots}{Not used.}
}
\value{
\code{summary} and \code{predict} give data frames, but a prediction of levels is a matrix of their chances. \code{plot}
gives a list with \code{svg}, which prints in characters and knits as a picture.
}
\examples{
stopping <- regression(dist ~ speed, cars)
summary(stopping)
predict(stopping, data.frame(speed = c(10, 20)))
}
