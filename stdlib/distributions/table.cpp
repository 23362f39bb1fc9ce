// The distributions of the language, one row each. Help, completion and the tests read this table.
#include <algorithm>
#include <stdexcept>

#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/reading.hpp"

namespace bmod {
namespace {

template <Forms (*build)()>
Value call(const Arguments& arguments, const std::shared_ptr<Rng>& rng) {
  return make_from_forms(kept_forms<build>(), arguments, rng);
}

constexpr DistributionEntry table[] = {
    {"Normal", "Real", "Normal(mean, sd; var, precision, interval with level)", "The bell curve.",
     "exp(-(x - mean)^2 / (2 sd^2)) / (sd sqrt(2 pi))", "Normal(1, 2)", call<normal_forms>, kept_forms<normal_forms>},
    {"StudentT", "Real", "StudentT(df, loc=0, scale=1)", "A bell curve with heavy tails, which lighten as df grows.",
     "proportional to (1 + z^2 / df)^(-(df + 1) / 2), z = (x - loc) / scale", "StudentT(5.5, 1, 2)",
     call<student_t_forms>, kept_forms<student_t_forms>},
    {"Cauchy", "Real", "Cauchy(loc, scale)", "Tails so heavy that there is no mean.",
     "1 / (pi scale (1 + z^2)), z = (x - loc) / scale", "Cauchy(-1, 0.5)", call<cauchy_forms>,
     kept_forms<cauchy_forms>},
    {"Laplace", "Real", "Laplace(loc, scale)", "A sharp peak with exponential tails.",
     "exp(-abs(x - loc) / scale) / (2 scale)", "Laplace(1, 2)", call<laplace_forms>, kept_forms<laplace_forms>},
    {"Logistic", "Real", "Logistic(loc, scale)", "A bell curve with exponential tails.",
     "P(X <= x) = inv_logit((x - loc) / scale)", "Logistic(1, 2)", call<logistic_forms>, kept_forms<logistic_forms>},
    {"Gumbel", "Real", "Gumbel(loc, scale)", "The largest of many light-tailed values.",
     "P(X <= x) = exp(-exp(-(x - loc) / scale))", "Gumbel(1, 2)", call<gumbel_forms>, kept_forms<gumbel_forms>},
    {"SkewNormal", "Real", "SkewNormal(loc, scale, shape)", "A Normal that leans right for a positive shape.",
     "2 phi(z) Phi(shape z) / scale, z = (x - loc) / scale", "SkewNormal(1, 2, 3)", call<skew_normal_forms>,
     kept_forms<skew_normal_forms>},
    {"VonMises", "Real", "VonMises(loc, concentration)",
     "An angle in radians. The density is periodic, and the cdf starts at loc - pi.",
     "exp(concentration cos(x - loc)) / (2 pi I0(concentration))", "VonMises(0.5, 2)", call<von_mises_forms>,
     kept_forms<von_mises_forms>},
    {"Exponential", "Positive", "Exponential(rate; scale)", "The wait for an event that has a constant rate.",
     "rate exp(-rate x)", "Exponential(2.5)", call<exponential_forms>, kept_forms<exponential_forms>},
    {"Gamma", "Positive", "Gamma(shape, rate= or scale=; mean with sd, interval with level)",
     "A positive, right-skewed quantity with mean shape / rate.",
     "rate^shape x^(shape - 1) exp(-rate x) / Gamma(shape)", "Gamma(3.5, rate=2)", call<gamma_forms>,
     kept_forms<gamma_forms>},
    {"InverseGamma", "Positive", "InverseGamma(shape, scale)",
     "The reciprocal of a Gamma; the conjugate prior of a variance.",
     "scale^shape x^(-shape - 1) exp(-scale / x) / Gamma(shape)", "InverseGamma(6.5, 3)", call<inverse_gamma_forms>,
     kept_forms<inverse_gamma_forms>},
    {"ChiSquared", "Positive", "ChiSquared(df)", "The sum of df squared standard Normals.",
     "Gamma(shape=df / 2, rate=1 / 2)", "ChiSquared(5)", call<chi_squared_forms>, kept_forms<chi_squared_forms>},
    {"LogNormal", "Positive", "LogNormal(meanlog, sdlog; interval with level)", "A quantity whose log is Normal.",
     "Normal(meanlog, sdlog).pdf(log(x)) / x", "LogNormal(1, 0.5)", call<log_normal_forms>,
     kept_forms<log_normal_forms>},
    {"Weibull", "Positive", "Weibull(shape, scale)", "A lifetime whose hazard rises with age if shape is above 1.",
     "P(X > x) = exp(-(x / scale)^shape)", "Weibull(1.5, 2)", call<weibull_forms>, kept_forms<weibull_forms>},
    {"Pareto", "Positive", "Pareto(minimum, shape)", "A power law above a minimum.", "P(X > x) = (minimum / x)^shape",
     "Pareto(2, 6)", call<pareto_forms>, kept_forms<pareto_forms>},
    {"HalfNormal", "Positive", "HalfNormal(scale)", "The size of a Normal about 0; a prior for a scale.",
     "2 Normal(0, scale).pdf(x)", "HalfNormal(2)", call<half_normal_forms>, kept_forms<half_normal_forms>},
    {"HalfCauchy", "Positive", "HalfCauchy(scale)", "The size of a Cauchy about 0; a wide prior for a scale.",
     "2 Cauchy(0, scale).pdf(x)", "HalfCauchy(2)", call<half_cauchy_forms>, kept_forms<half_cauchy_forms>},
    {"HalfStudentT", "Positive", "HalfStudentT(df, scale)", "The size of a StudentT about 0.",
     "2 StudentT(df, 0, scale).pdf(x)", "HalfStudentT(6, 2)", call<half_student_t_forms>,
     kept_forms<half_student_t_forms>},
    {"Uniform", "Bounded", "Uniform(lower, upper)", "Every value between the bounds is as likely.",
     "1 / (upper - lower)", "Uniform(-1, 4)", call<uniform_forms>, kept_forms<uniform_forms>},
    {"Beta", "Bounded", "Beta(alpha, beta; mean with concentration, interval with level)",
     "A probability, with mean alpha / (alpha + beta).", "x^(alpha - 1) (1 - x)^(beta - 1) / B(alpha, beta)",
     "Beta(2.5, 6)", call<beta_forms>, kept_forms<beta_forms>},
    {"Triangular", "Bounded", "Triangular(lower, mode, upper)", "A least, a most likely and a greatest value.",
     "a line up from lower to mode, and a line down to upper", "Triangular(1, 2, 6)", call<triangular_forms>,
     kept_forms<triangular_forms>},
    {"Bernoulli", "Discrete", "Bernoulli(p; logit)", "One trial: 1 with chance p, and otherwise 0.",
     "p^x (1 - p)^(1 - x)", "Bernoulli(0.3)", call<bernoulli_forms>, kept_forms<bernoulli_forms>},
    {"Binomial", "Discrete", "Binomial(n, p; logit)", "The successes in n trials.", "choose(n, x) p^x (1 - p)^(n - x)",
     "Binomial(20, 0.3)", call<binomial_forms>, kept_forms<binomial_forms>},
    {"BetaBinomial", "Discrete", "BetaBinomial(n, alpha, beta)", "A Binomial whose chance is drawn from a Beta.",
     "choose(n, x) B(alpha + x, beta + n - x) / B(alpha, beta)", "BetaBinomial(30, 2.5, 14)", call<beta_binomial_forms>,
     kept_forms<beta_binomial_forms>},
    {"Poisson", "Discrete", "Poisson(rate; log_rate)", "A count of independent events.", "rate^x exp(-rate) / x!",
     "Poisson(4.2)", call<poisson_forms>, kept_forms<poisson_forms>},
    {"Geometric", "Discrete", "Geometric(p, start=0)",
     "The failures before the first success; start=1 counts the trials.", "p (1 - p)^(x - start)", "Geometric(0.25)",
     call<geometric_forms>, kept_forms<geometric_forms>},
    {"NegativeBinomial", "Discrete", "NegativeBinomial(r, p; mean or log_mean with dispersion)",
     "The failures before the r-th success; a count with variance mean + mean^2 / dispersion.",
     "choose(x + r - 1, x) p^r (1 - p)^x", "NegativeBinomial(3.5, 0.4)", call<negative_binomial_forms>,
     kept_forms<negative_binomial_forms>},
    {"Hypergeometric", "Discrete", "Hypergeometric(population, successes, draws)",
     "The successes among draws without replacement.",
     "choose(successes, x) choose(population - successes, draws - x) / choose(population, draws)",
     "Hypergeometric(100, 30, 20)", call<hypergeometric_forms>, kept_forms<hypergeometric_forms>},
    {"DiscreteUniform", "Discrete", "DiscreteUniform(lower, upper)",
     "Each whole number between the bounds, which are included, is as likely.", "1 / (upper - lower + 1)",
     "DiscreteUniform(1, 6)", call<discrete_uniform_forms>, kept_forms<discrete_uniform_forms>},
    {"OrderedLogistic", "Discrete", "OrderedLogistic(eta, cutpoints, levels=)",
     "A rating from 1 to K, or one of K levels, with K - 1 increasing cutpoints.",
     "P(X <= k) = inv_logit(cutpoints[k] - eta)", "OrderedLogistic(0.8, [-1, 0.5, 2])", call_ordered_logistic,
     kept_forms<ordered_logistic_forms>},
    {"Categorical", "Labels", "Categorical(p; weights, logits)", "An index of p, so a text if p is a record.", "p[x]",
     "Categorical([0.2, 0.5, 0.3])", call_categorical, kept_forms<categorical_forms>},
    {"Choice", "Labels", "Choice(values, p; weights)", "One of the values, uniformly without p.",
     "the sum of p[k] where values[k] == x", "Choice([60, 10, 20], [0.25, 0.5, 0.25])", call_choice,
     kept_forms<choice_forms>},
    {"Dirichlet", "Vectors", "Dirichlet(alpha; over)",
     "Shares that sum to 1. With over=, alpha may be one number for all the labels.",
     "proportional to prod(x^(alpha - 1))", "Dirichlet([2, 3, 4])", call<dirichlet_forms>, kept_forms<dirichlet_forms>},
    {"Multinomial", "Vectors", "Multinomial(n, p)", "How often each outcome comes up in n trials.", "n! prod(p^x / x!)",
     "Multinomial(10, [0.2, 0.5, 0.3])", call<multinomial_forms>, kept_forms<multinomial_forms>},
    {"DirichletMultinomial", "Vectors", "DirichletMultinomial(n, alpha)",
     "A Multinomial whose chances are drawn from a Dirichlet.", "n! B(alpha + x) / (B(alpha) prod(x!))",
     "DirichletMultinomial(10, [2, 3, 4])", call<dirichlet_multinomial_forms>, kept_forms<dirichlet_multinomial_forms>},
    {"MvNormal", "Vectors", "MvNormal(mean, cov; precision, cholesky)", "Correlated Normals.",
     "exp(-(x - mean)' inverse(cov) (x - mean) / 2) / sqrt(det(2 pi cov))", "MvNormal([1, -1], [[2, 0.6], [0.6, 1]])",
     call<mv_normal_forms>, kept_forms<mv_normal_forms>},
    {"MvStudentT", "Vectors", "MvStudentT(df, loc, scale)", "Correlated values with heavy tails.",
     "proportional to (1 + (x - loc)' inverse(scale) (x - loc) / df)^(-(df + n) / 2)",
     "MvStudentT(7, [1, -1], [[2, 0.6], [0.6, 1]])", call<mv_student_t_forms>, kept_forms<mv_student_t_forms>},
    {"ICAR", "Vectors", "ICAR(n, from, to, sd=1, scaled=false)",
     "A field on n places that sums to 0 on each connected part. Each pair from[k], to[k] are neighbours.",
     "proportional to sd^(parts - n) exp(-sum((x[from] - x[to])^2) / (2 sd^2))", "ICAR(3, [1, 2], [2, 3], sd=2)",
     call_icar},
    {"CAR", "Vectors", "CAR(n, from, to, alpha, sd=1)",
     "A field in which each place is Normal about alpha times the mean of its neighbours, with 0 < alpha < 1.",
     "MvNormal(0, precision=(D - alpha A) / sd^2), where A marks the neighbours and D counts them",
     "CAR(3, [1, 2], [2, 3], 0.8, sd=2)", call_car},
    {"Wishart", "Matrices", "Wishart(df, scale)",
     "A positive definite matrix with mean df * scale; a prior for a precision.",
     "proportional to det(X)^((df - n - 1) / 2) exp(-trace(inverse(scale) X) / 2)", "Wishart(6, [[2, 0.6], [0.6, 1]])",
     call<wishart_forms>, kept_forms<wishart_forms>},
    {"InverseWishart", "Matrices", "InverseWishart(df, scale)", "The inverse of a Wishart; a prior for a covariance.",
     "proportional to det(X)^(-(df + n + 1) / 2) exp(-trace(scale inverse(X)) / 2)",
     "InverseWishart(14, [[2, 0.6], [0.6, 1]])", call<inverse_wishart_forms>, kept_forms<inverse_wishart_forms>},
    {"LKJ", "Matrices", "LKJ(n, eta)",
     "An n by n correlation matrix; uniform at eta = 1, and nearer the identity above.",
     "proportional to det(X)^(eta - 1)", "LKJ(3, 2)", call<lkj_forms>, kept_forms<lkj_forms>},
    {"Flat", "Unnormalised", "Flat(lower=-inf, upper=inf)", "Density 1 between the bounds.", "1", "Flat(0, 5)",
     call_flat},
    {"LogDensity", "Unnormalised", "LogDensity(x => ..., lower=-inf, upper=inf)",
     "A density given by its log, up to a constant.", "exp(f(x))", "LogDensity(x => -x^4)", call_log_density},
    {"Truncated", "Built from others", "Truncated(dist, lower, upper)",
     "The part of dist between the bounds, which are included; either may be left out.",
     "dist.pdf(x) / P(lower <= X <= upper)", "Truncated(Normal(1, 2), 0, 4)", call_truncated},
    {"Censored",
     "Built from others",
     "Censored(dist, lower, upper; left, right)",
     "A value at a bound, or one whose left or right flag is true, counts as its tail.",
     "P(X <= x) on the left, P(X >= x) on the right, and otherwise dist.pdf(x)",
     "Censored(Normal(1, 2), 0, 4)",
     call_censored,
     nullptr,
     {"left", "right"}},
    {"Ordered", "Built from others", "Ordered(dist, n)",
     "n increasing values; n may be left out if dist has array arguments.",
     "prod(dist.pdf(x)) for increasing x, times n! if the components are alike", "Ordered(Normal(0, 2), 3)",
     call_ordered},
    {"Mixture", "Built from others", "Mixture(p, [dists])", "dists[k] with chance p[k]. A number is a point mass.",
     "the sum of p[k] dists[k].pdf(x)", "Mixture([0.3, 0.7], [Normal(-2, 1), Normal(3, 0.5)])", call_mixture},
    {"ZeroInflated", "Built from others", "ZeroInflated(p_zero, dist)",
     "0 with chance p_zero, and otherwise a draw from dist.", "p_zero (x == 0) + (1 - p_zero) dist.pdf(x)",
     "ZeroInflated(0.25, Poisson(3))", call_zero_inflated},
    {"HMM", "Built from others", "HMM(initial, transition, [dists])",
     "A sequence whose hidden state picks each value's distribution. Row i of transition leaves state i.",
     "the sum over paths s of initial[s[1]] prod(transition[s[t - 1], s[t]]) prod(dists[s[t]].pdf(x[t]))",
     "HMM([0.8, 0.2], [[0.9, 0.1], [0.35, 0.65]], [Poisson(1), Poisson(6)])", call_hmm},
};

const Form& positional_form(FamilyId id) {
  if (id == FamilyId::lomax) return kept_forms<lomax_forms>()[0];
  if (id == FamilyId::beta_negative_binomial) return kept_forms<beta_negative_binomial_forms>()[0];
  for (const DistributionEntry& entry : table) {
    if (entry.forms && entry.forms()[0].family->traits().id == id) return entry.forms()[0];
  }
  throw std::logic_error("that family has no plain parameters");
}

}  // namespace

std::span<const DistributionEntry> distribution_table() { return table; }

Dist make_dist(FamilyId family, std::vector<DistArgument> args, std::size_t count, std::size_t width) {
  const Form& form = positional_form(family);
  while (args.size() < form.parameters.size()) args.push_back({form.parameters[args.size()].fallback.value()});
  if (family == FamilyId::choice)
    std::swap(args[0], args[1]);  // it is stored as a Categorical is, with the chances first
  return {form.family, std::move(args), {}, count, width};
}

Dist make_dist(FamilyId family, std::vector<Expr> args, std::size_t count) {
  std::vector<DistArgument> numbers;
  for (Expr& arg : args) numbers.push_back({std::move(arg)});
  return make_dist(family, std::move(numbers), count, 1);
}

}  // namespace bmod
