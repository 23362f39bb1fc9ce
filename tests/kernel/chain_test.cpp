// Chains in the model, against the vectorised priors that they came from.
#include "runtime/model/chain.hpp"

#include <catch2/catch.hpp>
#include <cmath>

#include "lang/graph/loops/scan.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/closed_forms.hpp"
#include "runtime/infer/reduce/enumeration.hpp"
#include "runtime/infer/sample/mcmc/centring.hpp"
#include "runtime/infer/unconstrained.hpp"

using namespace bmod;

namespace {

Expr wiggles(std::size_t size, double phase = 0) { return 0.5 + 0.4 * sin(phase + cumsum(broadcast(1.0, size))); }

Expr add_scalar(Model& model, std::string_view name, const Dist& prior) {
  const Expr node = Expr::unknown(key_of(name), 1, prior.support().range());
  model.add(Unknown{.node = node, .prior = prior, .name = std::string(name)});
  return node;
}

Unknown chain_of(const Expr& node, const Dist& prior) {
  return {.node = node, .prior = prior, .name = "x", .shape = {Axis(node.size())}};
}

Expr lagged(const Expr& start, const Expr& x) { return slice(concat({start, x}), 0, x.size()); }

double at_some_point(const Expr& e) {
  Substitution point;
  for (const Expr& node : unknowns_in(e)) point.set(node, wiggles(node.size(), static_cast<double>(node.key() % 97)));
  return point(e).value();
}

// The waves' own priors add up to the chain's, and each mentions only earlier unknowns.
void require_waves(Model model, const Unknown& chain, std::size_t waves) {
  const std::size_t first = model.unknowns().size();
  const std::optional<Expr> values = add_chain(model, chain);
  REQUIRE(values);
  REQUIRE(add_chain(model, chain).value().key() == values->key());
  REQUIRE(model.unknowns().size() == first + waves);
  Expr total = 0.0;
  for (std::size_t k = first; k < first + waves; ++k) {
    const Unknown& wave = model.unknowns()[k];
    for (const Expr& node : unknowns_in(wave.prior.expressions())) REQUIRE(model.position_of(node).value() < k);
    total = total + sum(wave.prior.log_density(wave.node));
  }
  const double expected = at_some_point(Substitution(chain.node, *values)(sum(chain.prior.log_density(chain.node))));
  CHECK(at_some_point(total) == Approx(expected));
  CHECK(at_some_point(Part{{model.unknowns().begin() + std::ptrdiff_t(first), model.unknowns().end()}}.log_prior()) ==
        Approx(expected));
}

}  // namespace

TEST_CASE("a chain is split into waves") {
  Model model;
  const Expr phi = add_scalar(model, "phi", make_dist(FamilyId::beta, {2.0, 2.0}));
  const Expr x = Expr::unknown(key_of("x"), 30), past = lagged(0.3, x);
  const auto normal = [&](const Expr& mean, const Expr& sd = 1.0) {
    return chain_of(x, make_dist(FamilyId::normal, {mean, sd}, 30));
  };
  require_waves(model, normal(phi * past + exp(phi * wiggles(30))), 30);
  require_waves(model, normal(phi * lagged(wiggles(3), x)), 10);
  require_waves(model, normal(cumsum(past) / cumsum(broadcast(1.0, 30))), 30);

  Index clamped = consecutive(30);
  for (std::uint32_t& position : clamped) position -= position > 0;
  require_waves(model, normal(select(equal(cumsum(broadcast(1.0, 30)), 1.0), phi, gather(x, clamped))), 30);

  const Expr v = Expr::unknown(key_of("v"), 1), u = Expr::unknown(key_of("u"), 1);
  require_waves(model, normal(0.0, scan({30, {{v, 1.0, sqrt(square(u) + phi * square(v))}}, {{u, past}}})[0]), 30);

  // Gaps in runs of three: all but every third reads the gap before it.
  Index sources = consecutive(30);
  for (std::uint32_t& source : sources) source = source % 3 == 0 ? 30 + source : source - 1;
  require_waves(model, normal(phi * gather(concat({x, wiggles(30)}), sources)), 3);

  const Expr means = matmul(lagged(wiggles(2), x), phi * wiggles(4), {15, 2, 2});
  const Expr covariance(std::vector<double>{2, 1, 1, 2});
  require_waves(model, chain_of(x, make_dist(FamilyId::mv_normal, {{means, 2}, {covariance, 4}}, 15, 2)), 15);

  CHECK_FALSE(add_chain(model, normal(cumsum(x))));
  CHECK_FALSE(add_chain(model, normal(past - sum(x))));
  CHECK(model.unknowns().size() == 1);
  add_chain(model, normal(past));
  CHECK(model.unknowns()[7].element_name(0) == "x[7]");
}

TEST_CASE("the steps of a long forecast mention few unknowns, though they read all their past") {
  Model model;
  const Expr x = Expr::unknown(key_of("x"), 1500);
  Unknown chain = chain_of(x, make_dist(FamilyId::normal, {cumsum(lagged(1.0, x)) / 1500, 1.0}, 1500));
  chain.role = Unknown::Role::future;
  REQUIRE(add_chain(model, chain));
  for (const Unknown& unknown : model.unknowns()) REQUIRE(unknowns_in(unknown.prior.expressions()).size() < 50);

  double total = 1, mean = 0;
  for (int t = 0; t < 1500; ++t) total += mean = total / 1500;
  const ClosedForms forms(model.unknowns());
  CHECK(forms.integrate(forms.standardised(element(*add_chain(model, chain), 1499))).f.value() == Approx(mean));
}

TEST_CASE("a chain that is kept whole for a sampler has the density of its waves") {
  for (int kind = 0; kind < 5; ++kind) {
    INFO("kind " << kind);
    Model model;
    const Expr s = add_scalar(model, "s", make_dist(FamilyId::half_normal, {1.0}));
    const Expr start = add_scalar(model, "start", make_dist(FamilyId::normal, {0.0, s}));
    const Expr x = Expr::unknown(key_of("x"), 40), past = lagged(start, x);
    const std::array priors{make_dist(FamilyId::normal, {0.5 * (past - s) + wiggles(40), s}, 40),
                            make_dist(FamilyId::normal, {past, 2.0}, 40),
                            make_dist(FamilyId::student_t, {4.0, 0.5 * past - s * lagged(wiggles(2), x), s}, 40),
                            make_dist(FamilyId::log_normal, {0.5 * log(lagged(s, x)), s}, 40),
                            make_dist(FamilyId::normal, {0.5 * lagged(wiggles(2), x), s}, 40)};
    const Expr values = add_chain(model, chain_of(x, priors[kind])).value();
    const Term seen{.value = wiggles(36), .dist = make_dist(FamilyId::poisson, {exp(0.1 * slice(values, 0, 36))}, 36)};
    Part part{model.unknowns(), {seen}};
    part.unknowns.resize(part.unknowns.size() - 2);
    part.terms[0].value = floor(3 * part.terms[0].value);
    Part in_waves = part;
    for (Unknown& unknown : in_waves.unknowns) unknown.chain.reset();

    const auto height = [](const Part& declared, std::size_t unknowns) {
      const mcmc::Centring centring(declared);
      REQUIRE(centring.part.unknowns.size() == unknowns);
      const Unconstrained space(centring.part);
      Substitution point(space.free, wiggles(space.free.size()));
      point.set(centring.guide, wiggles(centring.guide.size(), 1));
      return point(space.log_density()).value();
    };
    CHECK(height(part, 3) == Approx(height(in_waves, part.unknowns.size())));
  }
}

TEST_CASE("enumeration sums over a whole chain, and over what feeds a scan") {
  Model model;
  const Expr z = Expr::unknown(key_of("z"), 40, {0, 1, true});
  const Expr values =
      add_chain(model, chain_of(z, make_dist(FamilyId::bernoulli, {0.1 + 0.8 * lagged(1.0, z)}, 40))).value();
  const Claim<Expr> means = expect_by_enumeration(values, model.unknowns());
  for (const int t : {1, 2, 40}) CHECK(std::get<Expr>(means).value(t - 1) == Approx(0.5 + 0.5 * std::pow(0.8, t)));

  // A run of ones that a zero ends: it is 3 or more if the last three are ones.
  const Expr run = Expr::unknown(key_of("run"), 1), one = Expr::unknown(key_of("one"), 1);
  const Expr runs = scan({40, {{run, 0.0, (run + 1) * one}}, {{one, values}}})[0];
  const Claim<Expr> chance = expect_by_enumeration(less_equal(3.0, element(runs, 39)), model.unknowns());
  CHECK(std::get<Expr>(chance).value() == Approx((0.5 + 0.5 * std::pow(0.8, 38)) * 0.81));
}
