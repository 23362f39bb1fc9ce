// Elementwise operations, and what each means on plain numbers.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "lang/numeric/numbers.hpp"

namespace bmod {

// `missing` is a NaN with a payload of its own, so that it can be told from 0 / 0.
constexpr std::uint64_t missing_bits = 0x7FF8'0000'0000'4E41;
constexpr double missing = std::bit_cast<double>(missing_bits);
constexpr bool is_missing(double x) { return (std::bit_cast<std::uint64_t>(x) << 1) == (missing_bits << 1); }

// Truth is 1 and falsehood 0. Any number but 0 counts as true.
enum class Op : std::uint8_t {
  // One argument.
  negate,
  abs,
  sign,
  square,
  sqrt,
  exp,
  expm1,
  log,
  log1p,
  sin,
  cos,
  tan,
  atan,
  tanh,
  floor,
  ceil,
  round,     // halves go to the even neighbour, as in R and NumPy
  softplus,  // log(1 + e^x)
  inv_logit,
  log1mexp,  // log(1 - e^x), for x <= 0
  logical_not,
  // Two arguments.
  add,
  subtract,
  multiply,
  divide,
  power,
  modulo,  // takes the sign of its right side
  min,
  max,
  logaddexp,
  times_or_zero,  // a * b, but 0 where a is 0 whatever b is: 0 * log(0), and the adjoint of a branch not taken
  less,
  less_equal,
  equal,
  not_equal,
  logical_and,
  logical_or,
  // Three arguments.
  select,
};

constexpr int arity(Op op) { return op < Op::add ? 1 : op < Op::select ? 2 : 3; }
constexpr bool is_comparison(Op op) { return op >= Op::less && op <= Op::not_equal; }
constexpr bool is_logical(Op op) { return op == Op::logical_not || op == Op::logical_and || op == Op::logical_or; }

// The reference meaning, by libm. `missing` passes through, except from the side that a select does not take.
double apply(Op op, double a, double b = 0, double c = 0);

// An interval that holds every value that is not NaN, and whether all of them are whole numbers.
struct Range {
  double low = -infinity, high = infinity;
  bool whole = false;
  std::uint32_t denominator = 0;  // of a discrete unknown, if it has one: see common_denominator
};

Range range_of(Op op, Range a, Range b = {}, Range c = {});
Range hull(Range a, Range b);

}  // namespace bmod
