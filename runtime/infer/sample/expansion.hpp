// With many rows of data, a log density round its peak is its Taylor cubic to well within the Monte Carlo error. Draws
// take their heights from that, for as long as the true heights of some of them bear it out.
#pragma once

#include "runtime/infer/optimise/surface.hpp"
#include "runtime/infer/sample/columns.hpp"

namespace bmod {

class Expansion {
 public:
  // `least_work` is that of eight true heights, below which all are taken.
  Expansion(Surface exact, Ellipse peak, double least_work)
      : exact_(std::move(exact)), peak_(std::move(peak)), least_work_(least_work) {}

  std::vector<double> heights(std::span<const double> rows);

 private:
  enum class Stage : std::uint8_t { new_born, promising, serving, given_up };

  // A point's squared distance from the peak, and its height on the cubic.
  struct Place {
    double distance, cubic;
  };

  std::vector<double> first_heights(std::span<const double> rows);
  void expand();
  std::vector<Place> places_of(std::span<const double> rows) const;
  void learn(Place place, double height);
  std::optional<double> guess(Place place) const;
  void take_exact(std::span<const double> rows, std::span<const Place> places, const Index& which,
                  std::vector<double>& heights);

  Surface exact_;
  Ellipse peak_;
  double least_work_;
  Stage stage_ = Stage::new_born;
  std::size_t asked_ = 0;
  std::vector<double> first_points_, first_heights_;  // the first checks
  std::vector<double> coefficients_;                  // in the order in which `places_of` meets them

  // What the cubic misses is regressed on the fourth power of the distance.
  struct Misses {
    double count = 0, xx = 0, xy = 0, yy = 0;
  } misses_;
};

}  // namespace bmod
