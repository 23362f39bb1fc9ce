#include "runtime/infer/sample/warp.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "lang/numeric/dense.hpp"
#include "runtime/infer/diagnose/pareto.hpp"

namespace bmod {
namespace {

constexpr double reach = 4;  // in sds. Further out the terms level off, so that the tails stay those of a t
constexpr double skew_reach = 2, most_skew = 0.9;
constexpr double prior_points = 2;  // a penalty worth so many holds the coefficients that no point speaks of

constexpr Eigen::Index shift_count(Eigen::Index k) { return 1 + k + k * (k + 1) / 2; }
constexpr Eigen::Index stretch_count(Eigen::Index k) { return 1 + k; }

template <typename Dense>
auto cells_of(Dense& dense) {
  return std::span(dense.data(), dense.size());
}

// A skew is a hyperbola through 0, whose slope goes from 1 - skew to 1 + skew.
struct Skewed {
  Skewed(Column given, double skew)
      : x(std::move(given)),
        root((x.square() + skew_reach * skew_reach).sqrt()),
        value(x + skew * (root - skew_reach)),
        slope(1 + skew * x / root) {}

  Column x, root, value, slope;
};

Column unskewed(const Column& value, double skew) {
  const Column raised = value + skew * skew_reach;
  const double rest = 1 - skew * skew;
  return (raised - skew * (raised.square() + skew_reach * skew_reach * rest).sqrt()) * (1 / rest);
}

}  // namespace

// What the coordinates so far offer to the later ones. Each kind begins with 1.
class Warp::Terms {
 public:
  Terms(Eigen::Index count, Eigen::Index dimension)
      : shifts(count, shift_count(dimension - 1)), stretches(count, stretch_count(dimension - 1)) {
    shifts.col(0) = stretches.col(0) = Column::Ones(count);
  }

  explicit Terms(const Columns& warped) : Terms(warped.rows(), warped.cols()) {
    for (Eigen::Index k = 0; k + 1 < warped.cols(); ++k) take_in(k, warped.col(k));
  }

  void take_in(Eigen::Index k, const Column& warped) {
    stretches.col(k + 1) = warped / (1 + warped.square() * (1 / (reach * reach))).sqrt();
    shifts.col(shift_count(k)) = warped;
    for (Eigen::Index j = 1; j <= k + 1; ++j) shifts.col(shift_count(k) + j) = stretches.col(k + 1) * stretches.col(j);
  }

  Columns shifts, stretches;
};

struct Warp::Layer {
  Column shift, log_stretch;
  double skew;
};

struct Warp::Pass {
  struct Stage {
    Column shrink;
    double skew;
    Skewed skewed;
  };
  std::vector<Stage> stages;
  Column log_density, pull;  // the t's slope by each straight coordinate is that times -pull
};

Eigen::Index Warp::coefficient_count(Eigen::Index dimension) {
  return (dimension + 1) * (dimension + 2) * (dimension + 3) / 6 - 1;
}

Warp::Layer Warp::layer(Eigen::Index k, const Terms& terms) const {
  const double* next = &coefficients_[coefficient_count(k)];
  const auto combined = [&](const Columns& columns, Eigen::Index count) {
    Column total = Column::Zero(columns.rows());
    for (Eigen::Index j = 0; j < count; ++j) total += *next++ * columns.col(j);
    return total;
  };
  return {combined(terms.shifts, shift_count(k)), combined(terms.stretches, stretch_count(k)),
          *next / std::hypot(1, *next / most_skew)};
}

Columns Warp::apply(const Columns& straight) const {
  Columns warped(straight.rows(), straight.cols());
  Terms terms(straight.rows(), straight.cols());
  for (Eigen::Index k = 0; k < straight.cols(); ++k) {
    const auto [shift, log_stretch, skew] = layer(k, terms);
    warped.col(k) = shift + unskewed(straight.col(k), skew) * log_stretch.exp();
    if (k + 1 < straight.cols()) terms.take_in(k, warped.col(k));
  }
  return warped;
}

Warp::Pass Warp::straighten(const Columns& warped, const Terms& terms, double degrees) const {
  Pass pass;
  Column distance = Column::Zero(warped.rows()), volume = Column::Ones(warped.rows());
  for (Eigen::Index k = 0; k < warped.cols(); ++k) {
    const auto [shift, log_stretch, skew] = layer(k, terms);
    Column shrink = (-log_stretch).exp();
    Skewed skewed((warped.col(k) - shift) * shrink, skew);
    distance += skewed.value.square();
    volume *= shrink * skewed.slope;
    pass.stages.push_back({std::move(shrink), skew, std::move(skewed)});
  }
  const double power = degrees + static_cast<double>(warped.cols());
  pass.log_density = volume.log() - power / 2 * (1 + distance * (1 / degrees)).log();
  pass.pull = power / (degrees + distance);
  return pass;
}

Column Warp::log_density(const Columns& warped, double degrees) const {
  return straighten(warped, Terms(warped), degrees).log_density;
}

// Fisher's scoring, a coordinate at a time: each takes up what those before it have left of the gap at each point.
Warp Warp::stepped(const Pass& pass, const Terms& terms, const Column& shares, const Column& weights) const {
  const double penalty = prior_points / static_cast<double>(weights.size());
  const Column roots = shares.max(weights).sqrt();
  Eigen::VectorXd gaps = (roots > 0).select((weights - shares) / roots, 0), next = coefficients_;
  for (Eigen::Index k = 0; const auto& [shrink, skew, skewed] : pass.stages) {
    const auto& [x, root, value, slope] = skewed;
    const Column by_x = skew * skew_reach * skew_reach / (root.cube() * slope) - pass.pull * value * slope;
    const double room = 1 - skew * skew / (most_skew * most_skew);
    const Eigen::Index first = coefficient_count(k), size = coefficient_count(k + 1) - first;
    Eigen::MatrixXd scores(weights.size(), size);
    Eigen::Index filled = 0;
    const auto add_scores = [&](const Column& factor, const Columns& columns, Eigen::Index count) {
      for (Eigen::Index j = 0; j < count; ++j)
        scores.col(filled++) = roots * (factor * columns.col(j) - (shares * factor * columns.col(j)).sum());
    };
    add_scores(-by_x * shrink, terms.shifts, shift_count(k));
    add_scores(-by_x * x - 1, terms.stretches, stretch_count(k));
    add_scores((x / (root * slope) - pass.pull * value * (root - skew_reach)) * (room * std::sqrt(room)), terms.shifts,
               1);

    Eigen::MatrixXd information = penalty * Eigen::MatrixXd::Identity(size, size);
    information.selfadjointView<Eigen::Lower>().rankUpdate(scores.transpose());
    information = information.selfadjointView<Eigen::Lower>();
    Eigen::VectorXd pull = scores.transpose() * gaps - penalty * next.segment(first, size), change(size);
    dense::solve(cells_of(information), cells_of(pull), size, cells_of(change));
    next.segment(first, size) += change;
    gaps -= scores * change;
    ++k;
  }
  return Warp(std::move(next));
}

// Minimises the divergence from the posterior, with both densities scaled to sum to 1 over the points. The sum of the
// scores, which is 0 only on average, so cancels, and with it most of the noise.
Warp Warp::fit(const Evidence& evidence, double degrees) {
  constexpr int most_steps = 12;
  constexpr double settled = 0.01;  // about half the share of the draws that a step gains
  const auto& [points, log_drawn, weights] = evidence;
  const Terms terms(points);
  Warp warp(Eigen::VectorXd::Zero(coefficient_count(points.cols()))), best = warp;
  double least_loss = infinity;
  for (int step = 0; step < most_steps; ++step) {
    const Pass pass = warp.straighten(points, terms, degrees);
    const Column logs = pass.log_density - log_drawn;
    const double log_mean = log_mean_exp(cells_of(logs)), count = static_cast<double>(logs.size());
    const double loss = log_mean - (weights * logs).sum() + prior_points / 2 / count * warp.coefficients_.squaredNorm();
    if (loss < least_loss) {
      best = warp;
      if (std::exchange(least_loss, loss) - loss < settled || step + 1 == most_steps) break;
      warp = warp.stepped(pass, terms, (logs - log_mean).exp() / count, weights);
    } else {
      warp.coefficients_ = (best.coefficients_ + warp.coefficients_) / 2;
    }
  }
  return best;
}

}  // namespace bmod
