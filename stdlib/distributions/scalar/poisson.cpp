// A count of independent events.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct Poisson {
  Expr rate, log_rate;
  static constexpr std::string_view name = "Poisson";
  static constexpr Traits traits{.id = FamilyId::poisson};
  static constexpr std::array parameters{Parameter{"rate", Domain::nonnegative}};
  static constexpr Textbook textbook{
      .density = "rate^x exp(-rate) / x!",
      .mean = "rate",
      .variance = "rate",
  };

  explicit Poisson(const Expr& rate) : Poisson(rate, log_of(rate)) {}
  Poisson(Expr rate, Expr log_rate) : rate(std::move(rate)), log_rate(std::move(log_rate)) {}

  static Support support() { return integers_between(0, infinity); }
  Expr log_density(const Expr& x) const {
    if (is_large(x, rate) || is_large(rate, x)) return log_gamma_density(x + 1, rate);
    return times_or_zero(x, log_rate) - rate - lgamma(x + 1);
  }
  Expr log_tail(const Expr& x, Tail tail) const { return log_gamma_tail(x + 1, rate, opposite(tail)); }
  Moments moments() const { return {rate, rate, floor(rate)}; }
  static double draw(Rng& rng, double rate) { return rng.poisson(rate); }
  Expr other_parameter(std::string_view other) const {
    return other == "rate" ? rate : other == "log_rate" ? log_rate : Expr();
  }
};

struct PoissonByLog : Poisson {
  using Positional = Poisson;
  static constexpr std::array parameters{Parameter{"log_rate", Domain::logarithm}};

  explicit PoissonByLog(const Expr& log_rate) : Poisson(exp(log_rate), log_rate) {}
  static double draw(Rng& rng, double log_rate) { return rng.poisson(std::exp(log_rate)); }
};

}  // namespace

Forms poisson_forms() { return {family_of<Poisson>(), family_of<PoissonByLog>()}; }

}  // namespace bmod
