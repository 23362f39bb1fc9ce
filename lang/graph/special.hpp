// Special functions, on numbers and on the graph. None throws: out of range they give NaN.
#pragma once

#include "lang/graph/math.hpp"

namespace bmod {

namespace special {

constexpr double log_sqrt_two_pi = 0.91893853320467274178;
constexpr double stirling_from = 15;

double lgamma(double x);
double digamma(double x);
// lgamma(x) - ((x - 1/2) log x - x + log sqrt(2 pi)), which is good to the last digit from `stirling_from` on.
double stirling_remainder(double x);
double lbeta(double a, double b);
double lchoose(double n, double k);
double log_rising(double a, double n);  // lgamma(a + n) - lgamma(a), without the cancellation
double normal_cdf(double x);
double log_normal_cdf(double x);
double normal_quantile(double p);
double beta_quantile(double a, double b, double p);

}  // namespace special

Expr lgamma(const Expr& x);
Expr digamma(const Expr& x);
Expr lbeta(const Expr& a, const Expr& b);
Expr lchoose(const Expr& n, const Expr& k);
Expr log_rising(const Expr& a, const Expr& n);
Expr normal_cdf(const Expr& x);
Expr log_normal_cdf(const Expr& x);
Expr normal_quantile(const Expr& p);

}  // namespace bmod
