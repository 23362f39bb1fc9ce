#include "runtime/script/with.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/predict/prediction.hpp"

namespace bmod {
namespace {

// Column by column, so that `predict` needs only those that it uses.
Value as_column(const Value& value, const Value& model, const std::string& name) {
  Array column = value.array(fmt::format("the column `{}`", name));
  const Axis rows = model.array("").shape[0];
  if (column.shape.size() > 1 || (!column.shape.empty() && column.data.size() != rows.length()))
    throw Error("the table has {} rows, but `{}` is {}", rows.length(), name, value.describe());
  column.data = broadcast(stretch(column.data, column.shape, {rows}), rows.length());
  column.shape = {rows};
  return column;
}

void set_column(Record& table, const std::string& name, Value column) {
  const auto exact = std::ranges::find(table.names, name);
  const Value* old = exact != table.names.end() ? &table.values[exact - table.names.begin()] : table.find(name);
  if (!old) return table.add(name, std::move(column));
  table.values[old - table.values.data()] = std::move(column);
}

}  // namespace

Value with_form(const ir::Node& call, Frame& frame) {
  const Arguments arguments = evaluate_arguments(call.arguments(), call.span(), frame);
  const Value given = arguments.list.empty() ? Value() : arguments.list[0].value, fitted = side_of(given, Side::fitted);
  if (!given.record() || !fitted.record()->rows() || !arguments.list[0].name.empty())
    throw Error("`with` first takes a table").hint("write with(d, x=1)");
  const Value count = lifted(frame.context, {.node = &call}, {&given, 1}, [](std::span<const Value> table) {
    const Arguments one{table[0]};
    const Arguments length{0.0, find_builtin("rows")->call(one.bind("rows(x)"))};
    return find_builtin("fill")->call(length.bind("fill(value, n, ...)"));
  });
  Record table = *given.record();
  for (const Argument& argument : std::span(arguments.list).subspan(1)) {
    if (argument.name.empty() && !argument.value.record())
      throw Error("say which column this is").hint("write x={}", argument.span.text()).at(argument.span);
    const Record changes = argument.name.empty() ? *argument.value.record() : Record{{argument.name}, {argument.value}};
    for (const std::string& name : changes.names) {
      const auto near = name.size() > 2 && changes.at(name).scalar() ? nearest_name(name, table.names) : std::nullopt;
      if (near && std::ranges::count(table.names, name) == 0 && !table.find(name)) {
        frame.context.warn_once(*call.source,
                                {fmt::format("`with` adds a column `{}`, and leaves `{}` as it is", name, *near),
                                 fmt::format("did you mean `{}`?", *near)});
      }
      const auto spread = [&](std::span<const Value> x) { return as_column(x[0], x[1], name); };
      set_column(table, name, located(argument.span, [&] {
                   return lifted(frame.context, {.node = &call}, std::array{changes.at(name), count}, spread);
                 }));
    }
  }
  return table;
}

}  // namespace bmod
