#include "runtime/plot/checks/observed.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "lang/graph/math.hpp"

namespace bmod {
namespace {

// Weights that are no counts leave a factor, which keeps the distribution as it was written.
Index terms_observing(const Model& model, const DataPlace& place, Figure& figure) {
  Index plain, weighted;
  for (std::uint32_t k = 0; k < model.terms().size(); ++k) {
    const Term& term = model.terms()[k];
    if (term.scope == place.scope && term.name == place.name && term.dist.family)
      (term.kind == Term::Kind::observation ? plain : weighted).push_back(k);
  }
  if (weighted.empty()) return plain;
  figure.note_once("Each row counts once, whatever its weight.");
  return weighted;
}

// A term that lists no members has observed all the data, but for their gaps.
std::vector<ObservedRow> rows_observed(const Model& model, const Index& terms, const DataPlace& place,
                                       std::span<const double> values) {
  std::unordered_map<Key, std::uint32_t> element_of;
  if (std::ranges::any_of(terms, [&](std::uint32_t k) { return !model.terms()[k].members.empty(); })) {
    for (std::uint32_t i = 0; i < place.elements.size(); ++i) element_of.emplace(place.elements[i], i);
  }
  Index present = consecutive(values.size());
  std::erase_if(present, [&](std::uint32_t i) { return std::isnan(values[i]); });
  std::vector<ObservedRow> rows;
  std::size_t next = 0;
  for (const std::uint32_t k : terms) {
    const Term& term = model.terms()[k];
    const auto width = static_cast<std::uint32_t>(term.dist.width);
    for (std::uint32_t position = 0; position < term.dist.size() && !present.empty(); ++position) {
      if (term.kind == Term::Kind::observation && is_missing(term.value.value(position))) continue;
      if (term.members.empty()) {
        rows.push_back({present[next++ % present.size()], k, position});
      } else if (const auto found = element_of.find(term.members[position / width]); found != element_of.end()) {
        const std::uint32_t element = found->second + position % width;
        if (element < values.size() && !std::isnan(values[element])) rows.push_back({element, k, position});
      }
    }
  }
  std::ranges::stable_sort(rows, {}, &ObservedRow::element);
  return rows;
}

void read_censoring(const Model& model, Observed& observed) {
  for (const TermRows& own : rows_by_term(observed, model)) {
    const Dist& dist = own.term->dist;
    if (!dist.traits().is_censored) continue;
    const auto known = [&](std::string_view name, double otherwise) {
      const Expr given = dist.parameter(name);
      return given.known() ? given : Expr(otherwise);
    };
    const Expr lower = known("lower", -infinity), upper = known("upper", infinity), left = known("left", 0),
               right = known("right", 0);
    for (const std::uint32_t i : own.rows) {
      ObservedRow& row = observed.rows[i];
      const double value = observed.set.values[i];
      row.bounds = {lower.value(row.position), upper.value(row.position)};
      row.is_flagged = left.value(row.position) == 1 || right.value(row.position) == 1;
      if (right.value(row.position) == 1 || value >= row.bounds.high) observed.set.readings[i] = Reading::at_least;
      if (left.value(row.position) == 1 || value <= row.bounds.low) observed.set.readings[i] = Reading::at_most;
    }
  }
}

void keep_rows(Observed& observed) {
  Index kept, place(observed.rows.size());
  for (const Group& group : observed.groups) kept.insert(kept.end(), group.rows.begin(), group.rows.end());
  std::ranges::sort(kept);
  for (std::uint32_t k = 0; k < kept.size(); ++k) place[kept[k]] = k;
  for (Group& group : observed.groups) group.rows = picked(place, group.rows);
  observed.rows = picked(observed.rows, kept);
  observed.set = observed.set.only(kept);
}

}  // namespace

bool Observed::has_repeats() const { return std::ranges::adjacent_find(rows, {}, &ObservedRow::element) != rows.end(); }

Observed observed_of(const PlotCall& call, std::string_view kind, std::size_t most_groups, Figure& figure) {
  const Argument& argument = call.only_argument(kind);
  const Model& model = call.inference().model;
  const auto position = static_cast<std::size_t>(&argument - call.request.arguments.list.data());
  Observed observed{std::string(argument.span.text()), argument.span};
  if (argument.value.object<ModelFit>()) {
    throw Error("a {} plot needs observed data, but `{}` is a model", kind, observed.name)
        .hint("name its data, as in {}.y", observed.name)
        .at(argument.span);
  }
  observed.data = argument.value.array(fmt::format("what a {} plot draws", kind));
  observed.place = call.request.place_of(position);
  const std::vector<double> values = observed_values(observed.data.data);
  observed.rows = rows_observed(model, terms_observing(model, observed.place, figure), observed.place, values);
  if (observed.rows.empty()) {
    throw Error("a {} plot needs observed data, but `{}` has not been observed", kind, observed.name)
        .hint("name the left side of an `observe` above, without subscripts")
        .at(argument.span);
  }
  observed.replicate = {"replicates", argument.span, call.request.replicate(position).array("a replicate")};
  if (observed.replicate.values.data.known() || observed.replicate.size() != values.size()) {
    throw Error("`{}` is not observed as a whole, so it has no replicates", observed.name)
        .hint("name the left side of an `observe`")
        .at(argument.span);
  }
  Index elements;
  for (const ObservedRow& row : observed.rows) elements.push_back(row.element);
  observed.set = {picked(values, elements), std::vector(elements.size(), Reading::exact)};
  read_censoring(model, observed);
  observed.groups = {{.rows = consecutive(elements.size())}};
  if (const Argument* by = call.options.find("by")) {
    const Array labels = grouping_of(call, values.size(), observed.name);
    observed.groups = groups_of({gather(labels.data, elements), {}, labels.element}, by->span.text());
    keep_first(observed.groups, most_groups, figure);
    keep_rows(observed);
  }
  if (call.options.has("labels") && !call.options.has("stat")) observed.name = call.labels(1, "expression")[0];
  return observed;
}

void thin_rows(Observed& observed, Figure& figure) {
  constexpr std::size_t most_rows = 5000, least_in_a_group = 500;
  const std::size_t before = observed.rows.size();
  if (before <= most_rows) return;
  for (Group& group : observed.groups)
    group.rows =
        picked(group.rows, thinned(group.rows.size(), std::max(least_in_a_group, most_rows / observed.groups.size())));
  keep_rows(observed);
  if (observed.rows.size() < before)
    figure.note_once(fmt::format("It uses {} of the {} observations.", observed.rows.size(), before));
}

std::vector<TermRows> rows_by_term(const Observed& observed, const Model& model) {
  std::map<std::uint32_t, TermRows> found;
  for (std::uint32_t i = 0; i < observed.rows.size(); ++i) {
    const ObservedRow& row = observed.rows[i];
    TermRows& own = found[row.term];
    own.term = &model.terms()[row.term];
    own.rows.push_back(i);
    own.positions.push_back(row.position);
  }
  std::vector<TermRows> all;
  for (auto& [term, own] : found) all.push_back(std::move(own));
  return all;
}

}  // namespace bmod
