#include "lang/graph/fractions.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"

namespace bmod {
namespace {

using Denominator = std::uint64_t;  // 0 for none

constexpr Denominator largest_denominator = 1'000'000'000;

Denominator if_modest(Denominator d) { return d <= largest_denominator ? d : 0; }

bool is_nearly_whole(double x) { return std::abs(x) < 1e12 && std::abs(x - std::round(x)) <= 1e-14 * std::abs(x); }

// By its continued fraction. Any number at all is near some fraction of long terms.
Denominator denominator_of(double x) {
  double before = 0, denominator = 1;
  for (double rest = std::abs(x); !is_nearly_whole(x * denominator);) {
    rest = 1 / (rest - std::floor(rest));
    before = std::exchange(denominator, std::floor(rest) * denominator + before);
    if (!(denominator <= largest_denominator && std::abs(x) * denominator * denominator <= 1e12)) return 0;
  }
  return static_cast<Denominator>(denominator);
}

class DenominatorSearch {
 public:
  Denominator of(const Expr& e) {
    if (e.range().whole) return 1;
    if (e.known()) return common_denominator(e.values());
    if (visits_left_-- <= 0) return 0;
    switch (e->kind) {
      case Kind::unknown: return e.range().denominator;
      case Kind::gather:
      case Kind::pick:
      case Kind::scatter_add:
      case Kind::cumsum: return of(e.arg(0));
      case Kind::reduce: return e->op == Op::multiply || e->op == Op::logaddexp ? 0 : of(e.arg(0));
      case Kind::concat: return joined(e->args, false);
      case Kind::matmul: return joined(e->args, true);
      case Kind::map: return of_map(e);
      default: return 0;
    }
  }

  // Of a sum or a product. The known ones come last, since they may be long and most searches fail.
  Denominator joined(std::span<const Expr> args, bool multiplies) {
    Denominator total = 1;
    for (const bool known : {false, true}) {
      for (const Expr& arg : args) {
        if (total != 0 && arg.known() == known)
          total = if_modest(multiplies ? total * of(arg) : std::lcm(total, of(arg)));
      }
    }
    return total;
  }

 private:
  Denominator of_map(const Expr& e) {
    switch (e->op) {
      case Op::negate:
      case Op::abs:
      case Op::add:
      case Op::subtract:
      case Op::modulo:
      case Op::min:
      case Op::max: return joined(e->args, false);
      case Op::select: return joined(std::span(e->args).subspan(1), false);
      case Op::multiply:
      case Op::times_or_zero: return joined(e->args, true);
      case Op::square: {
        const Denominator d = of(e.arg(0));
        return if_modest(d * d);
      }
      case Op::divide: {
        const Denominator d = e.arg(1).known() ? of(e.arg(0)) : 0;
        return d == 0 ? 0 : if_modest(d * of(1.0 / e.arg(1)));
      }
      default: return 0;
    }
  }

  int visits_left_ = 400;
};

// Halves and quarters are exact already.
bool is_rounded(Denominator d) { return d != 0 && !std::has_single_bit(d); }

Expr multiples(const Expr& x, Denominator d) { return map(Op::round, {x * static_cast<double>(d)}); }

// 0.55 * 100 is not 55.
Expr with_known_snapped(Op op, std::span<const Expr> args, Denominator d) {
  const std::size_t k = args[0].known() ? 0 : 1;
  const Expr snapped = d == 0 ? args[k] : nearest_multiples(args[k], d);
  return snapped.key() == args[k].key() ? Expr() : map(op, {k == 0 ? snapped : args[0], k == 0 ? args[1] : snapped});
}

// A known bound that x can tie with moves half a step, so that x stays as the exact methods can read it.
Expr with_bound_moved(Op op, std::span<const Expr> args) {
  const std::size_t k = args[0].known() ? 0 : 1;
  const Denominator d = DenominatorSearch().of(args[1 - k]);
  if (!is_rounded(d)) return with_known_snapped(op, args, d);
  const auto scale = static_cast<double>(d);
  const double way = (op == Op::less) == (k == 0) ? 0.5 : -0.5;
  std::vector<double> bounds = args[k]->values;
  bool has_moved = false;
  for (double& bound : bounds) {
    if (!is_nearly_whole(bound * scale)) continue;
    bound = (std::round(bound * scale) + way) / scale;
    has_moved = true;
  }
  if (!has_moved) return {};
  const Expr moved(std::move(bounds), args[k]->errors);
  return map(op, {k == 0 ? moved : args[0], k == 0 ? args[1] : moved});
}

// Known values that are not multiples stay fractions, which nothing equals.
Expr equality_with_known(Op op, const Expr& x, const Expr& known) {
  const Denominator d = DenominatorSearch().of(x);
  if (!is_rounded(d)) return with_known_snapped(op, std::array{x, known}, d);
  std::vector<double> scaled = known->values;
  for (double& value : scaled) {
    if (!is_missing(value)) value *= static_cast<double>(d);
    if (is_nearly_whole(value)) value = std::round(value);
  }
  return map(op, {multiples(x, d), Expr(std::move(scaled))});
}

}  // namespace

Expr nearest_multiples(const Expr& known, std::uint32_t denominator) {
  if (known.range().whole) return known;
  std::vector<double> values = known->values;
  for (double& value : values) {
    if (is_nearly_whole(value * denominator)) value = std::round(value * denominator) / denominator;
  }
  return Expr(std::move(values), known->errors);
}

Expr tie_slack(const Expr& x) { return tie_tolerance * min(abs(x), largest_tie); }

std::uint32_t common_denominator(std::span<const double> values) {
  Denominator d = 1;
  for (const double x : values) {
    if (!is_nearly_whole(x * static_cast<double>(d))) d = if_modest(std::lcm(d, denominator_of(x)));
    if (d == 0) break;
  }
  return static_cast<std::uint32_t>(d);
}

std::uint32_t shown_denominator(const Expr& e) { return static_cast<std::uint32_t>(DenominatorSearch().of(e)); }

std::vector<Expr> unknowns_beside_wholes(const Expr& e) {
  std::vector<Expr> nodes = topological({&e, 1}, [](const Expr& node) { return !node.range().whole; });
  std::erase_if(nodes, [](const Expr& node) { return node->kind != Kind::unknown || node.range().whole; });
  return nodes;
}

void snap_to_fractions(const Expr& e, std::span<double> values) {
  const Denominator d = DenominatorSearch().of(e);
  if (!is_rounded(d)) return;
  for (double& value : values) value = std::round(value * static_cast<double>(d)) / static_cast<double>(d) + 0.0;
}

Expr in_whole_multiples(const Expr& e) {
  const Denominator d = e.known() ? 0 : DenominatorSearch().of(e);
  return is_rounded(d) ? multiples(e, d) : e;
}

Expr with_exact_zeros(const Expr& e) {
  const Expr& inner = e.is(Op::abs) || e.is(Op::square) ? e.arg(0) : e;
  if (!inner.is(Op::add) && !inner.is(Op::subtract)) return e;
  const auto is_leaf = [](const Expr& arg) { return arg.known() || arg->kind == Kind::unknown; };
  const Denominator d = std::ranges::all_of(inner->args, is_leaf) ? 0 : DenominatorSearch().of(e);
  if (!is_rounded(d)) return e;
  const auto scale = static_cast<double>(d);
  return e.range().low * scale < 0.5 && e.range().high * scale > -0.5 ? multiples(e, d) / scale : e;
}

Expr in_exact_fractions(Op op, std::span<const Expr> args) {
  const Expr& x = args[0];
  if (op == Op::floor || op == Op::ceil) {
    const bool is_one_division = x.is(Op::divide) && x.arg(0).range().whole && x.arg(1).range().whole;
    const Denominator d = is_one_division ? 0 : DenominatorSearch().of(x);
    return is_rounded(d) ? map(op, {multiples(x, d) / static_cast<double>(d)}) : Expr();
  }
  if (op == Op::sign) {
    const Denominator d = DenominatorSearch().of(x);
    return is_rounded(d) ? map(op, {multiples(x, d)}) : Expr();
  }
  if (op == Op::modulo) {
    const Denominator d = DenominatorSearch().joined(args, false);
    return is_rounded(d) ? map(op, {multiples(x, d), multiples(args[1], d)}) / static_cast<double>(d) : Expr();
  }
  if (!is_comparison(op)) return {};
  if (x.known() || args[1].known()) {
    if (op == Op::less || op == Op::less_equal) return with_bound_moved(op, args);
    return x.known() ? equality_with_known(op, args[1], x) : equality_with_known(op, x, args[1]);
  }
  const Denominator d = DenominatorSearch().joined(args, false);
  return is_rounded(d) ? map(op, {multiples(x, d), multiples(args[1], d)}) : Expr();
}

}  // namespace bmod
