#include "runtime/infer/reduce/poisson_totals.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"

namespace bmod {
namespace {

// The arrays of which `total` is the sum: one over its elements, or two side by side.
std::vector<Unknown> counts_in(const Expr& total, const Part& part) {
  const bool is_over_elements = total->kind == Kind::reduce && total->op == Op::add && total.size() == 1;
  if (!is_over_elements && !(total.is(Op::add) && total.arg(0).key() != total.arg(1).key())) return {};
  std::vector<Unknown> counts;
  for (const Expr& addend : total->args) {
    const Unknown* count = addend->kind == Kind::unknown && addend.size() > 1 ? part.find(addend) : nullptr;
    if (count == nullptr || !count->prior.is(FamilyId::poisson)) return {};
    counts.push_back(*count);
  }
  return counts;
}

void share_out(std::vector<Unknown> counts, const Expr& seen, const Expr& rate, Reduction& reduction) {
  Unknown& first = counts[0];
  const std::size_t n = first.node.size();
  const Expr shares = select(less(0.0, rate), first.prior.mean() / rate, 1.0 / static_cast<double>(n));
  first.prior = counts.size() == 1 ? make_dist(FamilyId::multinomial, {{seen}, {shares, n}}, 1, n)
                                   : make_dist(FamilyId::binomial, {seen, min(shares, 1.0)}, n);
  reduction.conditionals.push_back(first);
  if (counts.size() > 1) reduction.definitions.emplace_back(counts[1].node, seen - first.node);
  reduction.working.emplace_back([names = Part{counts}.names()] {
    return std::vector{fmt::format("only the total of {} is seen, and a total of Poisson counts is Poisson", names)};
  });
}

}  // namespace

Reduction observe_poisson_totals(const Part& part) {
  if (std::ranges::none_of(part.terms, [](const Term& term) { return term.kind == Term::Kind::event; })) return {};
  Reduction reduction{part};
  for (Term& term : reduction.rest.terms) {
    if (term.kind != Term::Kind::event || !term.value.is(Op::equal)) continue;
    const Expr event = term.value;
    const std::size_t side = event.arg(0).known() ? 1 : 0;
    const Expr total = event.arg(side), seen = broadcast(event.arg(1 - side), event.size());
    const bool is_count = seen.known() && seen.range().whole && seen.range().low >= 0 && seen.size() == total.size();
    const std::vector<Unknown> counts = is_count ? counts_in(total, reduction.rest) : std::vector<Unknown>();
    if (counts.empty()) continue;
    const UnknownSet removed(Part{counts}.nodes());
    const auto reads = [&](const Expr& e) { return depends_on(e, removed); };
    if (std::ranges::count_if(reduction.rest.expressions(), reads) > 1) continue;
    const Expr rate =
        counts.size() == 1 ? sum(counts[0].prior.mean()) : counts[0].prior.mean() + counts[1].prior.mean();
    term = {Term::Kind::observation,
            seen,
            make_dist(FamilyId::poisson, {rate}, seen.size()),
            term.name,
            term.span,
            term.scope};
    share_out(counts, seen, rate, reduction);
    std::erase_if(reduction.rest.unknowns, [&](const Unknown& unknown) { return removed.contains(unknown.node); });
  }
  return reduction;
}

}  // namespace bmod
