#include "runtime/infer/reduce/double_limits.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/unconstrained.hpp"

namespace bmod {
namespace {

constexpr double least_size = 1e-300;

// One end of the positive doubles.
struct Limit {
  double beyond, at, inside;

  Expr kept(const Expr& x) const { return beyond == 0 ? max(x, at) : min(x, at); }
  bool is_passed_under(const Dist& prior) const {
    constexpr double log_negligible = -14;
    const Expr log_share = beyond == 0 ? prior.log_cdf(at) : prior.log_sf(at);
    return log_share && log_share.range().high > log_negligible;
  }
};

bool has_tiny_shape_and_no_parent(const Unknown& unknown) {
  const Dist& prior = unknown.prior;
  return (prior.is(FamilyId::gamma) || prior.is(FamilyId::inverse_gamma)) && prior.known() &&
         prior.parameter("shape").range().low < 0.05;
}

// With the other numbers at the origin of their coordinates.
bool is_level_and_then_fails(const Part& part, const Unknown& unknown, const Limit& limit) {
  constexpr std::size_t most_elements = 8;
  const Unconstrained space(part);
  const Points origin = constrained_points(part, space, std::vector<double>(space.free.size()));
  Points tried{origin.nodes};
  for (std::size_t i = 0; i < std::min(unknown.node.size(), most_elements); ++i) {
    for (const double value : {limit.beyond, limit.at, limit.inside}) {
      tried.values.insert(tried.values.end(), origin.values.begin(), origin.values.end());
      tried.values[tried.count++ * origin.width() + origin.first_column(unknown.node) + i] = value;
    }
  }
  const std::vector<double> heights = values_at(part.log_likelihood(), tried);
  for (std::size_t k = 0; k < heights.size(); k += 3) {
    if (!std::isfinite(heights[k]) && std::abs(heights[k + 1] - heights[k + 2]) < 1e-3) return true;
  }
  return false;
}

}  // namespace

std::optional<Substitution> kept_within_doubles(const Part& part) {
  constexpr std::size_t most_numbers = 48;
  const auto is_continuous = [](const Unknown& unknown) { return unknown.prior.support().is_continuous(); };
  if (part.size() > most_numbers || !std::ranges::all_of(part.unknowns, is_continuous)) return std::nullopt;
  std::optional<Substitution> kept;
  for (const Unknown& unknown : part.unknowns) {
    if (!has_tiny_shape_and_no_parent(unknown)) continue;
    const Limit limit = unknown.prior.is(FamilyId::gamma) ? Limit{0, least_size, 1e10 * least_size}
                                                          : Limit{infinity, 1 / least_size, 1e-10 / least_size};
    if (!limit.is_passed_under(unknown.prior) || !is_level_and_then_fails(part, unknown, limit)) continue;
    (kept ? *kept : kept.emplace()).set(unknown.node, limit.kept(unknown.node));
  }
  return kept;
}

}  // namespace bmod
