// `using=`: an estimate stands in for the unknowns that the data bear on.
#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/query/point_estimate.hpp"
#include "runtime/query/posterior/posterior.hpp"

namespace bmod {
namespace {

constexpr std::size_t neighbour_count = 8;
// A step towards a draw stays within any support, and one this long stands clear of a sampled answer's own noise.
constexpr double step_towards_draw = 0.25;

// The unknowns that the roots and their leaves rest on.
std::vector<Expr> unknowns_to_estimate(const Selection& selection, std::span<const Expr> roots) {
  const Part below{selection.leaves};
  const UnknownSet leaves(below.nodes());
  std::vector<Expr> uses(roots.begin(), roots.end());
  std::ranges::move(below.expressions(), std::back_inserter(uses));
  std::vector<Expr> nodes = unknowns_in(uses);
  std::erase_if(nodes, [&](const Expr& node) { return leaves.contains(node); });
  return nodes;
}

}  // namespace

void Posterior::plug_in(Origin origin, std::span<const Expr> roots, Basis basis) {
  const std::vector<Expr> nodes = unknowns_to_estimate(origin.selection, roots);
  origin.selection.parts.clear();
  if (nodes.empty()) return fit(std::move(origin));

  const Expr all = concat(nodes);
  const std::optional<Posterior> fitted =
      basis == Basis::mean ? std::optional(Posterior(*inference_, all)) : std::nullopt;
  const Expr estimates =
      fitted ? fitted->mean(all)
             : point_estimate(*inference_, all, basis == Basis::mle ? Maximise::likelihood : Maximise::posterior);
  base_ = inference_->provenance;
  const auto at = [&](const Expr& values) {
    Posterior plugged = *this;
    Origin with_values = origin;
    std::size_t first = 0;
    for (const Expr& node : nodes) {
      with_values.plugged.set(node, slice(values, first, node.size()));
      first += node.size();
    }
    plugged.fit(std::move(with_values));
    return plugged;
  };

  Posterior result = at(estimates);
  if (fitted && fitted->needs_draws(all)) {
    const Expr centre(estimates->values), draws(fitted->draws(all, neighbour_count).values);
    Expr squares = 0.0;
    result.neighbours_.push_back(at(centre));
    for (std::size_t k = 0; k < neighbour_count; ++k) {
      const Expr step = step_towards_draw * (slice(draws, k * all.size(), all.size()) - centre);
      squares = squares + square(step);
      result.neighbours_.push_back(at(centre + step));
    }
    // The median, since so few draws of one number may well crowd by chance.
    std::vector<double> ratios = (errors_of(estimates) / sqrt(squares))->values;
    std::erase_if(ratios, [](double ratio) { return !(ratio > 0 && ratio < infinity); });
    std::ranges::sort(ratios);
    result.error_per_step_ = ratios.empty() ? 0 : ratios[ratios.size() / 2];
  }
  *this = std::move(result);
}

// Quadrature and draws cannot carry the estimate's Monte Carlo error, so the question is asked again around it.
Expr Posterior::around_estimate(const std::function<Expr(const Posterior&, Purpose)>& ask, Purpose purpose) const {
  const Expr found = ask(neighbours_.front(), purpose);
  if (purpose == Purpose::search) return found;
  Expr squares = 0.0;
  for (const Posterior& neighbour : std::span(neighbours_).subspan(1)) {
    const Expr moved = Expr(ask(neighbour, Purpose::search)->values) - Expr(found->values);
    squares = squares + select(less(abs(moved), infinity), square(error_per_step_ * moved), 0.0);
  }
  return Expr(found->values, sqrt(square(errors_of(found)) + squares)->values);
}

}  // namespace bmod
