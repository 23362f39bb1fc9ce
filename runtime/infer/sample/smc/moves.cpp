// Metropolis moves for a population. None needs a gradient.
#include <algorithm>
#include <cmath>

#include "runtime/infer/sample/smc/population.hpp"

namespace bmod {

std::span<const double> Population::particles(std::size_t first, std::size_t count) const {
  return std::span(rows_).subspan(first * width_, count * width_);
}

std::optional<Ellipse> Population::shape_of(std::size_t first, std::size_t count) const {
  std::vector<double> coordinates;
  for (std::size_t row = first; row < first + count; ++row) {
    std::ranges::copy(particles(row, 1).first(dimension_), std::back_inserter(coordinates));
  }
  return Ellipse::fit(coordinates, dimension_);
}

// Gives the share that were accepted. `heights` gets the log posterior density at each proposal.
double Population::accept(std::size_t first, std::span<const double> proposed, std::span<const double> log_corrections,
                          std::vector<double>* heights) {
  const std::vector<double> logs = path_.evaluate(proposed);
  const std::size_t count = logs.size() / 2;
  double accepted = 0;
  for (std::size_t k = 0; k < count; ++k) {
    if (heights != nullptr) heights->push_back(logs[2 * k] + logs[2 * k + 1]);
    double* current = &logs_[2 * (first + k)];
    const double gain = logs[2 * k] - current[0] + power_ * (logs[2 * k + 1] - current[1]) +
                        (log_corrections.empty() ? 0 : log_corrections[k]);
    if (!(gain >= 0 || gain > -rng_.exponential())) continue;
    std::ranges::copy(row_of(logs, 2, k), current);
    std::ranges::copy(row_of(proposed, width_, k), &rows_[(first + k) * width_]);
    ++accepted;
  }
  return accepted / static_cast<double>(count);
}

// An autoregression that leaves the Normal of that shape unchanged. Where the Normal fits, it becomes independent
// draws.
void Population::step_around(const Ellipse& shape, std::size_t first, std::size_t count) {
  const std::span<const double> current = particles(first, count);
  std::vector<double> proposed(current.begin(), current.end()), log_corrections(count), z(dimension_),
      noise(dimension_);
  const double kept = std::sqrt(1 - novelty_ * novelty_);
  for (std::size_t k = 0; k < count; ++k) {
    const double distance = shape.whiten(row_of(current, width_, k), z);
    rng_.fill_normal(noise);
    for (std::size_t i = 0; i < dimension_; ++i) z[i] = kept * z[i] + novelty_ * noise[i];
    shape.place(z, {&proposed[k * width_], dimension_});
    log_corrections[k] = (dot(z, z) - distance) / 2;
  }
  novelty_ = std::clamp(novelty_ * std::exp(2 * (accept(first, proposed, log_corrections) - 0.25)), 0.02, 1.0);
}

// Ter Braak's differential evolution: a step along the line between two other particles. Whole steps jump between
// modes.
void Population::step_by_differences(std::size_t first, std::size_t count, std::size_t first_other,
                                     std::size_t others) {
  const std::span<const double> current = particles(first, count);
  std::vector<double> proposed(current.begin(), current.end());
  const double usual = reach_ * 1.7 / std::sqrt(static_cast<double>(dimension_));
  for (std::size_t k = 0; k < count; ++k) {
    const double length = rng_.below(5) == 0 ? 1 : usual * std::exp(0.7 * rng_.normal());
    for (const double way : {length, -length}) {
      add_scaled({&proposed[k * width_], dimension_}, way, particles(first_other + rng_.below(others), 1));
    }
  }
  reach_ = std::clamp(reach_ * std::exp(accept(first, proposed, {}) - 0.2), 1e-3, 1.0);
}

// Goodman and Weare's stretch, toward another particle or away. A tempered heavy tail spans many scales, and no step of
// one length leads from there to its core.
void Population::step_by_stretching(std::size_t first, std::size_t count, std::size_t first_other, std::size_t others) {
  const std::span<const double> current = particles(first, count);
  std::vector<double> proposed(current.begin(), current.end()), log_corrections(count);
  const auto dimension = static_cast<double>(dimension_);
  for (std::size_t k = 0; k < count; ++k) {
    const double log_stretch = 2 * rng_.normal() / std::sqrt(dimension), stretch = std::exp(log_stretch);
    const std::span<const double> pivot = particles(first_other + rng_.below(others), 1);
    for (std::size_t i = 0; i < dimension_; ++i)
      proposed[k * width_ + i] = pivot[i] + stretch * (current[k * width_ + i] - pivot[i]);
    log_corrections[k] = dimension * log_stretch;
  }
  accept(first, proposed, log_corrections);
}

double Population::move_among(Patches& patches, std::vector<double>* log_ratios) {
  std::vector<double> proposed(rows_.size()), log_corrections(size()), log_proposals(size()), heights;
  const auto proposal = [&](std::size_t k) { return std::span(proposed).subspan(k * width_, width_); };
  for (std::size_t k = 0; k < size(); ++k) {
    patches.draw(rng_, proposal(k));
    log_proposals[k] = patches.log_density(proposal(k));
    log_corrections[k] = patches.log_density(particles(k, 1)) - log_proposals[k];
  }
  const double accepted = accept(0, proposed, log_corrections, &heights);
  for (std::size_t k = 0; log_ratios != nullptr && k < size(); ++k)
    log_ratios->push_back(heights[k] - log_proposals[k]);

  proposed = rows_;
  for (std::size_t k = 0; k < size(); ++k) {
    patches.log_density(proposal(k));
    const std::size_t patch = patches.pick_owner(rng_);
    const double before = patches.log_share(patch);
    patches.step(patch, 1.5 * std::exp(0.8 * rng_.normal()) / std::sqrt(dimension_), rng_, proposal(k));
    patches.log_density(proposal(k));
    log_corrections[k] = patches.log_share(patch) - before;
  }
  accept(0, proposed, log_corrections);
  return accepted;
}

// Every proposal here is symmetric.
void Population::step_discrete(const Tempering::Site& site) {
  const std::vector<double>& values = site.support->values;
  const Range range = site.support->range();
  const auto at_random = [&] { return rows_[rng_.below(size()) * width_ + site.column]; };
  std::vector<double> proposed = rows_;
  for (std::size_t row = 0; row < size(); ++row) {
    double& x = proposed[row * width_ + site.column];
    const double difference = at_random() - at_random();
    const double jump = difference != 0 && rng_.below(2) == 0 ? difference : rng_.below(2) == 0 ? 1 : -1;
    if (site.support->kind == Support::Kind::listed) {
      x = values[rng_.below(values.size())];
    } else if (site.support->kind == Support::Kind::counts) {
      x += jump;
      proposed[row * width_ + site.first + rng_.below(site.width)] -= jump;
    } else if (range.high - range.low < 1e9 && (range.high - range.low < 4 || rng_.below(4) == 0)) {
      x = range.low + static_cast<double>(rng_.below(static_cast<std::uint64_t>(range.high - range.low) + 1));
    } else if (x + jump >= range.low && x + jump <= range.high) {
      x += jump;
    }
  }
  accept(0, proposed, {});
}

}  // namespace bmod
