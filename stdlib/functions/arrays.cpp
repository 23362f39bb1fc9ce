// Measuring arrays, and making them.
#include <algorithm>
#include <array>

#include "lang/base/limits.hpp"
#include "lang/values/index_set.hpp"
#include "lang/values/list.hpp"
#include "stdlib/functions/operands.hpp"
#include "stdlib/functions/sections.hpp"

namespace bmod {
namespace {

Axis first_axis(const Bound& call) {
  if (const auto* list = call["x"].object<List>()) return list->axis;
  const Array x = call.array("x");
  return x.shape.empty() ? Axis(1) : x.shape[0];
}

Value extent(const Axis& axis) { return Value::extent(static_cast<double>(axis.length()), axis.identity); }

Value length(const Bound& call) {
  const Record* record = call["x"].record();
  if (record && record->from_file && record->rows()) {
    throw argument_error(call, "x", "is a table, whose length could be its rows or its columns")
        .hint("write rows(...) or cols(...)");
  }
  return record ? Value(static_cast<double>(record->names.size())) : extent(first_axis(call));
}

Value row_count(const Bound& call) {
  // The cells of a JSON table may be lists and records.
  if (const Record* table = call["x"].record(); table && table->by_rows && !table->rows() && !table->values.empty())
    return static_cast<double>(table->values[0].scalar() ? 1 : IndexSet(table->values[0]).size());
  if (!is_table(call["x"])) return extent(first_axis(call));
  const IndexSet rows(call["x"]);
  return Value::extent(static_cast<double>(rows.size()), rows.identity());
}

Value column_count(const Bound& call) {
  const Record* table = call["x"].record();
  if (table && (table->by_rows || table->rows())) return static_cast<double>(table->names.size());
  const Array x = as_matrix(call.array("x"));
  if (x.shape.size() < 2) throw wrong_argument(call, "x", "a matrix or a table").hint("len gives a vector's length");
  return extent(x.shape[1]);
}

Value indices(const Bound& call) {
  if (const Record* record = call["x"].record()) return Value::texts(record->names);
  const Axis axis = first_axis(call);
  return Array{Expr(axis.labels()), {axis.resized(axis.length())}, axis.element()};
}

Value fill(const Bound& call) {
  const Array value = call.array("value");
  require_known(call, "n");
  Shape shape{call.axis("n")};
  for (const Argument* length : call.rest()) shape.push_back(length->value.axis("a length in `fill`"));
  double copies = 1;
  for (const Axis& axis : shape) {
    limits::check_array_size(static_cast<double>(axis.length()));
    copies *= static_cast<double>(axis.length());
  }
  for (const Axis& axis : value.shape) shape.push_back(fixed(axis));
  if (shape.size() > limits::axes) throw Error("an array may have at most {} axes", limits::axes);
  limits::check_array_size(copies * static_cast<double>(std::max<std::size_t>(value.data.size(), 1)));
  return Array{tile(value.data, static_cast<std::size_t>(copies)), std::move(shape), value.element};
}

Value linspace(const Bound& call) {
  const Array a = complete_numbers(call, "a"), b = complete_numbers(call, "b");
  if (!a.shape.empty() || !b.shape.empty()) throw wrong_argument(call, a.shape.empty() ? "b" : "a", "a single number");
  require_known(call, "n");
  const std::size_t n = call.count("n");
  limits::check_array_size(static_cast<double>(n));
  if (n < 2) return Array{broadcast(a.data, n), {call.axis("n")}};
  // The last point is b itself, which the sum might miss by rounding.
  const Expr steps(Axis(n - 1).labels());
  return Array{concat({a.data + (b.data - a.data) * (steps - 1) / static_cast<double>(n - 1), b.data}),
               {call.axis("n")}};
}

// The arguments of a function that takes any number of arrays, and their common kind of element.
struct Pieces {
  explicit Pieces(const Bound& call) : arrays{call.array("a")} {
    for (const Argument* other : call.rest()) {
      arrays.push_back(other->value.array(fmt::format("an argument of `{}`", call.callee())));
    }
    std::optional<Element> common;
    for (const Array& piece : arrays) {
      if (piece.why_text) why_text = piece.why_text;
      if (piece.data.known() && std::ranges::all_of(piece.data.values(), is_missing)) continue;
      if (common && (*common == Element::text) != (piece.element == Element::text)) {
        throw why_text ? Error(*why_text) : Error("`{}` cannot join numbers and texts", call.callee());
      }
      common = common.value_or(piece.element) == piece.element ? piece.element : Element::number;
    }
    element = common.value_or(arrays[0].element);
  }

  std::vector<Array> arrays;
  Element element;
  std::shared_ptr<const TextColumn> why_text;
};

// Labels are kept where every piece has them and none repeats.
Axis joined_axis(std::span<const Axis> axes) {
  std::size_t length = 0;
  std::vector<double> labels;
  for (const Axis& axis : axes) {
    length += axis.length();
    for (std::size_t i = 0; axis.is_text() && i < axis.length(); ++i) labels.push_back(axis.label(i));
  }
  std::vector<double> sorted = labels;
  std::ranges::sort(sorted);
  const bool labelled = length > 0 && labels.size() == length && std::ranges::adjacent_find(sorted) == sorted.end();
  Axis all = labelled ? Axis(std::move(labels), Element::text) : Axis(length);
  for (const Axis& axis : axes) {
    if (axis.identity && (!all.identity || axis.identity->is_replaced)) all.identity = axis.identity;
  }
  return all;
}

// Joins along the first axis. A piece with one axis fewer than the others is a single row.
Array joined(const Pieces& pieces, std::string_view callee, std::string_view across) {
  const Array& model = *std::ranges::max_element(pieces.arrays, {}, [](const Array& x) { return x.shape.size(); });
  Shape shape = model.shape.empty() ? Shape{1} : model.shape;
  std::vector<Axis> axes;
  std::vector<Expr> data;
  double size = 0;
  for (Array piece : pieces.arrays) {
    if (piece.shape.size() == 1 && piece.shape[0].length() == 0 && piece.shape.size() < shape.size()) continue;
    if (piece.shape.size() < shape.size()) piece.shape.insert(piece.shape.begin(), Axis(1));
    shape[0] = piece.shape[0];
    if (!same_lengths(piece.shape, shape)) {
      throw Error("the {} given to `{}` differ in length: one has {}, but others have {}", across, callee,
                  describe(Shape(piece.shape.begin() + 1, piece.shape.end())),
                  describe(Shape(shape.begin() + 1, shape.end())));
    }
    limits::check_array_size(size += static_cast<double>(piece.data.size()));
    axes.push_back(shape[0]);
    data.push_back(stretch(piece.data, piece.shape, shape));
  }
  shape[0] = joined_axis(axes);
  std::ranges::transform(shape, shape.begin(), fixed);
  return {concat(std::move(data)), std::move(shape), pieces.element, pieces.why_text};
}

Value concatenate(const Bound& call) { return joined(Pieces(call), "concat", "rows"); }

Value side_by_side(const Bound& call) {
  Pieces pieces(call);
  const auto tall = std::ranges::find_if(pieces.arrays, [](const Array& x) { return !x.shape.empty(); });
  const Axis rows = tall == pieces.arrays.end() ? Axis(1) : tall->shape[0];
  for (std::size_t k = 0; k < pieces.arrays.size(); ++k) {
    Array& piece = pieces.arrays[k];
    if (piece.shape.size() > 2) throw Error("`columns` takes vectors and matrices, not {}", describe(piece.shape));
    if (piece.shape.empty()) piece = {broadcast(piece.data, rows.length()), {rows}};
    if (piece.shape.size() == 1) {
      piece.shape.insert(piece.shape.begin(), Axis(1));
    } else if (!has_columns_first(k == 0 ? call["a"] : call.rest()[k - 1]->value)) {
      piece = transposed(piece);
    }
  }
  return transposed(joined(pieces, "columns", "columns"));
}

Value column(const Bound& call) {
  Array x = call.array("x");
  if (x.shape.size() >= limits::axes) throw Error("an array may have at most {} axes", limits::axes);
  if (!x.shape.empty()) x.shape.push_back(Axis::stretching());
  return x;
}

constexpr Builtin about_axes(std::string_view signature, std::string_view help, std::string_view example,
                             Value (*call)(const Bound&)) {
  return {.signature = signature,
          .kind = "Arrays",
          .help = help,
          .example = example,
          .call = call,
          .reads_only_axes = true};
}

constexpr std::array array_builtins{
    about_axes("len(x)", "The length of the first axis, or the number of fields.", "len([4, 5, 6])", length),
    about_axes("rows(x)", "The number of rows of a matrix or a table.", "rows(fill(0, 2, 3))", row_count),
    about_axes("cols(x)", "The number of columns of a matrix or a table.", "cols(fill(0, 2, 3))", column_count),
    about_axes("indices(x)", "The index set of the first axis, or the names of the fields.",
               "indices({tea: 2, coffee: 3})", indices),
    Builtin{"fill(value, n, ...)", "Arrays", "An array of the given lengths that repeats `value`.", "fill(7, 2, 3)",
            fill},
    Builtin{"linspace(a, b, n)", "Arrays", "n evenly spaced points from a to b.", "linspace(0, 1, 5)", linspace},
    Builtin{"concat(a, ...)", "Arrays", "Values or arrays end to end, along the first axis.", "concat(0, [1, 2])",
            concatenate},
    Builtin{"column(x)", "Arrays", "x with a last axis of length 1, which stretches across the columns of a matrix.",
            "column([1, 2]) * [1, 10, 100]", column},
    Builtin{"columns(a, ...)", "Matrices", "Vectors, matrices or tables side by side; a single value fills a column.",
            "columns(1, [4, 5, 6])", side_by_side},
};

}  // namespace

std::span<const Builtin> array_functions() { return array_builtins; }

}  // namespace bmod
