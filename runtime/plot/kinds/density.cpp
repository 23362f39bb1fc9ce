// Densities and CDFs, of several expressions on one pair of axes.
#include <algorithm>
#include <cmath>

#include "runtime/plot/groups.hpp"
#include "runtime/plot/profile.hpp"

namespace bmod {
namespace {

void check_alike(std::span<const Subject> subjects) {
  const auto is_text = [](const Subject& subject) { return subject.values.element == Element::text; };
  for (const Subject& subject : subjects) {
    if (is_text(subject) == is_text(subjects[0])) continue;
    throw Error("`{}` and `{}` cannot share an axis: one is text and the other is not", subjects[0].name, subject.name)
        .hint("write a `plot` for each")
        .at(subject.span);
  }
}

// An array of unknowns gives one for each element, and known data give one in all.
std::vector<Subject> series_of(std::span<const Subject> subjects, Figure& figure) {
  std::vector<Subject> series;
  std::size_t total = 0;
  for (const Subject& subject : subjects) {
    const std::size_t count = subject.posterior ? subject.size() : 1;
    total += count;
    for (std::size_t i = 0; i < count && series.size() < most_series; ++i) {
      series.push_back(count > 1 ? subject.element(i) : subject);
      if (count > 1 && subjects.size() == 1) series.back().label = subject.short_label(i);
    }
    const std::size_t left_out = subject.posterior ? 0 : subject.size() - Sample(subject.values.data.values()).size();
    if (left_out > 0)
      figure.note_once(fmt::format("Left out of {}, as missing or not finite: {} of {}.", subject.shown(), left_out,
                                   subject.size()));
  }
  if (total > most_series) figure.note_once(fmt::format("Only the first {} of {} are shown.", most_series, total));
  return series;
}

// A prior is dashed, and takes the later colours, so that its posterior looks as it does alone.
std::vector<Ink> inks_for(std::span<const Profile> profiles) {
  std::vector<Ink> inks(profiles.size());
  std::size_t next = 0;
  for (const Profile::Role role : {Profile::Role::posterior, Profile::Role::prior, Profile::Role::likelihood}) {
    for (std::size_t k = 0; k < profiles.size(); ++k) {
      if (profiles[k].role == role)
        inks[k] = {.series = next++, .is_dashed = role == Profile::Role::prior && profiles.size() > 1};
    }
  }
  return inks;
}

// Known values with a label each, such as counts, are shown by label and not tallied again.
Figure labelled_bars(const Subject& subject) {
  const Axis& axis = subject.values.shape[0];
  Figure figure;
  Panel& panel = figure.panels.emplace_back(Panel{
      .x = {.title = subject.shown(), .low = 0, .high = 0, .whole = Sample(subject.values.data.values()).is_whole()}});
  Mark& bars = panel.marks.emplace_back(Mark{Mark::Kind::bars, {0}});
  for (std::size_t i = 0; i < axis.length(); ++i) {
    panel.y.rows.push_back(subject.short_label(i));
    bars.add(subject.values.data.value(i), static_cast<double>(i));
  }
  panel.cover_marks();
  panel.x.pad();
  if (std::ranges::none_of(bars.x, [](double value) { return value < 0; })) panel.x.low = 0;
  return figure;
}

// It steps at each point mass.
Mark cdf_line(const Profile& profile, const Scale& scale, Ink ink) {
  std::vector<double> x = evenly_spaced(scale.low, scale.high, 241);
  const std::vector<double>& jumps = profile.data ? profile.data->values() : profile.values;
  for (const std::uint32_t i : thinned(jumps.size(), 1000))
    x.insert(x.end(), {std::nextafter(jumps[i], -infinity), jumps[i]});
  if (profile.density)
    std::ranges::copy(evenly_spaced(profile.view.low, profile.view.high, 121), std::back_inserter(x));
  std::erase_if(x, [&](double place) { return place < scale.low || place > scale.high; });
  std::ranges::sort(x);
  return {.ink = ink, .x = x, .y = profile.cdf(x)};
}

Panel cdf_panel(std::span<const Profile> profiles, std::span<const Ink> inks, Range view) {
  Panel panel{.x = {"", view.low, view.high, view.whole}, .y = {"cumulative probability", 0, 1}};
  if (profiles[0].is_log) panel.x.ruling = Scale::Ruling::log;
  panel.x.pad();
  panel.y.pad(0.02);
  for (std::size_t k = 0; k < profiles.size(); ++k) {
    panel.marks.push_back(cdf_line(profiles[k], panel.x, inks[k]));
    if (profiles.size() > 1) panel.marks.back().label = profiles[k].name;
  }
  return panel;
}

bool is_updated_number(const Subject& subject) {
  return subject.posterior && subject.size() == 1 && !subject.name.starts_with("prior(");
}

// The distributions of the subjects, on one pair of axes or on one for each group.
struct Overlay {
  std::vector<Facet> facets;
  std::string title;
  AxisChoice axis;
  const Argument* shade = nullptr;
  bool has_likelihood = false;

  std::vector<Profile> profiles_of(const Facet& facet, Figure& figure) const {
    const std::vector<Subject> series = series_of(facet.subjects, figure);
    std::vector<Profile> profiles;
    for (const Subject& subject : series) {
      Profile profile = profile_of(subject, axis);
      if (has_likelihood && is_updated_number(subject))
        profiles.push_back(likelihood_of(subject, profile, axis, figure));
      const std::optional<Shade> event =
          shade && is_shadable(subject, series) ? shade_for(*shade, subject) : std::nullopt;
      if (event) add_shade(*event, subject, profile);
      if (event && event->level > 0 && std::ranges::count_if(series, is_updated_number) > 1)
        profile.shade_label = fmt::format("{}: {}", profile.name, profile.shade_label);
      profiles.push_back(std::move(profile));
    }
    return profiles;
  }

  // A prior is shaded only where there is nothing else.
  static bool is_shadable(const Subject& subject, std::span<const Subject> series) {
    return subject.posterior && subject.values.element == Element::number &&
           (is_updated_number(subject) || std::ranges::none_of(series, is_updated_number));
  }

  Figure draw(Panel (*panel_of)(std::span<const Profile>, std::span<const Ink>, Range), Figure figure = {}) const {
    std::vector<Profile> all;
    std::vector<std::size_t> ends;
    for (const Facet& facet : facets) {
      std::ranges::move(profiles_of(facet, figure), std::back_inserter(all));
      ends.push_back(all.size());
    }
    share_bins(all);
    const Range view = axis.limited(shared_view(all));
    for (std::size_t k = 0, first = 0; k < facets.size(); first = ends[k++]) {
      const std::span<const Profile> own = std::span(all).subspan(first, ends[k] - first);
      Panel& panel = figure.panels.emplace_back(panel_of(own, inks_for(own), view));
      panel.title = facets[k].title;
      (panel.y.rows.empty() ? panel.x : panel.y).title = title;
      add_notes(own, view, figure);
    }
    arrange_panels(figure);
    return figure;
  }

  // Histograms that are compared have the same bins, unless they are of quite unlike widths.
  static void share_bins(std::span<Profile> profiles) {
    const auto is_binned = [](const Profile& profile) { return profile.data && profile.values.empty(); };
    std::vector<double> widths;
    for (const Profile& profile : profiles) {
      if (is_binned(profile)) widths.push_back(bin_width_for(*profile.data));
    }
    if (widths.empty() || std::ranges::max(widths) > 10 * std::ranges::min(widths)) return;
    for (Profile& profile : profiles) profile.bin_width = Sample(widths).quantile(0.5);
  }
};

void check_additions(const PlotCall& call, std::span<const Subject> subjects) {
  Figure unused;
  const std::vector<Subject> series = series_of(subjects, unused);
  if (call.flag("likelihood") &&
      (std::ranges::count_if(series, is_updated_number) != 1 || call.viewpoint.basis != Basis::posterior)) {
    throw Error("a likelihood goes with the posterior of one unknown number")
        .hint("write plot prior(p), p, likelihood=true")
        .at(call.options.find("likelihood")->span);
  }
  const Argument* shade = call.options.find("shade");
  const auto is_shaded = [&](const Subject& subject) {
    return Overlay::is_shadable(subject, series) && shade_for(*shade, subject);
  };
  if (!shade || std::ranges::any_of(series, is_shaded)) return;
  throw Error("`{}` does not pick out values of an unknown number that is plotted", shade->span.text())
      .hint("write it in terms of what is plotted, as in plot a - b, shade=a - b > 0")
      .at(shade->span);
}

}  // namespace

Figure densities_of(std::span<const Subject> subjects) {
  return Overlay{{{"", {subjects.begin(), subjects.end()}}}, shared_title(subjects)}.draw(density_panel);
}

PendingFigure density_plot(const PlotCall& call) {
  const std::vector<Subject> subjects = call.subjects();
  check_alike(subjects);
  check_additions(call, subjects);
  const Subject& first = subjects[0];
  const bool has_labels =
      first.values.shape.size() == 1 && (first.values.shape[0].is_text() || !first.element_labels.empty());
  if (subjects.size() == 1 && !first.posterior && has_labels && first.values.element != Element::text &&
      first.size() <= 2 * most_labels && !call.options.has("by")) {
    return [first] { return labelled_bars(first); };
  }
  Figure figure;
  const Overlay overlay{facets_of(call, subjects, figure), shared_title(subjects), call.x_axis,
                        call.options.find("shade"), call.flag("likelihood")};
  return [=] { return overlay.draw(density_panel, figure); };
}

PendingFigure cdf_plot(const PlotCall& call) {
  const std::vector<Subject> subjects = call.numeric_subjects("cdf");
  Figure figure;
  const Overlay overlay{facets_of(call, subjects, figure), shared_title(subjects), call.x_axis};
  return [=] { return overlay.draw(cdf_panel, figure); };
}

}  // namespace bmod
