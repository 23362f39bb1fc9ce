// The questions that give a row for each unknown.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "lang/graph/math.hpp"
#include "runtime/query/belief/directions.hpp"
#include "runtime/query/posterior/inherited.hpp"
#include "runtime/query/questions/named_rows.hpp"
#include "runtime/query/questions/questions.hpp"

namespace bmod::questions {
namespace {

Record table_of(const NamedRows& rows, std::span<const std::string_view> titles, std::span<std::vector<Expr>> columns) {
  Record table;
  table.add("name", Value::texts(rows.names));
  for (std::size_t k = 0; k < titles.size(); ++k)
    table.add(std::string(titles[k]), Array{concat(std::move(columns[k])), {Axis(rows.names.size())}});
  return table;
}

Record summary_table(const QuestionCall& call, const NamedRows& rows) {
  const Expr level = level_of(call);
  std::array<std::vector<Expr>, 4> columns;
  for (const Expr& e : rows.groups) {
    const Posterior fitted(call.inference, e, viewpoint_of(call));
    const Description found = fitted.describe(e, central_levels(level));
    doubt_cut_directions(fitted, e);
    const Expr quantiles = at_inexact(call.inference, level, [&](const Expr& at) {
      return at.key() == level.key() ? found.quantiles : fitted.quantiles(e, central_levels(at), Purpose::search);
    });
    const Expr ends = transpose(quantiles, e.size(), 2);
    columns[0].push_back(found.mean);
    columns[1].push_back(found.sd);
    columns[2].push_back(slice(ends, 0, e.size()));
    columns[3].push_back(slice(ends, e.size(), e.size()));
  }
  return table_of(rows, std::array<std::string_view, 4>{"mean", "sd", "low", "high"}, columns);
}

// A row for each name that any of them has, and the columns of each in turn.
Record side_by_side(const QuestionCall& call, std::span<const Argument* const> models) {
  std::vector<NamedRows> each;
  std::vector<std::string> names;
  std::map<std::string, std::uint32_t> places;
  for (const Argument* const& model : models) {
    for (const std::string& name : each.emplace_back(named_rows(call, {&model, 1})).names) {
      if (places.emplace(name, names.size()).second) names.push_back(name);
    }
  }
  Record table;
  table.add("name", Value::texts(names));
  for (std::size_t k = 0; k < models.size(); ++k) {
    const Record own = summary_table(call, each[k]);
    Index sources(names.size(), each[k].names.size());
    for (std::uint32_t i = 0; i < each[k].names.size(); ++i) sources[places[each[k].names[i]]] = i;
    for (std::size_t j = 1; j < own.names.size(); ++j) {
      const std::string title = fmt::format("{}_{}", models[k]->span.text(), own.names[j]);
      if (table.find(title)) throw Error("`summary` is given this model twice").at(models[k]->span);
      table.add(title, Array{gather(concat({own.values[j].array("").data, missing}), sources), {Axis(names.size())}});
    }
  }
  return table;
}

// A known number in second place is the level, and a text after it is `using`.
Arguments with_options_named(const Bound& given) {
  Arguments arguments;
  for (const Argument* argument : expressions_asked(given))
    arguments.list.push_back({argument->value, "", argument->span});
  const auto is_single = [&](std::size_t k, Element element) {
    if (k >= arguments.list.size()) return false;
    const Value& value = arguments.list[k].value;
    return value.is_array_like() && value.known() && value.array("").shape.empty() &&
           value.array("").element == element;
  };
  const bool has_level = is_single(1, Element::number);
  if (has_level) arguments.list[1].name = "level";
  if (const std::size_t k = has_level ? 2 : 1; is_single(k, Element::text)) arguments.list[k].name = "using";
  for (std::size_t k = 2; k < arguments.list.size(); ++k) {
    const Argument& argument = arguments.list[k];
    if (!is_single(k, Element::number) || !argument.span ||
        std::isdigit(static_cast<unsigned char>(argument.span.text().back())) == 0)
      continue;
    throw Error("`summary` takes a level only in second place, or by name")
        .hint("write level={}", argument.span.text())
        .at(argument.span);
  }
  for (const std::string_view option : {"level", "using"}) {
    if (given.has(option)) arguments.list.push_back(*given.find(option));
  }
  return arguments;
}

}  // namespace

Value summary(const QuestionCall& given) {
  const Arguments arguments = with_options_named(given.arguments);
  const Bound bound = arguments.bind(find_question("summary")->signature);
  const QuestionCall call{given.inference, bound, given.given};
  const std::vector<const Argument*> asked = expressions_asked(bound);
  const auto is_model = [](const Argument* argument) { return argument->value.object<ModelFit>() != nullptr; };
  if (asked.size() > 1 && std::ranges::all_of(asked, is_model)) return side_by_side(call, asked);
  return summary_table(call, named_rows(call, asked));
}

// What was not sampled has nothing to diagnose, and its cells are missing.
Value diagnostics(const QuestionCall& call) {
  const NamedRows rows = named_rows(call, expressions_asked(call.arguments));
  std::array<std::vector<Expr>, 4> columns;
  for (const Expr& e : rows.groups) {
    const Posterior fitted(call.inference, e);
    const auto sampled = std::ranges::find_if(fitted.fits(), [](const auto& fit) { return fit->sampler != nullptr; });
    for (const auto& fit : fitted.fits()) call.inference.provenance.merge({fit->method});
    if (sampled == fitted.fits().end()) {
      for (std::vector<Expr>& column : columns) column.push_back(broadcast(missing, e.size()));
      continue;
    }
    const Points points = fitted.sample(e);
    const Expr by_element = transpose(Expr(points.values), points.count, e.size());
    const std::optional<std::size_t> divergences = (*sampled)->sampler->diagnostics().divergences;
    for (std::size_t i = 0; i < e.size(); ++i) {
      const Mixing found =
          mixing({by_element.values().subspan(i * points.count, points.count), points.weights, points.chains});
      const std::array cells{found.r_hat.value_or(missing), std::round(found.bulk_ess), std::round(found.tail_ess),
                             divergences ? static_cast<double>(*divergences) : missing};
      for (std::size_t k = 0; k < cells.size(); ++k) columns[k].emplace_back(cells[k]);
    }
  }
  return table_of(rows, std::array<std::string_view, 4>{"r_hat", "ess", "ess_tail", "divergences"}, columns);
}

}  // namespace bmod::questions
