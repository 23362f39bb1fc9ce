// Means of products, and chances of extremes and of counts, where the pieces share no member of any unknown.
#include <algorithm>
#include <set>

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/moments.hpp"

namespace bmod {
namespace {

// Where the rest is sampled, each draw pays for a cdf of each piece.
constexpr std::size_t most_pieces = 200;

bool is_extreme(const Expr& e) { return e->kind == Kind::reduce && (e->op == Op::min || e->op == Op::max); }

// What each element reduces, in runs of equal length.
Expr pieces_of(const Expr& e, std::size_t size) {
  if (e.is(Op::min) || e.is(Op::max))
    return transpose(concat({broadcast(e.arg(0), size), broadcast(e.arg(1), size)}), 2, size);
  return e.size() == size ? e.arg(0) : tile(e.arg(0), size);
}

Expr chance_of_any(const Expr& chances, std::size_t size) { return -expm1(sum(log1p(-chances), size)); }

}  // namespace

bool Averager::are_independent(std::span<const Expr> pieces) const {
  if (!takes_products_) return false;
  for (const Unknown* unknown : unknowns_) {
    std::set<std::size_t> taken;
    for (const Expr& piece : pieces) {
      std::set<std::size_t> members;
      for (const std::size_t i : elements_used({&piece, 1}, unknown->node)) members.insert(i / unknown->prior.width);
      taken.merge(members);
      if (!members.empty()) return false;
    }
  }
  const auto is_sequence = [](const Unknown* unknown) { return unknown->prior.traits().is_sequence; };
  return std::ranges::none_of(unknowns_, is_sequence);
}

bool Averager::has_independent_pieces(const Expr& e) const {
  if (e->kind == Kind::map) return are_independent(e->args);
  const Expr& all = e.arg(0);
  if (!takes_products_ || all.size() > most_pieces || all.size() == 0) return false;
  std::vector<Expr> run;
  for (std::uint32_t i = 0; i < all.size(); ++i) {
    run.push_back(narrow(all, {i}));
    if (run.size() == all.size() / e.size() && !are_independent(std::exchange(run, {}))) return false;
  }
  return true;
}

std::optional<Expr> Averager::mean_of_product(const Expr& node) {
  const bool of_truths = is_extreme(node) && is_truth(node.arg(0));
  if ((node->op != Op::multiply && !of_truths) || !has_independent_pieces(node)) return std::nullopt;
  std::vector<Expr> means;
  for (const Expr& arg : node->args) {
    const std::optional<Expr> mean = mean_of(arg, false);
    if (!mean) return std::nullopt;
    means.push_back(*mean);
  }
  if (means.size() == 2) return means[0] * means[1];
  return node->op == Op::max ? chance_of_any(means[0], node.size()) : reduce(Op::multiply, means[0], node.size());
}

std::optional<Expr> Averager::chance_of_pair(const Expr& event) {
  if (!are_independent(event->args)) return std::nullopt;
  const std::optional<Expr> a = chance(event.arg(0), false), b = a ? chance(event.arg(1), false) : std::nullopt;
  if (!b) return std::nullopt;
  return event.is(Op::logical_and) ? *a * *b : *a + (1 - *a) * *b;
}

// The greatest is below a bound if all are, and the least is above it if all are.
std::optional<Expr> Averager::chance_of_extreme(const Window& window, std::size_t size) {
  const bool is_gathered = window.quantity->kind == Kind::gather;
  const Expr extreme = is_gathered ? window.quantity.arg(0) : window.quantity;
  if (!is_extreme(extreme) && !extreme.is(Op::min) && !extreme.is(Op::max)) return std::nullopt;
  if (window.exactly || window.lower.size() > 1 || window.upper.size() > 1 || !has_independent_pieces(extreme))
    return std::nullopt;
  Expr pieces = pieces_of(extreme, extreme.size() == 1 ? size : extreme.size());
  const std::size_t length = extreme->kind == Kind::map ? 2 : extreme.arg(0).size() / extreme.size();
  if (is_gathered && extreme.size() > 1) {
    if (window.quantity.size() != size) return std::nullopt;
    Index positions;
    for (const std::uint32_t run : *window.quantity->index)
      std::ranges::copy(consecutive(length, run * length), std::back_inserter(positions));
    pieces = gather(pieces, std::move(positions));
  }
  const bool is_greatest = extreme->op == Op::max;
  const auto chances = [&](const Window::Bound& bound, bool is_below, bool included) {
    const Expr at = repeat_each(broadcast(bound.at, size), length);
    return chance((included ? less_equal : less)(is_below ? pieces : at, is_below ? at : pieces), false);
  };
  const auto &of_all = is_greatest ? window.upper : window.lower, &of_any = is_greatest ? window.lower : window.upper;
  const auto all_within = [&](const Window::Bound& bound, bool included) {
    const std::optional<Expr> each = chances(bound, is_greatest, included);
    return each ? reduce(Op::multiply, *each, size) : Expr();
  };
  const auto any_beyond = [&](const Window::Bound& bound, bool included) {
    const std::optional<Expr> each = chances(bound, !is_greatest, included);
    return each ? chance_of_any(*each, size) : Expr();
  };
  Expr found = of_all.empty() ? any_beyond(of_any[0], of_any[0].included) : all_within(of_all[0], of_all[0].included);
  if (found && !of_all.empty() && !of_any.empty()) {
    const Expr short_of = all_within(of_any[0], !of_any[0].included), near = any_beyond(of_any[0], of_any[0].included),
               far = any_beyond(of_all[0], !of_all[0].included);
    // The difference is taken in the tail where it keeps its digits.
    found = short_of && near && far ? max(select(less(short_of, 0.5), found - short_of, near - far), 0) : Expr();
  }
  return found ? std::optional(times_or_zero(window.side, found)) : std::nullopt;
}

std::optional<Law> Averager::law_of_count(const Expr& e) {
  const Expr count = e->kind == Kind::gather ? e.arg(0) : e;
  if (count->kind != Kind::reduce || count->op != Op::add || count.size() != 1 || count.arg(0)->kind != Kind::map ||
      !is_truth(count.arg(0)) || !has_independent_pieces(count))
    return std::nullopt;
  const std::optional<Expr> chances = chance(count.arg(0), false);
  if (!chances) return std::nullopt;
  const Expr first = narrow(*chances, {0});
  for (std::uint32_t i = 1; i < chances->size(); ++i) {
    if (narrow(*chances, {i}).key() != first.key()) return std::nullopt;
  }
  return Law{make_dist(FamilyId::binomial, {static_cast<double>(count.arg(0).size()), first}, e.size())};
}

}  // namespace bmod
