#include "runtime/infer/reduce/gaussian/residuals.hpp"

#include <algorithm>

#include "lang/graph/elements.hpp"
#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/power_law.hpp"
#include "lang/numeric/special.hpp"
#include "stdlib/distributions/family.hpp"

namespace bmod::conjugate {
namespace {

// sqrt(10 * v) and 2 * sqrt(v) have one base.
std::optional<ScaleFactors> as_power(const Expr& scale) {
  const std::vector<Expr> unknowns = unknowns_in(scale);
  if (unknowns.size() != 1 || unknowns[0].range().low < 0) return std::nullopt;
  const std::optional<PowerLaw> law = PowerLawReader(unknowns[0]).read(scale);
  if (!law) return std::nullopt;
  const Expr base = law->power == -0.5 ? 1 / sqrt(unknowns[0]) : pow(unknowns[0], law->power);
  return ScaleFactors{law->coefficients, base, law->columns};
}

// The members of an MvNormal, each made independent by the inverse of its Cholesky factor.
Residuals whitened(const Term& term) {
  const std::size_t count = term.dist.count, width = term.dist.width, cells = width * width;
  const Expr mean = term.dist.location();
  const Expr deviations = tile(mean, term.value.size() / mean.size()) - term.value;
  Expr lower = term.dist.scale(), sd = 1.0;
  if (const auto factors = lower.known() ? std::nullopt : as_power(lower); factors && factors->elements.size() == 1) {
    lower = factors->multipliers;
    sd = element(factors->base, factors->elements[0]);
  }
  const double cost = lower.known() ? 0 : static_cast<double>(lower.size() * width) / 2;
  if (lower.size() == cells) {
    const Expr log_determinant = sum(log(diagonal(lower, width)));
    return {trisolve(lower, transpose(deviations, count, width), width), sd,
            -static_cast<double>(count) * log_determinant, cost};
  }
  std::vector<Expr> values, pivots;
  for (std::size_t i = 0; i < count; ++i) {
    const Expr own = slice(lower, i * cells, cells);
    values.push_back(trisolve(own, slice(deviations, i * width, width), width));
    pivots.push_back(diagonal(own, width));
  }
  return {concat(std::move(values)), sd, -sum(log(concat(std::move(pivots)))), cost};
}

}  // namespace

bool is_normal_field(const Dist& dist) {
  return dist.traits().is_joint && dist.family->squares(dist, broadcast(0.0, dist.size()));
}

bool has_residuals(const Use& use) {
  return use.is_observation() && use.weight.is_all(1) &&
         (use.term.dist.traits().is_gaussian || is_normal_field(use.term.dist));
}

Expr observed_value(const Term& term) { return term.dist.traits().on_log_scale ? log(term.value) : term.value; }

Residuals residuals_of(const Term& term) {
  if (const std::optional<Squares> squares = term.dist.family->squares(term.dist, term.value)) {
    const Expr each = broadcast(log(squares->sd) + special::log_sqrt_two_pi, squares->values.size());
    return {squares->values, squares->sd, sum(squares->log_constant) + sum(each)};
  }
  if (term.dist.traits().is_joint) return whitened(term);
  const Expr value = observed_value(term);
  return {term.dist.location() - value, term.dist.scale(), term.dist.traits().on_log_scale ? -sum(value) : 0.0};
}

bool is_tall(const Expr& values, std::size_t columns) {
  constexpr std::size_t least_rows = 1 << 12, most_nodes = 200, most_columns = 200;
  if (values.size() <= least_rows || columns > most_columns) return false;
  // The rows of a scan cannot be had apart from those before them.
  const std::vector<Expr> nodes = topological({&values, 1});
  return nodes.size() <= most_nodes &&
         std::ranges::none_of(nodes, [](const Expr& node) { return as_scan(node) != nullptr; });
}

bool looks_affine(AffineReader& reader, const Expr& values) {
  constexpr std::size_t sampled = 256;
  if (!is_tall(values, 0)) return reader.accepts(values);
  Index rows = consecutive(sampled);
  for (std::uint32_t& row : rows) row = row * (values.size() - 1) / (sampled - 1);
  return reader.accepts(narrow(values, rows));
}

ScaleFactors factor_scale(const Expr& scale) {
  if (scale.known()) return {scale};
  if (std::optional<ScaleFactors> factors = as_power(scale)) return *factors;
  ScaleFactors factors{.base = scale};
  if (scale.is(Op::multiply) || scale.is(Op::divide)) {
    const std::size_t known = scale.is(Op::multiply) && scale.arg(0).known() ? 0 : 1;
    if (scale.arg(known).known() && scale.arg(known).range().low > 0) {
      factors = {scale.is(Op::divide) ? 1 / scale.arg(known) : scale.arg(known), scale.arg(1 - known)};
    }
  }
  const bool is_gather = factors.base->kind == Kind::gather;
  factors.elements = is_gather ? *factors.base->index : consecutive(factors.base.size());
  if (is_gather) factors.base = Expr(factors.base.arg(0));
  return factors;
}

}  // namespace bmod::conjugate
