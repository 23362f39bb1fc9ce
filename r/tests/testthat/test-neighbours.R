schools <- fit("data y, s; mu ~ Normal(0, 5); tau ~ HalfCauchy(5); theta[1..8] ~ Normal(mu, tau)
                observe y ~ Normal(theta, s); gap = theta[1] - theta[2]",
               list(y = c(28, 8, -3, 7, -1, 1, 18, 12), s = c(15, 10, 16, 11, 9, 11, 10, 18)), method = "mcmc")

test_that("posterior takes a fit", {
  skip_if_not_installed("posterior")
  found <- posterior::as_draws_df(schools)
  expect_identical(posterior::variables(found), c("mu", "tau", sprintf("theta[%d]", 1:8), "gap"))
  expect_equal(found$gap, found$`theta[1]` - found$`theta[2]`)
  expect_equal(mean(found$mu), query(schools, "E(mu)")$value, tolerance = 0.05)
  grid <- fit('b[i in 1..2, g in ["x", "y"]] ~ Normal(10 * i + {x: 1, y: 2}[g], 1e-6)')
  expect_equal(colMeans(as.matrix(grid)), c("b[1,x]" = 11, "b[2,x]" = 21, "b[1,y]" = 12, "b[2,y]" = 22),
               tolerance = 1e-5)
})

test_that("loo agrees with bmod, also for a model with arguments", {
  skip_if_not_installed("loo")
  expect_equal(suppressWarnings(loo::loo(schools))$estimates[1, 1], query(schools, "loo().elpd")$value,
               tolerance = 0.01)
  rates <- fit("model rate(a) { r ~ Gamma(a, rate=1); observe [3, 4, 2, 3, 5, 4] ~ Poisson(r) }")
  expect_equal(loo::loo(rates, model = "rate(3)")$estimates[1, 1], query(rates, "loo(rate(3)).elpd")$value,
               tolerance = 0.005)
})

test_that("bayesplot draws a fit as it is", {
  skip_if_not_installed("bayesplot")
  expect_equal(bayesplot::mcmc_intervals_data(schools, pars = "mu")$m, median(as.matrix(schools)[, "mu"]))
  expect_s3_class(bayesplot::mcmc_trace(schools, pars = "tau", np = bayesplot::nuts_params(schools)), "ggplot")
  expect_s3_class(bayesplot::pp_check(schools), "ggplot")
  expect_true(all(bayesplot::rhat(schools) < 1.02))
  expect_identical(nrow(bayesplot::log_posterior(schools)), nrow(replicates(schools)))
})

test_that("chunks of a document go on from one another", {
  skip_if_not_installed("knitr")
  folder <- tempfile()
  document <- c("```{bmod}", "data k; p ~ Beta(1, 1); observe k ~ Binomial(8, p)", "```",
                sprintf("```{bmod, fig.path='%s/', output.var='made'}", folder), "query E(p); plot p", "```",
                "```{bmod, error=TRUE}", "query p[2]", "```",
                "`r bmod::query(made, 'E(1 - p)')$value` remains")
  knitted <- knitr::knit(text = document, quiet = TRUE, envir = list2env(list(k = 7)))
  for (part in c("observe k ~", "## E(p) = 0.8", ".svg)", "Error", "0.2 remains")) {
    expect_match(knitted, part, fixed = TRUE)
  }
  expect_match(readLines(list.files(folder, full.names = TRUE))[1], "^<svg")
})
