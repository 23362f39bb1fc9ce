# Rscript point_estimate.R FORMULA FAMILY, beside data.csv. Prints the least CPU seconds of three fitting calls, and then
# the estimates of the scales. The formula "level" stands for a local level.
suppressMessages(library(lme4))
arguments <- commandArgs(trailingOnly = TRUE)
d <- read.csv("data.csv")
scales <- function(fit) unlist(lapply(VarCorr(fit)[intersect(c("g", "h"), names(d))], attr, "stddev"))
estimate <- function() {
  if (arguments[1] == "level") {
    fit <- StructTS(d$y, type = "level")
    tsSmooth(fit)
    sqrt(fit$coef)
  } else if (arguments[2] == "gaussian") {
    scales(lmer(arguments[1], d, control = lmerControl(calc.derivs = FALSE)))
  } else {
    scales(glmer(arguments[1], d, arguments[2], control = glmerControl(optimizer = "nloptwrap", calc.derivs = FALSE)))
  }
}
seconds <- c()
for (run in 1:3) seconds[run] <- sum(system.time(found <- suppressWarnings(suppressMessages(estimate())))[1:2])
cat(min(seconds), found, "\n")
