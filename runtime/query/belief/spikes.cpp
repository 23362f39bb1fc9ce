#include "runtime/query/belief/spikes.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "lang/graph/math.hpp"
#include "runtime/plan/events.hpp"

namespace bmod {
namespace {

// The values of the unknown that put a location on a datum. The scales that go with those are kept above `width`.
std::set<double> blunt(Part& part, const Expr& unknown, double width) {
  std::set<double> places;
  for (Term& term : part.terms) {
    if (term.kind != Term::Kind::observation || !term.value.known()) continue;
    const bool is_mixture = term.dist.is(FamilyId::mixture);
    for (Dist& own : is_mixture ? std::span(term.dist.parts) : std::span(&term.dist, 1)) {
      const Traits traits = own.traits();
      if (traits.location.empty() || traits.scale.empty() || !(is_mixture || traits.has_power_tail) ||
          own.scale().known())
        continue;
      const auto at = [&](const Expr& value) { return Substitution(unknown, value)(own.location()); };
      const Expr slope = at(1.0) - at(0.0);
      if (!slope.known() || !less(abs(at(2.0) - at(1.0) - slope), 1e-6 * abs(slope)).is_all(1)) continue;
      const Expr met = ((traits.on_log_scale ? log(term.value) : term.value) - at(0.0)) / slope;
      places.insert(met.values().begin(), met.values().end());
      const Key scale = own.scale().key();
      const double least = width * abs(slope).range().low;
      own = own.rewritten([&](const Expr& e) { return e.key() == scale ? max(e, least) : e; });
    }
  }
  return places;
}

}  // namespace

std::vector<Spike> spikes_at_data(const Belief& belief, double spread) {
  constexpr double least_width = 1e-10;
  constexpr std::size_t most_on_lines = 30, most_on_planes = 8;  // among more rows, no spike is high
  const Expr& unknown = belief.quantity.data;
  const auto& fits = belief.posterior.fits();
  const auto fit = std::ranges::find_if(fits, [&](const auto& one) { return one->declared.find(unknown); });
  if (fit == fits.end() || belief.posterior.is_conditional() ||
      (*fit)->declared.size() > most_quadrature_dimensions + 1 ||
      std::ranges::any_of((*fit)->declared.unknowns, has_discrete_prior))
    return {};
  Part part = (*fit)->declared;
  const std::set<double> places = blunt(part, unknown, least_width * spread);
  if (places.empty() || places.size() > (part.size() == 2 ? most_on_lines : most_on_planes)) return {};
  const double log_evidence = (*fit)->log_evidence().values[0];
  std::vector<Spike> spikes;
  for (const double place : places) {
    if (!(place > unknown.range().low && place < unknown.range().high)) continue;
    Part pinned = part;
    pinned.terms.push_back(term_about(*part.find(unknown), Term::Kind::event, equal(unknown, place)));
    const auto rest = Quadrature::claim(absorb_values(pinned).rest, belief.posterior.inference().settings);
    if (const auto* integral = std::get_if<0>(&rest))
      spikes.push_back({place, std::exp((*integral)->log_evidence().values[0] - log_evidence)});
  }
  std::ranges::stable_sort(spikes, std::greater(), &Spike::density);
  return spikes;
}

}  // namespace bmod
