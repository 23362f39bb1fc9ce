#include "runtime/script/machine/probe.hpp"

#include <algorithm>
#include <cmath>

namespace bmod {

namespace {

constexpr std::size_t few = 32;  // values

}  // namespace

std::optional<std::size_t> Probe::begin_run(std::size_t statements, Rng& rng) {
  constexpr std::size_t runs_to_a_lean = 5;
  weights.push_back(1);
  if (statements == 0 || rng.below(runs_to_a_lean * members_) > 0) return std::nullopt;
  leant_ = 0;
  leans_up_ = rng.uniform() < 0.5;
  odds_against_leaning_ = static_cast<double>(2 * runs_to_a_lean * members_ * statements);
  return rng.below(statements);
}

bool Probe::lean(const Dist& dist, std::span<double> drawn, Rng& rng) {
  constexpr std::size_t most_draws = 40;
  constexpr double share = 0.9;
  const std::vector<double> values = dist.width == 1 ? dist.support().few_values(few) : std::vector<double>();
  if (values.empty() || leant_ + drawn.size() > most_draws) return false;
  const double end = leans_up_ ? values.back() : values.front();
  const Expr log_chances = dist.log_density(end);
  if (leant_ == 0) weights.back() *= odds_against_leaning_;
  for (std::size_t i = 0; i < drawn.size(); ++i, ++leant_) {
    const double chance = std::exp(log_chances.value(i));
    if (!(chance > 0)) continue;
    if (rng.uniform() < share) drawn[i] = end;
    weights.back() /= 1 - share + (drawn[i] == end ? share / chance : 0);
  }
  return true;
}

void Probe::end_run(std::size_t steps) {
  if (weights.back() == 1) usual_steps_ = std::max(usual_steps_, steps);
}

void Probe::choose_wait(Turns& turns, std::size_t statements, Rng& rng) const {
  constexpr double changes_at_a_point = 1.5;
  const double draws_in_a_run = std::max(static_cast<double>(turns.passed) / static_cast<double>(weights.size()), 1.0);
  turns.chance = std::min(changes_at_a_point / static_cast<double>(statements * members_), 0.5) / draws_in_a_run;
  turns.wait = static_cast<std::size_t>(rng.exponential() / -std::log1p(-turns.chance));
  turns.passed += turns.wait + 1;
}

// The weight is that of a mixture of plain draws and changed ones.
void Probe::change(const Dist& dist, double chance, std::span<double> drawn, Rng& rng) {
  constexpr double nearest_tail = 0.2, e_folds = 23;
  if (dist.width != 1 || drawn.empty() || !dist.has_density()) return;
  const auto member = static_cast<std::uint32_t>(rng.below(drawn.size()));
  const Dist one = dist.take({member});
  double value = 0, favour = 0;
  if (const std::vector<double> values = one.support().few_values(few); !values.empty()) {
    value = values[rng.below(values.size())];
    favour = std::exp(-one.log_density(value).value()) / static_cast<double>(values.size());
  } else {
    const double tail = nearest_tail * std::exp(-e_folds * rng.uniform());
    const Expr quantile = one.quantile(rng.uniform() < 0.5 ? tail : 1 - tail);
    if (!quantile) return;
    value = quantile.value();
    favour = 1 / (2 * e_folds * tail);
  }
  if (!std::isfinite(favour) || !std::isfinite(value)) return;
  drawn[member] = value;
  weights.back() /= std::lerp(1.0, favour, chance / static_cast<double>(drawn.size()));
}

}  // namespace bmod
