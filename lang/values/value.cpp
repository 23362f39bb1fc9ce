#include "lang/values/value.hpp"

#include <algorithm>

#include "lang/base/limits.hpp"
#include "lang/base/spelling.hpp"
#include "lang/base/text.hpp"
#include "lang/graph/known_logs.hpp"
#include "lang/graph/math.hpp"

namespace bmod {
namespace {

class NativeFunction : public Function {
 public:
  NativeFunction(std::function<Value(const Arguments&)> body, std::optional<Key> key)
      : body_(std::move(body)), key_(key) {}
  Key key() const override { return key_.value_or(Function::key()); }
  Value call(const Arguments& arguments) const override { return body_(arguments); }

 private:
  std::function<Value(const Arguments&)> body_;
  std::optional<Key> key_;
};

std::optional<std::size_t> field_position(const Record& record, std::string_view name) {
  const auto exact = std::find(record.names.begin(), record.names.end(), name);
  if (exact != record.names.end()) return exact - record.names.begin();
  const std::string wanted = letters_and_digits(name);
  if (!record.from_file || wanted.empty()) return std::nullopt;
  std::optional<std::size_t> found;
  for (std::size_t k = 0; k < record.names.size(); ++k) {
    if (letters_and_digits(record.names[k]) != wanted) continue;
    if (found) {
      throw Error("`{}` could be the column \"{}\" or \"{}\"", name, record.names[*found], record.names[k])
          .hint("write its name exactly, as in d[\"{}\"]", record.names[k]);
    }
    found = k;
  }
  return found;
}

const Value& usable(const Value& field) {
  if (const auto* fault = field.object<Fault>()) throw Error(fault->diagnostic);
  return field;
}

Error wrong_kind(std::string_view what, std::string_view wanted, const Value& value) {
  return Error("{} must be {}, but it is {}", what, wanted, value.describe());
}

Scalar known_scalar(const Value& value, std::string_view what, std::string_view wanted) {
  if (const Scalar* scalar = value.scalar()) {
    if (is_missing(scalar->value)) throw wrong_kind(what, wanted, value);
    return *scalar;
  }
  const Array* array = value.boxed_array();
  if (!array || !array->shape.empty()) throw wrong_kind(what, wanted, value);
  if (!array->data.known()) throw Error("{} must be known, but it depends on an unknown", what);
  return {array->data.value(), array->element};
}

Array stacked_fields(const Record& record, std::size_t first, std::string_view what) {
  std::vector<Array> fields;
  std::vector<double> labels;
  for (std::size_t k = first; k < record.names.size(); ++k) {
    fields.push_back(record.values[k].array(fmt::format("the field `{}` of {}", record.names[k], what)));
    labels.push_back(code_of(record.names[k]));
  }
  return stack(fields, Axis(std::move(labels), Element::text));
}

// The first column, if it labels the rows: as R, pandas and bmod write them, or with the names of the other columns.
std::optional<Axis> row_labels(const Record& table) {
  const Array* first = table.values[0].boxed_array();
  if (table.names.size() < 2 || !first || first->element != Element::text || !first->data.known()) return std::nullopt;
  std::vector<double> sorted = first->data->values;
  if (std::ranges::any_of(sorted, is_missing)) return std::nullopt;
  std::ranges::sort(sorted);
  const auto names_a_column = [&](double code) { return std::ranges::count(table.names, text_of(code)) > 0; };
  const bool are_labels =
      table.names[0] == "rowname" || table.names[0] == "index" || std::ranges::all_of(sorted, names_a_column);
  if (!are_labels || std::ranges::adjacent_find(sorted) != sorted.end()) return std::nullopt;
  return Axis(first->data->values, Element::text);
}

Array matrix_of_table(const Record& table, std::string_view what) {
  const std::optional<Axis> labels = row_labels(table);
  Array matrix = transposed(stacked_fields(table, labels ? 1 : 0, what));
  if (labels) matrix.shape[0] = *labels;
  return matrix;
}

}  // namespace

void Bulk::add(const Value& held) {
  const Bulk inner = held.bulk();
  depth = std::max(depth, inner.depth + 1);
  values += inner.values;
  if (depth > limits::call_depth)
    throw Error("records, lists and functions hold one another more than {} deep, which is the limit",
                limits::call_depth);
  if (values > limits::array_elements) throw Error("this would hold more than 10^9 values, which is the limit");
}

void Record::add(std::string name, Value value) {
  names.push_back(std::move(name));
  values.push_back(std::move(value));
}

const Value* Record::find(std::string_view name) const {
  const auto position = field_position(*this, name);
  return position ? &usable(values[*position]) : nullptr;
}

const Value& Record::at(std::string_view name) const {
  if (const Value* value = find(name)) return *value;
  const std::string_view kind = rows() ? "column" : "field";
  Error error("there is no {} `{}`", kind, name);
  if (const auto near = nearest_name(name, names)) throw std::move(error).hint("did you mean `{}`?", *near);
  throw names.empty() ? error : std::move(error).hint("the {}s are {}", kind, listed(names));
}

std::optional<std::size_t> Record::rows() const {
  std::optional<std::size_t> rows;
  for (const Value& value : values) {
    const auto* fault = value.object<Fault>();
    const Array* column = value.boxed_array();
    if (!fault && (!column || column->shape.size() != 1)) return std::nullopt;
    const std::size_t length = fault ? fault->rows : column->shape[0].length();
    if (rows.value_or(length) != length) return std::nullopt;
    rows = length;
  }
  return rows;
}

std::optional<Value> Object::field(std::string_view /*name*/) const { return std::nullopt; }

Value::Value(Array array) {
  if (array.shape.empty() && is_just_numbers(array.data) && !array.why_text) {
    scalar_ = {array.data.value(), array.element};
  } else {
    holds_ = Holds::array;
    held_ = std::make_shared<const Array>(std::move(array));
  }
}

Value::Value(Record record) : holds_(Holds::record) {
  record.bulk = {};
  for (const Value& field : record.values) record.bulk.add(field);
  held_ = std::make_shared<const Record>(std::move(record));
}

Value Value::text(std::string_view text) { return Scalar{code_of(text), Element::text}; }

Value Value::vector(std::vector<double> values, Element element) {
  const Axis axis(values.size());
  return Array{Expr(std::move(values)), {axis}, element};
}

Value Value::texts(std::span<const std::string> texts) {
  std::vector<double> codes;
  for (const std::string& text : texts) codes.push_back(code_of(text));
  return vector(std::move(codes), Element::text);
}

Value Value::function(std::function<Value(const Arguments&)> body, std::optional<Key> key) {
  return std::make_shared<NativeFunction>(std::move(body), key);
}

Value Value::extent(double length, const Identity& identity) {
  Value value(length);
  value.held_ = identity;
  return value;
}

Identity Value::extent_of() const {
  return scalar() && held_ ? std::const_pointer_cast<AxisIdentity>(std::static_pointer_cast<const AxisIdentity>(held_))
                           : nullptr;
}

bool Value::is_same(const Value& other) const {
  if (held_ != other.held_ || !scalar()) return held_ == other.held_;
  return std::bit_cast<Key>(scalar_.value) == std::bit_cast<Key>(other.scalar_.value) &&
         scalar_.element == other.scalar_.element;
}

Axis Value::axis(std::string_view what) const {
  Axis made(count(what));
  made.identity = extent_of();
  return made;
}

bool Value::is_array_like() const {
  if (!record()) return scalar() || boxed_array();
  try {
    array("");
    return true;
  } catch (const Error&) {
    return false;
  }
}

Array Value::array(std::string_view what) const {
  if (const Scalar* single = scalar()) return {single->value, {}, single->element};
  if (const Array* boxed = boxed_array()) return *boxed;
  if (!record()) throw wrong_kind(what, "a number or an array", usable(*this));
  return record()->by_rows && record()->rows() ? matrix_of_table(*record(), what) : stacked_fields(*record(), 0, what);
}

Array Value::numbers(std::string_view what) const {
  Array result = array(what);
  if (result.element != Element::text) return result;
  if (result.why_text) throw Error(*result.why_text);
  if (!all_missing(result.data)) throw wrong_kind(what, result.shape.empty() ? "a number" : "numbers", *this);
  result.element = Element::number;
  return result;
}

double Value::number(std::string_view what) const {
  const Scalar single = known_scalar(*this, what, "a single number");
  return single.element == Element::text ? numbers(what).data.value() : single.value;
}

std::size_t Value::count(std::string_view what) const {
  const auto whole = whole_number(number(what));
  if (!whole || *whole < 0) throw wrong_kind(what, "a whole number, 0 or more", *this);
  return *whole;
}

bool Value::truth(std::string_view what) const {
  const Scalar single = known_scalar(*this, what, "true or false");
  if (single.element == Element::text || (single.value != 0 && single.value != 1)) {
    throw wrong_kind(what, "true or false", *this);
  }
  return single.value != 0;
}

std::string Value::string(std::string_view what) const {
  const Scalar single = known_scalar(*this, what, "a text");
  if (single.element != Element::text) throw wrong_kind(what, "a text in quotes", *this);
  return text_of(single.value);
}

Bulk Value::bulk() const {
  if (const Object* other = held<Object>(Holds::object)) return other->bulk;
  return record() ? record()->bulk : Bulk();
}

bool Value::known() const {
  if (const Array* boxed = boxed_array()) return boxed->data.known();
  return !record() || std::all_of(record()->values.begin(), record()->values.end(), std::mem_fn(&Value::known));
}

std::string Value::describe() const {
  if (record()) return record()->rows() ? "a table" : "a record";
  if (object()) return object()->describe();
  const Array held = array("");
  const bool is_text = held.element == Element::text;
  if (!held.shape.empty()) {
    return fmt::format("an array of {}{}", is_text ? "texts, of " : "", bmod::describe(held.shape));
  }
  if (!held.data.known()) return is_text ? "an unknown text" : "an unknown";
  const std::string shown = written(held.data.value(), held.element);
  if (held.element == Element::boolean || is_missing(held.data.value())) return shown;
  return (is_text ? "the text " : "the number ") + shown;
}

bool all_missing(const Expr& data) { return data.known() && std::ranges::all_of(data.values(), is_missing); }

Array transposed(const Array& matrix) {
  const Axis &rows = matrix.shape[0], &columns = matrix.shape[1];
  return {transpose(matrix.data, rows.length(), columns.length()), {columns, rows}, matrix.element, matrix.why_text};
}

Array elementwise(std::span<const Array> arrays, const std::function<Expr(std::vector<Expr>)>& formula,
                  Element element) {
  Shape shape;
  for (const Array& array : arrays) shape = broadcast_shapes(shape, array.shape);
  std::vector<Expr> args;
  for (const Array& array : arrays) args.push_back(stretch(array.data, array.shape, shape));
  Expr data = broadcast(formula(std::move(args)), size_of(shape));
  return {std::move(data), std::move(shape), element};
}

Array stack(std::span<const Array> rows, Axis axis) {
  if (rows.empty()) return {Expr(std::vector<double>()), {std::move(axis)}};
  const Shape& inner = rows[0].shape;
  check_axis_count(inner.size() + 1);
  limits::check_array_size(static_cast<double>(rows.size()) * static_cast<double>(size_of(inner)));

  std::optional<Element> element;
  std::shared_ptr<const TextColumn> why_text;
  std::vector<Expr> pieces;
  for (const Array& row : rows) {
    if (!same_lengths(inner, row.shape)) {
      throw Error("the items of an array must have one shape, but item 1 has {} and item {} has {}", describe(inner),
                  pieces.size() + 1, describe(row.shape));
    }
    pieces.push_back(stretch(row.data, row.shape, inner));
    if (row.why_text) why_text = row.why_text;
    if (all_missing(row.data)) continue;
    if (element && (*element == Element::text) != (row.element == Element::text)) {
      if (why_text) throw Error(*why_text);
      throw Error("an array holds either numbers or texts, but item {} is not like those before it", pieces.size())
          .hint("a record, such as {{name: \"a\", size: 2}}, can hold both");
    }
    element = element.value_or(row.element) == row.element ? row.element : Element::number;
  }
  Shape shape{std::move(axis)};
  for (const Axis& kept : inner) shape.push_back(kept.stretches() ? Axis(1) : kept);
  return {concat(std::move(pieces)), std::move(shape), element.value_or(rows[0].element), why_text};
}

}  // namespace bmod
