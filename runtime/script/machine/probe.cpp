#include "runtime/script/machine/probe.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"

namespace bmod {

namespace {

constexpr double e_folds = 23;  // that a distance from a mark, or the chance of a tail, spans

// A member's value, and how many times likelier the probe makes it than its distribution does.
struct Changed {
  std::vector<double> value;
  double favour = not_a_number;
};

double chance_of(const Dist& one, std::vector<double> value) {
  return std::exp(one.log_density(Expr(std::move(value))).value());
}

Changed any_of_values(const Dist& one, std::span<const double> values, Rng& rng) {
  const double value = values[rng.below(values.size())];
  return {{value}, 1 / (chance_of(one, {value}) * static_cast<double>(values.size()))};
}

Changed in_a_tail(const Dist& one, Rng& rng) {
  constexpr double nearest_tail = 0.2;
  const double tail = nearest_tail * std::exp(-e_folds * rng.uniform());
  const Expr quantile = one.quantile(rng.uniform() < 0.5 ? tail : 1 - tail);
  return quantile ? Changed{{quantile.value()}, 1 / (2 * e_folds * tail)} : Changed();
}

std::vector<double> possible_among(std::span<const double> marks, const Dist& one) {
  constexpr double least_log_density = -60;
  std::vector<double> kept;
  std::ranges::copy_if(marks, std::back_inserter(kept), [&](double mark) {
    return std::isfinite(mark) && one.log_density(mark).value() > least_log_density;
  });
  return kept;
}

Changed at_a_mark(const Dist& one, std::span<const double> marks, Rng& rng) {
  if (one.support().is_discrete()) return any_of_values(one, marks, rng);
  const Expr quartiles = one.quantile(Expr(std::vector{0.25, 0.75}));
  if (!quartiles) return {};
  const double distance = 0.1 * (quartiles.value(1) - quartiles.value(0)) * std::exp(-e_folds * rng.uniform());
  const double value = marks[rng.below(marks.size())] + (rng.uniform() < 0.5 ? distance : -distance);
  return {{value}, 1 / (2 * e_folds * distance * static_cast<double>(marks.size()) * chance_of(one, {value}))};
}

// Counts lose one from a cell to another, and anything else is stretched away from its mean.
Changed moved_vector(const Dist& one, std::vector<double> value, Rng& rng) {
  constexpr double longest_stretch = 4;
  const auto width = static_cast<double>(one.width);
  double chance = chance_of(one, value);
  if (one.support().kind == Support::Kind::counts) {
    Index filled = consecutive(one.width);
    std::erase_if(filled, [&](std::size_t k) { return !(value[k] > 0); });
    if (filled.empty()) return {};
    --value[filled[rng.below(filled.size())]];
    ++value[rng.below(one.width)];
    chance /= width;
  } else {
    const Expr mean = one.mean();
    if (!mean) return {};
    const double stretch = std::pow(longest_stretch, rng.uniform());
    for (std::size_t k = 0; k < one.width; ++k) value[k] = std::lerp(mean.value(k), value[k], stretch);
    chance /= std::pow(stretch, width);
  }
  return {value, chance / chance_of(one, value)};
}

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
  constexpr std::size_t most_draws = 40, few = 32;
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
void Probe::change(const Dist& dist, double chance, std::span<const double> drawn_before, std::span<double> drawn,
                   Rng& rng) {
  constexpr std::size_t few = 256, most_marks = 64;
  constexpr double share_at_marks = 0.4;
  if (drawn.empty() || !dist.has_density()) return;
  const auto member = static_cast<std::uint32_t>(rng.below(dist.count));
  const Dist one = dist.take({member});
  const std::span<double> own = drawn.subspan(member * dist.width, dist.width);
  Changed changed;
  if (dist.width > 1) {
    changed = moved_vector(one, {own.begin(), own.end()}, rng);
  } else if (const std::vector<double> values = one.support().few_values(few); !values.empty()) {
    changed = any_of_values(one, values, rng);
  } else if (rng.uniform() < share_at_marks) {
    std::vector<double> marks(drawn_before.begin(), drawn_before.end());
    if (marks_.size() <= most_marks) marks.insert(marks.end(), marks_.begin(), marks_.end());
    if (marks = possible_among(marks, one); !marks.empty()) changed = at_a_mark(one, marks, rng);
    changed.favour *= share_at_marks;
  } else {
    changed = in_a_tail(one, rng);
    changed.favour *= 1 - share_at_marks;
  }
  if (!std::isfinite(changed.favour) || !std::isfinite(changed.value[0])) return;
  std::ranges::copy(changed.value, own.begin());
  weights.back() /= std::lerp(1.0, changed.favour, chance / static_cast<double>(dist.count));
}

}  // namespace bmod
