#include "runtime/infer/sample/latent/chains/sites.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "lang/graph/math.hpp"
#include "runtime/infer/ellipse.hpp"

namespace bmod::latent {
namespace {

std::vector<Expr> site_outputs(const Structure& structure) {
  std::vector<Expr> outputs;
  for (const auto part : {&Curved::predictor, &Curved::slope, &Curved::curvature}) {
    for (const Curved& piece : structure.curves) outputs.push_back(piece.*part);
  }
  return outputs;
}

}  // namespace

Sites::Sites(const Structure& structure, std::size_t threads)
    : program_(std::array{structure.effects, structure.scales}, site_outputs(structure), threads),
      rows_(program_.output_size() / 3),
      sums_(3 * rows_),
      centres_(rows_),
      terms_(2 * rows_) {}

void Sites::add_means(std::span<double> sums) {
  program_.run();
  const double* cell = program_.output();
  for (double& sum : sums) sum += std::reduce(cell, cell + lanes) / lanes, cell += lanes;
}

void Sites::note() {
  last_.assign(sums_.size(), 0);
  add_means(last_);
  add_scaled(sums_, 1, last_);
  ++noted_;
}

void Sites::fit(bool takes_sizes) {
  const auto count = static_cast<double>(std::exchange(noted_, 0));
  for (std::size_t i = 0; i < rows_; ++i) {
    const double curvature = sums_[2 * rows_ + i] / count, centre = sums_[i] / count;
    const double weight = takes_sizes ? std::abs(curvature) : std::max(curvature, 0.0);
    terms_[i] = weight;
    terms_[rows_ + i] = sums_[rows_ + i] / count + weight * centre;
    centres_[i] = centre;
  }
  std::ranges::fill(sums_, 0);
  keep_weights_positive();
}

Expr Sites::start_drift(const Expr& scales, std::vector<double> centre, std::vector<double> sds) {
  centre_ = std::move(centre);
  sds_ = std::move(sds);
  terms_.resize(2 * rows_ * (1 + sds_.size()));
  changes_.resize(3 * rows_ * sds_.size());
  shifts_.resize(sds_.size());
  return tanh((scales - Expr(centre_)) / (reach * Expr(sds_)));
}

void Sites::note_moved(std::size_t scale, std::span<const double> before, std::span<const double> after) {
  const std::span<double> changes = std::span(changes_).subspan(3 * rows_ * scale, 3 * rows_);
  add_means(changes);
  add_scaled(changes, -1, last_);
  const auto shift = [&](double x) { return std::tanh((x - centre_[scale]) / (reach * sds_[scale])); };
  for (std::size_t k = scale; k < before.size(); k += sds_.size())
    shifts_[scale] += (shift(after[k]) - shift(before[k])) / lanes;
}

void Sites::fit_drift() {
  for (std::size_t k = 0; k < sds_.size(); ++k) {
    const double* changes = &changes_[3 * rows_ * k];
    double* terms = &terms_[2 * rows_ * (k + 1)];
    for (std::size_t i = 0; i < rows_; ++i) {
      const double weight = changes[2 * rows_ + i] / shifts_[k];
      const double pull = (changes[rows_ + i] + terms_[i] * changes[i]) / shifts_[k] + weight * centres_[i];
      const bool is_known = std::isfinite(weight) && std::isfinite(pull);
      terms[i] = is_known ? weight : 0;
      terms[rows_ + i] = is_known ? pull : 0;
    }
  }
  std::ranges::fill(changes_, 0);
  std::ranges::fill(shifts_, 0);
  keep_weights_positive();
}

// Else there would be scales with no factor, which the chains could not visit.
void Sites::keep_weights_positive() {
  constexpr double most_loss = 0.9;
  for (std::size_t i = 0; i < rows_ && !sds_.empty(); ++i) {
    double loss = 0;
    for (std::size_t k = 1; k <= sds_.size(); ++k) loss += std::abs(terms_[2 * rows_ * k + i]);
    if (loss <= most_loss * terms_[i]) continue;
    for (std::size_t k = 1; k <= sds_.size(); ++k) {
      double& weight = terms_[2 * rows_ * k + i];
      const double cut = weight * (1 - most_loss * terms_[i] / loss);
      weight -= cut;
      terms_[2 * rows_ * k + rows_ + i] -= cut * centres_[i];
    }
  }
}

}  // namespace bmod::latent
