#include "runtime/infer/reduce/totals.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/affine.hpp"
#include "lang/graph/math.hpp"

namespace bmod {
namespace {

bool is_wide_count(const Unknown& unknown) {
  constexpr double many_values = 200;
  const Support support = unknown.prior.support();
  return unknown.node.size() == 1 && unknown.prior.has_density() && support.kind == Support::Kind::integer &&
         support.range().high - support.range().low > many_values;
}

// The count's value, if `gap` is 0.
Expr solved_from(const Expr& gap, const Unknown& count) {
  const std::optional<Affine> line = AffineReader({&count.node, 1}).read(gap);
  if (!line || line->rows.size() != 1 || !abs(line->coefficients).is_all(1) || line->offset.known()) return {};
  const Expr value = -line->coefficients * line->offset;
  return value.range().whole ? value : Expr();
}

// The other count can then be summed however its prior moves, since the total bounds it.
void bound_by_total(Part& part, const Expr& solved, Range range) {
  constexpr double most_values = 2000;
  const Expr other = unknowns_in(solved)[0];
  Unknown& count = part.unknowns[part.find(other) - part.unknowns.data()];
  const std::optional<Affine> line = AffineReader({&other, 1}).read(solved);
  if (!line || line->rows.size() != 1 || !line->coefficients.known() ||
      (count.prior.known() && count.prior.is_normalised()))
    return;
  const Range own = count.prior.support().range(),
              left = ((Expr(std::vector{range.low, range.high}) - line->offset) / line->coefficients).range();
  const double low = std::max(own.low, std::ceil(left.low)), high = std::min(own.high, std::floor(left.high));
  if (!(low <= high && high - low < most_values)) return;
  part.terms.push_back(term_about(count, Term::Kind::prior_factor, count.prior.log_density(other)));
  count.prior = make_flat({Support::Kind::integer, low, high}, 1);
  count.has_prior_in_terms = true;
}

}  // namespace

Reduction solve_total_for_count(const Part& part) {
  constexpr std::size_t most_counts = 3;
  for (const Term& total : part.terms) {
    if (total.kind != Term::Kind::event || total.value.size() != 1 || !total.value.is(Op::equal)) continue;
    const std::vector<Expr> counts = unknowns_in(total.value);
    if (counts.size() > most_counts ||
        !std::ranges::all_of(counts, [&](const Expr& node) { return is_wide_count(*part.find(node)); }))
      continue;
    // The last to be declared is no parent of the others.
    const Unknown& last = *part.find(std::ranges::max(counts, {}, [&](const Expr& node) { return part.find(node); }));
    const Expr value = solved_from(total.value.arg(0) - total.value.arg(1), last);
    if (!value) continue;
    // What else reads the count is spared the values that it cannot take.
    const Range range = last.prior.support().range();
    const Expr within = min(max(value, range.low), range.high);
    Reduction reduction{part};
    Term& term = reduction.rest.terms[&total - part.terms.data()];
    term.kind = Term::Kind::factor;
    term.value = select(equal(value, within), last.prior.log_density(within), -infinity);
    reduction.rest.unknowns.erase(reduction.rest.unknowns.begin() + (&last - part.unknowns.data()));
    const Substitution solved(last.node, within);
    reduction.rest = reduction.rest.rewritten(std::cref(solved));
    if (counts.size() == 2) bound_by_total(reduction.rest, value, range);
    reduction.definitions.emplace_back(last.node, within);
    reduction.working.emplace_back(
        [name = last.name] { return std::vector{fmt::format("`{}` is what the others leave of the total", name)}; });
    return reduction;
  }
  return {};
}

}  // namespace bmod
