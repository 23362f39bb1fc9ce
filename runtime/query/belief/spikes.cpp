#include "runtime/query/belief/spikes.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "lang/graph/math.hpp"
#include "runtime/plan/events.hpp"

namespace bmod {
namespace {

// The values of the unknown that put a location on a datum, each with the width of its peak, or 0 for a cusp.
// Scales that may vanish there are kept above `least_width`.
std::map<double, double> blunt(Part& part, const Expr& unknown, double least_width) {
  std::map<double, double> places;
  for (Term& term : part.terms) {
    if (term.kind != Term::Kind::observation || !term.value.known()) continue;
    const bool is_mixture = term.dist.is(FamilyId::mixture);
    for (Dist& own : is_mixture ? std::span(term.dist.parts) : std::span(&term.dist, 1)) {
      const Traits traits = own.traits();
      if (traits.location.empty() || traits.scale.empty() || !(is_mixture || traits.has_power_tail)) continue;
      const auto at = [&](const Expr& value) { return Substitution(unknown, value)(own.location()); };
      const Expr slope = at(1.0) - at(0.0), scale = own.scale();
      if (!slope.known() || !less(abs(at(2.0) - at(1.0) - slope), 1e-6 * abs(slope)).is_all(1)) continue;
      const Expr met = ((traits.on_log_scale ? log(term.value) : term.value) - at(0.0)) / slope;
      const Expr widths = scale.known() ? scale / abs(slope) : 0.0;
      for (std::size_t i = 0; i < met.size(); ++i) {
        if (met.value(i) > unknown.range().low && met.value(i) < unknown.range().high)
          places.emplace(met.value(i), widths.value(i));
      }
      const double least = least_width * abs(slope).range().low;
      if (!scale.known())
        own = own.rewritten([&](const Expr& e) { return e.key() == scale.key() ? max(e, least) : e; });
    }
  }
  return places;
}

// By parabolas through the log density.
Spike top_of(Spike spike, double width, const std::function<double(double)>& density_at) {
  constexpr int most_steps = 8;
  spike.error = width;
  for (int k = 0; k < most_steps && spike.error > 0.01 * width; ++k) {
    const double h = width / 8, left = std::log(density_at(spike.place - h) / spike.density),
                 right = std::log(density_at(spike.place + h) / spike.density);
    if (!std::isfinite(left + right)) break;
    const double step =
        left + right < 0 ? h * (left - right) / (2 * (left + right)) : std::copysign(width, right - left);
    spike.place += std::clamp(step, -width / 2, width / 2);
    spike = {spike.place, density_at(spike.place), std::abs(step)};
  }
  spike.error += 0.01 * width;
  return spike;
}

}  // namespace

std::vector<Spike> spikes_at_data(const Belief& belief, double least_density) {
  constexpr double least_width = 1e-10, narrow = 0.1;            // in spreads
  constexpr std::size_t most_on_lines = 30, most_on_planes = 8;  // among more rows, no spike is high
  const Expr& unknown = belief.quantity.data;
  const auto& fits = belief.posterior.fits();
  const auto fit = std::ranges::find_if(fits, [&](const auto& one) { return one->declared.find(unknown); });
  if (fit == fits.end() || belief.posterior.is_conditional()) return {};
  Part part = (*fit)->declared;
  if (part.size() > most_quadrature_dimensions + 1 || std::ranges::any_of(part.unknowns, has_discrete_prior)) return {};
  const double spread = belief.spread();
  std::map<double, double> places = blunt(part, unknown, least_width * spread);
  std::erase_if(places, [&](const auto& place) { return !(place.second < narrow * spread); });
  if (places.empty() || places.size() > (part.size() <= 2 ? most_on_lines : most_on_planes)) return {};
  const double log_evidence = (*fit)->log_evidence().values[0];
  const auto density_at = [&](double place) {
    Part pinned = part;
    pinned.terms.push_back(term_about(*part.find(unknown), Term::Kind::event, equal(unknown, place)));
    pinned = absorb_values(pinned).rest;
    if (pinned.unknowns.empty()) return std::exp((pinned.log_prior() + pinned.log_likelihood()).value() - log_evidence);
    const auto rest = Quadrature::claim(pinned, belief.posterior.inference().settings);
    return rest.index() == 0 ? std::exp(std::get<0>(rest)->log_evidence().values[0] - log_evidence) : 0;
  };
  std::vector<Spike> spikes;
  for (const auto& [place, width] : places) spikes.push_back({place, density_at(place), 1e-6 * spread});
  std::erase_if(spikes, [&](const Spike& spike) { return !(spike.density > least_density); });
  // The density to beat may come from draws, and fall short of a broad peak's.
  std::erase_if(spikes, [&](const Spike& spike) {
    const double reach = std::max(narrow * spread, 3 * places[spike.place]);
    return !(spike.density > density_at(spike.place - reach) && spike.density > density_at(spike.place + reach));
  });
  std::ranges::stable_sort(spikes, std::greater(), &Spike::density);
  if (!spikes.empty() && places[spikes[0].place] > 0) return {top_of(spikes[0], places[spikes[0].place], density_at)};
  return spikes;
}

}  // namespace bmod
