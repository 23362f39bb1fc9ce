#include "runtime/infer/sample/mcmc/starts.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/limits.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/optimise/climb.hpp"
#include "runtime/infer/optimise/modes.hpp"
#include "runtime/infer/prior_draws.hpp"
#include "runtime/infer/reduce/own_effects.hpp"

namespace bmod::mcmc {
namespace {

// The recentred part as it is before any guide has been fitted: non-centred.
Part unguided(const Density& density) {
  const Centring& centring = density.centring();
  if (!centring.guide) return centring.part;
  const Substitution known(centring.guide, broadcast(0.0, centring.guide.size()));
  return centring.part.rewritten(std::cref(known));
}

// Leaves the modes that may move an answer, the heaviest first: a light one can move a mean if it is far away.
// Where a width is not known, the height alone must rule a mode out.
void drop_negligible(std::vector<Mode>& modes, std::size_t dimension) {
  const auto log_mass = [](const Mode& mode) { return mode.factor.empty() ? -infinity : mode.log_mass(); };
  const double least_height = modes.front().log_density - 20 - 2.0 * dimension;
  const bool is_measured = !modes.front().factor.empty();
  // Each step keeps its best mode, even where the margin is lost in rounding.
  std::erase_if(modes, [&](const Mode& mode) {
    return (mode.factor.empty() || !is_measured) && !(mode.log_density >= least_height);
  });
  if (is_measured) std::ranges::stable_sort(modes, std::greater(), log_mass);
  const Mode heaviest = std::ranges::max(modes, {}, log_mass);
  std::erase_if(modes, [&](const Mode& mode) {
    if (mode.factor.empty()) return false;
    const double leverage =
        std::clamp(Ellipse{heaviest.point, heaviest.factor}.squared_distance(mode.point), 10.0, 1e7);
    return log_mass(mode) < log_mass(heaviest) - std::log(100 * leverage);
  });
}

// Chains cross by themselves between modes that lie within one another's spread.
std::vector<Mode> separate_hills(std::span<const Mode> modes) {
  const auto reaches = [](const Mode& from, const Mode& to) {
    return Ellipse{from.point, from.factor}.squared_distance(to.point) < 9;
  };
  std::vector<Mode> hills;
  for (const Mode& mode : modes) {
    if (mode.factor.empty()) return {};
    if (std::ranges::none_of(hills, [&](const Mode& hill) { return reaches(hill, mode) && reaches(mode, hill); }))
      hills.push_back(mode);
  }
  return hills;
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
  // So it may where there is a number for each row, as their scale grows and the rows' noise shrinks.
  for (const Term& term : part.terms) {
    constexpr std::size_t many_rows = 10;
    if (term.kind != Term::Kind::observation || term.dist.count < many_rows) continue;
    const std::optional<Spread> spread = term.dist.spread();
    if (!spread || spread->scale.known()) continue;
    const auto numbers_in = [](const Expr& e) {
      std::size_t numbers = 0;
      for (const Expr& node : unknowns_in(e)) numbers += node.size();
      return numbers;
    };
    // Each of several scales may have rows of its own.
    if (numbers_in(spread->location) < std::max(term.dist.count / numbers_in(spread->scale), many_rows) * 9 / 10)
      continue;
    children += term.dist.count;
    for (const Unknown& unknown : part.unknowns) {
      if (unknown.node.size() == 1 && unknown.node.range().low >= 0) parameters.push_back(unknown.node);
    }
    parameters.push_back(spread->scale);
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

constexpr std::size_t most_effects = 4;

bool may_mislead(const Landscape& landscape) {
  const Leads leads(landscape);
  return leads.has_narrow_features() || leads.has_conflict();
}

// Many effects that each have a few rows of their own, such as the abilities of pupils, can be fitted to their noise in
// countless ways. Those peaks are too narrow to hold mass, and a search would never come to their end.
bool has_chance_peaks(const Part& part, const Surface& surface, std::span<const double> starts, double seconds) {
  constexpr std::size_t many_effects = 30;
  const std::optional<OwnEffect> own = surface.dimension > many_effects ? find_own_effect(part) : std::nullopt;
  if (!own || own->effect.node.size() < many_effects) return false;
  std::vector<double> heights;
  for (const Summit& summit : climb(surface, starts, {.seconds = seconds, .only_for_a_start = true})) {
    const auto is_tied = [&](double height) { return std::abs(height - summit.height) < 1e-3; };
    if (summit.is_level && std::ranges::none_of(heights, is_tied)) heights.push_back(summit.height);
  }
  return heights.size() >= lanes / 2;
}

// The unknowns that own the `coordinates`, given the values that the others have at a point.
Part given_others(const Part& part, const Unconstrained& space, const Index& coordinates,
                  std::span<const double> point) {
  const Expr values(constrained_points(part, space, point).values);
  Part rest{{}, part.terms};
  Substitution held;
  for (std::size_t k = 0, first = 0; k < part.unknowns.size(); first += part.unknowns[k++].node.size()) {
    const Unknown& unknown = part.unknowns[k];
    if (free_size(unknown) > 0 && std::ranges::binary_search(coordinates, space.offsets[k])) {
      rest.unknowns.push_back(unknown);
      continue;
    }
    held.set(unknown.node, slice(values, first, unknown.node.size()));
    if (!unknown.prior.known()) rest.terms.push_back(term_about(unknown, Term::Kind::observation, unknown.node));
  }
  return rest.rewritten(std::cref(held));
}

// The hills of a hierarchy as it was declared, away from its funnel. The data alone place the effects, the parents
// are searched given those, and then all climb together.
std::vector<Mode> hills_at_data(const Part& part, const Unconstrained& space, std::size_t& gradient_count,
                                double seconds, Rng& rng) {
  const Index parents = funnel_coordinates(part, space);
  if (parents.empty()) return {};
  const std::vector<Summit> fits =
      climb(surface_of(space.free, space.log_likelihood, gradient_count, 1), starting_points(part, space, lanes, rng),
            {.evaluations = 500, .tolerance = 1e-3, .seconds = seconds, .only_for_a_start = true});
  const Summit fit = std::ranges::max(fits, {}, &Summit::height);
  const Part above = given_others(part, space, parents, fit.point);
  const Unconstrained above_space(above);
  const Surface above_surface = surface_of(above_space.free, above_space.log_density(), gradient_count, 1);
  const Surface surface = surface_of(space.free, space.log_density(), gradient_count, 1);
  const Section section(surface, fit.point, parents);
  if (!std::isfinite(surface.height(fit.point))) return {};
  std::vector<double> starts = section.narrowed(fit.point);
  for (std::size_t k = parents.size(); k < lanes * parents.size(); ++k) starts.push_back(4 * rng.uniform() - 2);
  std::vector<Mode> tops = find_all_modes({above, above_space, above_surface}, starts, {.seconds = seconds}, rng).modes;
  std::vector<Mode> hills;
  for (const Mode& top : std::span(tops).first(std::min(tops.size(), lanes / 2))) {
    Mode end = find_modes(surface, section.widened(top.point), {2000, 500, seconds})[0];
    if (end.converged && (!end.factor.empty() || surface.dimension > 500)) hills.push_back(std::move(end));
  }
  std::ranges::stable_sort(hills, std::greater(), &Mode::log_density);
  return hills;
}

// Where the data pin the effects down, the modes are weighed in the declared coordinates. Nothing if there are none, or
// if there is more mass at `rival`, a mode of the non-centred density.
std::optional<Start> start_as_declared(Ensemble& ensemble, const Unconstrained& space, std::vector<Mode> modes,
                                       const Mode& rival) {
  constexpr double default_precision = 100;
  Density& density = ensemble.density();
  const std::size_t d = density.dimension(), chains = ensemble.chains().size();
  if (modes.empty()) return std::nullopt;
  drop_negligible(modes, d);
  const Mode& best = modes.front();
  if (!rival.factor.empty() && rival.log_mass() > best.log_mass() + 2) return std::nullopt;
  std::vector<double> precisions(d, default_precision);
  for (std::size_t i = 0; i < d && !best.factor.empty(); ++i)
    precisions[i] = 1 / dot(row_of(best.factor, d, i), row_of(best.factor, d, i));
  const std::vector<double> point = density.guide_to(best.point, precisions);
  States states{chains};
  for (std::size_t k = 0; k < chains; ++k) append_row(states.free, point);
  ensemble.place(states, Metric(d));
  // Every chain starts at the heaviest mode, so by themselves they would miss the others.
  std::vector<Mode> hills = separate_hills(modes);
  return Start{.has_every_mode = hills.size() <= 1,
               .hills = {space.free, space.log_density(), concat(space.values), std::move(hills)}};
}

// Without centring, a mode at which the data pin an effect down is a thin arc that climbs seldom find. Gives the modes
// of the declared density, if there are several.
std::vector<Mode> several_hills(const Part& part, const Unconstrained& space, std::size_t& gradient_count,
                                double seconds, Rng& rng) {
  const Surface surface = surface_of(space.free, space.log_density(), gradient_count, 1);
  std::vector<Mode> modes = find_all_modes({part, space, surface}, scattered_starts(part, space, surface, lanes, rng),
                                           {.seconds = seconds}, rng)
                                .modes;
  std::erase_if(modes, [](const Mode& mode) { return mode.factor.empty() || !mode.converged; });
  if (!modes.empty()) drop_negligible(modes, surface.dimension);
  return separate_hills(modes).size() > 1 ? modes : std::vector<Mode>();
}

Start start_at_modes(Ensemble& ensemble, const Part& declared, const KnownPeaks& peaks, double seconds, Rng& rng) {
  Density& density = ensemble.density();
  const std::size_t d = density.dimension(), chains = ensemble.chains().size();
  const Surface surface = surface_of(density.target());
  const Part part = unguided(density);
  const Unconstrained space = density.centring().guide ? Unconstrained(part) : density.space();
  const Landscape landscape{part, space, surface};
  std::vector<double> starts = scattered_starts(part, space, surface, std::max(chains, lanes), rng);
  if (const auto known = peaks.find(space.free.key()); known != peaks.end()) append_row(starts, known->second);
  // The joint mode of many effects and their scale is far from typical, so climbing all the way would be wasted.
  const bool is_small = density.centring().size <= most_effects && !has_chance_peaks(part, surface, starts, seconds),
             is_risky = !is_small && may_mislead(landscape);
  auto [modes, is_complete] = is_small   ? find_all_modes(landscape, starts, {.seconds = seconds}, rng)
                              : is_risky ? Modes{find_all_modes(landscape, starts, {100, 0, seconds}, rng).modes}
                                         : Modes{find_modes(surface, starts, {30, 0, seconds})};
  if (is_risky || (is_small && density.centring().guide)) {
    const Mode rival = is_small ? modes.front() : find_modes(surface, modes.front().point, {200, 500, seconds})[0];
    const Unconstrained centred(declared);
    const auto search = is_small ? several_hills : hills_at_data;
    std::vector<Mode> hills = search(declared, centred, density.gradient_count(), seconds, rng);
    if (auto start = start_as_declared(ensemble, centred, std::move(hills), rival)) return *start;
  }
  if (const Index held = funnel_coordinates(part, space); !held.empty() && !is_firm(modes.front())) {
    start_below_parents(ensemble, held, starting_points(part, space, chains, rng), seconds);
    return {.has_funnel = true};
  }
  if (!std::isfinite(modes.front().log_density)) {
    throw Error("the density of {} is infinite or undefined where the search for a start led", declared.names())
        .at(declared.unknowns[0].span);
  }
  drop_negligible(modes, d);
  if (modes.size() > 1 && is_small && d <= SearchLimits().factor_dimensions) {
    shape_rough_modes(surface, modes);
    drop_negligible(modes, d);
  }
  const Mode& best = modes.front();
  ensemble.place({chains, spread_round(modes, surface, chains, rng)},
                 best.factor.empty() ? Metric(d) : Metric(best.point, best.factor));
  const auto proper_modes = std::ranges::count_if(modes, [](const Mode& mode) { return !mode.factor.empty(); });
  Start start{!best.factor.empty(), std::max<std::size_t>(proper_modes, 1), false, is_complete};
  start.has_rivals = modes.size() > 1 && (is_small || is_risky);  // other climbs were stopped short of any peak
  if (is_complete && start.has_rivals) {
    start.hills = {density.space().free, density.with_guide_known(density.space().log_density()),
                   density.with_guide_known(density.space().in_free(concat(density.centring().values))),
                   separate_hills(modes)};
  }
  return start;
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

// The continuous unknowns of a part, given values of the discrete ones.
Part at_discrete(const Part& part, std::span<const double> values) {
  Part rest{{}, part.terms};
  Substitution held;
  for (const Unknown& unknown : part.unknowns) {
    if (!has_discrete_prior(unknown)) {
      rest.unknowns.push_back(unknown);
      continue;
    }
    held.set(unknown.node, Expr(std::vector(values.begin(), values.begin() + unknown.node.size())));
    values = values.subspan(unknown.node.size());
  }
  return rest.rewritten(std::cref(held));
}

// If the first chain's discrete values leave several modes, half the chains start at those. Warm-up brings the others
// over from far lower ground, and R-hat shows any that stay apart.
void visit_modes(Density& density, const Part& whole, double seconds, States& states, Rng& rng) {
  const std::size_t d = density.dimension(), m = density.discrete_size();
  const std::vector<double> discrete(states.discrete.begin(), states.discrete.begin() + m);
  const Part part = at_discrete(whole, discrete);
  const Unconstrained space(part);
  const Surface surface = surface_of(space.free, space.log_density(), density.gradient_count(), 1);
  const Landscape landscape{part, space, surface};
  if (density.centring().size > most_effects && !may_mislead(landscape)) return;
  std::vector<Mode> modes =
      find_all_modes(landscape, scattered_starts(part, space, surface, lanes, rng), {.seconds = seconds}, rng).modes;
  if (modes.size() < 2 || modes.front().factor.empty()) return;
  drop_negligible(modes, d);
  const std::size_t moved = (states.count + 1) / 2;
  std::ranges::copy(spread_round(modes, surface, moved, rng), states.free.begin());
  for (std::size_t k = 0; k < moved; ++k) std::ranges::copy(discrete, &states.discrete[k * m]);
}

void start_by_sweeps(Ensemble& ensemble, const Part& declared, double seconds, Rng& rng) {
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
  if (d > 0) visit_modes(density, part, seconds, all, rng);
  ensemble.place(all, Metric(d));
}

}  // namespace

Start start_near_origin(Ensemble& ensemble, Rng& rng) {
  const Surface surface = surface_of(ensemble.density().target());
  const std::size_t d = surface.dimension, chains = ensemble.chains().size();
  Mode hill{.point = std::vector<double>(d), .factor = diagonal_matrix(broadcast(1.0, d))->values};
  hill.log_density = surface.height(hill.point);
  ensemble.place({chains, spread_round({&hill, 1}, surface, chains, rng)}, Metric(hill.point, hill.factor));
  return {.has_metric = true};
}

Start start_chains(Ensemble& ensemble, const Part& declared, const KnownPeaks& peaks, double seconds, Rng& rng) {
  if (ensemble.density().discrete_size() == 0) return start_at_modes(ensemble, declared, peaks, seconds, rng);
  start_by_sweeps(ensemble, declared, seconds, rng);
  const Density& density = ensemble.density();
  return {.has_funnel = !funnel_coordinates(density.centring().part, density.space()).empty()};
}

}  // namespace bmod::mcmc
