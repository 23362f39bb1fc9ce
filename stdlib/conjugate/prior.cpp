#include "stdlib/conjugate/prior.hpp"

#include <utility>

#include "lang/graph/special.hpp"

namespace bmod::conjugate {
namespace {

Expr gamma_log_mass(const Pair& p) { return lgamma(p.first) - p.first * log(p.second); }

Expr gamma_log_mass_gain(const Pair& p, const Pair& s) {
  return log_rising(p.first, s.first) - p.first * log1p(s.second / p.second) - s.first * log(p.second + s.second);
}

std::optional<Pair> gamma_from_terms(const LogTerms& terms) {
  if (!terms.of_inverse.is_all(0) || !terms.of_log_complement.is_all(0)) return std::nullopt;
  return Pair{terms.of_log, -terms.of_value};
}

std::optional<Pair> inverse_gamma_from_terms(const LogTerms& terms) {
  if (!terms.of_value.is_all(0) || !terms.of_log_complement.is_all(0)) return std::nullopt;
  return Pair{-terms.of_log, -terms.of_inverse};
}

Expr beta_log_mass(const Pair& p) { return lbeta(p.first, p.second); }

Expr beta_log_mass_gain(const Pair& p, const Pair& s) {
  return log_rising(p.first, s.first) + log_rising(p.second, s.second) -
         log_rising(p.first + p.second, s.first + s.second);
}

std::optional<Pair> beta_from_terms(const LogTerms& terms) {
  if (!terms.of_value.is_all(0) || !terms.of_inverse.is_all(0)) return std::nullopt;
  return Pair{terms.of_log, terms.of_log_complement};
}

Expr pareto_log_mass(const Pair& p) { return -log(p.first) - p.first * log(p.second); }

Expr pareto_log_mass_gain(const Pair& p, const Pair& s) {
  return pareto_log_mass({p.first + s.first, max(p.second, s.second)}) - pareto_log_mass(p);
}

std::optional<Pair> pareto_from_terms(const LogTerms& terms) {
  if (!terms.of_value.is_all(0) || !terms.of_inverse.is_all(0) || !terms.of_log_complement.is_all(0))
    return std::nullopt;
  return Pair{-terms.of_log, 0.0};
}

constexpr KernelFormulas beta_formulas{
    .prior = "x^(first - 1) (1 - x)^(second - 1)",
    .likelihood = "x^first (1 - x)^second",
    .mass = "B(first, second)",
    .log_likelihood = "first log(x) + second log(1 - x)",
    .slope = "first / x - second / (1 - x)",
    .maximum = "first / (first + second)",
};

constexpr KernelFormulas gamma_formulas{
    .prior = "x^(first - 1) exp(-second x)",
    .likelihood = "x^first exp(-second x)",
    .mass = "Γ(first) / second^first",
    .log_likelihood = "first log(x) - second x",
    .slope = "first / x - second",
    .maximum = "first / second",
};

constexpr KernelFormulas inverse_gamma_formulas{
    .prior = "x^(-first - 1) exp(-second / x)",
    .likelihood = "x^(-first) exp(-second / x)",
    .mass = gamma_formulas.mass,
    .log_likelihood = "-first log(x) - second / x",
    .slope = "-first / x + second / x^2",
    .maximum = "second / first",
};

constexpr KernelFormulas pareto_formulas{
    .prior = "x^(-first - 1) I(x ≥ second)",
    .likelihood = "x^(-first) I(x ≥ second)",
    .mass = "1 / (first second^first)",
    .maximum = "second",
};

constexpr std::array families{
    PriorFamily{FamilyId::beta,
                "Beta",
                {"alpha", "beta"},
                Kernel::probability,
                1,
                1,
                {1, 1},
                beta_log_mass,
                beta_log_mass_gain,
                beta_from_terms,
                beta_formulas},
    PriorFamily{FamilyId::gamma,
                "Gamma",
                {"shape", "rate"},
                Kernel::rate,
                1,
                infinity,
                {1, 0},
                gamma_log_mass,
                gamma_log_mass_gain,
                gamma_from_terms,
                gamma_formulas},
    PriorFamily{FamilyId::inverse_gamma,
                "InverseGamma",
                {"shape", "scale"},
                Kernel::rate,
                -1,
                infinity,
                {-1, 0},
                gamma_log_mass,
                gamma_log_mass_gain,
                inverse_gamma_from_terms,
                inverse_gamma_formulas},
    PriorFamily{FamilyId::pareto,
                "Pareto",
                {"shape", "minimum"},
                Kernel::upper_end,
                1,
                infinity,
                {-1, 0},
                pareto_log_mass,
                pareto_log_mass_gain,
                pareto_from_terms,
                pareto_formulas},
};

std::optional<Pair> parameters_in(const Dist& dist, const PriorFamily& family) {
  if (dist.is(family.id)) return Pair{dist.parameter(family.parameters[0]), dist.parameter(family.parameters[1])};
  if (family.id != FamilyId::gamma) return std::nullopt;
  if (dist.is(FamilyId::exponential)) return Pair{1.0, dist.parameter("rate")};
  if (dist.is(FamilyId::chi_squared)) return Pair{dist.parameter("df") / 2, 0.5};
  return std::nullopt;
}

std::optional<Prior> read_flat(const Dist& dist, const PriorFamily& family) {
  const Support support = dist.support();
  if (support.kind != Support::Kind::real || !support.lower.known() || !support.upper.known()) return std::nullopt;
  if (support.lower.range().low < 0 || support.upper.range().high > family.upper) return std::nullopt;
  Prior prior{&family, {family.flat[0], family.flat[1]}, support.lower, support.upper, true};
  if (dist.is(FamilyId::uniform)) prior.log_constant = -log(support.upper - support.lower);
  if (family.kernel == Kernel::upper_end) prior.parameters.second = std::exchange(prior.lower, 0.0);
  prior.is_flat = family.kernel != Kernel::probability;  // Beta(1, 1) is a member like any other
  return prior;
}

std::optional<Prior> read_truncated(const Dist& dist, const PriorFamily& family) {
  const Dist& base = dist.parts[0];
  std::optional<Prior> prior = base.is_normalised() && dist.known() ? read_prior(base, family) : std::nullopt;
  if (!prior) return std::nullopt;
  prior->lower = max(prior->lower, dist.parameter("lower"));
  prior->upper = min(prior->upper, dist.parameter("upper"));
  prior->log_constant = prior->log_constant - log_mass_between(base, prior->lower, prior->upper);
  return prior;
}

}  // namespace

Pair PriorFamily::updated(const Pair& prior, const Pair& statistics) const {
  return {prior.first + statistics.first,
          kernel == Kernel::upper_end ? max(prior.second, statistics.second) : prior.second + statistics.second};
}

Dist PriorFamily::member(const Pair& values, std::size_t count) const {
  if (kernel == Kernel::upper_end) return make_dist(id, {values.second, values.first}, count);
  return make_dist(id, {values.first, values.second}, count);
}

std::span<const PriorFamily> prior_families() { return families; }

std::optional<Prior> read_prior(const Dist& dist, const PriorFamily& family) {
  if (dist.width != 1) return std::nullopt;
  if (dist.is(FamilyId::truncated)) return read_truncated(dist, family);
  if (dist.traits().is_flat || dist.is(FamilyId::log_density)) return read_flat(dist, family);
  const std::optional<Pair> parameters = parameters_in(dist, family);
  return parameters ? std::optional(Prior{&family, *parameters, 0.0, family.upper}) : std::nullopt;
}

}  // namespace bmod::conjugate
