#include "runtime/infer/optimise/polish.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/optimise/axis.hpp"
#include "runtime/infer/optimise/evolution.hpp"
#include "runtime/infer/optimise/newton.hpp"

namespace bmod {
namespace {

// The most coordinates for each search, whose steps cost their cube, their square and their cube.
constexpr std::size_t most_for_newton = 500, most_for_full_memory = 200, most_for_evolution = 24;

class Polisher {
 public:
  Polisher(const Surface& surface, std::span<const Edge> edges, Summit start, Rng& rng)
      : surface_(surface), edges_(edges), rng_(rng), peak_{std::move(start)} {
    peak_.uncertainty.resize(surface.dimension);
  }

  Peak run() && {
    constexpr int most_rounds = 6;
    const bool looks_interior =
        std::ranges::none_of(edges_, [&](Edge edge) { return edge.side * peak_.point[edge.coordinate] > 12; });
    if (peak_.is_level && looks_interior && by_newton(off_edges())) return regular();
    for (int round = 0; round < most_rounds; ++round) {
      const double before = peak_.height;
      if (!find_edges()) break;
      if (peak_.is_regular && gain_since(before) == 0) break;
      peak_.is_regular = by_newton(off_edges());
      if (!peak_.is_regular) search_roughly();
      if (!peak_.is_regular && round > 0 && gain_since(before) == 0) break;
    }
    return std::move(peak_);
  }

 private:
  Peak regular() {
    peak_.is_regular = true;
    return std::move(peak_);
  }

  double gain_since(double height) const {
    return peak_.height - height > 100 * rounding_in(height) ? peak_.height - height : 0;
  }
  AxisSearch axis(std::size_t coordinate) { return {surface_, peak_, coordinate}; }

  // False if the height has no bound.
  bool find_edges() {
    const std::size_t before = std::exchange(peak_.edges, {}).size();
    for (const Edge edge : edges_) {
      if (!peak_.edges.empty() && peak_.edges.back().coordinate == edge.coordinate) continue;
      const AxisSearch::End end = axis(edge.coordinate).try_end(edge.side);
      if (end == AxisSearch::End::highest) peak_.edges.push_back(edge);
      if (end == AxisSearch::End::unbounded) peak_.unbounded = edge;
    }
    if (peak_.edges.size() != before) peak_.is_regular = false;
    return !peak_.unbounded;
  }

  Index off_edges() const {
    Index coordinates = consecutive(surface_.dimension);
    std::vector<bool> is_on_edge(surface_.dimension);
    for (const Edge edge : peak_.edges) is_on_edge[edge.coordinate] = true;
    std::erase_if(coordinates, [&](std::size_t i) { return is_on_edge[i]; });
    return coordinates;
  }

  // Runs a search on some of the coordinates. False if it only drifted along a level ridge, which is undone.
  template <typename Search>
  bool within(const Index& coordinates, Search search) {
    if (coordinates.empty()) return true;
    const Section section(surface_, peak_.point, coordinates);
    Summit summit{section.narrowed(peak_.point), peak_.height, section.narrowed(peak_.scales)};
    const Summit start = summit;
    search(section.surface(), summit);
    if (has_drifted(section.surface(), start, summit)) return false;
    peak_.point = section.widened(summit.point);
    peak_.height = summit.height;
    for (std::size_t k = 0; k < coordinates.size(); ++k) peak_.scales[coordinates[k]] = summit.scales[k];
    return true;
  }

  bool by_newton(const Index& coordinates) {
    bool converged = coordinates.empty();
    if (coordinates.size() > most_for_newton) return false;
    const bool has_stayed = within(coordinates, [&](const Surface& surface, Summit& summit) {
      const Mode mode = newton(surface, summit, 30);
      summit.point = mode.point;
      summit.height = mode.log_density;
      converged = mode.converged;
      if (!converged) return;
      const std::vector<double> left = newton_step(surface, mode);
      for (std::size_t k = 0; k < left.size(); ++k) {
        summit.point[k] += left[k];
        peak_.uncertainty[coordinates[k]] = std::abs(left[k]);
        summit.scales[k] = mode.factor[k * left.size() + k];
      }
    });
    return converged && has_stayed;
  }

  void by_climbing(const Index& coordinates) {
    within(coordinates, [&](const Surface& surface, Summit& summit) {
      const bool remembers_all = surface.dimension <= most_for_full_memory;
      const ClimbOptions options{remembers_all ? 500 + 150 * surface.dimension : 10'000, 1e-20, summit.scales,
                                 remembers_all};
      summit = std::move(climb(surface, summit.point, options)[0]);
      peak_.is_level = summit.is_level;
    });
  }

  // Of many, those that a climb has found the flattest, since they may be sliding off to infinity.
  Index worth_surveying(Index coordinates) const {
    constexpr std::size_t flattest = 16;
    if (coordinates.size() <= most_for_newton) return coordinates;
    std::ranges::stable_sort(coordinates, std::greater(), [&](std::size_t i) { return peak_.scales[i]; });
    coordinates.resize(flattest);
    return coordinates;
  }

  // For a top that is not a smooth hill, or that has too many coordinates for a Hessian.
  void search_roughly() {
    const Index coordinates = off_edges();
    for (const std::size_t i : worth_surveying(coordinates)) axis(i).survey();
    by_climbing(coordinates);
    if (coordinates.size() > most_for_full_memory) {
      for (const std::size_t i : worth_surveying(coordinates)) axis(i).survey();
    }
    for (const std::size_t i : coordinates) peak_.uncertainty[i] = 1e-7 * peak_.scales[i];
    if (peak_.is_level) return;
    if (coordinates.size() > 1 && coordinates.size() <= most_for_evolution) {
      within(coordinates, [&](const Surface& surface, Summit& summit) { evolve(surface, summit, rng_); });
    }
    Index smooth;
    for (const std::uint32_t i : coordinates) {
      axis(i).refine();
      if (!axis(i).is_corner()) smooth.push_back(i);
    }
    if (smooth.size() < coordinates.size() && !by_newton(smooth)) by_climbing(smooth);
  }

  const Surface& surface_;
  std::span<const Edge> edges_;
  Rng& rng_;
  Peak peak_;
};

}  // namespace

bool has_drifted(const Surface& surface, const Summit& near, const Summit& far) {
  constexpr double far_ratio = 30, stride = 10;
  const auto size_of = [](const Summit& summit) { return 1 + std::sqrt(dot(summit.point, summit.point)); };
  const double size = size_of(far);
  if (!(size > far_ratio * size_of(near)) || near.height < far.height - 1e-14 * size - 1e-9) return false;
  std::vector<double> on_the_way = near.point;
  add_scaled(on_the_way, stride * size_of(near) / size, far.point);
  return std::abs(surface.height(on_the_way) - near.height) < 1e-6;
}

Peak polish(const Surface& surface, std::span<const Edge> edges, Summit start, Rng& rng) {
  return Polisher(surface, edges, std::move(start), rng).run();
}

}  // namespace bmod
