#include "runtime/infer/optimise/explore.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/infer/budget.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/optimise/few_rows.hpp"
#include "runtime/infer/optimise/newton.hpp"

namespace bmod {
namespace {

class Explorer {
 public:
  Explorer(const Landscape& landscape, const ClimbOptions& options, double margin, Rng& rng)
      : landscape_(landscape), leads_(landscape), options_(options), margin_(margin), rng_(rng) {}

  Exploration run(std::span<const double> starts) && {
    const WorkBudget allowed(options_.seconds);
    const auto before = work_done();
    add(climb(landscape_.surface, starts, options_), true);
    if (peaks_.empty() || peaks_[0].summit.height == infinity) return std::move(found_);
    options_.units = leads_.wide_units(peaks_[0].summit);
    if (!options_.units.empty()) {
      found_ = {};
      peaks_.clear();
      has_twins_ = false;
      add(climb(landscape_.surface, starts, options_), true);
      if (peaks_.empty() || peaks_[0].summit.height == infinity) return std::move(found_);
    }
    const WorkBudget in_proportion(std::max(1.0, 30e-9 * static_cast<double>(work_done() - before)));
    const auto is_spent = [&] { return allowed.is_spent() || in_proportion.is_spent(); };
    std::size_t count = found_.summits.size();
    options_.only_for_a_start = true;
    const Impatience impatience(true);
    glance();
    if (!is_rugged() && !leads_.has_narrow_features()) return std::move(found_);

    // A climb can switch a feature off before it has found its place.
    const std::size_t d = landscape_.surface.dimension;
    for (std::size_t row = 0; row < 2 && leads_.has_narrow_features(); ++row) {
      const std::span<const double> start = row_of(starts, d, std::min(row, count - 1));
      follow(Summit(peaks_[0].summit), leads_.by_scans({{start.begin(), start.end()}, 0, std::vector(d, 1.0)}, false));
    }
    // Among a host of chance peaks, one round without news may be luck.
    for (int round = 0, quiet = 0; round < most_rounds && quiet < (peaks_.size() > 2 * lanes ? 2 : 1); ++round) {
      has_news_ = false;
      scan();
      if (is_rugged() || leads_.has_waves()) scatter(count = std::min(3 * count, most_starts));
      glance();
      quiet = has_news_ ? 0 : quiet + 1;
      if (is_spent()) break;
    }
    found_.is_complete = !has_news_;
    return std::move(found_);
  }

 private:
  static constexpr int most_rounds = 8;
  static constexpr std::size_t most_starts = 512, newton_steps = 12;

  struct Known {
    Summit summit;
    std::optional<double> log_mass;  // once it has been measured, NaN if it cannot be
    bool is_glanced_from = false, is_scanned = false;
  };

  bool matters(const Summit& summit) const {
    return peaks_.empty() || summit.height > peaks_[0].summit.height - margin_;
  }

  bool is_rugged() const { return has_twins_ || peaks_.size() > 2 || (peaks_.size() > 1 && matters(peaks_[1].summit)); }

  // Peaks of one height count as one: they are copies by a symmetry, or points of a ridge, of which there is no end.
  bool belongs_to(const Summit& summit, const Summit& peak, bool is_neighbour) {
    const bool is_tied = std::abs(summit.height - peak.height) < 1e-4 + 1e3 * rounding_in(peak.height);
    if (!is_tied && summit.is_level && peak.is_level) return false;
    bool is_near = true;
    for (std::size_t i = 0; i < peak.point.size(); ++i)
      is_near = is_near && std::abs(summit.point[i] - peak.point[i]) < peak.scales[i];
    if (is_near || (is_tied && (has_twins_ || !matters(peak)))) return true;
    if (!is_tied)
      return is_neighbour && matters(peak) && !has_valley_between(landscape_.surface, summit.point, peak.point);
    has_twins_ = has_valley_between(landscape_.surface, summit.point, peak.point);
    return true;
  }

  // Among hundreds of peaks, valleys are sought only towards the nearest.
  std::vector<Known>::iterator home_of(const Summit& summit) {
    constexpr std::size_t most_neighbours = 16;
    const auto distance_to = [&](const Known& peak) {
      double squares = 0;
      for (std::size_t i = 0; i < summit.point.size(); ++i)
        squares += std::pow((summit.point[i] - peak.summit.point[i]) / peak.summit.scales[i], 2);
      return std::fmin(squares, infinity);
    };
    double reach = infinity;
    if (peaks_.size() > most_neighbours) {
      std::vector<double> distances(peaks_.size());
      std::ranges::transform(peaks_, distances.begin(), distance_to);
      std::ranges::nth_element(distances, distances.begin() + most_neighbours);
      reach = distances[most_neighbours];
    }
    return std::ranges::find_if(
        peaks_, [&](const Known& peak) { return belongs_to(summit, peak.summit, distance_to(peak) <= reach); });
  }

  // A climb from a lead that stopped on the slopes of a known peak is of no use.
  void add(std::vector<Summit> summits, bool keeps_all) {
    std::ranges::stable_sort(summits, std::greater(), &Summit::height);
    for (Summit& summit : summits) {
      const bool is_peak = summit.height > -infinity && (summit.is_level || matters(summit));
      if ((is_peak && record(summit)) || keeps_all || summit.is_level) found_.summits.push_back(std::move(summit));
    }
  }

  // The margin grows with the dimension, since a lower peak may be wider. One whose width is known needs no such
  // margin.
  bool may_weigh(const Summit& summit, double log_mass) {
    constexpr double negligible = 12;
    if (peaks_.empty() || summit.height > peaks_[0].summit.height - negligible || std::isnan(log_mass)) return true;
    Known& best = peaks_[0];
    if (!best.log_mass) best.log_mass = log_mass_of(newton(landscape_.surface, best.summit, newton_steps));
    return !(log_mass < *best.log_mass - negligible);
  }

  static double log_mass_of(const Mode& top) {
    return top.converged && !top.factor.empty() ? top.log_mass() : not_a_number;
  }

  // True if it is a new peak, or higher up on a known one.
  bool record(Summit summit) {
    double log_mass = not_a_number;
    auto home = home_of(summit);
    // On a long ridge a climb can stall as if it were at a top.
    if (home == peaks_.end() && !peaks_.empty() && summit.is_level && matters(summit) &&
        summit.point.size() <= SearchLimits().factor_dimensions) {
      Mode top = newton(landscape_.surface, summit, newton_steps);
      log_mass = log_mass_of(top);
      summit = {std::move(top.point), top.log_density, std::move(summit.scales), top.converged};
      home = home_of(summit);
    }
    if (home != peaks_.end() && summit.height < home->summit.height + 1e-3) return false;
    if (home == peaks_.end()) {
      // Climbs that stall on a curved ridge all end apart.
      has_news_ = has_news_ || (summit.is_level ? matters(summit) && may_weigh(summit, log_mass)
                                                : peaks_.empty() || summit.height > peaks_[0].summit.height + 1);
      peaks_.push_back({summit});
    } else {
      home->summit = summit;
    }
    std::ranges::stable_sort(peaks_, std::greater(), [](const Known& peak) { return peak.summit.height; });
    return true;
  }

  ClimbOptions onward(ClimbOptions options) const {
    options.known_height = peaks_[0].summit.height;
    return options;
  }

  void follow(const Summit& base, std::vector<double> rows) {
    append_row(rows, leads_.without_priors(base, rows, options_));
    if (rows.empty()) return;
    add(climb(landscape_.surface, rows, onward(options_)), false);
    // A first step that is far longer than a lead's peak is wide leaps off it.
    constexpr double very_narrow = 1e-3;
    ClimbOptions gently = options_;
    gently.units.clear();
    const bool has_humps = leads_.has_humps();
    if (std::ranges::min(base.scales) < very_narrow || has_humps) gently.scales = base.scales;
    for (double& scale : gently.scales) scale /= has_humps ? 64 : 1;
    if (gently.scales.empty() && options_.units.empty()) return;
    add(climb(landscape_.surface, rows, onward(gently)), false);
  }

  void glance() {
    for (int round = 0; round < most_rounds && !std::exchange(peaks_[0].is_glanced_from, true); ++round) {
      const Summit base = peaks_[0].summit;
      follow(base, leads_.at_a_glance(base));
      if (round > 0) continue;
      if (const std::optional<Summit> revived = leads_.revived(base)) follow(base, leads_.by_scans(*revived, true));
      std::vector<double> rows = leads_.as_noise(base, options_);
      append_row(rows, fits_to_few_rows(landscape_, base));
      append_row(rows, leads_.by_single_parts(base, options_));
      if (!rows.empty()) add(climb(landscape_.surface, rows, options_), false);
    }
  }

  void scan() {
    constexpr std::size_t most_bases = 2;
    std::vector<Summit> bases;
    for (Known& peak : peaks_) {
      if (bases.size() < most_bases && matters(peak.summit) && !std::exchange(peak.is_scanned, true))
        bases.push_back(peak.summit);
    }
    for (const Summit& base : bases) {
      std::vector<double> rows = leads_.by_scans(base, is_rugged());
      if (const std::optional<Summit> revived = leads_.revived(base))
        append_row(rows, leads_.by_scans(*revived, false));
      follow(base, std::move(rows));
    }
  }

  void scatter(std::size_t count) {
    const auto& [part, space, surface, has_jacobian] = landscape_;
    std::vector<double> rows = scattered_starts(part, space, surface, count, rng_);
    // From far out in a vague prior a climb lands anywhere, so some starts differ from the best peak in one place.
    const std::size_t d = surface.dimension;
    for (std::size_t row = 1; row <= count / 2 && leads_.has_narrow_features() && d > 1; ++row) {
      append_row(rows, peaks_[0].summit.point);
      rows[rows.size() - d + row % d] = rows[row * d + row % d];
    }
    append_row(rows, leads_.among_data(std::span(rows).first(count / 2 * d)));
    // The priors may lie far from the data, and rivals near the best peak.
    const Summit& best = peaks_[0].summit;
    for (std::size_t row = 0; row < count / 4; ++row) {
      for (std::size_t i = 0; i < d; ++i)
        rows.push_back(best.point[i] + (3 << row % 3) * best.scales[i] * rng_.normal());
    }
    add(climb(surface, rows, options_), false);
  }

  Landscape landscape_;
  Leads leads_;
  ClimbOptions options_;
  double margin_;
  Rng& rng_;
  Exploration found_;
  std::vector<Known> peaks_;  // distinct, highest first
  bool has_news_ = false, has_twins_ = false;
};

}  // namespace

bool has_valley_between(const Surface& surface, std::span<const double> from, std::span<const double> to) {
  std::vector<double> rows;
  for (const double share : {0.0, 0.03, 0.15, 0.4, 0.6, 0.85, 0.97, 1.0}) {
    for (std::size_t i = 0; i < from.size(); ++i) rows.push_back(std::lerp(from[i], to[i], share));
  }
  const std::vector<double> heights = surface.heights(rows);
  const double lower = std::min(heights.front(), heights.back());
  return std::ranges::min(heights) < lower - 1 - 1e3 * rounding_in(lower);
}

Exploration explore(const Landscape& landscape, std::span<const double> starts, const ClimbOptions& options,
                    double margin, Rng& rng) {
  return Explorer(landscape, options, margin, rng).run(starts);
}

}  // namespace bmod
