// A graph as a list of steps, each of which is one routine of the kernel.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod::kernel {

enum class Code : std::uint8_t {
  // Elementwise, with one argument.
  copy,
  negate,
  abs,
  square,
  sqrt,
  exp,
  expm1,
  log,
  log1p,
  floor,
  decay,  // exp(-|a|), which softplus, inv_logit and logaddexp share
  // With two.
  add,
  subtract,
  multiply,
  divide,
  min,
  max,
  times_or_zero,
  less,
  less_equal,
  equal,
  not_equal,
  logical_and,
  logical_or,
  logistic,  // inv_logit(a), given b = decay(a)
  // With three.
  select,
  multiply_add,       // a * b + c
  multiply_subtract,  // c - a * b
  times_or_zero_add,  // times_or_zero(a, b) + c
  // Sums of a whole array.
  sum,
  dot,
  guarded_dot,  // of times_or_zero(a, b)
  sum_log,
  sum_softplus,   // of softplus(a), given b = decay(a)
  sum_log_decay,  // of log1p(a), where a is a decay; NaN counts as 0
  // As the kinds of node with these names.
  gather,
  scatter_add,
  scatter_runs,  // the same, where the index is sorted and has long runs
  reduce,
  cumsum,
  recur,          // a scan of x = a * x + b from an initial x. It runs backward if it is transposed.
  guarded_recur,  // of x = times_or_zero(x, a) + b
  pick,
  place,
  matmul,
  cholesky,
  cholesky_adjoint,
  trisolve,
  function,  // any other elementwise operation or special function
  custom,
  // These compute nothing: they only say where values lie.
  input,
  constant,
  slice,
  concat,
};

constexpr bool is_elementwise(Code code) { return code < Code::sum; }
constexpr bool is_total(Code code) { return code >= Code::sum && code < Code::gather; }
constexpr bool computes(Code code) { return code < Code::input; }
constexpr std::size_t arity(Code code) { return code < Code::add ? 1 : code < Code::select ? 2 : 3; }

// Steps may rely on the range of an input, which is no part of the input's own key.
inline Key key_of_range(const Expr& input) {
  const Range range = input.range();
  return combine(combine(range.whole ? 1 : 0, range.denominator),
                 combine(std::bit_cast<Key>(range.low), std::bit_cast<Key>(range.high)));
}

using StepId = std::uint32_t;

struct Step {
  Code code;
  std::size_t size;
  std::vector<StepId> args;    // earlier steps
  const Node* node = nullptr;  // for its values, index or function
  std::size_t offset = 0;      // of a slice in its argument, or of an input among the inputs
  Dimensions dimensions;
  bool is_flexible = false;  // of a custom operation: see Usage
};

// A known array is read as one double an element. Everything else has a cell of eight lanes an element.
inline bool is_narrow(const Step& step) { return step.code == Code::constant && step.size > 1; }

struct Steps {
  std::vector<Step> list;   // the last is the concat of the outputs; no step is a piece of two concats
  std::vector<Expr> nodes;  // keeps alive what the steps point to
};

Steps lower(std::span<const Expr> inputs, std::span<const Expr> outputs);

}  // namespace bmod::kernel
