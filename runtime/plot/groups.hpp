// `by=`: the rows in groups, and a panel for each.
#pragma once

#include "runtime/plot/subject.hpp"

namespace bmod {

struct Group {
  std::string title;
  double key = 0;
  Index rows;
};

// The known values of `by=`, which must be as many as `like` has.
Array grouping_of(const PlotCall& call, std::size_t size, std::string_view like);

// In the order of their labels. Rows whose label is missing come last.
std::vector<Group> groups_of(const Array& labels, std::string_view name);

// Keeps the first `most`, and says so if there were more.
void keep_first(std::vector<Group>& groups, std::size_t most, Figure& figure);

// As many groups as there is room for: in panels, or in colours under `panels=false`.
std::size_t most_groups(const PlotCall& call);

struct Facet {
  std::string title;
  std::vector<Subject> subjects;
};

// One facet, or one for each group. A single value is in all of them.
std::vector<Facet> facets_of(const PlotCall& call, std::span<const Subject> subjects, Figure& figure);

void share_scale(std::span<Panel> panels, Scale Panel::*scale);

// Lays the panels of groups out in a grid, on the same scales.
void arrange_panels(Figure& figure, bool shares_x = true, bool shares_y = true);

}  // namespace bmod
