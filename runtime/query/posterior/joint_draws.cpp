#include "runtime/query/posterior/joint_draws.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/infer/diagnose/pareto.hpp"
#include "runtime/infer/forward.hpp"

namespace bmod {
namespace {

// Adds the first rows of `more` as further columns.
void join(Points& points, const Points& more) {
  const std::size_t left = points.width(), right = more.width();
  std::vector<double> values(points.count * (left + right));
  for (std::size_t row = 0; row < points.count; ++row) {
    double* out = values.data() + row * (left + right);
    std::copy_n(points.values.data() + row * left, left, out);
    std::copy_n(more.values.data() + row * right, right, out + left);
  }
  points.values = std::move(values);
  points.nodes.insert(points.nodes.end(), more.nodes.begin(), more.nodes.end());
  points.chains = std::max(points.chains, more.chains);
  if (more.weights.empty()) return;
  points.weights.resize(points.count, 1.0);
  for (std::size_t row = 0; row < points.count; ++row) points.weights[row] *= more.weights[row];
  const double total = std::accumulate(points.weights.begin(), points.weights.end(), 0.0);
  for (double& weight : points.weights) weight /= total;
}

}  // namespace

JointDraws::JointDraws(std::vector<std::shared_ptr<const Fit>> fits, std::vector<Unknown> forms,
                       const Settings& settings)
    : fits_(std::move(fits)), forms_(std::move(forms)), settings_(settings) {
  for (const auto& fit : fits_) {
    if (fit->sampler) samplers_.push_back(fit->sampler.get());
  }
}

const Sampler* JointDraws::only_sampler() const { return samplers_.size() == 1 ? samplers_[0] : nullptr; }

DrawStatistics JointDraws::statistics() const {
  DrawStatistics all;
  for (const Sampler* sampler : samplers_) {
    DrawStatistics more = sampler->statistics();
    if (all.names.empty()) {
      all = std::move(more);
      continue;
    }
    for (std::size_t i = 0; more.names == all.names && i < std::min(all.values.size(), more.values.size()); ++i) {
      const std::string& name = all.names[i % all.names.size()];
      if (name == "lp__" || name == "energy__") all.values[i] += more.values[i];
      if (name == "divergent__") all.values[i] = std::max(all.values[i], more.values[i]);
    }
  }
  return all;
}

std::size_t JointDraws::sampled_count() const {
  std::size_t count = samplers_[0]->points().count, chains = 1;
  for (const Sampler* sampler : samplers_) {
    count = std::min(count, sampler->points().count);
    chains = std::max(chains, sampler->points().chains);
  }
  return count < chains ? count : count - count % chains;
}

// Another question may have extended a sampler since these points were made.
const Points& JointDraws::points() {
  const bool is_one_run = fits_.size() == 1 && only_sampler() && forms_.empty();
  if (is_one_run && only_sampler()->points().count == sampled_count()) return only_sampler()->points();
  if (!samplers_.empty() && points_.count != sampled_count()) rebuild();
  if (samplers_.empty() && points_.count == 0) append(settings_.draws.value_or(default_draws));
  return points_;
}

Points JointDraws::drawn(Points points, Key seed) const {
  for (const auto& fit : fits_) {
    if (!fit->quadrature) continue;
    Rng rng(combine(seed, fit->key));
    join(points, fit->quadrature->draw(points.count, rng));
  }
  draw_forward(forms_, points, seed);
  return points;
}

void JointDraws::rebuild() {
  Points points{.count = sampled_count()};
  for (const Sampler* sampler : samplers_) join(points, sampler->points());
  points_ = drawn(std::move(points), settings_.seed);
}

void JointDraws::append(std::size_t count) {
  constexpr std::size_t largest_batch = 20'000;  // the time limit is looked at between batches
  const auto timer = budget_.start();
  while (points_.count < count && (points_.count == 0 || !timer.expired_at(points_.count, count))) {
    Points batch =
        drawn({.count = std::min(count - points_.count, largest_batch)}, combine(settings_.seed, points_.count));
    points_.nodes = batch.nodes;
    points_.count += batch.count;
    if (points_.values.empty()) points_.values.swap(batch.values);
    points_.values.insert(points_.values.end(), batch.values.begin(), batch.values.end());
  }
}

bool JointDraws::grow(std::size_t count) {
  const std::size_t before = points().count;
  if (settings_.draws) return false;
  count = std::min(count, most_points(points().width()));
  if (samplers_.empty()) append(count);
  for (Sampler* sampler : samplers_) {
    if (sampler->points().count < count) sampler->extend(count);
  }
  return points().count > before;
}

std::size_t resampled_count(const Points& points, Resampling resampling) {
  constexpr double most_rows_for_one = 4;  // more would add only repeats
  if (points.weights.empty()) return points.count;
  const double worth = effective_size(points.weights) + 1e-6;
  if (resampling == Resampling::worth) return static_cast<std::size_t>(worth);
  return std::min(points.count - std::ranges::count(points.weights, 0.0),
                  static_cast<std::size_t>(most_rows_for_one * worth));
}

// Systematic resampling. The rows keep their order, so a repeat lies beside its twin, where autocorrelation sees it.
std::vector<std::size_t> resampled_rows(const Points& points, std::size_t count, Rng& rng) {
  const auto weight = [&](std::size_t row) {
    return points.weights.empty() ? 1 / static_cast<double>(points.count) : points.weights[row];
  };
  std::vector<std::size_t> rows(count);
  const double offset = points.weights.empty() ? 0.5 : rng.uniform();
  std::size_t row = 0;
  double reached = weight(0);
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const double target = (static_cast<double>(k) + offset) / static_cast<double>(rows.size());
    while (reached < target && row + 1 < points.count) reached += weight(++row);
    rows[k] = row;
  }
  return rows;
}

}  // namespace bmod
