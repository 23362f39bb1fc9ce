// A function to be maximised, as the searches see it.
#pragma once

#include <functional>

#include "runtime/infer/target.hpp"

namespace bmod {

// Both functions take a row for each point. A height is never NaN: density 0 is -inf.
struct Surface {
  using Evaluate = std::function<std::vector<double>(std::span<const double>)>;

  std::size_t dimension = 0;
  Evaluate heights;
  Evaluate slopes;  // a row for each point: the height, and then the gradient

  double height(std::span<const double> point) const { return heights(point)[0]; }
};

Surface surface_of(Target& target);  // which must outlive it

// Compiles what it needs when first asked. Without a gradient, slopes are differences.
Surface surface_of(const Expr& free, const Expr& log_density, std::size_t& gradient_count, std::size_t threads);

// Some coordinates of a surface, with the others held where they are in `point`.
class Section {
 public:
  Section(const Surface& whole, std::vector<double> point, Index coordinates)
      : whole_(whole), point_(std::move(point)), coordinates_(std::move(coordinates)) {}

  Surface surface() const;  // this must outlive it
  std::vector<double> narrowed(std::span<const double> row) const;
  std::vector<double> widened(std::span<const double> rows) const;

 private:
  const Surface& whole_;
  std::vector<double> point_;
  Index coordinates_;
};

// Differences of height below this may be rounding.
double rounding_in(double height);

}  // namespace bmod
