#include "runtime/infer/reduce/enumeration/reach.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/infer/prior_draws.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod::enumeration {

// Mostly no draw from the priors pushes a count to its cut. If one does, differential evolution takes the draws to the
// posterior, since a vague prior makes many that the data rule out.
Reach reach_of_sum(const Part& rest, const Expr& edge_chance) {
  constexpr std::size_t count = 32, generations = 60;
  constexpr double negligible = 1e-12;
  if (!std::ranges::all_of(rest.unknowns,
                           [](const Unknown& u) { return u.prior.support().kind != Support::Kind::other; }))
    return Reach::enough;
  const Unconstrained space(rest);
  Substitution in_free;
  for (std::size_t k = 0; k < rest.unknowns.size(); ++k) in_free.set(rest.unknowns[k].node, space.values[k]);
  Program program(point_nodes(rest, space), std::array{space.log_density(), in_free(edge_chance)});
  Rng rng(rest.key());
  std::vector<double> rows = PriorDraws(rest, space).draw(count, rng), found = program.evaluate(rows, count);
  const std::size_t width = program.input_size();
  const auto height = [&](std::size_t k) { return std::isfinite(found[2 * k]) ? found[2 * k] : -infinity; };
  const auto top = [&] {
    double highest = -infinity;
    for (std::size_t k = 0; k < count; ++k) highest = std::max(highest, height(k));
    return highest;
  };
  const auto any_at_edge = [&](double lowest) {
    bool any = false;
    for (std::size_t k = 0; k < count; ++k) any = any || (found[2 * k + 1] > negligible && height(k) > lowest);
    return any;
  };
  if (top() == -infinity) return Reach::nothing_possible;
  if (!any_at_edge(-infinity)) return Reach::enough;

  for (std::size_t generation = 0; generation < generations; ++generation) {
    std::vector<double> proposed = rows;
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t base = rng.below(count), a = rng.below(count), b = rng.below(count);
      const std::size_t from = height(base) > height(k) + 20 ? base : k;
      const double stride = rng.uniform();
      std::copy_n(&rows[from * width], width, &proposed[k * width]);
      for (std::size_t i = 0; i < space.free.size(); ++i)
        proposed[k * width + i] += stride * (rows[a * width + i] - rows[b * width + i]) + 0.01 * rng.normal();
    }
    const std::vector<double> tried = program.evaluate(proposed, count);
    for (std::size_t k = 0; k < count; ++k) {
      if (!(tried[2 * k] > height(k) - rng.exponential())) continue;
      std::copy_n(&proposed[k * width], width, &rows[k * width]);
      std::copy_n(&tried[2 * k], 2, &found[2 * k]);
    }
  }
  return any_at_edge(top() - 25 - static_cast<double>(width)) ? Reach::too_short : Reach::enough;
}

}  // namespace bmod::enumeration
