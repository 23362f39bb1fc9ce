#include "runtime/infer/reduce/totals.hpp"

#include <algorithm>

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
    Reduction reduction{part};
    Term& term = reduction.rest.terms[&total - part.terms.data()];
    term.kind = Term::Kind::factor;
    term.value = last.prior.log_density(value);
    reduction.rest.unknowns.erase(reduction.rest.unknowns.begin() + (&last - part.unknowns.data()));
    const Substitution solved(last.node, value);
    reduction.rest = reduction.rest.rewritten(std::cref(solved));
    reduction.definitions.emplace_back(last.node, value);
    reduction.working.emplace_back(
        [name = last.name] { return std::vector{fmt::format("`{}` is what the others leave of the total", name)}; });
    return reduction;
  }
  return {};
}

}  // namespace bmod
