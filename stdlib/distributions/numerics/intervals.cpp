#include "stdlib/distributions/numerics/intervals.hpp"

#include <cmath>

#include "lang/numeric/root.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"

namespace bmod {
namespace {

// Each search is nested: the inner one puts the right mass below `low`, and the outer one narrows the distribution
// until the right mass is above `high`.

double gamma_rate(double shape, double low, double log_mass) {
  const auto is_past = [&](double log_x) {
    return special::log_gamma_tail(shape, std::exp(log_x), Tail::lower) >= log_mass;
  };
  return std::exp(first_past({-740, 60}, is_past)) / low;
}

double gamma_shape(double low, double high, double log_mass) {
  return std::exp(first_past({-8, 50}, [&](double log_shape) {
    const double shape = std::exp(log_shape);
    return special::log_gamma_tail(shape, gamma_rate(shape, low, log_mass) * high, Tail::upper) <= log_mass;
  }));
}

double beta_alpha(double beta, double low, double log_mass) {
  const auto is_past = [&](double log_alpha) {
    return special::log_beta_cdf(std::exp(log_alpha), beta, low, 1 - low) <= log_mass;
  };
  return std::exp(first_past({-30, 80}, is_past));
}

double beta_beta(double low, double high, double log_mass) {
  return std::exp(first_past({-12, 50}, [&](double log_beta) {
    const double beta = std::exp(log_beta);
    return special::log_beta_cdf(beta, beta_alpha(beta, low, log_mass), 1 - high, high) <= log_mass;
  }));
}

template <double (*search)(double, double, double)>
double of_three(const double* x) {
  return search(x[0], x[1], x[2]);
}

const Special gamma_shape_special{"gamma_interval_shape", of_three<gamma_shape>, nullptr, {0, infinity}};
const Special gamma_rate_special{"gamma_interval_rate", of_three<gamma_rate>, nullptr, {0, infinity}};
const Special beta_alpha_special{"beta_interval_alpha", of_three<beta_alpha>, nullptr, {0, infinity}};
const Special beta_beta_special{"beta_interval_beta", of_three<beta_beta>, nullptr, {0, infinity}};

Expr tail_mass(const Expr& level) { return (1 - level) / 2; }

}  // namespace

Form by_interval(Domain domain, std::shared_ptr<const ParametricFamily> family, Form::Conversion convert) {
  return {{{"interval", domain}, {"level", Domain::fraction, 0.9}}, std::move(family), convert};
}

std::vector<Expr> normal_with_interval(const std::vector<Expr>& given) {
  return {(given[0] + given[1]) / 2, (given[0] - given[1]) / (2 * normal_quantile(tail_mass(given[2])))};
}

std::vector<Expr> gamma_with_interval(const std::vector<Expr>& given) {
  const Expr log_mass = log(tail_mass(given[2])), shape = call(gamma_shape_special, {given[0], given[1], log_mass});
  return {shape, call(gamma_rate_special, {shape, given[0], log_mass})};
}

std::vector<Expr> beta_with_interval(const std::vector<Expr>& given) {
  const Expr log_mass = log(tail_mass(given[2])), beta = call(beta_beta_special, {given[0], given[1], log_mass});
  return {call(beta_alpha_special, {beta, given[0], log_mass}), beta};
}

}  // namespace bmod
