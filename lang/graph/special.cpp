#include "lang/graph/special.hpp"

namespace bmod {
namespace {

const Special trigamma_special{"trigamma", [](const double* x) { return special::trigamma(x[0]); }};

Expr trigamma(const Expr& x) { return call(trigamma_special, {x}); }

const Special digamma_rise_special{"digamma_rise", [](const double* x) { return special::digamma_rise(x[0], x[1]); },
                                   [](const Expr& f, std::size_t k) {
                                     const Expr top = trigamma(f.arg(0) + f.arg(1));
                                     return k == 0 ? top - trigamma(f.arg(0)) : top;
                                   }};

Expr digamma_rise(const Expr& a, const Expr& n) { return call(digamma_rise_special, {a, n}); }

Expr log_normal_density(const Expr& x) { return -0.5 * square(x) - special::log_sqrt_two_pi; }

const Special lgamma_special{"lgamma", [](const double* x) { return special::lgamma(x[0]); },
                             [](const Expr& f, std::size_t) { return digamma(f.arg(0)); }};

const Special digamma_special{"digamma", [](const double* x) { return special::digamma(x[0]); },
                              [](const Expr& f, std::size_t) { return trigamma(f.arg(0)); }};

const Special lbeta_special{"lbeta", [](const double* x) { return special::lbeta(x[0], x[1]); },
                            [](const Expr& f, std::size_t k) { return -digamma_rise(f.arg(k), f.arg(1 - k)); }};

const Special lchoose_special{"lchoose", [](const double* x) { return special::lchoose(x[0], x[1]); },
                              [](const Expr& f, std::size_t k) {
                                const Expr rest = f.arg(0) - f.arg(1) + 1;
                                return k == 0 ? digamma_rise(rest, f.arg(1)) : digamma(rest) - digamma(f.arg(1) + 1);
                              }};

const Special log_rising_special{"log_rising", [](const double* x) { return special::log_rising(x[0], x[1]); },
                                 [](const Expr& f, std::size_t k) {
                                   return k == 0 ? digamma_rise(f.arg(0), f.arg(1)) : digamma(f.arg(0) + f.arg(1));
                                 }};

const Special normal_cdf_special{"normal_cdf",
                                 [](const double* x) { return special::normal_cdf(x[0]); },
                                 [](const Expr& f, std::size_t) { return exp(log_normal_density(f.arg(0))); },
                                 {0, 1}};

const Special log_normal_cdf_special{"log_normal_cdf",
                                     [](const double* x) { return special::log_normal_cdf(x[0]); },
                                     [](const Expr& f, std::size_t) { return exp(log_normal_density(f.arg(0)) - f); },
                                     {-infinity, 0}};

const Special normal_quantile_special{"normal_quantile", [](const double* x) { return special::normal_quantile(x[0]); },
                                      [](const Expr& f, std::size_t) { return exp(-log_normal_density(f)); }};

const Special below_seam_special{"below_seam",
                                 [](const double* x) { return x[0] < x[1] ? 1.0 : 0.0; },
                                 [](const Expr&, std::size_t) { return Expr(0.0); },
                                 {0, 1, true}};

}  // namespace

Expr below_seam(const Expr& x, double seam) {
  const bool is_settled = x.known() || x.range().high < seam || x.range().low >= seam;
  return is_settled ? less(x, seam) : call(below_seam_special, {x, seam});
}

Expr lgamma(const Expr& x) { return call(lgamma_special, {x}); }
Expr digamma(const Expr& x) { return call(digamma_special, {x}); }
Expr lbeta(const Expr& a, const Expr& b) { return call(lbeta_special, {a, b}); }
Expr lchoose(const Expr& n, const Expr& k) { return call(lchoose_special, {n, k}); }
Expr log_rising(const Expr& a, const Expr& n) { return call(log_rising_special, {a, n}); }
Expr normal_cdf(const Expr& x) { return call(normal_cdf_special, {x}); }
Expr log_normal_cdf(const Expr& x) { return call(log_normal_cdf_special, {x}); }
Expr normal_quantile(const Expr& p) { return call(normal_quantile_special, {p}); }

}  // namespace bmod
