// The rule that assumes nothing: adaptive lines. In two dimensions the density of the first coordinate is the mass of
// a line across it, so the same search for peaks, breaks and tails runs both ways.
#pragma once

#include <map>

#include "runtime/infer/quadrature/line.hpp"

namespace bmod::quadrature {

// A local maximum, and the lower Cholesky factor of the covariance that its curvature suggests.
struct Summit {
  Point place{};
  double log_density = -infinity;
  double scale_x = 1, slope = 0, scale_y = 1;
  bool is_hill = false;  // otherwise it has no curvature to go by

  Point at(double z_x, double z_y) const { return {place[0] + scale_x * z_x, place[1] + slope * z_x + scale_y * z_y}; }
};

constexpr int most_nested_peaks = 16;  // that a line in two dimensions gives panels of their own

struct WeightedPoints {
  std::vector<Point> points;
  std::vector<double> weights;
};

// A thorough survey along one axis, with the other coordinate, if any, held.
Survey survey_of(Space& space, std::size_t axis = 0, double other = 0);

class Nested {
 public:
  Nested(Space& space, const Survey& survey);  // one dimension
  // Two. The summits are hints, and there may be none.
  Nested(Space& space, std::vector<Summit> summits, std::array<Reach, 2> reaches);
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;

  double log_mass() const { return outer_->log_mass(); }
  double error() const { return error_; }  // of the mass, relative
  bool falls_off() const { return falls_off_; }

  struct Integrand {
    using Rows = std::function<std::vector<double>(std::span<const Point>)>;
    std::size_t size;
    Rows values, regime;  // the regime may be null
  };
  std::vector<Sum> mean(const Integrand& f);
  std::vector<Sum> mean(Function& f, Regime& regime);
  std::vector<Point> draw(std::size_t count, Rng& rng);
  WeightedPoints nodes();

 private:
  Survey survey_across(double x);
  Line line_across(double x);
  const Line& kept_line_across(double x);
  Along regime_along_outer(const Integrand::Rows& regime) const;

  Space& space_;
  std::vector<Summit> summits_;
  std::optional<Function> landmarks_;
  std::array<Reach, 2> reaches_{};
  std::map<double, Line> lines_;
  std::optional<Line> outer_;
  double error_ = 0;
  bool falls_off_ = true;
  bool drops_spikes_ = false;  // only where a typical line has none
};

}  // namespace bmod::quadrature
