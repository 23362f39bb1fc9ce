// The Normal that stands in for each curved row, fitted to the row's mean slope and curvature. Those means change with
// the scales. If the sites do not, the noise holds the scales to a small part of their posterior.
#pragma once

#include "runtime/infer/sample/latent/algebra/cells.hpp"
#include "runtime/infer/sample/latent/structure/structure.hpp"

namespace bmod::latent {

class Sites {
 public:
  Sites(const Structure& structure, std::size_t threads);

  double* point() { return program_.input(); }  // cells of the effects and the scales, for the next note
  void note();
  bool has_notes() const { return noted_ > 0; }
  // To the points noted since the last fit. At one point far out in a heavy tail the curvature is negative, and its
  // size gives just the step back.
  void fit(bool takes_sizes);

  // Bounded functions, one for each scale, that are 0 at the centre. Each site is then linear in them.
  Expr start_drift(const Expr& scales, std::vector<double> centre, std::vector<double> sds);
  // A note of the same noise at other scales, to set against the last plain one.
  void note_moved(std::size_t scale, std::span<const double> before, std::span<const double> after);
  double step(std::size_t scale) const { return sds_[scale] / 4; }
  void fit_drift();

  std::span<const double> terms() const { return terms_; }  // as Precision takes them

 private:
  static constexpr double reach = 6;  // in sds

  void add_means(std::span<double> sums);
  void keep_weights_positive();

  Program program_;
  std::size_t rows_, noted_ = 0;
  std::vector<double> sums_, last_;  // of the predictors, then the slopes, then the curvatures
  std::vector<double> centres_, terms_;

  std::vector<double> centre_, sds_;
  std::vector<double> changes_, shifts_;  // sums for each scale
};

}  // namespace bmod::latent
