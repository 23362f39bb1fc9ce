// Means with no sampling: formulas first, then enumeration, then quadrature.
#include <algorithm>

#include "lang/base/interrupt.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/enumeration.hpp"
#include "runtime/infer/reduce/thresholds.hpp"
#include "runtime/infer/unconstrained.hpp"
#include "runtime/plan/planner.hpp"
#include "runtime/query/posterior/posterior.hpp"

namespace bmod {
namespace {

// Sums f over the discrete unknowns of a part, and leaves the continuous ones in it.
std::optional<Expr> sum_over_discrete(Expr f, Part& part) {
  std::vector<Unknown> discrete;
  Part continuous{{}, part.terms};
  for (const Unknown& unknown : part.unknowns)
    (has_discrete_prior(unknown) ? discrete : continuous.unknowns).push_back(unknown);
  const UnknownSet parents(Part{discrete}.nodes());
  if (std::ranges::any_of(continuous.unknowns, [&](const Unknown& u) { return has_parent_among(u, parents); })) {
    Reduction reduction = enumerate(part);
    if (std::ranges::any_of(reduction.rest.unknowns, has_discrete_prior)) return std::nullopt;
    f = reduction.defined()(f);
    discrete = std::move(reduction.conditionals);
    continuous = std::move(reduction.rest);
  }
  part = std::move(continuous);
  const Claim<Expr> summed = expect_by_enumeration(f, discrete);
  return std::holds_alternative<Expr>(summed) ? std::optional(std::get<Expr>(summed)) : std::nullopt;
}

// A bounded mean that does not settle, as over thousands of windows, and is not too small for draws to meet.
bool is_better_drawn(const Estimates& found, Range range) {
  const double least = 1e-3 * (range.high - range.low);
  return found.doubt && std::isfinite(least) &&
         std::ranges::all_of(consecutive(found.values.size()),
                             [&](std::size_t i) { return found.values[i] - range.low + found.errors[i] > least; });
}

}  // namespace

std::optional<Posterior::Route> Posterior::route(const Expr& f) const {
  if (f.known()) return Route{f, nullptr, Method::constant};
  if (must_sample()) return std::nullopt;
  const Integrand integrand = forms_.integrate(f);
  if (std::optional<Route> found = route_of(integrand); found || integrand.over.empty()) return found;
  const Integrand further = forms_.integrate(f, ClosedForms::Formulas::of_products);
  return further.f.key() == integrand.f.key() ? std::nullopt : route_of(further);
}

std::optional<Posterior::Route> Posterior::route_of(Integrand integrand) const {
  const auto cores = cores_under(integrand);
  if (cores.empty() && integrand.over.empty()) return Route{integrand.f, nullptr, Method::conjugate};
  if (std::ranges::any_of(cores, [](const auto& fit) { return !fit->quadrature; })) return std::nullopt;
  if (cores.size() == 1 && integrand.over.empty()) return Route{integrand.f, cores[0]->quadrature, Method::quadrature};
  return route_by_numbers(condensed(std::move(integrand)));
}

std::optional<Posterior::Route> Posterior::route_by_numbers(Integrand integrand) const {
  const auto cores = cores_under(integrand);
  Part part;
  for (const auto& fit : cores) {
    part.unknowns.insert(part.unknowns.end(), fit->core.unknowns.begin(), fit->core.unknowns.end());
    part.terms.insert(part.terms.end(), fit->core.terms.begin(), fit->core.terms.end());
  }
  const std::size_t core_unknowns = part.unknowns.size();
  part.unknowns.insert(part.unknowns.end(), integrand.over.begin(), integrand.over.end());
  std::size_t dimensions = 0;
  for (const Unknown& unknown : part.unknowns) {
    if (!unknown.prior.has_density() || unknown.prior.support().kind == Support::Kind::other) return std::nullopt;
    if (!has_discrete_prior(unknown)) dimensions += free_size(unknown);
  }
  if (dimensions > most_quadrature_dimensions) return std::nullopt;

  Route found{integrand.f};
  const std::size_t terms = part.terms.size();
  if (std::ranges::any_of(part.unknowns, has_discrete_prior)) {
    const std::optional<Expr> summed = sum_over_discrete(integrand.f, part);
    if (!summed) return std::nullopt;
    found = {*summed, nullptr, Method::enumeration};
  }
  if (part.unknowns.empty()) return found;
  found.method = Method::quadrature;
  inference_->planner->remark(fmt::format("No formula gives this answer, so it is integrated over {}.", part.names()));
  if (cores.size() == 1 && part.unknowns.size() == core_unknowns && part.terms.size() == terms) {
    found.quadrature = cores[0]->quadrature;
    return found;
  }
  using QuadratureClaim = Claim<std::shared_ptr<Quadrature>>;
  const auto claim = inference_->planner->remembered<QuadratureClaim>(
      combine(part.key(), key_of("quadrature")), [&] { return Quadrature::claim(part, settings_); });
  if (std::holds_alternative<Refusal>(*claim)) return std::nullopt;
  found.quadrature = std::get<0>(*claim);
  return found;
}

Expr Posterior::along(const Route& route, const Expr& integrand, Purpose purpose) const {
  report(route.method);
  if (integrand.known()) return integrand;
  Estimates estimates = route.quadrature->expect(integrand);
  if (estimates.doubt && purpose == Purpose::answer) cast_doubt(*inference_, *estimates.doubt);
  return Expr(std::move(estimates.values), std::move(estimates.errors));
}

// Elements that are too many dimensions together may each be few enough alone.
std::optional<Expr> Posterior::exact_mean(const Expr& f, Purpose purpose) const {
  if (const auto whole = route(f)) {
    if (!settings_.method && whole->quadrature && !whole->integrand.known() &&
        ((purpose == Purpose::answer && !whole->quadrature->affords_mean(whole->integrand)) ||
         is_better_drawn(whole->quadrature->expect(whole->integrand), f.range())))
      return std::nullopt;
    return along(*whole, whole->integrand, purpose);
  }
  if (f.size() == 1 || f.size() > most_separate_elements || must_sample()) return std::nullopt;
  std::vector<Route> routes;
  for (std::uint32_t i = 0; i < f.size(); ++i) {
    poll_interrupt();
    auto found = route(narrow(f, {i}));
    if (!found) return std::nullopt;
    routes.push_back(std::move(*found));
  }
  std::vector<Expr> means;
  for (const Route& found : routes) means.push_back(along(found, found.integrand, purpose));
  return concat(std::move(means));
}

std::optional<Expr> Posterior::exact_conditional_mean(const Expr& f, Purpose purpose) const {
  if (!given_) return exact_mean(f, purpose);
  const std::optional<Expr> chance = exact_mean(given_, purpose);
  if (chance && !(chance->value() > 0)) {
    throw Error("the condition is impossible: it has probability zero").at(given_span_);
  }
  if (chance && purpose == Purpose::answer && errors_of(*chance).value() > chance->value() / 10) {
    cast_doubt(*inference_, {"the condition may be impossible: its probability is lost in the error", "", given_span_});
  }
  const auto within =
      chance ? exact_mean(is_truth(f) ? both(f, given_) : select(given_, f, 0.0), purpose) : std::nullopt;
  return within ? std::optional(*within / *chance) : std::nullopt;
}

}  // namespace bmod
