// With many rows of data, a log density round its peak is its Taylor cubic to well within the Monte Carlo error. Draws
// take their heights from that, for as long as the true heights of some of them bear it out.
#pragma once

#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/optimise/surface.hpp"

namespace bmod {

class Expansion {
 public:
  // `least_work` is that of eight true heights, below which all are taken.
  Expansion(Surface exact, Ellipse peak, double least_work)
      : exact_(std::move(exact)), peak_(std::move(peak)), least_work_(least_work) {}

  std::vector<double> heights(std::span<const double> rows);

 private:
  enum class Stage : std::uint8_t { new_born, promising, serving, given_up };

  std::vector<double> first_heights(std::span<const double> rows);
  void expand();
  double cubic(std::span<const double> z) const;
  void learn(std::span<const double> z, double height);
  std::optional<double> guess(std::span<const double> z) const;
  void take_exact(std::span<const double> rows, const Index& which, std::vector<double>& heights);

  Surface exact_;
  Ellipse peak_;
  double least_work_;
  Stage stage_ = Stage::new_born;
  std::size_t asked_ = 0;
  std::vector<double> first_points_, first_heights_;  // whitened; the first checks
  std::vector<double> coefficients_;                  // in the order in which `cubic` meets them

  // What the cubic misses is regressed on the fourth power of the distance.
  struct Misses {
    double count = 0, xx = 0, xy = 0, yy = 0;
  } misses_;
};

}  // namespace bmod
