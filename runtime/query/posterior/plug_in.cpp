// `using=`: an estimate stands in for the unknowns that the data bear on.
#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/query/belief/directions.hpp"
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

Substitution as_values(std::span<const Expr> nodes, const Expr& values) {
  Substitution plugged;
  for (std::size_t next = 0; const Expr& node : nodes)
    plugged.set(node, slice(values, std::exchange(next, next + node.size()), node.size()));
  return plugged;
}

// Labels and gaps are summed out for the other estimates, as in `mle` itself, and then take their best values at those.
Expr maximum_of(Inference& inference, const std::vector<Expr>& nodes, Maximise what) {
  std::vector<Expr> parameters = nodes;
  std::erase_if(parameters, [&](const Expr& node) {
    const Unknown& unknown = inference.model.unknowns()[*inference.model.position_of(node)];
    return unknown.role == Unknown::Role::missing || is_label_array(unknown);
  });
  if (parameters.empty() || parameters.size() == nodes.size()) return point_estimate(inference, concat(nodes), what);
  const Expr first = point_estimate(inference, concat(parameters), what);
  return point_estimate(inference, concat(nodes), what, {}, as_values(parameters, first));
}

// A formula may take a mean of 7.3 for a count, but a subscript, a test of equality or a number of trials may not.
void check_means(const Model& model, const std::vector<Expr>& nodes, const Substitution& means, std::vector<Expr> uses,
                 std::span<const Unknown> leaves) {
  std::ranges::move(Part{{leaves.begin(), leaves.end()}}.expressions(), std::back_inserter(uses));
  const std::vector<Expr> steps = topological(uses);
  for (const Expr& node : nodes) {
    const Unknown& unknown = model.unknowns()[*model.position_of(node)];
    const Expr mean(means(node)->values);
    if (!less(abs(mean), infinity).is_all(1))
      throw Error("`{}` has no finite mean to plug in", unknown.name).hint("try using=\"map\"");
    if (!has_discrete_prior(unknown) || less(abs(mean - floor(mean + 0.5)), 1e-9).is_all(1)) continue;
    const auto is_its = [&](const Expr& e) { return e.range().whole && depends_on(e, node); };
    const auto chooses = [&](const Expr& step) {
      if (step->kind == Kind::pick) return is_its(step.arg(1));
      if (step.is(Op::select))
        return is_its(step.arg(0)) && !(step.arg(0)->kind == Kind::map && is_comparison(step.arg(0)->op));
      return (step.is(Op::equal) || step.is(Op::not_equal)) && std::ranges::any_of(step->args, is_its);
    };
    const auto has_trials = [&](const Unknown& leaf) {
      return has_discrete_prior(leaf) && is_its(leaf.prior.support().upper);
    };
    if (std::ranges::none_of(steps, chooses) && std::ranges::none_of(leaves, has_trials)) continue;
    throw Error("the mean of `{}` is no whole number, and this question needs one", unknown.name)
        .hint("using=\"map\" plugs in a value that it can take");
  }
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
             : maximum_of(*inference_, nodes, basis == Basis::mle ? Maximise::likelihood : Maximise::posterior);
  if (fitted) doubt_cut_directions(*fitted, all);
  base_ = inference_->provenance;
  const auto at = [&](const Expr& values) {
    Posterior plugged = *this;
    Origin with_values = origin;
    with_values.plugged = as_values(nodes, values);
    plugged.fit(std::move(with_values));
    return plugged;
  };

  if (fitted && !fitted->is_stand_in())
    check_means(inference_->model, nodes, as_values(nodes, estimates), {roots.begin(), roots.end()},
                origin.selection.leaves);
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
