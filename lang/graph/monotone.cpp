#include "lang/graph/monotone.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/fractions.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"

namespace bmod {
namespace {

constexpr int most_layers = 12;

// A strictly monotone function.
struct Monotone {
  Key key = 0;
  bool is_rising = true;
  std::vector<std::pair<double, double>> limits;  // where it levels off: the argument, and the value
  double offset = 0, slope = not_a_number;        // if it is a straight line
};

struct Layer {
  Monotone function;
  Expr inner;
};

Layer levelling(const Expr& x, double first, double last) {
  return {
      {x->special ? key_of(x->special->name) : static_cast<Key>(x->op), true, {{-infinity, first}, {infinity, last}}},
      x.arg(0)};
}

Layer exponential(const Expr& exponent) {
  return {{static_cast<Key>(Op::exp), true, {{-infinity, 0}, {infinity, infinity}}}, exponent};
}

Layer straight(double offset, double slope, const Expr& inner) {
  return {{combine(std::bit_cast<Key>(offset), std::bit_cast<Key>(slope)), slope > 0, {}, offset, slope}, inner};
}

// Only a high power takes ordinary numbers to 0.
std::optional<Layer> raised(const Expr& base, double power) {
  if (base.range().low < 0) return std::nullopt;
  Layer layer{{combine(key_of("power"), std::bit_cast<Key>(power)), power > 0}, base};
  if (power > 2) layer.function.limits = {{0, 0}};
  return layer;
}

bool chooses(const Expr& x) { return x.is(Op::min) || x.is(Op::max) || x.is(Op::select); }

// Then some value may have a chance of its own, and ties with it count.
bool may_be_capped(const Expr& x, int depth = 5) {
  const auto may = [&](const Expr& arg) { return may_be_capped(arg, depth - 1); };
  return chooses(x) || (depth > 0 && x->kind != Kind::concat && std::ranges::any_of(x->args, may));
}

// Of a product of exponentials, chances and positive numbers.
Expr log_of_factors(const Expr& x, int depth) {
  if (x.known()) return x.range().low > 0 ? log(x) : Expr();
  if (x.is(Op::exp)) return x.arg(0);
  if (x.is(Op::inv_logit)) return -softplus(-x.arg(0));
  if (x.is(Op::subtract) && x.arg(0).is_all(1) && x.arg(1).is(Op::inv_logit)) return -softplus(x.arg(1).arg(0));
  const bool multiplies = x.is(Op::multiply) || x.is(Op::divide);
  const Expr first =
      depth > 0 && (multiplies || x->kind == Kind::gather) ? log_of_factors(x.arg(0), depth - 1) : Expr();
  if (!first || !multiplies) return first ? gather(broadcast(first, x.arg(0).size()), x->index) : first;
  const Expr second = log_of_factors(x.arg(1), depth - 1);
  return second ? map(x.is(Op::multiply) ? Op::add : Op::subtract, {first, second}) : second;
}

std::optional<Layer> outer_layer(const Expr& x, int depth);

std::optional<Layer> layer_beside_number(const Expr& x) {
  const bool is_number_first = x.arg(0).known();
  const Expr &number = x.arg(is_number_first ? 0 : 1), &inner = x.arg(is_number_first ? 1 : 0);
  if (!number.known() || number.size() != 1 || !std::isnormal(number.value())) return std::nullopt;
  const double c = number.value();
  switch (x->op) {
    case Op::add: return straight(c, 1, inner);
    case Op::subtract: return is_number_first ? straight(c, -1, inner) : straight(-c, 1, inner);
    case Op::multiply: return straight(0, c, inner);
    case Op::divide:
      if (!is_number_first) return straight(0, 1 / c, inner);
      return inner.range().low < 0 ? std::nullopt
                                   : std::optional(Layer{{combine(key_of("over"), number.key()), c < 0}, inner});
    case Op::power:
      if (!is_number_first) return raised(inner, c);
      return c > 0 && c != 1
                 ? std::optional(Layer{
                       {combine(key_of("base"), number.key()), c > 1, {{c > 1 ? -infinity : infinity, 0}}}, inner})
                 : std::nullopt;
    default: return std::nullopt;
  }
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
  const bool is_product = x.is(Op::multiply) || x.is(Op::divide);
  if (const Expr logs = is_product ? log_of_factors(x, 4) : Expr(); logs && !may_be_capped(x)) return exponential(logs);
  switch (x->op) {
    case Op::sqrt: return raised(x.arg(0), 0.5);
    case Op::square: return raised(x.arg(0), 2);
    case Op::exp: return exponential(x.arg(0));
    case Op::negate: return straight(0, -1, x.arg(0));
    case Op::softplus: return levelling(x, 0, infinity);
    case Op::expm1: return levelling(x, -1, infinity);
    case Op::inv_logit: return levelling(x, 0, 1);
    case Op::tanh: return levelling(x, -1, 1);
    default: return arity(x->op) == 2 ? layer_beside_number(x) : std::nullopt;
  }
}

// What goes into the function to give this number, where that is exact.
std::optional<Expr> before(const Monotone& function, const Expr& number) {
  const double y = number.value();
  for (const auto& [argument, value] : function.limits) {
    if (y == value) return argument;
  }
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
    if (!left->function.limits.empty()) found = map(comparison, {a, b});
  }
  return found;
}

// The known numbers that x may be, as a capped amount may be its cap.
void add_caps(const Expr& x, int depth, std::vector<double>& caps) {
  if (x.known() && x.size() == 1) caps.push_back(x.value());
  if (depth == 0 || !chooses(x)) return;
  for (const Expr& arg : std::span(x->args).last(2)) add_caps(arg, depth - 1, caps);
}

// 1 - 0.7 is not 0.3 to a double, but 1 - x is 0.3 wherever x is capped at 0.7, or has a point mass there.
Expr compared_at_mass(Op comparison, Expr x, const Expr& bound, bool is_on_left) {
  if (!bound.known() || bound.size() != 1 || !bound->errors.empty()) return {};
  const Expr whole = x;
  double slack = 0, number = bound.value();
  for (int depth = most_layers; depth > 0; --depth) {
    const bool may_be_line = x->kind == Kind::map && !chooses(x);
    const std::optional<Layer> line = may_be_line ? outer_layer(x, 1) : std::nullopt;
    if (!line || std::isnan(line->function.slope)) break;
    const auto& [key, is_rising, limits, offset, slope] = line->function;
    slack = (slack + 4e-16 * (std::abs(number) + std::abs(offset))) / std::abs(slope);
    number = (number - offset) / slope;
    is_on_left = is_on_left == is_rising;
    x = line->inner;
  }
  if (!(slack > 0 && std::isfinite(slack))) return {};
  std::vector<double> places;
  add_caps(x, most_layers, places);
  // The graph does not show the point masses of a prior, but they lie at short numbers. If x has none, nothing changes.
  const bool is_unknown = (x->kind == Kind::gather ? x.arg(0) : x)->kind == Kind::unknown;
  if (const double d = is_unknown && shown_denominator(x) == 0 ? common_denominator({&number, 1}) : 0; d > 0) {
    const double place = std::round(number * d) / d;
    const Expr there = Substitution(x, broadcast(place, x.size()))(whole);
    if (there.known() && there.value(0) != bound.value() &&
        std::abs(there.value(0) - bound.value()) <= slack_of(bound.value()))
      places.push_back(place);
  }
  const auto mass = std::ranges::find_if(places, [&](double place) { return std::abs(place - number) <= slack; });
  if (mass == places.end()) return {};
  return is_on_left ? map(comparison, {x, *mass}) : map(comparison, {*mass, x});
}

// The two things that `x` compares with one another, when it is compared with `number`.
bool compares_its_parts(const Expr& x, const Expr& number) {
  return (x.is(Op::subtract) && number.is_all(0)) ||
         (x.is(Op::divide) && number.is_all(1) && x.arg(1).range().low >= 0 && !may_be_capped(x.arg(1)));
}

}  // namespace

Expr compared_before_rounding(Op comparison, const Expr& a, const Expr& b) {
  Expr found = compared_beneath(comparison, a, b);
  if (!found && compares_its_parts(a, b)) found = compared_beneath(comparison, a.arg(0), a.arg(1));
  if (!found && compares_its_parts(b, a)) found = compared_beneath(comparison, b.arg(1), b.arg(0));
  if (!found) found = compared_at_mass(comparison, a, b, true);
  if (!found) found = compared_at_mass(comparison, b, a, false);
  return found;
}

Expr order_before_rounding(const Expr& x) {
  Expr found = x, inner = x;
  bool is_rising = true;
  for (int depth = most_layers; const std::optional<Layer> layer = outer_layer(inner, depth); --depth) {
    inner = broadcast(layer->inner, x.size());
    is_rising = is_rising == layer->function.is_rising;
    if (!layer->function.limits.empty()) found = is_rising ? inner : -inner;
  }
  return found;
}

}  // namespace bmod
