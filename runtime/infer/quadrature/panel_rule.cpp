#include "runtime/infer/quadrature/panel_rule.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace bmod::quadrature {
namespace {

constexpr double inset = 1 - 1e-6;  // of the outer nodes, which must not land on a jump or a pole at an end

double dot(const PanelRule::Values& a, const PanelRule::Values& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double half_at_ends(std::size_t k) { return k == 0 || k + 1 == PanelRule::size ? 0.5 : 1; }

// The integral of T_k(x / inset) over [-1, 1].
double moment(std::size_t k) {
  if (k % 2 == 1) return 0;
  const auto primitive = [](double n) { return std::cosh(n * std::acosh(1 / inset)) / n; };
  const auto n = static_cast<double>(k);
  return inset * (primitive(n + 1) - primitive(n - 1));
}

}  // namespace

const PanelRule& PanelRule::get() {
  static const PanelRule rule;
  return rule;
}

PanelRule::PanelRule() {
  for (std::size_t j = 0; j < size; ++j) {
    const double angle = std::numbers::pi * static_cast<double>(size - 1 - j) / (size - 1);
    nodes[j] = inset * std::cos(angle);
    for (std::size_t k = 0; k < size; ++k) {
      to_coefficient_[k][j] =
          half_at_ends(j) * half_at_ends(k) * 2 / (size - 1) * std::cos(static_cast<double>(k) * angle);
      weights[j] += to_coefficient_[k][j] * moment(k);
    }
  }
}

double PanelRule::integral(const Values& values) const { return dot(weights, values); }

// The last coefficients bound the error of the interpolant. Where they fall fast, its integral is far better than that.
double PanelRule::error(const Values& values) const {
  const auto four_from = [&](std::size_t first) {
    double total = 0;
    for (std::size_t k = first; k < first + 4; ++k) total += std::abs(dot(to_coefficient_[k], values));
    return total;
  };
  const double last = four_from(size - 4);
  return last == 0 ? 0 : last * std::clamp(20 * last / four_from(6), 0.02, 2.0);
}

double PanelRule::interpolate(const Values& values, double x) const {
  double above = 0, below = 0;
  for (std::size_t j = 0; j < size; ++j) {
    if (x == nodes[j]) return values[j];
    const double weight = (j % 2 == 0 ? 1 : -1) * half_at_ends(j) / (x - nodes[j]);
    above += weight * values[j];
    below += weight;
  }
  return above / below;
}

}  // namespace bmod::quadrature
