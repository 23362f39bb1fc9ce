// Numerical integration over one or two continuous unknowns, with an error bound.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

class Quadrature {
 public:
  // Refuses discrete unknowns, more than two free numbers, and a density that it cannot integrate (an improper one).
  static Claim<std::shared_ptr<Quadrature>> claim(const Part& part, const Settings& settings);
  virtual ~Quadrature() = default;

  // A rough density in two dimensions takes some 10^5 points for each integral, rather than 10^3.
  virtual bool is_slow() = 0;
  virtual bool affords_mean(const Expr& f) = 0;  // in a few seconds; `expect` then has it ready

  // The rules stop where the density is faint. Beyond that it may fall by so low a power that a moment diverges.
  virtual bool has_heavy_tail() = 0;

  virtual Estimates log_evidence() = 0;

  // The posterior mean of each element of f, which may have jumps and kinks. One that diverges comes with a doubt.
  virtual Estimates expect(const Expr& f) = 0;

  // `expect` as a function of the known values of `parameter`, a further unknown in f. Work is shared between calls.
  virtual std::function<Estimates(const Expr&)> expect_given(const Expr& f, const Expr& parameter) = 0;

  // For each element of e, its quantile at each level in turn.
  virtual Estimates quantiles(const Expr& e, std::span<const double> levels) = 0;

  // Independent, equally weighted draws from the posterior. No two are alike.
  virtual Points draw(std::size_t count, Rng& rng) = 0;
};

}  // namespace bmod
