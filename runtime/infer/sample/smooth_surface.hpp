// A smooth surface through heights at scattered knots: the mean of a Gaussian process, with its variance.
#pragma once

#include <span>
#include <vector>

namespace bmod {

class SmoothSurface {
 public:
  explicit SmoothSurface(double length) : length_(length) {}  // over which it bends

  // The error is judged by how far the latest heights lay from their guesses.
  struct Guess {
    double height, error;
  };
  Guess guess(std::span<const double> point);
  // Gives the error that a guess there had. Unless it is to be a knot, the point only checks the surface.
  double learn(std::span<const double> point, double height, bool is_knot);

  std::size_t knots() const { return surprises_.size(); }
  static constexpr std::size_t checks_remembered = 16;

 private:
  double load(std::span<const double> point);  // gives the sd there, in the kernel's units

  double length_;
  // Each knot adds a row to the Cholesky factor, and a surprise: how many sds it lay from its guess.
  std::vector<double> knots_, factor_, surprises_;
  std::vector<double> checks_;    // the latest surprises
  std::vector<double> loadings_;  // of the last point on the surprises
};

}  // namespace bmod
