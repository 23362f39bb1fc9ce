#include "runtime/script/predict/replacements.hpp"

#include <algorithm>

#include "lang/base/spelling.hpp"
#include "lang/graph/math.hpp"
#include "lang/values/levels.hpp"
#include "runtime/script/machine/contents.hpp"
#include "runtime/script/machine/evaluate.hpp"

namespace bmod {
namespace {

bool has_axes(const Value& value) { return value.boxed_array() && !value.boxed_array()->shape.empty(); }

// The field of `given` that stands for field k of `fitted`. Others are of no use to the model, and are ignored.
const Value* counterpart(const Record& fitted, std::size_t k, const Record& given) {
  for (std::size_t j = 0; j < given.names.size(); ++j) {
    const bool is_alike =
        fitted.from_file && letters_and_digits(given.names[j]) == letters_and_digits(fitted.names[k]) &&
        std::ranges::count(fitted.names, given.names[j]) + std::ranges::count(given.names, fitted.names[k]) == 0;
    if (given.names[j] == fitted.names[k] || is_alike) return &given.values[j];
  }
  return given.from_file ? given.find(fitted.names[k]) : nullptr;
}

// Numbers by name, with other names, are another array altogether.
bool goes_by_fields(const Value& fitted, const Value& given) {
  if (!fitted.record() || !given.record()) return false;
  const auto is_old = [&](const std::string& name) { return std::ranges::count(fitted.record()->names, name) > 0; };
  return !std::ranges::all_of(side_of(fitted, Side::fitted).record()->values, &Value::scalar) ||
         std::ranges::all_of(given.record()->names, is_old);
}

std::optional<std::size_t> rows_given(const Array& fitted, const Value* given) {
  if (!given || !given->is_array_like()) return std::nullopt;
  const Shape shape = given->array("").shape;
  return shape.size() < fitted.shape.size() ? std::nullopt : std::optional(shape[0].length());
}

Value surveyed_value(const Value& fitted, const Value* given, const Identity& table, Prediction& prediction) {
  if (given && goes_by_fields(fitted, *given)) {
    Record record = *fitted.record();
    const Identity shared = record.rows() ? std::make_shared<AxisIdentity>() : nullptr;
    for (std::size_t k = 0; k < record.values.size(); ++k) {
      const Value* field = counterpart(record, k, *given->record());
      record.values[k] = field || shared ? surveyed_value(record.values[k], field, shared, prediction)
                                         : with_identities(record.values[k]);
    }
    return record;
  }
  const std::size_t added = prediction.rows_added;
  Value marked =
      fitted.record() && fitted.is_array_like() && given && !fitted.record()->rows() ? fitted.array("") : fitted;
  if (has_axes(marked)) {
    Array array = *marked.boxed_array();
    const std::size_t count = array.shape[0].length();
    array.shape[0].identity = prediction.rows.add_replaced(count, added > 0 ? count + added : rows_given(array, given));
    join(array.shape[0].identity, table);
    marked = array;
  } else if (const Scalar* number = marked.scalar();
             number && number->element == Element::number && whole_number(number->value)) {
    marked = Value::extent(number->value, std::make_shared<AxisIdentity>(AxisIdentity{true}));
  }
  auto sides = std::make_shared<Sides>();
  sides->values = {marked, marked, marked};
  return sides;
}

std::size_t new_length(const Axis& axis, std::size_t rows_otherwise, const Rows& rows) {
  const Rows::Replaced counts = *rows.replaced_with(axis.identity);
  return std::max(counts.given.value_or(rows_otherwise) + axis.length(), counts.fitted) - counts.fitted;
}

Array after(const Array& fitted, Array more) {
  if (fitted.element != more.element && !all_missing(more.data) &&
      (fitted.element == Element::text || more.element == Element::text))
    throw Error("the future values must be of the kind of the fitted ones");
  Shape shape = fitted.shape;
  shape[0] = more.shape[0];
  more.data = concat({fitted.data, stretch(more.data, more.shape, shape)});
  shape[0] = fitted.shape[0].resized(fitted.shape[0].length() + more.shape[0].length());
  return {more.data, std::move(shape), fitted.element, fitted.why_text};
}

Array new_rows(const Array& fitted, Array given, std::size_t rows_otherwise, const Prediction& prediction) {
  const std::size_t added = prediction.rows_added;
  if (given.shape.size() < fitted.shape.size()) {
    const std::size_t count = added > 0 ? added : new_length(fitted.shape[0], rows_otherwise, prediction.rows);
    if (given.shape.empty() && fitted.shape.size() > 1)
      given = {broadcast(given.data, fitted.data.size() / fitted.shape[0].length()),
               {fitted.shape.begin() + 1, fitted.shape.end()},
               given.element};
    given.data = tile(given.data, count);
    given.shape.insert(given.shape.begin(), Axis(count));
  }
  if (added > 0 && given.shape[0].length() != added)
    throw Error("`next` is asked for {} observations, but a covariate is given {} future values", added,
                given.shape[0].length());
  given.shape[0].identity = fitted.shape[0].identity;
  if ((!given.why_text || is_ranked(fitted)) && given.element == Element::text) given.why_text = fitted.why_text;
  return added > 0 ? after(fitted, given) : given;
}

Array blank_like(Array fitted, std::size_t rows_otherwise, const Prediction& prediction) {
  if (prediction.rows_added > 0) return new_rows(fitted, {missing, {}, fitted.element}, 0, prediction);
  for (Axis& axis : fitted.shape) {
    if (prediction.rows.are(axis.identity)) axis = axis.resized(new_length(axis, rows_otherwise, prediction.rows));
  }
  return {broadcast(missing, size_of(fitted.shape)), fitted.shape, fitted.element};
}

// The columns that the observed data are made from may be absent, since they are drawn.
bool is_drawn(const Expression& data, const Record& table, const Value& column) {
  if ((data.kind == Expression::Kind::field || data.kind == Expression::Kind::text) && table.find(data.name) == &column)
    return true;
  return std::ranges::any_of(data.operands,
                             [&](const Expression& operand) { return is_drawn(operand, table, column); });
}

}  // namespace

Replacement replacement_of(const ir::Node& argument, const DataMention& target, Frame& frame) {
  Context& context = frame.context;
  const std::string& label = argument.label();
  if (label.empty())
    throw Error("say which known value this replaces")
        .hint("write predict({}, x={})", target.name, argument.span().text());
  const Place place{target.home->owner(context.names[label]), context.names[label]};
  if (!place.home) {
    const std::string table = target.name.substr(0, target.name.find_first_of(".["));
    const Binding* data = target.home->find(context.names[table]);
    if (data && data->value.record() && data->value.record()->find(label))
      throw Error("`{}` is a column, and `predict` replaces whole names", label)
          .hint("write {}={{{}: {}}}", table, label, argument.span().text());
    const Expression name{.kind = Expression::Kind::name, .name = label, .span = argument.span()};
    throw undefined_name({.name = place.name, .source = &name}, *target.home, context, false);
  }
  const Binding& old = *place.binding();
  const Value given = side_of(evaluate(argument, frame), Side::now);
  if (old.role == Binding::Role::unknown || !(old.with_gaps || whole_of(old.value).known()) || !given.known())
    throw Error("`predict` replaces a known value with a known value, but `{}` is an unknown",
                given.known() ? label : argument.span().text());
  return {place, whole_of(old.value), without_identities(given)};
}

Replacement longer_data(const DataMention& target) {
  const ir::Node& observed = target.observations.back().step->parts[0];
  const ir::Node& root = ir::root_of(observed);
  const bool is_column = observed.code == ir::Node::Code::field && observed.operands.data() == &root;
  if (root.code != ir::Node::Code::name || !(is_column || &observed == &root))
    throw Error("`{}` is not observed whole", target.name);
  const Place place{target.home->owner(root.name), root.name};
  const Value fitted = whole_of(place.binding()->value);
  if (!is_column) return {place, fitted, missing};
  Record gaps;
  gaps.add(observed.source->name, missing);
  return {place, fitted, gaps};
}

Value with_identities(const Value& value) {
  const Identity table = value.record() && value.record()->rows() ? std::make_shared<AxisIdentity>() : nullptr;
  return with_leaves(value, [&](const Value& leaf) -> Value {
    if (!has_axes(leaf)) return leaf;
    Array array = *leaf.boxed_array();
    for (Axis& axis : array.shape) axis.identity = table ? table : std::make_shared<AxisIdentity>();
    return array;
  });
}

Value without_identities(const Value& value) {
  return with_arrays(value, [](Array array) {
    for (Axis& axis : array.shape) axis.identity = nullptr;
    return array;
  });
}

Value surveyed_replacement(const Replacement& replacement, Prediction& prediction) {
  return surveyed_value(replacement.fitted, &replacement.given, nullptr, prediction);
}

Value replaced(const Value& surveyed, const Replacement& replacement, const DataMention& target,
               std::size_t rows_otherwise, Prediction& prediction) {
  const Value& given = replacement.given;
  if (const Record* fitted = surveyed.record()) {
    Record record = *fitted;
    for (std::size_t k = 0; k < record.values.size(); ++k) {
      const auto* sides = fitted->values[k].object<Sides>();
      const Array* column = sides ? (*sides)[Side::fitted].boxed_array() : nullptr;
      if (const Value* field = counterpart(*fitted, k, *given.record())) {
        record.values[k] =
            replaced(fitted->values[k], {replacement.place, {}, *field}, target, rows_otherwise, prediction);
      } else if (!sides) {
        record.values[k] = following_data(fitted->values[k], rows_otherwise, prediction);
      } else if (column && !target.observations.empty() && is_drawn(*target.path.source, *fitted, fitted->values[k])) {
        record.values[k] = sides->with_new(blank_like(*column, rows_otherwise, prediction));
      } else {
        const Diagnostic absent{
            fmt::format("the new `{}` has no column `{}`", prediction.name_of(replacement.place), record.names[k]),
            "give every column that the prediction uses"};
        const Rows::Replaced counts = *prediction.rows.replaced_with(axes_of(surveyed)[0]);
        record.values[k] = sides->with_new(std::make_shared<Fault>(absent, counts.given.value_or(rows_otherwise)));
      }
    }
    return record;
  }
  const Sides& sides = *surveyed.object<Sides>();
  const Value& fitted = sides[Side::fitted];
  if (has_axes(fitted) && given.is_array_like())
    return sides.with_new(new_rows(*fitted.boxed_array(), given.array(""), rows_otherwise, prediction));
  if (!fitted.extent_of() || !given.scalar() || given.scalar()->element != Element::number)
    return sides.with_new(given);
  // A number of rows that is given by hand is as `len` would be.
  const Value count = Value::extent(given.scalar()->value, fitted.extent_of());
  return sides.with(fitted, prediction.rows.are(fitted.extent_of()) ? fitted : count, count);
}

Value after_fitted_rows(const Value& replaced, const Rows& rows) {
  return with_leaves(replaced, [&](const Value& leaf) -> Value {
    const auto* sides = leaf.object<Sides>();
    if (!sides) return leaf;
    const Value &fitted = (*sides)[Side::fitted], &now = (*sides)[Side::now];
    if (now.extent_of() && rows.are(now.extent_of()))
      return sides->with(fitted, fitted, Value::extent(fitted.scalar()->value + now.scalar()->value, now.extent_of()));
    if (!has_axes(fitted) || !has_axes(now) || !rows.are(axes_of(fitted)[0])) return leaf;
    return sides->with_new(after(*fitted.boxed_array(), *now.boxed_array()));
  });
}

Value following_data(const Value& surveyed, std::size_t rows_otherwise, Prediction& prediction) {
  return with_leaves(surveyed, [&](const Value& leaf) -> Value {
    Value fitted = side_of(leaf, Side::fitted);
    if (!has_axes(fitted)) return fitted;
    const std::vector<Identity> rows = prediction.rows.among(axes_of(fitted));
    const bool grows = prediction.rows_added > 0 && leaf.object<Sides>();
    if (rows.empty() && !grows) return fitted;
    if (!leaf.object<Sides>()) return leaf;
    for (const Identity& axis : rows) axis->is_replaced = true;
    const Array blank = blank_like(*fitted.boxed_array(), rows_otherwise, prediction);
    return leaf.object<Sides>()->with_new(same_lengths(blank.shape, fitted.boxed_array()->shape) ? fitted : blank);
  });
}

}  // namespace bmod
