// Properties that every row of the table must have: each ties one of a family's formulas to another.
#include <catch2/catch.hpp>
#include <cmath>

#include "lang/graph/differentiate.hpp"
#include "lang/graph/math.hpp"
#include "runtime/kernel/program.hpp"
#include "tests/distributions/defined.hpp"
#include "tests/distributions/named.hpp"

namespace bmod {
namespace {

constexpr const char* other_forms[] = {
    "Bernoulli(logit=0.8)",
    "Binomial(10, logit=-0.5)",
    "Poisson(log_rate=1.5)",
    "Geometric(0.25, start=1)",
    "NegativeBinomial(mean=6, dispersion=2)",
    "NegativeBinomial(log_mean=1, dispersion=2.5)",
    "Categorical(logits=[0, 1, -1])",
    "MvNormal([1, -1], precision=[[2, 0.6], [0.6, 1]])",
    "MvNormal([1, -1], cholesky=[[2, 0], [0.6, 1]])",
    "Truncated(Normal(0, 1), lower=45)",
    "Truncated(Gamma(3, rate=2), 0.5, 2)",
    "Truncated(StudentT(7, 1, 2), lower=0)",
    "Truncated(Poisson(2), lower=1)",
    "Truncated(Binomial(60, 0.1), lower=40)",
    "Censored(Poisson(2), upper=3)",
    "Mixture([0.3, 0.7], [0, Gamma(3, rate=2)])",
    "Mixture([0.4, 0.6], [MvNormal([0, 1], identity(2)), MvNormal([2, -1], [[2, 0.6], [0.6, 1]])])",
};

template <typename Check>
void for_each_dist(Check check) {
  std::vector<std::pair<std::string_view, Dist>> all{
      {"Lomax", make_dist(FamilyId::lomax, {6.5, 2.0})},
      {"BetaNegativeBinomial", make_dist(FamilyId::beta_negative_binomial, {3.5, 9.0, 4.0})}};
  for (const DistributionEntry& entry : distribution_table()) all.emplace_back(entry.example, dist_of(entry.example));
  for (const char* example : other_forms) all.emplace_back(example, dist_of(example));
  for (const auto& [example, dist] : all) {
    INFO(example);
    if (dist.is_normalised()) check(dist);
  }
}

Expr draws_of(const Dist& dist, std::size_t count) {
  Rng rng(7);
  std::vector<double> draws(count * dist.width);
  dist.take(Index(count)).draw(rng, draws);
  return Expr(std::move(draws));
}

Expr density_at(const Dist& dist, const Expr& x) { return exp(dist.take(Index(x.size())).log_density(x)); }

Expr steps_from(double first, double step, std::size_t count) {
  const Index index = consecutive(count);
  return first + step * Expr(std::vector<double>(index.begin(), index.end()));
}

TEST_CASE("the density adds up to the rise of the cdf") {
  for_each_dist([](const Dist& dist) {
    if (dist.width != 1 || dist.support().kind == Support::Kind::other) return;
    const double low = dist.quantile(0.02).value(), high = dist.quantile(0.98).value();
    const double rise = (exp(dist.log_cdf(high)) - exp(dist.log_cdf(low))).value();
    constexpr std::size_t cells = 20'000;
    const double step = dist.support().is_discrete() ? 1 : (high - low) / cells;
    const Expr points = dist.support().is_discrete() ? steps_from(low + 1, 1.0, static_cast<std::size_t>(high - low))
                                                     : steps_from(low + step / 2, step, cells);
    CHECK(sum(density_at(dist, points)).value() * step == Approx(rise).epsilon(1e-6));
    CHECK(dist.log_cdf(infinity).value() == Approx(0).margin(1e-14));
    CHECK(dist.log_cdf(-infinity).value() == -infinity);
  });
}

TEST_CASE("a quantile is the least point at which the cdf reaches its level") {
  for_each_dist([](const Dist& dist) {
    if (dist.width != 1) return;
    for (const double q : {1e-6, 0.013, 0.31, 0.52, 0.97, 1 - 1e-6}) {
      INFO(q);
      const double x = dist.quantile(q).value(), slack = 1e-5 * std::min(q, 1 - q);
      const double cdf = exp(dist.log_cdf(x)).value();
      CHECK(cdf >= q - slack);
      CHECK(exp(dist.log_cdf(x - 1e-12 * (1 + std::abs(x)))).value() <= q + slack);
      CHECK(cdf + exp(dist.log_sf(x)).value() == Approx(1).epsilon(1e-12));
    }
  });
}

TEST_CASE("draws follow the cdf and the moments") {
  constexpr std::size_t count = 20'000;
  const double standard_errors = 4.5 / std::sqrt(count);
  for_each_dist([&](const Dist& dist) {
    const Expr draws = draws_of(dist, count), mean = dist.mean(), variance = dist.variance();
    const auto average = [&](const Expr& e) { return sum(transpose(e, count, dist.width), dist.width) / count; };
    CHECK(dist.take(Index(count)).log_density(draws).range().low > -infinity);
    for (const double q : {0.1, 0.5, 0.9}) {
      if (dist.width != 1) break;
      const Expr x = dist.quantile(q);
      CHECK(average(less_equal(draws, x)).value() == Approx(exp(dist.log_cdf(x)).value()).margin(standard_errors / 2));
    }
    if (!variance || !std::isfinite(variance.value())) return;
    const Expr errors = draws - tile(mean, count), squares = square(errors);
    const Expr bias = average(errors), spread = average(squares), fourth = average(square(squares));
    for (std::size_t k = 0; k < dist.width; ++k) {
      CHECK(std::abs(bias.value(k)) <= standard_errors * std::sqrt(variance.value(k)));
      CHECK(std::abs(spread.value(k) - variance.value(k)) <= standard_errors * std::sqrt(fourth.value(k)));
    }
  });
}

TEST_CASE("no draw is more likely than the mode") {
  for_each_dist([](const Dist& dist) {
    const Expr mode = dist.mode();
    if (!mode) return;
    constexpr std::size_t count = 2'000;
    const Dist many = dist.take(Index(count));
    const Expr draws = draws_of(dist, count);
    Expr heights = many.log_density(draws);
    // A point mass outweighs any density.
    if (dist.support().kind == Support::Kind::other && dist.family->is_atom(dist, mode).value() != 0)
      heights = select(many.family->is_atom(many, draws), heights, -infinity);
    CHECK(heights.range().high <= dist.log_density(mode).value() + 1e-12);
  });
}

// A direction in which `value` can move and stay a simplex, a symmetric matrix or a correlation matrix.
Expr direction_for(const Expr& value) {
  if (value.size() == 1) return 1.0;
  const Expr rounded = floor(sqrt(static_cast<double>(value.size())));
  const auto n = static_cast<std::size_t>(rounded.value());
  std::vector<double> direction(value.size());
  if (n > 1 && n * n == value.size() && value.value(1) == value.value(n)) {
    direction[1] = direction[n] = 1;
  } else {
    direction[value.size() - 2] = 1;
    direction[value.size() - 1] = -1;
  }
  return Expr(std::move(direction));
}

// Compares the kernel's log density and slope, as `value` moves, with folding and with differences.
void check_slope(const Expr& value, const std::function<Expr(const Expr&)>& log_density) {
  const auto moved = [&](const Expr& t) { return sum(log_density(value + t * direction_for(value))); };
  constexpr double h = 1e-6;
  const double difference = (moved(h) - moved(-h)).value() / (2 * h);
  if (!std::isfinite(difference)) return;  // a count or a bound, which cannot move
  const std::vector<Expr> inputs{Expr::unknown(1, 1)};
  const Expr formula = moved(inputs[0]);
  const std::vector<Expr> outputs{formula, gradient(formula, inputs)[0]};
  const std::vector<double> found = Program(inputs, outputs).evaluate(std::vector{0.0}, 1);
  CHECK(found[0] == Approx(moved(0.0).value()).epsilon(1e-11).margin(1e-11));
  CHECK(found[1] == Approx(difference).epsilon(1e-5).margin(1e-5));
}

TEST_CASE("the kernel's gradients agree with differences") {
  for_each_dist([](const Dist& one) {
    constexpr std::size_t count = 7;
    const Dist dist = one.take(Index(count));
    const Expr x = draws_of(one, count);
    const std::vector<Expr> parameters = dist.expressions();
    for (std::size_t k = 0; k < parameters.size(); ++k) {
      INFO("parameter " << k);
      const bool lists_outcomes = dist.support().kind == Support::Kind::listed && k == 1;
      const bool moves_an_atom = dist.name() == "Censored" && k < 4;
      if (lists_outcomes || moves_an_atom || std::isinf(parameters[k].value())) continue;
      check_slope(parameters[k], [&](const Expr& moved) {
        std::size_t seen = 0;
        return dist.rewritten([&](const Expr& e) { return seen++ == k ? moved : e; }).log_density(x);
      });
    }
    if (one.support().is_continuous())
      check_slope(draws_of(one, 1), [&](const Expr& point) { return one.log_density(point); });
  });
}

}  // namespace
}  // namespace bmod
