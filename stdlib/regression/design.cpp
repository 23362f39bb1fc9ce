#include "stdlib/regression/design.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "lang/base/dates.hpp"
#include "lang/base/interrupt.hpp"
#include "lang/base/limits.hpp"
#include "lang/base/text.hpp"
#include "lang/values/levels.hpp"

namespace bmod::regression {
namespace {

// A variable's own columns. A factor has one for each level, of which each row is in one.
struct Coded {
  std::vector<std::string> names;
  Expr numbers;
  std::vector<std::size_t> level_of_row;
  bool is_factor = false;
};

std::string level_name(double level, Element element) {
  if (element == Element::boolean) return level != 0 ? "TRUE" : "FALSE";
  return element == Element::text ? text_of(level) : fmt::format("{:.15g}", level);
}

std::string listed_levels(const std::vector<double>& levels, Element element) {
  std::vector<std::string> names;
  for (const double level : levels) names.push_back(written(level, element));
  return listed(names);
}

std::vector<double> levels_base_first(const Variable& variable, const Array& fitted, const Record& base) {
  std::vector<double> levels = fitted.element == Element::boolean ? std::vector{0.0, 1.0} : sorted_levels(fitted);
  if (levels.size() < 2) throw Error("`{}` has only one level, so there is nothing to contrast", variable.label);
  const Value* given = base.find(variable.key());
  if (given && !given->scalar()) throw Error("the base of `{}` must be one of its levels", variable.label);
  if (!given && !variable.base) return levels;
  const std::string wanted = given ? level_name(given->scalar()->value, given->scalar()->element) : variable.base->text;
  const auto found = std::ranges::find(levels, wanted, [&](double level) { return level_name(level, fitted.element); });
  if (found == levels.end()) {
    throw Error("`{}` has no level {} to be its base", variable.label, in_quotes(wanted))
        .hint("its levels are {}", listed_levels(levels, fitted.element));
  }
  std::rotate(levels.begin(), found, found + 1);
  return levels;
}

Coded coded_factor(const Variable& variable, const Array& values, const Array& fitted, const Record& base) {
  if (values.shape.size() != 1) throw Error("the factor `{}` must be one column", variable.label);
  const std::vector<double> levels = levels_base_first(variable, fitted, base);
  Coded coded{.is_factor = true};
  std::unordered_map<double, std::size_t> positions;
  for (const double level : levels) {
    positions[level] = coded.names.size();
    coded.names.push_back(variable.label + level_name(level, fitted.element));
  }
  for (const double value : values.data.values()) {
    const auto found = positions.find(value);
    if (found == positions.end()) {
      throw Error("`{}` is {} here, but it was fitted only at {}", variable.label, written(value, values.element),
                  listed_levels(levels, fitted.element))
          .hint("only a grouping, as in (1 | {}), can predict for a new level", variable.label);
    }
    coded.level_of_row.push_back(found->second);
  }
  return coded;
}

// Nothing unless they are all ISO dates, and no levels of a factor.
std::optional<Array> as_days(const Array& dates) {
  if (dates.element != Element::text || order_of(dates) != nullptr) return std::nullopt;
  std::vector<double> days = dates.data->values;
  for (double& day : days) {
    const std::string& text = text_of(day);
    const bool has_day = std::ranges::count(text, '-') >= 2;
    const std::optional<Date> date = has_day ? iso_date_in(text) : std::nullopt;
    if (!date) return std::nullopt;
    day = date->days();
  }
  return Array{Expr(std::move(days)), dates.shape};
}

Coded coded_variable(const Variable& variable, const Array& values, const Array& fitted, const Record& base) try {
  if (const std::optional<Array> fitted_days = variable.is_factor ? std::nullopt : as_days(fitted)) {
    const std::optional<Array> days = as_days(values);
    if (!days) throw Error("`{}` was fitted as dates, but here it holds something else", variable.label);
    return coded_variable(variable, *days, *fitted_days, base);
  }
  if (variable.is_factor || fitted.element != Element::number) return coded_factor(variable, values, fitted, base);
  if (values.element == Element::text) throw Error("`{}` was fitted as numbers, but here it is text", variable.label);
  if (base.find(variable.key()))
    throw Error("`{}` holds numbers, so it has no base", variable.label).hint("write factor({})", variable.label);
  Coded coded{.numbers = values.data};
  const Axis columns = values.shape.size() == 2 ? values.shape[1] : Axis(1);
  for (const double label : columns.labels())
    coded.names.push_back(variable.label + (columns.length() == 1 ? "" : level_name(label, columns.element())));
  return coded;
} catch (Error& error) {
  throw std::move(error).at(variable.span);
}

// A factor loses its first level where an earlier term holds the rest of this one.
bool has_margin(const Formula& formula, std::size_t term, std::size_t variable) {
  Product rest = formula.terms[term];
  std::erase(rest, variable);
  return rest.empty() || std::ranges::any_of(std::span(formula.terms).first(term), [&](const Product& earlier) {
           return std::ranges::includes(earlier, rest);
         });
}

struct Columns {
  std::vector<std::string> names;
  std::vector<std::vector<double>> values;
};

// The earlier variables' columns vary fastest.
Columns times(const Columns& left, const Coded& right, std::size_t first) {
  Columns product;
  for (std::size_t k = first; k < right.names.size(); ++k) {
    poll_interrupt();
    for (std::size_t j = 0; j < left.names.size(); ++j) {
      product.names.push_back(left.names[j] + (left.names[j].empty() ? "" : ":") + right.names[k]);
      std::vector<double>& column = product.values.emplace_back(left.values[j]);
      for (std::size_t i = 0; i < column.size(); ++i) {
        column[i] = !right.is_factor             ? column[i] * right.numbers.value(i * right.names.size() + k)
                    : right.level_of_row[i] == k ? column[i]
                                                 : 0;
      }
    }
  }
  return product;
}

void check_width(double columns, std::size_t rows, const Variable& variable, const Coded& coded) {
  constexpr int most_columns = 2000;  // the check of rank and the fit both cost their cube
  if (columns > most_columns) {
    Error error("with `{}` the design has {} columns, and the limit is {}", variable.label, columns, most_columns);
    if (!coded.is_factor) throw std::move(error).at(variable.span);
    throw std::move(error)
        .at(variable.span)
        .hint("a factor with many levels can be a grouping: (1 | {})", variable.label);
  }
  limits::check_array_size(columns * static_cast<double>(rows));
}

bool is_used(const Formula& formula, std::size_t variable) {
  return std::ranges::any_of(formula.terms,
                             [&](const Product& term) { return std::ranges::count(term, variable) > 0; });
}

Array as_matrix_of(const Columns& columns, const Axis& rows) {
  const std::size_t width = columns.names.size();
  std::vector<double> cells(rows.length() * width), labels;
  std::unordered_set<std::string> seen;
  for (std::size_t j = 0; j < width; ++j) {
    if (!seen.insert(columns.names[j]).second)
      throw Error("two columns would both be called `{}`", columns.names[j]).hint("rename one in the table");
    labels.push_back(code_of(columns.names[j]));
    for (std::size_t i = 0; i < rows.length(); ++i) cells[i * width + j] = columns.values[j][i];
  }
  return {Expr(std::move(cells)), {rows, Axis(std::move(labels), Element::text)}};
}

}  // namespace

std::vector<double> sorted_levels(const Array& values) {
  std::unordered_set<double> seen;
  for (const double value : values.data.values()) {
    if (!std::isnan(value)) seen.insert(value);
  }
  std::vector<double> levels(seen.begin(), seen.end());
  sort_as_in(values, levels);
  return levels;
}

Array checked_predictor(const Variable& variable, const Value& value, std::size_t rows) try {
  Array values = value.array(fmt::format("`{}`", variable.label));
  if (!values.data.known()) throw Error("`{}` must be known, but it depends on an unknown", variable.label);
  if (values.shape.empty() || values.shape.size() > 2 || values.shape[0].length() != rows)
    throw Error("`{}` must have a value for each of the {} rows, but it is {}", variable.label, rows, value.describe());
  const std::span<const double> cells = values.data.values();
  const auto bad = std::ranges::find_if(cells, [](double cell) { return !std::isfinite(cell); });
  if (bad == cells.end()) return values;
  Error error("`{}` is {} in row {}", variable.label, written(*bad), (bad - cells.begin()) / (cells.size() / rows) + 1);
  throw is_missing(*bad) ? std::move(error).hint("drop_missing(d, columns=[...]) leaves out such rows") : error;
} catch (Error& error) {
  throw std::move(error).at(variable.span);
}

std::vector<Value> design_inputs(const Formula& formula, Scope& scope) {
  std::vector<Value> inputs{scope.evaluate("fill(1, rows(d))", formula.text)};
  for (std::size_t k = 0; k < formula.variables.size(); ++k) {
    const Variable& variable = formula.variables[k];
    const std::string code = code_for(variable, scope);  // so that `- typo` is an error too
    inputs.push_back(is_used(formula, k) ? scope.evaluate(code, variable.span) : inputs[0]);
  }
  return inputs;
}

Array design_matrix(const Formula& formula, std::span<const Value> inputs, std::span<const Value> fitted,
                    const Record& base) {
  const Axis rows = inputs[0].array("").shape[0];
  std::vector<Coded> coded(formula.variables.size());
  for (std::size_t k = 0; k < coded.size(); ++k) {
    if (!is_used(formula, k)) continue;
    const Variable& variable = formula.variables[k];
    const Array values = checked_predictor(variable, inputs[k + 1], rows.length());
    coded[k] = coded_variable(variable, values, fitted[k + 1].array(""), base);
  }
  const std::vector<double> ones(rows.length(), 1);
  Columns all;
  if (formula.has_intercept) all = {{std::string(intercept_name)}, {ones}};
  bool has_constant = formula.has_intercept;  // without it, the first factor keeps all its levels
  for (std::size_t term = 0; term < formula.terms.size(); ++term) {
    Columns own{{""}, {ones}};
    for (const std::size_t k : formula.terms[term]) {
      const bool contrasts = coded[k].is_factor && std::exchange(has_constant, true) && has_margin(formula, term, k);
      const std::size_t each = coded[k].names.size() - (contrasts ? 1 : 0);
      check_width(
          static_cast<double>(all.names.size()) + static_cast<double>(own.names.size()) * static_cast<double>(each),
          rows.length(), formula.variables[k], coded[k]);
      own = times(own, coded[k], contrasts ? 1 : 0);
    }
    std::ranges::move(own.names, std::back_inserter(all.names));
    std::ranges::move(own.values, std::back_inserter(all.values));
  }
  return as_matrix_of(all, rows);
}

}  // namespace bmod::regression
