#include "stdlib/distributions/numerics/integrate.hpp"

#include <algorithm>
#include <cmath>

namespace bmod {
namespace {

double log_add(double a, double b) { return apply(Op::logaddexp, a, b); }

double log_sum_directly(const ScalarFunction& log_mass, double first, double terms) {
  double total = -infinity;
  for (int k = 0; k < terms; ++k) total = log_add(total, log_mass(first + k));
  return total;
}

// A long sum takes the terms at each end as they are, and those between by the Euler-Maclaurin formula.
double log_sum(const MassFunction& masses, double first, double last) {
  constexpr double edge = 1000;
  const ScalarFunction& log_mass = masses.log_mass;
  if (last - first < 4 * edge) return log_sum_directly(log_mass, first, last - first + 1);
  const double low = first + edge, high = last - edge;
  double total =
      log_add(log_sum_directly(log_mass, first, edge), log_integral(log_mass, low - 0.5, high + 0.5, masses.peak, 16));
  if (std::isfinite(last)) total = log_add(total, log_sum_directly(log_mass, high + 1, edge));
  const auto slope = [&](double k) { return std::exp(log_mass(k + 1) - total) - std::exp(log_mass(k) - total); };
  return total + std::log1p((slope(low - 1) - (std::isfinite(last) ? slope(high) : 0)) / 24);
}

}  // namespace

double log_integral(const ScalarFunction& log_f, double lower, double upper, double peak, double first_step) {
  const double start = std::clamp(peak, lower, upper), top = log_f(start);
  if (!std::isfinite(top) || !(first_step > 0)) return top;
  const BatchFunction scaled = [&](std::vector<double> points) {
    for (double& x : points) x = std::exp(log_f(x) - top);
    return points;
  };
  return top + std::log(integrate_outward(scaled, start, lower, first_step) +
                        integrate_outward(scaled, start, upper, first_step));
}

double MassFunction::log_tail(double k, Tail tail) const {
  if (!(k >= first && k < last)) return std::isnan(k) ? k : (k < first) == (tail == Tail::lower) ? -infinity : 0;
  const auto total = [&](Tail side) {
    return std::min(side == Tail::lower ? log_sum(*this, first, k) : log_sum(*this, k + 1, last), 0.0);
  };
  const Tail shorter = k - first < last - k ? Tail::lower : Tail::upper;
  const double log_shorter = total(shorter);
  if (tail == shorter) return log_shorter;
  return log_shorter < -1e-3 ? apply(Op::log1mexp, log_shorter) : total(tail);
}

}  // namespace bmod
