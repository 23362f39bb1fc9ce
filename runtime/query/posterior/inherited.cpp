#include "runtime/query/posterior/inherited.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/ode/ode.hpp"
#include "runtime/plan/planner.hpp"

namespace bmod {
namespace {

Key source_key(const Unknown& unknown) { return combine(unknown.node.key(), unknown.prior.key()); }

// An array's errors come from few sources and have no signs, so these are tried: all up, away from 0, and in turn.
std::vector<Expr> steps_for(const Expr& estimate) {
  const Expr errors = errors_of(estimate), values(estimate->values);
  std::vector<Expr> steps{errors};
  if (estimate.size() == 1) return steps;
  if (values.range().low < 0 && values.range().high > 0) steps.push_back(errors * sign(values));
  std::vector<double> in_turn = errors->values;
  for (std::size_t i = 1; i < in_turn.size(); i += 2) in_turn[i] = -in_turn[i];
  const Expr balanced = Expr(in_turn) - sum(Expr(in_turn)) * errors / sum(errors);  // chances still add up to 1
  if (less(abs(sum(values) - 1), 1e-9).is_all(1)) return {balanced};
  steps.push_back(balanced);
  return steps;
}

std::optional<Expr> effect_of(const Substitution& move, const Expr& found,
                              const std::function<Expr(const Substitution&)>& ask) {
  try {
    const Expr centre(found->values), again = ask(move);
    if (!again || again.size() != found.size()) return std::nullopt;
    const Expr effect = select(less(abs(centre), infinity), abs(Expr(again->values) - centre), 0.0);
    if (less(effect, infinity).is_all(1)) return effect;
  } catch (const Error&) {
    poll_interrupt();
  }
  return std::nullopt;
}

// A step may leave a parameter's range, and then the opposite one is taken. Where it changes nothing, a step or a kink
// may lie a little further off.
std::optional<Expr> effect_of(std::span<const Expr> estimates, std::size_t pattern, const Expr& found,
                              const std::function<Expr(const Substitution&)>& ask) {
  constexpr double far = 3;
  const auto effect_at = [&](double errors) {
    Substitution move;
    for (const Expr& estimate : estimates) {
      const std::vector<Expr> steps = steps_for(estimate);
      move.set(estimate, Expr(estimate->values) + errors * steps[pattern % steps.size()]);
    }
    return effect_of(move, found, ask);
  };
  std::optional<Expr> effect = effect_at(-1);
  if (!effect) effect = effect_at(1);
  if (!effect || effect->range().low > 0) return effect;
  for (const double errors : {-far, far}) effect = max(*effect, effect_at(errors).value_or(0.0) / far);
  return effect;
}

}  // namespace

std::vector<Expr> estimates_in(std::span<const Expr> roots) {
  std::vector<Expr> found = topological(roots);
  std::erase_if(found, [](const Expr& node) {
    const auto shows = [&](std::size_t i) { return node->errors[i] > 1e-7 * std::abs(node->values[i]) + 1e-11; };
    return std::ranges::none_of(std::views::iota(std::size_t{0}, node->errors.size()), shows);
  });
  return found;
}

Expr with_inherited_error(Inference& inference, const Expr& found, std::span<const Expr> inexact,
                          const std::function<Expr(const Substitution&)>& ask) {
  std::vector<Expr> solves, estimates;
  std::ranges::partition_copy(inexact, std::back_inserter(solves), std::back_inserter(estimates), is_solve);
  if (is_sampled(inference.provenance.method)) solves.clear();
  constexpr std::size_t most_moves = 16;  // more estimates than this move in groups
  if ((estimates.empty() && solves.empty()) || !found.known()) return found;
  const Provenance provenance = inference.provenance;
  const std::size_t warnings = inference.warnings.size(), group = (estimates.size() + most_moves - 1) / most_moves;
  auto account = std::exchange(inference.planner->account, std::nullopt);
  Expr inherited = 0.0;
  bool is_followed = true;
  for (std::size_t first = 0; first < estimates.size(); first += group) {
    const auto moved = std::span(estimates).subspan(first, std::min(group, estimates.size() - first));
    Expr largest;
    for (std::size_t pattern = 0; pattern < steps_for(moved[0]).size(); ++pattern) {
      if (const auto effect = effect_of(moved, pattern, found, ask))
        largest = largest ? max(largest, *effect) : *effect;
    }
    is_followed = is_followed && largest;
    if (largest) inherited = inherited + largest;
  }
  if (const auto effect = solves.empty()
                              ? std::nullopt
                              : effect_of(closer_solves(solves, telling_tightening, /*are_thorough=*/true), found, ask))
    inherited = inherited + 2 * *effect;
  inference.planner->account = std::move(account);
  inference.provenance = provenance;
  inference.warnings.resize(warnings);
  if (!is_followed) {
    cast_doubt(inference, {"this rests on an earlier answer, and has no value once that is moved by its error",
                           "ask for the earlier answer more exactly, with `set tolerance`"});
  }
  const Expr own = errors_of(found);
  return inherited.is_all(0) ? found
                             : Expr(found->values, select(less(own, infinity), max(own, inherited), inherited)->values);
}

Expr with_inherited_error(Inference& inference, const Expr& found, const Part& part,
                          const std::function<Expr(const Part&)>& ask) {
  inference.provenance.merge(provenance_of(inference, part));
  std::vector<Expr> inexact = estimates_in(part.expressions());
  std::ranges::move(solves_in(part.expressions()), std::back_inserter(inexact));
  return with_inherited_error(inference, found, inexact,
                              [&](const Substitution& move) { return ask(part.rewritten(std::cref(move))); });
}

Expr at_inexact(Inference& inference, const Expr& number, const std::function<Expr(const Expr&)>& ask) {
  const Expr found = ask(number);
  return with_inherited_error(inference, found, estimates_in({&number, 1}),
                              [&](const Substitution& move) { return ask(move(number)); });
}

void note_sources(Inference& inference, std::size_t first_unknown, std::size_t first_term) {
  const Provenance& provenance = inference.provenance;
  if (!is_sampled(provenance.method) && provenance.reliable && !provenance.depends_on_seed) return;
  for (const Unknown& unknown : std::span(inference.model.unknowns()).subspan(first_unknown))
    inference.sources[source_key(unknown)] = provenance;
  for (const Term& term : std::span(inference.model.terms()).subspan(first_term))
    inference.sources[term.key()] = provenance;
}

Provenance provenance_of(const Inference& inference, const Part& part) {
  Provenance all;
  if (inference.sources.empty()) return all;
  const auto add = [&](Key key) {
    if (const auto found = inference.sources.find(key); found != inference.sources.end()) all.merge(found->second);
  };
  for (const Unknown& unknown : part.unknowns) add(source_key(unknown));
  for (const Term& term : part.terms) add(term.key());
  return all;
}

}  // namespace bmod
