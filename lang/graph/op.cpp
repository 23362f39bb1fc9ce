#include "lang/graph/op.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace bmod {
namespace {

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

double inv_logit(double x) {
  const double small = std::exp(-std::abs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

double log1mexp(double x) { return x > -std::numbers::ln2 ? std::log(-std::expm1(x)) : std::log1p(-std::exp(x)); }

double logaddexp(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return not_a_number;
  return a == b ? a + std::numbers::ln2 : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

double modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest + 0.0;
}

double apply_unary(Op op, double a) {
  switch (op) {
    case Op::negate: return -a;
    case Op::abs: return std::abs(a);
    case Op::sign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case Op::square: return a * a;
    case Op::sqrt: return std::sqrt(a);
    case Op::exp: return std::exp(a);
    case Op::expm1: return std::expm1(a);
    case Op::log: return std::log(a);
    case Op::log1p: return std::log1p(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::atan: return std::atan(a);
    case Op::tanh: return std::tanh(a);
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::round: return std::nearbyint(a);
    case Op::softplus: return softplus(a);
    case Op::inv_logit: return inv_logit(a);
    case Op::log1mexp: return log1mexp(a);
    default: return a == 0;
  }
}

double apply_binary(Op op, double a, double b) {
  switch (op) {
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::power: return std::pow(a, b);
    case Op::modulo: return modulo(a, b);
    case Op::min: return a < b || std::isnan(a) ? a : b;
    case Op::max: return a > b || std::isnan(a) ? a : b;
    case Op::logaddexp: return logaddexp(a, b);
    case Op::times_or_zero: return a == 0 ? 0 : a * b;
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::logical_and: return a != 0 && b != 0;
    default: return a != 0 || b != 0;
  }
}

constexpr Range truth{0, 1, true};

Range between(double low, double high, bool whole = false) {
  return {std::isnan(low) ? -infinity : low, std::isnan(high) ? infinity : high, whole};
}

Range increasing(Op op, Range a, double least_argument = -infinity) {
  return between(apply(op, std::max(a.low, least_argument)), apply(op, a.high));
}

Range magnitude(Range a) { return {std::max({0.0, a.low, -a.high}), std::max(-a.low, a.high), a.whole}; }

Range product(Range a, Range b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [low, high] =
      std::minmax({times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return between(low, high, a.whole && b.whole);
}

Range reciprocal(Range a) {
  if (a.low >= 0) return between(1 / a.high, 1 / std::abs(a.low));
  if (a.high < 0) return between(1 / a.high, 1 / a.low);
  return {};
}

Range power(Range base, Range exponent) {
  const bool whole = base.whole && exponent.whole && exponent.low >= 0;
  if (base.low < 0) return {.whole = whole};
  Range result = increasing(Op::exp, product(increasing(Op::log, base), exponent));
  return {result.low * (1 - 1e-12), result.high == 1 ? 1 : result.high * (1 + 1e-12), whole};
}

}  // namespace

double apply(Op op, double a, double b, double c) {
  if (is_missing(a)) return missing;
  if (op < Op::add) return apply_unary(op, a);
  if (op == Op::select) return a != 0 ? b : c;
  return is_missing(b) ? missing : apply_binary(op, a, b);
}

Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high), a.whole && b.whole}; }

Range range_of(Op op, Range a, Range b, Range c) {
  const bool whole = a.whole && b.whole;
  switch (op) {
    case Op::negate: return {-a.high, -a.low, a.whole};
    case Op::abs: return magnitude(a);
    case Op::square: return product(magnitude(a), magnitude(a));
    case Op::sqrt:
    case Op::log: return increasing(op, a, 0);
    case Op::log1p: return increasing(op, a, -1);
    case Op::exp:
    case Op::expm1:
    case Op::atan:
    case Op::tanh:
    case Op::softplus:
    case Op::inv_logit: return increasing(op, a);
    case Op::sign:
    case Op::floor:
    case Op::ceil:
    case Op::round: return between(apply(op, a.low), apply(op, a.high), true);
    case Op::sin:
    case Op::cos: return {-1, 1};
    case Op::tan: return {};
    case Op::log1mexp: return {-infinity, 0};
    case Op::add: return between(a.low + b.low, a.high + b.high, whole);
    case Op::subtract: return between(a.low - b.high, a.high - b.low, whole);
    case Op::multiply:
    case Op::times_or_zero: return product(a, b);
    case Op::divide: return product(a, reciprocal(b));
    case Op::power: return power(a, b);
    case Op::modulo: return {std::min(0.0, b.low), std::max(0.0, b.high), whole};
    case Op::min:
    case Op::max: return between(apply(op, a.low, b.low), apply(op, a.high, b.high), whole);
    case Op::logaddexp: return between(apply(op, a.low, b.low), apply(op, a.high, b.high));
    case Op::select: return hull(b, c);
    default: return truth;
  }
}

}  // namespace bmod
