#include "runtime/infer/sample/mcmc/starts.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/limits.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/optimise/climb.hpp"
#include "runtime/infer/optimise/modes.hpp"
#include "runtime/infer/prior_draws.hpp"

namespace bmod::mcmc {
namespace {

// The recentred part as it is before any guide has been fitted: non-centred.
Part unguided(const Density& density) {
  const Centring& centring = density.centring();
  if (!centring.guide) return centring.part;
  const Substitution known(centring.guide, broadcast(0.0, centring.guide.size()));
  return centring.part.rewritten(std::cref(known));
}

// A mode with under a thousandth of the mass of another moves no answer by as much as its Monte Carlo error.
// Where a width is not known, the height alone must rule a mode out.
void drop_negligible(std::vector<Mode>& modes, std::size_t dimension) {
  const auto log_mass = [](const Mode& mode) {
    return mode.factor.empty() ? -infinity : mode.log_density + mode.log_determinant;
  };
  // Each step keeps its best mode, even where the margin is lost in rounding.
  const double least_height = modes.front().log_density - 20 - 2.0 * dimension;
  std::erase_if(modes, [&](const Mode& mode) { return !(mode.log_density >= least_height); });
  const double least_mass = log_mass(std::ranges::max(modes, {}, log_mass)) - std::log(1000.0);
  std::erase_if(modes, [&](const Mode& mode) { return !mode.factor.empty() && log_mass(mode) < least_mass; });
}

// A draw from the Normal approximation, drawn in towards the mode for as long as the density there is far too low.
std::vector<double> spread_round(std::span<const Mode> modes, const Surface& surface, std::size_t count, Rng& rng) {
  const std::size_t d = surface.dimension;
  std::vector<double> rows(count * d), z(count * d);
  rng.fill_normal(z);
  for (int round = 0; round < 12; ++round) {
    for (std::size_t k = 0; k < count; ++k) {
      const Mode& mode = modes[k % modes.size()];
      std::ranges::copy(mode.point, &rows[k * d]);
      if (!mode.factor.empty()) Ellipse{mode.point, mode.factor}.place(row_of(z, d, k), {&rows[k * d], d});
    }
    const std::vector<double> heights = surface.heights(rows);
    bool all_fit = true;
    for (std::size_t k = 0; k < count; ++k) {
      if (heights[k] > modes[k % modes.size()].log_density - 10 - 2.0 * d) continue;
      all_fit = false;
      for (double& x : std::span(&z[k * d], d)) x *= round < 10 ? 0.3 : 0;
    }
    if (all_fit) break;
  }
  return rows;
}

// The coordinates of the parents in hierarchies that could not be recentred. As such parents draw their children
// together, the joint density may grow without limit where there is no mass.
Index funnel_coordinates(const Part& part, const Unconstrained& space) {
  std::vector<Expr> parameters;
  std::size_t children = 0;
  for (const Unknown& unknown : part.unknowns) {
    if (unknown.prior.known()) continue;
    children += unknown.prior.count;
    std::ranges::copy(unknown.prior.expressions(), std::back_inserter(parameters));
  }
  Index coordinates;
  const UnknownSet parents(children > 1 ? unknowns_in(parameters) : std::vector<Expr>());
  for (std::size_t k = 0; k < part.unknowns.size(); ++k) {
    if (!parents.contains(part.unknowns[k].node)) continue;
    std::ranges::copy(consecutive(space.offsets[k + 1] - space.offsets[k], space.offsets[k]),
                      std::back_inserter(coordinates));
  }
  return coordinates;
}

// Far down a funnel, rounding alone can make a summit.
bool is_firm(const Mode& mode) { return !mode.factor.empty() && mode.converged && mode.arrivals > 1; }

// Each chain climbs from its own start, with some coordinates held there.
void start_below_parents(Ensemble& ensemble, const Index& held, std::span<const double> starts, double seconds) {
  const Surface whole = surface_of(ensemble.density().target());
  const std::size_t d = whole.dimension;
  const auto slopes = [&](std::span<const double> rows) {
    std::vector<double> found = whole.slopes(rows);
    for (std::size_t first = 1; first < found.size(); first += d + 1) {
      for (const std::size_t i : held) found[first + i] = 0;
    }
    return found;
  };
  States states{starts.size() / d};
  for (const Summit& summit :
       climb({d, whole.heights, slopes}, starts, {.evaluations = 100, .seconds = seconds, .only_for_a_start = true}))
    append_row(states.free, summit.point);
  ensemble.place(states, Metric(d));
}

Start start_at_modes(Ensemble& ensemble, const Part& declared, double seconds, Rng& rng) {
  Density& density = ensemble.density();
  const std::size_t d = density.dimension(), chains = ensemble.chains().size();
  const Surface surface = surface_of(density.target());
  const Part part = unguided(density);
  const Unconstrained space = density.centring().guide ? Unconstrained(part) : density.space();
  // The joint mode of many effects and their scale is far from typical, so climbing all the way would be wasted.
  constexpr std::size_t most_effects = 4;
  const SearchLimits limits =
      density.centring().size <= most_effects ? SearchLimits{.seconds = seconds} : SearchLimits{30, 0, seconds};
  std::vector<Mode> modes =
      find_modes(surface, scattered_starts(part, space, surface, std::max(chains, lanes), rng), limits);
  if (const Index held = funnel_coordinates(part, space); !held.empty() && !is_firm(modes.front())) {
    start_below_parents(ensemble, held, starting_points(part, space, chains, rng), seconds);
    return {.has_funnel = true};
  }
  if (!std::isfinite(modes.front().log_density)) {
    throw Error("the density of {} is infinite or undefined where the search for a start led", declared.names())
        .at(declared.unknowns[0].span);
  }
  drop_negligible(modes, d);
  const Mode& best = modes.front();
  ensemble.place({chains, spread_round(modes, surface, chains, rng)},
                 best.factor.empty() ? Metric(d) : Metric(best.point, best.factor));
  const auto proper_modes = std::ranges::count_if(modes, [](const Mode& mode) { return !mode.factor.empty(); });
  return {!best.factor.empty(), std::max<std::size_t>(proper_modes, 1)};
}

// Discrete values come from the priors, and free coordinates from there or from round the origin by turns.
States scattered_states(Density& density, const PriorDraws& priors, std::size_t count, bool near_origin, Rng& rng) {
  const std::size_t d = density.dimension(), width = d + density.discrete_size();
  const std::vector<double> rows = priors.draw(count, rng);
  States states{count};
  for (std::size_t k = 0; k < count; ++k) {
    for (const double x : row_of(rows, width, k).first(d))
      states.free.push_back(near_origin || !std::isfinite(x) ? 4 * rng.uniform() - 2 : x);
    for (const double x : row_of(rows, width, k).subspan(d)) states.discrete.push_back(std::abs(x) < 1e15 ? x : 0);
  }
  return states;
}

void start_by_sweeps(Ensemble& ensemble, const Part& declared, Rng& rng) {
  constexpr int most_sweeps = 50;
  Density& density = ensemble.density();
  const std::size_t chains = ensemble.chains().size(), d = density.dimension(), m = density.discrete_size();
  const Part part = unguided(density);
  const Unconstrained space(part);
  const PriorDraws priors(part, space);
  States found;
  for (std::size_t round = 0; round * chains < limits::starting_points && found.count < chains; ++round) {
    States states = scattered_states(density, priors, chains, round % 2 == 0, rng);
    std::vector<double> heights = ensemble.sweep(states, true);
    for (int sweep = 1; sweep < most_sweeps && std::ranges::min(heights) == -infinity; ++sweep)
      heights = ensemble.sweep(states, true);
    for (std::size_t k = 0; k < chains && found.count < chains; ++k) {
      if (heights[k] == -infinity) continue;
      append_row(found.free, row_of(states.free, d, k));
      append_row(found.discrete, row_of(states.discrete, m, k));
      ++found.count;
    }
  }
  if (found.count == 0) {
    throw Error("no starting point for {} has a density above zero", declared.names())
        .hint("check that the priors allow values that could have produced what was observed")
        .at(declared.terms.empty() ? declared.unknowns.back().span : declared.terms.back().span);
  }
  States all{chains};
  for (std::size_t k = 0; k < chains; ++k) {
    append_row(all.free, row_of(found.free, d, k % found.count));
    append_row(all.discrete, row_of(found.discrete, m, k % found.count));
  }
  ensemble.place(all, Metric(d));
}

}  // namespace

Start start_chains(Ensemble& ensemble, const Part& declared, double seconds, Rng& rng) {
  if (ensemble.density().discrete_size() == 0) return start_at_modes(ensemble, declared, seconds, rng);
  start_by_sweeps(ensemble, declared, rng);
  const Density& density = ensemble.density();
  return {.has_funnel = !funnel_coordinates(density.centring().part, density.space()).empty()};
}

}  // namespace bmod::mcmc
