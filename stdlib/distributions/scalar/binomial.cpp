// The successes in n independent trials.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct Binomial {
  Expr n;
  Chance chance;
  static constexpr std::string_view name = "Binomial";
  static constexpr Traits traits{.id = FamilyId::binomial};
  static constexpr std::array parameters{Parameter{"n", Domain::count}, Parameter{"p", Domain::probability}};
  static constexpr Textbook textbook{
      .density = "choose(n, x) p^x (1 - p)^(n - x)",
      .mean = "n p",
      .variance = "n p (1 - p)",
  };

  Binomial(Expr n, const Expr& p) : Binomial(std::move(n), Chance::of(p)) {}
  Binomial(Expr n, Chance chance) : n(std::move(n)), chance(std::move(chance)) {}

  Support support() const { return integers_between(0, n); }
  Expr log_density(const Expr& x) const {
    const Expr textbook = lchoose(n, x) + chance.log_weight(x, n - x);
    if (!is_large(n, x.known() ? chance.p : x)) return textbook;
    return select(less(1e-300, chance.p * chance.q), log_binomial_mass(x, n, chance.p, chance.q), textbook);
  }
  Expr log_tail(const Expr& x, Tail tail) const {
    return log_beta_tail(x + 1, n - x, chance.p, chance.q, opposite(tail));
  }
  Moments moments() const { return {n * chance.p, n * chance.p * chance.q, min(floor((n + 1) * chance.p), n)}; }
  static double draw(Rng& rng, double n, double p) { return rng.binomial(n, p); }
  Expr other_parameter(std::string_view other) const { return chance.parameter(other); }
};

struct BinomialByLogit : Binomial {
  using Positional = Binomial;
  static constexpr std::array parameters{Parameter{"n", Domain::count}, Parameter{"logit", Domain::extended}};

  BinomialByLogit(Expr n, const Expr& logit) : Binomial(std::move(n), Chance::of_logit(logit)) {}
  static double draw(Rng& rng, double n, double logit) { return rng.binomial(n, apply(Op::inv_logit, logit)); }
};

}  // namespace

Forms binomial_forms() { return {family_of<Binomial>(), family_of<BinomialByLogit>()}; }

}  // namespace bmod
