// Proposals for importance sampling, and weighted draws from them.
#pragma once

#include "runtime/infer/diagnose/pareto.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/optimise/modes.hpp"
#include "runtime/infer/sample/warp.hpp"

namespace bmod {

struct WeightedDraws;

// A mixture of Student t distributions.
class Proposal {
 public:
  struct Tails {
    double degrees = infinity;  // of freedom of the main part
    double heavy_share = 0;     // of a wider part with 3, which keeps the weights bounded
  };

  // The masses need not sum to 1.
  Proposal(std::vector<Ellipse> shapes, std::span<const double> masses, Tails tails);

  const std::vector<Ellipse>& shapes() const { return shapes_; }
  bool is_warped() const { return warp_.has_value(); }

  // Fits the main part to weighted draws, if there is one shape of a few dimensions. The heavy part stays as it is, so
  // the weights keep their bound. False if nothing has changed.
  bool warp_to(const WeightedDraws& draws);

  // Both go by rows of coordinates.
  std::vector<double> draw(std::size_t count, Rng& rng) const;
  std::vector<double> log_densities(std::span<const double> rows) const;

 private:
  struct Component {
    std::size_t shape;
    double share, degrees, width, log_constant;
  };

  Column log_densities(const Columns& points) const;

  std::vector<Ellipse> shapes_;
  std::vector<Component> components_;
  std::optional<Warp> warp_;  // of the first component
};

struct WeightedDraws {
  std::vector<double> points;      // rows of free coordinates
  std::vector<double> log_drawn;   // the proposal's density
  std::vector<double> log_ratios;  // of the density to the proposal's
  SmoothedWeights smoothed;

  std::size_t size() const { return log_ratios.size(); }
  double efficiency() const { return smoothed.ess / static_cast<double>(size()); }

  // Draws until there are `count`, or until `must_stop`.
  void grow(std::size_t count, const Proposal& proposal, const Surface& surface, Rng& rng,
            const std::function<bool()>& must_stop);
  Estimates log_evidence() const;
};

}  // namespace bmod
