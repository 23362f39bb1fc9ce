#include "runtime/infer/optimise/survey.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "runtime/kernel/program.hpp"

namespace bmod::surveying {
namespace {

struct Sample {
  double place, value;
};

bool differ(double a, double b) { return a != b && !(std::isnan(a) && std::isnan(b)); }

// The vertex and the standard deviation of the Normal curve through three samples.
std::optional<Peak> parabola(Sample left, Sample middle, Sample right) {
  const double rise = (middle.value - left.value) / (middle.place - left.place);
  const double fall = (right.value - middle.value) / (right.place - middle.place);
  const double curvature = 2 * (rise - fall) / (right.place - left.place);
  if (!(curvature > 0 && curvature < infinity)) return std::nullopt;
  return Peak{(left.place + middle.place) / 2 + rise / curvature, 1 / std::sqrt(curvature), middle.value};
}

class Surveyor {
 public:
  Surveyor(const Curve& curve, const Effort& effort) : curve_(curve), effort_(effort) {}

  Survey run() && {
    std::vector<double> places = scan_places(curve_.reach, effort_.scan_points);
    std::ranges::copy_if(curve_.hints, std::back_inserter(places),
                         [&](double u) { return u > curve_.reach.low && u < curve_.reach.high; });
    add(places);
    rescan_if_rugged();
    extend(curve_.reach.low);
    extend(curve_.reach.high);
    if (curve_.regime) add_breaks();
    zoom_to_peaks();
    if (top_ == -infinity) return {};
    look_for_twins();
    for (const std::size_t i : maxima()) {
      if (samples_[i].value >= top_ + underflow) found_.peaks.push_back(peak_at(i));
    }
    if (!found_.peaks.empty()) find_dips();
    const auto is_alive = [&](const Sample& sample) { return sample.value - top_ > underflow; };
    const auto first = std::ranges::find_if(samples_, is_alive);
    const auto last = std::find_if(samples_.rbegin(), samples_.rend(), is_alive);
    found_.extent = {(first == samples_.begin() ? first : first - 1)->place,
                     (last == samples_.rbegin() ? last : last - 1)->place};
    return std::move(found_);
  }

 private:
  static constexpr int most_rounds = 60;

  void add(std::span<const double> places) { add(places, curve_.log_density(places)); }

  void add(std::span<const double> places, std::span<const double> values) {
    const auto old_count = std::ssize(samples_);
    for (std::size_t i = 0; i < values.size(); ++i) {
      samples_.push_back({places[i], values[i]});
      top_ = std::max(top_, values[i]);
    }
    std::ranges::sort(samples_.begin() + old_count, samples_.end(), {}, &Sample::place);
    std::ranges::inplace_merge(samples_, samples_.begin() + old_count, {}, &Sample::place);
    samples_.erase(std::ranges::unique(samples_, {}, &Sample::place).begin(), samples_.end());
  }

  // Many maxima suggest more between the samples, as in the posterior of a frequency. The scan is made finer until it
  // finds no new ones.
  void rescan_if_rugged() {
    for (std::size_t before = 2; 2 * samples_.size() <= effort_.most_scan_points;) {
      std::size_t count = 0;
      for (std::size_t i = 0; i < samples_.size(); ++i) count += is_maximum(i) ? 1 : 0;
      if (count <= before + before / 8) return;
      before = count;
      std::vector<double> middles;
      for (std::size_t i = 0; i + 1 < samples_.size(); ++i)
        middles.push_back(std::lerp(samples_[i].place, samples_[i + 1].place, 0.5));
      add(middles);
    }
  }

  // Follows a tail that is still alive out to the reach. Far out a formula may cancel to nonsense, so a tail that has
  // become negligible is not believed when it rises again.
  void extend(double reach) {
    const Sample end = reach < 0 ? samples_.front() : samples_.back();
    if (end.place == reach || end.value < top_ + underflow) return;
    std::vector<double> places(lanes, reach);
    const double start = std::log(std::abs(end.place)), growth = std::log(std::abs(reach)) / start;
    for (std::size_t k = 1; k < lanes; ++k)
      places[k - 1] = std::copysign(std::exp(start * std::pow(growth, static_cast<double>(k) / lanes)), reach);
    std::vector<double> values = curve_.log_density(places);
    double last = end.value;
    const auto rises_again = [&](double value) {
      const double before = std::exchange(last, value);
      return before < top_ - 100 && value > before;
    };
    values.erase(std::ranges::find_if(values, rises_again), values.end());
    add(places, values);
  }

  void add_breaks() {
    std::vector<double> places, values, sides;
    for (const Sample& sample : samples_) {
      places.push_back(sample.place);
      values.push_back(sample.value);
    }
    for (const auto& [low, high] : find_breaks(curve_.regime, places, values, effort_.most_breaks)) {
      found_.breaks.push_back(high);
      sides.insert(sides.end(), {low, high});
    }
    std::ranges::sort(found_.breaks);
    add(sides);
  }

  bool is_maximum(std::size_t i) const {
    const double left = i == 0 ? -infinity : samples_[i - 1].value;
    return samples_[i].value > left && (i + 1 == samples_.size() || samples_[i].value >= samples_[i + 1].value);
  }

  std::vector<std::size_t> maxima() const {
    std::vector<std::size_t> all;
    for (std::size_t i = 0; i < samples_.size(); ++i) {
      if (is_maximum(i)) all.push_back(i);
    }
    std::ranges::stable_sort(all, std::greater<>(), [&](std::size_t i) { return samples_[i].value; });
    all.resize(std::min(all.size(), effort_.most_peaks));
    return all;
  }

  // Whether a peak beside this gap may be much higher than it looks.
  bool is_steep(Sample left, Sample right) const {
    const double noise = 1e-13 * std::abs(std::max(left.value, right.value));
    return std::abs(left.value - right.value) > 2 + noise && right.place - left.place > 4e-15 * std::abs(left.place) &&
           !std::ranges::binary_search(found_.breaks, right.place);
  }

  void zoom_to_peaks() {
    for (int round = 0; round < most_rounds && zoom(); ++round) {
    }
  }

  // Two peaks in one gap of the scan look like one from afar, as a square's two roots do under a wide prior. Steps that
  // grow by a half cannot pass both the valley and the rise beyond it.
  void look_for_twins() {
    constexpr double growth = 1.5;
    KeySet visited;
    for (bool is_new = true; std::exchange(is_new, false) && visited.size() < effort_.most_twinned;) {
      std::vector<double> places;
      for (const std::size_t i : maxima()) {
        const Peak peak = peak_at(i);
        if (visited.size() == effort_.most_twinned || !visited.insert(std::bit_cast<Key>(peak.place)).second) continue;
        is_new = true;
        for (double distance = 3 * peak.scale; distance > 0 && distance < 1 + std::abs(peak.place);
             distance *= growth) {
          for (const double place : {peak.place - distance, peak.place + distance}) {
            const auto above = std::ranges::lower_bound(samples_, place, {}, &Sample::place);
            if (above != samples_.begin() && above != samples_.end() && above->place - above[-1].place > distance / 3)
              places.push_back(place);
          }
        }
      }
      if (places.empty()) return;
      add(places);
      zoom_to_peaks();
    }
  }

  bool zoom() {
    std::vector<double> places;
    for (const std::size_t i : maxima()) {
      const Sample middle = samples_[i], left = samples_[i - (i > 0)], right = samples_[i + (i + 1 < samples_.size())];
      const std::size_t before = places.size();
      // Samples that are level with the top, such as hints that lie too close together, must not hide a cliff beyond.
      const auto [low, high] = ends_of_level(i);
      for (const auto& [a, b] : {std::pair(samples_[low], samples_[std::min(low + 1, i)]),
                                 std::pair(samples_[std::max(high, i + 1) - 1], samples_[high])}) {
        if (is_steep(a, b))
          places.insert(places.end(), {std::lerp(a.place, b.place, 1.0 / 3), std::lerp(a.place, b.place, 2.0 / 3)});
      }
      if (const auto guess = places.size() > before ? parabola(left, middle, right) : std::nullopt) {
        for (const double sds : {-1, 0, 1})
          places.push_back(std::clamp(guess->place + sds * guess->scale, left.place, right.place));
      }
    }
    if (!places.empty()) add(places);
    return !places.empty();
  }

  // The first samples on either side that are plainly lower, or else the last there are.
  std::pair<std::size_t, std::size_t> ends_of_level(std::size_t i) const {
    const auto is_level = [&](std::size_t k) { return k == i || samples_[k].value > samples_[i].value - 0.05; };
    std::size_t left = i, right = i;
    while (left > 0 && is_level(left)) --left;
    while (right + 1 < samples_.size() && is_level(right)) ++right;
    return {left, right};
  }

  Peak peak_at(std::size_t i) const {
    const Sample middle = samples_[i];
    const auto [left, right] = ends_of_level(i);
    const auto scale_towards = [&](Sample side) {
      const double drop = middle.value - side.value;
      return std::abs(side.place - middle.place) / (drop > 0.05 && drop < infinity ? std::sqrt(2 * drop) : 1);
    };
    const double wider = std::max(scale_towards(samples_[left]), scale_towards(samples_[right]));
    const std::optional<Peak> curve = parabola(samples_[left], middle, samples_[right]);
    const bool is_round = curve && curve->scale > wider / 8 && std::abs(curve->place - middle.place) < 2 * curve->scale;
    return {middle.place, is_round ? curve->scale : wider, middle.value};
  }

  // Only those that matter, and that are too narrow for a rule that is laid out by the peak.
  void find_dips() {
    constexpr double least_depth = 1e-7, least_share = 1e-11, narrow = 0.1;
    const Peak& peak = found_.peaks[0];
    for (std::size_t i = 1; i + 1 < samples_.size() && found_.dips.size() < effort_.most_peaks; ++i) {
      const double foot = samples_[i].value;
      if (!(foot < samples_[i - 1].value && foot <= samples_[i + 1].value)) continue;
      std::size_t left = i - 1, right = i + 1;
      while (left > 0 && samples_[left - 1].value > samples_[left].value) --left;
      while (right + 1 < samples_.size() && samples_[right + 1].value >= samples_[right].value) ++right;
      const double rim = std::min(samples_[left].value, samples_[right].value), depth = std::min(rim - foot, 1.4);
      if (!(depth > least_depth + 1e-12 * std::abs(rim))) continue;
      for (left = i; samples_[left].value < rim - depth / 2;) --left;
      for (right = i; samples_[right].value < rim - depth / 2;) ++right;
      const Peak dip{samples_[i].place, (samples_[right].place - samples_[left].place) / 2, rim + std::log(depth)};
      if (dip.scale < narrow * std::hypot(peak.scale, dip.place - peak.place) &&
          std::exp(dip.log_density - top_) * dip.scale > least_share * peak.scale)
        found_.dips.push_back(dip);
    }
  }

  const Curve& curve_;
  const Effort& effort_;
  std::vector<Sample> samples_;  // sorted
  double top_ = -infinity;
  Survey found_;
};

}  // namespace

std::vector<double> scan_places(Reach reach, std::size_t count) {
  const auto end = [](double furthest) { return std::asinh(2 * std::min(furthest, furthest > 1e3 ? 1e7 : 20)); };
  const double first = -end(-reach.low), step = (end(reach.high) - first) / static_cast<double>(count - 1);
  std::vector<double> places(count);
  for (std::size_t k = 0; k < count; ++k)
    places[k] = std::clamp(std::sinh(first + static_cast<double>(k) * step) / 2, reach.low, reach.high);
  return places;
}

std::vector<std::array<double, 2>> find_breaks(const Along& regime, std::span<const double> places,
                                               std::span<const double> priorities, std::size_t most) {
  struct Gap {
    Sample low, high;
    double resolution, priority;
  };
  const std::vector<double> regimes = regime(places);
  std::vector<Gap> pending;
  for (std::size_t i = 0; i + 1 < places.size(); ++i) {
    if (!differ(regimes[i], regimes[i + 1])) continue;
    pending.push_back({{places[i], regimes[i]},
                       {places[i + 1], regimes[i + 1]},
                       1e-14 * (places[i + 1] - places[i]),
                       std::max(priorities[i], priorities[i + 1])});
  }
  std::ranges::stable_sort(pending, {}, &Gap::priority);
  std::vector<std::array<double, 2>> breaks;
  while (!pending.empty() && breaks.size() < most) {
    const Gap gap = pending.back();
    pending.pop_back();
    if (gap.high.place - gap.low.place <= std::max(gap.resolution, 5e-16 * std::abs(gap.low.place))) {
      breaks.push_back({gap.low.place, gap.high.place});
      continue;
    }
    std::array<double, lanes> inside{};
    for (std::size_t k = 0; k < lanes; ++k)
      inside[k] = gap.low.place + (gap.high.place - gap.low.place) * (static_cast<double>(k + 1) / (lanes + 1));
    const std::vector<double> found = regime(inside);
    Sample last = gap.low;
    for (std::size_t k = 0; k <= lanes; ++k) {
      const Sample next = k < lanes ? Sample{inside[k], found[k]} : gap.high;
      if (differ(last.value, next.value)) pending.push_back({last, next, gap.resolution, gap.priority});
      last = next;
    }
  }
  return breaks;
}

Survey survey(const Curve& curve, const Effort& effort) { return Surveyor(curve, effort).run(); }

}  // namespace bmod::surveying
