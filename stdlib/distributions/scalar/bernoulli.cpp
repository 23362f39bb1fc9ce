// P(X = 1) = p, and otherwise X is 0.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct Bernoulli {
  Chance chance;
  static constexpr std::string_view name = "Bernoulli";
  static constexpr Traits traits{.id = FamilyId::bernoulli};
  static constexpr std::array parameters{Parameter{"p", Domain::probability}};
  static constexpr Textbook textbook{
      .density = "p^x (1 - p)^(1 - x)",
      .mean = "p",
      .variance = "p (1 - p)",
  };

  explicit Bernoulli(const Expr& p) : chance(Chance::of(p)) {}
  explicit Bernoulli(Chance chance) : chance(std::move(chance)) {}

  static Support support() { return integers_between(0, 1); }
  Expr log_density(const Expr& x) const {
    if (chance.logit) return -softplus((x.known() && !x->holds_nan ? select(x, -1.0, 1.0) : 1 - 2 * x) * chance.logit);
    if (const Expr probit = probit_within(chance.p)) return log_normal_cdf((2 * x - 1) * probit);
    const bool one_log_is_cheaper =
        !chance.p.known() && chance.p.size() > 1 && chance.p->kind != Kind::gather && !has_log_complement(chance.p);
    return one_log_is_cheaper ? log(select(x, chance.p, chance.q))
                              : select(x, log_of(chance.p), log_complement(chance.p));
  }
  Expr log_tail(const Expr& /*x*/, Tail tail) const { return log_density(tail == Tail::lower ? 0 : 1); }
  Expr quantile(const Expr& q) const { return less(chance.q, q * (1 - 1e-15)); }
  Moments moments() const { return {chance.p, chance.p * chance.q, less(0.5, chance.p)}; }
  static double draw(Rng& rng, double p) { return rng.uniform() < p; }
  Expr other_parameter(std::string_view other) const { return chance.parameter(other); }
};

struct BernoulliByLogit : Bernoulli {
  using Positional = Bernoulli;
  static constexpr std::array parameters{Parameter{"logit", Domain::extended}};

  explicit BernoulliByLogit(const Expr& logit) : Bernoulli(Chance::of_logit(logit)) {}
  static double draw(Rng& rng, double logit) { return Bernoulli::draw(rng, apply(Op::inv_logit, logit)); }
};

}  // namespace

Forms bernoulli_forms() { return {family_of<Bernoulli>(), family_of<BernoulliByLogit>()}; }

}  // namespace bmod
