#include "runtime/query/belief/point_masses.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "lang/graph/math.hpp"
#include "stdlib/distributions/built/built.hpp"

namespace bmod {
namespace {

using Atoms = std::set<double>;
constexpr std::size_t most_atoms = 64;

// The commonest values among its draws, for an unknown whose prior does not list them.
Atoms atoms_drawn(const Posterior& posterior, const Expr& node) {
  const Provenance before = posterior.inference().provenance;
  const Points points = posterior.sample(node);
  posterior.inference().provenance = before;
  std::map<double, std::size_t> hits;
  for (const double value : points.values) hits[value] += std::isnan(value) ? 0 : 1;
  Atoms atoms;
  for (const auto& [value, count] : hits) {
    if (count * most_atoms > points.values.size()) atoms.insert(value);
  }
  return atoms;
}

Atoms atoms_of_unknown(const Posterior& posterior, const Expr& node) {
  const Model& model = posterior.inference().model;
  const std::optional<std::size_t> position = model.position_of(node);
  if (!position || model.unknowns()[*position].prior.support().is_continuous()) return {};
  const Dist& prior = model.unknowns()[*position].prior;
  Atoms atoms = atoms_drawn(posterior, node);
  if (prior.has_density()) std::ranges::copy(atoms_of(prior), std::inserter(atoms, atoms.end()));
  return atoms;
}

// It may hold values that have no mass.
Atoms atoms_from(const Expr& node, const KeyMap<Atoms>& found) {
  Atoms atoms;
  const auto of = [&](std::size_t k) -> const Atoms& { return found.at(node.arg(k).key()); };
  const bool chooses = node.is(Op::select) || node.is(Op::min) || node.is(Op::max);
  if (chooses || node->kind != Kind::map) {
    const std::size_t end = node->kind == Kind::pick ? 1 : node->args.size();
    for (std::size_t k = node.is(Op::select) ? 1 : 0; k < end; ++k) atoms.insert(of(k).begin(), of(k).end());
    return atoms;
  }
  const Atoms& last = of(node->args.size() - 1);
  const bool scales = node.is(Op::multiply) || node.is(Op::times_or_zero);
  if ((scales && last.contains(0)) || ((scales || node.is(Op::divide)) && of(0).contains(0))) atoms.insert(0);
  for (const double a : of(0)) {
    for (const double b : node->args.size() == 2 ? last : Atoms{0}) {
      if (const double value = apply(node->op, a, b); !std::isnan(value)) atoms.insert(value);
    }
  }
  return atoms;
}

// Of a single quantity. Empty if it has none worth counting.
Expr heaviest_atom(const Belief& belief) {
  const Expr& e = belief.quantity.data;
  KeyMap<Atoms> found;
  for (const Expr& node : topological({&e, 1})) {
    Atoms atoms;
    if (node.known()) {
      std::ranges::copy_if(node.values(), std::inserter(atoms, atoms.end()), [](double x) { return !std::isnan(x); });
    } else if (node->kind == Kind::unknown) {
      atoms = atoms_of_unknown(belief.posterior, node);
    } else {
      atoms = node.range().whole && node.range().high - node.range().low == 1
                  ? Atoms{node.range().low, node.range().high}
                  : atoms_from(node, found);
    }
    while (atoms.size() > most_atoms) atoms.erase(std::prev(atoms.end()));
    found[node.key()] = std::move(atoms);
  }
  const Atoms& atoms = found.at(e.key());
  if (atoms.empty()) return {};
  const Expr values(std::vector(atoms.begin(), atoms.end()));
  const Expr masses = belief.posterior.mean(equal(e, values), Purpose::search), errors = errors_of(masses);
  const std::size_t best = std::ranges::max_element(masses.values()) - masses.values().begin();
  if (!(masses.value(best) > 1e-9)) return {};
  double doubt = 0;
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (masses.value(k) > 0 && masses.value(best) - masses.value(k) < errors.value(best) + errors.value(k))
      doubt = std::max(doubt, std::abs(values.value(k) - values.value(best)));
  }
  return Expr(std::vector{values.value(best)}, {doubt});
}

Expr with_atoms_first(const Belief& belief) {
  const Expr& e = belief.quantity.data;
  const bool may_have_atoms =
      !belief.posterior.is_stand_in() && !belief.is_discrete() && !belief.posterior.marginals(e);
  std::vector<Expr> found(e.size());
  for (std::size_t i = 0; may_have_atoms && i < e.size(); ++i) found[i] = heaviest_atom(belief.element(i));
  if (std::ranges::none_of(found, [](const Expr& atom) { return static_cast<bool>(atom); })) return belief.mode();
  for (std::size_t i = 0; i < e.size(); ++i) found[i] = found[i] ? found[i] : belief.element(i).mode();
  return concat(std::move(found));
}

}  // namespace

Expr likeliest_value(const Belief& belief) {
  const Array& e = belief.quantity;
  return belief.posterior.inheriting(with_atoms_first(belief), e.data, [&](const Posterior& near, const Expr& moved) {
    return with_atoms_first({near, {moved, e.shape, e.element}});
  });
}

}  // namespace bmod
