// The fast rule: the trapezoid rule about one summit, whose error falls exponentially with the step for a smooth
// integrand (Trefethen and Weideman, 2014). Nodes spread from the summit for as long as they have weight, so they
// follow a curved ridge.
//
// That error is the integrand's spectrum at a period of one step. The sums over every third node give the spectrum at
// three steps, A, so the error is about A^3; A^2 is what is claimed. But a light part that is too sharp for the step,
// as the neck of a funnel is, has a spectrum that does not fall. The sums over every second node show that.
#pragma once

#include "runtime/infer/quadrature/nested.hpp"

namespace bmod::quadrature {

// Amplitudes at periods of three steps and of two, relative to the integrand's size.
struct Spectrum {
  double at_three = 0, at_two = 0;

  // From the sums over the nodes at each position modulo 6.
  static Spectrum of(const std::array<double, 6>& phases, double size);

  double sum_error() const;
  double partial_sum_error() const;  // of an integral that ends between nodes
};

inline std::size_t phase_of(int position) { return static_cast<std::size_t>((position % 6 + 6) % 6); }

class Lattice {
 public:
  using Cell = std::array<int, 2>;
  static constexpr std::uint32_t none = ~std::uint32_t{0};
  struct Node {
    Cell cell;
    double log_weight = 0, weight = 0;                                                     // the weights sum to 1
    std::array<std::array<std::uint32_t, 2>, 2> neighbours{{{none, none}, {none, none}}};  // by axis: before and after
    bool is_rough = false;          // at an edge or beyond a break: all that it adds counts as error
    double tail_nodes = 0;          // as many like it as the tail beyond may add
    bool is_on_thin_ridge = false;  // which may pass between the nodes further on, where a quantity is larger
  };

  // `step` is in standard deviations.
  Lattice(Space& space, const Summit& summit, double step);

  double log_mass() const { return log_mass_; }
  double error() const { return total_.error; }  // of the mass, relative
  const Spectrum& spectrum() const { return spectrum_; }
  double rough_weight() const { return rough_weight_; }  // no finer step will reduce it
  bool covers(const Summit& other) const;

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Point>& points() const { return points_; }

  // Which nodes are rough for an integrand with this regime.
  std::vector<bool> rough_nodes(Regime& regime) const;
  std::vector<bool> rough_nodes(std::span<const double> regimes) const;

  // `rows` gives `width` values for each of a run of nodes.
  using Rows = std::function<std::span<const double>(std::size_t first, std::size_t count)>;
  std::vector<Sum> mean(const Rows& rows, std::size_t width, const std::vector<bool>& rough, bool is_smooth) const;
  std::vector<Point> draw(std::size_t count, Rng& rng) const;

 private:
  class Tally;

  // The point at a position on the lattice, and the log of the area that a cell has there.
  std::pair<Point, double> point_at(double i, double j) const;
  bool spread();
  void weigh();

  Space* space_;
  Summit summit_;
  double step_, log_area_;
  std::vector<Node> nodes_;
  std::vector<Point> points_;
  double top_ = -infinity, log_mass_ = -infinity;
  Sum total_{1, 1, infinity};
  Spectrum spectrum_{1, 1};
  double rough_weight_ = 1;
};

}  // namespace bmod::quadrature
