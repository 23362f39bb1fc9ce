// Integrals and sums of a positive function that falls away from a known point.
#pragma once

#include "lang/numeric/integral.hpp"
#include "stdlib/distributions/formulas.hpp"

namespace bmod {

using ScalarFunction = std::function<double(double)>;

// log of the integral of exp(log_f), which is largest near `peak` or at the end nearest to that.
double log_integral(const ScalarFunction& log_f, double lower, double upper, double peak, double first_step);

// A distribution on the whole numbers from `first` to `last`, by a formula that is smooth between them.
struct MassFunction {
  ScalarFunction log_mass;
  double first, last, peak;

  double log_tail(double k, Tail tail) const;  // of X <= k, or of X > k
};

// The log mass and log tails of a family of three parameters, on the graph. Each takes the point and then those.
struct MassSpecials {
  template <MassFunction (*masses)(double, double, double)>
  static constexpr MassSpecials of(std::string_view mass, std::string_view cdf, std::string_view sf) {
    constexpr Range logs{-infinity, 0};
    return {{mass, [](const double* x) { return masses(x[1], x[2], x[3]).log_mass(x[0]); }},
            {cdf, [](const double* x) { return masses(x[1], x[2], x[3]).log_tail(x[0], Tail::lower); }, nullptr, logs},
            {sf, [](const double* x) { return masses(x[1], x[2], x[3]).log_tail(x[0], Tail::upper); }, nullptr, logs}};
  }
  const Special& log_tail(Tail tail) const { return tail == Tail::lower ? log_cdf : log_sf; }

  Special log_mass, log_cdf, log_sf;
};

}  // namespace bmod
