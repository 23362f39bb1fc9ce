// The kernel: a graph compiled to a flat program that evaluates it at eight points at once, one to a SIMD lane.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

constexpr std::size_t lanes = 8;

class Program {
 public:
  // `inputs` are unknowns, among them all that the outputs use. Long programs may use up to `threads` threads;
  // the results do not depend on how many.
  Program(std::span<const Expr> inputs, std::span<const Expr> outputs, std::size_t threads = 1);
  // The outputs are the single number `value` and its gradient by the first input.
  static Program with_gradient(std::span<const Expr> inputs, const Expr& value, std::size_t threads = 1);
  Program(Program&&) noexcept;
  Program& operator=(Program&&) noexcept;
  ~Program();

  // The inputs laid end to end, and the outputs likewise. Number i of the point in a lane is at [i * lanes + lane].
  std::size_t input_size() const;
  std::size_t output_size() const;
  double* input();
  const double* output() const;

  // Allocates nothing and leaves the inputs as they are. What a lane gives depends on that lane's inputs alone.
  void run();

  // Any number of points, one row of input_size() each, to rows of output_size(). With `held`, that many of the last
  // inputs are left as they are, and the rows are shorter.
  std::vector<double> evaluate(std::span<const double> points, std::size_t count, std::size_t held = 0);

 private:
  struct State;
  explicit Program(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace bmod
