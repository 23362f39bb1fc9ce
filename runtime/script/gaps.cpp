#include "runtime/script/gaps.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/script/machine/contents.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/predict/prediction.hpp"

namespace bmod {
namespace {

// A recurrence makes each statement's graph hold all the earlier ones, so what was found clean is remembered.
bool may_be_missing(const Expr& e, Context& context) {
  const auto is_new = [&](const Expr& node) { return !context.free_of_gaps.contains(node.key()); };
  const std::vector<Expr> nodes = topological({&e, 1}, is_new);
  const auto has_gap = [&](const Expr& node) {
    return node.known() && node->holds_nan && is_new(node) && std::ranges::any_of(node.values(), is_missing);
  };
  if (std::ranges::any_of(nodes, has_gap)) return true;
  for (const Expr& node : nodes) context.free_of_gaps.insert(node.key());
  return false;
}

// `missing` passes through the operations whatever the unknowns are, so any values of them will show where it goes.
Expr at_some_point(const Expr& e) {
  Substitution point;
  for (const Expr& node : unknowns_in(e))
    point.set(node, broadcast(std::clamp(1.0, node.range().low, node.range().high), node.size()));
  return point(e);
}

void mark_members(const Dist& dist, std::size_t first, std::size_t count, std::vector<bool>& marks, std::size_t total,
                  Context& context) {
  for (const DistArgument& argument : dist.args) {
    if (!may_be_missing(argument.value, context)) continue;
    const Expr values = at_some_point(argument.value);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!is_missing(values.value(i))) continue;
      marks.resize(total);
      const bool is_shared = values.size() == argument.width;
      std::fill_n(marks.begin() + static_cast<std::ptrdiff_t>(first + (is_shared ? 0 : i * count / values.size())),
                  is_shared ? count : 1, true);
    }
  }
  for (const Dist& part : dist.parts) mark_members(part, first, count, marks, total, context);
}

// Elements of a and b laid end to end. Their pieces stay apart, so that an element which is known stays known.
Expr gather_from_both(const Expr& a, const Expr& b, Index order) {
  std::vector<Expr> pieces;
  Index sources;
  std::size_t size = 0;
  for (const Expr& side : {a, b}) {
    const Expr& whole = side->kind == Kind::gather ? side.arg(0) : side;
    for (std::size_t i = 0; i < side.size(); ++i)
      sources.push_back(size + (side->kind == Kind::gather ? (*side->index)[i] : i));
    for (const Expr& piece : whole->kind == Kind::concat ? whole->args : std::vector{whole})
      size += pieces.emplace_back(piece).size();
  }
  for (std::uint32_t& position : order) position = sources[position];
  return gather(concat(std::move(pieces)), std::move(order));
}

// Each array of the data with its new side changed, in order.
Value with_data(const Value& data, const std::function<Array(Array)>& change) {
  return with_leaves(data, [&](const Value& leaf) -> Value {
    const Value now = side_of(leaf, Side::now);
    if (now.object()) return leaf;
    const Array before = now.array(""), after = change(before);
    if (after.data.get() == before.data.get()) return leaf;
    return leaf.object<Sides>() ? leaf.object<Sides>()->with_new(after) : after;
  });
}

// The data as their own statements see them. A model sees the gaps of data from outside, whatever was observed there.
std::optional<Binding> data_under(const ir::Node& place, Frame& frame) {
  const ir::Node& root = ir::root_of(place);
  const Binding* found = root.code == ir::Node::Code::name ? frame.home.find(root.name) : nullptr;
  if (!found) return std::nullopt;
  Binding binding = *found;
  binding.value = found->with_gaps && !frame.home.find_here(root.name) ? *found->with_gaps : whole_of(found->value);
  return binding;
}

// Where the path's elements lie among all those of the data. It is followed through a copy that holds those positions.
Expr positions_taken(const ir::Node& place, const Value& data, const Passes& passes, Frame& frame) {
  Context& context = frame.context;
  const Value now = side_of(data, Side::now);
  Key layout = ir::root_of(place).name;
  with_data(now, [&](Array array) {
    for (const Axis& axis : array.shape) layout = combine(layout, axis.length());
    return array;
  });
  Value& positions = context.positions[combine(layout, frame.home.key)];
  std::size_t size = 0;
  if (positions.scalar() || context.redraw) {
    positions = with_data(now, [&](const Array& array) {
      return Array{Expr(Axis(array.data.size()).labels()) +
                       (static_cast<double>(std::exchange(size, size + array.data.size())) - 1),
                   array.shape};
    });
  }
  Rebinding mirror;
  ir::Node path = place;
  const ir::Name name = const_cast<ir::Node&>(ir::root_of(path)).name = context.names["the positions"];
  mirror.set({&frame.home, name}, Binding{.name = name, .value = positions});
  const OneSide as_now(context, Side::now);
  return evaluate_over(path, passes, frame).data;
}

constexpr std::string_view advice =
    "drop the row with drop_missing(table), or give the gaps a distribution first, as in `observe x ~ Normal(0, 1)`";

}  // namespace

std::vector<bool> members_with_missing_parameters(std::span<const Dist> dists, Context& context) {
  std::size_t total = 0, first = 0;
  for (const Dist& dist : dists) total += dist.count;
  std::vector<bool> marks;
  for (const Dist& dist : dists)
    mark_members(dist, std::exchange(first, first + dist.count), dist.count, marks, total, context);
  return marks;
}

void check_parameters_present(std::span<const Dist> dists, const Expr& data, std::string_view name, const Shape& shape,
                              Context& context) {
  const std::vector<bool> marks = members_with_missing_parameters(dists, context);
  for (std::size_t member = 0; member < marks.size(); ++member) {
    const std::size_t width = size_of(shape) / marks.size();
    if (!marks[member] || (data && std::ranges::all_of(data.values().subspan(member * width, width), is_missing)))
      continue;
    throw Error("a parameter of the distribution of `{}{}` is missing", name, subscript(shape, member * width))
        .hint("{}", advice);
  }
}

void check_present(const Array& array, std::string_view what, Context& context) {
  if (!may_be_missing(array.data, context)) return;
  const std::vector<double> values = at_some_point(array.data)->values;
  const auto gap = std::ranges::find_if(values, is_missing);
  if (gap == values.end()) return;
  throw Error("{} is missing{}", what, array.shape.empty() ? "" : fmt::format(" in row {}", gap - values.begin() + 1))
      .hint("{}", advice);
}

bool has_gaps(const Value& value, Context& context) {
  return std::ranges::any_of(expressions_in(value), [&](const Expr& e) { return may_be_missing(e, context); });
}

void fill_in(const ir::Node& place, const Passes& passes, const Index& elements, const Expr& values, Frame& frame) {
  std::optional<Binding> binding = data_under(place, frame);
  if (!binding) return;
  const Value before = binding->value;
  const Expr taken = gather(positions_taken(place, before, passes, frame), elements);
  std::size_t first = 0;
  binding->value = with_data(before, [&](Array array) {
    const std::size_t n = array.data.size(), start = std::exchange(first, first + n);
    if (taken.range().high < static_cast<double>(start) || taken.range().low >= static_cast<double>(start + n))
      return array;
    Index order = consecutive(n);
    for (std::size_t k = 0; k < taken.size(); ++k) {
      const std::size_t position = static_cast<std::size_t>(taken.value(k)) - start;
      if (position < n) order[position] = n + k;
    }
    array.data = gather_from_both(array.data, values, std::move(order));
    return array;
  });
  if (!binding->with_gaps) binding->with_gaps = before;
  frame.home.bind(std::move(*binding));
}

Range range_of_data(const ir::Node& place, Frame& frame) {
  const Value data =
      side_of(evaluate(place.code == ir::Node::Code::index ? place.operands[0] : place, frame), Side::now);
  return data.boxed_array() ? data.boxed_array()->data.range() : Range{};
}

std::vector<Key> element_keys(const ir::Node& place, const Passes& passes, std::size_t size, Frame& frame) {
  const std::optional<Binding> binding = place.code == ir::Node::Code::name ? std::nullopt : data_under(place, frame);
  const Key data = key_of(binding ? frame.context.names.text(binding->name) : spelling(*place.source));
  const Expr positions =
      binding ? positions_taken(place, binding->value, passes, frame) : Expr(Axis(size).labels()) - 1;
  std::vector<Key> keys;
  for (const double position : positions.values()) keys.push_back(combine(data, static_cast<Key>(position)));
  return keys;
}

}  // namespace bmod
