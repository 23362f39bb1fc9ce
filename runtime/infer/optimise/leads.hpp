// Where else to look for a mode, once one is known: where the likelihood points, and along the axes.
#pragma once

#include "runtime/infer/optimise/climb.hpp"
#include "runtime/infer/optimise/search_axes.hpp"

namespace bmod {

// A surface over the free coordinates of a part, all of whose unknowns are continuous.
struct Landscape {
  const Part& part;
  const Unconstrained& space;
  const Surface& surface;
  bool has_jacobian = true;  // it is a density of the coordinates, and not of the unknowns
};

// Every lead is a row of coordinates to climb from.
class Leads {
 public:
  explicit Leads(const Landscape& landscape);
  Leads(const Leads&) = delete;
  Leads& operator=(const Leads&) = delete;

  // The model has a wave, a bump or a threshold that an unknown moves, so a peak may be narrow.
  bool has_narrow_features() const;
  bool has_waves() const;
  bool has_humps() const;
  // Some data lie where the prior of a location all but rules them out.
  bool has_conflict() const;

  // A unit for each coordinate, if some are so wide that a climb would stall in them.
  std::vector<double> wide_units(const Summit& summit) const;

  // A few points on each axis at which the likelihood rises again or the prior has a hump, and mirror images.
  std::vector<double> at_a_glance(const Summit& summit) const;
  // The other peaks on the axes that have narrow features, or on all, however finely that must be scanned.
  std::vector<double> by_scans(const Summit& summit, bool every_axis) const;
  // The summit with every amplitude or share that has sunk to its bound put back, if there is one. It hides its
  // feature.
  std::optional<Summit> revived(Summit summit) const;

  // Some of the starts, with the first location moved to each of its data in turn.
  std::vector<double> among_data(std::span<const double> starts) const;
  // If the data have pulled the summit far from the priors: their own peak, with the scales grown to excuse the misfit.
  std::vector<double> as_noise(const Summit& summit, ClimbOptions options) const;
  // Where each part of a mixture of few rows leads, when it is taken to hold alone.
  std::vector<double> by_single_parts(const Summit& summit, ClimbOptions options) const;
  // Where the likelihood alone leads from the summit and from other leads, if that is well above the summit.
  std::vector<double> without_priors(const Summit& summit, std::span<const double> leads, ClimbOptions options) const;

 private:
  std::vector<double> rises_along(const SearchAxis& axis, const Summit& summit, double likelihood) const;
  std::vector<double> best_at(const Summit& summit, std::uint32_t coordinate, double place) const;
  std::vector<double> mirror_images(const Summit& summit, double likelihood) const;

  Landscape landscape_;
  std::size_t uncounted_ = 0;
  Surface priors_, likelihood_;  // they add up to the surface
  std::vector<SearchAxis> axes_;
};

}  // namespace bmod
