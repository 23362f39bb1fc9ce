#include "runtime/infer/sample/interpolation.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/run.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/method.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_dimensions = 5, most_knots = 400;
constexpr std::size_t rows_to_a_check = 64, exact_at_once = 2 * lanes;

// Draws beyond 6 sds of the peak look for tails, so they are never guessed.
bool is_near(std::span<const double> z) { return dot(z, z) < 6 * 6; }

}  // namespace

double tolerance_of_guesses(std::size_t draws) { return 0.15 / std::sqrt(std::max<double>(draws, least_ess)); }

// An error matters less where there is little mass.
bool Interpolation::stands(std::span<const double> z, double& height) {
  constexpr double loosest = 0.2;
  if (knots() < 2 * SmoothSurface::checks_remembered || !is_near(z)) return false;
  const SmoothSurface::Guess guess = candidates_[0].surface.guess(z);
  height = origin_ - dot(z, z) / 2 + guess.height;
  const double tolerance = tolerance_of_guesses(asked_);
  return height < top_ + 1 && guess.error < std::min(tolerance * std::exp((top_ - height) / 3), loosest);
}

void Interpolation::learn(std::span<const double> z, double height) {
  constexpr double deepest_knot = 30, fading = 0.95;
  constexpr std::size_t competed_knots = 160;
  // A wall within reach is no part of a smooth surface.
  if (!std::isfinite(height)) most_knots_ = 0;
  top_ = std::max(top_, height);
  if (most_knots_ == 0 || height < top_ - deepest_knot) return;
  if (knots() == 0) origin_ = height + dot(z, z) / 2;
  const bool is_knot = knots() < most_knots_;
  for (auto& [surface, log_misses] : candidates_)
    log_misses = fading * log_misses + std::log(1e-6 + surface.learn(z, height - origin_ + dot(z, z) / 2, is_knot));
  std::ranges::stable_sort(candidates_, {}, &Candidate::log_misses);
  if (knots() >= competed_knots || !is_knot) candidates_.erase(candidates_.begin() + 1, candidates_.end());
}

void Interpolation::take_exact(std::span<const double> rows, const Index& which, const Exact& exact,
                               std::vector<double>& heights) {
  if (which.empty()) return;
  const std::size_t d = peak_.dimension();
  std::vector<double> chosen, z(d);
  for (const std::uint32_t row : which) append_row(chosen, row_of(rows, d, row));
  const std::uint64_t before = work_done();
  const std::vector<double> found = exact(chosen, which);
  if (!most_knots_) {
    // A guess must cost far less than the truth.
    const double work = static_cast<double>(work_done() - before) / std::ceil(1.0 * which.size() / lanes);
    const bool pays = work >= least_work_ && d <= most_dimensions;
    most_knots_ = pays ? std::min(static_cast<std::size_t>(std::sqrt(work / 16)), most_knots) : 0;
  }
  for (std::size_t k = 0; k < which.size(); ++k) {
    heights[which[k]] = found[k];
    if (most_knots_ == 0) continue;
    peak_.whiten(row_of(chosen, d, k), z);
    if (is_near(z)) learn(z, found[k]);
  }
}

// Each true height may show that the guesses were too bold, so those that are left are judged again until all stand.
std::vector<double> Interpolation::heights(std::span<const double> rows, const Exact& exact) {
  const std::size_t d = peak_.dimension(), count = rows.size() / d, first = asked_;
  asked_ += count;
  std::vector<double> heights(count), z(d);
  Index open = consecutive(count), guessed, waiting;
  for (std::size_t before = count + 1; open.size() < before; open = std::exchange(guessed, {})) {
    before = open.size();
    for (const std::uint32_t row : open) {
      peak_.whiten(row_of(rows, d, row), z);
      const bool is_guessed = most_knots_ > 0 && (first + row) % rows_to_a_check != 0 && stands(z, heights[row]);
      (is_guessed ? guessed : waiting).push_back(row);
      if (waiting.size() == exact_at_once && most_knots_ != 0)
        take_exact(rows, std::exchange(waiting, {}), exact, heights);
    }
    take_exact(rows, std::exchange(waiting, {}), exact, heights);
  }
  is_serving_ = 2 * open.size() > count;
  if (knots() >= most_knots_ && 4 * open.size() < count && count >= rows_to_a_check) most_knots_ = 0;
  return heights;
}

}  // namespace bmod
