// Quantiles with no sampling: from a closed form, from a rule of quadrature, or by solving for the cdf.
#include <algorithm>
#include <cmath>

#include "lang/graph/elements.hpp"
#include "lang/graph/fractions.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/special.hpp"
#include "runtime/infer/budget.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/reduce/invert.hpp"
#include "runtime/plan/planner.hpp"
#include "runtime/query/posterior/posterior.hpp"

namespace bmod {
namespace {

Expr each_level(std::span<const double> levels, std::size_t elements) {
  return tile(Expr(std::vector<double>(levels.begin(), levels.end())), elements);
}

bool all_finite(const Expr& known) {
  return std::ranges::all_of(known.values(), [](double x) { return std::isfinite(x); });
}

// Thousands of incomplete gamma or beta functions, at every node and every step of a search, take minutes.
bool is_dear(const Expr& cdf) {
  constexpr std::size_t most_values = 6000;
  return std::ranges::any_of(topological({&cdf, 1}), [](const Expr& node) {
    return node->kind == Kind::special && node->args.size() > 1 && node.size() > most_values;
  });
}

// Guesses from draws, for a quantity that has no moments to go by.
void guess_from_draws(const Expr& e, const Points& points, std::span<const double> levels, Inversion& problem) {
  const std::vector<double> values = values_at(e, points);
  std::vector<double> column(points.count);
  for (std::size_t i = 0; i < e.size() && !levels.empty(); ++i) {
    for (std::size_t row = 0; row < points.count; ++row) column[row] = values[row * e.size() + i];
    problem.guess_from(column, points.weights, levels);
  }
}

}  // namespace

std::optional<Expr> Posterior::exact_quantiles(const Expr& e, std::span<const double> levels, Purpose purpose) const {
  if (e.known()) return repeat_each(*exact_conditional_mean(e, purpose), levels.size());
  if (must_sample()) return std::nullopt;
  if (const auto dist = given_ ? std::nullopt : forms_.marginals(e)) {
    Index members = consecutive(e.size() * levels.size());
    for (std::uint32_t& member : members) member /= levels.size();
    if (const Expr found = dist->take(members).quantile(each_level(levels, e.size()))) {
      report(Method::conjugate);
      return found;
    }
  }
  // Each quantile takes several integrals. Where those are slow, an array is better served by draws.
  const auto is_slow = [](const auto& fit) { return fit->quadrature && fit->quadrature->is_slow(); };
  if (!settings_.method && e.size() > 2 && std::ranges::any_of(fits_, is_slow)) return std::nullopt;
  const auto in_pieces = [&](std::size_t step, const auto& quantiles_of) -> std::optional<Expr> {
    std::vector<Expr> pieces;
    for (std::size_t first = 0; first < e.size(); first += step) {
      const std::optional<Expr> found = quantiles_of(narrow(e, consecutive(std::min(step, e.size() - first), first)));
      if (!found) return std::nullopt;
      pieces.push_back(*found);
    }
    return concat(std::move(pieces));
  };
  // What a fine rule keeps of each element between the steps of a search must fit in memory. Still more elements settle
  // their scales so well that the rule is coarse, and each piece would repeat the work on all of them.
  constexpr std::size_t piece = 100, most_in_pieces = 2000;
  const auto by_cdf = [&](const Expr& some) { return quantiles_by_cdf(some, levels, purpose); };
  if (auto all = e.size() > piece && e.size() <= most_in_pieces ? in_pieces(piece, by_cdf) : by_cdf(e)) return all;
  if (e.size() == 1 || e.size() > most_separate_elements) return std::nullopt;
  return in_pieces(1, [&](const Expr& one) { return exact_quantiles(one, levels, purpose); });
}

Posterior Posterior::for_many_quantiles(const Expr& e, double count) const {
  constexpr double share_of_time = 0.15;
  Posterior changed = *this;
  if (settings_.method || !neighbours_.empty()) return changed;
  const Expr quantity = resolved(e);
  const auto trial = [&](double level) { return exact_quantiles(quantity, std::array{level}, Purpose::search); };
  if (!trial(0.5)) return changed;  // which also lays the rule
  const WorkBudget budget(2 * share_of_time * settings_.time_limit / count);
  trial(0.1);
  trial(0.999);  // a tail may need a slower rule
  changed.is_in_haste_ = budget.is_spent();
  if (changed.is_in_haste_) inference_->planner->remark("So many integrals would take too long, so draws are used.");
  return changed;
}

std::optional<Expr> Posterior::quantiles_by_cdf(const Expr& e, std::span<const double> levels, Purpose purpose) const {
  const std::size_t size = e.size() * levels.size();
  const Expr bounds = Expr::unknown(key_of("the bounds of a cdf"), size);
  const Expr below = less_equal(repeat_each(e, levels.size()), bounds);
  const std::optional<Route> found = route(given_ ? both(below, given_) : below);
  const std::optional<Expr> chance = found && given_ ? exact_mean(given_, purpose) : Expr(1.0);
  if (!found || !chance) return std::nullopt;

  // Where nothing was integrated by formula, the quadrature knows best how to cut its own rule.
  const Expr& cdf = found->integrand;
  if (found->quadrature && !unknowns_beside_wholes(e).empty() && cdf.is(Op::less_equal) &&
      cdf.arg(1).key() == bounds.key()) {
    Index firsts = consecutive(e.size());
    for (std::uint32_t& first : firsts) first *= levels.size();
    Estimates estimates = found->quadrature->quantiles(narrow(broadcast(cdf.arg(0), size), firsts), levels);
    if (!settings_.method && std::ranges::count(estimates.errors, infinity) > 0) return std::nullopt;
    report(Method::quadrature);
    if (estimates.doubt && purpose == Purpose::answer) cast_doubt(*inference_, *estimates.doubt);
    return Expr(std::move(estimates.values), std::move(estimates.errors));
  }

  if (found->quadrature && !settings_.method && is_dear(cdf)) return std::nullopt;

  Inversion problem{.levels = each_level(levels, e.size())->values, .whole = e.range().whole};
  const Part under = part_under(e);
  problem.is_stepwise = std::ranges::all_of(unknowns_beside_wholes(e), [&](const Expr& node) {
    return under.find(node) != nullptr && has_discrete_prior(*under.find(node));
  });
  const auto centre = exact_conditional_mean(e, Purpose::search);
  const auto spread =
      centre && all_finite(*centre) ? exact_conditional_mean(square(e - *centre), Purpose::search) : std::nullopt;
  if (spread && all_finite(*spread) && all_finite(errors_of(*spread)) &&
      less_equal(errors_of(*spread), 1e-3 * *spread).is_all(1)) {
    const Expr sd = repeat_each(sqrt(*spread), levels.size());
    problem.scales = sd->values;
    problem.guesses = (repeat_each(*centre, levels.size()) + sd * normal_quantile(Expr(problem.levels)))->values;
  } else {
    guess_from_draws(e, joint_draws(e)->points(), levels, problem);
  }
  const auto staged = found->quadrature ? found->quadrature->expect_given(cdf, bounds) : nullptr;
  const auto cdf_at = [&](std::vector<double> points) {
    if (staged) {
      report(Method::quadrature);
      Estimates reached = staged(Expr(std::move(points)));
      return broadcast(Expr(std::move(reached.values), std::move(reached.errors)) / *chance, size);
    }
    return broadcast(along(*found, Substitution(bounds, Expr(std::move(points)))(cdf), Purpose::search) / *chance,
                     size);
  };
  return invert_cdfs(cdf_at, problem);
}

}  // namespace bmod
