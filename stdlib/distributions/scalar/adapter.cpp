#include "stdlib/distributions/scalar/adapter.hpp"

#include "stdlib/distributions/numerics/search.hpp"

namespace bmod {
namespace {

// a < b. A continuous unknown is never on a bound, so there its range may settle the matter.
Expr strictly_ordered(const Expr& a, const Expr& b, const Expr& x) {
  if (x.known()) return less(a, b);
  return a.is_all(-infinity) || b.is_all(infinity) ? Expr(1.0) : x.range().whole ? less(a, b) : surely_ordered(a, b);
}

}  // namespace

Expr ScalarFamily::log_density(const Dist& dist, const Expr& x) const {
  const Expr point = x.known() && !x.range().whole && support(dist).is_discrete() ? snapped_to_whole(x) : x;
  return guarded(dist, point, log_density_inside(dist, point));
}

Expr ScalarFamily::log_tail(const Dist& dist, const Expr& x, Tail tail) const {
  const Support values = support(dist);
  const Expr point = values.is_discrete() && !x.range().whole ? floor(x) : x;
  const Expr has_begun =
      values.is_discrete() ? surely_ordered(values.lower, point) : strictly_ordered(values.lower, point, point);
  const Expr has_more = strictly_ordered(point, values.upper, point);
  const double before = tail == Tail::lower ? -infinity : 0, after = tail == Tail::lower ? 0 : -infinity;
  const Expr inside = both(has_begun, has_more).is_all(0) ? Expr(0.0) : log_tail_inside(dist, point, tail);
  return select(has_begun, select(has_more, inside, after), before) + select(is_valid(dist), 0.0, not_a_number);
}

Expr ScalarFamily::quantile(const Dist& dist, const Expr& q) const {
  const Expr inside = quantile_inside(dist, q);
  if (!inside) return search_quantile(dist, q);
  if (!inside.known()) return inside;
  const Support values = support(dist);
  return select(equal(q, 0), values.lower, select(equal(q, 1), values.upper, inside));
}

Textbook textbook_of(const Dist& dist) {
  const auto* family = dynamic_cast<const ScalarFamily*>(dist.family.get());
  return family ? family->textbook() : Textbook();
}

}  // namespace bmod
