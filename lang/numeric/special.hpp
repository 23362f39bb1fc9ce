// Special functions. None throws: out of range they give NaN.
#pragma once

namespace bmod::special {

constexpr double log_sqrt_two_pi = 0.91893853320467274178;
constexpr double stirling_from = 15;

double lgamma(double x);
double digamma(double x);
double trigamma(double x);
double digamma_rise(double a, double n);  // digamma(a + n) - digamma(a), without the cancellation
// lgamma(x) - ((x - 1/2) log x - x + log sqrt(2 pi)), which is good to the last digit from `stirling_from` on.
double stirling_remainder(double x);
double lbeta(double a, double b);
double lchoose(double n, double k);
double log_rising(double a, double n);  // lgamma(a + n) - lgamma(a), without the cancellation
double normal_cdf(double x);
double log_normal_cdf(double x);
double normal_quantile(double p);
double beta_quantile(double a, double b, double p);

}  // namespace bmod::special
