// What inference may know about a family. A family's name is only for showing: a simulator can take any name.
#pragma once

#include <cstdint>
#include <string_view>

namespace bmod {

// The built-in families that a rule is about, or that a rule makes. No other needs an entry.
enum class FamilyId : std::uint8_t {
  other,
  bernoulli,
  beta,
  beta_binomial,
  beta_negative_binomial,
  binomial,
  categorical,
  cauchy,
  chi_squared,
  choice,
  dirichlet,
  dirichlet_multinomial,
  exponential,
  flat,
  gamma,
  geometric,
  half_normal,
  half_student_t,
  inverse_gamma,
  inverse_wishart,
  laplace,
  log_density,
  log_normal,
  lomax,
  mixture,
  multinomial,
  mv_normal,
  mv_student_t,
  negative_binomial,
  normal,
  pareto,
  poisson,
  student_t,
  truncated,
  uniform,
  weibull,
  wishart,
};

struct Traits {
  FamilyId id = FamilyId::other;
  // The parameters for which x = location + scale * z, where z is free of both. A vector's scale is a Cholesky factor.
  std::string_view location, scale;
  bool on_log_scale = false;  // that holds for log x
  bool is_gaussian = false;   // z is standard Normal
  bool is_joint = false;      // a value is a vector of any length, whose entries a matrix ties together
  bool is_flat = false;       // the density is the same all over the support
  bool is_sequence = false;   // a value is a sequence, in which each entry depends on those before it
  bool is_censored = false;   // a value may stand for a whole tail of its one part
  bool may_dip = false;       // the density can have its lowest point in the middle
  // Moments exist only below some order: the parameter `tail_index`, or 1 if that is empty.
  bool has_power_tail = false;
  std::string_view tail_index;
};

}  // namespace bmod
