// Functions of numbers that act on each element by itself.
#include <array>
#include <cmath>
#include <numbers>

#include "lang/graph/known_logs.hpp"
#include "lang/graph/overflow.hpp"
#include "lang/graph/special.hpp"
#include "stdlib/functions/operands.hpp"
#include "stdlib/functions/sections.hpp"

namespace bmod {
namespace {

template <Op op>
Value operation(const Bound& call) {
  if (const Scalar* x = call["x"].scalar(); x && x->element != Element::text) {
    if (const double y = apply(op, x->value); !leaves_range(op, x->value, x->value, y)) return y;
  }
  const Array x = call.numbers("x");
  return Array{map_without_overflow(op, {x.data}), x.shape};
}

template <Op op>
constexpr Builtin operation_row(std::string_view signature, std::string_view help, std::string_view example) {
  return {signature, "Elementwise", help, example, operation<op>, op};
}

template <Expr (*formula)(const Expr&)>
Value unary(const Bound& call) {
  const Array x = call.numbers("x");
  return Array{formula(x.data), x.shape};
}

// Dividing by log(base) would leave log10(1000) just short of 3, so known values go straight to libm.
const Special log2_function{"log2", [](const double* x) { return std::log2(x[0]); }};
const Special log10_function{"log10", [](const double* x) { return std::log10(x[0]); }};
Expr log_to_base(const Expr& x, const Special& exactly, double log_of_base) {
  if (!x.known()) return log(x) / log_of_base;
  const Expr plain = call(exactly, {x}), size = abs(Expr(x->values));
  return x->logs ? select(both(less_equal(least_kept, size), less(size, infinity)), plain, log(x) / log_of_base)
                 : plain;
}
Expr log_base_2(const Expr& x) { return log_to_base(x, log2_function, std::numbers::ln2); }
Expr log_base_10(const Expr& x) { return log_to_base(x, log10_function, std::numbers::ln10); }

Expr logit(const Expr& p) { return log(p) - log1p(-p); }

// A power of ten below 1 is no exact double, so it is only ever divided by. Past 2^52 there is no fraction to round.
Expr rounded_to(const Expr& x, double digits) {
  if (digits == 0) return map(Op::round, {x});
  const double unit = std::pow(10.0, std::min(std::abs(digits), 308.0));
  if (digits < 0) return map(Op::round, {x / unit}) * unit;
  const Expr rounded = map(Op::round, {x * unit}) / unit;
  constexpr double few_digits = 9;  // of an unknown, which is then seen to be discrete
  return !x.known() && digits <= few_digits ? rounded : select(less(abs(x * unit), 0x1p52), rounded, x);
}

Value rounded_fields(const Value& value, double digits) {
  if (const Record* record = value.record()) {
    Record fields = *record;
    for (Value& field : fields.values) field = rounded_fields(field, digits);
    return fields;
  }
  if (!value.is_array_like() || value.array("").element != Element::number) return value;
  const Array x = value.array("");
  return Array{rounded_to(x.data, digits), x.shape};
}

Value round_to_digits(const Bound& call) {
  if (call.has("digits")) require_known(call, "digits");
  const double digits = call.number("digits", 0);
  if (!whole_number(digits)) throw wrong_argument(call, "digits", "a whole number");
  if (call["x"].record() && (is_table(call["x"]) || !call["x"].is_array_like()))
    return rounded_fields(call["x"], digits);
  const Array x = call.numbers("x");
  return Array{rounded_to(x.data, digits), x.shape};
}

// n (n - 1) ... (n - k + 1) / k!, for a negative or fractional n below k, so that some factors are negative.
double coefficient_past_n(double n, double k) {
  const double size = std::exp(special::lgamma(k - n) - special::lgamma(-n) - special::lgamma(k + 1));
  return std::fmod(k - std::max(std::ceil(n), 0.0), 2) == 0 ? size : -size;
}

// A product for whole k, which is exact as far as a double can be.
double binomial_coefficient(double n, double k) {
  constexpr double longest_product = 1100;  // past it the coefficient of a whole n overflows
  if (std::isnan(n + k) || k != std::floor(k)) return std::exp(special::lchoose(n, k));
  const bool whole = n == std::floor(n);
  if (whole && n >= 0) k = std::min(k, n - k);
  if (k < 0) return 0;
  if (k > longest_product) return k > n && k < infinity ? coefficient_past_n(n, k) : std::exp(special::lchoose(n, k));
  long double product = 1;
  for (int j = 1; j <= k; ++j) product = product * (n - j + 1) / j;
  return static_cast<double>(whole ? std::round(product) : product);
}

const Special choose_function{"choose", [](const double* x) { return binomial_coefficient(x[0], x[1]); }};

Value choose(const Bound& call) {
  return elementwise(std::array{call.numbers("n"), call.numbers("k")}, [](const std::vector<Expr>& x) {
    const Expr ways = bmod::call(choose_function, x);
    return ways.known() && ways.range().high == infinity ? with_logs(ways, lchoose(x[0], x[1])) : ways;
  });
}

Value log_beta(const Bound& call) {
  return elementwise(std::array{call.numbers("a"), call.numbers("b")},
                     [](const std::vector<Expr>& x) { return lbeta(x[0], x[1]); });
}

Value missing_flags(const Bound& call) {
  const Array x = call.array("x");
  std::vector<double> flags(x.data.size());
  for (const std::uint32_t position : missing_positions(x.data)) flags[position] = 1;
  return Array{Expr(std::move(flags)), x.shape, Element::boolean};
}

constexpr std::array elementwise_builtins{
    operation_row<Op::abs>("abs(x)", "The absolute value.", "abs(-2)"),
    operation_row<Op::sqrt>("sqrt(x)", "The square root.", "sqrt([4, 9])"),
    operation_row<Op::exp>("exp(x)", "e to the power x.", "exp(1)"),
    operation_row<Op::log>("log(x)", "The natural logarithm.", "log(10)"),
    Builtin{"log2(x)", "Elementwise", "The logarithm to base 2.", "log2(8)", unary<log_base_2>},
    Builtin{"log10(x)", "Elementwise", "The logarithm to base 10.", "log10(1000)", unary<log_base_10>},
    operation_row<Op::log1p>("log1p(x)", "log(1 + x), accurate for small x.", "log1p(1e-20)"),
    operation_row<Op::expm1>("expm1(x)", "exp(x) - 1, accurate for small x.", "expm1(1e-20)"),
    operation_row<Op::sin>("sin(x)", "The sine of an angle in radians.", "sin(pi / 2)"),
    operation_row<Op::cos>("cos(x)", "The cosine of an angle in radians.", "cos(pi)"),
    operation_row<Op::tan>("tan(x)", "The tangent of an angle in radians.", "tan(pi / 4)"),
    operation_row<Op::atan>("atan(x)", "The angle in radians whose tangent is x.", "atan(1)"),
    operation_row<Op::tanh>("tanh(x)", "The hyperbolic tangent.", "tanh(0.5)"),
    operation_row<Op::floor>("floor(x)", "The greatest whole number not above x.", "floor(2.7)"),
    operation_row<Op::ceil>("ceil(x)", "The least whole number not below x.", "ceil(2.1)"),
    Builtin{"round(x, digits=0)", "Elementwise",
            "To so many decimals; halves go to the even neighbour. A table keeps its texts.", "round([2.5, 2.678], 1)",
            round_to_digits, Op::round},
    operation_row<Op::sign>("sign(x)", "-1, 0 or 1.", "sign([-3, 0, 2])"),
    Builtin{"lgamma(x)", "Elementwise", "The log of the gamma function.", "lgamma(5)", unary<lgamma>},
    Builtin{"digamma(x)", "Elementwise", "The derivative of lgamma.", "digamma(1)", unary<digamma>},
    Builtin{"lbeta(a, b)", "Elementwise", "The log of the beta function.", "lbeta(2, 3)", log_beta},
    Builtin{"choose(n, k)", "Elementwise", "The number of ways to take k things from n.", "choose(52, 5)", choose},
    Builtin{"logit(x)", "Elementwise", "The log odds, log(x / (1 - x)).", "logit(0.75)", unary<logit>},
    operation_row<Op::inv_logit>("inv_logit(x)", "The probability with log odds x.", "inv_logit(0)"),
    Builtin{"probit(x)", "Elementwise", "The standard Normal quantile.", "probit(0.975)", unary<normal_quantile>},
    Builtin{"inv_probit(x)", "Elementwise", "The standard Normal cdf.", "inv_probit(1.96)", unary<normal_cdf>},
    operation_row<Op::softplus>("softplus(x)", "log(1 + exp(x)), without overflow.", "softplus(1000)"),
    Builtin{"is_missing(x)",
            "Elementwise",
            "True where x is missing.",
            "is_missing([1, missing])",
            missing_flags,
            {},
            {},
            false,
            Builtin::Reads::gaps},
};

}  // namespace

std::span<const Builtin> elementwise_functions() { return elementwise_builtins; }

}  // namespace bmod
