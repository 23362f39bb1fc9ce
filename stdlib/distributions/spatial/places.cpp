#include "stdlib/distributions/spatial/places.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"

namespace bmod {
namespace {

Axis places_in(const Bound& call) {
  const Array given = call.array("n");
  return given.shape.size() == 1 && given.data.known() ? Axis(given.data->values, given.element) : call.axis("n");
}

Index ends_of_edges(const Bound& call, std::string_view parameter, const Axis& places) {
  const Array ends = call.array(parameter);
  const Span span = call.find(parameter)->span;
  if (ends.shape.size() > 1 || !ends.data.known())
    throw Error("{} must be a known vector, with a place for each edge", call.what(parameter)).at(span);
  Index positions;
  for (const double end : ends.data.values()) {
    const auto position = (ends.element == Element::text) == places.is_text() ? places.position(end) : std::nullopt;
    if (!position) {
      throw Error("element [{}] of {} is {}, which is not among the places {}", positions.size() + 1,
                  call.what(parameter), written(end, ends.element), places.describe())
          .hint("{}", end == 0 ? "places are numbered from 1" : "`n` is the number of places, or else their labels")
          .at(span);
    }
    positions.push_back(*position);
  }
  return positions;
}

std::vector<Edge> distinct_edges(const Bound& call, const Axis& places) {
  const Index from = ends_of_edges(call, "from", places), to = ends_of_edges(call, "to", places);
  const Span span = call.find("to")->span;
  if (from.size() != to.size()) {
    throw Error("`from` and `to` of `{}` hold the two ends of each edge, but their lengths are {} and {}",
                call.callee(), from.size(), to.size())
        .at(span);
  }
  std::vector<Edge> edges;
  for (std::size_t k = 0; k < from.size(); ++k) {
    if (from[k] == to[k]) {
      throw Error("edge {} of `{}` joins the place {} to itself", k + 1, call.callee(),
                  written(places.label(to[k]), places.element()))
          .hint("a place with no neighbours needs no edge")
          .at(span);
    }
    edges.emplace_back(std::minmax(from[k], to[k]));
  }
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

}  // namespace

Neighbours::Neighbours(const Bound& call) : axis(places_in(call)) {
  if (axis.length() == 0) throw Error("{} must give at least one place", call.what("n")).at(call.find("n")->span);
  edges = distinct_edges(call, axis);
  adjacent.resize(axis.length());
  for (const auto& [a, b] : edges) {
    adjacent[a].push_back(b);
    adjacent[b].push_back(a);
    key = combine(combine(key, a), b);
  }
  part_of.resize(size());
  std::vector<bool> is_open(size(), true);
  for (std::uint32_t start = 0; start < size(); ++start) {
    if (!is_open[start]) continue;
    for (const std::uint32_t place : parts.emplace_back(reach(start, is_open))) part_of[place] = parts.size() - 1;
  }
}

Expr Neighbours::degrees() const {
  std::vector<double> counts;
  for (const Index& others : adjacent) counts.push_back(static_cast<double>(others.size()));
  return Expr(std::move(counts));
}

Expr Neighbours::differences(const Expr& x) const {
  Index from, to;
  for (const auto& [a, b] : edges) {
    from.push_back(a);
    to.push_back(b);
  }
  return gather(x, std::move(from)) - gather(x, std::move(to));
}

Expr Neighbours::part_sums(const Expr& x) const { return scatter_add(x, part_of, parts.size()); }

Index Neighbours::reach(std::uint32_t start, std::vector<bool>& is_open) const {
  Index found{start};
  is_open[start] = false;
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const std::uint32_t other : adjacent[found[next]]) {
      if (is_open[other]) found.push_back(other);
      is_open[other] = false;
    }
  }
  return found;
}

}  // namespace bmod
