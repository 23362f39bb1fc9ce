#include "runtime/infer/quadrature/lattice.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace bmod::quadrature {
namespace {

constexpr double depth = 28;   // the nodes stop where their log weight is this far below the top
constexpr double stretch = 6;  // z = stretch * sinh(t / stretch): steps lengthen beyond so many standard deviations
constexpr double sharpest_bend = 12;  // of the log weight across a ridge whose sd is 0.3 steps
constexpr std::size_t most_nodes = 40'000;

}  // namespace

Spectrum Spectrum::of(const std::array<double, 6>& phases, double size) {
  if (!(size > 0)) return {};
  const double a = phases[0] + phases[3], b = phases[1] + phases[4], c = phases[2] + phases[5];
  return {std::hypot(a - (b + c) / 2, (b - c) * std::sqrt(0.75)) / size,
          std::abs(phases[0] - phases[1] + phases[2] - phases[3] + phases[4] - phases[5]) / size};
}

// The two guesses agree for a spectrum that falls exponentially.
double Spectrum::sum_error() const {
  return std::max(at_three * at_three, at_two < at_three ? at_two * at_two / at_three : at_two);
}

double Spectrum::partial_sum_error() const { return std::max(std::pow(at_three, 1.5), at_two); }

// Sums for each element of an integrand, kept apart by the nodes' positions modulo 6.
class Lattice::Tally {
 public:
  explicit Tally(std::size_t width)
      : width_(width), classes_(class_count * width), smooth_(width), rough_(width), tails_(width) {}

  void add(const Node& node, const double* values, bool is_rough) {
    if (node.weight == 0) return;
    double* sums = &classes_[(6 * phase_of(node.cell[0]) + phase_of(node.cell[1])) * width_];
    double* sizes = is_rough ? rough_.data() : smooth_.data();
    const double weight = node.weight;
    for (std::size_t i = 0, width = width_; i < width; ++i) {
      const double term = weight * values[i];
      sums[i] += term;
      sizes[i] += std::abs(term);
    }
    for (std::size_t i = 0; node.tail_nodes > 0 && i < width_; ++i)
      tails_[i] += node.tail_nodes * weight * std::abs(values[i]);
  }

  Spectrum spectrum(std::size_t i, std::size_t dimension) const {
    constexpr std::array<Cell, 4> directions{{{1, 0}, {0, 1}, {1, 1}, {1, -1}}};
    Spectrum largest;
    for (const Cell& direction : std::span(directions).first(dimension == 1 ? 1 : 4)) {
      std::array<double, 6> phases{};
      for (int k = 0; k < class_count; ++k)
        phases[phase_of(k / 6 * direction[0] + k % 6 * direction[1])] += classes_[k * width_ + i];
      const Spectrum found = Spectrum::of(phases, smooth_[i] + rough_[i]);
      largest = {std::max(largest.at_three, found.at_three), std::max(largest.at_two, found.at_two)};
    }
    return largest;
  }

  Sum sum(std::size_t i, std::size_t dimension, bool is_smooth) const {
    constexpr double rough_nodes_beyond = 4;  // what the tail past an edge may add, in units of the edge
    const Spectrum found = spectrum(i, dimension);
    const double size = smooth_[i] + rough_[i];
    Sum total{0, size, size * (is_smooth ? found.sum_error() : std::max(found.at_three, found.at_two))};
    for (int k = 0; k < class_count; ++k) total.value += classes_[k * width_ + i];
    total.error += rough_nodes_beyond * rough_[i] + tails_[i];
    return total;
  }

 private:
  static constexpr int class_count = 36;

  std::size_t width_;
  std::vector<double> classes_, smooth_, rough_, tails_;  // all but the first sum the sizes of the terms
};

Lattice::Lattice(Space& space, const Summit& summit, double step)
    : space_(&space),
      summit_(summit),
      step_(step),
      log_area_(std::log(step * summit.scale_x) + (space.dimension() == 2 ? std::log(step * summit.scale_y) : 0)) {
  if (spread()) weigh();
}

std::pair<Point, double> Lattice::point_at(double i, double j) const {
  const double x = std::exp(i * step_ / stretch), y = j == 0 ? 1 : std::exp(j * step_ / stretch);
  return {summit_.at(stretch * (x - 1 / x) / 2, stretch * (y - 1 / y) / 2),
          log_area_ + std::log((x + 1 / x) * (y + 1 / y) / 4)};
}

// In waves: each node that has weight brings in its neighbours.
bool Lattice::spread() {
  std::unordered_map<Key, std::uint32_t> positions;
  const auto node_at = [&](Cell cell) {
    const auto [found, is_new] = positions.try_emplace(std::bit_cast<Key>(cell), nodes_.size());
    if (is_new) {
      const auto [point, log_area] = point_at(cell[0], cell[1]);
      nodes_.push_back({cell, space_->holds(point) ? log_area : -infinity});
      points_.push_back(point);
    }
    return found->second;
  };
  // The first wave is a block, so that the kernel's lanes are full.
  const int across = space_->dimension() == 2 ? 2 : 0, along = across > 0 ? 2 : 15;
  for (int i = -along; i <= along; ++i) {
    for (int j = -across; j <= across; ++j) node_at({i, j});
  }
  for (std::size_t first = 0; first < nodes_.size();) {
    if (nodes_.size() > most_nodes) return false;
    const std::vector<double> densities = space_->log_density_at(std::span(points_).subspan(first));
    for (std::size_t k = 0; k < densities.size(); ++k)
      top_ = std::max(top_, nodes_[first + k].log_weight += densities[k]);
    for (const std::size_t end = nodes_.size(); first < end; ++first) {
      nodes_[first].is_rough = !(nodes_[first].log_weight > top_ - depth);
      for (std::size_t side = 0; side < 2 * space_->dimension() && !nodes_[first].is_rough; ++side) {
        if (nodes_[first].neighbours[side / 2][side % 2] != none) continue;
        Cell cell = nodes_[first].cell;
        cell[side / 2] += side % 2 == 0 ? -1 : 1;
        const std::uint32_t other = node_at(cell);
        nodes_[first].neighbours[side / 2][side % 2] = other;
        nodes_[other].neighbours[side / 2][1 - side % 2] = first;
      }
    }
  }
  return top_ > -infinity;
}

void Lattice::weigh() {
  double total = 0;
  for (Node& node : nodes_) {
    total += node.weight = std::exp(node.log_weight - top_);
    // Only a power tail gets so far out. A mean's terms may then take two e-folds of the distance to fall by one.
    const bool is_far = std::max(std::abs(node.cell[0]), std::abs(node.cell[1])) * step_ > 3 * stretch;
    node.tail_nodes = node.is_rough && is_far ? 2 * stretch / step_ : 0;
    for (const auto& pair : node.neighbours) {
      for (const std::uint32_t other : pair)
        node.is_rough = node.is_rough || (other != none && nodes_[other].log_weight == -infinity);
      if (pair[0] == none || pair[1] == none) continue;
      const double left = node.log_weight - nodes_[pair[0]].log_weight;
      const double right = node.log_weight - nodes_[pair[1]].log_weight;
      node.is_on_thin_ridge = node.is_on_thin_ridge || (left >= 0 && right >= 0 && left + right > sharpest_bend);
    }
  }
  log_mass_ = top_ + std::log(total);
  const std::vector<bool> rough = rough_nodes(space_->regime());
  const double one = 1;
  Tally tally(1);
  rough_weight_ = 0;
  for (std::size_t k = 0; k < nodes_.size(); ++k) {
    nodes_[k].weight /= total;
    nodes_[k].is_rough = rough[k];
    if (rough[k]) rough_weight_ += nodes_[k].weight;
    tally.add(nodes_[k], &one, rough[k] || nodes_[k].is_on_thin_ridge);
  }
  spectrum_ = tally.spectrum(0, space_->dimension());
  total_ = tally.sum(0, space_->dimension(), space_->regime().is_complete);
  const double sds_from_zero =
      std::abs(summit_.place[0]) / summit_.scale_x + std::abs(summit_.place[1]) / summit_.scale_y;
  total_.error += 4e-16 * (8 + std::abs(top_) + sds_from_zero);  // rounding
}

bool Lattice::covers(const Summit& other) const {
  const auto position = [&](double z) { return std::round(std::asinh(z / stretch) * stretch / step_); };
  const double z_x = (other.place[0] - summit_.place[0]) / summit_.scale_x;
  const double i = position(z_x), j = position((other.place[1] - summit_.at(z_x, 0)[1]) / summit_.scale_y);
  const auto nearest =
      std::ranges::find_if(nodes_, [&](const Node& node) { return node.cell[0] == i && node.cell[1] == j; });
  return nearest != nodes_.end() && !nearest->is_rough &&
         nearest->log_weight - point_at(i, j).second > other.log_density - 0.5;
}

std::vector<bool> Lattice::rough_nodes(Regime& regime) const {
  return rough_nodes(regime.function ? regime.function->at(points_) : std::vector<double>(nodes_.size()));
}

// A break lies somewhere between two nodes, so both of them are rough.
std::vector<bool> Lattice::rough_nodes(std::span<const double> regimes) const {
  std::vector<bool> rough(nodes_.size());
  for (std::size_t k = 0; k < nodes_.size(); ++k) {
    const auto is_across = [&](std::uint32_t other) { return other != none && regimes[other] != regimes[k]; };
    rough[k] = nodes_[k].is_rough || std::ranges::any_of(nodes_[k].neighbours[0], is_across) ||
               std::ranges::any_of(nodes_[k].neighbours[1], is_across);
  }
  return rough;
}

std::vector<Sum> Lattice::mean(const Rows& rows, std::size_t width, const std::vector<bool>& rough,
                               bool is_smooth) const {
  const std::size_t block = lanes * std::max<std::size_t>(1, 512 / width);
  Tally tally(width);
  for (std::size_t first = 0; first < nodes_.size(); first += block) {
    poll_interrupt();
    const std::size_t count = std::min(block, nodes_.size() - first);
    const std::span<const double> values = rows(first, count);
    for (std::size_t k = first; k < first + count; ++k)
      tally.add(nodes_[k], &values[(k - first) * width], rough[k] || nodes_[k].is_on_thin_ridge);
  }
  std::vector<Sum> sums;
  for (std::size_t i = 0; i < width; ++i) {
    sums.push_back(tally.sum(i, space_->dimension(), is_smooth && space_->regime().is_complete));
    sums.back().error += total_.error * sums.back().size;
  }
  return sums;
}

// Rejection from a step function. Over the cell round a node the log density rises by about half its slope, and by
// no more than it does to the higher neighbour.
std::vector<Point> Lattice::draw(std::size_t count, Rng& rng) const {
  std::vector<double> bounds, cumulative;
  for (const Node& node : nodes_) {
    double bound = node.log_weight + 0.05;
    for (const auto& [before, after] : node.neighbours) {
      if (before == none || after == none || node.is_rough) continue;
      const double left = nodes_[before].log_weight, right = nodes_[after].log_weight;
      bound +=
          std::min(0.28 * std::abs(right - left), std::max({left, right, node.log_weight}) - node.log_weight + 0.05);
    }
    bounds.push_back(bound);
    cumulative.push_back((cumulative.empty() ? 0 : cumulative.back()) + std::exp(bound - top_));
  }
  // Where the search for a node starts, for each of equal stretches of the total.
  std::vector<std::uint32_t> guide(4 * nodes_.size());
  const double stretch_length = cumulative.back() / static_cast<double>(guide.size());
  for (std::size_t k = 0, node = 0; k < guide.size(); guide[k++] = node) {
    while (cumulative[node] < static_cast<double>(k) * stretch_length) ++node;
  }
  std::vector<Point> draws, tried(32 * lanes);
  std::vector<double> needed(tried.size());
  draws.reserve(count);
  while (draws.size() < count) {
    for (std::size_t k = 0; k < tried.size(); ++k) {
      const double share = rng.uniform();
      std::size_t chosen =
          guide[std::min(static_cast<std::size_t>(share * static_cast<double>(guide.size())), guide.size() - 1)];
      while (cumulative[chosen] < share * cumulative.back()) ++chosen;
      const double i = nodes_[chosen].cell[0] + rng.uniform() - 0.5;
      tried[k] = {i, space_->dimension() == 2 ? nodes_[chosen].cell[1] + rng.uniform() - 0.5 : 0};
      needed[k] = bounds[chosen] - rng.exponential();
    }
    for (std::size_t k = 0; k < tried.size(); ++k) {
      const auto [point, log_area] = point_at(tried[k][0], tried[k][1]);
      tried[k] = point;
      needed[k] -= log_area;
    }
    const std::vector<double> densities = space_->log_density_at(tried);
    for (std::size_t k = 0; k < tried.size() && draws.size() < count; ++k) {
      if (densities[k] > needed[k]) draws.push_back(tried[k]);
    }
  }
  return draws;
}

}  // namespace bmod::quadrature
