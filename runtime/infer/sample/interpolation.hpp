// A costly log density of a few numbers, at many draws round its peak. Most are read off a smooth surface through the
// others, wherever that surface has been foretelling them well.
#pragma once

#include <functional>

#include "lang/graph/expr.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/sample/smooth_surface.hpp"

namespace bmod {

// An error of e in the log density moves no mean by more than e sds. This stays well below the Monte Carlo error.
double tolerance_of_guesses(std::size_t draws);

class Interpolation {
 public:
  // Gives the true heights at some of the rows that were asked for, and is told which those are.
  using Exact = std::function<std::vector<double>(std::span<const double> rows, const Index& which)>;

  // `least_work` is that of eight true heights, below which all are taken.
  Interpolation(Ellipse peak, double least_work) : peak_(std::move(peak)), least_work_(least_work) {}

  std::vector<double> heights(std::span<const double> rows, const Exact& exact);
  bool is_serving() const { return is_serving_; }  // it spared most of the last rows

 private:
  bool stands(std::span<const double> z, double& height);
  std::size_t knots() const { return candidates_[0].surface.knots(); }
  void learn(std::span<const double> z, double height);
  void take_exact(std::span<const double> rows, const Index& which, const Exact& exact, std::vector<double>& heights);

  Ellipse peak_;
  double least_work_;
  std::optional<std::size_t> most_knots_;  // once the cost is known; 0 if it has been given up
  std::size_t asked_ = 0;
  bool is_serving_ = false;

  // For what the peak's own parabola leaves. They compete at first, and then the one that has missed least goes on.
  struct Candidate {
    SmoothSurface surface;
    double log_misses = 0;
  };
  std::vector<Candidate> candidates_{{SmoothSurface(12)}, {SmoothSurface(6)}, {SmoothSurface(3.5)}};
  double origin_ = 0, top_ = -infinity;
};

}  // namespace bmod
