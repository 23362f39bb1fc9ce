#include "lang/graph/monotone.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"

namespace bmod {
namespace {

constexpr int most_layers = 12;

// A strictly monotone function.
struct Monotone {
  Key key = 0;
  bool is_rising = true;
  std::optional<std::pair<double, double>> limits;  // at -inf and inf, if it levels off
  double offset = 0, slope = not_a_number;          // if it is a straight line
};

struct Layer {
  Monotone function;
  Expr inner;
};

Layer levelling(const Expr& x, double first, double last) {
  return {{x->special ? key_of(x->special->name) : static_cast<Key>(x->op), true, std::pair(first, last)}, x.arg(0)};
}

Layer straight(double offset, double slope, const Expr& inner) {
  return {{combine(std::bit_cast<Key>(offset), std::bit_cast<Key>(slope)), slope > 0, {}, offset, slope}, inner};
}

std::optional<Layer> outer_layer(const Expr& x, int depth);

std::optional<Layer> layer_beside_number(const Expr& x, int depth) {
  const bool is_number_first = x.arg(0).known();
  const Expr &number = x.arg(is_number_first ? 0 : 1), &inner = x.arg(is_number_first ? 1 : 0);
  if (!number.known() || number.size() != 1 || !std::isnormal(number.value())) return std::nullopt;
  const double c = number.value();
  if (x.is(Op::add)) return straight(c, 1, inner);
  if (x.is(Op::subtract)) return is_number_first ? straight(c, -1, inner) : straight(-c, 1, inner);
  if (x.is(Op::divide) && is_number_first) {
    if (inner.range().low < 0) return std::nullopt;
    return Layer{{combine(key_of("over"), number.key()), c < 0}, inner};
  }
  if (!x.is(Op::multiply) && !x.is(Op::divide)) return std::nullopt;
  const double slope = x.is(Op::multiply) ? c : 1 / c;
  // A multiple of an exponential is one too.
  std::optional<Layer> below = slope > 0 ? outer_layer(inner, depth - 1) : std::nullopt;
  if (below && below->function.key == static_cast<Key>(Op::exp))
    return Layer{below->function, below->inner + std::log(slope)};
  return straight(0, slope, inner);
}

// A function that all of x's arguments go through may as well come after x, which only chooses among them.
std::optional<Layer> layer_of_choice(const Expr& x, int depth) {
  const std::size_t first = x.is(Op::select) ? 1 : 0, last = x->kind == Kind::pick ? 1 : x->args.size();
  std::optional<Monotone> shared;
  std::vector<Expr> args = x->args;
  for (std::size_t k = first; k < last; ++k) {
    const std::optional<Layer> own = outer_layer(args[k], depth - 1);
    if (!own || (shared && shared->key != own->function.key)) return std::nullopt;
    shared = own->function;
    args[k] = broadcast(own->inner, args[k].size());
  }
  const bool is_extreme = (x->kind == Kind::map || x->kind == Kind::reduce) && !x.is(Op::select);
  if (!is_extreme || shared->is_rising) return Layer{*shared, rebuild(x, std::move(args))};
  const Op other = x->op == Op::min ? Op::max : Op::min;
  return Layer{*shared, x->kind == Kind::map ? map(other, std::move(args)) : reduce(other, args[0], x.size())};
}

std::optional<Layer> outer_layer(const Expr& x, int depth) {
  if (depth == 0 || x.range().whole) return std::nullopt;
  if (x->special && x->special->name == "normal_cdf") return levelling(x, 0, 1);
  if (x->special && x->special->name == "log_normal_cdf") return levelling(x, -infinity, 0);
  if (x->kind == Kind::gather || x->kind == Kind::concat || x->kind == Kind::pick) return layer_of_choice(x, depth);
  if (x->kind != Kind::map && x->kind != Kind::reduce) return std::nullopt;
  if (x->op == Op::min || x->op == Op::max || x.is(Op::select)) return layer_of_choice(x, depth);
  if (x->kind == Kind::reduce) return std::nullopt;
  switch (x->op) {
    case Op::negate: return straight(0, -1, x.arg(0));
    case Op::exp:
    case Op::softplus: return levelling(x, 0, infinity);
    case Op::expm1: return levelling(x, -1, infinity);
    case Op::inv_logit: return levelling(x, 0, 1);
    case Op::tanh: return levelling(x, -1, 1);
    default: return arity(x->op) == 2 ? layer_beside_number(x, depth) : std::nullopt;
  }
}

// What goes into the function to give this number, where that is exact.
std::optional<Expr> before(const Monotone& function, const Expr& number) {
  const double y = number.value();
  if (function.limits && (y == function.limits->first || y == function.limits->second))
    return y == function.limits->first ? -infinity : infinity;
  const double x = (y - function.offset) / function.slope;
  return std::isfinite(x) && function.offset + function.slope * x == y ? std::optional<Expr>(x) : std::nullopt;
}

Expr compared_beneath(Op comparison, Expr a, Expr b) {
  Expr found;
  for (int depth = most_layers; depth > 0; --depth) {
    if (a.known() && b.known()) break;
    std::optional<Layer> left = outer_layer(a, depth), right = outer_layer(b, depth);
    for (const auto& [number, own, other] : {std::tie(a, left, right), std::tie(b, right, left)}) {
      const auto inner = number.known() && number.size() == 1 && other ? before(other->function, number) : std::nullopt;
      if (inner) own = Layer{other->function, *inner};
    }
    if (!left || !right || left->function.key != right->function.key) break;
    std::tie(a, b) =
        left->function.is_rising ? std::tie(left->inner, right->inner) : std::tie(right->inner, left->inner);
    if (left->function.limits) found = map(comparison, {a, b});
  }
  return found;
}

// The two things that `x` compares with one another, when it is compared with `number`.
bool compares_its_parts(const Expr& x, const Expr& number) {
  return (x.is(Op::subtract) && number.is_all(0)) ||
         (x.is(Op::divide) && number.is_all(1) && x.arg(1).range().low >= 0);
}

}  // namespace

Expr compared_before_rounding(Op comparison, const Expr& a, const Expr& b) {
  Expr found = compared_beneath(comparison, a, b);
  if (!found && compares_its_parts(a, b)) found = compared_beneath(comparison, a.arg(0), a.arg(1));
  if (!found && compares_its_parts(b, a)) found = compared_beneath(comparison, b.arg(1), b.arg(0));
  return found;
}

Expr order_before_rounding(const Expr& x) {
  Expr found = x, inner = x;
  bool is_rising = true;
  for (int depth = most_layers; const std::optional<Layer> layer = outer_layer(inner, depth); --depth) {
    inner = broadcast(layer->inner, x.size());
    is_rising = is_rising == layer->function.is_rising;
    if (layer->function.limits) found = is_rising ? inner : -inner;
  }
  return found;
}

}  // namespace bmod
