// A linear-Gaussian block as weighted least squares, and its solution on the graph.
#pragma once

#include <variant>

#include "runtime/infer/reduce/gaussian/equations.hpp"
#include "runtime/infer/reduce/gaussian/residuals.hpp"
#include "runtime/infer/reduce/gaussian/rounds.hpp"

namespace bmod::conjugate {

// The density of the block's unknowns x and the data is
//   exp(log_constant − ½ (the rows' sum of squares at u) / scale²),  with x = basis · u.
struct System {
  std::size_t size = 0;  // of x
  Rows rows;
  Expr typical_weights;  // known; they only steer the rounding
  Expr scale = 1.0;      // where all rows share one, so that it stays outside the algebra
  std::optional<Basis> basis;
  Expr log_constant;
  double plain_cost = 0;  // the operations in one evaluation of the density as it was declared
};

// Nothing if a known scale is not positive, or a row is not linear. The reader is of the block.
// With `decouples_long`, nothing unless two scales have all but a few of the rows, and those can be decoupled.
std::optional<System> build_system(std::span<const Residuals> residuals, AffineReader& reader,
                                   std::span<const Expr> block, std::span<const Expr> other_unknowns,
                                   std::size_t threads, bool decouples_long = false);

struct Solution {
  Expr values;        // x, in terms of independent Normal(0, 1) noise
  Expr log_marginal;  // the density with x integrated out
};
enum class Failure : std::uint8_t { too_costly, improper };

// `typical` gives other unknowns ordinary values. With it, a direction that no row pins down is looked for.
std::variant<Solution, Failure> solve(const System& system, const Expr& noise, double most_cost,
                                      const Substitution* typical);

}  // namespace bmod::conjugate
