// Densities, mass functions and histograms on one pair of axes.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/plot/profile.hpp"

namespace bmod {
namespace {

bool is_constant(const Profile& profile) { return profile.data && profile.data->size() == 1; }
bool is_bars(const Profile& profile) {
  return !profile.density && !is_constant(profile) &&
         profile.values.size() > (profile.view.whole || profile.data ? 0 : 1);
}

Mark histogram(const Profile& profile, Ink ink) {
  const Sample& data = *profile.data;
  const double width = profile.bin_width > 0 ? profile.bin_width : bin_width_for(data);
  const auto bin_of = [&](double value) { return std::floor(value / width + 1e-9); };
  Mark bars{.kind = Mark::Kind::bars, .ink = ink, .bar_width = width};
  for (std::size_t i = 0; i < data.values().size(); ++i) {
    const double centre = (bin_of(data.values()[i]) + 0.5) * width;
    if (bars.x.empty() || bars.x.back() != centre) bars.add(centre, 0);
    bars.y.back() += data.masses()[i] / width;
  }
  return bars;
}

// A line that runs off the top stops there, and does not go on along it.
void end_at_top(Mark& mark, double top) {
  if (mark.kind != Mark::Kind::line) return;
  const std::vector<double> y = mark.y;
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (y[i] > top && y[i == 0 ? 0 : i - 1] > top && y[std::min(i + 1, y.size() - 1)] > top) mark.y[i] = not_a_number;
  }
}

// Adds a point close on either side of each place where the shade starts or ends.
std::vector<double> with_edges(const std::vector<double>& x, const std::function<bool(double)>& is_shaded) {
  std::vector<double> all{x[0]};
  for (std::size_t i = 1; i < x.size(); ++i) {
    double before = x[i - 1], after = x[i];
    if (const bool was_shaded = is_shaded(before); was_shaded != is_shaded(after)) {
      for (int halving = 0; halving < 20; ++halving) {
        const double middle = std::midpoint(before, after);
        (is_shaded(middle) == was_shaded ? before : after) = middle;
      }
      all.insert(all.end(), {before, after});
    }
    all.push_back(x[i]);
  }
  return all;
}

class DensityPanel {
 public:
  DensityPanel(std::span<const Profile> profiles, Range view) : profiles_(profiles), view_(view) {
    panel_.x = {.low = view.low, .high = view.high, .whole = view.whole};
    if (profiles[0].is_log) panel_.x.ruling = Scale::Ruling::log;
    for (const Profile& profile : profiles) {
      if (!is_bars(profile)) continue;
      ++bar_series_;
      for (std::size_t i = 1; i < profile.values.size(); ++i)
        gap_ = std::min(gap_, profile.values[i] - profile.values[i - 1]);
    }
    const double span = view.high - view.low;
    gap_ = !std::isfinite(gap_) ? std::max(span / 10, view.whole || span == 0 ? 1.0 : 0.0) : std::max(gap_, span / 400);
    is_crowded_ = bar_series_ > 1 && span / gap_ * static_cast<double>(bar_series_) > 60;
  }

  Panel draw(std::span<const Ink> inks) && {
    for (std::size_t k = 0; k < profiles_.size(); ++k) {
      const Profile& profile = profiles_[k];
      if (is_bars(profile)) add_masses(profile, inks[k]);
      if (profile.density) add_curve(profile, inks[k]);
      if (profile.data && profile.values.empty()) add_bars(histogram(profile, inks[k]), profile);
    }
    panel_.y = {.title = y_title(), .low = 0, .high = top_ > 0 ? 1.08 * top_ : 1, .whole = shows_counts()};
    panel_.y.is_labelled = top_ > 0;
    for (Mark& mark : panel_.marks) end_at_top(mark, panel_.y.high);
    for (std::size_t k = 0; k < profiles_.size(); ++k) add_uprights(profiles_[k], inks[k]);
    panel_.x.pad(0.02);
    return std::move(panel_);
  }

 private:
  bool shows_counts() const {
    const auto is_counted = [](const Profile& profile) { return profile.data.has_value(); };
    return std::ranges::all_of(profiles_, is_counted) &&
           std::ranges::count_if(profiles_, std::not_fn(is_constant)) == 1;
  }

  std::string y_title() const {
    if (shows_counts()) return "count";
    bool has_masses = false, has_densities = false;
    for (const Profile& profile : profiles_) {
      if (!is_constant(profile))
        (is_bars(profile) || (profile.density && profile.view.whole) ? has_masses : has_densities) = true;
    }
    if (!has_masses && profiles_[0].is_log) return "density of the log";
    return !has_masses ? "density" : has_densities ? "density or probability" : "probability";
  }

  void add(Mark mark, const Profile& profile) {
    if (profiles_.size() > 1) mark.label = profile.name;
    panel_.marks.push_back(std::move(mark));
  }

  void add_bars(Mark bars, const Profile& profile) {
    if (bars.x.empty()) return;
    const double per_value = profile.values.empty() ? bars.bar_width : 1;
    for (double& height : bars.y) height *= shows_counts() ? per_value * static_cast<double>(profile.data->size()) : 1;
    if (profile.values.empty() && profiles_.size() > 1) bars.ink.opacity = 0.45;
    top_ = std::max(top_, std::ranges::max(bars.y));
    panel_.x.include(std::array{bars.x.front() - bars.bar_width / 2, bars.x.back() + bars.bar_width / 2});
    add(std::move(bars), profile);
  }

  // Side by side, or joined by lines where there is no room for that.
  void add_masses(const Profile& profile, Ink ink) {
    const double width = 0.8 * gap_ / static_cast<double>(bar_series_);
    const double shift = is_crowded_ ? 0 : (static_cast<double>(bars_drawn_++) + 0.5) * width - 0.4 * gap_;
    if (!is_crowded_ && ink.is_dashed) ink.opacity = 0.45;
    Mark bars{.kind = is_crowded_ ? Mark::Kind::line : Mark::Kind::bars, .ink = ink, .bar_width = width};
    std::vector<double> values;
    for (std::size_t i = 0; i < profile.values.size(); ++i) {
      if (profile.values[i] >= view_.low && profile.values[i] <= view_.high)
        bars.add(values.emplace_back(profile.values[i]) + shift, profile.masses[i]);
    }
    Mark shaded{.kind = Mark::Kind::bars, .ink = {ink.series}, .label = profile.shade_label, .bar_width = width};
    for (std::size_t i = 0; profile.is_shaded && i < bars.x.size(); ++i) {
      if (profile.is_shaded(values[i])) shaded.add(bars.x[i], bars.y[i]);
    }
    if (profile.is_shaded && !is_crowded_) bars.ink.opacity = 0.35;
    ink.weight = 0.6;
    if (is_crowded_)
      panel_.marks.push_back({.kind = Mark::Kind::points, .ink = ink, .x = bars.x, .y = bars.y, .is_detail = true});
    add_bars(std::move(bars), profile);
    if (profile.is_shaded) panel_.marks.push_back(std::move(shaded));
  }

  // Points over the whole view, and more of them where this profile lies.
  std::vector<double> places_for(const Profile& profile) const {
    const double low = std::max(view_.low, profile.support.low), high = std::min(view_.high, profile.support.high);
    if (!(low < high)) return {};
    std::vector<double> x = evenly_spaced(low, high, 241);
    if (profile.view.high - profile.view.low < (high - low) / 2) {
      for (const double more : evenly_spaced(profile.view.low, profile.view.high, 121))
        x.push_back(std::clamp(more, low, high));
    }
    const double inside = 1e-9 * (high - low);  // a bound itself may have no density
    for (double& place : x)
      place = profile.view.whole ? std::round(place) : std::clamp(place, low + inside, high - inside);
    std::ranges::sort(x);
    return profile.is_shaded && !profile.view.whole ? with_edges(x, profile.is_shaded) : x;
  }

  void add_curve(const Profile& profile, Ink ink) {
    const std::vector<double> x = places_for(profile);
    if (x.empty()) return;
    std::vector<double> y = profile.density(x);
    if (profile.role != Profile::Role::likelihood)
      std::ranges::replace_if(
          y, [](double height) { return std::isnan(height); }, 0.0);
    // A density that is infinite at a bound runs off the top, and does not set the scale.
    const std::size_t first = y[0] > 2 * y[1] ? 3 : 0, last = y.size() - (y.back() > 2 * y[y.size() - 2] ? 3 : 0);
    for (std::size_t i = first; i < last; ++i) top_ = std::isfinite(y[i]) ? std::max(top_, y[i]) : top_;
    if (profile.is_shaded) {
      std::vector<double> heights = y;
      for (std::size_t i = 0; i < x.size(); ++i) heights[i] = profile.is_shaded(x[i]) ? y[i] : not_a_number;
      panel_.marks.push_back(band_between(x, std::vector<double>(x.size()), heights, {ink.series, 0.35}));
      panel_.marks.back().label = profile.shade_label;
    } else if (!ink.is_dashed && profile.role != Profile::Role::likelihood && profiles_.size() <= 4) {
      Mark& shade = panel_.marks.emplace_back(band_between(x, std::vector<double>(x.size()), y, {ink.series, 0.14}));
      shade.is_detail = true;
    }
    add({.ink = ink, .x = x, .y = std::move(y)}, profile);
  }

  // A known number, or a point mass beside a density, has no height on this scale.
  void add_uprights(const Profile& profile, Ink ink) {
    if (is_bars(profile) || profile.values.empty()) return;
    Mark uprights{Mark::Kind::uprights, ink};
    const auto stated = [&](double value) { return profile.is_log ? std::pow(10.0, value) : value; };
    for (std::size_t i = 0; i < profile.values.size(); ++i) {
      const double value = profile.values[i];
      if (value < view_.low || value > view_.high) continue;
      uprights.add(value, not_a_number);
      if (profile.data) continue;
      const auto anchor = panel_.x.fraction(value) < 0.7 ? Annotation::Anchor::start : Annotation::Anchor::end;
      const double height = panel_.y.high * (0.96 - 0.08 * static_cast<double>(panel_.annotations.size() % 6));
      panel_.annotations.push_back(
          {value, height, fmt::format("P({:.4g}) = {:.2g}", stated(value), profile.masses[i]), anchor});
    }
    if (profile.data) {
      const bool is_literal = profile.name.find_first_not_of("-.0123456789") == std::string::npos;
      uprights.label = is_literal ? profile.name : fmt::format("{} = {:.4g}", profile.name, stated(profile.values[0]));
    }
    panel_.marks.push_back(std::move(uprights));
  }

  std::span<const Profile> profiles_;
  Range view_;
  Panel panel_;
  std::size_t bar_series_ = 0, bars_drawn_ = 0;
  double gap_ = infinity;  // between neighbouring values that have bars
  bool is_crowded_ = false;
  double top_ = 0;
};

// Labels read best in rows: one for each label and profile.
Panel label_panel(std::span<const Profile> profiles, std::span<const Ink> inks) {
  const std::vector<double> labels = labels_in(profiles);
  const bool shows_counts = profiles.size() == 1 && profiles[0].data;
  Panel panel{.x = {.title = shows_counts ? "count" : "probability", .low = 0, .whole = shows_counts}};
  for (std::size_t k = 0; k < profiles.size(); ++k) {
    Mark& bars = panel.marks.emplace_back(Mark{Mark::Kind::bars, inks[k], profiles.size() > 1 ? profiles[k].name : ""});
    if (inks[k].is_dashed) bars.ink.opacity = 0.45;
    for (std::size_t i = 0; i < labels.size(); ++i) {
      const double scale = shows_counts ? static_cast<double>(profiles[k].data->size()) : 1;
      bars.add(scale * profiles[k].mass_at(labels[i]), static_cast<double>(i * profiles.size() + k));
    }
  }
  for (const double label : labels) {
    panel.y.rows.push_back(label_of(label, profiles[0].element));
    panel.y.rows.resize(panel.y.rows.size() + profiles.size() - 1);
  }
  panel.cover_marks();
  panel.x.high *= 1.05;
  return panel;
}

}  // namespace

double bin_width_for(const Sample& data) {
  const double span = data.values().back() - data.values().front();
  const double wanted =
      std::clamp(2.7 * data.spread() / std::cbrt(static_cast<double>(data.size())), span / 60, span / 5);
  if (!std::isnormal(wanted)) throw Error("these values span too wide or too narrow a range for a histogram");
  const double unit = std::pow(10.0, std::floor(std::log10(wanted)));
  return unit * (wanted < 1.5 * unit ? 1 : wanted < 3.5 * unit ? 2 : wanted < 7.5 * unit ? 5 : 10);
}

Panel density_panel(std::span<const Profile> profiles, std::span<const Ink> inks, Range view) {
  const auto is_like_first = [&](const Profile& profile) { return profile.element == profiles[0].element; };
  if (profiles[0].element != Element::number && std::ranges::all_of(profiles, is_like_first))
    return label_panel(profiles, inks);
  return DensityPanel(profiles, view).draw(inks);
}

}  // namespace bmod
