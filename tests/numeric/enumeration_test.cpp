#include "runtime/infer/reduce/enumeration.hpp"

#include <catch2/catch.hpp>
#include <cmath>

#include "lang/graph/walk.hpp"
#include "tests/distributions/named.hpp"
#include "tests/numeric/parts.hpp"

using namespace bmod;
using namespace bmod::test;

namespace {

Approx exactly(double value) { return Approx(value).epsilon(1e-10); }

Expr mean_of(const Expr& f, const Reduction& reduction) {
  Substitution definitions;
  for (const auto& [node, value] : reduction.definitions) definitions.set(node, value);
  return std::get<Expr>(expect_by_enumeration(definitions(f), reduction.conditionals));
}

Expr log_evidence(const Reduction& reduction) { return reduction.rest.log_prior() + reduction.rest.log_likelihood(); }

// The chance of each total of n dice, by convolution.
std::vector<double> totals_of_dice(std::size_t n) {
  std::vector<double> chances{1};
  for (std::size_t die = 0; die < n; ++die) {
    std::vector<double> next(chances.size() + 6);
    for (std::size_t total = 0; total < chances.size(); ++total) {
      for (std::size_t face = 1; face <= 6; ++face) next[total + face] += chances[total] / 6;
    }
    chances = next;
  }
  return chances;
}

}  // namespace

TEST_CASE("two hypotheses give Bayes' rule") {
  Part part;
  const Expr theta = declare(part, "theta", make_choice({0.5, 1}, Expr({0.0, 0.0}, {})));
  observe(part, {1, 1}, make_dist("Bernoulli", {theta}, 2));
  const Reduction reduction = enumerate(part);
  CHECK(log_evidence(reduction).value() == exactly(std::log(0.625)));
  CHECK(mean_of(equal(theta, 0.5), reduction).value() == exactly(0.2));
  CHECK(reduction.working[0]().back() == "The sum is $0.625$.");
  CHECK(std::get<DiscreteMode>(most_probable(part)).values[0].value() == 1);
}

TEST_CASE("a long chain agrees with the forward recursion") {
  constexpr int length = 1000;
  Part part;
  std::vector<Expr> states;
  double on = 0.5, log_total = 0;
  for (int t = 0; t < length; ++t) {
    const Expr chance = t == 0 ? Expr(0.5) : 0.2 + 0.7 * states.back();
    states.push_back(declare(part, fmt::format("s[{}]", t), make_dist("Bernoulli", {chance})));
    add_factor(part, std::sin(t) * states.back());
    const double before = t == 0 ? 0.5 : 0.2 + 0.7 * on, weight = before * std::exp(std::sin(t));
    log_total += std::log(weight + 1 - before);
    on = weight / (weight + 1 - before);
  }
  const Reduction reduction = enumerate(part);
  CHECK(log_evidence(reduction).value() == exactly(log_total));
  CHECK(mean_of(concat(states), reduction).value(length - 1) == exactly(on));
  CHECK(reduction.conditionals.size() < 20);
}

TEST_CASE("labels are summed out as one array, in terms of the weight") {
  Part part;
  const Expr weight = declare(part, "w", make_dist("Uniform", {0.0, 1.0}));
  const Expr labels = declare(part, "z", make_dist("Bernoulli", {weight}, 3));
  add_factor(part, labels * log(Expr({2.0, 3.0, 4.0})));
  const Reduction reduction = sum_out_labels(part);
  REQUIRE(reduction.conditionals.size() == 1);
  const Substitution at_half(weight, 0.5);
  CHECK(at_half(log_evidence(reduction)).value() == exactly(std::log(1.5 * 2 * 2.5)));
  CHECK(at_half(mean_of(labels, reduction)).value(1) == exactly(0.75));
}

TEST_CASE("a sum of many dice needs no joint table") {
  Part part;
  const Expr dice = declare(part, "die", make_dist("DiscreteUniform", {1.0, 6.0}, 20));
  require_event(part, equal(sum(dice), 90.0));
  const Reduction reduction = enumerate(part);
  CHECK(log_evidence(reduction).value() == exactly(std::log(totals_of_dice(20)[90])));
  CHECK(mean_of(dice, reduction).value(7) == exactly(4.5));
}

TEST_CASE("an unbounded count is summed until its tail is negligible") {
  Part part;
  const Expr n = declare(part, "n", make_dist("Poisson", {20.0}));
  observe(part, {300}, make_dist("Binomial", {n, 0.3}));  // far beyond the prior; the unseen are Poisson(14)
  CHECK(mean_of(n, enumerate(part)).value() == exactly(314));
}

TEST_CASE("a sum that diverges is refused") {
  Part part;
  const Expr n = declare(part, "n", make_dist("Geometric", {0.5}));
  CHECK(std::get<Expr>(expect_by_enumeration(pow(1.5, n), part.unknowns)).value() == exactly(2));
  CHECK(std::holds_alternative<Refusal>(expect_by_enumeration(pow(3.0, n), part.unknowns)));
}

TEST_CASE("a table past the limit is refused by name") {
  Part part;
  const Expr bits = declare(part, "bit", make_dist("Bernoulli", {0.5}, 60));
  std::vector<double> weights;
  for (int i = 0; i < 60; ++i) weights.push_back(std::exp(std::sin(i + 1)));
  add_factor(part, cos(sum(bits * Expr(weights))));
  const Reduction reduction = enumerate(part);
  CHECK_FALSE(reduction.removed_any());
  CHECK_THAT(reduction.refusals.at(0).reason, Catch::Contains("`bit`") && Catch::Contains("cells"));
}

TEST_CASE("a tie for the most probable values is reported") {
  Part part;
  const Expr dice = declare(part, "die", make_dist("DiscreteUniform", {1.0, 6.0}, 2));
  require_event(part, equal(sum(dice), 11.0));
  const auto mode = std::get<DiscreteMode>(most_probable(part));
  CHECK(sum(mode.values[0]).value() == 11);
  CHECK_FALSE(mode.is_unique);
}
