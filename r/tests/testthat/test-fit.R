test_that("a fit is asked, and goes on", {
  fitted <- fit(c(coin, "query first = E(p)"))
  expect_equal(fitted$answers$first$value, 8 / 12)
  expect_output(print(query(fitted, "p")), "Beta(alpha=8, beta=4)", fixed = TRUE)
  run(fitted, "data k; observe k ~ Binomial(4, p)", list(k = 0))
  expect_equal(summary(fitted, level = 0.5),
               data.frame(name = "p", mean = 0.5, sd = sqrt(0.25 / 17),
                          low = qbeta(0.25, 8, 8), high = qbeta(0.75, 8, 8)))
  expect_match(plot(fitted, "p")$svg, "^<svg")
})

test_that("errors and doubts are conditions", {
  error <- tryCatch(fit("query one = 1\nquery [2][7]"), bmod_error = identity)
  expect_match(conditionMessage(error), "no index 7")
  expect_identical(c(error$line, error$answers$one$value), c(2, 1))
  expect_error(fit(coin, method = "magic"), "no method", class = "bmod_error")
  expect_match(capture_warnings(query(fit(coin, method = "mcmc", draws = 16), "E(p)")), "unreliable", all = FALSE)
  expect_error(query(unserialize(serialize(fit(coin), NULL)), "p"), "another R session")
})

test_that("an interrupt leaves the fit alive", {
  interrupt <- function(...) tools::pskill(Sys.getpid(), tools::SIGINT)
  fitted <- fit(c(coin, 'set method = "mcmc"; set tolerance = 1e-9; set time_limit = 600'), progress = interrupt)
  expect_identical(tryCatch(query(fitted, "E(p)"), interrupt = function(condition) "stopped"), "stopped")
  expect_equal(run(fitted, 'set method = "auto"; query E(p)')[[1]]$value, 8 / 12)
})

test_that("a regression agrees with lm and glm", {
  trees <- transform(ToothGrowth, supp = relevel(supp, "VC"))
  fitted <- regression(len ~ dose + supp, trees)
  classic <- lm(len ~ dose + supp, trees)
  expect_equal(coef(fitted), coef(classic), tolerance = 0.01)
  new <- data.frame(dose = c(1, 2), supp = c("OJ", "VC"))
  expect_equal(predict(fitted, new, type = "response")$mean, unname(predict(classic, new)), tolerance = 0.01)
  expect_equal(predict(fitted, new)$high, unname(predict(classic, new, interval = "prediction")[, 3]), tolerance = 0.03)
  expect_identical(dim(predict(fitted, new, summary = FALSE))[3], 2L)

  counts <- data.frame(yes = c(30, 55, 80), no = c(70, 45, 20), x = 1:3, n = 100)
  classic <- coef(glm(cbind(yes, no) ~ x, binomial, counts))
  expect_equal(coef(regression(cbind(yes, no) ~ x, counts, binomial)), classic, tolerance = 0.03)
  expect_equal(coef(regression(yes ~ x, counts, "binomial", trials = n)), classic, tolerance = 0.03)
  expect_equal(coef(regression(yes ~ x, counts, poisson(), priors = list(x = "Normal(2, 1e-4)")))[["x"]], 2,
               tolerance = 0.01)
})

test_that("an ordered factor is an ordinal response", {
  sizes <- ordered(rep(c("low", "mid", "high"), c(60, 30, 10)), c("low", "mid", "high"))
  chances <- predict(regression(size ~ 1, data.frame(size = sizes), "ordinal"), type = "response")
  expect_equal(chances[1, ], c(low = 0.6, mid = 0.3, high = 0.1), tolerance = 0.05)
})

test_that("a script's own data are predicted", {
  fitted <- fit("data x, y; b ~ Normal(0, 1); observe y ~ Normal(b * x, 1)", data.frame(x = 1:2, y = c(2, 5)))
  expect_equal(predict(fitted, data.frame(x = 3))$mean, 3 * 12 / 6)
  expect_equal(predict(fitted, list(x = c(0, 1)))$sd, sqrt(1 + c(0, 1) / 6))
})
