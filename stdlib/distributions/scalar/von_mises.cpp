// p(x) = exp(concentration cos(x - loc)) / (2 pi I0(concentration)). The density is periodic; all else takes x to
// lie within pi of loc.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"
#include "stdlib/distributions/numerics/integrate.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

using std::numbers::pi;

double log_normaliser(double concentration) { return std::log(2 * pi * special::scaled_bessel_i(0, concentration)); }

// Less the log normaliser; the sine keeps the digits that cos(angle) - 1 would lose.
double log_height(double angle, double concentration) {
  return -2 * (concentration * std::pow(std::sin(angle / 2), 2));
}

double log_circular_cdf(double angle, double concentration) {
  if (!(std::abs(angle) < pi && concentration >= 0)) return angle <= -pi ? -infinity : angle >= pi ? 0 : not_a_number;
  if (angle > 0) return apply(Op::log1mexp, log_circular_cdf(-angle, concentration));
  const double step = 1 / (1 + std::sqrt(concentration) + concentration * std::sin(-angle));
  return log_integral([&](double t) { return log_height(t, concentration); }, -pi, angle, 0, step) -
         log_normaliser(concentration);
}

double variance_of_angle(double concentration) {
  const BatchFunction integrand = [&](std::vector<double> angles) {
    for (double& t : angles) t = t * t * std::exp(log_height(t, concentration));
    return angles;
  };
  if (!(concentration >= 0 && concentration < infinity)) return not_a_number;
  return 2 * integrate_outward(integrand, 0, pi, 1 / std::sqrt(1 + concentration)) *
         std::exp(-log_normaliser(concentration));
}

const Special normaliser_slope{"von_mises_normaliser_slope", [](const double* x) {
                                 return special::scaled_bessel_i(1, x[0]) / special::scaled_bessel_i(0, x[0]) - 1;
                               }};
const Special normaliser_special{"von_mises_normaliser", [](const double* x) { return log_normaliser(x[0]); },
                                 [](const Expr& f, std::size_t) { return call(normaliser_slope, f->args); }};
const Special circular_cdf_special{
    "log_von_mises_cdf", [](const double* x) { return log_circular_cdf(x[0], x[1]); }, nullptr, {-infinity, 0}};
const Special variance_special{
    "von_mises_variance", [](const double* x) { return variance_of_angle(x[0]); }, nullptr, {0, infinity}};

struct VonMises {
  Expr loc, concentration;
  static constexpr std::string_view name = "VonMises";
  static constexpr std::array parameters{Parameter{"loc", Domain::real},
                                         Parameter{"concentration", Domain::nonnegative}};

  static constexpr bool is_periodic = true;

  Support support() const { return reals_between(loc - pi, loc + pi); }
  Expr log_density(const Expr& x) const {
    return (-2 * concentration) * square(sin(0.5 * (x - loc))) - call(normaliser_special, {concentration});
  }
  Expr log_tail(const Expr& x, Tail tail) const {
    return call(circular_cdf_special, {mirrored(tail, x - loc), concentration});
  }
  Moments moments() const { return {loc, call(variance_special, {concentration}), loc}; }
  static double draw(Rng& rng, double loc, double concentration) {
    // Since |sin(t / 2)| >= |t| / pi, a Normal covers the density; for a wide one a Uniform does better.
    const bool narrow = concentration > 1;
    while (true) {
      const double angle = narrow ? pi / 2 * rng.normal() / std::sqrt(concentration) : pi * (2 * rng.uniform() - 1);
      const double log_cover = narrow ? -2 * (concentration * std::pow(angle / pi, 2)) : 0;
      if (std::abs(angle) <= pi && rng.exponential() >= log_cover - log_height(angle, concentration))
        return loc + angle;
    }
  }
};

}  // namespace

Forms von_mises_forms() { return {family_of<VonMises>()}; }

}  // namespace bmod
