// The successes among draws without replacement.
#include "lang/base/interrupt.hpp"
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"
#include "stdlib/distributions/numerics/integrate.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

double peak_of(double population, double successes, double draws) {
  return std::floor((draws + 1) * (successes + 1) / (population + 2));
}

// A ratio of Binomial masses, which holds for any chance; at this one none of them is far in a tail.
MassFunction hypergeometric_masses(double population, double successes, double draws) {
  const double p = (draws + 0.5) / (population + 1), q = (population - draws + 0.5) / (population + 1);
  const double log_total = special::log_binomial_mass(draws, population, p, q);
  const auto log_mass = [=](double k) {
    return special::log_binomial_mass(k, successes, p, q) +
           special::log_binomial_mass(draws - k, population - successes, p, q) - log_total;
  };
  return {log_mass, std::max(0.0, draws + successes - population), std::min(draws, successes),
          peak_of(population, successes, draws)};
}

const MassSpecials hypergeometric_specials =
    MassSpecials::of<hypergeometric_masses>("hypergeometric_mass", "hypergeometric_cdf", "hypergeometric_sf");

struct Hypergeometric {
  Expr population, successes, draws;
  static constexpr std::string_view name = "Hypergeometric";
  static constexpr std::array parameters{Parameter{"population", Domain::count}, Parameter{"successes", Domain::count},
                                         Parameter{"draws", Domain::count}};
  static constexpr Textbook textbook{
      .density = "choose(successes, x) choose(population - successes, draws - x) / choose(population, draws)",
      .mean = "draws successes / population",
  };

  Requirement requirement() const {
    return {both(surely_ordered(successes, population), surely_ordered(draws, population)),
            "`successes` and `draws` must be at most `population`"};
  }
  Support support() const { return integers_between(max(draws + successes - population, 0), min(draws, successes)); }
  Expr log_density(const Expr& x) const {
    return call(hypergeometric_specials.log_mass, {x, population, successes, draws});
  }
  Expr log_tail(const Expr& x, Tail tail) const {
    return call(hypergeometric_specials.log_tail(tail), {x, population, successes, draws});
  }
  Moments moments() const {
    const Expr share = successes / max(population, 1);
    return {draws * share, draws * share * (1 - share) * (population - draws) / max(population - 1, 1),
            floor((draws + 1) * (successes + 1) / (population + 2))};
  }
  static double draw(Rng& rng, double population, double successes, double draws) {
    if (successes > population || draws > population) return not_a_number;
    // Inversion, outward from the mode, takes about as many steps as the standard deviation.
    const MassFunction law = hypergeometric_masses(population, successes, draws);
    const auto rise = [&](double k) {
      return (successes - k) * (draws - k) / ((k + 1) * (population - successes - draws + k + 1));
    };
    double low = law.peak, high = low, low_mass = std::exp(law.log_mass(low)), high_mass = low_mass;
    double left = rng.uniform() - low_mass;
    while (left > 0 && low_mass + high_mass > 1e-20) {
      poll_interrupt();
      high_mass = high < law.last ? high_mass * rise(high++) : 0;
      if ((left -= high_mass) <= 0) return high;
      low_mass = low > law.first ? low_mass / rise(--low) : 0;
      if ((left -= low_mass) <= 0) return low;
    }
    return law.peak;
  }
};

}  // namespace

Forms hypergeometric_forms() { return {family_of<Hypergeometric>()}; }

}  // namespace bmod
