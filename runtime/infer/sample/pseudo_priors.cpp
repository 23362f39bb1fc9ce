#include "runtime/infer/sample/pseudo_priors.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lang/graph/math.hpp"
#include "runtime/infer/optimise/modes.hpp"
#include "runtime/infer/quadrature/quadrature.hpp"
#include "runtime/infer/reduce/closed_forms.hpp"
#include "runtime/infer/reduce/gates.hpp"
#include "stdlib/distributions/multivariate/matrices.hpp"

namespace bmod {
namespace {

constexpr std::string_view pseudo_prior_name = "pseudo-prior";

// The slabs, and then the other coefficients that may have to make way for them.
std::vector<const Unknown*> coefficients_of(const Part& part, std::span<const Gate> gates) {
  std::vector<const Unknown*> found;
  for (const Gate& gate : gates) found.push_back(gate.slab);
  const UnknownSet parents(unknowns_in(Part{part.unknowns}.expressions()));
  for (const Unknown& other : part.unknowns) {
    const bool is_plain = spans_real_line(other) && other.prior.known() && !parents.contains(other.node);
    if (is_plain && !has_discrete_prior(other) && std::ranges::count(found, &other) == 0) found.push_back(&other);
  }
  return found;
}

struct FullFit {
  Expr centre, covariance;
};

// The Normal fit to the coefficients with every switch on.
std::optional<FullFit> fit_with_all_on(const SamplerRequest& request, std::span<const Gate> gates,
                                       std::span<const Unknown* const> coefficients) {
  constexpr std::size_t most_dimensions = 64;
  Substitution all_on;
  for (const Gate& gate : gates) all_on.set(gate.toggle->node, broadcast(gate.on, gate.toggle->node.size()));
  Part full = request.part;
  std::erase_if(full.unknowns, has_discrete_prior);
  if (!std::ranges::all_of(full.unknowns, [](const Unknown& u) { return u.prior.support().is_continuous(); }))
    return std::nullopt;
  full = full.rewritten(std::cref(all_on));
  const Unconstrained space(full);
  const std::size_t d = space.free.size();
  if (d <= most_quadrature_dimensions || d > most_dimensions) return std::nullopt;
  const Surface surface = surface_of(space.free, space.log_density(), request.gradient_count, request.settings.threads);
  const std::vector<Mode> modes =
      find_modes(surface, std::vector<double>(d), {.seconds = request.settings.time_limit / 8});
  if (modes.empty() || modes[0].factor.empty()) return std::nullopt;
  Index places;
  for (const Unknown* own : coefficients) {
    const Index more = consecutive(own->node.size(), space.offsets[full.find(own->node) - full.unknowns.data()]);
    places.insert(places.end(), more.begin(), more.end());
  }
  const Expr covariance = submatrix(from_factor(Expr(modes[0].factor), d), d, places, places);
  if (cholesky(covariance, places.size())->holds_nan) return std::nullopt;
  return FullFit{gather(Expr(modes[0].point), places), covariance};
}

struct Projection {
  Expr values;       // of the coefficients
  Expr log_density;  // of the idle ones, under the fit
};

// Takes `full` to where the idle slabs are 0, with the others moved as the fit's regression on those says. That shear
// keeps volumes, and if the fit is good it leaves `full` independent of the switches.
Projection projected(const FullFit& fit, const Expr& full, const Expr& is_off) {
  const std::size_t d = full.size(), p = is_off.size();
  const Index slabs = consecutive(p);
  const Expr are_both_off = repeat_each(is_off, p) * tile(is_off, p);
  const Expr root =
      cholesky(are_both_off * submatrix(fit.covariance, d, slabs, slabs) + diagonal_matrix(1 - is_off), p);
  const Expr pulls = trisolve(root, trisolve(root, is_off * slice(full, 0, p), p), p, true);
  const Expr scores = trisolve(root, is_off * slice(full - fit.centre, 0, p), p);
  return {full - matmul(submatrix(fit.covariance, d, consecutive(d), slabs), pulls, {d, p, 1}),
          -(square(scores) + std::log(2 * std::numbers::pi) * is_off) / 2 - log(diagonal(root, p))};
}

}  // namespace

Reduction add_pseudo_priors(const SamplerRequest& request) {
  const Part& part = request.part;
  const std::vector<Gate> gates = gates_of(part);
  if (gates.empty()) return {};
  const std::vector<const Unknown*> coefficients = coefficients_of(part, gates);
  const std::optional<FullFit> fit = fit_with_all_on(request, gates, coefficients);
  if (!fit) return {};
  const Unknown& first = *coefficients[0];
  const std::size_t d = fit->centre.size();
  const Unknown noise = make_noise(first, d);
  std::vector<Expr> are_off;
  for (const Gate& gate : gates) are_off.push_back(gather(equal(gate.toggle->node, gate.off), gate.switches));
  const Expr root = cholesky(fit->covariance, d);
  const Projection projection = projected(*fit, fit->centre + matmul(root, noise.node, {d, d, 1}), concat(are_off));

  Reduction reduction{part};
  Substitution moved;
  std::vector<Expr> log_priors{log(diagonal(root, d)) - noise.prior.log_density(noise.node)};
  for (std::size_t k = 0, next = 0; k < coefficients.size(); ++k) {
    const Unknown& own = *coefficients[k];
    const Expr value = slice(projection.values, std::exchange(next, next + own.node.size()), own.node.size());
    moved.set(own.node, value);
    log_priors.push_back(k < gates.size() ? (1 - are_off[k]) * own.prior.log_density(value)
                                          : own.prior.log_density(value));
    reduction.definitions.emplace_back(own.node, value);
    std::erase_if(reduction.rest.unknowns, [&](const Unknown& u) { return u.node.key() == own.node.key(); });
    if (k >= gates.size()) continue;
    Unknown& idle = reduction.conditionals.emplace_back(own);
    idle.node = Expr::unknown(combine(own.node.key(), key_of("idle")), own.node.size());
    reduction.definitions.back().second = select(are_off[k], idle.node, value);
  }
  reduction.rest = reduction.rest.rewritten(std::cref(moved));
  reduction.rest.unknowns.push_back(noise);
  reduction.rest.terms.push_back(term_about(first, Term::Kind::prior_factor, concat(std::move(log_priors))));
  reduction.rest.terms.emplace_back(term_about(first, Term::Kind::prior_factor, projection.log_density)).name =
      pseudo_prior_name;
  reduction.working.emplace_back([name = first.name] {
    return std::vector{
        fmt::format("`{}` is sampled as if all its switches were on, and then moved to suit those that are off", name)};
  });
  return reduction;
}

bool has_pseudo_priors(const Part& part) { return std::ranges::count(part.terms, pseudo_prior_name, &Term::name) > 0; }

}  // namespace bmod
