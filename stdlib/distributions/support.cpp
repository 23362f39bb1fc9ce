// The values that a distribution can take, and why an observation is not among them.
#include <algorithm>
#include <cmath>

#include "lang/graph/fractions.hpp"
#include "stdlib/distributions/distribution.hpp"
#include "stdlib/distributions/family.hpp"
#include "stdlib/distributions/parametric.hpp"

namespace bmod {
namespace {

// What a member must satisfy beyond its bounds. An unknown is kept to a simplex or to matrices by its transform.
Expr has_structure(Support::Kind kind, const Expr& x, std::size_t width) {
  if (kind == Support::Kind::ordered) return holds(Domain::increasing, x, width);
  if (!x.known()) return 1.0;
  switch (kind) {
    case Support::Kind::simplex: return holds(Domain::simplex, x, width);
    case Support::Kind::covariance: return holds(Domain::covariance, x, side_of(width));
    case Support::Kind::correlation: {
      const std::size_t n = side_of(width);
      return both(holds(Domain::covariance, x, n), all_in_row(less_equal(abs(diagonals(x, n) - 1), sum_tolerance), n));
    }
    default: return 1.0;
  }
}

// The support with each bound as wide as the unknowns in it allow.
Support widest(Support support) {
  if (!support.lower.known()) support.lower = support.lower.range().low;
  if (!support.upper.known()) support.upper = support.upper.range().high;
  return support;
}

std::string interval_text(double lower, double upper, bool closed) {
  if (std::isinf(lower) && std::isinf(upper)) return "finite";
  if (std::isinf(upper)) return closed ? written(lower) + " or more" : "above " + written(lower);
  if (std::isinf(lower)) return closed ? written(upper) + " or less" : "below " + written(upper);
  return fmt::format("{}between {} and {}", closed ? "" : "strictly ", written(lower), written(upper));
}

std::string what_it_gives(const Dist& dist, const Support& support, std::size_t member) {
  const std::size_t first = member * dist.width;
  const std::string bounds =
      interval_text(support.lower.value(first), support.upper.value(first), dist.family->allows_bounds(dist));
  switch (support.kind) {
    case Support::Kind::integer: return fmt::format("a value of {} is a whole number, {}", dist.name(), bounds);
    case Support::Kind::listed: return fmt::format("it is not among the outcomes of this {}", dist.name());
    case Support::Kind::simplex: return fmt::format("{} gives positive shares that sum to 1", dist.name());
    case Support::Kind::ordered: return fmt::format("{} gives increasing values, each {}", dist.name(), bounds);
    case Support::Kind::counts: return fmt::format("{} gives whole numbers, 0 or more, that sum to `n`", dist.name());
    case Support::Kind::covariance: return fmt::format("{} gives a symmetric, positive definite matrix", dist.name());
    case Support::Kind::correlation:
      return fmt::format("{} gives a positive definite matrix with 1 on its diagonal", dist.name());
    default: return fmt::format("a value of {} is {}", dist.name(), bounds);
  }
}

// A member with a missing value is not refuted.
std::optional<std::size_t> first_false(const Expr& truths) {
  const auto found = std::ranges::find(truths.values(), 0.0);
  return found == truths.values().end() ? std::nullopt : std::optional<std::size_t>(found - truths.values().begin());
}

// Data are checked against their bounds each time that their density is written out.
bool is_plainly_ordered(const Expr& a, const Expr& b) {
  const auto is_plain = [](const Expr& x) { return x.known() && x->errors.empty() && !x->holds_nan; };
  return a.range().high <= b.range().low && is_plain(a) && is_plain(b);
}

}  // namespace

std::vector<double> Support::few_values(std::size_t most) const {
  if (kind == Kind::listed) return values.size() <= most ? values : std::vector<double>();
  std::vector<double> all;
  const Range ends = range();
  if (kind != Kind::integer || !(ends.high - ends.low < static_cast<double>(most))) return all;
  for (std::size_t k = 0; ends.low + static_cast<double>(k) <= ends.high && k < most; ++k)
    all.push_back(ends.low + static_cast<double>(k));
  return all;
}

Range Support::range() const {
  if (kind != Kind::listed) return {lower.range().low, upper.range().high, is_discrete()};
  Range range = Expr(values).range();
  if (!range.whole) range.denominator = common_denominator(values);
  return range;
}

Expr Support::contains(const Expr& x, std::size_t width) const {
  if (kind == Kind::listed) return all_in_row(values.empty() ? 0.0 : look_up(values, x).found, width);
  Expr inside = both(lower.is_all(-infinity) || is_plainly_ordered(lower, x) ? 1.0 : surely_ordered(lower, x),
                     upper.is_all(infinity) || is_plainly_ordered(x, upper) ? 1.0 : surely_ordered(x, upper));
  if (x.known() && (std::isinf(x.range().low) || std::isinf(x.range().high)))
    inside = both(inside, less(abs(x), infinity));
  if (is_discrete() && !x.range().whole) inside = both(inside, equal(floor(x), x));
  return both(all_in_row(inside, width), has_structure(kind, x, width));
}

std::optional<Impossible> find_impossible(const Dist& dist, std::span<const double> observed) {
  if (observed.empty() || !dist.has_density()) return std::nullopt;
  dist.family->check_density(dist);
  const Support support = dist.family->is_periodic(dist) ? Support() : widest(dist.support());
  Expr x(std::vector<double>(observed.begin(), observed.end()));
  if (support.is_discrete() && support.kind != Support::Kind::listed) x = snapped_to_whole(x);
  Expr possible = support.contains(x, dist.width);
  if (!dist.family->allows_bounds(dist)) {
    possible = both(possible, all_in_row(both(less(support.lower, x), less(x, support.upper)), dist.width));
  }
  if (const Expr n = support.kind == Support::Kind::counts ? dist.parameter("n") : Expr(); n && n.known()) {
    possible = both(possible, equal(row_sums(x, dist.width), n));
  }
  const auto has_gap = [&](std::size_t member) {
    return std::ranges::any_of(observed.subspan(member * dist.width, dist.width), is_missing);
  };
  for (std::size_t member = 0; member < dist.count; ++member) {
    if (possible.value(member) == 0 && !has_gap(member))
      return Impossible{member, what_it_gives(dist, support, member)};
  }
  const auto member = dist.known() ? first_false(not_equal(dist.log_density(x), -infinity)) : std::nullopt;
  if (member && !has_gap(*member))
    return Impossible{*member, fmt::format("this {} gives it probability 0", dist.name())};
  return std::nullopt;
}

}  // namespace bmod
