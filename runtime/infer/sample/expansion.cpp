#include "runtime/infer/sample/expansion.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/run.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/sample/interpolation.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_expanded_dimensions = 60;  // the cubic takes a quarter of its square in gradients
constexpr std::size_t least_checks = 100;

// Draws further out look for tails, so they are never guessed.
bool is_within_reach(double distance, std::size_t d) { return std::sqrt(distance) < std::sqrt(d) + 3; }

// In proportion to what the terms of the fourth order add.
double usual_miss(double distance, std::size_t d) {
  const double spread = distance + static_cast<double>(d);
  return spread * spread;
}

// The height and the whitened gradient at the peak, a step either way along each axis, and a step along two at once.
// Any three axes have two in the same half, so only such pairs are taken.
class Stencil {
 public:
  Stencil(const Surface& surface, const Ellipse& peak) : d_(peak.dimension()), pair_rows_(d_ * d_) {
    std::vector<double> rows = peak.centre, z(d_), place(d_);
    const auto add = [&](std::size_t i, std::size_t j, double length) {
      z[i] = z[j] = length;
      peak.place(z, place);
      append_row(rows, place);
      z[i] = z[j] = 0;
    };
    for (std::size_t i = 0; i < d_; ++i) add(i, i, step), add(i, i, -step);
    for (std::size_t i = 0; i < d_; ++i) {
      for (std::size_t j = i + 1; j < d_ && are_paired(i, j); ++j) {
        pair_rows_[i * d_ + j] = rows.size() / d_;
        add(i, j, step);
      }
    }
    const std::vector<double> found = surface.slopes(rows);
    height_ = found[0];
    slopes_.resize(rows.size());
    for (std::size_t row = 0; row * d_ < rows.size(); ++row) {
      for (std::size_t i = 0; i < d_; ++i)
        add_scaled({&slopes_[row * d_], i + 1}, found[row * (d_ + 1) + 1 + i], row_of(peak.factor, d_, i));
    }
  }

  // Derivatives, by axes in rising order.
  double at() const { return height_; }
  double at(std::size_t i) const { return slope(0, i); }
  double at(std::size_t i, std::size_t j) const { return (slope(2 * i + 1, j) - slope(2 * i + 2, j)) / (2 * step); }
  double at(std::size_t i, std::size_t j, std::size_t k) const {
    return i == j || (j != k && are_paired(i, j)) ? bend(i, j, k) : bend(j, k, i);
  }

 private:
  static constexpr double step = 0.02;  // in sds

  bool are_paired(std::size_t i, std::size_t j) const { return (2 * i < d_) == (2 * j < d_); }
  double slope(std::size_t row, std::size_t k) const { return slopes_[row * d_ + k]; }

  double bend(std::size_t i, std::size_t j, std::size_t k) const {
    const double sum = i == j
                           ? slope(2 * i + 1, k) + slope(2 * i + 2, k) - 2 * slope(0, k)
                           : slope(pair_rows_[i * d_ + j], k) - slope(2 * i + 1, k) - slope(2 * j + 1, k) + slope(0, k);
    return sum / (step * step);
  }

  std::size_t d_;
  std::vector<std::size_t> pair_rows_;
  std::vector<double> slopes_;
  double height_;
};

}  // namespace

// They tell the cost, and how far the density is from a parabola. What a cubic leaves is about the square of that.
std::vector<double> Expansion::first_heights(std::span<const double> rows) {
  constexpr double most_scatter = 0.2;
  const std::size_t d = peak_.dimension();
  const std::uint64_t before = work_done();
  std::vector<double> heights = exact_.heights(rows), z(d), rests;
  const double work = static_cast<double>(work_done() - before) / std::ceil(1.0 * heights.size() / lanes);
  stage_ = Stage::given_up;
  if (work < least_work_ + 2 * std::pow(d, 3) || d > most_expanded_dimensions) return heights;
  double mean = 0, squares = 0;
  for (std::size_t row = 0; row < heights.size(); ++row) {
    const double distance = peak_.whiten(row_of(rows, d, row), z);
    if (!is_within_reach(distance, d)) continue;
    append_row(first_points_, row_of(rows, d, row));
    first_heights_.push_back(heights[row]);
    mean += rests.emplace_back(heights[row] + distance / 2);
  }
  const auto count = static_cast<double>(rests.size());
  for (const double rest : rests) squares += (rest - mean / count) * (rest - mean / count);
  if (rests.size() >= least_checks && squares < count * most_scatter * most_scatter) stage_ = Stage::promising;
  return heights;
}

void Expansion::expand() {
  const std::size_t d = peak_.dimension();
  const Stencil derivative(exact_, peak_);
  coefficients_ = {derivative.at()};
  for (std::size_t i = 0; i < d; ++i) {
    coefficients_.push_back(derivative.at(i));
    for (std::size_t j = i; j < d; ++j) {
      coefficients_.push_back(derivative.at(i, j) / (i == j ? 2 : 1));
      for (std::size_t k = j; k < d; ++k)
        coefficients_.push_back(derivative.at(i, j, k) / (i == k ? 6 : i == j || j == k ? 2 : 1));
    }
  }
  stage_ = Stage::serving;
  const std::vector<Place> places = places_of(first_points_);
  for (std::size_t row = 0; row < places.size(); ++row) learn(places[row], first_heights_[row]);
}

std::vector<Expansion::Place> Expansion::places_of(std::span<const double> rows) const {
  constexpr Eigen::Index group = 16;
  using Few = Eigen::Array<double, group, 1>;
  const Eigen::Index d = peak_.dimension(), count = std::ssize(rows) / d;
  std::vector<Place> places;
  std::vector<Few> z(d, Few::Zero());
  const Columns all = whitened(peak_, columns_of(rows, d));
  for (Eigen::Index first = 0; first < count; first += group) {
    const Eigen::Index used = std::min(group, count - first);
    for (Eigen::Index i = 0; i < d; ++i) z[i].head(used) = all.col(i).segment(first, used);
    const double* next = coefficients_.data();
    Few total = Few::Constant(*next++), distance = Few::Zero();
    for (Eigen::Index i = 0; i < d; ++i) {
      Few outer = Few::Constant(*next++);
      for (Eigen::Index j = i; j < d; ++j) {
        Few inner = Few::Constant(*next++);
        for (Eigen::Index k = j; k < d; ++k) inner += *next++ * z[k];
        outer += z[j] * inner;
      }
      total += z[i] * outer;
      distance += z[i].square();
    }
    for (Eigen::Index k = 0; k < used; ++k) places.push_back({distance[k], total[k]});
  }
  return places;
}

void Expansion::learn(Place place, double height) {
  const double usual = usual_miss(place.distance, peak_.dimension());
  const double x = place.distance * place.distance / usual, y = (height - place.cubic) / usual;
  misses_ = {misses_.count + 1, misses_.xx + x * x, misses_.xy + x * y, misses_.yy + y * y};
  if (!std::isfinite(y)) stage_ = Stage::given_up;
}

std::optional<double> Expansion::guess(Place place) const {
  const std::size_t d = peak_.dimension();
  const double slope = misses_.xy / misses_.xx;
  const double error =
      usual_miss(place.distance, d) * std::sqrt(std::abs(misses_.yy - slope * misses_.xy) / misses_.count);
  if (stage_ != Stage::serving || !is_within_reach(place.distance, d) || !(error < tolerance_of_guesses(asked_)))
    return std::nullopt;
  return place.cubic + slope * place.distance * place.distance;
}

void Expansion::take_exact(std::span<const double> rows, std::span<const Place> places, const Index& which,
                           std::vector<double>& heights) {
  if (which.empty()) return;
  const std::size_t d = peak_.dimension();
  std::vector<double> chosen;
  for (const std::uint32_t row : which) append_row(chosen, row_of(rows, d, row));
  const std::vector<double> found = exact_.heights(chosen);
  for (std::size_t k = 0; k < which.size(); ++k) {
    heights[which[k]] = found[k];
    if (is_within_reach(places[which[k]].distance, d)) learn(places[which[k]], found[k]);
  }
}

// The checks go first, so that they have their say in what is guessed.
std::vector<double> Expansion::heights(std::span<const double> rows) {
  constexpr std::size_t rows_to_a_check = 32;
  const std::size_t d = peak_.dimension(), count = rows.size() / d;
  asked_ += count;
  if (stage_ == Stage::new_born) return first_heights(rows);
  if (stage_ == Stage::promising) expand();
  if (stage_ == Stage::given_up) return exact_.heights(rows);
  const std::vector<Place> places = places_of(rows);
  std::vector<double> heights(count);
  Index checked, doubted;
  for (std::size_t row = 0; row < count; row += rows_to_a_check) checked.push_back(row);
  take_exact(rows, places, checked, heights);
  for (std::size_t row = 0; row < count; ++row) {
    if (row % rows_to_a_check == 0) continue;
    if (const std::optional<double> guessed = guess(places[row])) {
      heights[row] = *guessed;
    } else {
      doubted.push_back(row);
    }
  }
  take_exact(rows, places, doubted, heights);
  return heights;
}

}  // namespace bmod
