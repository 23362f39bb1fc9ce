\name{fit}
\alias{fit}
\alias{query}
\alias{run}
\alias{bmod}
\title{Run a script, and ask it questions}
\description{
\code{fit} runs a script and keeps it. \code{query} answers one question, and fits only what it needs and has not been
fitted. \code{run} adds statements. The fit is changed in place, and lasts as long as the R session.
}
\usage{
fit(source, data = NULL, ..., progress = interactive())
query(fit, expression)
run(fit, statements, data = NULL)
}
\arguments{
\item{source, statements}{A script's text, or the path of a \file{.bmod} file.}
\item{data}{A data frame or a named list, whose items fill the script's \code{data} names. \code{NA} is \code{missing},
  a factor keeps the order of its levels, and a date is its ISO text. In \code{run}, new data for a name that was
  declared before replace the old.}
\item{\dots}{Settings: \code{seed}, \code{method}, \code{draws}, \code{chains}, \code{warmup}, \code{tolerance},
  \code{time_limit}, \code{level} and \code{threads}.}
\item{progress}{Whether to show progress; or a function of the task, the share that is done, and the seconds so far.}
\item{fit}{From \code{fit} or \code{\link{regression}}.}
\item{expression}{A question, such as \code{"E(p)"}.}
}
\details{
An error is a condition of class \code{bmod_error}, with \code{file}, \code{line}, \code{column} and the \code{answers}
found before it. Warnings and unreliable answers signal a \code{bmod_warning}. After an error or an interrupt the fit
can go on.

Loading the package gives \pkg{knitr} the engine \code{bmod}. A chunk goes on from those before it, unless it is a whole
script, and a \code{data} name with no value takes the document's variable. The chunk options are \code{continue},
\code{settings} (a list) and \code{output.var}, which names a variable for the fit.
}
\value{
\code{fit} gives a \code{bmod_fit}, whose \code{answers} are those of the script's own queries, by name. \code{run} gives
such answers. \code{query} gives one: a list of \code{name}, \code{value}, \code{error}, \code{method}, \code{reliable},
\code{diagnostics}, \code{line} and \code{text}.
}
\examples{
coin <- fit("data k; p ~ Beta(1, 1); observe k ~ Binomial(10, p)", list(k = 7))
query(coin, "E(p)")$value
run(coin, "observe 2 ~ Binomial(5, p); query p")
}
