// The questions that give a row for each unknown.
#include <algorithm>
#include <array>
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/syntax/parser.hpp"
#include "lang/values/index_set.hpp"
#include "runtime/query/directions.hpp"
#include "runtime/query/questions.hpp"

namespace bmod::questions {
namespace {

struct Rows {
  std::vector<std::string> names;
  std::vector<Expr> groups;  // a variable each
};

// `[a, b]` as it was written gives its items their own names.
std::vector<Variable> items_of(const Argument& list) {
  const std::string_view text = list.span.text();
  if (!text.starts_with('[') || !text.ends_with(']')) return {};
  const Source source{"", std::string(text)};
  const Expression written_list = parse_whole(source)[0].parts[0];
  if (written_list.kind != Expression::Kind::list) return {};
  std::vector<Variable> items;
  const IndexSet values(list.value);
  for (const Expression& item : written_list.operands)
    items.push_back({std::string(item.span.text()), values[items.size()]});
  return items;
}

Rows rows_asked(const QuestionCall& call) {
  const Argument* e = call.arguments.find("e");
  const auto* model = e ? e->value.object<ModelFit>() : nullptr;
  std::vector<Variable> variables;
  if (!e || model) {
    variables = call.inference.variables(model ? model->scope : call.inference.scope);
  } else if (const Record* fields = e->value.record()) {
    for (std::size_t k = 0; k < fields->names.size(); ++k) variables.push_back({fields->names[k], fields->values[k]});
  } else if (variables = items_of(*e); variables.empty()) {
    variables.push_back({std::string(e->span.text()), quantity(call, "e")});
  }
  Rows rows;
  for (const Variable& variable : variables) {
    const Array array = variable.value.array(fmt::format("`{}`", variable.name));
    if (array.element == Element::text || array.data.size() == 0) continue;
    rows.groups.push_back(array.data);
    for (std::size_t i = 0; i < array.data.size(); ++i) rows.names.push_back(variable.name + subscript(array.shape, i));
  }
  return rows;
}

Record table_of(const Rows& rows, std::span<const std::string_view> titles, std::span<std::vector<Expr>> columns) {
  Record table;
  table.add("name", Value::texts(rows.names));
  for (std::size_t k = 0; k < titles.size(); ++k)
    table.add(std::string(titles[k]), Array{concat(std::move(columns[k])), {Axis(rows.names.size())}});
  return table;
}

}  // namespace

Value summary(const QuestionCall& call) {
  const Rows rows = rows_asked(call);
  const double tail = (1 - level_of(call)) / 2;
  std::array<std::vector<Expr>, 4> columns;
  for (const Expr& e : rows.groups) {
    const Posterior fitted(call.inference, e, viewpoint_of(call));
    const Description found = fitted.describe(e, std::array{tail, 1 - tail});
    doubt_cut_directions(fitted, e);
    const Expr ends = transpose(found.quantiles, e.size(), 2);
    columns[0].push_back(found.mean);
    columns[1].push_back(found.sd);
    columns[2].push_back(slice(ends, 0, e.size()));
    columns[3].push_back(slice(ends, e.size(), e.size()));
  }
  return table_of(rows, std::array<std::string_view, 4>{"mean", "sd", "low", "high"}, columns);
}

// What was not sampled has nothing to diagnose, and its cells are missing.
Value diagnostics(const QuestionCall& call) {
  const Rows rows = rows_asked(call);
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
