#include "stdlib/conjugate/rule.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "stdlib/conjugate/beta_binomial.hpp"
#include "stdlib/conjugate/beta_negative_binomial.hpp"
#include "stdlib/conjugate/gamma_exponential.hpp"
#include "stdlib/conjugate/gamma_gamma.hpp"
#include "stdlib/conjugate/gamma_normal.hpp"
#include "stdlib/conjugate/gamma_pareto.hpp"
#include "stdlib/conjugate/gamma_poisson.hpp"
#include "stdlib/conjugate/gamma_weibull.hpp"
#include "stdlib/conjugate/pareto_uniform.hpp"
#include "stdlib/distributions/rows.hpp"

namespace bmod::conjugate {
namespace {

constexpr std::array table{
    beta_bernoulli,    beta_binomial, beta_geometric,    beta_negative_binomial, gamma_poisson,
    gamma_exponential, gamma_laplace, gamma_gamma,       gamma_inverse_gamma,    gamma_pareto,
    gamma_weibull,     gamma_normal,  gamma_half_normal, gamma_log_normal,       pareto_uniform,
};

std::string power_text(double power) {
  return power == 1 ? "as a multiple" : power == -1 ? "as a divisor" : fmt::format("to the power {:g}", power);
}

}  // namespace

std::span<const Rule> rules() { return table; }

Expr log_ordered(const Expr& a, const Expr& b) {
  return a.range().high <= b.range().low ? Expr(0.0) : select(less_equal(a, b), 0.0, -infinity);
}

Expr log_whole(const Expr& x) { return x.range().whole ? Expr(0.0) : select(equal(x, floor(x)), 0.0, -infinity); }

Matcher::Matcher(const Expr& unknown, const PriorFamily& family)
    : unknown_(unknown), family_(family), powers_(unknown), lines_({&unknown, 1}) {}

std::variant<Match, std::string> Matcher::match(const Dist& likelihood) {
  const auto is_candidate = [&](const Rule& rule) {
    return likelihood.is(rule.likelihood) && rule.kernel == family_.kernel;
  };
  const auto rule = std::ranges::find_if(table, is_candidate);
  if (rule == table.end())
    return fmt::format("has a prior that is not conjugate to the {} distribution", likelihood.name());
  for (const std::string& name : likelihood.parameter_names()) {
    if (name == rule->parameter || !depends_on(likelihood.parameter(name), unknown_)) continue;
    return fmt::format("is conjugate only in `{}`, but is in `{}` of the {}", rule->parameter, name, likelihood.name());
  }
  const Expr slot = likelihood.parameter(rule->parameter);
  if (rule->kernel == Kernel::probability) return match_probability(*rule, slot);
  const double exponent = rule->exponent_in ? rule->exponent_in(likelihood) : rule->exponent;
  if (std::isnan(exponent))
    return fmt::format("has no conjugate rule for the other parameters of the {}", likelihood.name());
  return match_multiple(*rule, slot, exponent * family_.power);
}

std::optional<std::pair<Dist, Expr>> Matcher::as_successes(const Dist& likelihood, const Expr& y) {
  const bool is_counts = likelihood.is(FamilyId::multinomial);
  if (!is_counts && !likelihood.is(FamilyId::categorical) && !likelihood.is(FamilyId::choice)) return std::nullopt;
  const Expr p = likelihood.parameter("p");
  if (family_.kernel != Kernel::probability || likelihood.args[is_counts ? 1 : 0].width != 2) return std::nullopt;
  const std::optional<Affine> total = lines_.read(row_sums(p, 2));
  if (!total || !total->offset.is_all(1) || (!total->rows.empty() && !total->coefficients.is_all(0)))
    return std::nullopt;
  if (is_counts) {
    const Expr n = likelihood.parameter("n");
    if (!equal(row_sums(y, 2), n).is_all(1)) return std::nullopt;
    return std::pair(make_dist(FamilyId::binomial, {n, column(p, 2, 0)}, likelihood.count), column(y, 2, 0));
  }
  const Expr values = likelihood.parameter("values"), is_first = equal(y, element(values, 0));
  if (!either(is_first, equal(y, element(values, 1))).is_all(1)) return std::nullopt;
  return std::pair(make_dist(FamilyId::bernoulli, {column(p, 2, 0)}, likelihood.count), is_first);
}

std::variant<Match, std::string> Matcher::match_probability(const Rule& rule, const Expr& p) {
  const std::optional<Affine> line = lines_.read(p);
  if (!line || line->rows != consecutive(p.size())) return "is transformed in the probability";
  const Expr flipped = equal(line->offset, 1);
  if (!either(flipped, equal(line->offset, 0)).is_all(1)) return "is shifted in the probability";
  if (!equal(line->coefficients, 1 - 2 * flipped).is_all(1)) return "is scaled in the probability";
  return Match{.rule = &rule, .flipped = flipped, .columns = line->columns};
}

std::variant<Match, std::string> Matcher::match_multiple(const Rule& rule, const Expr& slot, double exponent) {
  const std::optional<PowerLaw> law = powers_.read(slot);
  if (!law) {
    const std::optional<SparseAffine> line = lines_.read_sparse(slot);
    const std::string_view fault = !line                    ? "is transformed"
                                   : line->offset.is_all(0) ? "has its elements added up"
                                                            : "is shifted";
    return fmt::format("{} in the {}", fault, rule.parameter);
  }
  if (std::abs(law->power - exponent) > 1e-14) {
    return fmt::format("would be conjugate {}, but enters {} in the {}", power_text(exponent), power_text(law->power),
                       rule.parameter);
  }
  if (law->coefficients.known() && law->coefficients.range().low < 0)
    return fmt::format("is negated in the {}", rule.parameter);
  return Match{.rule = &rule, .multiplier = law->coefficients, .columns = law->columns};
}

}  // namespace bmod::conjugate
