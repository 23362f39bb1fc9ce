// Densities and CDFs, of several expressions on one pair of axes.
#include <algorithm>
#include <cmath>

#include "runtime/plot/profile.hpp"

namespace bmod {
namespace {

bool is_prior(const std::string& name) { return name.starts_with("prior("); }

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
std::vector<Profile> profiles_of(std::span<const Subject> subjects, Figure& figure) {
  std::vector<Profile> profiles;
  std::size_t total = 0;
  for (const Subject& subject : subjects) {
    const std::size_t count = subject.posterior ? subject.size() : 1;
    total += count;
    for (std::size_t i = 0; i < count && profiles.size() < most_series; ++i) {
      profiles.push_back(profile_of(subject.posterior ? subject.element(i) : subject));
    }
    const std::size_t left_out = subject.posterior ? 0 : subject.size() - Sample(subject.values.data.values()).size();
    if (left_out > 0)
      figure.notes.push_back(
          fmt::format("Left out of {}, as missing or not finite: {} of {}.", subject.name, left_out, subject.size()));
  }
  if (total > most_series)
    figure.notes.push_back(fmt::format("Only the first {} of {} are shown.", most_series, total));
  return profiles;
}

// A prior is dashed, and takes the later colours, so that its posterior looks as it does alone.
std::vector<Ink> inks_for(std::span<const Profile> profiles) {
  std::size_t next = 0, next_for_prior = profiles.size() - std::ranges::count_if(profiles, is_prior, &Profile::name);
  std::vector<Ink> inks;
  for (const Profile& profile : profiles) {
    const bool is_behind = is_prior(profile.name) && profiles.size() > 1;
    inks.push_back({.series = is_prior(profile.name) ? next_for_prior++ : next++, .is_dashed = is_behind});
  }
  return inks;
}

// What the expressions are values of: `p` for `prior(p), p, 0.5`.
std::string shared_title(std::span<const Subject> subjects) {
  std::vector<std::string> names;
  for (const Subject& subject : subjects) {
    std::string name = subject.name;
    if (subjects.size() > 1 && !subject.posterior && subject.size() == 1) continue;
    if (subjects.size() > 1 && (is_prior(name) || name.starts_with("posterior(")) && name.ends_with(')')) {
      name = name.substr(name.find('(') + 1, name.size() - name.find('(') - 2);
    }
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return names.size() == 1 ? names[0] : "value";
}

// Known values with a label each, such as counts, are shown by label and not tallied again.
Figure labelled_bars(const Subject& subject) {
  const Axis& axis = subject.values.shape[0];
  Figure figure;
  Panel& panel = figure.panels.emplace_back(Panel{
      .x = {.title = subject.name, .low = 0, .high = 0, .whole = Sample(subject.values.data.values()).is_whole()}});
  Mark& bars = panel.marks.emplace_back(Mark{Mark::Kind::bars, {0}});
  for (std::size_t i = 0; i < axis.length(); ++i) {
    panel.y.rows.push_back(label_of(axis.label(i), axis.element()));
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

}  // namespace

Figure densities_of(std::span<const Subject> subjects) {
  const Subject& first = subjects[0];
  const bool has_labels =
      first.values.shape.size() == 1 && !first.values.shape[0].is_plain() && first.values.shape[0].is_text();
  if (subjects.size() == 1 && !first.posterior && has_labels && first.values.element != Element::text &&
      first.size() <= 2 * most_labels) {
    return labelled_bars(first);
  }
  Figure figure;
  const std::vector<Profile> profiles = profiles_of(subjects, figure);
  const Range view = shared_view(profiles);
  Panel& panel = figure.panels.emplace_back(density_panel(profiles, inks_for(profiles), view));
  (panel.y.rows.empty() ? panel.x : panel.y).title = shared_title(subjects);
  add_notes(profiles, view, figure);
  return figure;
}

PendingFigure density_plot(const PlotCall& call) {
  const std::vector<Subject> subjects = call.subjects();
  check_alike(subjects);
  return [subjects] { return densities_of(subjects); };
}

PendingFigure cdf_plot(const PlotCall& call) {
  const std::vector<Subject> subjects = call.numeric_subjects("cdf");
  return [subjects] {
    Figure figure;
    const std::vector<Profile> profiles = profiles_of(subjects, figure);
    const std::vector<Ink> inks = inks_for(profiles);
    const Range view = shared_view(profiles);
    Panel& panel = figure.panels.emplace_back(
        Panel{.x = {shared_title(subjects), view.low, view.high, view.whole}, .y = {"cumulative probability", 0, 1}});
    panel.x.pad();
    panel.y.pad(0.02);
    for (std::size_t k = 0; k < profiles.size(); ++k) {
      panel.marks.push_back(cdf_line(profiles[k], panel.x, inks[k]));
      if (profiles.size() > 1) panel.marks.back().label = profiles[k].name;
    }
    add_notes(profiles, view, figure);
    return figure;
  };
}

}  // namespace bmod
