#include "stdlib/functions/operands.hpp"

#include <algorithm>
#include <cmath>

#include "lang/values/operators.hpp"

namespace bmod {
namespace {

using Flags = std::vector<bool>;  // one for each element, or empty where none is set

class MissingSearch {
 public:
  explicit MissingSearch(std::size_t budget) : budget_(budget) {}

  Flags in(const Expr& x, std::size_t depth = 0) {
    constexpr std::size_t deepest = 32;
    if (x.known()) return in_constant(x.values());
    if (budget_ == 0 || depth == deepest) return {};
    --budget_;
    Flags found;
    for (std::size_t k = 0; k < x->args.size() && passes_missing(x, k); ++k) {
      const Flags below = in(x.arg(k), depth + 1);
      if (below.empty()) continue;
      found.resize(x.size());
      carry(x, k, below, found);
    }
    return found;
  }

 private:
  static Flags in_constant(std::span<const double> values) {
    if (std::none_of(values.begin(), values.end(), is_missing)) return {};
    Flags found(values.size());
    std::transform(values.begin(), values.end(), found.begin(), is_missing);
    return found;
  }

  static bool passes_missing(const Expr& x, std::size_t k) {
    if (x.is(Op::select)) return k == 0 || x.arg(0).known();
    return x->kind == Kind::map || x->kind == Kind::special || x->kind == Kind::gather || x->kind == Kind::concat;
  }

  static void carry(const Expr& x, std::size_t k, const Flags& below, Flags& found) {
    if (x->kind == Kind::concat) {
      std::copy(below.begin(), below.end(), found.begin() + (*x->index)[k]);
      return;
    }
    for (std::size_t i = 0; i < found.size(); ++i) {
      const bool untaken = x.is(Op::select) && k > 0 && (x.arg(0).value(i) != 0) != (k == 1);
      const std::size_t source = x->kind == Kind::gather ? (*x->index)[i] : below.size() == 1 ? 0 : i;
      if (below[source] && !untaken) found[i] = true;
    }
  }

  std::size_t budget_;
};

Span span_of(const Bound& call, std::string_view parameter) {
  const Argument* argument = call.find(parameter);
  return argument ? argument->span : Span{};
}

}  // namespace

Error argument_error(const Bound& call, std::string_view parameter, std::string_view complaint) {
  return Error("{} {}", call.what(parameter), complaint).at(span_of(call, parameter));
}

Error wrong_argument(const Bound& call, std::string_view parameter, std::string_view wanted) {
  return argument_error(call, parameter, fmt::format("must be {}, but it is {}", wanted, call[parameter].describe()));
}

void require_known(const Bound& call, std::string_view parameter, std::string hint) {
  if (call[parameter].known()) return;
  throw NeedsKnownValue(Diagnostic{call.what(parameter) + " must be known, but it depends on an unknown",
                                   std::move(hint), span_of(call, parameter)});
}

Index missing_positions(const Expr& x) {
  const Flags flags = MissingSearch(32 + 4 * x->args.size()).in(x);
  Index positions;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (flags[i]) positions.push_back(i);
  }
  return positions;
}

void refuse_missing(const Array& x, std::string_view what, Span span) {
  const Index gaps = missing_positions(x.data);
  if (gaps.empty()) return;
  std::string place;
  if (x.shape.size() == 1) place = " in row " + written(x.shape[0].label(gaps[0]), x.shape[0].element());
  if (x.shape.size() > 1) place = " at " + subscript(x.shape, gaps[0]);
  if (gaps.size() > 1) place += fmt::format(", and in {} more", gaps.size() - 1);
  throw Error("{} is missing{}", span ? fmt::format("{}, `{}`,", what, span.text()) : std::string(what), place)
      .hint("leave such rows out with drop_missing(...)")
      .at(span);
}

Array complete_numbers(const Bound& call, std::string_view parameter) {
  Array x = call.numbers(parameter);
  refuse_missing(x, call.what(parameter), span_of(call, parameter));
  return x;
}

Array known_numbers(const Bound& call, std::string_view parameter) {
  require_known(call, parameter);
  return complete_numbers(call, parameter);
}

bool has_nan(const Expr& known) {
  return std::any_of(known.values().begin(), known.values().end(), [](double x) { return std::isnan(x); });
}

bool is_table(const Value& value) { return value.record() && value.record()->rows(); }

bool has_columns_first(const Value& value) { return is_table(value) && !value.record()->by_rows; }

Array as_matrix(Array x, std::size_t columns) {
  if (is_bare_empty(x.shape)) x.shape.emplace_back(columns);
  return x;
}

Axis fixed(const Axis& axis) { return axis.stretches() ? Axis(1) : axis; }

Array rows_of(const Array& x, const Index& rows) {
  Array result = x;
  result.data = take_rows(x.data, rows, size_of(Shape(x.shape.begin() + 1, x.shape.end())));
  result.shape[0] = x.shape[0].resized(rows.size());
  if (x.shape[0].is_text()) {
    std::vector<double> labels;
    for (const std::uint32_t row : rows) labels.push_back(x.shape[0].label(row));
    result.shape[0] = Axis(std::move(labels), Element::text);
    result.shape[0].identity = x.shape[0].identity;
  }
  return result;
}

Expr aligned(const Array& x, std::size_t position, const Axis& axis) {
  join(axis.identity, x.shape[position].identity);
  const bool has_texts = axis.is_text() && std::ranges::any_of(x.shape, &Axis::is_text);
  if (!has_texts && !x.shape[position].pairs_by_label(axis)) return x.data;
  Shape wanted = x.shape;
  wanted[position] = axis;
  return gather(x.data, stretch_positions(x.shape, wanted));
}

}  // namespace bmod
