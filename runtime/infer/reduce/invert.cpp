#include "runtime/infer/reduce/invert.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/special.hpp"

namespace bmod {
namespace {

constexpr double smallest = 1e-300;

// The number with the fewest digits in (low, high]: where a cdf jumps, the user most likely wrote that one.
double simplest_in(double low, double high) {
  if (low <= 0 && high >= 0) return 0;
  for (int digits = 1; digits < 17; ++digits) {
    const double rounded = std::strtod(fmt::format("{:.{}g}", high, digits).c_str(), nullptr);
    if (rounded > low && rounded <= high) return rounded;
  }
  return high;
}

// The secant method on the probit scale, where most cdfs are nearly straight, inside a bracket that only shrinks.
class Search {
 public:
  Search(double level, double guess, double scale, bool whole)
      : level_(level),
        scale_(scale > 0 ? scale : std::max(1e-8 * std::abs(guess), smallest)),
        slope_(1 / scale_),
        whole_(whole),
        t_(whole ? std::round(guess) : guess) {}

  double point() const { return t_; }
  double error() const { return error_; }
  bool done() const { return done_; }

  void take(double cdf, double cdf_error) {
    if (done_) return;
    if (std::isnan(cdf)) return finish(not_a_number, 0);
    const bool reached = cdf >= level_ - (whole_ ? 1e-12 * level_ : 0);
    (reached ? high_ : low_) = t_;
    const double resolution = whole_ ? 1 : std::max(1e-11 * std::min(scale_, std::abs(high_)), smallest);
    if (high_ - low_ <= resolution || std::nextafter(low_, high_) == high_)
      return finish(whole_ ? high_ : simplest_in(low_, high_), 0);

    const double gap = special::normal_quantile(std::clamp(cdf, 0.0, 1.0)) - special::normal_quantile(level_);
    const double secant = (gap - last_gap_) / (t_ - last_t_);
    const bool is_sloped = std::isfinite(secant) && secant > 0;
    const bool is_halving = std::isnan(last_gap_) || std::abs(gap) < std::abs(last_gap_) / 2;
    if (is_sloped) slope_ = secant;
    const double step = -gap / slope_;
    const double noise = cdf_error / std::min(level_, 1 - level_);
    // The error after a secant step is about the product of the last two gaps.
    if (!whole_ && is_sloped && is_halving && std::abs(gap * last_gap_) < std::max(1e-11, noise) && t_ + step >= low_ &&
        t_ + step <= high_) {
      return finish(t_ + step, cdf_error > 0 ? (noise + std::abs(gap * last_gap_)) / slope_ : 0);
    }
    last_t_ = t_;
    last_gap_ = gap;
    t_ = next_point(is_halving && gap != 0 ? t_ + step : not_a_number, reached);
  }

  void give_up() {
    if (!done_) finish(std::isfinite(high_) ? high_ : low_, high_ - low_);
  }

 private:
  double next_point(double proposal, bool reached) {
    if (whole_ && std::isfinite(proposal)) proposal = std::clamp(std::round(proposal), low_ + 1, high_ - 1);
    if (proposal > low_ && proposal < high_) return proposal;
    if (std::isfinite(high_ - low_)) return whole_ ? std::floor(low_ / 2 + high_ / 2) : middle();
    const double reach = std::max(scale_, whole_ ? 1.0 : 0.0) * std::exp2(widenings_ * widenings_ / 2.0);
    ++widenings_;
    const double further = reached ? high_ - reach : low_ + reach;
    return whole_ ? std::round(further) : further;
  }

  // A bracket that has closed in on 0 is halved by its orders of magnitude: the scale may have been far too large.
  double middle() const {
    const auto [near, far] = std::minmax({std::abs(low_), std::abs(high_)});
    if (far > 1e-9 * scale_ || (far < 4 * near && (low_ < 0) == (high_ < 0))) return low_ / 2 + high_ / 2;
    if (low_ < 0 && high_ > 0) return 0;
    return std::copysign(std::sqrt(std::max(near, smallest / 2)) * std::sqrt(far), low_ + high_);
  }

  void finish(double t, double error) {
    t_ = t;
    error_ = error;
    done_ = true;
  }

  double level_, scale_, slope_;
  bool whole_;
  double t_, error_ = 0;
  double low_ = -infinity, high_ = infinity;
  double last_t_ = not_a_number, last_gap_ = not_a_number;
  int widenings_ = 0;
  bool done_ = false;
};

}  // namespace

Expr invert_cdfs(const std::function<Expr(std::vector<double>)>& cdf, const Inversion& problem) {
  std::vector<Search> searches;
  for (std::size_t i = 0; i < problem.levels.size(); ++i) {
    searches.emplace_back(problem.levels[i], problem.guesses[i], problem.scales[i], problem.whole);
  }
  const auto each = [&](double (Search::*property)() const) {
    std::vector<double> values;
    for (const Search& search : searches) values.push_back((search.*property)());
    return values;
  };
  constexpr int most_rounds = 250;
  for (int round = 0; round < most_rounds && !std::ranges::all_of(searches, &Search::done); ++round) {
    poll_interrupt();
    const Expr reached = cdf(each(&Search::point));
    for (std::size_t i = 0; i < searches.size(); ++i) {
      searches[i].take(reached.value(i), reached->errors.empty() ? 0 : reached->errors[i]);
    }
  }
  for (Search& search : searches) search.give_up();
  return Expr(each(&Search::point), each(&Search::error));
}

}  // namespace bmod
