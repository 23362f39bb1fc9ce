#include "runtime/query/belief/possible_values.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/graph/fractions.hpp"
#include "lang/graph/walk.hpp"

namespace bmod {
namespace {

using Values = std::optional<std::vector<double>>;

// In the order of their first appearance.
Values distinct(std::span<const double> values, std::size_t most) {
  std::vector<double> kept, sorted;
  for (const double value : values) {
    const auto next = std::ranges::lower_bound(sorted, value);
    if (std::isnan(value) || (next != sorted.end() && *next == value)) continue;
    if (kept.size() == most) return std::nullopt;
    sorted.insert(next, value);
    kept.push_back(value);
  }
  return kept;
}

Values whole_numbers_in(Range range, std::size_t most) {
  if (!range.whole || !(range.high - range.low < static_cast<double>(most))) return std::nullopt;
  std::vector<double> values(static_cast<std::size_t>(range.high - range.low) + 1);
  std::iota(values.begin(), values.end(), range.low);
  return values;
}

// Of a sum or a product of so many terms. Those that differ by the order of the terms are one.
Values accumulated(Op op, const std::vector<double>& terms, std::size_t count, std::size_t most) {
  constexpr std::size_t most_work = 2'000'000;
  const double scale = op == Op::add ? std::abs(std::ranges::max(terms, {}, [](double x) { return std::abs(x); })) : 0;
  const auto are_tied = [&](double a, double b) { return b - a <= tie_tolerance * std::max(std::abs(a), scale); };
  std::vector<double> totals = terms;
  for (std::size_t k = 1, work = 0; k < count; ++k) {
    std::vector<double> next;
    for (const double total : totals) {
      for (const double term : terms) next.push_back(apply(op, total, term));
    }
    std::erase_if(next, [](double x) { return std::isnan(x); });
    std::ranges::sort(next);
    totals.assign(next.begin(), std::unique(next.begin(), next.end(), are_tied));
    if (totals.size() > most || (work += next.size()) > most_work) return std::nullopt;
  }
  return totals;
}

Values values_of(const Expr& node, const std::unordered_map<Key, Values>& found, const Model& model, std::size_t most) {
  if (node.known()) return distinct(node.values(), most);
  if (const auto position = node->kind == Kind::unknown ? model.position_of(node) : std::nullopt) {
    return model.unknowns()[*position].prior.support().kind == Support::Kind::listed
               ? distinct(model.unknowns()[*position].prior.support().values, most)
               : std::nullopt;
  }
  if (node->kind == Kind::reduce && (node->op == Op::add || node->op == Op::multiply) && !node.range().whole) {
    const Values& terms = found.at(node.arg(0).key());
    return terms && !terms->empty() ? accumulated(node->op, *terms, node.arg(0).size() / node.size(), most)
                                    : std::nullopt;
  }
  const bool selects = node.is(Op::select), takes_of_first = node->kind == Kind::gather || node->kind == Kind::pick;
  if (!selects && !takes_of_first && node->kind != Kind::concat && node->kind != Kind::map) return std::nullopt;
  std::vector<std::span<const double>> sets;
  for (std::size_t k = selects ? 1 : 0; k < (takes_of_first ? 1 : node->args.size()); ++k) {
    const Values& set = found.at(node.arg(k).key());
    if (!set) return std::nullopt;
    sets.emplace_back(*set);
  }
  std::vector<double> all;
  if (selects || node->kind != Kind::map) {
    for (const auto set : sets) all.insert(all.end(), set.begin(), set.end());
    return distinct(all, most);
  }
  for (const double a : sets.front()) {
    for (const double b : sets.size() == 2 ? sets[1] : sets[0].first(1)) all.push_back(apply(node->op, a, b));
  }
  return distinct(all, most);
}

}  // namespace

std::optional<std::vector<double>> possible_values(const Model& model, const Expr& e, std::size_t most) {
  std::unordered_map<Key, Values> found;
  for (const Expr& node : topological({&e, 1})) {
    const Values values = values_of(node, found, model, most);
    found[node.key()] = values ? values : whole_numbers_in(node.range(), most);
  }
  return found.at(e.key());
}

}  // namespace bmod
