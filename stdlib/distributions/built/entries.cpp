#include "stdlib/distributions/built/entries.hpp"

#include <algorithm>

#include "stdlib/distributions/multivariate/matrices.hpp"
#include "stdlib/distributions/multivariate/splitting.hpp"

namespace bmod {

std::optional<Dist> entries_given_others(const Dist& dist, const Expr& x) {
  if (dist.traits().is_sequence) return steps_given_others(dist, x);
  const bool is_normal = dist.is(FamilyId::mv_normal);
  if (!is_normal && !dist.is(FamilyId::mv_student_t)) return std::nullopt;
  const std::size_t n = dist.width;
  const Expr precision = is_normal ? dist.parameter("precision") : inverse_of(dist.parameter("scale"), n);
  const Expr residuals = x - dist.parameter(is_normal ? "mean" : "loc"), own = diagonal(precision, n);
  const Expr pulls = matmul(precision, residuals, {.rows = n, .inner = n, .columns = 1}), centre = x - pulls / own;
  if (is_normal) return make_dist(FamilyId::normal, {centre, 1 / sqrt(own)}, n);
  const Expr df = dist.parameter("df"), wider = df + static_cast<double>(n - 1);
  const Expr others_distance = sum(residuals * pulls) - square(pulls) / own;
  return make_dist(FamilyId::student_t, {wider, centre, sqrt((df + others_distance) / (wider * own))}, n);
}

Index seen_entries(const Dist& dist, const Expr& x) {
  const std::size_t width = dist.traits().is_sequence ? dist.parts[0].width : 1;
  Index seen;
  for (std::uint32_t entry = 0; entry < x.size() / width; ++entry) {
    if (std::ranges::none_of(x.values().subspan(entry * width, width), is_missing)) seen.push_back(entry);
  }
  return seen;
}

Expr seen_values(const Dist& dist, const Expr& x) {
  return dist.traits().is_sequence ? take_rows(x, seen_entries(dist, x), dist.parts[0].width) : x;
}

std::pair<Dist, Expr> without_entry(const Dist& dist, const Expr& x, std::size_t entry) {
  if (dist.traits().is_sequence) {
    const std::size_t width = dist.parts[0].width;
    std::vector<double> with_gap = x->values;
    std::ranges::fill(std::span(with_gap).subspan(entry * width, width), missing);
    return {dist, Expr(std::move(with_gap))};
  }
  Index others = consecutive(dist.width);
  others.erase(others.begin() + static_cast<std::ptrdiff_t>(entry));
  return {*marginal_of(dist, others), gather(x, others)};
}

}  // namespace bmod
