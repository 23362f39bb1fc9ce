#include "lang/values/indexing.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "lang/base/limits.hpp"
#include "lang/base/text.hpp"
#include "lang/graph/known_logs.hpp"
#include "lang/graph/math.hpp"
#include "lang/values/list.hpp"
#include "lang/values/operators.hpp"

namespace bmod {
namespace {

std::string hint_for_index(const Axis& axis, double label, std::string_view name) {
  if (axis.is_plain() && label == 0) return "indexes start at 1";
  if (axis.is_plain() && label < 0)
    return fmt::format("there is no wrap-round: the last element is {0}[len({0})]", name);
  if (!axis.is_text()) return "";
  std::vector<std::string> texts;
  for (const double code : axis.labels()) texts.push_back(text_of(code));
  const auto near = nearest_name(text_of(label), texts);
  return near ? fmt::format("did you mean \"{}\"?", *near) : "";
}

[[noreturn]] void fail_outside(const Axis& axis, double label, Element element, std::string_view name) {
  if (is_missing(label))
    throw Error("an index of `{}` is missing", name).hint("drop_missing(table) drops the rows with gaps");
  if ((element == Element::text) != axis.is_text()) {
    throw Error("`{}` is indexed by {}, so {} is not one of its indexes", name, axis.describe(),
                written(label, element));
  }
  if (!axis.is_text() && !whole_number(label))
    throw Error("an index of `{}` must be a whole number, but it is {}", name, written(label));
  throw NoSuchIndex(Diagnostic{
      fmt::format("`{}` has no index {}: it is indexed by {}", name, written(label, element), axis.describe()),
      hint_for_index(axis, label, name)});
}

std::uint32_t position_of(const Axis& axis, double label, Element element, std::string_view name) {
  const auto position =
      (element == Element::text) == axis.is_text() && !is_missing(label) ? axis.position(label) : std::nullopt;
  if (!position) fail_outside(axis, label, element, name);
  return *position;
}

// An index that may fall outside gives NaN there, and so density 0.
Expr unknown_positions(const Axis& axis, const Array& labels, std::string_view name) {
  const Range range = labels.data.range();
  const auto length = static_cast<double>(axis.length());
  if ((labels.element == Element::text) != axis.is_text()) {
    throw Error("`{}` is indexed by {}, but this index is {}", name, axis.describe(), Value(labels).describe());
  }
  if (axis.is_plain()) {
    if (range.whole && range.low == 0 && range.high <= length) {
      throw Error("this index of `{}` can be 0, but `{}` is indexed by {}", name, name, axis.describe())
          .hint("indexes start at 1: add 1 to it");
    }
    if (range.whole && range.low >= 1 && range.high <= length) return labels.data - 1;
    const Expr inside = both(less_equal(1, labels.data), less_equal(labels.data, length));
    return select(range.whole ? inside : both(inside, equal(floor(labels.data), labels.data)), labels.data - 1,
                  not_a_number);
  }
  const std::size_t n = labels.data.size();
  const Expr matches = equal(repeat_each(labels.data, axis.length()), tile(Expr(axis.labels()), n));
  const Expr from_one = reduce(Op::max, matches * tile(Expr(Axis(axis.length()).labels()), n), n);
  return select(less(0, from_one), from_one - 1, not_a_number);
}

// What one subscript takes from its axes: flat positions within them, in the shape that they add to the result.
struct Choice {
  Expr positions;
  Shape shape;
  std::size_t extent = 1;  // of the axes that it uses up
  std::size_t axes = 1;
  bool pairs = false;
};

Choice masked(std::span<const Axis> axes, const Array& mask, std::string_view name) {
  if (!mask.data.known())
    throw NeedsKnownValue(Diagnostic{"a mask must be known: no length may depend on an unknown",
                                     "multiply by the condition instead, as in sum(x * (x > 0))"});
  const Shape covered(axes.begin(), axes.begin() + std::min(std::ssize(axes), std::ssize(mask.shape)));
  if (mask.shape.empty() || mask.shape.size() > axes.size() || size_of(covered) != mask.data.size()) {
    throw Error("the mask has {}, but `{}` has {}", describe(mask.shape), name,
                describe(Shape(axes.begin(), axes.end())));
  }
  const Expr flags = stretch(mask.data, mask.shape, covered);
  std::vector<double> kept;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (is_missing(flags.value(i))) {
      throw Error("the mask is missing in row {}", i + 1)
          .hint("drop_missing(table, [\"x\"]) drops the rows where x is missing");
    }
    if (flags.value(i) != 0) kept.push_back(static_cast<double>(i));
  }
  const Axis axis = (axes[0].identity ? axes[0] : mask.shape[0]).resized(kept.size());
  return {Expr(std::move(kept)), {axis}, size_of(covered), covered.size()};
}

Choice choice_of(std::span<const Axis> axes, const Subscript& subscript, std::string_view name) {
  const Axis& axis = axes[0];
  if (!subscript.value) return {Expr(Axis(axis.length()).labels()) - 1, {axis}, axis.length()};
  Array labels = subscript.value->array("an index");
  if (labels.element == Element::boolean) return masked(axes, labels, name);
  if (labels.why_text && !axis.is_text()) throw Error(*labels.why_text);
  const bool pairs = !subscript.is_slice && !labels.shape.empty();
  if (!labels.data.known()) return {unknown_positions(axis, labels, name), labels.shape, axis.length(), 1, pairs};
  std::vector<double> positions = labels.data->values;
  for (double& position : positions) position = position_of(axis, position, labels.element, name);
  return {Expr(std::move(positions)), labels.shape, axis.length(), 1, pairs};
}

// Of each of the first offsets with each of the second.
Expr all_sums(const Expr& first, const Expr& second) {
  limits::check_array_size(static_cast<double>(first.size()) * static_cast<double>(second.size()));
  if (first.size() == 1 || second.size() == 1) return first + second;
  return repeat_each(first, second.size()) + tile(second, first.size());
}

// Known offsets, which have been checked, go straight into an index.
Expr pick_at_all_sums(const Expr& x, const Expr& first, const Expr& second) {
  const auto is_plain = [](const Expr& offsets) { return offsets.known() && !offsets->holds_nan; };
  if (!is_plain(first) || !is_plain(second)) return pick(x, all_sums(first, second));
  limits::check_array_size(static_cast<double>(first.size()) * static_cast<double>(second.size()));
  Index index(first.size() * second.size());
  for (auto next = index.begin(); const double a : first.values()) {
    for (const double b : second.values()) *next++ = static_cast<std::uint32_t>(a + b);
  }
  return gather(x, std::move(index));
}

// Arrays of indexes pair up, and their common shape stands where the first of them does.
Array gathered(const Array& array, std::vector<Choice> choices, std::size_t used_axes) {
  if (choices.size() == 1 && used_axes == array.shape.size() && choices[0].positions.known())
    return {pick(array.data, choices[0].positions), std::move(choices[0].shape), array.element, array.why_text};
  Shape paired, shape;
  for (const Choice& choice : choices) paired = choice.pairs ? broadcast_shapes(paired, choice.shape) : paired;
  const Shape trailing(array.shape.begin() + static_cast<std::ptrdiff_t>(used_axes), array.shape.end());
  const std::size_t width = size_of(trailing);
  std::size_t stride = array.data.size();
  Expr paired_offsets = 0.0;
  for (Choice& choice : choices) {
    stride /= std::max<std::size_t>(choice.extent, 1);
    choice.positions = choice.positions * static_cast<double>(stride);
    if (choice.pairs) paired_offsets = paired_offsets + stretch(choice.positions, choice.shape, paired);
  }
  Expr offsets = 0.0, last = 0.0;
  const auto cross = [&](const Expr& more, const Shape& axes) {
    offsets = all_sums(offsets, std::exchange(last, more));
    shape.insert(shape.end(), axes.begin(), axes.end());
  };
  bool placed = false;
  for (const Choice& choice : choices) {
    if (!choice.pairs) cross(choice.positions, choice.shape);
    if (choice.pairs && !std::exchange(placed, true)) cross(broadcast(paired_offsets, size_of(paired)), paired);
  }
  if (!trailing.empty()) cross(Expr(Axis(width).labels()) - 1, trailing);
  check_axis_count(shape.size());
  return {pick_at_all_sums(array.data, offsets, last), std::move(shape), array.element, array.why_text};
}

// Known single indexes need no arrays of positions.
std::optional<Value> single_row(const Array& array, std::span<const Subscript> subscripts, std::string_view name) {
  std::size_t position = 0;
  for (std::size_t k = 0; k < subscripts.size(); ++k) {
    const Scalar* label = subscripts[k].value ? subscripts[k].value->scalar() : nullptr;
    if (!label || label->element == Element::boolean) return std::nullopt;
    position = position * array.shape[k].length() + position_of(array.shape[k], label->value, label->element, name);
  }
  if (subscripts.size() == array.shape.size() && is_just_numbers(array.data) && !array.why_text) {
    return Scalar{array.data.value(position), array.element};
  }
  const Shape trailing(array.shape.begin() + std::ssize(subscripts), array.shape.end());
  return Array{slice(array.data, position * size_of(trailing), size_of(trailing)), trailing, array.element,
               array.why_text};
}

// As a table is, once it has been computed with. A name then still takes a column.
bool names_only_columns(const Array& array) {
  return array.shape.size() == 2 && !array.shape[0].is_text() && array.shape[1].is_text();
}

Value indexed_array(const Array& array, std::span<const Subscript> subscripts, std::string_view name) {
  const std::optional<Value>& first = subscripts[0].value;
  if (subscripts.size() == 1 && names_only_columns(array) && first && first->array("an index").element == Element::text)
    return indexed_array(transposed(array), subscripts, name);
  if (is_bare_empty(array.shape) && subscripts.size() > 1 && (!first || first->array("an index").data.size() == 0))
    return array;
  const auto too_many = [&] {
    if (array.shape.empty()) return Error("`{}` is a single value, so it takes no index", name);
    return Error("`{}` has {}, so it takes at most {} ind{}", name, describe(array.shape), array.shape.size(),
                 array.shape.size() == 1 ? "ex" : "exes");
  };
  if (subscripts.size() > array.shape.size()) throw too_many();
  if (auto row = single_row(array, subscripts, name)) return std::move(*row);
  std::vector<Choice> choices;
  std::size_t used = 0;
  for (const Subscript& subscript : subscripts) {
    if (used >= array.shape.size()) throw too_many();
    used += choices.emplace_back(choice_of(std::span(array.shape).subspan(used), subscript, name)).axes;
  }
  return gathered(array, std::move(choices), used);
}

Value table_rows(const Record& table, const Subscript& subscript, std::string_view name) {
  Record kept = table;
  const auto rows_kept = [&] {
    const auto readable = std::ranges::find_if(table.values, [](const Value& column) { return column.boxed_array(); });
    const Value column =
        readable != table.values.end() ? *readable : Value::vector(Axis(table.rows().value_or(0)).labels());
    return indexed(column, {&subscript, 1}, name).array("").data.size();
  };
  for (Value& column : kept.values) {
    const auto* fault = column.object<Fault>();
    column =
        fault ? Value(std::make_shared<Fault>(fault->diagnostic, rows_kept())) : indexed(column, {&subscript, 1}, name);
  }
  return kept;
}

Value indexed_record(const Value& value, std::span<const Subscript> subscripts, std::string_view name) {
  const Record& record = *value.record();
  const std::optional<Value>& first = subscripts[0].value;
  const auto then_rest = [&](const Value& taken) {
    return subscripts.size() == 1 ? taken : indexed(taken, subscripts.subspan(1), name);
  };
  if (first && first->scalar() && first->scalar()->element == Element::text)
    return then_rest(record.at(first->string("")));
  const Element by = first ? first->array("an index").element : Element::number;
  // The cells of a JSON table may be lists and records.
  if (!(record.rows() || record.by_rows) || (by == Element::text && !first->known()))
    return indexed_array(Value(Record{record.names, record.values}).array(fmt::format("`{}`", name)), subscripts, name);
  if (by != Element::text) return then_rest(table_rows(record, subscripts[0], name));
  Record columns{.from_file = record.from_file, .by_rows = record.by_rows};
  const Array wanted = first->array("");
  for (const double code : wanted.data.values()) columns.add(text_of(code), record.at(text_of(code)));
  return then_rest(columns);
}

Value indexed_list(const List& list, std::span<const Subscript> subscripts, std::string_view name) {
  const Array numbers{Expr(Axis(list.items.size()).labels()) - 1, {list.axis}};
  const Array taken = indexed_array(numbers, subscripts.first(1), name).array("");
  if (!taken.data.known()) {
    throw NeedsKnownValue(Diagnostic{fmt::format("an index of the list `{}` must be known", name),
                                     "to choose a distribution at random, write a Mixture"});
  }
  std::vector<Value> items;
  for (const double position : taken.data.values()) items.push_back(list.items[static_cast<std::size_t>(position)]);
  const Value result = taken.shape.empty() ? items[0] : Value(std::make_shared<List>(std::move(items)));
  return subscripts.size() == 1 ? result : indexed(result, subscripts.subspan(1), name);
}

}  // namespace

Value indexed(const Value& value, std::span<const Subscript> subscripts, std::string_view name) {
  if (const Array* array = value.boxed_array()) return indexed_array(*array, subscripts, name);
  if (value.record()) return indexed_record(value, subscripts, name);
  if (const auto* list = value.object<List>()) return indexed_list(*list, subscripts, name);
  if (value.object()) throw Error("`{}` is {}, so it takes no index", name, value.describe());
  return indexed_array(value.array(""), subscripts, name);
}

Value field_of(const Value& value, std::string_view field, std::string_view name) {
  if (value.record()) return value.record()->at(field);
  if (const Object* object = value.object()) {
    if (auto found = object->field(field)) return std::move(*found);
    const std::vector<std::string> names = object->field_names();
    Error error("`{}` is {} with no `{}`", name, object->describe(), field);
    if (const auto near = nearest_name(field, names)) throw std::move(error).hint("did you mean `{}`?", *near);
    throw names.empty() ? error : std::move(error).hint("it has {}", listed(names));
  }
  const Array array = value.array("");
  if ((!array.shape.empty() && array.shape[0].is_text()) || names_only_columns(array))
    return indexed(value, std::array{Subscript{Value::text(field)}}, name);
  Error error("`{}` is {}, so it has no field `{}`", name, value.describe(), field);
  throw value.known() ? std::move(error).hint("functions are called as {}({})", field, name)
                      : std::move(error).hint("its distribution has: write posterior({}).{}", name, field);
}

Array with_elements(Array array, const Array& labels, const Array& rows) {
  const Array own{Expr(Axis(array.data.size()).labels()) - 1, array.shape};
  const Array places = indexed(own, std::array{Subscript{labels}}, "").array("");
  if (!same_lengths(places.shape, rows.shape) || array.element != rows.element) throw Error("these rows do not fit");
  Index order = consecutive(array.data.size());
  for (std::size_t i = 0; i < places.data.size(); ++i)
    order[static_cast<std::size_t>(places.data.value(i))] = order.size() + i;
  array.data = gather(concat({array.data, stretch(rows.data, rows.shape, places.shape)}), std::move(order));
  return array;
}

Value with_field(const Value& record, std::string_view field, Value value) {
  if (!record.record()) throw Error("only a record has fields to assign, but this is {}", record.describe());
  Record changed = *record.record();
  changed.values[&record.record()->at(field) - record.record()->values.data()] = std::move(value);
  return changed;
}

}  // namespace bmod
