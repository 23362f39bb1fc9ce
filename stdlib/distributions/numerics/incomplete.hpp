// The densities, tails and quantiles of the standard Gamma, Beta and Student distributions, from which most others
// follow. They are in logs, and keep their digits in far tails and for counts in the billions.
#pragma once

#include "stdlib/distributions/formulas.hpp"

namespace bmod {

// Throughout, y is 1 - x, given apart so that it keeps its digits where x is near 1.
namespace special {

double log_beta_density(double a, double b, double x, double y);
double log_binomial_mass(double k, double n, double p, double q);
double log_beta_cdf(double a, double b, double x, double y);
double log_gamma_tail(double a, double x, Tail tail);
double log_student_cdf(double df, double t);
double owens_t(double h, double a);
double scaled_bessel_i(int order, double x);  // e^-x I(x), of order 0 or 1

}  // namespace special

// Whether the textbook formula would lose too many digits on this count or shape. The functions below do not, but
// they run a lane at a time, so a likelihood turns to them later than a known value does.
bool is_large(const Expr& count, const Expr& other);

Expr log_gamma_density(const Expr& a, const Expr& x);
Expr log_beta_density(const Expr& a, const Expr& b, const Expr& x, const Expr& y);
Expr log_binomial_mass(const Expr& k, const Expr& n, const Expr& p, const Expr& q);

Expr log_gamma_tail(const Expr& a, const Expr& x, Tail tail);
Expr log_beta_tail(const Expr& a, const Expr& b, const Expr& x, const Expr& y, Tail tail);
Expr log_student_density(const Expr& df, const Expr& t);
Expr log_student_cdf(const Expr& df, const Expr& t);

Expr gamma_quantile(const Expr& a, const Expr& p, Tail tail = Tail::lower);
Expr beta_quantile(const Expr& a, const Expr& b, const Expr& p);
Expr student_quantile(const Expr& df, const Expr& p);

}  // namespace bmod
