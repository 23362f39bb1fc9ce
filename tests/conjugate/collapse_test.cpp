// Every closed form must satisfy prior * likelihood = evidence * posterior at every point.
#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>
#include <map>

#include "runtime/infer/reduce/conjugate.hpp"
#include "runtime/infer/reduce/predictive.hpp"
#include "stdlib/conjugate/rule.hpp"
#include "stdlib/distributions/built/built.hpp"
#include "tests/distributions/named.hpp"

using namespace bmod;

namespace {

Expr numbers(std::vector<double> values) { return Expr(std::move(values)); }

Expr random_numbers(std::size_t count, Key seed) {
  std::vector<double> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<double>(combine(seed, i) % 4001) / 1000 - 2;
  return numbers(values);
}

Index groups(std::size_t count, std::size_t levels, Key seed) {
  Index index(count);
  for (std::size_t i = 0; i < count; ++i) index[i] = combine(seed, i) % levels;
  return index;
}

Dist dist(std::string_view family, std::vector<Expr> args, std::size_t count = 1) {
  for (const Expr& arg : args) count = std::max(count, arg.size());
  return make_dist(family, args, count);
}

Dist mv_normal(const Expr& mean, const Expr& covariance, std::size_t count = 1) {
  return make_dist("MvNormal", {DistArgument{mean, 2}, DistArgument{covariance, 4}}, count, 2);
}

struct Script {
  Part part;

  Expr unknown(const std::string& name, const Dist& prior) {
    part.unknowns.push_back(
        {.node = Expr::unknown(key_of(name), prior.size(), prior.support().range()), .prior = prior, .name = name});
    return part.unknowns.back().node;
  }
  void observe(const Expr& y, std::string_view family, std::vector<Expr> args) {
    observe(y, dist(family, std::move(args), y.size()));
  }
  void observe(const Expr& y, const Dist& likelihood) {
    part.terms.push_back({.value = y, .dist = likelihood, .name = "y"});
  }
  void factor(const Expr& value) { part.terms.push_back({.kind = Term::Kind::factor, .value = value}); }
};

double log_joint(const Part& part, const Substitution& point) {
  return point(part.log_prior() + part.log_likelihood()).value();
}

// log |det| of the map from the noise to the unknowns that it defines.
double log_jacobian(const Part& declared, const Reduction& reduction, const Expr& noise, Substitution point) {
  std::vector<Expr> values;
  for (const auto& [node, value] : reduction.definitions) {
    if (std::ranges::count(declared.nodes(), node.key(), &Expr::key) > 0) values.push_back(value);
  }
  const Affine form = *AffineReader({&noise, 1}).read(concat(values));
  const std::size_t n = noise.size();
  Index cells = form.columns;
  for (std::size_t k = 0; k < cells.size(); ++k) cells[k] += form.rows[k] * n;
  const Expr map = scatter_add(point(form.coefficients), cells, n * n);
  return sum(log(diagonal(cholesky(matmul(map, map, {.rows = n, .inner = n, .columns = n, .transpose_right = true}), n),
                          n)))
      .value();
}

void check_identity(const Script& script, std::size_t left, double tolerance = 1e-8) {
  const Reduction reduction = collapse_conjugate(script.part);
  INFO((reduction.refusals.empty() ? "" : reduction.refusals[0].reason));
  REQUIRE(reduction.rest.size() == left);
  for (const auto& lines : reduction.working) CHECK(lines().size() >= 3);
  Rng rng(7);
  for (int trial = 0; trial < 4; ++trial) {
    Substitution point;
    const auto draw = [&](const Unknown& unknown) {
      const Dist given = unknown.prior.rewritten([&](const Expr& e) { return Substitution(point)(e); });
      std::vector<double> values(given.size(), 0.5 + trial);
      if (given.is_normalised()) given.draw(rng, values);
      point.set(unknown.node, numbers(values));
      return sum(given.log_density(numbers(values))).value();
    };
    for (const Unknown& unknown : reduction.rest.unknowns) draw(unknown);
    double log_posterior = 0;
    for (const Unknown& unknown : reduction.conditionals) {
      log_posterior += draw(unknown);
      if (unknown.role == Unknown::Role::internal)
        log_posterior -= log_jacobian(script.part, reduction, unknown.node, point);
    }
    const Substitution drawn = point;
    for (const auto& [node, value] : reduction.definitions) point.set(node, drawn(value));
    const double expected = log_joint(script.part, point);
    REQUIRE(std::isfinite(expected));
    CHECK(log_joint(reduction.rest, point) + log_posterior == Approx(expected).epsilon(1e-11).margin(tolerance));
  }
}

void check_refused(const Script& script, const std::string& words) {
  const Reduction reduction = collapse_conjugate(script.part);
  REQUIRE_FALSE(reduction.removed_any());
  REQUIRE_FALSE(reduction.refusals.empty());
  CHECK_THAT(reduction.refusals[0].reason, Catch::Contains(words));
}

// A likelihood for a rule, whose parameter is `slot` and whose others take values that suit the data 2, 3 and 5.
Dist likelihood_for(const conjugate::Rule& rule, const Expr& slot, std::size_t count) {
  const std::map<FamilyId, std::vector<Expr>> arguments{{FamilyId::binomial, {9.0, slot}},
                                                        {FamilyId::geometric, {slot, 0.0}},
                                                        {FamilyId::negative_binomial, {2.5, slot}},
                                                        {FamilyId::laplace, {1.0, slot}},
                                                        {FamilyId::gamma, {2.5, slot}},
                                                        {FamilyId::inverse_gamma, {2.5, slot}},
                                                        {FamilyId::pareto, {1.5, slot}},
                                                        {FamilyId::weibull, {2.0, slot}},
                                                        {FamilyId::normal, {1.0, slot}},
                                                        {FamilyId::log_normal, {1.0, slot}},
                                                        {FamilyId::uniform, {0.0, slot}}};
  const auto found = arguments.find(rule.likelihood);
  return make_dist(rule.likelihood, found == arguments.end() ? std::vector{slot} : found->second, count);
}

Expr slot_for(const conjugate::Rule& rule, const conjugate::PriorFamily& family, const Expr& theta) {
  if (rule.kernel == conjugate::Kernel::probability) return 1 - theta;
  return 1.3 * pow(theta, family.power * (rule.likelihood == FamilyId::weibull ? -0.5 : rule.exponent));
}

void for_each_rule(
    const std::function<void(const conjugate::Rule&, const conjugate::PriorFamily&, const Expr& y)>& check) {
  for (const conjugate::Rule& rule : conjugate::rules()) {
    for (const conjugate::PriorFamily& family : conjugate::prior_families()) {
      INFO(family.name << " and " << likelihood_for(rule, 0.5, 1).name());
      if (family.kernel == rule.kernel)
        check(rule, family, rule.likelihood == FamilyId::bernoulli ? numbers({1, 0, 1}) : numbers({2, 3, 5}));
    }
  }
}

const Expr x = random_numbers(30, 1), z = random_numbers(30, 2), y = random_numbers(30, 3),
           counts = numbers({3, 0, 4, 2});

}  // namespace

TEST_CASE("every rule satisfies Bayes' rule") {
  for_each_rule([](const auto& rule, const auto& family, const Expr& data) {
    Script single, grouped, truncated;
    single.observe(
        data, likelihood_for(rule, slot_for(rule, family, single.unknown("theta", family.member({2.5, 1.5}, 1))), 3));
    check_identity(single, 0);

    const Expr hyper = grouped.unknown("hyper", dist("LogNormal", {1.0, 0.2}));
    const Expr thetas = grouped.unknown("theta", family.member({hyper, numbers({1, 2, 3})}, 3));
    grouped.observe(data, likelihood_for(rule, slot_for(rule, family, gather(thetas, {2, 0, 2})), 3));
    check_identity(grouped, 1);

    const Expr cut =
        truncated.unknown("theta", make_truncated(family.member({2.5, 0.2}, 1), 0.3, family.upper == 1 ? 0.8 : 6));
    truncated.observe(data, likelihood_for(rule, slot_for(rule, family, cut), 3));
    check_identity(truncated, 0);
  });
}

TEST_CASE("every predictive density is the evidence of one observation") {
  for_each_rule([](const auto& rule, const auto& family, const Expr& data) {
    if (!rule.predictive) return;
    Script script;
    const Dist child =
        likelihood_for(rule, slot_for(rule, family, script.unknown("theta", family.member({2.5, 1.5}, 1))), 1);
    script.observe(element(data, 0), child);
    const std::optional<Dist> wider = predictive(child, script.part.unknowns[0]);
    REQUIRE(wider);
    CHECK(wider->log_density(element(data, 0)).value() ==
          Approx(collapse_conjugate(script.part).rest.log_likelihood().value()).epsilon(1e-12));
  });
}

TEST_CASE("other spellings of a prior are members of the families") {
  const Support positive{.lower = 0.0};
  for (const Dist& prior :
       {dist("Exponential", {2.0}), dist("ChiSquared", {3.0}), dist("Uniform", {1.0, 4.0}), make_flat(positive, 1)}) {
    Script script;
    const Expr rate = script.unknown("rate", prior);
    script.observe(counts, "Poisson", {rate * numbers({1, 0, 2, 0.5})});
    script.observe(numbers({0.5, 2}), "Exponential", {rate});
    script.factor(-log(rate) / 2 - 3 * rate);
    check_identity(script, 0);
  }
  for (const Dist& prior :
       {dist("Normal", {1.0, 2.0}), dist("HalfNormal", {2.0}), dist("Uniform", {-1.0, 0.1}), make_flat({}, 1)}) {
    Script script;
    const Expr mu = script.unknown("mu", prior);
    script.observe(y, "Normal", {2 + x * (mu - 1), exp(z)});
    script.observe(exp(y), "LogNormal", {mu, 3.0});
    check_identity(script, 0);
  }
}

TEST_CASE("each branch of a likelihood updates its own unknown") {
  const Expr times = numbers({1, 2, 3, 4});
  for (int spelling = 0; spelling < 4; ++spelling) {
    Script script;
    const Expr last = spelling < 2 ? script.unknown("last", dist("DiscreteUniform", {1.0, 3.0})) : 2.0;
    const Expr early = script.unknown("early", dist("Gamma", {2.0, 1.0})),
               late = script.unknown("late", dist("Gamma", {3.0, 2.0}));
    const Expr is_late = less(last, times);
    script.observe(counts, "Poisson",
                   {times * (spelling % 2 == 0 ? select(is_late, late, early) : pick(concat({early, late}), is_late))});
    check_identity(script, last.known() ? 0 : 1);
  }
}

TEST_CASE("a parent leaves the prior of a count, so that the count can be summed") {
  Script script;
  const Expr rate = script.unknown("rate", dist("Gamma", {20.0, 1.0}));
  script.observe(1.0, "Binomial", {script.unknown("n", dist("Poisson", {rate})), 0.5});
  check_identity(script, 1);
}

TEST_CASE("a mixture of conjugate priors stays a mixture") {
  Script script;
  const Dist prior = make_mixture({numbers({0.3, 0.7}), 2}, {dist("Beta", {2.0, 8.0}), dist("Uniform", {0.0, 1.0})}, 1);
  script.observe(counts, "Binomial", {6.0, script.unknown("p", prior)});
  check_identity(script, 0);
}

TEST_CASE("vector and matrix priors satisfy Bayes' rule") {
  const Expr scale = numbers({2, 0.5, 0.5, 1});
  Script shares, covariance;
  const Expr p = shares.unknown("p", make_dist("Dirichlet", {DistArgument{numbers({1, 2, 3, 4}), 4}}, 2, 4));
  shares.observe(counts, make_dist("Multinomial", {DistArgument{9.0}, DistArgument{slice(p, 0, 4), 4}}, 1, 4));
  shares.observe(numbers({1, 4, 4}),
                 make_dist("Categorical", {DistArgument{take_rows(p, Index{1, 0, 1}, 4), 4}}, 3, 1));
  check_identity(shares, 0);

  const Expr sigma =
      covariance.unknown("Sigma", make_dist("InverseWishart", {DistArgument{5.0}, DistArgument{scale, 4}}, 1, 4));
  const Expr mu = covariance.unknown("mu", mv_normal(numbers({1, 2}), sigma / 3));
  covariance.observe(y, mv_normal(mu, sigma, 15));
  covariance.observe(x, mv_normal(numbers({0, 1}), 2 * sigma, 15));
  check_identity(covariance, 0);
}

TEST_CASE("linear-Gaussian blocks satisfy Bayes' rule") {
  Script s;
  const auto scale = [&](const std::string& name) { return s.unknown(name, dist("LogNormal", {0.0, 0.5})); };
  const auto normals = [&](const std::string& name, const Expr& mean, const Expr& sd, std::size_t n) {
    return s.unknown(name, dist("Normal", {mean, sd}, n));
  };
  const auto regression = [&](const Expr& b) { return element(b, 0) + element(b, 1) * x + element(b, 2) * z; };

  SECTION("known scales") {
    s.observe(y, "Normal", {regression(normals("b", 1.0, 2.0, 3)), exp(z)});
    check_identity(s, 0);
  }
  SECTION("a flat prior") {
    s.observe(y, "Normal", {regression(s.unknown("b", make_flat({}, 3))), scale("sigma")});
    check_identity(s, 1);
  }
  SECTION("two scales, and an intercept that is not Normal") {
    const Expr intercept = s.unknown("a", dist("Laplace", {0.0, 1.0}));
    s.observe(y, "Normal", {intercept + regression(normals("b", 1.0, 2.0, 3)), scale("sigma")});
    check_identity(s, 2);
  }
  SECTION("more coefficients than rows") {
    const Expr b = normals("b", 0.0, scale("tau"), 10);
    s.observe(slice(y, 0, 3), "Normal", {matmul(x, b, {.rows = 3, .inner = 10, .columns = 1}), scale("sigma")});
    check_identity(s, 2);
  }
  SECTION("a prior that scales with the variance") {
    const Expr v = s.unknown("v", dist("InverseGamma", {3.0, 2.0}));
    s.observe(y, "Normal", {regression(normals("b", 1.0, sqrt(10 * v), 3)), sqrt(v)});
    check_identity(s, 0);
  }
  SECTION("varying intercepts and slopes, and a crossed factor") {
    const Expr mu = normals("mu", 0.0, 5.0, 1), tau = scale("tau");
    const Expr a = normals("a", mu, tau, 12), b = normals("b", 0.0, 2 * tau, 12), c = normals("c", 0.0, 1.0, 3);
    s.observe(y, "Normal",
              {gather(a, groups(30, 12, 1)) + gather(b, groups(30, 12, 1)) * x + gather(c, groups(30, 3, 2)),
               scale("sigma")});
    check_identity(s, 2);
  }
  SECTION("a non-centred hierarchy with a mean that is not linear in the rest") {
    const Expr tau = scale("tau"), noise = normals("z", 0.0, 1.0, 5);
    s.observe(y, "Normal", {normals("mu", 0.0, 5.0, 1) + tau * gather(noise, groups(30, 5, 1)) + exp(tau * x), 0.7});
    check_identity(s, 1);
  }
  SECTION("effects that two scales multiply") {
    const Expr noise = normals("z", 0.0, 1.0, 5), tau = scale("tau");
    s.observe(y, "Normal",
              {tau * gather(noise, groups(30, 5, 1)) + scale("sigma") * gather(noise, groups(30, 5, 2)), 0.7});
    check_identity(s, 2);
  }
  SECTION("a chain") {
    const Expr step = scale("step");
    std::vector<Expr> states{normals("s0", 0.0, 2.0, 1)};
    while (states.size() < 30)
      states.push_back(normals("s" + std::to_string(states.size()), 0.9 * states.back() + 0.5, step, 1));
    s.observe(y, "Normal", {concat(states), scale("sigma")});
    check_identity(s, 2);
  }
  SECTION("vectors with an unknown covariance") {
    const Expr mu = s.unknown("mu", mv_normal(numbers({0, 1}), numbers({2, 0.5, 0.5, 1}) + scale("extra")));
    s.observe(y, mv_normal(mu, numbers({1, 0.6, 0.6, 2}), 15));
    check_identity(s, 1);
  }
  SECTION("data far from 0") {
    const Expr a = normals("a", 0.0, 1e9, 1), b = normals("b", 0.0, 10.0, 1);
    s.observe(y + 1e6, "Normal", {a + b * (x + 1e3), scale("sigma")});
    check_identity(s, 1, 1e-6);
  }
}

TEST_CASE("what only looks conjugate is refused, with the reason") {
  const auto refused = [](const Dist& prior, const std::function<Dist(const Expr&)>& likelihood,
                          const std::string& words) {
    Script script;
    script.observe(1.0, likelihood(script.unknown("theta", prior)));
    check_refused(script, words);
  };
  const Dist gamma = dist("Gamma", {2.0, 1.0}), beta = dist("Beta", {2.0, 2.0}), normal = dist("Normal", {0.0, 1.0});
  refused(
      gamma, [](const Expr& t) { return dist("Poisson", {t + 1}); }, "`theta` is shifted in the rate of `y`");
  refused(
      gamma, [](const Expr& t) { return dist("Poisson", {square(t)}); }, "power 2");
  refused(
      gamma, [](const Expr& t) { return dist("Exponential", {1 / t}); }, "divisor");
  refused(
      gamma,
      [](const Expr& t) {
        return dist("Gamma", {t, t});
      },
      "`shape`");
  refused(
      gamma, [](const Expr& t) { return make_truncated(dist("Poisson", {t}), 1.0, infinity); }, "truncated");
  refused(
      beta, [](const Expr& t) { return dist("Bernoulli", {0.9 * t}); }, "scaled");
  refused(
      normal,
      [](const Expr& t) {
        return dist("Normal", {t, exp(t)});
      },
      "spread");
  refused(
      normal,
      [](const Expr& t) {
        return dist("Normal", {square(t), 1.0});
      },
      "not linear");
  refused(
      make_flat({}, 2),
      [](const Expr& t) {
        return dist("Normal", {sum(t), 1.0});
      },
      "free");
}
