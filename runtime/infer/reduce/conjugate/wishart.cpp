// Σ ~ InverseWishart(ν, Ψ),  y ~ MvNormal(μ, c·Σ)   ⇒   Σ | y ~ InverseWishart(ν + n, Ψ + Σ(y − μ)(y − μ)ᵀ/c)
// A precision Σ⁻¹ is Wishart(ν, Ψ⁻¹), with the same update.
#include <numbers>

#include "runtime/infer/reduce/conjugate/steps.hpp"
#include "runtime/infer/reduce/conjugate/working.hpp"
#include "stdlib/conjugate/rule.hpp"
#include "stdlib/distributions/multivariate/matrices.hpp"
#include "stdlib/distributions/parametric.hpp"

namespace bmod::conjugate {
namespace {

// log Γ_d(ν/2) − (ν/2) log|Ψ|, less a constant.
Expr log_mass(const Expr& df, const Expr& scale, std::size_t d) {
  const Index steps = consecutive(d);
  return sum(lgamma((df - Expr(std::vector<double>(steps.begin(), steps.end()))) / 2)) -
         df * sum(log(diagonal(cholesky(scale, d), d)));
}

Expr each_row(const Expr& row, std::size_t size) { return tile(row, size / row.size()); }

// The matrix that an MvNormal's covariance, or else its precision, is a multiple of, and the covariance's multiplier.
struct SharedMatrix {
  Expr base, multiplier;
  bool is_precision = false;
};

Expr covariance_multiplier(const Dist& dist, const Expr& base, bool is_precision) {
  const Expr matrix = dist.parameter(is_precision ? "precision" : "cov");
  const Expr multiple = matrix.key() == dist.args[1].value.key() ? multiple_of(matrix, base) : Expr();
  return multiple && is_precision ? 1 / multiple : multiple;
}

std::optional<SharedMatrix> shared_matrix(const Ledger& ledger, const Dist& dist) {
  for (const std::size_t k : ledger.mentioned_in(dist.expressions())) {
    const Unknown& matrix = ledger.unknown(k);
    if (matrix.prior.support().kind != Support::Kind::covariance) continue;
    for (const bool is_precision : {false, true}) {
      const Expr multiplier = covariance_multiplier(dist, matrix.node, is_precision);
      if (multiplier && multiplier.known()) return SharedMatrix{matrix.node, multiplier, is_precision};
    }
  }
  return std::nullopt;
}

Dist with_mean(Dist dist, const Expr& mean) {
  dist.args[0] = {mean, dist.width};
  return dist;
}

// The sufficient statistics of the uses so far.
struct Scatter {
  Expr matrix = 0.0, count = 0.0, log_constant = 0.0;
};

Outcome add_scatter(const Unknown& unknown, bool is_precision, const Use& use, Scatter& scatter) {
  if (!use.is_observation() || use.weight.size() > 1) return refusal_in_formula(unknown, use);
  const Dist& dist = use.term.dist;
  const bool is_plain =
      dist.is(FamilyId::mv_normal) && unknown.prior.count == 1 && !depends_on(dist.parameter("mean"), unknown.node);
  const Expr c = is_plain ? covariance_multiplier(dist, unknown.node, is_precision) : Expr();
  const std::size_t d = dist.width;
  if (!c || d * d != unknown.node.size()) {
    const std::string_view role = is_precision ? "precision" : "covariance";
    return refusal_at(unknown, fmt::format("is not the {} of an MvNormal in the distribution", role), use);
  }
  const Expr deviations = use.term.value - each_row(dist.parameter("mean"), dist.size());
  const Expr products =
      matmul(deviations, deviations, {.rows = d, .inner = dist.count, .columns = d, .transpose_left = true});
  const Expr rows = use.weight * static_cast<double>(dist.count);
  scatter.matrix = scatter.matrix + use.weight / c * products;
  scatter.count = scatter.count + rows;
  scatter.log_constant = scatter.log_constant - rows * (static_cast<double>(d) / 2) * log(std::numbers::pi * c);
  return std::nullopt;
}

}  // namespace

Expr multiple_of(const Expr& matrix, const Expr& base) {
  const std::optional<PowerLaw> law = matrix.size() == base.size() ? PowerLawReader(base).read(matrix) : std::nullopt;
  if (!law || law->power != 1 || law->columns != consecutive(base.size())) return {};
  const Expr first = element(law->coefficients, 0);
  return broadcast(first, base.size()).key() == law->coefficients.key() ? first : Expr();
}

Outcome collapse_wishart(Ledger& ledger, std::size_t k) {
  const Unknown& unknown = ledger.unknown(k);
  const bool is_precision = unknown.prior.is(FamilyId::wishart);
  std::vector<Use> uses;
  Scatter scatter;
  for (const std::size_t id : ledger.uses_of(k)) {
    if (Outcome refusal = ledger.check_owner(k, id)) return refusal;
    if (Outcome refusal = add_scatter(unknown, is_precision, uses.emplace_back(ledger.use(id)), scatter))
      return refusal;
  }
  const std::size_t d = side_of(unknown.prior.width);
  const Expr df = unknown.prior.parameter("df"), declared = unknown.prior.parameter("scale");
  const Expr scale = is_precision ? inverse_of(declared, d) : declared, updated = scale + scatter.matrix;
  const Dist posterior = make_dist(
      unknown.prior.traits().id,
      {DistArgument{df + scatter.count}, DistArgument{is_precision ? inverse_of(updated, d) : updated, d * d}}, 1,
      d * d);

  const Expr log_marginal = scatter.log_constant + log_mass(df + scatter.count, updated, d) - log_mass(df, scale, d);
  conclude(ledger, k, std::move(uses), posterior, log_marginal, [=](Sections& out) {
    using notation::math;
    const auto formula = [&](std::string_view what, std::string_view of_precision, std::string_view of_covariance) {
      return math(out.density_of(what) + " ∝ " +
                  notation::filled(is_precision ? of_precision : of_covariance,
                                   {{"x", out.x}, {"d", show(static_cast<double>(d))}}));
    };
    out.prior.push_back(formula("x", "det(x)^((df - d - 1) / 2) exp(-trace(scale^(-1) x) / 2)",
                                "det(x)^(-(df + d + 1) / 2) exp(-trace(scale x^(-1)) / 2)"));
    out.likelihood.push_back(
        formula("y | x", "det(x)^(n / 2) exp(-trace(S x) / 2)", "det(x)^(-n / 2) exp(-trace(S x^(-1)) / 2)") + ",");
    out.likelihood.push_back(fmt::format(
        "where {}, and {} sums the products of the deviations.", math(notation::equation({"n", show(scatter.count)})),
        math(notation::equation({"S", scatter.matrix.known() ? show(scatter.matrix, d) : ""}))));
    const std::string_view matrix = is_precision ? "scale^(-1)" : "scale";
    out.update = {fmt::format("The powers add, and so do the traces: {},", math("df = " + show_sum(df, scatter.count))),
                  updated.known()
                      ? fmt::format("and {}.", math(fmt::format("{} = {}", matrix, show_sum(scale, scatter.matrix, d))))
                      : fmt::format("and {} is added to {}.", math("S"), math(matrix))};
  });
  return std::nullopt;
}

// p(y | Σ) = p(y | μ, Σ) p(μ | Σ) / p(μ | y, Σ) at any μ. At the posterior mean, which is free of Σ, all three are
// MvNormal likelihoods for Σ, the last with weight −1.
bool collapse_shared_covariance_mean(Ledger& ledger, std::size_t k) {
  const Unknown& unknown = ledger.unknown(k);
  const Dist& prior = unknown.prior;
  const auto shared = prior.is(FamilyId::mv_normal) && prior.count == 1 ? shared_matrix(ledger, prior) : std::nullopt;
  if (!shared || !prior.parameter("mean").known()) return false;
  const std::size_t d = prior.width;
  std::vector<Use> uses;
  Expr added = 0.0, pull = 0.0;
  for (const std::size_t id : ledger.uses_of(k)) {
    const Use& use = uses.emplace_back(ledger.use(id));
    const Dist& dist = use.term.dist;
    if (!use.is_observation() || use.owner || !use.weight.is_all(1) || !dist.is(FamilyId::mv_normal) || dist.width != d)
      return false;
    const Expr c = covariance_multiplier(dist, shared->base, shared->is_precision), mean = dist.parameter("mean");
    if (!c || !c.known() || mean.key() != each_row(unknown.node, mean.size()).key()) return false;
    added = added + static_cast<double>(dist.count) / c;
    pull = pull + sum(transpose(use.term.value - each_row(prior.parameter("mean"), dist.size()), dist.count, d), d) / c;
  }
  const Expr weight = 1 / shared->multiplier, centre = broadcast(prior.parameter("mean") + pull / (weight + added), d);
  const Expr tighter = shared->is_precision ? shared->base * (weight + added) : shared->base / (weight + added);
  Dist posterior = with_mean(prior, centre);
  posterior.args[1].value = tighter;

  const auto at_centre = [&](Use use) {
    use.term.dist = with_mean(use.term.dist, centre);
    return use;
  };
  for (const Use& use : uses) ledger.add(at_centre(use));
  ledger.add(at_centre({term_about(unknown, Term::Kind::observation, broadcast(prior.parameter("mean"), d))}));
  ledger.add(
      {.term = {.value = centre, .dist = posterior, .name = unknown.name, .span = unknown.span}, .weight = -1.0});
  conclude(ledger, k, std::move(uses), posterior, {}, [=](Sections& out) {
    out.update = {fmt::format("The prior is worth {} of the observations, so there are {} in all.",
                              notation::math(show(weight)), notation::math(show_sum(weight, added))),
                  fmt::format("The mean of them all is {}, and its covariance is that of one over {}.",
                              notation::math(show(centre)), notation::math(show(weight + added)))};
  });
  return true;
}

}  // namespace bmod::conjugate
