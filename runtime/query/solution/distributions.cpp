// Where the closed form of a quantity comes from: a posterior itself, or an average over one.
#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/query/solution/steps.hpp"
#include "stdlib/conjugate/rule.hpp"

namespace bmod::solution {
namespace {

using conjugate::is_one_number;

// The unknown that the expression is, or is some elements of.
const Unknown* unknown_behind(const Model& model, const Expr& e) {
  const auto position = model.position_of(e->kind == Kind::gather ? e.arg(0) : e);
  return position ? &model.unknowns()[*position] : nullptr;
}

bool is_fitted(const Posterior& posterior, const Unknown& unknown) {
  return std::ranges::any_of(posterior.fits(),
                             [&](const auto& fit) { return UnknownSet(fit->declared.nodes()).contains(unknown.node); });
}

std::string parameter_list(const Dist& result, std::span<const std::string_view> formulas,
                           const notation::Values& words, const notation::Values& numbers) {
  const std::vector<std::string> names = result.parameter_names();
  std::vector<std::string> parts;
  for (std::size_t k = 0; k < std::min(names.size(), formulas.size()); ++k) {
    if (formulas[k].empty()) continue;
    parts.push_back(math(
        notation::equation({names[k], notation::filled(formulas[k], words), notation::in_numbers(formulas[k], numbers),
                            show(result.parameter(names[k]).value())})));
  }
  return listed(parts);
}

// The parameters of a predictive distribution, by the rule that gave it.
std::string by_rule(const Dist& child, const Unknown& parent, const Dist& belief, const Dist& result) {
  for (const conjugate::PriorFamily& family : conjugate::prior_families()) {
    const std::optional<conjugate::Prior> prior = conjugate::read_prior(belief, family);
    if (!prior || prior->is_flat || prior->is_truncated()) continue;
    const auto found = conjugate::Matcher(parent.node, family).match(child);
    const auto* match = std::get_if<conjugate::Match>(&found);
    if (!match || !is_one_number(match->multiplier) || !is_one_number(match->flipped)) continue;
    const std::string multiplier = show(match->multiplier.value());
    const std::string first = match->flipped.is_all(0) ? "first" : "second",
                      second = match->flipped.is_all(0) ? "second" : "first";
    return parameter_list(
        result, match->rule->predicts,
        {{first, std::string(family.parameters[0])}, {second, std::string(family.parameters[1])}, {"c", multiplier}},
        {{first, show(prior->parameters.first)}, {second, show(prior->parameters.second)}, {"c", multiplier}});
  }
  return "";
}

// A Normal observation of a Normal mean: the variances add.
std::string by_adding_variances(const Quantity& quantity, const Dist& child, const Dist& result) {
  if (!child.is(FamilyId::normal) || !result.is(FamilyId::normal) || !is_one_number(child.scale())) return "";
  const std::optional<Dist> centre = quantity.posterior.marginals(element(child.location(), 0));
  if (!centre || !centre->is(FamilyId::normal)) return "";
  return fmt::format(
      "the same mean and, since the variances add, {}",
      math(notation::equation(
          {"sd",
           notation::in_numbers("sqrt(a^2 + b^2)", {{"a", show(centre->scale())}, {"b", show(child.scale().value())}}),
           show(result.scale().value())})));
}

Lines predictive_lines(const Quantity& quantity, const Unknown& future, const Dist& result) {
  const Model& model = quantity.posterior.inference().model;
  Part parents;
  for (const std::size_t k : model.positions_in(future.prior.expressions()))
    parents.unknowns.push_back(model.unknowns()[k]);
  const std::string names = notation::plain(parents.names());
  if (quantity.viewpoint.basis > Basis::prior) return {fmt::format("The estimate takes the place of {}.", names)};
  const bool is_informed = !quantity.posterior.fits().empty() && quantity.viewpoint.basis == Basis::posterior;
  Lines lines{fmt::format("Given {0}, {1} is {2}. That is averaged over the {3} of {0}.", names,
                          notation::code(future.name), future.prior.name(), is_informed ? "posterior" : "prior")};
  const Unknown& parent = parents.unknowns[0];
  const std::optional<Dist> belief =
      parents.unknowns.size() == 1 ? quantity.posterior.joint(parent.node) : std::nullopt;
  if (belief && belief->is(FamilyId::dirichlet) && belief->count == 1 && result.width == 1) {
    const Expr alpha = belief->parameter("alpha");
    lines.push_back(fmt::format("Each outcome then has its mean share, {}.", math("alpha / " + show(sum(alpha)))));
    append(lines, conjugate::element_table(parent.name, parent.shape,
                                           {{"alpha", alpha}, {"probability", alpha / sum(alpha)}}));
    return lines;
  }
  if (!std::ranges::all_of(result.expressions(), is_one_number)) return lines;
  std::string parameters = belief && parent.node.size() == 1 ? by_rule(future.prior, parent, *belief, result) : "";
  if (parameters.empty()) parameters = by_adding_variances(quantity, future.prior, result);
  if (!parameters.empty())
    lines.push_back(fmt::format("The predictive distribution is {}, with {}.", result.name(), parameters));
  return lines;
}

// A Normal whose variance is a multiple of a conjugate unknown.
Lines student_lines(const Quantity& quantity, const Dist& result) {
  if (!result.is(FamilyId::student_t) || !std::ranges::all_of(result.expressions(), is_one_number)) return {};
  std::vector<const Unknown*> scales;
  for (const auto& fit : quantity.posterior.fits()) {
    for (const Unknown& unknown : fit->conditionals) {
      const Dist& dist = unknown.prior;
      if ((dist.is(FamilyId::gamma) || dist.is(FamilyId::inverse_gamma)) && dist.known() && dist.count == 1 &&
          2 * dist.parameter("shape").value() == result.parameter("df").value())
        scales.push_back(&unknown);
    }
  }
  if (scales.size() != 1) return {};
  const Dist& belief = scales[0]->prior;
  const bool is_precision = belief.is(FamilyId::gamma);
  const std::string second = is_precision ? "rate" : "scale";
  const Expr shape = belief.parameter("shape"), spread = belief.parameter(second);
  const notation::Values numbers{{"first", show(shape)},
                                 {"second", show(spread)},
                                 {"c", show(square(element(result.scale(), 0)) * shape / spread)},
                                 {"x", notation::symbol(scales[0]->name)}};
  return {fmt::format("Given {} it is Normal, with mean {} and variance {}.", notation::code(scales[0]->name),
                      math(show(result.location().value())),
                      math(notation::filled(is_precision ? "c / x" : "c x", numbers))),
          fmt::format("The average of that over {} is {}, with {} and {}.", math(show(belief)), result.name(),
                      math(notation::equation({"df", notation::in_numbers("2 first", numbers), show(2 * shape)})),
                      math(notation::equation({"scale", notation::in_numbers("sqrt(c second / first)", numbers),
                                               show(result.scale().value())})))};
}

}  // namespace

Marginal stated(const Dist& dist, std::string name, Shape shape) {
  Marginal marginal{dist, std::move(name), std::move(shape)};
  const Dist alike = dist.count > 1 && std::ranges::all_of(dist.expressions(), is_one_number) ? dist.take({0}) : dist;
  if (!dist.is(FamilyId::choice) && !dist.is(FamilyId::categorical)) {
    marginal.lines = {alike.count > 1 ? fmt::format("Each element is {}.", dist.name())
                                      : math(fmt::format("{} ~ {}", notation::symbol(marginal.name), show(alike)))};
  }
  return marginal;
}

std::optional<Marginal> marginal_of(const Quantity& quantity) {
  const Expr& e = quantity.values.data;
  const std::optional<Dist> dist = e.known() || e.size() == 0 ? std::nullopt : quantity.posterior.marginals(e);
  if (!dist) return std::nullopt;
  Marginal marginal = stated(*dist, quantity.text, quantity.values.shape);
  const Unknown* unknown = unknown_behind(quantity.posterior.inference().model, e);
  Lines origin;
  const bool is_predicted = unknown && !unknown->prior.known() && !is_fitted(quantity.posterior, *unknown);
  if (is_predicted && unknown->node.size() == e.size()) origin = predictive_lines(quantity, *unknown, *dist);
  if (origin.size() < 2) append(origin, student_lines(quantity, *dist));
  if (unknown && unknown->prior.is(FamilyId::dirichlet) && dist->is(FamilyId::beta)) {
    origin.push_back(fmt::format("By itself, a share has its own {}, and the sum of the others as {}.", math("alpha"),
                                 math("beta")));
  }
  marginal.lines.insert(marginal.lines.begin(), origin.begin(), origin.end());
  return marginal;
}

}  // namespace bmod::solution
