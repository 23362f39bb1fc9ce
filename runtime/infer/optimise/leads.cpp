#include "runtime/infer/optimise/leads.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/optimise/survey.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_glanced_axes = 8;

// The noise of a hierarchy that is written as scale * noise: without its prior it would replace the level above.
UnknownSet scaled_arrays(const Part& part) {
  std::vector<Expr> products = topological(part.expressions());
  std::erase_if(products, [](const Expr& node) {
    return (!node.is(Op::multiply) && node->kind != Kind::matmul) || node.arg(0).known() || node.arg(1).known();
  });
  return UnknownSet(unknowns_in(products));
}

bool is_standard_array(const Dist& prior) {
  return prior.count > 1 && !prior.traits().location.empty() && !prior.traits().scale.empty() &&
         prior.location().is_all(0) && prior.scale().is_all(1);
}

// The prior of many effects holds their hierarchy together. That of one or two is a prior like any other.
Expr top_priors(const Landscape& landscape) {
  constexpr std::size_t few_effects = 3;
  const UnknownSet scaled = scaled_arrays(landscape.part);
  std::size_t effects = 0;
  for (const Unknown& unknown : landscape.part.unknowns) effects += unknown.prior.known() ? 0 : unknown.node.size();
  Expr total = 0.0;
  for (std::size_t k = 0; k < landscape.part.unknowns.size(); ++k) {
    const Unknown& unknown = landscape.part.unknowns[k];
    if ((!unknown.prior.known() && effects > few_effects) || free_size(unknown) == 0) continue;
    if (is_standard_array(unknown.prior) && scaled.contains(unknown.node)) continue;
    total = total + landscape.space.in_free(sum(unknown.prior.log_density(unknown.node)));
    if (landscape.has_jacobian)
      total = total + landscape.space.in_free(constrain(unknown, landscape.space.coordinates(k)).log_jacobian);
  }
  return total;
}

// Priors are cheap beside the data, so taking them away saves compiling the likelihood again.
Surface less_priors(const Surface& whole, const Surface& priors) {
  const std::size_t width = whole.dimension + 1;
  const auto difference = [](double a, double b) { return std::isfinite(a - b) ? a - b : -infinity; };
  const auto heights = [=, &whole, &priors](std::span<const double> rows) {
    std::vector<double> found = whole.heights(rows);
    const std::vector<double> taken = priors.slopes(rows);
    for (std::size_t row = 0; row < found.size(); ++row) found[row] = difference(found[row], taken[row * width]);
    return found;
  };
  const auto slopes = [=, &whole, &priors](std::span<const double> rows) {
    std::vector<double> found = whole.slopes(rows);
    std::ranges::transform(found, priors.slopes(rows), found.begin(), difference);
    return found;
  };
  return {whole.dimension, heights, slopes};
}

std::vector<Expr> parts_of(const Expr& mixture) {
  if (mixture->kind == Kind::map) {
    std::vector<Expr> parts = topological({&mixture, 1}, [](const Expr& node) { return node.is(Op::logaddexp); });
    std::erase_if(parts, [](const Expr& node) { return node.is(Op::logaddexp); });
    return parts;
  }
  const std::size_t rows = mixture.size(), count = mixture.arg(0).size() / rows;
  const Expr by_part = transpose(mixture.arg(0), rows, count);
  std::vector<Expr> parts;
  for (std::size_t k = 0; k < std::min(count, 2 * lanes); ++k) parts.push_back(slice(by_part, k * rows, rows));
  return parts;
}

void append_moved(std::span<const double> point, std::size_t coordinate, double place, std::vector<double>& rows) {
  append_row(rows, point);
  rows[rows.size() - point.size() + coordinate] = place;
}

}  // namespace

Leads::Leads(const Landscape& landscape)
    : landscape_(landscape), likelihood_(landscape.surface), axes_(search_axes(landscape.part, landscape.space)) {
  if (const Expr priors = top_priors(landscape); !priors.known()) {
    priors_ = surface_of(landscape.space.free, priors, uncounted_, 1);
    likelihood_ = less_priors(landscape.surface, priors_);
  }
}

bool Leads::has_waves() const { return std::ranges::any_of(axes_, &SearchAxis::is_wavy); }
bool Leads::has_humps() const {
  return std::ranges::any_of(axes_, [](const SearchAxis& axis) { return !axis.humps.empty(); });
}
bool Leads::has_narrow_features() const { return std::ranges::any_of(axes_, &SearchAxis::is_narrow); }

// Each location in turn is moved from the origin to a few places among its data.
bool Leads::has_conflict() const {
  constexpr double surprising = 6;
  const std::vector<double> origin(likelihood_.dimension);
  std::vector<double> rows = origin;
  for (const SearchAxis& axis : axes_) {
    std::vector<double> places;
    append_some(axis.landmarks, 3, places);
    for (const double place : places) append_moved(origin, axis.coordinate, place, rows);
  }
  if (!priors_.slopes || rows.size() == origin.size()) return false;
  const std::vector<double> whole = landscape_.surface.heights(rows), fits = likelihood_.heights(rows);
  for (std::size_t k = 1; k < fits.size(); ++k) {
    if (fits[k] > fits[0] + surprising && whole[k] - fits[k] < whole[0] - fits[0] - surprising) return true;
  }
  return false;
}

std::vector<double> Leads::wide_units(const Summit& summit) const {
  constexpr double wide = 1e3, widest = 1e60;
  std::vector<double> units;
  Index open;
  for (const SearchAxis& axis : axes_) {
    if (!axis.is_bounded) open.push_back(axis.coordinate);
  }
  for (double step = wide; !open.empty() && step < widest; step *= step < 1e20 ? 10 : 1e3) {
    std::vector<double> rows;
    for (const std::uint32_t i : open) append_moved(summit.point, i, summit.point[i] + step, rows);
    const std::vector<double> heights = landscape_.surface.heights(rows);
    Index still_open;
    for (std::size_t k = 0; k < open.size(); ++k) {
      if (std::abs(heights[k] - summit.height) < 0.5) {
        still_open.push_back(open[k]);
      } else if (step > wide) {
        units.resize(summit.point.size(), 1);
        units[open[k]] = step / 3;
      }
    }
    open = std::move(still_open);
  }
  return units;
}

std::vector<double> Leads::rises_along(const SearchAxis& axis, const Summit& summit, double likelihood) const {
  const double here = summit.point[axis.coordinate];
  const double far = axis.is_bounded ? 8 : 3e3 * std::max({1.0, std::abs(here), summit.scales[axis.coordinate]});
  const double near = std::clamp(4 * summit.scales[axis.coordinate], 1e-6 * far, far / 16);
  std::vector<double> places;
  append_some(axis.landmarks, lanes, places);
  const std::size_t rungs = axis.is_bounded ? lanes / 2 : lanes;
  for (std::size_t k = 0; k < rungs; ++k) {
    const double distance = near * std::pow(far / near, static_cast<double>(k) / static_cast<double>(rungs - 1));
    places.insert(places.end(), {here - distance, here + distance});
  }
  std::ranges::sort(places);
  std::vector<double> heights = Section(likelihood_, summit.point, {axis.coordinate}).surface().heights(places);
  const auto middle = std::ranges::lower_bound(places, here) - places.begin();
  places.insert(places.begin() + middle, here);
  heights.insert(heights.begin() + middle, likelihood);

  // On each side, the highest point that is above the lowest on the way to it.
  std::vector<double> rows;
  for (const std::ptrdiff_t step : {-1, 1}) {
    std::optional<std::ptrdiff_t> best;
    double valley = likelihood;
    for (std::ptrdiff_t k = middle + step; k >= 0 && k < std::ssize(places); k += step) {
      if (heights[k] > valley + 1 + 1e-6 * std::abs(heights[k]) && (!best || heights[k] > heights[*best])) best = k;
      valley = std::min(valley, heights[k]);
    }
    if (best) append_moved(summit.point, axis.coordinate, places[*best], rows);
  }
  return rows;
}

// With the signs of one unknown changed, of two, or of all: squares and products cannot tell them apart.
std::vector<double> Leads::mirror_images(const Summit& summit, double likelihood) const {
  constexpr std::size_t most_unknowns = 4;
  const auto& [part, space, surface, has_jacobian] = landscape_;
  Index signed_unknowns = consecutive(part.unknowns.size());
  std::erase_if(signed_unknowns, [&](std::size_t k) {
    const Range range = landscape_.part.unknowns[k].node.range();
    return range.low != -range.high;
  });
  std::vector<Index> sets;
  if (signed_unknowns.size() > 2) sets.push_back(signed_unknowns);
  for (std::size_t a = 0; a < std::min(signed_unknowns.size(), most_unknowns); ++a) {
    sets.push_back({signed_unknowns[a]});
    for (std::size_t b = 0; b < a; ++b) sets.push_back({signed_unknowns[a], signed_unknowns[b]});
  }
  std::vector<double> images, kept;
  for (const Index& set : sets) {
    std::vector<double> image = summit.point;
    bool is_far = false;
    for (const std::size_t k : set) {
      for (std::size_t i = space.offsets[k]; i < space.offsets[k + 1]; ++i) {
        image[i] = -image[i];
        is_far = is_far || std::abs(image[i]) > 2 * summit.scales[i];
      }
    }
    if (is_far) append_row(images, image);
  }
  if (images.empty()) return {};
  const std::vector<double> heights = likelihood_.heights(images);
  for (std::size_t k = 0; k < heights.size(); ++k) {
    if (heights[k] > likelihood - 3) append_row(kept, row_of(images, surface.dimension, k));
  }
  return kept;
}

std::vector<double> Leads::at_a_glance(const Summit& summit) const {
  const double likelihood = summit.height - (priors_.slopes ? priors_.slopes(summit.point)[0] : 0);
  std::vector<double> rows = mirror_images(summit, likelihood);
  for (const SearchAxis& axis : std::span(axes_).first(std::min(axes_.size(), most_glanced_axes))) {
    append_row(rows, rises_along(axis, summit, likelihood));
    for (const double hump : axis.humps) {
      if (std::abs(hump - summit.point[axis.coordinate]) > 2 * summit.scales[axis.coordinate])
        append_row(rows, best_at(summit, axis.coordinate, hump));
    }
  }
  return rows;
}

// Until the others have made room for it, the data would pull that coordinate straight back.
std::vector<double> Leads::best_at(const Summit& summit, std::uint32_t coordinate, double place) const {
  std::vector<double> point;
  append_moved(summit.point, coordinate, place, point);
  Index others = consecutive(point.size());
  std::erase(others, coordinate);
  if (others.empty()) return point;
  const Section section(landscape_.surface, point, others);
  const ClimbOptions options{.evaluations = 50, .tolerance = 1e-2, .only_for_a_start = true};
  return section.widened(climb(section.surface(), section.narrowed(point), options)[0].point);
}

std::vector<double> Leads::by_scans(const Summit& summit, bool every_axis) const {
  std::vector<double> rows;
  for (const SearchAxis& axis : axes_) {
    if (!axis.is_narrow && !every_axis) continue;
    const double here = summit.point[axis.coordinate], scale = summit.scales[axis.coordinate];
    const double reach = axis.is_bounded ? 20 : 1e7;
    // A prior can hide the bump that data make far from it. Waves repeat for ever, and only the prior ranks them.
    for (const Surface* surface : {&landscape_.surface, &likelihood_}) {
      if (surface == &likelihood_ && (!priors_.slopes || axis.is_wavy)) continue;
      const Section section(*surface, summit.point, {axis.coordinate});
      surveying::Curve curve{section.surface().heights, nullptr, {-reach, reach}, axis.landmarks};
      curve.hints.insert(curve.hints.end(), {here - scale, here, here + scale});
      const surveying::Effort effort{.scan_points = axis.is_narrow ? 256U : 48U,
                                     .most_scan_points = axis.is_wavy ? 80'000U : 1500U,
                                     .most_peaks = lanes,
                                     .most_twinned = 2};
      for (const surveying::Peak& peak : surveying::survey(curve, effort).peaks) {
        if (std::abs(peak.place - here) > 2 * peak.scale) append_moved(summit.point, axis.coordinate, peak.place, rows);
      }
    }
  }
  return rows;
}

std::optional<Summit> Leads::revived(Summit summit) const {
  bool has_sunk = false;
  for (const SearchAxis& axis : axes_) {
    const std::size_t i = axis.coordinate;
    if (!axis.is_bounded || summit.point[i] > -6 || summit.scales[i] < 0.5) continue;
    has_sunk = true;
    summit.point[i] = 0;
    summit.scales[i] = 1;
  }
  if (!has_sunk) return std::nullopt;
  summit.height = landscape_.surface.height(summit.point);
  return summit;
}

std::vector<double> Leads::among_data(std::span<const double> starts) const {
  const std::size_t d = landscape_.surface.dimension;
  std::vector<double> rows;
  const auto axis = std::ranges::find_if(axes_, [](const SearchAxis& one) { return !one.landmarks.empty(); });
  if (axis == axes_.end()) return rows;
  std::vector<double> places;
  append_some(axis->landmarks, starts.size() / d, places);
  for (std::size_t k = 0; k < places.size(); ++k) append_moved(row_of(starts, d, k), axis->coordinate, places[k], rows);
  return rows;
}

std::vector<double> Leads::as_noise(const Summit& summit, ClimbOptions options) const {
  constexpr double surprising = 10;
  const std::size_t d = summit.point.size();
  Index scales;
  for (const SearchAxis& axis : axes_) {
    if (axis.may_be_scale) scales.push_back(axis.coordinate);
  }
  if (!priors_.slopes || scales.empty() || scales.size() == d) return {};
  options.evaluations = 60;
  options.tolerance = 0.1;
  const Summit top = climb(priors_, summit.point, options)[0];
  if (!(top.height > priors_.slopes(summit.point)[0] + surprising + static_cast<double>(d))) return {};
  const Section section(landscape_.surface, top.point, scales);
  options.units.clear();
  return section.widened(climb(section.surface(), section.narrowed(top.point), options)[0].point);
}

// In one or two dimensions the axes pass near enough.
std::vector<double> Leads::by_single_parts(const Summit& summit, ClimbOptions options) const {
  constexpr std::size_t few_rows = 4, most_climbs = 2 * lanes;
  const auto& [part, space, surface, has_jacobian] = landscape_;
  if (surface.dimension < 3) return {};
  const auto is_mixture = [](const Expr& node) { return node->op == Op::logaddexp; };
  const Expr log_density = part.log_prior() + part.log_likelihood();
  std::vector<Expr> mixtures = topological({&log_density, 1}, std::not_fn(is_mixture));
  std::erase_if(mixtures, [&](const Expr& node) { return !is_mixture(node) || node.size() > few_rows; });
  options.evaluations = 100;
  options.tolerance = 1e-2;
  std::vector<double> rows;
  std::size_t uncounted = 0;
  for (const Expr& mixture : mixtures) {
    for (const Expr& own : parts_of(mixture)) {
      if (rows.size() == most_climbs * surface.dimension) return rows;
      const Expr alone = space.in_free(Substitution(mixture, broadcast(own, mixture.size()))(log_density));
      const Surface single = surface_of(space.free, has_jacobian ? alone + space.log_jacobian : alone, uncounted, 1);
      append_row(rows, climb(single, summit.point, options)[0].point);
    }
  }
  return rows;
}

std::vector<double> Leads::without_priors(const Summit& summit, std::span<const double> leads,
                                          ClimbOptions options) const {
  constexpr double least_gain = 3;
  if (!priors_.slopes) return {};
  std::vector<double> starts = summit.point, rows;
  append_row(starts, leads.first(std::min(leads.size(), (2 * lanes - 1) * summit.point.size())));
  options.evaluations = std::min<std::size_t>(options.evaluations, 100);
  options.tolerance = 1e-4;
  options.only_for_a_start = true;
  if (leads.empty()) options.scales = summit.scales;
  const double likelihood = summit.height - priors_.slopes(summit.point)[0];
  for (const Summit& end : climb(likelihood_, starts, options)) {
    if (end.height > likelihood + least_gain) append_row(rows, end.point);
  }
  return rows;
}

}  // namespace bmod
