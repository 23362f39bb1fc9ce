#include "runtime/plot/groups.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace bmod {

Array grouping_of(const PlotCall& call, std::size_t size, std::string_view like) {
  const Span span = call.options.find("by")->span;
  Array labels = call.options.array("by");
  if (!labels.data.known()) throw Error("`by` must be known, but `{}` depends on an unknown", span.text()).at(span);
  if (labels.data.size() == size) return labels;
  throw Error("`by` needs a label for each of the {} elements of `{}`, but it has {}", size, like, labels.data.size())
      .at(span);
}

std::vector<Group> groups_of(const Array& labels, std::string_view name) {
  std::map<double, Index> rows;
  Group unlabelled{fmt::format("{} is missing", name), not_a_number};
  for (std::uint32_t i = 0; i < labels.data.size(); ++i)
    (std::isnan(labels.data.value(i)) ? unlabelled.rows : rows[labels.data.value(i)]).push_back(i);
  std::vector<Group> groups;
  for (auto& [key, own] : rows) {
    const std::string label = label_of(key, labels.element);
    groups.push_back(
        {labels.element == Element::text ? label : fmt::format("{}: {}", name, label), key, std::move(own)});
  }
  if (labels.element == Element::text) std::ranges::sort(groups, {}, &Group::title);
  if (!unlabelled.rows.empty()) groups.push_back(std::move(unlabelled));
  return groups;
}

void keep_first(std::vector<Group>& groups, std::size_t most, Figure& figure) {
  if (groups.size() <= most) return;
  figure.note_once(fmt::format("Only the first {} of {} groups are shown.", most, groups.size()));
  groups.resize(most);
}

std::size_t most_groups(const PlotCall& call) {
  constexpr std::size_t most_panels = 24;
  return call.flag("panels", true) ? most_panels : most_series;
}

std::vector<Facet> facets_of(const PlotCall& call, std::span<const Subject> subjects, Figure& figure) {
  const bool has_panels = call.flag("panels", true);
  if (!call.options.has("by")) return {{"", {subjects.begin(), subjects.end()}}};
  const Subject& longest = *std::ranges::max_element(subjects, {}, &Subject::size);
  std::vector<Group> groups =
      groups_of(grouping_of(call, longest.size(), longest.name), call.options.find("by")->span.text());
  keep_first(groups, most_groups(call), figure);
  const auto is_split = [&](const Subject& subject) { return subject.size() == longest.size(); };
  std::vector<Facet> facets(has_panels ? groups.size() : 1);
  for (const Subject& subject : subjects) {
    if (subject.size() > 1) grouping_of(call, subject.size(), subject.name);
    for (std::size_t k = 0; k < (is_split(subject) ? groups.size() : facets.size()); ++k) {
      Subject own = is_split(subject) ? subject.only(groups[k].rows) : subject;
      if (!own.posterior && std::ranges::none_of(own.values.data.values(), [](double x) { return std::isfinite(x); }))
        continue;
      if (has_panels) facets[k].title = groups[k].title;
      if (!has_panels && is_split(subject)) {
        const bool is_alone = std::ranges::count_if(subjects, is_split) == 1;
        own.label = is_alone ? groups[k].title : fmt::format("{}, {}", subject.shown(), groups[k].title);
      }
      facets[has_panels ? k : 0].subjects.push_back(std::move(own));
    }
  }
  std::erase_if(facets, [](const Facet& facet) { return facet.subjects.empty(); });
  if (facets.empty()) throw Error("`{}` has no finite value to plot", longest.name).at(longest.span);
  return facets;
}

void share_scale(std::span<Panel> panels, Scale Panel::*scale) {
  Scale all;
  for (const Panel& panel : panels) all.include(std::array{(panel.*scale).low, (panel.*scale).high});
  for (Panel& panel : panels) {
    (panel.*scale).low = all.low;
    (panel.*scale).high = all.high;
  }
}

void arrange_panels(Figure& figure, bool shares_x, bool shares_y) {
  const std::size_t count = figure.panels.size();
  if (count < 2) return;
  if (shares_x) share_scale(figure.panels, &Panel::x);
  if (std::ranges::any_of(figure.panels, [](const Panel& panel) { return !panel.y.rows.empty(); })) return;
  if (shares_y) share_scale(figure.panels, &Panel::y);
  figure.columns = count == 2 || count == 4 ? 2 : count <= 12 ? 3 : 4;
  figure.aspect = 0.75;
}

}  // namespace bmod
