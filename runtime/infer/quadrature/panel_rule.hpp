// A Clenshaw-Curtis rule on [-1, 1]. Its outer nodes all but touch the ends, so that no jump can hide beyond them,
// and the decay of the Chebyshev coefficients tells how far it can be trusted.
#pragma once

#include <array>
#include <cstddef>

namespace bmod::quadrature {

class PanelRule {
 public:
  static constexpr std::size_t size = 16;  // two runs of the kernel
  using Values = std::array<double, size>;

  static const PanelRule& get();

  Values nodes{}, weights{};  // the nodes increase
  double integral(const Values& values) const;
  double error(const Values& values) const;
  double interpolate(const Values& values, double x) const;

 private:
  PanelRule();
  std::array<Values, size> to_coefficient_{};
};

}  // namespace bmod::quadrature
