#include "lang/graph/overflow.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/fractions.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/monotone.hpp"

namespace bmod {
namespace {

constexpr int deepest = 7;

// factor * e^exponent. Either may be a single number that stands for all.
struct Split {
  Expr factor, exponent = 0.0;

  bool is_plain() const { return exponent.is_all(0); }
};

// A known base of 0 has a finite stand-in, so that the slope by the exponent is 0 and not NaN.
Expr log_of_base(const Expr& base) {
  if (base.range().low < 0) return {};
  if (base.known()) return max(log(base), -1e100);
  if (base.is(Op::exp)) return base.arg(0);
  const Expr& source = base->kind == Kind::gather ? base.arg(0) : base;
  return base.range().low > 0 || (source->kind == Kind::unknown && !base.range().whole) ? log(base) : Expr();
}

// Whole powers of whole numbers must stay exact.
bool is_exponential(const Expr& x) {
  return x.is(Op::exp) || (x.is(Op::power) && !x.arg(1).known() && !x.arg(1).range().whole);
}

bool is_addition(const Expr& x) { return (x->kind == Kind::map || x->kind == Kind::reduce) && x->op == Op::add; }

bool passes_on_scale(const Expr& x) {
  return is_addition(x) || x.is(Op::multiply) || x.is(Op::divide) || x.is(Op::negate) || x.is(Op::square) ||
         x.is(Op::sqrt) || x->kind == Kind::gather || x->kind == Kind::concat;
}

bool adds_exponentials(const Expr& x, int depth = deepest, bool is_in_sum = false) {
  if (is_exponential(x)) return is_in_sum;
  const auto does = [&](const Expr& arg) { return adds_exponentials(arg, depth - 1, is_in_sum || is_addition(x)); };
  return depth > 0 && passes_on_scale(x) && std::any_of(x->args.begin(), x->args.end(), does);
}

Expr log_of_sum(const Expr& a, const Expr& b) {
  return a.is_all(0) ? softplus(b) : b.is_all(0) ? softplus(a) : logaddexp(a, b);
}

// e^(part - whole), with all the digits of its complement where it is one of two shares.
Expr share_of(const Expr& part, const Expr& whole) {
  if (part.key() == whole.key()) return 1.0;
  if (whole.is(Op::softplus) || whole.is(Op::logaddexp)) {
    const Expr &a = whole.arg(0), b = whole.is(Op::softplus) ? Expr(0.0) : whole.arg(1);
    if (part.key() == a.key()) return inv_logit(a - b);
    if (part.key() == b.key()) return inv_logit(b - a);
  }
  return exp(part - whole);
}

Split with_number_raised(Split x) {
  const bool is_positive_number = x.factor.known() && x.factor.size() == 1 && x.factor.value() > 0;
  return is_positive_number ? Split{1.0, x.exponent + log(x.factor)} : x;
}

Split combined(Op op, const Split& a, const Split& b) {
  const Expr exponent = log_of_sum(a.exponent, b.exponent);
  if (op == Op::add && a.factor.is_all(1) && b.factor.is_all(1)) return {1.0, exponent};
  return {map(op, {a.factor * share_of(a.exponent, exponent), b.factor * share_of(b.exponent, exponent)}), exponent};
}

Split split_map(const Expr& x, const Split& a, const Split& b) {
  switch (x->op) {
    case Op::multiply: return {a.factor * b.factor, a.exponent + b.exponent};
    case Op::divide: return {a.factor / b.factor, a.exponent - b.exponent};
    case Op::negate: return {-a.factor, a.exponent};
    case Op::square: return {square(a.factor), 2 * a.exponent};
    case Op::sqrt: return {sqrt(a.factor), a.exponent / 2};
    default: return combined(x->op, with_number_raised(a), with_number_raised(b));
  }
}

Split split_array(const Expr& x, std::span<const Split> parts) {
  std::vector<Expr> factors, exponents;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    factors.push_back(broadcast(parts[k].factor, x.arg(k).size()));
    exponents.push_back(broadcast(parts[k].exponent, x.arg(k).size()));
  }
  if (x->kind != Kind::reduce) return {rebuild(x, std::move(factors)), rebuild(x, std::move(exponents))};
  const Expr exponent = logsumexp(exponents[0], x.size());
  if (factors[0].is_all(1)) return {1.0, exponent};
  return {sum(factors[0] * exp(exponents[0] - repeat_each(exponent, x.arg(0).size() / x.size())), x.size()), exponent};
}

Split split(const Expr& x, int depth = deepest) {
  if (x.is(Op::exp)) return {1.0, x.arg(0)};
  if (x.is(Op::power) && x.arg(0).is(Op::exp)) return {1.0, x.arg(0).arg(0) * x.arg(1)};
  if (const Expr base = is_exponential(x) ? log_of_base(x.arg(0)) : Expr()) return {1.0, x.arg(1) * base};
  const bool is_wide_difference = x.is(Op::subtract) && !std::isfinite(x.range().high - x.range().low);
  if (depth == 0 || !(passes_on_scale(x) || is_wide_difference)) return {x};
  std::vector<Split> parts;
  for (const Expr& arg : x->args) parts.push_back(split(arg, depth - 1));
  if (std::ranges::all_of(parts, &Split::is_plain)) return {x};
  return x->kind == Kind::map ? split_map(x, parts.front(), parts.back()) : split_array(x, parts);
}

Expr quotient(const Expr& numerator, const Expr& denominator) {
  const Split above = with_number_raised(split(numerator)), below = split(denominator);
  return below.is_plain() ? Expr() : above.factor / below.factor * share_of(above.exponent, below.exponent);
}

Expr log_of_exponentials(const Expr& x) {
  if (!is_addition(x) || !adds_exponentials(x)) return {};
  const Split found = split(x);
  return found.factor.is_all(1) ? found.exponent : Expr();
}

// A long product leaves the range of a double where its log or its root does not.
Expr log_of_product(const Expr& x) {
  constexpr std::size_t shortest = 16;
  if (x->kind != Kind::reduce || x->op != Op::multiply || x.arg(0).size() < shortest * x.size()) return {};
  return x.arg(0).range().low >= 0 ? sum(log(x.arg(0)), x.size()) : Expr();
}

Split split_product(const Expr& x, int depth = 2) {
  if (depth == 0 || !(x.is(Op::multiply) || x.is(Op::divide))) return split(x, 0);
  const Split a = split_product(x.arg(0), depth - 1), b = split_product(x.arg(1), depth - 1);
  return a.is_plain() && b.is_plain() ? Split{x} : split_map(x, a, b);
}

Expr with_one_exponential(Op op, const Expr& left, const Expr& right) {
  if (left.known() || right.known()) return {};
  const Split a = split_product(left), b = a.is_plain() ? a : split_product(right);
  if (b.is_plain()) return {};
  return map(op, {a.factor, b.factor}) * exp(op == Op::divide ? a.exponent - b.exponent : a.exponent + b.exponent);
}

// x, if `sum` is 1 + x.
Expr beside_one(const Expr& sum) {
  if (sum.is(Op::subtract) && sum.arg(0).is_all(1)) return -sum.arg(1);
  return !sum.is(Op::add) ? Expr() : sum.arg(0).is_all(1) ? sum.arg(1) : sum.arg(1).is_all(1) ? sum.arg(0) : Expr();
}

bool divides_by_unknown(const Expr& x, int depth = 2) {
  if (x.is(Op::divide) && !x.arg(1).known() && !x.arg(1).range().whole) return true;
  const auto does = [&](const Expr& arg) { return divides_by_unknown(arg, depth - 1); };
  return depth > 0 && passes_on_scale(x) && std::ranges::any_of(x->args, does);
}

// Of the base, by a power that is huge or may be.
bool magnifies_rounding(const Expr& base, const Expr& power) {
  const bool is_huge =
      power.known() && power.range().low > 1e6 && !base.known() && !base.range().whole && base.range().low >= 0;
  return is_huge || divides_by_unknown(power);
}

// What rounding takes from e^x - 1 or log(1 + x) shows once that is divided by a small x.
Expr with_small_digits(const Expr& x, int depth = 3) {
  for (std::size_t k = 0; k < 2 && x.is(Op::subtract); ++k) {
    const Split power = x.arg(1 - k).is_all(1) ? split(x.arg(k), 0) : Split{x};
    if (!power.is_plain()) return k == 0 ? expm1(power.exponent) : -expm1(power.exponent);
  }
  if (const Expr small = x.is(Op::log) ? beside_one(x.arg(0)) : Expr()) return log1p(small);
  if (depth == 0 || !(x.is(Op::multiply) || x.is(Op::divide))) return x;
  return map(x->op, {with_small_digits(x.arg(0), depth - 1), with_small_digits(x.arg(1), depth - 1)});
}

}  // namespace

Expr map_without_overflow(Op op, std::vector<Expr> args) {
  if (op == Op::divide) args[1] = with_exact_zeros(args[1]);
  const bool is_smooth_power = op == Op::power && args[1].range().whole && args[1].range().low >= 0;
  if (op == Op::log || op == Op::sqrt || (op == Op::power && !is_smooth_power)) args[0] = with_exact_zeros(args[0]);
  Expr safe = is_comparison(op) ? compared_before_rounding(op, args[0], args[1]) : Expr();
  if (op == Op::divide && adds_exponentials(args[1])) safe = quotient(args[0], args[1]);
  if ((op == Op::divide || op == Op::multiply) && !safe) safe = with_one_exponential(op, args[0], args[1]);
  if (op == Op::divide && !safe && !args[1].known()) args[0] = with_small_digits(args[0]);
  for (std::size_t k = 0; k < 2 && op == Op::multiply; ++k) {
    if (divides_by_unknown(args[k])) args[1 - k] = with_small_digits(args[1 - k]);
  }
  if (const Expr small = op == Op::power && magnifies_rounding(args[0], args[1]) ? beside_one(args[0]) : Expr())
    safe = exp(times_or_zero(args[1], log1p(small)));
  if (op == Op::log) safe = log_of_exponentials(args[0]);
  const bool is_root = op == Op::sqrt || (op == Op::power && !args[1].range().whole);
  if (const Expr logs = is_root || op == Op::log ? log_of_product(args[0]) : Expr())
    safe = is_root ? exp(times_or_zero(op == Op::sqrt ? Expr(0.5) : args[1], logs)) : logs;
  if (op == Op::log1p && !args[0].known()) safe = log_of_exponentials(1 + args[0]);
  const Expr plain = map(op, std::move(args));
  return safe && plain.size() > 0 ? broadcast(safe, plain.size()) : plain;
}

}  // namespace bmod
