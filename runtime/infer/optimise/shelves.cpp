#include "runtime/infer/optimise/shelves.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/optimise/basins.hpp"
#include "runtime/infer/unconstrained.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod {
namespace {

constexpr std::size_t prior_places = 16;
constexpr double least_share = 0.002;

struct Probe {
  double unmet_share = 0;
  bool has_level_ground = false;
};

// The mass far from the draws of one number, over the mass among them, less what the draws show of it. From draws in
// the middle of its range, it moves to the quantiles of its prior while the others stay.
Probe probe(const Dist& prior, std::size_t column, const Points& draws, Program& log_density) {
  constexpr std::size_t first_look = 4;
  const std::size_t stride = draws.count / least_draws_for_shelves | 1;  // odd, so that all chains have a turn
  constexpr double hopeless = 1e-12;
  const std::size_t width = draws.width();
  std::vector<double> sorted, levels;
  for (std::size_t row = 0; row < draws.count; ++row) sorted.push_back(draws.values[row * width + column]);
  std::ranges::sort(sorted);
  const double low = sorted[draws.count * 3 / 10], high = sorted[draws.count * 7 / 10];
  const Unknown number{.node = Expr::unknown(0, 1), .prior = prior};
  const auto free = [&](std::size_t rank) { return unconstrain(number, sorted[rank]).value(); };
  const double first = free(draws.count / 50), last = free(draws.count * 49 / 50), margin = 0.75 * (last - first);
  const double from = constrain(number, first - margin).value.value(),
               to = constrain(number, last + margin).value.value();
  const auto is_near = [&](double x) { return x >= from && x <= to; };
  for (std::size_t k = 0; k < prior_places; ++k) levels.push_back((static_cast<double>(k) + 0.5) / prior_places);
  const Expr quantiles = prior.quantile(Expr(std::move(levels)));
  std::vector<double> places = quantiles ? quantiles->values : std::vector<double>();
  std::erase_if(places, is_near);
  if (places.empty() || !(high > low)) return {};
  const Expr log_priors = prior.take(Index(places.size())).log_density(Expr(places));

  double total = 0, on_level_ground = 0;
  std::size_t starts = 0;
  bool has_level_ground = false;
  for (std::size_t row = 0; row < draws.count; row += stride) {
    const std::span<const double> start = row_of(draws.values, width, row);
    if (start[column] < low || start[column] > high) continue;
    std::vector<double> rows(start.begin(), start.end());
    for (const double place : places) {
      append_row(rows, start);
      rows[rows.size() - width + column] = place;
    }
    const std::vector<double> heights = log_density.evaluate(rows, places.size() + 1);
    for (std::size_t k = 0; k < places.size(); ++k) {
      const double log_ratio = heights[k + 1] - log_priors.value(k) - heights[0];
      if (!std::isfinite(log_ratio)) continue;
      const double share = 0.4 * std::exp(log_ratio) / (high - low) / prior_places;
      total += share;
      const bool has_neighbour = k > 0 && (places[k - 1] < low) == (places[k] < low);
      if (!has_neighbour || !(std::abs(heights[k] - log_priors.value(k - 1) - heights[0] - log_ratio) < 1)) continue;
      on_level_ground += share;
      has_level_ground = true;
    }
    if (++starts == first_look && on_level_ground < hopeless) return {0, has_level_ground};
  }
  const double met = 1 - static_cast<double>(std::ranges::count_if(sorted, is_near)) / static_cast<double>(draws.count);
  return {total / static_cast<double>(starts) * (1 - met) - 2 * met, has_level_ground};
}

Diagnostic missed_shelf(const Unknown& unknown, std::size_t element) {
  return {fmt::format("the data may have no say in `{}`, and the draws miss the mass that then lies all over its prior",
                      unknown.element_name(element)),
          "give it a firmer prior, or rule out the labels that leave it no data", unknown.span};
}

// Once a part is empty, the others may have to move to take up its rows.
std::optional<Diagnostic> doubt_about_far_shelves(const Part& part, const Points& points) {
  if (!std::ranges::all_of(part.unknowns, [](const Unknown& u) { return u.prior.support().is_continuous(); }))
    return std::nullopt;
  const Unconstrained space(part);
  std::size_t gradient_count = 0;
  const Surface surface = surface_of(space.free, space.log_density(), gradient_count, 1);
  Basins basins(part, space, surface);
  const std::vector<double> starts = free_rows(part, evenly_spread(points, lanes));
  basins.add_from(find_modes(surface, starts, {.evaluations = 300}));
  constexpr double most_error = 8;  // of Laplace's estimate, with copies of a peak uncounted
  const double due = basins.share_of_shelves();
  if (!(due > least_share) || most_error * basins.share_on_shelves(free_rows(part, points)) > due) return std::nullopt;
  const auto [unknown, element] = basins.idle_number();
  return missed_shelf(*unknown, element);
}

}  // namespace

std::optional<Diagnostic> doubt_about_shelves(const Part& part, const std::function<Points()>& draws) {
  constexpr std::size_t most_numbers = 48;
  if (part.size() > most_numbers || std::ranges::none_of(part.unknowns, has_prior_quantiles) ||
      !has_summed_labels(part))
    return std::nullopt;
  const Points points = draws();
  if (points.count == 0) return std::nullopt;
  Program log_density(points.nodes, std::array{part.log_prior() + part.log_likelihood()});
  bool has_level_ground = false;
  for (std::size_t first = 0; const Unknown& unknown : part.unknowns) {
    for (std::uint32_t i = 0; i < unknown.node.size() && has_prior_quantiles(unknown); ++i) {
      const Probe found = probe(unknown.prior.take({i}), first + i, points, log_density);
      if (found.unmet_share > least_share) return missed_shelf(unknown, i);
      has_level_ground = has_level_ground || found.has_level_ground;
    }
    first += unknown.node.size();
  }
  return has_level_ground ? doubt_about_far_shelves(part, points) : std::nullopt;
}

}  // namespace bmod
