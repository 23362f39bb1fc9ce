// States that feed one another share a node, and no others do. So a state depends on no more than it reads: it folds,
// or is linear, whatever the rest are.
#include "lang/graph/loops/scan.hpp"

#include <algorithm>

#include "lang/graph/loops/batch.hpp"
#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/math.hpp"

namespace bmod {
namespace {

// For each state, whether each other reaches it, in one step or in many.
std::vector<std::vector<bool>> sources_of(std::span<const Recurrence::State> states) {
  UnknownSet befores;
  KeyMap<std::uint32_t> owners;
  for (std::uint32_t k = 0; k < states.size(); ++k) {
    befores.insert(states[k].before);
    owners[states[k].before.key()] = k;
  }
  std::vector<Index> reads(states.size());
  for (std::size_t k = 0; k < states.size(); ++k) {
    for (const Expr& node : topological({&states[k].after, 1}, [&](const Expr& e) { return befores.may_be_in(e); })) {
      if (befores.contains(node)) reads[k].push_back(owners.at(node.key()));
    }
  }
  std::vector sources(states.size(), std::vector<bool>(states.size()));
  for (std::size_t k = 0; k < states.size(); ++k) {
    for (Index pending = reads[k]; !pending.empty();) {
      const std::uint32_t source = pending.back();
      pending.pop_back();
      if (!sources[k][source]) pending.insert(pending.end(), reads[source].begin(), reads[source].end());
      sources[k][source] = true;
    }
  }
  return sources;
}

// A root that the next step only squares again, as a volatility is, is taken outside the recurrence.
std::optional<Recurrence::State> as_square(const Recurrence::State& state) {
  if (!state.after.is(Op::sqrt)) return std::nullopt;
  const Expr before = Expr::unknown(combine(state.before.key(), key_of("square")), state.before.size(), {.low = 0});
  const Expr after = Substitution(square(state.before), before)(state.after.arg(0));
  if (after.range().low < 0 || depends_on(after, state.before)) return std::nullopt;
  return Recurrence::State{before, square(state.initial), after};
}

// What one number is added to, or multiplied by, if that is all that a step does.
Expr beside_state(const Recurrence::State& state, Op op) {
  if (!state.after.is(op) || state.after.size() != 1) return {};
  const std::size_t k = state.after.arg(0).key() == state.before.key() ? 0 : 1;
  const Expr& other = state.after.arg(1 - k);
  return state.after.arg(k).key() == state.before.key() && !depends_on(other, state.before) ? other : Expr();
}

// A running product of exponentials, as of densities or returns, is the exponential of a running sum.
Expr as_compounded(const Recurrence::State& state, Batch& batch, std::size_t steps) {
  const Expr factor = beside_state(state, Op::multiply);
  const Expr exponents = factor && factor.is(Op::exp) ? batch(factor.arg(0)) : Expr();
  if (!exponents || exponents.known()) return {};
  const Expr sums = cumsum(broadcast(exponents, steps));
  return state.initial.is(Op::exp) ? exp(state.initial.arg(0) + sums) : state.initial * exp(sums);
}

// A running total of counts is a sum, which the exact methods can read.
Expr as_running_total(const Recurrence::State& state, Batch& batch, std::size_t steps) {
  const Expr addend = beside_state(state, Op::add), counts = addend ? batch(addend) : Expr();
  return counts && !counts.known() && counts.range().whole ? state.initial + cumsum(broadcast(counts, steps)) : Expr();
}

}  // namespace

std::vector<Expr> scan(const Recurrence& recurrence) {
  const auto& [steps, states, inputs] = recurrence;
  const std::vector<std::vector<bool>> sources = sources_of(states);
  Index order = consecutive(states.size());
  std::vector<std::ptrdiff_t> ranks;
  for (const std::uint32_t k : order) ranks.push_back(std::ranges::count(sources[k], true) + !sources[k][k]);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t k) { return ranks[k]; });

  std::vector<Expr> paths(states.size());
  Recurrence group{steps, {}, inputs};
  Batch batch(steps);
  for (const auto& [placeholder, rows] : inputs) batch.set(placeholder, rows);
  const auto settle = [&](std::size_t k, const Expr& path, const Expr& befores) {
    paths[k] = path;
    const Recurrence::State& state = recurrence.states[k];
    const Expr rows = befores ? befores : concat({state.initial, slice(path, 0, path.size() - state.before.size())});
    group.inputs.push_back({state.before, rows});
    batch.set(state.before, rows);
  };
  for (const std::uint32_t k : order) {
    if (steps == 0 || states[k].before.size() == 0) paths[k] = Expr(std::vector<double>());
    if (paths[k]) continue;
    if (const Expr path = sources[k][k] ? Expr() : batch(states[k].after)) {
      settle(k, path, {});
      continue;
    }
    Index members;
    group.states.clear();
    for (std::uint32_t j = 0; j < states.size(); ++j) {
      if (j != k && !(sources[k][j] && sources[j][k])) continue;
      members.push_back(j);
      group.states.push_back(states[j]);
    }
    for (const auto closed_form : {as_compounded, as_running_total}) {
      if (const Expr path = members.size() == 1 ? closed_form(states[k], batch, steps) : Expr()) settle(k, path, {});
    }
    if (paths[k]) continue;
    const std::optional<Recurrence::State> squared = members.size() == 1 ? as_square(states[k]) : std::nullopt;
    if (squared) group.states = {*squared};
    const auto [operation, node] = Scan::of(group);
    for (std::size_t j = 0; j < members.size(); ++j) {
      const Expr path = operation->afters_in(node, j);
      squared ? settle(k, sqrt(path), {}) : settle(members[j], path, operation->befores_in(node, j));
    }
  }
  return paths;
}

}  // namespace bmod
