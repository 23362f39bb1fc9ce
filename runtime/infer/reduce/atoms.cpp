#include "runtime/infer/reduce/atoms.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/enumeration.hpp"
#include "runtime/infer/unconstrained.hpp"
#include "stdlib/distributions/built/built.hpp"
#include "stdlib/distributions/built/entries.hpp"
#include "stdlib/functions/operands.hpp"

namespace bmod {
namespace {

constexpr double log_mass_over_density = 1e6;  // it stands for infinity

// For each member of an observation, or each step of a sequence, how many of its numbers have a density.
Expr densities_in(const Term& term) {
  const Dist& dist = term.dist;
  if (term.kind != Term::Kind::observation || !dist.has_density() || dist.support().is_discrete()) return 0.0;
  const bool is_mixed_sequence = dist.traits().is_sequence && !dist.support().is_continuous();
  const Dist each = is_mixed_sequence ? dist.marginals(consecutive(dist.size())).value_or(dist) : dist;
  const std::size_t numbers = each.width == 1 || !each.support().is_continuous()
                                  ? each.width
                                  : free_size({.node = term.value, .prior = each}) / each.count;
  const Expr counts =
      broadcast(static_cast<double>(numbers) * negation(each.family->is_atom(each, term.value)), each.count);
  const Index gaps = dist.traits().is_sequence && term.value.known() ? missing_positions(term.value) : Index();
  if (gaps.empty()) return counts;
  return each.count > 1 ? gather(counts, seen_entries(dist, term.value))
                        : counts * static_cast<double>(dist.width - gaps.size()) / static_cast<double>(dist.width);
}

Expr moving_densities_in(const Term& term) {
  const bool may_vary = term.kind == Term::Kind::observation && !term.dist.parts.empty() && !term.dist.known();
  const Expr densities = may_vary ? densities_in(term) : Expr();
  return densities && !densities.known() ? densities : Expr();
}

UnknownSet discrete_unknowns(const Part& part) {
  UnknownSet discrete;
  for (const Unknown& unknown : part.unknowns) {
    if (has_discrete_prior(unknown) && unknown.prior.has_density()) discrete.insert(unknown.node);
  }
  return discrete;
}

bool has_only(std::span<const Expr> roots, const UnknownSet& unknowns) {
  return std::ranges::all_of(unknowns_in(roots), [&](const Expr& node) { return unknowns.contains(node); });
}

// Possible values of the discrete unknowns at which the observations have fewest densities.
std::optional<Substitution> with_fewest_densities(const Part& part) {
  const UnknownSet discrete = discrete_unknowns(part);
  Part search;
  for (const Term& term : part.terms) {
    const Expr densities = moving_densities_in(term);
    if (densities && has_only({&densities, 1}, discrete))
      search.terms.push_back({Term::Kind::factor, -log_mass_over_density * densities});
  }
  if (search.terms.empty()) return std::nullopt;
  for (const Term& term : part.terms) {
    if (has_only(term.expressions(), discrete)) {
      search.terms.push_back(term);
    } else if (term.kind == Term::Kind::observation && term.dist.has_density()) {
      const Expr is_possible = term.dist.support().contains(term.value, term.dist.width);
      if (has_only({&is_possible, 1}, discrete)) search.terms.push_back({Term::Kind::event, is_possible});
    }
  }
  const auto is_discrete = [&](const Expr& bound) { return has_only({&bound, 1}, discrete); };
  for (const Unknown& unknown : part.unknowns) {
    if (!discrete.contains(unknown.node)) continue;
    const bool is_closed = has_only(unknown.prior.expressions(), discrete);
    search.unknowns.push_back(is_closed ? unknown : with_flat_prior(unknown, is_discrete));
  }
  const Claim<DiscreteMode> claim = most_probable(search);
  const auto* mode = std::get_if<DiscreteMode>(&claim);
  if (mode == nullptr) return std::nullopt;
  Substitution best;
  for (std::size_t k = 0; k < search.unknowns.size(); ++k) best.set(search.unknowns[k].node, mode->values[k]);
  return best;
}

}  // namespace

// The factor is 1 wherever the count is least, so the evidence keeps its meaning.
Part with_masses_first(Part part) {
  const std::optional<Substitution> best = with_fewest_densities(part);
  for (std::size_t k = 0, count = part.terms.size(); best && k < count; ++k) {
    const Term term = part.terms[k];
    const Expr densities = moving_densities_in(term);
    if (!densities || !(*best)(densities).known()) continue;
    part.terms.push_back({Term::Kind::factor,
                          log_mass_over_density * ((*best)(densities)-densities),
                          {},
                          term.name,
                          term.span,
                          term.scope});
  }
  return part;
}

Part with_priors_unmixed(Part part, bool is_likelihood_only) {
  for (Unknown& unknown : part.unknowns) {
    const Dist prior = unknown.prior;
    Support support = prior.support();
    if (support.kind != Support::Kind::other || prior.width != 1) continue;
    support.kind = Support::Kind::real;
    if (!is_likelihood_only) {
      const std::vector<double> atoms = atoms_of(prior);
      if (atoms.empty()) {
        throw Error("the prior of `{}` has a point mass at an unknown place, so it has no density to maximise",
                    unknown.name)
            .hint("ask for bayes(e, loss=\"zero_one\")");
      }
      support = {Support::Kind::listed, atoms.front(), atoms.back(), atoms};
      const Expr mass = select(prior.family->is_atom(prior, unknown.node), prior.log_density(unknown.node), -infinity);
      part.terms.push_back(term_about(unknown, Term::Kind::prior_factor, mass));
    }
    unknown.prior = make_flat(support, prior.count);
  }
  return part;
}

std::optional<Diagnostic> moving_mass_doubt(const Part& part) {
  for (const Term& term : part.terms) {
    const Expr densities = moving_densities_in(term);
    if (!densities) continue;
    const std::optional<Substitution> best = with_fewest_densities(part);
    if (best && (*best)(densities).known()) continue;
    // A place that cannot reach any of the data does no harm.
    const auto may_hit = [](const Expr& node) {
      if (!node.is(Op::equal) || node.arg(0).known() == node.arg(1).known()) return node.is(Op::equal);
      const std::size_t place = node.arg(0).known() ? 1 : 0;
      const Range range = node.arg(place).range();
      return std::ranges::any_of(node.arg(1 - place).values(),
                                 [&](double x) { return x > range.low && x < range.high; });
    };
    if (std::ranges::none_of(topological({&densities, 1}), may_hit)) continue;
    return Diagnostic{
        fmt::format("`{}` may lie on a point mass whose place is unknown, and that cannot be weighed against a density",
                    term.name),
        "give the place a list of values, as with Choice, or give the mass a small width, as with Normal", term.span};
  }
  return std::nullopt;
}

void Densities::add(const Part& part, const std::function<bool(const Term&)>& is_chosen) {
  const Substitution best = with_fewest_densities(part).value_or(Substitution());
  for (const Term& term : part.terms) {
    const Expr each = is_chosen(term) ? best(densities_in(term)) : 0.0;
    count += sum(each).range().high;
    if (each.is_all(0) || !term.value.known()) continue;
    const Expr seen = seen_values(term.dist, term.value);
    for (std::size_t i = 0; i < seen.size(); ++i) {
      if (!each.known() || each.value(i * each.size() / seen.size()) > 0)
        values += combine(0, std::bit_cast<Key>(seen.value(i) + 0.0));
    }
  }
}

}  // namespace bmod
