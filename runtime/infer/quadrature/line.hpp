// Adaptive integration against a density on the real line. The variable is t, with u = centre + scale * sinh(t),
// which makes a power-law tail exponential. Panels end at peaks and breaks, and the worst are halved.
#pragma once

#include <cmath>

#include "runtime/infer/quadrature/panel_rule.hpp"
#include "runtime/infer/quadrature/surface.hpp"

namespace bmod::quadrature {

struct LineIntegrand {
  std::size_t width = 1;
  // `width` numbers for each place. They are sums because each may be an integral itself.
  std::function<std::vector<Sum>(std::span<const double>)> at;
  Along regime;  // may be empty
};

class Line {
 public:
  Line(Along log_density, const Survey& survey, const Effort& effort);

  double log_mass() const { return log_mass_; }
  double error() const { return error_; }  // of the mass, relative
  bool falls_off() const { return falls_off_; }

  // These need a mass above 0.
  std::vector<Sum> mean(const LineIntegrand& f) const;
  double draw(Rng& rng) const;
  std::vector<std::array<double, 2>> nodes() const;  // places, with weights that sum to 1

 private:
  struct Panel {
    double from, to;                  // in t
    double density_from, density_to;  // in t, relative to the top. They matter only until it is filled.
    bool is_filled = false;           // a panel of negligible mass is left empty unless some integrand is large there
    PanelRule::Values densities = {};
    double mass = 0;
  };
  class Integration;

  double place(double t) const {
    const double growth = std::exp(t);  // far quicker than std::sinh
    return centre_ + scale_ * (growth - 1 / growth) / 2;
  }
  double variable(double u) const { return std::asinh((u - centre_) / scale_); }
  std::vector<double> densities_at(std::span<const double> places) const;
  void lay_panels(const Survey& survey);

  Along log_density_;
  Effort effort_;
  double centre_ = 0, scale_ = 1, top_ = -infinity;
  double noise_ = 0;  // relative, from rounding
  std::vector<Panel> panels_;
  double mass_ = 0, log_mass_ = -infinity, error_ = 0;
  bool falls_off_ = true;
};

}  // namespace bmod::quadrature
