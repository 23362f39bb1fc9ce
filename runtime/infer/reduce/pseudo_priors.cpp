#include "runtime/infer/reduce/pseudo_priors.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/optimise/modes.hpp"
#include "runtime/infer/owners.hpp"
#include "runtime/infer/quadrature/quadrature.hpp"

namespace bmod {
namespace {

constexpr std::string_view pseudo_prior_name = "pseudo-prior";

// Element i of the slab has no say where element i of the switch is off.
struct Gate {
  const Unknown *toggle, *slab;
  double off, on;

  bool is_zero_when_off(const Expr& x, int depth = 4) const {
    const std::vector<Expr> read = unknowns_in(x);
    if (read.size() == 1 && read[0].key() == toggle->node.key())
      return Substitution(toggle->node, broadcast(off, toggle->node.size()))(x).is_all(0);
    const auto is = [&](const Expr& arg) { return is_zero_when_off(arg, depth - 1); };
    return depth > 0 && (x.is(Op::multiply) || x->kind == Kind::gather) && std::ranges::any_of(x->args, is);
  }

  bool shuts(const Expr& gate, const Expr& gated, std::size_t size) const {
    if (depends_on(gate, slab->node) || !is_zero_when_off(gate)) return false;
    const std::optional<Index> switches = owners(broadcast(gate, size), toggle->node);
    return switches && switches == owners(broadcast(gated, size), slab->node);
  }

  bool is_shut_at(const Expr& node) const {
    const std::size_t n = node.size();
    if (node.is(Op::multiply)) return shuts(node.arg(0), node.arg(1), n) || shuts(node.arg(1), node.arg(0), n);
    if (!node.is(Op::select)) return false;
    return depends_on(node.arg(2), slab->node)
               ? !depends_on(node.arg(1), slab->node) && shuts(negation(node.arg(0)), node.arg(2), n)
               : shuts(node.arg(0), node.arg(1), n);
  }

  bool holds_in(std::span<const Expr> roots) const {
    const KeySet above = dependent_nodes(roots, UnknownSet(slab->node));
    const auto is_open = [&](const Expr& node) { return above.contains(node.key()) && !is_shut_at(node); };
    return !above.empty() && std::ranges::none_of(topological(roots, is_open),
                                                  [&](const Expr& e) { return e.key() == slab->node.key(); });
  }
};

bool may_be_slab(const Unknown& unknown) {
  return spans_real_line(unknown) && unknown.prior.width == 1 && unknown.prior.known() && unknown.prior.is_normalised();
}

// Nothing unless every discrete unknown is such a switch.
std::vector<Gate> gates_of(const Part& part) {
  constexpr std::size_t most_unknowns = 64;
  if (part.unknowns.size() > most_unknowns || std::ranges::none_of(part.unknowns, has_discrete_prior)) return {};
  const std::vector<Expr> roots = part.expressions();
  std::vector<Gate> gates;
  for (const Unknown& toggle : part.unknowns) {
    if (!has_discrete_prior(toggle)) continue;
    const std::vector<double> values = toggle.prior.support().few_values(2);
    if (values.size() != 2 || toggle.prior.width != 1) return {};
    const std::size_t before = gates.size();
    for (const Unknown& slab : part.unknowns) {
      if (slab.node.size() != toggle.node.size() || !may_be_slab(slab) ||
          std::ranges::count(gates, &slab, &Gate::slab) > 0)
        continue;
      for (const Gate gate : {Gate{&toggle, &slab, values[0], values[1]}, Gate{&toggle, &slab, values[1], values[0]}}) {
        if (!gate.holds_in(roots)) continue;
        gates.push_back(gate);
        break;
      }
    }
    const auto turns_otherwise = [&](const Gate& gate) { return gate.on != gates.back().on; };
    if (gates.size() == before ||
        std::any_of(gates.begin() + static_cast<std::ptrdiff_t>(before), gates.end(), turns_otherwise))
      return {};
  }
  return gates;
}

// The Normal fit to each slab's posterior with every switch on.
std::vector<Dist> fits_with_all_on(const SamplerRequest& request, std::span<const Gate> gates) {
  constexpr std::size_t most_dimensions = 300;
  Substitution all_on;
  for (const Gate& gate : gates) all_on.set(gate.toggle->node, broadcast(gate.on, gate.toggle->node.size()));
  Part full = request.part;
  std::erase_if(full.unknowns, has_discrete_prior);
  if (!std::ranges::all_of(full.unknowns, [](const Unknown& u) { return u.prior.support().is_continuous(); }))
    return {};
  full = full.rewritten(std::cref(all_on));
  const Unconstrained space(full);
  const std::size_t d = space.free.size();
  if (d <= most_quadrature_dimensions || d > most_dimensions) return {};
  const Surface surface = surface_of(space.free, space.log_density(), request.gradient_count, request.settings.threads);
  const std::vector<Mode> modes =
      find_modes(surface, std::vector<double>(d), {.seconds = request.settings.time_limit / 8});
  if (modes.empty() || modes[0].factor.empty()) return {};
  std::vector<Dist> fits;
  for (const Gate& gate : gates) {
    const std::size_t first = space.offsets[full.find(gate.slab->node) - full.unknowns.data()],
                      n = gate.slab->node.size();
    const Expr rows = slice(Expr(modes[0].factor), first * d, n * d);
    fits.push_back(make_dist(FamilyId::normal, {slice(Expr(modes[0].point), first, n), sqrt(sum(square(rows), n))}, n));
  }
  return fits;
}

bool is_far_wider(const Dist& prior, const Dist& fit) {
  const std::optional<Spread> spread = prior.spread();
  return spread && !less(3 * fit.scale(), spread->scale).is_all(0);
}

}  // namespace

Reduction add_pseudo_priors(const SamplerRequest& request) {
  const std::vector<Gate> gates = gates_of(request.part);
  const std::vector<Dist> fits = gates.empty() ? std::vector<Dist>() : fits_with_all_on(request, gates);
  Reduction reduction{request.part};
  Substitution kept;
  for (std::size_t k = 0; k < fits.size(); ++k) {
    const Unknown& slab = *gates[k].slab;
    if (!is_far_wider(slab.prior, fits[k])) continue;
    Unknown &near = reduction.rest.unknowns[&slab - request.part.unknowns.data()], idle = slab;
    near.node = Expr::unknown(combine(slab.node.key(), key_of("kept near")), slab.node.size());
    near.prior = fits[k];
    idle.node = Expr::unknown(combine(slab.node.key(), key_of("idle")), slab.node.size());
    kept.set(slab.node, near.node);
    const Expr is_on = equal(gates[k].toggle->node, gates[k].on);
    Term& odds = reduction.rest.terms.emplace_back(term_about(
        slab, Term::Kind::prior_factor, is_on * (slab.prior.log_density(near.node) - fits[k].log_density(near.node))));
    odds.name = pseudo_prior_name;
    reduction.definitions.emplace_back(slab.node, select(is_on, near.node, idle.node));
    reduction.conditionals.push_back(std::move(idle));
    reduction.working.emplace_back([name = slab.name] {
      return std::vector{
          fmt::format("where `{}` is switched off it is kept near its fit, so that it can come on again, and is "
                      "reported from its prior",
                      name)};
    });
  }
  if (!reduction.removed_any()) return {};
  reduction.rest = reduction.rest.rewritten(std::cref(kept));
  return reduction;
}

std::size_t count_pseudo_priors(const Part& part) {
  std::size_t count = 0;
  for (const Term& term : part.terms) count += term.name == pseudo_prior_name ? term.value.size() : 0;
  return count;
}

}  // namespace bmod
