#include "stdlib/functions/grouping.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/limits.hpp"
#include "lang/base/text.hpp"
#include "lang/values/levels.hpp"
#include "stdlib/functions/operands.hpp"

namespace bmod {
namespace {

Expr laid_over(const Bound& call, std::string_view parameter, const Array& values, const Shape& shape) try {
  refuse_missing(values, call.what(parameter));
  return broadcast(stretch(values.data, values.shape, shape), size_of(shape));
} catch (Error& error) {
  throw std::move(error).at(call.find(parameter)->span);
}

}  // namespace

Axis axis_of_levels(std::vector<double> values, Element element) {
  if (std::ranges::all_of(values, [](double x) { return is_whole(x); }))
    return Axis::of_levels(std::move(values), element);
  for (double& value : values) value = code_of(fmt::format("{}", value));
  return {std::move(values), Element::text};
}

std::pair<Index, Axis> grouped_by(const Array& by) {
  std::unordered_map<double, std::uint32_t> positions;
  std::vector<double> levels;
  for (const double label : by.data.values()) {
    if (positions.emplace(label, 0).second) levels.push_back(label);
  }
  sort_as_in(by, levels);
  for (std::uint32_t k = 0; k < levels.size(); ++k) positions[levels[k]] = k;
  Index group_of(by.data.size());
  std::ranges::transform(by.data.values(), group_of.begin(), [&](double label) { return positions[label]; });
  return {std::move(group_of), axis_of_levels(std::move(levels), by.element)};
}

Groups::Groups(const Bound& call) : weights(1.0) {
  if (call.has("per") || !call.rest().empty())
    throw Error("`by` and `weights` of `{}` go with one array, and without `per`", call.callee());
  const Array x = complete_numbers(call, "x");
  data = x.data;
  group_of.resize(data.size());
  if (call.has("weights")) weights = laid_over(call, "weights", call.numbers("weights"), x.shape);
  if (!std::ranges::all_of(weights.values(), [](double w) { return w >= 0 && w < infinity; }))
    throw argument_error(call, "weights", "must be finite, and 0 or more");
  if (!call.has("by")) return;
  require_known(call, "by");
  const Array by = call.array("by");
  if (by.shape.size() > x.shape.size())
    throw Error("{} must be one label for each element", call.what("by"))
        .hint("for several groupings, write by=interaction(a, b)")
        .at(call.find("by")->span);
  const Expr labels = laid_over(call, "by", by, x.shape);
  if (has_nan(labels)) throw argument_error(call, "by", "holds nan, which has no order");
  std::tie(group_of, shape.emplace_back()) = grouped_by({labels, {}, by.element, by.why_text});
}

Expr Groups::total_of(const Expr& values) const {
  const Expr weighted = broadcast(weights.known() ? times_or_zero(weights, values) : weights * values, data.size());
  return shape.empty() ? sum(weighted) : scatter_add(weighted, group_of, size_of(shape));
}

Expr Groups::mean() const { return total_of(data) / total_of(1.0); }

Expr Groups::variance() const {
  const Expr count = total_of(1.0);
  if (count.known() && !weights.range().whole && !both(less(0, count), less(count, 1 + 1e-6)).is_all(0)) {
    throw Error("the weights of a variance count elements, so they must add up to more than 1")
        .hint("for shares w that add up to 1, write sum(w * (x - sum(w * x))^2)");
  }
  return total_of(square(data - gather(mean(), group_of))) / max(count - 1, 0);
}

Expr Groups::sd() const { return sqrt(variance()); }

Value Groups::each(const Bound& call, Value (*reduce)(const Bound&)) const {
  if (!weights.known() || !std::ranges::all_of(weights.values(), [](double w) { return w == std::floor(w); }))
    throw argument_error(call, "weights", "must be known whole numbers, which count each element so many times");
  limits::check_array_size(sum(weights).value());
  if (size_of(shape) == 0) return Array{Expr(std::vector<double>()), shape};
  std::vector<Index> members(size_of(shape));
  for (std::uint32_t i = 0; i < group_of.size(); ++i)
    members[group_of[i]].insert(members[group_of[i]].end(), static_cast<std::size_t>(weights.value(i)), i);
  const std::string signature = fmt::format("{}(x, q=)", call.callee());
  std::vector<Array> results;
  for (const Index& own : members) {
    Arguments arguments{Array{gather(data, own), {Axis(own.size())}}};
    if (call.has("q")) arguments.list.push_back(*call.find("q"));
    results.push_back(reduce(arguments.bind(signature)).array(""));
  }
  return shape.empty() ? results[0] : stack(results, shape[0]);
}

}  // namespace bmod
