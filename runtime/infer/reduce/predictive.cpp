#include "runtime/infer/reduce/predictive.hpp"

#include <algorithm>

#include "runtime/infer/reduce/conjugate/steps.hpp"
#include "stdlib/conjugate/rule.hpp"
#include "stdlib/distributions/parametric.hpp"

namespace bmod {
namespace {

using namespace conjugate;

Expr at_columns(const Expr& parameter, const Index& columns) {
  return parameter.size() == 1 ? parameter : gather(parameter, columns);
}

std::optional<Dist> over_scalar(const Dist& child, const Unknown& parent, const PriorFamily& family) {
  const std::optional<Prior> prior = parent.prior.is_normalised() ? read_prior(parent.prior, family) : std::nullopt;
  if (!prior || prior->is_flat || prior->is_truncated()) return std::nullopt;
  const auto found = Matcher(parent.node, family).match(child);
  const Match* match = std::get_if<Match>(&found);
  if (!match || !match->rule->predictive) return std::nullopt;
  const Expr first = at_columns(prior->parameters.first, match->columns),
             second = at_columns(prior->parameters.second, match->columns);
  return match->rule->predictive(child, {select(match->flipped, second, first), select(match->flipped, first, second)},
                                 match->multiplier);
}

std::optional<Dist> over_normal(const Dist& child, const Unknown& parent) {
  if (!child.traits().is_gaussian || child.traits().is_joint) return std::nullopt;
  const Expr sd = child.scale();
  const auto line = depends_on(sd, parent.node) ? std::nullopt : AffineReader({&parent.node, 1}).read(child.location());
  if (!line) return std::nullopt;
  const auto total = [&](const Expr& terms) { return scatter_add(terms, line->rows, line->offset.size()); };
  const auto weighted = [&](std::string_view name) {
    return line->coefficients * at_columns(parent.prior.parameter(name), line->columns);
  };
  const Expr shift = parent.prior.parameter("mean").is_all(0) ? Expr(0.0) : total(weighted("mean"));
  return make_dist(child.traits().id, {line->offset + shift, sqrt(square(sd) + total(square(weighted("sd"))))},
                   child.count);
}

std::optional<Dist> over_dirichlet(const Dist& child, const Unknown& parent) {
  if (!child.is(FamilyId::categorical) && !child.is(FamilyId::multinomial)) return std::nullopt;
  const std::size_t width = parent.prior.width;
  const std::optional<Index> elements = simplex_elements(child.parameter("p"), parent.node, width);
  if (!elements) return std::nullopt;
  const Expr alpha = gather(every_row(parent.prior.parameter("alpha"), width, parent.prior.count), *elements);
  if (child.is(FamilyId::multinomial)) {
    if (child.width != width || depends_on(child.parameter("n"), parent.node)) return std::nullopt;
    return make_dist(FamilyId::dirichlet_multinomial, {DistArgument{child.parameter("n")}, DistArgument{alpha, width}},
                     child.count, width);
  }
  const Expr values = child.parameter("values");
  if (!values.known() || values.size() != width) return std::nullopt;
  return make_choice({values.values().begin(), values.values().end()}, log(alpha), child.count);
}

// Element [j, j] of an InverseWishart(ν, Ψ) of dimension d is InverseGamma((ν − d + 1)/2, Ψ[j, j]/2).
std::optional<Dist> over_diagonal(const Dist& child, const Unknown& parent) {
  const std::size_t d = side_of(parent.prior.width);
  const std::optional<PowerLaw> sd = PowerLawReader(parent.node).read(child.parameter("sd"));
  if (!sd || parent.prior.count != 1 ||
      std::ranges::any_of(sd->columns, [&](std::size_t cell) { return cell % (d + 1) != 0; }))
    return std::nullopt;
  Unknown variances = parent;
  const Expr df = parent.prior.parameter("df") - static_cast<double>(d - 1);
  variances.prior = make_dist(FamilyId::inverse_gamma, {df / 2, parent.prior.parameter("scale") / 2}, d * d);
  return predictive(child, variances);
}

std::optional<Dist> over_inverse_wishart(const Dist& child, const Unknown& parent) {
  if (child.is(FamilyId::normal)) return over_diagonal(child, parent);
  if (!child.is(FamilyId::mv_normal) || parent.prior.count != 1 || depends_on(child.parameter("mean"), parent.node))
    return std::nullopt;
  const Expr c = multiple_of(child.parameter("cov"), parent.node);
  if (!c) return std::nullopt;
  const std::size_t d = child.width;
  const Expr df = parent.prior.parameter("df") - static_cast<double>(d - 1);
  return make_dist(FamilyId::mv_student_t,
                   {DistArgument{df}, DistArgument{child.parameter("mean"), d},
                    DistArgument{c / df * parent.prior.parameter("scale"), d * d}},
                   child.count, d);
}

}  // namespace

std::optional<Dist> predictive(const Dist& child, const Unknown& parent) {
  if (parent.prior.is(FamilyId::normal)) return over_normal(child, parent);
  if (parent.prior.is(FamilyId::dirichlet)) return over_dirichlet(child, parent);
  if (parent.prior.is(FamilyId::inverse_wishart)) return over_inverse_wishart(child, parent);
  for (const PriorFamily& family : prior_families()) {
    if (std::optional<Dist> found = over_scalar(child, parent, family)) return found;
  }
  return std::nullopt;
}

}  // namespace bmod
