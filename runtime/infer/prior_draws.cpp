#include "runtime/infer/prior_draws.hpp"

#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"
#include "runtime/infer/forward.hpp"

namespace bmod {
namespace {

bool needs_stand_in(const Unknown& unknown) { return !unknown.prior.is_normalised() && free_size(unknown) > 0; }

Dist stand_in(std::size_t size) { return make_dist(FamilyId::student_t, {2.0, 0.0, 3.0}, size); }

}  // namespace

PriorDraws::PriorDraws(const Part& part, const Unconstrained& space) : part_(part), space_(space) {
  Substitution replaced;
  std::vector<Expr> coordinates, discrete;
  for (Unknown unknown : part.unknowns) {
    unknown.prior = unknown.prior.rewritten(std::cref(replaced));
    if (needs_stand_in(unknown)) {
      const Expr free = Expr::unknown(combine(unknown.node.key(), key_of("stand-in")), free_size(unknown));
      replaced.set(unknown.node, constrain(unknown, free).value);
      coordinates.push_back(free);
      drawn_.push_back({.node = free, .prior = stand_in(free.size())});
      continue;
    }
    if (has_discrete_prior(unknown)) discrete.push_back(unknown.node);
    if (free_size(unknown) > 0) coordinates.push_back(unconstrain(unknown, unknown.node));
    drawn_.push_back(std::move(unknown));
  }
  coordinates.insert(coordinates.end(), discrete.begin(), discrete.end());
  row_ = concat(std::move(coordinates));
}

std::vector<double> PriorDraws::draw(std::size_t count, Rng& rng) const {
  Points points{.count = count};
  draw_forward(drawn_, points, rng);
  return values_at(row_, points);
}

Expr PriorDraws::log_density() const {
  Expr total = 0.0;
  for (std::size_t k = 0; k < part_.unknowns.size(); ++k) {
    const Unknown& unknown = part_.unknowns[k];
    const Expr free = space_.coordinates(k);
    if (needs_stand_in(unknown)) {
      total = total + sum(stand_in(free.size()).log_density(free));
      continue;
    }
    total = total + space_.in_free(sum(unknown.prior.log_density(unknown.node)));
    if (free.size() > 0) total = total + space_.in_free(constrain(unknown, free).log_jacobian);
  }
  return total;
}

}  // namespace bmod
