#include "runtime/infer/sample/warp.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "lang/graph/op.hpp"
#include "lang/numeric/dense.hpp"
#include "runtime/infer/diagnose/pareto.hpp"
#include "runtime/infer/ellipse.hpp"

namespace bmod {
namespace {

constexpr double reach = 4;  // in sds. Further out the terms level off, so that the tails stay those of a t
constexpr double skew_reach = 2, most_skew = 0.9;
constexpr double prior_points = 2;  // a penalty worth so many holds the coefficients that no point speaks of

constexpr std::size_t shift_count(std::size_t k) { return 1 + k + k * (k + 1) / 2; }
constexpr std::size_t stretch_count(std::size_t k) { return 1 + k; }

double levelled(double x, double most) { return x / std::sqrt(1 + x * x / (most * most)); }

// A skew is a hyperbola through 0, whose slope goes from 1 - skew to 1 + skew.
struct Skewed {
  Skewed(double x, double skew)
      : root(std::sqrt(x * x + skew_reach * skew_reach)),
        value(x + skew * (root - skew_reach)),
        slope(1 + skew * x / root) {}

  double root, value, slope;
};

double unskewed(double value, double skew) {
  const double raised = value + skew * skew_reach, rest = 1 - skew * skew;
  return (raised - skew * std::sqrt(raised * raised + skew_reach * skew_reach * rest)) / rest;
}

}  // namespace

Warp::Warp(std::size_t dimension)
    : dimension_(dimension),
      coefficients_(coefficient_count(dimension)),
      shift_terms_(shift_count(dimension), 1.0),
      stretch_terms_(stretch_count(dimension), 1.0),
      layers_(dimension),
      straight_(dimension) {}

std::size_t Warp::coefficient_count(std::size_t dimension) {
  return (dimension + 1) * (dimension + 2) * (dimension + 3) / 6 - 1;
}

void Warp::set_coefficients(std::vector<double> coefficients) {
  coefficients_ = std::move(coefficients);
  for (std::size_t k = 0; k < dimension_; ++k)
    layers_[k].skew = levelled(coefficients_[coefficient_count(k + 1) - 1], most_skew);
}

const Warp::Layer& Warp::enter(std::size_t k) {
  const double* own = &coefficients_[coefficient_count(k)];
  layers_[k].shift = std::inner_product(own, own + shift_count(k), shift_terms_.begin(), 0.0);
  own += shift_count(k);
  layers_[k].shrink = std::exp(-std::inner_product(own, own + stretch_count(k), stretch_terms_.begin(), 0.0));
  return layers_[k];
}

void Warp::take_in(std::size_t k, double warped) {
  const double term = stretch_terms_[k + 1] = levelled(warped, reach);
  shift_terms_[shift_count(k)] = warped;
  for (std::size_t j = 1; j <= k + 1; ++j) shift_terms_[shift_count(k) + j] = term * stretch_terms_[j];
}

double Warp::straighten(std::span<const double> warped, std::span<double> straight) {
  for (std::size_t k = 0; k < dimension_; ++k) take_in(k, warped[k]);
  double volume = 1;
  for (std::size_t k = 0; k < dimension_; ++k) {
    const auto [shift, shrink, skew] = enter(k);
    const Skewed skewed((warped[k] - shift) * shrink, skew);
    straight[k] = skewed.value;
    volume *= shrink * skewed.slope;
  }
  return std::log(volume);
}

double Warp::apply(std::span<const double> straight, std::span<double> warped) {
  double volume = 1;
  for (std::size_t k = 0; k < dimension_; ++k) {
    const double x = warped[k] = unskewed(straight[k], layers_[k].skew);
    volume *= Skewed(x, layers_[k].skew).slope;
  }
  for (std::size_t k = 0; k < dimension_; ++k) {
    const Layer& layer = enter(k);
    take_in(k, warped[k] = layer.shift + warped[k] / layer.shrink);
    volume *= layer.shrink;
  }
  return std::log(volume);
}

// Up to a constant, with its slope by each coefficient.
double Warp::log_density(std::span<const double> warped, double degrees, std::span<double> slopes) {
  const double log_volume = straighten(warped, straight_), distance = dot(straight_, straight_);
  const double power = degrees + static_cast<double>(dimension_), pull = power / (degrees + distance);
  auto slope = slopes.begin();
  for (std::size_t k = 0; k < dimension_; ++k) {
    const auto [shift, shrink, skew] = layers_[k];
    const double x = (warped[k] - shift) * shrink;
    const auto [root, value, rise] = Skewed(x, skew);
    const double by_x = skew * skew_reach * skew_reach / (root * root * root * rise) - pull * value * rise;
    for (std::size_t j = 0; j < shift_count(k); ++j) *slope++ = -by_x * shrink * shift_terms_[j];
    for (std::size_t j = 0; j < stretch_count(k); ++j) *slope++ = -(by_x * x + 1) * stretch_terms_[j];
    const double room = 1 - skew * skew / (most_skew * most_skew);
    *slope++ = (x / (root * rise) - pull * value * (root - skew_reach)) * room * std::sqrt(room);
  }
  return log_volume - power / 2 * std::log(1 + distance / degrees);
}

// Fisher's scoring, a coordinate at a time: each takes up what those before it have left of the gap at each point.
std::vector<double> Warp::stepped(std::span<const double> scores, std::span<const double> shares,
                                  std::span<const double> weights) const {
  const std::size_t count = weights.size(), width = coefficients_.size();
  const double penalty = prior_points / static_cast<double>(count);
  std::vector<double> mean(width), roots(count), gaps(count), block, next = coefficients_;
  for (std::size_t i = 0; i < count; ++i) {
    add_scaled(mean, shares[i], row_of(scores, width, i));
    roots[i] = std::sqrt(std::max(shares[i], weights[i]));
    gaps[i] = roots[i] > 0 ? (weights[i] - shares[i]) / roots[i] : 0;
  }
  for (std::size_t k = 0; k < dimension_; ++k) {
    const std::size_t first = coefficient_count(k), size = coefficient_count(k + 1) - first;
    const std::span<double> own(&next[first], size);
    block.resize(size * count);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = 0; j < size; ++j)
        block[j * count + i] = roots[i] * (scores[i * width + first + j] - mean[first + j]);
    }
    std::vector<double> information(size * size), pull(size), change(size);
    for (std::size_t j = 0; j < size; ++j) {
      const std::span<const double> column = row_of(block, count, j);
      for (std::size_t l = 0; l <= j; ++l)
        information[j * size + l] = information[l * size + j] = dot(column, row_of(block, count, l));
      information[j * size + j] += penalty;
      pull[j] = dot(column, gaps) - penalty * own[j];
    }
    dense::solve(information, pull, size, change);
    add_scaled(own, 1, change);
    for (std::size_t j = 0; j < size; ++j) add_scaled(gaps, -change[j], row_of(block, count, j));
  }
  return next;
}

// Minimises the divergence from the posterior, with both densities scaled to sum to 1 over the points. The sum of the
// scores, which is 0 only on average, so cancels, and with it most of the noise.
std::optional<Warp> Warp::fit(const Evidence& evidence, std::size_t dimension, double degrees) {
  constexpr int most_steps = 12;
  constexpr double settled = 0.01;  // about half the share of the draws that a step gains
  const std::size_t count = evidence.weights.size(), width = coefficient_count(dimension);
  Warp warp(dimension);
  std::optional<Warp> best;
  double least_loss = infinity;
  std::vector<double> scores(count * width), logs(count);
  for (int step = 0; step < most_steps; ++step) {
    for (std::size_t i = 0; i < count; ++i) {
      logs[i] = warp.log_density(row_of(evidence.points, dimension, i), degrees, {&scores[i * width], width}) -
                evidence.log_drawn[i];
    }
    const double loss = log_mean_exp(logs) - dot(evidence.weights, logs) +
                        prior_points / 2 / static_cast<double>(count) * dot(warp.coefficients_, warp.coefficients_);
    if (loss < least_loss) {
      best = warp;
      if (std::exchange(least_loss, loss) - loss < settled || step + 1 == most_steps) break;
      warp.set_coefficients(warp.stepped(scores, normalised_weights(logs), evidence.weights));
    } else if (best) {
      std::vector<double> nearer = best->coefficients_;
      for (std::size_t j = 0; j < width; ++j) nearer[j] = std::midpoint(nearer[j], warp.coefficients_[j]);
      warp.set_coefficients(std::move(nearer));
    }
  }
  return best;
}

}  // namespace bmod
