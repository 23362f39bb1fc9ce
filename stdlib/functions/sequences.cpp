// Functions that take an array to another like it: running sums, orders and rescalings.
#include <algorithm>
#include <array>

#include "stdlib/functions/grouping.hpp"
#include "stdlib/functions/operands.hpp"
#include "stdlib/functions/order.hpp"
#include "stdlib/functions/runs.hpp"
#include "stdlib/functions/sections.hpp"

namespace bmod {
namespace {

// The runs along the last axis.
struct Rows {
  Rows(const Bound& call, const Array& x) {
    if (x.shape.empty()) throw wrong_argument(call, "x", "an array");
    width = x.shape.back().length();
    count = width == 0 ? 0 : x.data.size() / width;
  }
  std::size_t count, width;
};

Value running_sum(const Bound& call) {
  const Array x = complete_numbers(call, "x");
  return Array{cumsum(x.data, Rows(call, x).count), x.shape};
}

Value differences(const Bound& call) {
  Array x = call.numbers("x");
  const Rows rows(call, x);
  Index earlier, later;
  for (std::size_t i = 0; i < x.data.size(); ++i) {
    if (i % rows.width == 0) continue;
    earlier.push_back(i - 1);
    later.push_back(i);
  }
  x.shape.back() = x.shape.back().resized(std::max<std::size_t>(rows.width, 1) - 1);
  return Array{gather(x.data, std::move(later)) - gather(x.data, std::move(earlier)), x.shape};
}

Value sorted_texts(const Bound& call, const Array& x) {
  if (x.shape.size() != 1) throw wrong_argument(call, "x", "numbers, or a vector of texts");
  require_known(call, "x");
  Index order = consecutive(x.data.size());
  const Index group_of = grouped_by(x).first;
  std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return group_of[i]; });
  return rows_of(x, order);
}

Value sorted(const Bound& call) {
  Array x = call.array("x");
  const Rows rows(call, x);
  refuse_missing(x, call.what("x"), call.find("x")->span);
  if (x.element == Element::text) return sorted_texts(call, x);
  const Expr order = sorted_positions(x.data, rows.count, rows.width, Direction::increasing);
  if (order.known() && has_nan(order)) throw argument_error(call, "x", "holds nan, which has no order");
  if (order.known() && x.shape.size() == 1) return rows_of(x, Index(order.values().begin(), order.values().end()));
  x.shape.back() = x.shape.back().resized(rows.width);
  return Array{pick(x.data, order), x.shape, x.element};
}

Value reversed(const Bound& call) {
  const Array x = call.array("x");
  if (x.shape.empty()) throw wrong_argument(call, "x", "an array");
  Index order = consecutive(x.shape[0].length());
  std::ranges::reverse(order);
  return rows_of(x, order);
}

Value softmax(const Bound& call) {
  const Array x = complete_numbers(call, "x");
  const Rows rows(call, x);
  return Array{exp(x.data - repeat_each(logsumexp(x.data, rows.count), rows.width)), x.shape};
}

// Rounding in the mean can leave a constant column with a tiny sd, so its ends are compared.
void require_spread(const Runs& columns) {
  if (columns.width < 2) throw Error("`standardize` needs at least two rows, but it is given {}", columns.width);
  if (!columns.data.known()) return;
  const Expr low = columns.reduced(Op::min), high = columns.reduced(Op::max);
  for (std::size_t j = 0; j < columns.count; ++j) {
    if (low.value(j) != high.value(j)) continue;
    throw Error("`standardize` cannot scale {}: every value is {}",
                columns.kept.empty() ? "this" : "the column " + subscript(columns.kept, j), written(low.value(j)));
  }
}

Value standardize_like(const Value& x, const Value& fitted) {
  if (is_table(fitted) && x.record()) {
    Record scaled{.from_file = x.record()->from_file, .by_rows = fitted.record()->by_rows};
    for (const std::string& name : fitted.record()->names) {
      scaled.add(name, standardize_like(x.record()->at(name), fitted.record()->at(name)));
    }
    return scaled;
  }
  constexpr std::string_view what = "`x` of `standardize`";
  const Array sample = fitted.numbers(what);
  if (sample.shape.size() > 2) throw Error("{} must be a vector or a matrix, but it is {}", what, fitted.describe());
  refuse_missing(sample, what);
  const Runs columns = sample.shape.size() == 2 ? Runs(sample, 1) : Runs(sample);
  require_spread(columns);
  return elementwise(
      std::array{x.numbers(what), columns.result(columns.mean()), columns.result(sqrt(columns.variance()))},
      [](const std::vector<Expr>& v) { return (v[0] - v[1]) / v[2]; });
}

Value standardize_given(const Bound& call, const Bound& fitted) {
  try {
    return standardize_like(call["x"], fitted["x"]);
  } catch (Error& error) {
    throw std::move(error).at(call.find("x")->span);
  }
}

Value standardize(const Bound& call) { return standardize_given(call, call); }

Value approximately_equal(const Bound& call) {
  const double tolerance = call.number("tolerance", 1e-9);
  if (!(tolerance >= 0)) throw wrong_argument(call, "tolerance", "0 or more");
  const Array close =
      elementwise(std::array{complete_numbers(call, "a"), complete_numbers(call, "b")}, [&](const auto& x) {
        const Expr gap = abs(x[0] - x[1]), scale = max(1, max(abs(x[0]), abs(x[1])));
        return either(equal(x[0], x[1]), both(less_equal(gap, tolerance * scale), less(gap, infinity)));
      });
  return Array{close.data.size() == 0 ? 1.0 : reduce(Op::min, close.data), {}, Element::boolean};
}

constexpr std::array sequence_builtins{
    Builtin{.signature = "cumsum(x)",
            .kind = "Arrays",
            .help = "Running sums, along each row.",
            .example = "cumsum([1, 2, 3])",
            .call = running_sum,
            .accumulates = true},
    Builtin{"diff(x)", "Arrays", "Each element less the one before it, along each row.", "diff([1, 4, 9])",
            differences},
    Builtin{"sort(x)", "Arrays", "In increasing order, along each row. A known vector keeps its text labels.",
            "sort([3, 1, 2])", sorted},
    Builtin{"reverse(x)", "Arrays", "The elements, or the rows, from last to first.", "reverse(1..3)", reversed},
    Builtin{"softmax(x)", "Arrays", "exp(x), scaled so that each row sums to 1.", "softmax([0, 1, 2])", softmax},
    Builtin{"standardize(x)",
            "Arrays",
            "Each column less its mean, over its sd (with n - 1).",
            "standardize([1, 2, 6])",
            standardize,
            {},
            {},
            false,
            Builtin::Reads::numbers,
            standardize_given},
    Builtin{"approx(a, b, tolerance=1e-9)", "Arrays",
            "Whether all elements agree within the tolerance, which is relative for those above 1 in size.",
            "approx(0.1 + 0.2, 0.3)", approximately_equal},
};

}  // namespace

std::span<const Builtin> sequence_functions() { return sequence_builtins; }

}  // namespace bmod
