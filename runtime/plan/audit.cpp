#include "runtime/plan/audit.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/graph/ode/ode.hpp"
#include "runtime/infer/diagnose/lost_mass.hpp"
#include "runtime/infer/diagnose/lost_needles.hpp"
#include "runtime/infer/diagnose/rounding.hpp"
#include "runtime/infer/forward.hpp"

namespace bmod {
namespace {

// Weights are differences of log densities, which a double cannot hold beside a huge total. Closed forms take no such
// differences, and quadrature sees the noise in its own error.
std::optional<Diagnostic> doubt_about_huge_density(const Fit& fit) {
  const bool is_summed = fit.method == Method::enumeration && fit.core.unknowns.empty();
  const double size = fit.sampler ? fit.sampler->typical_log_density() : is_summed ? fit.log_evidence().values[0] : 0;
  if (!std::isfinite(size) || std::abs(size) < (is_summed ? 1e11 : 1e13)) return std::nullopt;
  const Part& part = fit.declared;
  return Diagnostic{
      fmt::format("the log density of {} is about {:.0e}, so rounding may hide its shape", part.names(), size),
      "look for a value that is mistyped, or a scale that is far too small for the data",
      part.terms.empty() ? part.unknowns.back().span : part.terms.back().span};
}

Points draws_of(const Fit& fit, std::size_t count, Rng& rng) {
  return fit.sampler ? evenly_spread(fit.sampler->points(), count)
                     : evenly_spread(fit.quadrature->draw(count, rng), count);
}

}  // namespace

void audit(Fit& fit, Key seed) {
  if (std::optional<Diagnostic> doubt = doubt_about_huge_density(fit)) fit.rounding_doubt = std::move(doubt);
  if (fit.doubt() || (!fit.quadrature && !fit.sampler)) return;
  Rng rng(seed);
  const auto draws = [&](std::size_t count) { return draws_of(fit, count, rng); };
  for (const auto check : {doubt_about_offset_exponentials, doubt_about_lost_mass, doubt_about_cancelling_terms}) {
    if (!fit.rounding_doubt) fit.rounding_doubt = check(fit.core, draws);
  }
  if (fit.sampler && !fit.sampler->regroups() && !fit.doubt())
    fit.lost_mode = doubt_about_lost_needles(fit.core, draws);
}

// No mean moves by more sds than the sd of what is added to the log density.
double shift_by_solves(const Fit& fit, Key seed) {
  constexpr std::size_t count = 16;
  const std::vector<Expr> solves = solves_in(fit.core.expressions());
  if (solves.empty() || (!fit.quadrature && !fit.sampler)) return 0;
  Rng rng(seed);
  const Expr log_density = fit.core.log_prior() + fit.core.log_likelihood();
  std::vector<double> gaps =
      values_at(closer_solves(solves, telling_tightening)(log_density) - log_density, draws_of(fit, count, rng));
  std::erase_if(gaps, [](double gap) { return !std::isfinite(gap); });
  if (gaps.empty()) return 0;
  const auto [least, most] = std::ranges::minmax(gaps);
  return (most - least) / 3;
}

}  // namespace bmod
