#include "lang/numeric/root.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <numeric>

namespace bmod {
namespace {

// The number with the fewest digits in (low, high]: where a function jumps, the user most likely wrote that one.
double simplest_in(double low, double high) {
  if (low <= 0 && high >= 0) return 0;
  for (int digits = 1; digits < 17; ++digits) {
    const double rounded = std::strtod(fmt::format("{:.{}g}", high, digits).c_str(), nullptr);
    if (rounded > low && rounded <= high) return rounded;
  }
  return high;
}

// With as many doubles on either side: halving by this finds a value of any size to its last digit in 64 steps.
double middle_by_rank(double low, double high) {
  const auto rank_of = [](double x) { return (x < 0 ? -1 : 1) * std::bit_cast<std::int64_t>(std::abs(x)); };
  const std::int64_t rank = std::midpoint(rank_of(low), rank_of(high));
  return std::copysign(std::bit_cast<double>(std::abs(rank)), static_cast<double>(rank));
}

}  // namespace

RootSearch::RootSearch(const RootProblem& problem)
    : low_(problem.low),
      high_(problem.high),
      tolerance_(problem.tolerance),
      scale_(problem.scale > 0 ? problem.scale : std::max(1e-8 * std::abs(problem.guess), 1e-300)),
      whole_(problem.whole),
      slope_(1 / scale_) {
  if (!is_closed()) x_ = std::isnan(problem.guess) ? middle() : whole_ ? std::round(problem.guess) : problem.guess;
}

void RootSearch::take(double value, double noise) {
  if (done_) return;
  if (std::isnan(value)) return finish(not_a_number, 0);
  (value >= 0 ? high_ : low_) = x_;
  if (is_closed()) return;

  const double secant = (value - last_value_) / (x_ - last_x_);
  const bool is_sloped = std::isfinite(secant) && secant > 0;
  const bool is_halving = std::isnan(last_value_) || std::abs(value) < std::abs(last_value_) / 2;
  if (is_sloped) slope_ = secant;
  // The error after a secant step is about the product of the last two values.
  const double next = x_ - value / slope_, left = std::abs(value * last_value_);
  // Where the function is nearly level, as a cdf is between two modes, small values may still lie far from the root.
  const double unit = std::max(scale_, std::abs(x_)), enough = std::max(tolerance_, noise);
  const bool is_near = std::abs(value) <= noise || std::abs((next - x_) / unit * (x_ - last_x_) / unit) < enough;
  if (!whole_ && is_sloped && is_halving && left < enough && is_near && next >= low_ && next <= high_)
    return finish(next, noise > 0 ? (noise + left) / slope_ : 0);
  last_x_ = x_;
  last_value_ = value;
  x_ = next_point(is_halving && value != 0 ? next : not_a_number, value >= 0);
}

void RootSearch::give_up() {
  if (!done_) finish(std::isfinite(high_) ? high_ : low_, high_ - low_);
}

bool RootSearch::is_closed() {
  const double width = high_ - low_;
  if (std::isnan(low_) || std::isnan(high_)) {
    finish(std::isnan(low_) ? low_ : high_, 0);  // which may be `missing`
  } else if (std::nextafter(low_, infinity) >= high_ || (whole_ && width <= 1)) {
    finish(high_ + 0.0, 0);
  } else if (tolerance_ > 0 && width < infinity &&
             width <= std::max(tolerance_ * std::min(scale_, std::abs(high_)), 1e-300)) {
    finish(whole_ ? high_ : simplest_in(low_, high_), 0);
  }
  return done_;
}

double RootSearch::next_point(double proposal, bool is_past) {
  if (whole_ && std::isfinite(proposal)) proposal = std::clamp(std::round(proposal), low_ + 1, high_ - 1);
  if (proposal > low_ && proposal < high_) return proposal;
  if (std::isfinite(high_ - low_) || scale_ == infinity) return middle();
  const double reach = std::max(scale_, whole_ ? 1.0 : 0.0) * std::exp2(widenings_ * widenings_ / 2.0);
  ++widenings_;
  const double further = is_past ? high_ - reach : low_ + reach;
  return whole_ ? std::round(further) : further;
}

// Without a scale, or far below it, a bracket is halved by its orders of magnitude.
double RootSearch::middle() const {
  const bool is_in_scale = std::max(std::abs(low_), std::abs(high_)) > 1e-9 * scale_ || (whole_ && high_ - low_ < 1e6);
  const double x = is_in_scale ? low_ / 2 + high_ / 2 : low_ < 0 && high_ > 0 ? 0 : middle_by_rank(low_, high_);
  if (!whole_) return x;
  // Counts are mostly small, and their tails cost more further out.
  const double reach = low_ >= -1 && !is_in_scale ? 4 * low_ + 20 : infinity;
  return std::clamp(std::floor(std::min(x, reach)), std::ceil(std::nextafter(low_, high_)),
                    std::floor(std::nextafter(high_, low_)));
}

void RootSearch::finish(double x, double error) {
  x_ = x;
  error_ = error;
  done_ = true;
}

double first_past(const RootProblem& problem, const std::function<bool(double)>& is_past) {
  RootSearch search(problem);
  while (!search.done()) search.take_side(is_past(search.point()));
  return search.point();
}

}  // namespace bmod
