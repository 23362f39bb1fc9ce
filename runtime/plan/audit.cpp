#include "runtime/plan/audit.hpp"

#include <cmath>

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

}  // namespace

void audit(Fit& fit, Key seed) {
  if (std::optional<Diagnostic> doubt = doubt_about_huge_density(fit)) fit.rounding_doubt = std::move(doubt);
  if (fit.doubt() || (!fit.quadrature && !fit.sampler)) return;
  Rng rng(seed);
  const auto draws = [&](std::size_t count) {
    return evenly_spread(fit.sampler ? fit.sampler->points() : fit.quadrature->draw(count, rng), count);
  };
  for (const auto check : {doubt_about_offset_exponentials, doubt_about_lost_mass, doubt_about_cancelling_terms}) {
    if (!fit.rounding_doubt) fit.rounding_doubt = check(fit.core, draws);
  }
  if (fit.sampler && !fit.doubt()) fit.lost_mode = doubt_about_lost_needles(fit.core, draws);
}

}  // namespace bmod
