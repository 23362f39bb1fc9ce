// The search for the action of least risk.
#include <algorithm>
#include <array>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/curvature.hpp"
#include "lang/graph/math.hpp"
#include "lang/numeric/minimise.hpp"
#include "runtime/infer/optimise/joint.hpp"
#include "runtime/infer/reduce/thresholds.hpp"
#include "runtime/query/questions/risks.hpp"
#include "runtime/query/questions/switches.hpp"

namespace bmod::questions {
namespace {

// One element of the action at a time, until none moves. Those that the loss ties together also move as one.
class ActionSearch {
 public:
  ActionSearch(const QuestionCall& call, const Risks& risks) : call_(call), risks_(risks), truth_(quantity(call, "e")) {
    starts_ = risks.posterior_of(truth_.data).quantiles(truth_.data, levels, Purpose::search);
    for (std::size_t i = 0; i < truth_.data.size(); ++i)
      action_.push_back(starts_.value(i * levels.size() + levels.size() / 2));
    errors_.resize(action_.size());
    slope_errors_.resize(action_.size());
  }

  Value best() {
    risks_.cost(action_with(0, action_[0]));
    if (call_.inference.provenance.is_stand_in) return shaped_like(truth_, Expr(action_));
    bool settled = search();
    Purpose purpose = Purpose::answer;
    while (rests_on_few_draws()) {
      if (!draw_more()) {
        cast_doubt(call_.inference, {"the best action rests on the few draws that lie near it",
                                     "ask for the `risk` of some actions round it"});
        purpose = Purpose::search;  // no more draws for its error
        break;
      }
      settled = search();
    }
    if (!settled) cast_doubt(call_.inference, {"the search for the best action did not settle"});
    for (std::size_t i = 0; i < action_.size(); ++i) add_sampling_error(i, purpose);
    if (is_joint_) add_joint_error();
    return shaped_like(truth_, Expr(action_, errors_));
  }

 private:
  static constexpr std::array levels{0.001, 0.02, 0.1, 0.16, 0.3, 0.5, 0.7, 0.84, 0.9, 0.98, 0.999};

  Value action_with(std::size_t i, double value) const {
    std::vector<double> changed = action_;
    changed[i] = value;
    return shaped_like(truth_, Expr(std::move(changed)));
  }

  Expr cost_at(std::size_t i, double value) const { return risks_.cost(action_with(i, value)).data; }

  double scale(std::size_t i) const {
    const double width = starts_.value(i * levels.size() + 7) - starts_.value(i * levels.size() + 3);
    return width > 0 ? width / 2 : 1;
  }

  bool is_drawn() const { return risks_.posterior_of(present_cost()).needs_draws(present_cost()); }

  // A few at a time, since each may take a column of millions of draws.
  Readings risks_of(std::span<const Expr> costs) const {
    constexpr std::size_t batch = 12;
    std::vector<Expr> found;
    for (std::size_t first = 0; first < costs.size(); first += batch) {
      const std::span<const Expr> some = costs.subspan(first, std::min(batch, costs.size() - first));
      found.push_back(risks_.mean(concat(std::vector(some.begin(), some.end())), Purpose::search));
    }
    const Expr risks = concat(std::move(found));
    return {risks->values, risks->errors};
  }

  Joint joint() const {
    const auto risks_at = [this, are_drawn = is_drawn()](std::span<const double> rows) {
      std::vector<Expr> costs;
      for (std::size_t first = 0; first < rows.size(); first += action_.size()) {
        const std::span<const double> row = rows.subspan(first, action_.size());
        costs.push_back(risks_.cost(shaped_like(truth_, Expr(std::vector(row.begin(), row.end())))).data);
      }
      Readings found = risks_of(costs);
      if (are_drawn) found.errors.clear();  // all actions meet the same draws
      return found;
    };
    std::vector<double> scales;
    for (std::size_t i = 0; i < action_.size(); ++i) scales.push_back(scale(i));
    return {risks_at, std::move(scales)};
  }

  // At one, no element may gain by moving alone where several would together.
  bool has_corners() const try {
    const Expr cost = risks_.cost(shaped_like(truth_, Expr::unknown(key_of("an action"), action_.size()))).data;
    return has_kinks(cost) || has_thresholds(cost);
  } catch (const Error&) {
    return true;  // a loss may take only known actions
  }

  Expr present_cost() const { return cost_at(0, action_[0]); }

  bool search() {
    constexpr int first_sweeps = 3, further_sweeps = 47;
    if (is_joint_) {
      sweep(1);
    } else {
      const bool settled = sweep(first_sweeps);
      if (!are_tied(joint(), action_)) return settled || sweep(further_sweeps);
      if (action_.size() > most_joint_elements) return sweep(further_sweeps) && !has_corners();
      is_joint_ = true;
    }
    const JointMinimum found = minimise_jointly(joint(), action_);
    std::tie(action_, errors_) = std::pair(found.place, found.errors);
    return found.is_settled;
  }

  // Along a valley the slopes' errors move the best action further than any one element's curve shows.
  void add_joint_error() {
    if (std::ranges::all_of(slope_errors_, [](double error) { return !(error > 0); })) return;
    const std::vector<double> shifts = shifts_under_tilt(joint(), action_, slope_errors_);
    for (std::size_t i = 0; i < action_.size(); ++i) errors_[i] = std::max(errors_[i], shifts[i]);
  }

  bool sweep(int most_sweeps) {
    bool settled = false;
    for (int round = 0; round < most_sweeps && !settled; ++round) {
      settled = true;
      for (std::size_t i = 0; i < action_.size(); ++i) settled = (!improve(i) || action_.size() == 1) && settled;
    }
    return settled;
  }

  // The risk's curve round the action is then lost in its error, as where no draw pays for a flood.
  bool rests_on_few_draws() const {
    constexpr double clear = 5;
    return std::ranges::any_of(consecutive(action_.size()), [&](std::size_t i) {
      const double x = action_[i];
      const Expr here = cost_at(i, x);
      if (!risks_.posterior_of(here).needs_draws(here)) return false;
      std::vector<Expr> bends;
      for (const double h : {0.1 * scale(i), 0.3 * scale(i)})
        bends.push_back(cost_at(i, x + h) - 2 * here + cost_at(i, x - h));
      const Expr found = risks_.mean(concat(std::move(bends)), Purpose::search);
      return less(abs(Expr(found->values)), clear * errors_of(found)).is_all(1);
    });
  }

  bool draw_more() {
    constexpr std::size_t most_draws = 256 * default_draws;
    for (const Posterior posterior = risks_.posterior_of(present_cost()); (draws_ *= 4) <= most_draws;) {
      if (posterior.draw_up_to(present_cost(), draws_)) return true;
    }
    return false;
  }

  // Where the risk may have several valleys, they lie where the truth is crowded or where the loss switches.
  std::vector<double> further_starts(std::size_t i) {
    constexpr int cells = 64;
    constexpr double reach = 100;
    const Expr action = Expr::unknown(key_of("an action"), 1);
    const Expr is_own = equal(scatter_add(1.0, Index{static_cast<std::uint32_t>(i)}, action_.size()), 1.0);
    std::vector<double> places;
    try {
      const Expr cost = risks_.cost(shaped_like(truth_, select(is_own, action, Expr(action_)))).data;
      if (is_concave(-cost)) return places;
      for (const double place : switches_of(cost, action, action_[i] - reach * scale(i), action_[i] + reach * scale(i)))
        places.insert(places.end(), {place - 1e-7 * scale(i), place, place + 1e-7 * scale(i)});
    } catch (const Error&) {
      poll_interrupt();  // a loss may take only known actions
    }
    std::vector<double> middles;
    for (int k = 0; k < cells; ++k) middles.push_back((k + 0.5) / cells);
    const Expr own = element(truth_.data, i);
    std::ranges::copy(risks_.posterior_of(own).quantiles(own, middles, Purpose::search)->values,
                      std::back_inserter(places));
    return places;
  }

  // Each of the lowest valleys is followed down, unless even its slopes could not take it below the best.
  Minimum lowest_of_valleys(const Search& search) const {
    constexpr std::size_t most_rivals = 3;
    const std::vector<double>& grid = search.grid;
    Minimum best = minimise(search);
    if (grid.size() <= levels.size() || !best.is_attained) return best;
    const std::vector<double> risks = search.values_at(grid).values;
    double least = search.values_at({best.place}).values[0];
    Index valleys = consecutive(grid.size() - 2, 1);
    const auto hope = [&](std::size_t k) { return 2 * risks[k] - std::max(risks[k - 1], risks[k + 1]); };
    std::erase_if(valleys, [&](std::size_t k) {
      const bool is_best = best.place >= grid[k - 1] && best.place <= grid[k + 1];
      return is_best || !(risks[k] <= risks[k - 1] && risks[k] <= risks[k + 1] && hope(k) < least);
    });
    std::ranges::stable_sort(valleys, {}, [&](std::size_t k) { return risks[k]; });
    for (const std::size_t k : std::span(valleys).first(std::min(valleys.size(), most_rivals))) {
      const Minimum rival = minimise({search.values_at, {grid[k - 1], grid[k], grid[k + 1]}, search.scale, true});
      const double risk = search.values_at({rival.place}).values[0];
      if (risk < least - 1e-9 * std::abs(least)) std::tie(best, least) = std::pair(rival, risk);
    }
    return best;
  }

  bool improve(std::size_t i) {
    if (further_.size() == i) further_.push_back(further_starts(i));
    std::vector<double> grid = slice(starts_, i * levels.size(), levels.size())->values;
    grid.insert(grid.end(), further_[i].begin(), further_[i].end());
    std::ranges::sort(grid);
    const auto are_near = [&](double a, double b) { return b - a <= 1e-13 * std::abs(b); };
    grid.erase(std::unique(grid.begin(), grid.end(), are_near), grid.end());
    if (grid.size() < 3) grid = {grid.front() - 1, (grid.front() + grid.back()) / 2, grid.back() + 1};
    const auto risks_at = [&](const std::vector<double>& values) {
      std::vector<Expr> costs;
      for (const double value : values) costs.push_back(cost_at(i, value));
      return risks_of(costs);
    };
    const Minimum found = lowest_of_valleys({risks_at, grid, scale(i), true});
    if (!found.is_attained)
      cast_doubt(call_.inference, {"the risk keeps falling as the action grows, so no action is best",
                                   "is this a gain rather than a loss?"});
    const double move = std::abs(std::exchange(action_[i], found.place) - found.place);
    // Sweeps that settle in time shrink by a quarter or more each, so what is left is a few times the last move.
    errors_[i] = found.error + (action_.size() > 1 ? 4 * move : 0);
    return move > 2 * found.error + 1e-7 * scale(i) && found.is_attained;
  }

  // The error of the risk's slope, over its curvature.
  void add_sampling_error(std::size_t i, Purpose purpose) {
    const double x = action_[i], h = 0.1 * scale(i);
    const Expr here = cost_at(i, x), above = cost_at(i, x + h), below = cost_at(i, x - h);
    const bool by_draws = is_drawn();
    const Expr risk = risks_.mean(here, by_draws ? Purpose::search : Purpose::answer);
    if (!std::isfinite(risk.value())) cast_doubt(call_.inference, {"no action has a finite risk"});
    if (!by_draws && !risks_.posterior_of(here).has_estimates(here)) return;
    const double slope_error = errors_of(risks_.mean((above - below) / (2 * h), purpose)).value();
    slope_errors_[i] = std::isfinite(slope_error) ? slope_error : 0;
    const double bend = risks_.mean((above - 2 * here + below) / (h * h), Purpose::search).value();
    errors_[i] += std::max(std::fmin(slope_error / std::abs(bend), scale(i)), by_draws ? reach_of_rivals(i) / 3 : 0);
  }

  // A loss with a jump gives draws a jagged risk, whose lowest point strays further than its slope suggests. This is
  // how far away the draws first tell another action from the best.
  double reach_of_rivals(std::size_t i) const {
    constexpr int rungs = 16;
    const Expr here = cost_at(i, action_[i]);
    if (!has_thresholds(here)) return 0;
    const auto distance = [&](int rung) { return scale(i) * std::exp2(-rung / 2.0); };
    std::vector<Expr> gaps;
    for (int k = 0; k < 2 * rungs; ++k)
      gaps.push_back(cost_at(i, action_[i] + (k % 2 == 0 ? 1 : -1) * distance(k / 2)) - here);
    const Readings found = risks_of(gaps);
    for (int k = 0; k < 2 * rungs; ++k) {
      if (found.values[k] < 2 * found.error(k)) return distance(k / 2 - 1);
    }
    return 0;
  }

  const QuestionCall& call_;
  const Risks& risks_;
  Array truth_;
  Expr starts_;
  std::vector<double> action_, errors_, slope_errors_;
  std::vector<std::vector<double>> further_;  // starts, for each element
  std::size_t draws_ = default_draws;
  bool is_joint_ = false;
};

}  // namespace

Value search_for_best_action(const QuestionCall& call, const Risks& risks) { return ActionSearch(call, risks).best(); }

}  // namespace bmod::questions
