#include "runtime/infer/reduce/conjugate/ledger.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"
#include "runtime/infer/reduce/predictive.hpp"

namespace bmod::conjugate {

Expr Use::log_density() const { return sum(times_or_zero(weight, term.log_density())); }

Ledger::Ledger(const Part& part, std::span<const Expr> only, bool may_join_priors)
    : part_(part), may_join_priors_(may_join_priors), states_(part.unknowns.size()) {
  const UnknownSet wanted(only);
  for (std::size_t k = 0; k < unknown_count(); ++k) {
    const Unknown& u = unknown(k);
    model_.add(u);
    states_[k].wanted = only.empty() || wanted.contains(u.node);
    add({.term = term_about(u, Term::Kind::observation, u.node), .owner = k});
  }
  for (const Term& term : part.terms) add({term});
}

std::vector<std::size_t> Ledger::uses_of(std::size_t k) const {
  std::vector<std::size_t> ids = states_[k].uses;
  std::erase_if(ids, [&](std::size_t id) { return id == k || !uses_[id].live; });
  return ids;
}

bool Ledger::is_alone(std::size_t k) const {
  return std::ranges::all_of(states_[k].uses,
                             [&](std::size_t id) { return !uses_[id].live || uses_[id].mentioned.size() == 1; });
}

std::string Ledger::names_in(std::span<const Expr> expressions) const { return names_of(mentioned_in(expressions)); }

std::string Ledger::names_of(std::span<const std::size_t> unknowns) const {
  Part named;
  for (const std::size_t k : unknowns) named.unknowns.push_back({.name = unknown(k).name});
  return named.names();
}

Outcome Ledger::check_owner(std::size_t k, std::size_t id) {
  if (!use(id).owner) return std::nullopt;
  const Unknown& child = unknown(*use(id).owner);
  const Support support = child.prior.support();
  const bool can_be_flat = support.kind != Support::Kind::other && support.lower.known() && support.upper.known();
  if (can_be_flat && may_join_priors_) return std::nullopt;
  held_by_a_prior_ = held_by_a_prior_ || can_be_flat;
  return Refusal{fmt::format("`{}` is in the prior of `{}`, which has no closed form", unknown(k).name, child.name),
                 child.span};
}

void Ledger::retire(std::span<const std::size_t> ids) {
  for (const std::size_t id : ids) uses_[id].live = false;
}

void Ledger::add(Use use) {
  std::vector<Expr> expressions = use.term.expressions();
  expressions.push_back(use.weight);
  std::vector<std::size_t> mentioned = mentioned_in(expressions);
  for (const std::size_t k : mentioned) states_[k].uses.push_back(uses_.size());
  uses_.push_back({std::move(use), std::move(mentioned)});
}

void Ledger::add_marginal(const Expr& log_likelihood, const Unknown& removed) {
  add({.term = term_about(removed, Term::Kind::factor, log_likelihood), .is_marginal = true});
}

void Ledger::settle(std::size_t k, const Dist& conditional) {
  states_[k].removed = true;
  uses_[k].live = false;
  removed_.conditionals.push_back(unknown(k));
  removed_.conditionals.back().prior = conditional;
}

void Ledger::define(std::size_t k, const Expr& value) {
  states_[k].removed = true;
  uses_[k].live = false;
  removed_.definitions.emplace_back(unknown(k).node, value);
}

Part Ledger::rest() const {
  Part rest;
  for (std::size_t k = 0; k < unknown_count(); ++k) {
    if (!is_left(k)) continue;
    Unknown& left = rest.unknowns.emplace_back(unknown(k));
    if (uses_[k].live) continue;
    // Its prior is now inside a factor. A stand-in, divided out again, shows the other methods where its mass lies.
    for (auto parent = mentioned_by(k).rbegin(); parent != mentioned_by(k).rend(); ++parent) {
      if (!is_left(*parent)) left.prior = predictive(left.prior, unknown(*parent)).value_or(left.prior);
    }
    if (!left.prior.known()) left.prior = make_flat(unknown(k).prior.support(), left.prior.count, left.prior.width);
    if (left.prior.is_normalised())
      rest.terms.push_back(term_about(left, Term::Kind::factor, -left.prior.log_density(left.node)));
  }
  for (const Entry& entry : std::span(uses_).subspan(unknown_count())) {
    if (!entry.live) continue;
    Term& term = rest.terms.emplace_back(entry.use.term);
    if (entry.use.weight.is_all(1) && !entry.use.owner) continue;
    term.value = entry.use.log_density();
    term.kind = Term::Kind::factor;
  }
  return rest;
}

Reduction Ledger::finish() && {
  removed_.rest = rest();
  const Substitution definitions = removed_.defined();
  // What went last is a parent of what went before.
  std::ranges::reverse(removed_.conditionals);
  for (Unknown& conditional : removed_.conditionals)
    conditional.prior = conditional.prior.rewritten(std::cref(definitions));
  for (const State& state : states_) {
    if (!state.removed && state.refusal) removed_.refusals.push_back(*state.refusal);
  }
  return std::move(removed_);
}

Refusal refusal_at(const Unknown& unknown, std::string_view fault, const Use& use) {
  const std::string_view name = use.term.name;
  const bool is_literal = name.empty() || name.find_first_of("0123456789[-.") == 0;
  const std::string target = is_literal ? "an observation" : fmt::format("`{}`", name);
  return {fmt::format("`{}` {} of {}", unknown.name, fault, target), use.term.span};
}

Refusal refusal_in_formula(const Unknown& unknown, const Use& use) {
  const std::string place = use.is_marginal ? fmt::format("what is left when `{}` is integrated out", use.term.name)
                            : use.term.kind == Term::Kind::event ? "an observed event"
                                                                 : "a formula for the density";
  return {fmt::format("`{}` is in {}, which is not conjugate to its prior", unknown.name, place), use.term.span};
}

}  // namespace bmod::conjugate
