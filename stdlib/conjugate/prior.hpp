// The families of conjugate priors for one number, and reading a declared prior as a member of one.
#pragma once

#include <array>

#include "stdlib/distributions/built/truncated.hpp"

namespace bmod::conjugate {

// Two parameters of a prior, or the two statistics that the data add to them.
struct Pair {
  Expr first, second;
};

// A sum of multiples of these functions of the unknown θ. One that is absent is 0.
struct LogTerms {
  Expr of_value = 0.0, of_inverse = 0.0, of_log = 0.0, of_log_complement = 0.0;  // θ, 1/θ, log θ, log(1 − θ)
};

// The likelihood that a family absorbs, in terms of the statistics A and B.
enum class Kernel : std::uint8_t {
  rate,         // φ^A · exp(−B·φ), where φ is θ or 1/θ
  probability,  // θ^A · (1 − θ)^B
  upper_end,    // θ^−A, for θ ≥ B
};

// A family's algebra in the notation of stdlib/notation.hpp: x is the unknown, and `first` and `second` are the
// parameters, or in a likelihood the statistics.
struct KernelFormulas {
  std::string_view prior, likelihood;  // without their constants
  std::string_view mass;               // the integral of the prior
  std::string_view log_likelihood, slope;
  std::string_view maximum;  // of the likelihood
};

struct PriorFamily {
  FamilyId id;
  std::string_view name;
  std::array<std::string_view, 2> parameters;
  Kernel kernel;
  double power;                                                      // φ = θ^power
  double upper;                                                      // θ lies between 0 and this
  std::array<double, 2> flat;                                        // the parameters that give a constant density
  Expr (*log_mass)(const Pair& parameters);                          // of the density without its constant
  Expr (*log_mass_gain)(const Pair& prior, const Pair& statistics);  // what the update adds to that, without cancelling
  std::optional<Pair> (*statistics_of)(const LogTerms& terms);
  KernelFormulas formulas;

  Pair updated(const Pair& prior, const Pair& statistics) const;
  Dist member(const Pair& values, std::size_t count) const;
};

std::span<const PriorFamily> prior_families();

// A prior as a member of a family, cut to some bounds.
struct Prior {
  const PriorFamily* family;
  Pair parameters;
  Expr lower, upper;
  bool is_flat = false;     // the parameters are the family's `flat` ones
  Expr log_constant = 0.0;  // log of the declared density over the member's, or over 1 if flat

  bool is_truncated() const { return !lower.is_all(0) || !upper.is_all(family->upper); }
};

// Exponential and ChiSquared are Gammas, and Uniform and Flat belong to every family. So does LogDensity, whose
// formula is then left for the caller to read.
std::optional<Prior> read_prior(const Dist& dist, const PriorFamily& family);

}  // namespace bmod::conjugate
