#include "runtime/infer/quadrature/needles.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"

namespace bmod::quadrature {
namespace {

constexpr double least_relative_width = 1e-10, clearance = 1e4;

bool can_be_a_needle(const Dist& own) {
  return !own.traits().location.empty() && !own.traits().scale.empty() && !own.location().known() &&
         !own.scale().known();
}

// Between the quartiles of the prior of the one unknown that moves it; 0 if the scale moves with that too.
double spread_of(const Expr& location, const Expr& scale, const Part& part) {
  const std::vector<Expr> movers = unknowns_in(location);
  if (location.size() > 1 || movers.size() != 1 || movers[0].size() > 1 || depends_on(scale, movers[0])) return 0;
  const Dist& prior = part.find(movers[0])->prior;
  if (prior.is_improper()) return infinity;
  if (!prior.known() || !prior.is_normalised()) return 0;
  const auto at = [&](double level) { return Substitution(movers[0], prior.quantile(level))(location).value(); };
  return std::abs(at(0.75) - at(0.25));
}

}  // namespace

Part with_blunt_needles(Part part) {
  std::vector<Dist*> sharp;
  std::vector<double> data;
  double room = infinity;
  for (Term& term : part.terms) {
    if (term.kind != Term::Kind::observation || !term.dist.is(FamilyId::mixture)) continue;
    const std::size_t before = sharp.size();
    for (Dist& own : term.dist.parts) {
      if (!can_be_a_needle(own)) continue;
      room = std::min(room, spread_of(own.location(), own.scale(), part));
      sharp.push_back(&own);
    }
    if (sharp.size() > before) data.insert(data.end(), term.value.values().begin(), term.value.values().end());
  }
  if (data.empty()) return part;
  std::ranges::sort(data);
  const double width = least_relative_width * std::max({-data.front(), data.back(), room < infinity ? room : 0});
  for (std::size_t i = 1; i < data.size(); ++i) room = std::min(room, data[i] - data[i - 1]);
  if (!(room > clearance * width)) return part;
  for (Dist* own : sharp) {
    const Key scale = own->scale().key();
    *own = own->rewritten([&](const Expr& e) { return e.key() == scale ? max(e, width) : e; });
  }
  return part;
}

}  // namespace bmod::quadrature
