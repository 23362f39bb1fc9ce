#include "runtime/infer/optimise/climb.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <utility>

#include "runtime/infer/budget.hpp"
#include "runtime/infer/ellipse.hpp"

namespace bmod {
namespace {

// An estimate of the inverse of minus the Hessian, learnt from steps and from how much the gradient fell over each.
class Curvature {
 public:
  Curvature(std::vector<double> diagonal, bool is_dense) : diagonal_(std::move(diagonal)) {
    const std::size_t d = diagonal_.size();
    if (is_dense) dense_.resize(d * d);
    for (std::size_t i = 0; i < d && is_dense; ++i) dense_[i * d + i] = diagonal_[i];
  }

  const std::vector<double>& diagonal() const { return diagonal_; }

  void learn(std::vector<double> step, std::vector<double> fall) {
    const double product = dot(step, fall);
    if (!(product > 1e-300 && product < 1e300)) return;
    if (!dense_.empty()) return learn_dense(step, fall, product);
    rescale(step, fall, product);
    if (history_.size() == memory) history_.pop_front();
    history_.push_back({std::move(step), std::move(fall), product});
  }

  bool forget() { return !std::exchange(history_, {}).empty(); }

  std::vector<double> times(std::vector<double> x) const {
    if (!dense_.empty()) {
      std::vector<double> result(x.size());
      for (std::size_t i = 0; i < x.size(); ++i) result[i] = dot(row_of(dense_, x.size(), i), x);
      return result;
    }
    std::array<double, memory> shares{};
    for (std::size_t k = history_.size(); k-- > 0;) {
      shares[k] = dot(history_[k].step, x) / history_[k].product;
      add_scaled(x, -shares[k], history_[k].fall);
    }
    for (std::size_t i = 0; i < x.size(); ++i) x[i] *= diagonal_[i];
    for (std::size_t k = 0; k < history_.size(); ++k) {
      add_scaled(x, shares[k] - dot(history_[k].fall, x) / history_[k].product, history_[k].step);
    }
    return x;
  }

 private:
  static constexpr std::size_t memory = 10;
  struct Pair {
    std::vector<double> step, fall;
    double product;
  };

  // Gilbert and Lemaréchal's update of the diagonal, which learns the scale of each coordinate.
  void rescale(std::span<const double> step, std::span<const double> fall, double product) {
    double fall_norm = 0, step_norm = 0;
    for (std::size_t i = 0; i < step.size(); ++i) {
      fall_norm += fall[i] * fall[i] * diagonal_[i];
      step_norm += step[i] * step[i] / diagonal_[i];
    }
    for (std::size_t i = 0; i < step.size(); ++i) {
      const double unexplored = std::max(1 - step[i] * step[i] / diagonal_[i] / step_norm, 0.0);
      const double updated = product / (fall_norm * unexplored / diagonal_[i] + fall[i] * fall[i]);
      if (updated > 1e-200 && updated < 1e200) diagonal_[i] = updated;
    }
  }

  void learn_dense(std::span<const double> step, const std::vector<double>& fall, double product) {
    const std::vector<double> mapped = times(fall);
    const double stretch = (1 + dot(fall, mapped) / product) / product;
    for (std::size_t d = step.size(), i = 0; i < d; ++i) {
      add_scaled({&dense_[i * d], d}, stretch * step[i] - mapped[i] / product, step);
      add_scaled({&dense_[i * d], d}, -step[i] / product, mapped);
    }
  }

  std::vector<double> diagonal_, dense_;
  std::deque<Pair> history_;
};

// One ascent, as a machine that asks for one point at a time. Its line search seeks the weak Wolfe conditions, which
// can also be met across a kink (Lewis and Overton), and trusts slopes where heights differ only by rounding (Hager and
// Zhang).
class Climb {
 public:
  Climb(std::span<const double> start, const ClimbOptions& options)
      : options_(&options), trial_(start.begin(), start.end()) {}

  bool is_done() const { return is_done_; }
  bool is_at_top() const { return is_done_ && is_level_; }
  const std::vector<double>& trial() const { return trial_; }

  void receive(std::span<const double> slopes) {
    Spot spot{trial_, {slopes.begin() + 1, slopes.end()}, slopes[0]};
    const bool is_usable = std::ranges::all_of(slopes, [](double x) { return std::isfinite(x); });
    if (evaluations_++ == 0) return begin(std::move(spot), is_usable);
    const double slope = dot(spot.gradient, direction_), gain = spot.height - here_.height;
    const bool rises =
        gain > 1e-4 * length_ * promise_ || (gain >= -rounding_in(here_.height) && std::abs(slope) < 0.9 * promise_);
    if (is_usable && rises) {
      short_ = length_;
      best_ = std::move(spot);
      if (slope <= 0.9 * promise_) return step();
    } else {
      long_ = length_;
    }
    // A slope that ends at a wall never meets the conditions.
    const bool is_walled = options_->only_for_a_start && short_ > 0 && long_ < 1.1 * short_;
    if (evaluations_ >= options_->evaluations || ++trials_ > (short_ > 0 ? 25 : 40) || is_walled)
      return short_ > 0 ? step() : give_up();
    // Where nothing has risen yet, the top of a parabola through what is known.
    const double shrink = std::isfinite(gain) ? promise_ * length_ / (2 * (promise_ * length_ - gain)) : 0.1;
    aim(long_ == infinity ? (length_ < 1 ? 2 : 4) * length_
        : short_ > 0      ? (short_ + long_) / 2
                          : length_ * (shrink < 0.5 ? std::max(shrink, 0.05) : 0.5));
  }

  double height() const { return here_.height < infinity ? here_.height : -infinity; }

  // Gives up where the climb is far below another, and at its present pace would stay so.
  void stop_if_hopeless(double summit) {
    constexpr std::size_t interval = 8;
    if (evaluations_ % interval != 0) return;
    const double pace = here_.height - std::exchange(last_checked_, here_.height);
    if (steps_ >= 3 && summit - here_.height > negligible_depth(trial_.size()) + 15 * pace) is_done_ = true;
  }

  Summit summit() && {
    std::vector<double> scales = curvature_->diagonal();
    for (double& scale : scales) scale = std::sqrt(scale);
    return {std::move(here_.point), here_.height, std::move(scales), is_level_};
  }

 private:
  struct Spot {
    std::vector<double> point, gradient;
    double height = -infinity;
  };

  void begin(Spot spot, bool is_usable) {
    here_ = std::move(spot);
    std::vector<double> diagonal(trial_.size(), 1.0);
    for (std::size_t i = 0; i < diagonal.size() && is_usable; ++i) {
      const double unit = options_->units.empty() ? 1 : options_->units[i];
      diagonal[i] = options_->scales.empty() ? unit / std::max(std::abs(here_.gradient[i]), 1 / unit)
                                             : std::pow(options_->scales[i], 2);
    }
    curvature_.emplace(std::move(diagonal), options_->remembers_all);
    is_done_ = !is_usable;
    if (is_usable) set_out();
  }

  void set_out() {
    direction_ = curvature_->times(here_.gradient);
    promise_ = dot(direction_, here_.gradient);
    // One small promise may come from a poor estimate of the curvature, and the next line search will show that.
    small_promises_ = promise_ < options_->tolerance ? small_promises_ + 1 : 0;
    is_level_ = promise_ >= 0 && promise_ < options_->tolerance;
    is_done_ = small_promises_ == 3 || promise_ == 0 || evaluations_ >= options_->evaluations ||
               idle_steps_ > 20 + trial_.size();
    if (is_done_) return;
    if (!(promise_ > 0 && promise_ < infinity)) return give_up();
    short_ = 0;
    long_ = infinity;
    trials_ = 0;
    // A wild first trial can cost dearly, as in an ODE that turns stiff. The search lengthens a step that is too short.
    double length = 1;
    for (std::size_t i = 0; i < direction_.size() && options_->scales.empty(); ++i) {
      length = std::min(length, (1 + 0.5 * std::abs(here_.point[i])) / std::abs(direction_[i]));
    }
    aim(length);
  }

  void aim(double length) {
    length_ = length;
    trial_ = here_.point;
    add_scaled(trial_, length, direction_);
    if (short_ == 0 && trial_ == here_.point) is_done_ = true;
  }

  void step() {
    idle_steps_ = best_.height - here_.height > rounding_in(here_.height) ? 0 : idle_steps_ + 1;
    ++steps_;
    std::swap(here_, best_);
    std::vector<double> moved = here_.point, fall = std::move(best_.gradient);
    add_scaled(moved, -1, best_.point);
    add_scaled(fall, -1, here_.gradient);
    curvature_->learn(std::move(moved), std::move(fall));
    set_out();
  }

  void give_up() {
    is_done_ = is_level_ || !curvature_->forget();
    if (!is_done_) set_out();
  }

  const ClimbOptions* options_;
  std::vector<double> trial_, direction_;
  Spot here_, best_;
  std::optional<Curvature> curvature_;
  double promise_ = 0;                               // the slope along the direction
  double length_ = 1, short_ = 0, long_ = infinity;  // the step on trial, and those known to be too short and too long
  std::size_t evaluations_ = 0, steps_ = 0, trials_ = 0, small_promises_ = 0, idle_steps_ = 0;
  double last_checked_ = -infinity;
  bool is_done_ = false, is_level_ = false;
};

}  // namespace

std::vector<Summit> climb(const Surface& surface, std::span<const double> starts, const ClimbOptions& options) {
  const std::size_t d = surface.dimension;
  std::vector<Climb> climbs;
  for (std::size_t row = 0; row * d < starts.size(); ++row) climbs.emplace_back(row_of(starts, d, row), options);
  std::vector<Climb*> busy;
  std::vector<double> rows;
  double highest = -infinity;
  const WorkBudget budget(options.seconds);
  const Impatience impatience(options.only_for_a_start);
  for (std::size_t next = 0; next < climbs.size() || !busy.empty(); std::erase_if(busy, std::mem_fn(&Climb::is_done))) {
    while (next < climbs.size() && busy.size() < lanes) busy.push_back(&climbs[next++]);
    rows.clear();
    for (const Climb* one : busy) rows.insert(rows.end(), one->trial().begin(), one->trial().end());
    const std::vector<double> slopes = surface.slopes(rows);
    for (std::size_t lane = 0; lane < busy.size(); ++lane) {
      busy[lane]->receive(row_of(slopes, d + 1, lane));
      highest = std::max(highest, busy[lane]->height());
      busy[lane]->stop_if_hopeless(std::max(highest, options.known_height));
    }
    if (options.ends_at_first_top && std::ranges::any_of(busy, &Climb::is_at_top)) {
      climbs.erase(climbs.begin() + static_cast<std::ptrdiff_t>(next), climbs.end());
      break;
    }
    if (budget.is_spent()) busy.clear();
  }
  if (options.only_for_a_start && highest == -infinity) {
    ClimbOptions patient = options;
    patient.only_for_a_start = false;
    return climb(surface, starts, patient);
  }
  std::vector<Summit> summits;
  for (Climb& one : climbs) summits.push_back(std::move(one).summit());
  return summits;
}

}  // namespace bmod
