#include "runtime/query/belief/directions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lang/graph/affine.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/plan/planner.hpp"
#include "stdlib/distributions/family.hpp"

namespace bmod {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

// Whether the model takes a wave of the unknown that goes round once over its range: in radians, degrees or hours.
bool goes_round(const Model& model, std::size_t position) {
  const Unknown& unknown = model.unknowns()[position];
  const double width = unknown.node.range().high - unknown.node.range().low;
  if (!std::isfinite(width) || !unknown.prior.support().is_continuous()) return false;
  std::vector<Expr> roots;
  const auto add = [&](const Dist& dist, const Expr& value) {
    std::ranges::copy(dist.family->is_periodic(dist) ? std::vector{dist.log_density(value)} : dist.expressions(),
                      std::back_inserter(roots));
  };
  add(unknown.prior, unknown.node);
  for (const std::size_t child : model.links(position).children)
    add(model.unknowns()[child].prior, model.unknowns()[child].node);
  for (const std::size_t k : model.links(position).terms) {
    const Term& term = model.terms()[k];
    roots.push_back(term.value);
    if (term.kind == Term::Kind::observation) add(term.dist, term.value);
  }
  AffineReader reader({&unknown.node, 1});
  const auto turns_by = [&](const Expr& wave, double angle) {
    if ((!wave.is(Op::sin) && !wave.is(Op::cos)) || !depends_on(wave, unknown.node)) return false;
    const std::optional<Affine> phase = reader.read(wave.arg(0));
    return phase && phase->coefficients.known() &&
           less(abs(abs(phase->coefficients) * (width / angle) - 1), 0.02).is_all(1);
  };
  return std::ranges::any_of(topological(roots), [&](const Expr& node) {
    return turns_by(node, full_turn) || (node.is(Op::square) && turns_by(node.arg(0), full_turn / 2));
  });
}

// The unknowns that e shows as they are, or in other units, and those that the angles among them are drawn round.
std::vector<Expr> shown_in(const Model& model, const Expr& e) {
  const auto passes_on = [](const Expr& node) {
    const bool is_arithmetic =
        node.is(Op::add) || node.is(Op::subtract) || node.is(Op::multiply) || node.is(Op::divide);
    return node->kind == Kind::gather || node->kind == Kind::concat || node.is(Op::negate) || is_arithmetic;
  };
  std::vector<Expr> nodes = topological({&e, 1}, passes_on);
  std::erase_if(nodes, [](const Expr& node) { return node->kind != Kind::unknown; });
  for (const std::size_t position : model.positions_in(nodes)) {
    const Dist& prior = model.unknowns()[position].prior;
    if (prior.family->is_periodic(prior) && !prior.known())
      std::ranges::copy(shown_in(model, prior.support().lower), std::back_inserter(nodes));
  }
  return nodes;
}

}  // namespace

void doubt_cut_directions(const Posterior& posterior, const Expr& e) {
  Inference& inference = posterior.inference();
  for (const Expr& node : posterior.is_stand_in() ? std::vector<Expr>() : shown_in(inference.model, e)) {
    const std::optional<std::size_t> position = inference.model.position_of(node);
    if (!position || !goes_round(inference.model, *position)) continue;
    const double low = node.range().low, period = node.range().high - low;
    const Index used = depends_on(e, node) ? elements_used({&e, 1}, node) : consecutive(node.size());
    const Expr angle = (gather(node, used) - low) * (full_turn / period);
    // Looking does not change how the answer was found.
    const Provenance provenance = inference.provenance;
    auto account = std::exchange(inference.planner->account, std::nullopt);
    const auto mean = [&](const Expr& f) { return Expr(posterior.mean(f, Purpose::search)->values); };
    const Expr x = mean(cos(angle)), y = mean(sin(angle)), linear = mean(angle), spread = mean(square(angle - linear));
    const Expr centre = atan(y / x) + select(less(x, 0), full_turn / 2, select(less(y, 0), full_turn, 0.0));
    const Expr gap = angle - centre;
    const Expr round_spread = mean(square(min(abs(gap), full_turn - abs(gap))));
    inference.planner->account = std::move(account);
    inference.provenance = provenance;
    for (std::size_t i = 0; i < used.size(); ++i) {
      if (!(std::hypot(x.value(i), y.value(i)) > 0.2 && spread.value(i) > 1.2 * round_spread.value(i))) continue;
      const std::string name = inference.model.unknowns()[*position].element_name(used[i]);
      const double direction = low + centre.value(i) * period / full_turn;
      return cast_doubt(
          inference,
          {fmt::format("`{}` is a direction near {:.4g}, and its range cuts its distribution in two", name, direction),
           fmt::format("declare it from {:.4g} to {:.4g}, or ask for the means of its sine and cosine",
                       direction - period / 2, direction + period / 2)});
    }
  }
}

}  // namespace bmod
