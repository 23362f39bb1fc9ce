#include "stdlib/functions/runs.hpp"

#include <algorithm>

#include "stdlib/functions/operands.hpp"

namespace bmod {
namespace {

// The elements of x with one axis moved to the front.
Expr axis_first(const Array& x, std::size_t axis) {
  const auto position = x.shape.begin() + static_cast<std::ptrdiff_t>(axis);
  const std::size_t outer = size_of(Shape(x.shape.begin(), position)), length = position->length();
  if (outer == 1) return x.data;
  return transpose(x.data, outer, length, size_of(Shape(position + 1, x.shape.end())));
}

}  // namespace

Runs::Runs(const Array& x, std::optional<std::size_t> keep) : data(keep ? axis_first(x, *keep) : x.data) {
  for (std::size_t k = 0; k < x.shape.size(); ++k) (keep == k ? kept : within).push_back(fixed(x.shape[k]));
  count = size_of(kept);
  width = size_of(within);
}

Expr Runs::reduced(Op op) const { return reduce(op, data, count); }

Expr Runs::spread(const Expr& per_run) const { return count == 1 ? per_run : repeat_each(per_run, width); }

Expr Runs::mean() const { return reduced(Op::add) / static_cast<double>(width); }

Expr Runs::variance() const {
  return sum(square(data - spread(mean())), count) / std::max(static_cast<double>(width) - 1, 0.0);
}

}  // namespace bmod
