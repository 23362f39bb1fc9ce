// Groups and gaps in data.
#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

#include "lang/base/limits.hpp"
#include "lang/base/text.hpp"
#include "lang/values/levels.hpp"
#include "stdlib/functions/grouping.hpp"
#include "stdlib/functions/operands.hpp"
#include "stdlib/functions/sections.hpp"

namespace bmod {
namespace {

std::vector<double> distinct_values(const Bound& call, const Array& x) {
  require_known(call, "x");
  std::unordered_set<double> seen;
  for (const double value : x.data.values()) {
    if (is_missing(value)) continue;
    if (std::isnan(value)) throw argument_error(call, "x", "holds nan, which has no order");
    seen.insert(value);
  }
  std::vector<double> values(seen.begin(), seen.end());
  sort_as_in(x, values);
  return values;
}

Value levels(const Bound& call) {
  const Array x = call.array("x");
  return Value::vector(distinct_values(call, x), x.element);
}

// The levels that are given, or that occur, or that an unknown whole number can take.
std::vector<double> levels_to_count(const Bound& call, const Array& x) {
  if (call.has("over")) {
    const Array over = call.array("over");
    const bool alike = (over.element == Element::text) == (x.element == Element::text) || x.data.size() == 0;
    if (over.shape.size() != 1 || !over.data.known() || has_nan(over.data) || !alike) {
      throw wrong_argument(call, "over", "a known vector of values like those of `x`");
    }
    return {over.data.values().begin(), over.data.values().end()};
  }
  if (x.data.known()) return distinct_values(call, x);
  const Range range = x.data.range();
  if (x.element == Element::text || !range.whole || !std::isfinite(range.high - range.low)) {
    require_known(call, "x", "or list its levels, as in counts(x, over=1..6)");
  }
  limits::check_array_size((range.high - range.low + 1) * static_cast<double>(x.data.size()));
  std::vector<double> values(static_cast<std::size_t>(range.high - range.low) + 1);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = range.low + static_cast<double>(i);
  return values;
}

Expr tally(const Expr& x, const std::vector<double>& values) {
  if (!x.known()) return sum(equal(tile(x, values.size()), repeat_each(Expr(values), x.size())), values.size());
  std::unordered_map<double, double> seen;
  for (const double value : x.values()) {
    if (!std::isnan(value)) ++seen[value];
  }
  std::vector<double> counts;
  for (const double value : values) counts.push_back(seen[value]);
  return Expr(std::move(counts));
}

Value counts(const Bound& call) {
  const Array x = call.array("x");
  const std::vector<double> values = levels_to_count(call, x);
  const Element element = call.has("over") ? call.array("over").element : x.element;
  return Array{tally(x.data, values), {axis_of_levels(values, element)}};
}

// The fitted levels, and after them those that only the new rows have.
std::vector<double> all_levels(const Bound& call, const Bound& fitted) {
  std::vector<double> all = distinct_values(fitted, fitted.array("x"));
  const std::unordered_set<double> old(all.begin(), all.end());
  std::ranges::copy_if(distinct_values(call, call.array("x")), std::back_inserter(all),
                       [&](double level) { return !old.contains(level); });
  return all;
}

Value levels_given(const Bound& call, const Bound& fitted) {
  return Value::vector(all_levels(call, fitted), fitted.array("x").element);
}

Value counts_given(const Bound& call, const Bound& fitted) {
  if (call.has("over") || !call["x"].known() || !fitted["x"].known()) return counts(call);
  const std::vector<double> values = all_levels(call, fitted);
  return Array{tally(call.array("x").data, values), {axis_of_levels(values, fitted.array("x").element)}};
}

Index complete_rows(std::span<const Array> columns, std::size_t rows) {
  std::vector<bool> has_gap(rows);
  for (const Array& column : columns) {
    for (const std::uint32_t gap : missing_positions(column.data)) has_gap[gap / (column.data.size() / rows)] = true;
  }
  Index kept = consecutive(rows);
  std::erase_if(kept, [&](std::uint32_t row) { return has_gap[row]; });
  return kept;
}

std::vector<Array> columns_to_check(const Bound& call, const Record& table) {
  std::vector<Array> columns;
  if (!call.has("columns")) {
    for (const Value& column : table.values) columns.push_back(column.array("a column"));
    return columns;
  }
  const Array names = call.array("columns");
  if (!names.data.known() || has_nan(names.data) || (names.element != Element::text && names.data.size() > 0)) {
    throw wrong_argument(call, "columns", "names in quotes");
  }
  for (const double name : names.data.values()) columns.push_back(table.at(text_of(name)).array("a column"));
  return columns;
}

Value drop_missing(const Bound& call) {
  if (!is_table(call["table"])) {
    const Array x = call.array("table");
    if (x.shape.empty() || call.has("columns")) throw wrong_argument(call, "table", "a table");
    return rows_of(x, complete_rows({&x, 1}, x.shape[0].length()));
  }
  Record table = *call["table"].record();
  const Index kept = complete_rows(columns_to_check(call, table), *table.rows());
  for (Value& column : table.values) {
    const auto* fault = column.object<Fault>();
    column = fault ? Value(std::make_shared<Fault>(fault->diagnostic, kept.size()))
                   : Value(rows_of(*column.boxed_array(), kept));
  }
  return table;
}

constexpr std::array table_builtins{
    Builtin{"levels(x)",
            "Arrays",
            "The distinct values, sorted, without `missing`.",
            "levels([\"b\", \"a\", \"b\"])",
            levels,
            {},
            {},
            false,
            Builtin::Reads::labels,
            levels_given},
    Builtin{
        "counts(x, over=)",
        "Arrays",
        "How often each level occurs, indexed by level; `over` lists the levels to count. `missing` is not counted.",
        "counts([\"b\", \"a\", \"b\"])",
        counts,
        {},
        {},
        false,
        Builtin::Reads::labels,
        counts_given},
    Builtin{"drop_missing(table, columns=)",
            "Files",
            "The rows of a table or an array that have no `missing`, in any column or in those named.",
            "drop_missing({x: [1, 2], y: [missing, 5]})",
            drop_missing,
            {},
            {},
            false,
            Builtin::Reads::gaps},
};

}  // namespace

std::span<const Builtin> table_functions() { return table_builtins; }

}  // namespace bmod
