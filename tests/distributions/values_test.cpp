#include <catch2/catch.hpp>

#include "tests/distributions/defined.hpp"

namespace bmod {
namespace {

// From mpmath at 60 digits, by series, direct sums and quadrature; or from algebra.
constexpr std::pair<const char*, double> references[] = {
    {"Poisson(1e9).logpdf(1000030000)", -11.7305819516037},
    {"Gamma(2e8, rate=1).cdf(1.9997e8)", 0.0169439578879232},
    {"Gamma(5e5, rate=1).cdf(4.99e5)", 0.0785802919871449},
    {"Gamma(5e5, rate=1).sf(5.01e5)", 0.0787186613861296},
    {"Gamma(1e-8, rate=1).sf(0.3)", 9.0567665329595e-9},
    {"Censored(Gamma(3.5, rate=2), upper=900).logpdf(900)", -1782.46072966124},
    {"Censored(Gamma(200, rate=1), lower=0.01).logpdf(0.01)", -1784.27597463755},
    {"Beta(3e5, 7e5).cdf(0.299)", 0.0145077082977378},
    {"Beta(3e5, 7e5).sf(0.299)", 0.985492291702262},
    {"Beta(3e8, 7e8).cdf(0.29998)", 0.0837718573223357},
    {"Beta(5, 1e12).cdf(3e-12)", 0.184736755477992},
    {"Censored(Beta(400, 30), lower=0.01).logpdf(0.01)", -1738.80166087823},
    {"Censored(StudentT(30), upper=1e20).logpdf(1e20)", -1333.16096408771},
    {"StudentT(1e9).cdf(-3)", 0.00134989806486896},
    {"StudentT(0.5).quantile(0.01)", -1028.49101047162},
    {"SkewNormal(0, 1, 3).cdf(-4)", 1.17432912521673e-38},
    {"SkewNormal(0, 1, -3).cdf(-9)", 2.25717681190768e-19},
    {"SkewNormal(0, 1, 3).mode", 0.473395629366814},
    {"VonMises(0, 50).cdf(-1)", 6.86923515458692e-12},
    {"VonMises(0, 2).var", 0.764461879811127},
    {"BetaBinomial(20000, 2.5, 14).cdf(9000)", 0.996461625375109},
    {"BetaBinomial(20000, 0.5, 0.3).sf(12000)", 0.587379065691492},
    {"BetaBinomial(10, 1e12, 3e12).pdf(4)", 0.145998001098596},
    {"Hypergeometric(1e6, 3e5, 2e4).cdf(5900)", 0.0602923185610732},
    {"NegativeBinomial(mean=3, dispersion=1e13).pdf(2)", 0.224041807655377},
    {"NegativeBinomial(mean=3, dispersion=1e13).cdf(2)", 0.423190081126877},
    {"Multinomial(3e9, [0.5, 0.25, 0.25]).logpdf([1.5e9, 7.5e8, 7.5e8])", -21.926887240874},
    {"Truncated(Normal(0, 1), lower=45).var", 0.000492369959651447},
    {"Truncated(Gamma(0.5, rate=1), upper=2).mean", 0.386870651774962},
    {"Truncated(Cauchy(0, 1), -1, 5).mean", 0.594068609496356},
    {"Truncated(Pareto(1, 1.1), lower=3).mean", 33.0},
    {"Truncated(Laplace(0, 1), -1, 3).mean", 0.339126114758018},
    {"Truncated(Geometric(1e-7), lower=10).mean", 10000009.0},
    {"Censored(Normal(0, 1), lower=0).var", 0.340845056908105},
    {"Gamma(interval=[5, 20], level=0.9).cdf(5)", 0.05},
    {"Gamma(interval=[5, 20], level=0.9).sf(20)", 0.05},
    {"Beta(interval=[0.1, 0.4], level=0.8).cdf(0.1)", 0.1},
    {"Beta(interval=[0.1, 0.4], level=0.8).sf(0.4)", 0.1},
    {"LogNormal(interval=[5, 20]).sf(20)", 0.05},
    {"Normal(interval=[-1, 3], level=0.5).cdf(3)", 0.75},
};

TEST_CASE("far tails and large counts keep their digits") {
  for (const auto& [expression, expected] : references) {
    INFO(expression);
    CHECK(value_of(expression).number("it") == Approx(expected).epsilon(1e-9));
  }
}

TEST_CASE("edges, labels and point masses") {
  for (const char* truth : {
           "Binomial(0, 0.3).pdf(0) == 1",
           "Binomial(5, 1).quantile(0.5) == 5",
           "Poisson(0).cdf(0) == 1",
           "Geometric(1).pdf(0) == 1",
           "NegativeBinomial(mean=0, dispersion=2).pdf(0) == 1",
           "NegativeBinomial(2, 1).cdf(0) == 1",
           "Bernoulli(logit=inf).pdf(1) == 1",
           "LogNormal(0, 1).pdf(0) == 0",
           "Gamma(2, rate=1).pdf(inf) == 0",
           "Binomial(2, 0.5).quantile(0.25) == 0",
           "Binomial(2, 0.5).quantile(0.75) == 1",
           "Choice([0.7, 0.1, 0.3, 0.1]).quantile(0.5) == 0.1",
           "Truncated(Cauchy(0, 1), lower=0).mean == inf",
           "approx(Mixture([0.3, 0.7], [0, Exponential(2)]).pdf(0), 0.3)",
           "approx(Truncated(Choice([0.5, 1.5, 2.5]), lower=1.5).pdf(1.5), 0.5)",
           "approx(VonMises(0, 2).pdf(1 + 2 * pi), VonMises(0, 2).pdf(1))",
           "approx(Dirichlet({a: 1, b: 3}).pdf({b: 0.8, a: 0.2}), 3 * 0.8^2)",
           "approx(LogDensity(x => -sum((x - [1, 2])^2)).logpdf([0, 1]), [-5, -1])",
           "approx(HMM([1, 0], [[1, 0], [0, 1]], [Normal(0, 1), Normal(90, 1)]).logpdf([90, 90]), -8100 - log(2 * pi))",
       }) {
    INFO(truth);
    CHECK(value_of(truth).truth("it"));
  }
}

TEST_CASE("an error says what to write") {
  const auto [expression, advice] = GENERATE(table<const char*, const char*>({
      {"Gamma(3, 1)", "Gamma(3, rate=1) or Gamma(3, scale=1)"},
      {"Normal(0, sigma=1)", "did you mean `sd`"},
      {"Gamma(2, rate=1, scale=3)", "cannot take"},
      {"Beta(alpha=2)", "needs `beta`"},
      {"Normal(0, [1, -2])", "element [2] is -2"},
      {"Uniform(5, 2)", "`lower` is 5 and `upper` is 2"},
      {"Categorical([2, 3, 5])", "weights="},
      {"MvNormal(0, [[1, 2], [2, 1]])", "positive definite"},
      {"Truncated(Exponential(1), upper=-1)", "no mass"},
      {"Mixture([0.5, 0.5], [Normal(0, 1)])", "2 probabilities but 1"},
      {"0; s ~ Normal(0, 1); d = Normal(0, s)", "HalfNormal"},
  }));
  INFO(expression);
  try {
    value_of(expression);
    FAIL("there was no error");
  } catch (const Error& error) {
    CHECK_THAT(error.diagnostic.message + error.diagnostic.hint, Catch::Contains(advice));
  }
}

}  // namespace
}  // namespace bmod
