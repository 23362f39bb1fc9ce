#include "runtime/infer/reduce/merged_cells.hpp"

#include <algorithm>

#include "lang/graph/affine.hpp"
#include "lang/graph/math.hpp"
#include "stdlib/distributions/multivariate/lumping.hpp"

namespace bmod {
namespace {

struct SeenTotal {
  const Unknown* counts;
  Index cells;
  Expr value;
};

std::optional<SeenTotal> seen_total(const Part& part, const Term& term) {
  if (term.kind != Term::Kind::event || term.value.size() != 1 || !term.value.is(Op::equal)) return std::nullopt;
  const std::vector<Expr> nodes = unknowns_in(term.value);
  const Unknown* counts = nodes.size() == 1 ? part.find(nodes[0]) : nullptr;
  if (counts == nullptr || counts->prior.support().kind != Support::Kind::counts || counts->prior.count != 1 ||
      !counts->prior.parts.empty())
    return std::nullopt;
  const std::size_t side = term.value.arg(0).known() ? 1 : 0;
  const std::optional<Affine> line = AffineReader(nodes).read(term.value.arg(side) - term.value.arg(1 - side));
  if (!line || !line->coefficients.is_all(1) || !line->offset.known()) return std::nullopt;
  Index cells = line->columns;
  std::ranges::sort(cells);
  if (cells.size() < 2 || cells.size() >= counts->node.size() || std::ranges::adjacent_find(cells) != cells.end())
    return std::nullopt;
  return SeenTotal{counts, std::move(cells), -line->offset};
}

void merge(const SeenTotal& total, Term& event, Reduction& reduction) {
  const Unknown whole = *total.counts;
  const std::size_t width = whole.node.size(), merged = total.cells.size();
  Index others = consecutive(width), order(width);
  std::erase_if(others, [&](std::uint32_t cell) { return std::ranges::binary_search(total.cells, cell); });
  for (std::uint32_t k = 0; k < width; ++k) order[k < others.size() ? others[k] : total.cells[k - others.size()]] = k;
  const auto with_prior = [&](Dist prior, std::string_view which) {
    Unknown unknown = whole;
    unknown.node = Expr::unknown(combine(whole.node.key(), key_of(which)), prior.width, whole.node.range());
    unknown.shape = {Axis(prior.width)};
    unknown.prior = std::move(prior);
    return unknown;
  };
  const Unknown outer = with_prior(with_cells_lumped(whole.prior, others, total.cells), "merged");
  const Unknown inner = with_prior(among_cells(whole.prior, total.cells, total.value), "within");
  const Substitution split(whole.node, gather(concat({slice(outer.node, 0, width - merged), inner.node}), order));
  event.value = equal(element(outer.node, width - merged), total.value);

  std::vector<Unknown>& unknowns = reduction.rest.unknowns;
  const auto place = unknowns.begin() + (total.counts - unknowns.data());
  *place = inner;
  unknowns.insert(place, outer);
  reduction.rest = reduction.rest.rewritten(std::cref(split));
  for (auto& [node, value] : reduction.definitions) value = split(value);
  reduction.definitions.emplace_back(whole.node, split(whole.node));
}

}  // namespace

Reduction merge_cells_seen_together(const Part& part) {
  Reduction reduction{part};
  for (std::size_t k = 0; k < part.terms.size(); ++k) {
    const std::optional<SeenTotal> total = seen_total(reduction.rest, reduction.rest.terms[k]);
    if (total && total->value.range().whole && total->value.range().low >= 0)
      merge(*total, reduction.rest.terms[k], reduction);
  }
  return reduction;
}

}  // namespace bmod
