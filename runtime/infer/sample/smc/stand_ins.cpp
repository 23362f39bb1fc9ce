#include "runtime/infer/sample/smc/stand_ins.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/prior_draws.hpp"

namespace bmod {
namespace {

// A bounded number that is only ever added to other unknowns, and whose prior is not heaped at its bound.
bool is_plain_gap(const Unknown& unknown, std::span<const Expr> nodes) {
  const Dist& prior = unknown.prior;
  if (unknown.node.size() != 1 || !prior.known() || !prior.is_normalised() || spans_real_line(unknown)) return false;
  bool is_read = false;
  for (const Expr& node : nodes) {
    if (std::ranges::count(node->args, unknown.node.key(), &Expr::key) == 0) continue;
    if ((!node.is(Op::add) && !node.is(Op::subtract)) || std::ranges::any_of(node->args, &Expr::known)) return false;
    is_read = true;
  }
  const double sd = is_read ? sqrt(prior.variance()).value() : infinity;
  return std::isfinite(sd) && (prior.quantile(0.02) - prior.quantile(0.01)).value() > 1e-3 * sd;
}

}  // namespace

Part with_drawable_priors(Part part, Rng& rng) {
  constexpr std::size_t count = 256;
  constexpr double farthest = 100;  // on a log or logit scale
  for (std::size_t k = 0; k < part.unknowns.size(); ++k) {
    Unknown& unknown = part.unknowns[k];
    const Unconstrained space(part);
    if (!unknown.prior.is_normalised() || space.values[k].key() == space.coordinates(k).key()) continue;
    const std::vector<double> rows = PriorDraws(part, space).draw(count, rng);
    bool is_wild = false;
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t i = space.offsets[k]; i < space.offsets[k + 1]; ++i)
        is_wild = is_wild || !(std::abs(rows[row * space.free.size() + i]) < farthest);
    }
    if (!is_wild) continue;
    part.terms.push_back(term_about(unknown, Term::Kind::prior_factor, unknown.prior.log_density(unknown.node)));
    unknown = with_flat_prior(unknown, [](const Expr&) { return true; });
  }
  return part;
}

Part with_gaps_on_real_line(Part part) {
  const std::vector<Expr> nodes = topological(part.expressions());
  Substitution unbounded;
  for (Unknown& unknown : part.unknowns) {
    if (!is_plain_gap(unknown, nodes)) continue;
    const Expr node = Expr::unknown(combine(unknown.node.key(), key_of("on the real line")), 1);
    const Dist wide = make_dist(FamilyId::normal, {unknown.prior.mean(), 2 * sqrt(unknown.prior.variance())});
    part.terms.push_back(
        term_about(unknown, Term::Kind::prior_factor, unknown.prior.log_density(node) - wide.log_density(node)));
    unbounded.set(unknown.node, node);
    unknown.node = node;
    unknown.prior = wide;
  }
  return unbounded.empty() ? part : part.rewritten(std::cref(unbounded));
}

}  // namespace bmod
