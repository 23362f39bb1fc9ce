#include "runtime/infer/quadrature/lattice_cdf.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace bmod::quadrature {
namespace {

constexpr double pi = std::numbers::pi;

// The integral of the sum of weights[k] * sinc(t - k) from j to j + length, by six Gauss points.
double sinc_integral(std::span<const double> weights, std::size_t j, double length) {
  constexpr std::array<Point, 3> gauss{{{0.2386191860831969, 0.4679139345726910},
                                        {0.6612093864662645, 0.3607615730481386},
                                        {0.9324695142031521, 0.1713244923791704}}};
  if (length < 1e-12) return 0;
  double total = 0;
  for (const auto& [node, weight] : gauss) {
    const double s = length * (1 - node) / 2, t = length * (1 + node) / 2;
    double at_s = 0, at_t = 0, sign = j % 2 == 0 ? 1 : -1, distance = static_cast<double>(j);
    for (const double w : weights) {
      at_s += sign * w / (distance + s);
      at_t += sign * w / (distance + t);
      sign = -sign;
      distance -= 1;
    }
    total += weight * (std::sin(pi * s) * at_s + std::sin(pi * t) * at_t);
  }
  return total * length / (2 * pi);
}

// The integral of sinc from 0 to each whole number.
std::vector<double> sinc_table(std::size_t count) {
  const PanelRule& rule = PanelRule::get();
  std::vector<double> table(count);
  for (std::size_t n = 1; n < count; ++n) {
    PanelRule::Values values{};
    for (std::size_t j = 0; j < rule.size; ++j) {
      const double t = pi * (static_cast<double>(n) - 0.5 + rule.nodes[j] / 2);
      values[j] = std::sin(t) / t;
    }
    table[n] = table[n - 1] + rule.integral(values) / 2;
  }
  return table;
}

// Where, between j and j + 1, the polynomial through the nearest `count` values meets the bound: from 0 to 1.
double crossing(std::span<const double> values, std::size_t j, std::size_t count, double bound) {
  count = std::min(count, values.size());
  const std::size_t first = std::min(j + 1 - std::min(j + 1, count / 2), values.size() - count);
  std::array<double, 10> newton{};
  std::copy_n(&values[first], count, newton.begin());
  for (std::size_t order = 1; order < count; ++order) {
    const double inverse = 1 / static_cast<double>(order);
    for (std::size_t k = count - 1; k >= order; --k) newton[k] = (newton[k] - newton[k - 1]) * inverse;
  }
  double share = (bound - values[j]) / (values[j + 1] - values[j]);
  for (int round = 0; round < 12; ++round) {
    double value = 0, slope = 0;
    for (std::size_t k = count; k-- > 0;) {
      const double distance = share + static_cast<double>(j - first) - static_cast<double>(k);
      slope = slope * distance + value;
      value = value * distance + newton[k];
    }
    const double step = (value - bound) / slope;
    share -= step;
    if (std::abs(step) < 1e-7)
      return share > -1e-6 && share < 1 + 1e-6 ? std::clamp(share, 0.0, 1 - 1e-12) : not_a_number;
  }
  return not_a_number;
}

}  // namespace

LatticeCdf::LatticeCdf(const Lattice& lattice) : lattice_(lattice) {
  const std::vector<Lattice::Node>& nodes = lattice.nodes();
  std::vector<double> table;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    for (std::uint32_t first = 0; first < nodes.size(); ++first) {
      if (nodes[first].neighbours[axis][0] != Lattice::none) continue;
      Row& row = rows_[axis].emplace_back(Row{nodes[first].cell[1 - axis]});
      for (std::uint32_t k = first; k != Lattice::none; k = nodes[k].neighbours[axis][1]) {
        row.nodes.push_back(k);
        row.weights.push_back(nodes[k].weight);
        row.total += nodes[k].weight;
        row.ripple = nodes[k].weight - row.ripple;
      }
      const std::size_t count = row.nodes.size();
      if (table.size() < count) table = sinc_table(2 * count);
      row.cumulative.assign(count, row.total / 2);
      for (std::size_t j = 0; j < count; ++j) {
        for (std::size_t k = 0; k < j; ++k) {
          row.cumulative[j] += row.weights[k] * table[j - k];
          row.cumulative[k] -= row.weights[j] * table[j - k];
        }
      }
    }
  }
}

// If the quantity never turns back along the rows, the crossing is a smooth function of the row.
LatticeCdf::Quantity LatticeCdf::quantity(std::vector<double> values, const std::vector<bool>& rough) const {
  const std::vector<Lattice::Node>& nodes = lattice_.nodes();
  std::array<double, 2> change{}, rising{}, falling{};
  double error = lattice_.error() + lattice_.spectrum().partial_sum_error() / 2;
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    if (rough[k] || !std::isfinite(values[k])) error += nodes[k].weight;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const std::uint32_t next = nodes[k].neighbours[axis][1];
      if (next == Lattice::none) continue;
      const double step = values[next] - values[k];
      if (!(step > 0)) falling[axis] += nodes[k].weight;
      if (!(step < 0)) rising[axis] += nodes[k].weight;
      if (nodes[k].weight > 1e-6 && std::isfinite(step)) change[axis] += nodes[k].weight * std::abs(step);
    }
  }
  const auto turning = [&](std::size_t axis) { return std::min(rising[axis], falling[axis]); };
  std::size_t axis = change[1] > change[0] ? 1 : 0;
  if (turning(axis) > turning(1 - axis) + 1e-10 && change[1 - axis] > change[axis] / 4) axis = 1 - axis;
  return {std::move(values), axis, error + turning(axis)};
}

Sum LatticeCdf::below(const Row& row, std::span<const double> values, double bound) {
  Sum sum{values.back() <= bound ? row.total : 0};
  for (std::size_t j = 0; j + 1 < values.size(); ++j) {
    const bool is_below = values[j] <= bound;
    if (is_below == (values[j + 1] <= bound)) continue;
    const double height = std::max(row.weights[j], row.weights[j + 1]);
    double mass = row.cumulative[j];
    const double share = height < 1e-13 ? not_a_number : crossing(values, j, 10, bound);
    const double doubt = std::isnan(share) ? 1 : std::abs(share - crossing(values, j, 8, bound));
    if (!std::isnan(share)) mass += sinc_integral(row.weights, j, share);
    sum.value += is_below ? mass : -mass;
    sum.error += height * std::fmin(doubt, 1) + std::abs(row.ripple) / pi;
  }
  return sum;
}

Sum LatticeCdf::below(const Quantity& quantity, double bound) const {
  Sum total{0, 0, quantity.error};
  std::array<double, 6> phases{};
  std::vector<double> values;
  for (const Row& row : rows_[quantity.axis]) {
    values.clear();
    for (const std::uint32_t node : row.nodes) values.push_back(quantity.values[node]);
    const Sum sum = below(row, values, bound);
    phases[phase_of(row.position)] += sum.value;
    total.error += sum.error;
  }
  total.value = total.size = std::clamp(std::accumulate(phases.begin(), phases.end(), 0.0), 0.0, 1.0);
  if (rows_[quantity.axis].size() > 1) total.error += Spectrum::of(phases, 1).partial_sum_error();
  return total;
}

}  // namespace bmod::quadrature
