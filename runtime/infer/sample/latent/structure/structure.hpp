// A part as many effects, in which its log density is nearly quadratic, and the few other numbers that they depend on.
// Those are called scales, whatever they are.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod::latent {

// A quadratic piece of the log density. Minus its gradient by the effects is (the Jacobian of left)ᵀ (weight * right),
// where left and right are affine in the effects. For Normal rows both are the residual.
struct Quadratic {
  Expr left, right, weight = 1.0;
};

// A piece that is a sum of other functions, each of one element of an affine predictor.
struct Curved {
  Expr predictor, slope, curvature;  // the first derivative, and minus the second
};

// The log densities of a term's members. Each depends on the effects only through its own part of an affine array.
struct TermRows {
  Expr log_densities, through;
};

struct Structure {
  Expr effects, scales;  // two unknowns, which range over all the reals
  Index groups;          // for each effect, a number for the name that declared it
  Expr log_density;      // with every constant and Jacobian
  Expr log_jacobian_of_scales;
  Expr values;               // of the part's unknowns, end to end
  std::vector<Expr> fields;  // what is asked for in place of some of those, and in terms of them

  // These only shape the sampler's moves. What it samples is `log_density`.
  std::vector<Quadratic> quadratics;
  std::vector<Curved> curves;

  // With curves and no factor, `log_density` again: these, and what is free of the effects.
  std::vector<TermRows> rows;
  Expr free_of_effects = 0.0;

  Part scale_priors;
  std::size_t series_steps = 0;  // in all its chains and running sums

  std::vector<Substitution> changes;  // that lead from the part's unknowns to the effects and the scales
  Expr in_effects(Expr e) const;
};

constexpr double lost_in_rounding = 1e-13;  // a pivot's share of its diagonal entry
Diagnostic lost_to_rounding(const Part& part);

struct Sizes {
  std::size_t least_effects;
  std::size_t least_plain_effects;  // if there is no factor, and no unknown in their priors or their coefficients
  std::size_t most_scales;
};

// The reason is empty if the part is nothing like such a model. Given `chosen`, no others are effects, and the scales
// need no proper priors.
Claim<Structure> find_structure(const Part& part, const Sizes& sizes, const UnknownSet* chosen = nullptr);

// Unknowns whose running sum is taken give way to the sums, in which the precision is sparse.
struct RunningSums {
  Substitution in_sums;
  std::vector<std::size_t> replaced;  // positions among the effects
  Expr sums, log_jacobian;
};
// For the innermost long running sum that allows it, if any.
std::optional<RunningSums> running_sums(std::span<const Expr> expressions, std::span<const Expr> effects);

}  // namespace bmod::latent
