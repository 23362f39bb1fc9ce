// p(x) = 2 phi(z) Phi(shape z) / scale, with z = (x - loc) / scale
#include "lang/numeric/root.hpp"
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"
#include "stdlib/distributions/numerics/integrate.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

constexpr double log_constant = std::numbers::ln2 - special::log_sqrt_two_pi;

double standard_log_density(double z, double shape) {
  return log_constant - z * z / 2 + special::log_normal_cdf(shape * z);
}

Expr standard_log_density(const Expr& z, const Expr& shape) {
  return log_constant - 0.5 * square(z) + log_normal_cdf(shape * z);
}

// Owen's formula cancels in a tail, and there the density is integrated.
double standard_log_cdf(double z, double shape) {
  if (!std::isfinite(z + shape)) return z < 0 ? -infinity : z > 0 ? 0 : not_a_number;
  const double p = special::normal_cdf(z) - 2 * special::owens_t(z, shape);
  if (p > 0.999) return apply(Op::log1mexp, standard_log_cdf(-z, -shape));
  if (p > 1e-4) return std::log(p);
  const double steepness = 1 + std::abs(shape) + std::abs(z) * (1 + (shape > 0 ? shape * shape : 0));
  if (steepness > 1e7 * (1 + std::abs(shape))) return standard_log_density(z, shape) - std::log(steepness);
  return log_integral([&](double t) { return standard_log_density(z + t, shape); }, -infinity, 0, 0, 1 / steepness);
}

// Where the log density stops rising.
double standard_mode(double shape) {
  const double a = std::abs(shape);
  const auto is_past = [&](double z) {
    return z >= a * std::exp(-a * z * a * z / 2 - special::log_sqrt_two_pi - special::log_normal_cdf(a * z));
  };
  return a == 0 ? 0 : std::copysign(first_past({0, 1}, is_past), shape);
}

const Special log_cdf_special{
    "log_skew_normal_cdf",
    [](const double* x) { return standard_log_cdf(x[0], x[1]); },
    [](const Expr& f, std::size_t k) { return k == 0 ? exp(standard_log_density(f.arg(0), f.arg(1)) - f) : Expr(); },
    {-infinity, 0}};
const Special mode_special{"skew_normal_mode", [](const double* x) { return standard_mode(x[0]); }};

struct SkewNormal {
  Expr loc, scale, shape;
  static constexpr std::string_view name = "SkewNormal";
  static constexpr Traits traits{.location = "loc", .scale = "scale"};
  static constexpr std::array parameters{Parameter{"loc", Domain::real}, Parameter{"scale", Domain::positive},
                                         Parameter{"shape", Domain::real}};

  static Support support() { return {}; }
  Expr log_density(const Expr& x) const { return standard_log_density(over(x - loc, scale), shape) - log_of(scale); }
  Expr log_tail(const Expr& x, Tail tail) const {
    return call(log_cdf_special, {mirrored(tail, over(x - loc, scale)), mirrored(tail, shape)});
  }
  Moments moments() const {
    const Expr shift = std::sqrt(2 / std::numbers::pi) * shape / sqrt(1 + square(shape));
    return {loc + scale * shift, square(scale) * (1 - square(shift)), loc + scale * call(mode_special, {shape})};
  }
  static double draw(Rng& rng, double loc, double scale, double shape) {
    const double z = rng.normal();
    return loc + scale * (rng.normal() < shape * z ? z : -z);
  }
};

}  // namespace

Forms skew_normal_forms() { return {family_of<SkewNormal>()}; }

}  // namespace bmod
