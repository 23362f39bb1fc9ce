// Fitting the walkers' stand-in Normal to where they have been.
#include <cmath>

#include "runtime/infer/sample/latent/chains/walkers.hpp"

namespace bmod::latent {

void Walkers::drop_linear_factor() {
  is_stale_ = is_stale_ || has_linear_factor();
  linear_around_.reset();
  linear_.reset();
}

void Walkers::fit_factor_to(const Neighbourhood& around) {
  constexpr double tried_at = 2.5, most_loss = 3;  // in sds, and in log density
  if (is_gaussian() || block_count() > 1 || dimension_ > most_linear_scales) return;
  if (!around.is_narrow()) return drop_linear_factor();
  std::vector<double> corners;
  for (std::size_t i = 0; i < lanes * dimension_; ++i) {
    const std::size_t k = i % dimension_;
    const double side = (i / dimension_ >> k) % 2 == 0 ? 1 : -1;
    corners.push_back(around.centre[k] + side * tried_at * around.sds[k] / std::sqrt(dimension_));
  }
  const auto heights_by = [&](std::optional<Neighbourhood> linear_around) {
    linear_around_ = std::move(linear_around);
    linear_.reset();
    factor_ = trial_factor_ = Factor();
    return try_scales(corners);
  };
  enter(0);
  const Cell exact = heights_by(std::nullopt), linear = heights_by(around);
  double squares = 0;
  for (std::size_t lane = 0; lane < lanes; ++lane) squares += std::pow(exact[lane] - linear[lane], 2) / lanes;
  if (!(squares <= most_loss * most_loss)) drop_linear_factor();
  is_stale_ = true;
}

void Walkers::refit_drift() {
  sites_->fit_drift();
  take_sites();
}

void Walkers::note_for_drift() {
  enter(0);
  note_for_sites();
  for (std::size_t k = 0; k < dimension_; ++k) {
    std::vector<double> moved = scales_;
    for (std::size_t i = k; i < moved.size(); i += dimension_) moved[i] += sites_->step(k);
    factorise_at(moved, trial_factor_);
    to_effects(trial_factor_, noise_, sites_->point());
    load_rows(moved, dimension_, sites_->point() + size_ * lanes);
    sites_->note_moved(k, scales_, moved);
  }
}

void Walkers::start_drift(const Neighbourhood& around) {
  precision_.add_drift(sites_->start_drift(scales_node_, around.centre, around.sds));
  multipliers_ = Program({&scales_node_, 1}, {&precision_.multipliers, 1});
  blocks_[0] = Block(precision_, blocks_[0].triangle());
  linear_.reset();
  is_stale_ = true;
}

void Walkers::fit_sites_here() {
  if (is_gaussian()) return;
  note_for_sites();
  sites_->fit(true);
  take_sites();
}

void Walkers::refit_sites() {
  if (is_gaussian() || !sites_->has_notes()) return;
  sites_->fit(false);
  take_sites();
}

void Walkers::take_sites() {
  precision_.set_sites(sites_->terms());
  for (Block& each : blocks_) each.take_numbers(precision_);
  linear_.reset();
  is_stale_ = true;
}

void Walkers::note_for_sites() {
  if (is_gaussian()) return;
  copy_point(sites_->point());
  sites_->note();
}

}  // namespace bmod::latent
