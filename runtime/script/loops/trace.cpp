#include "runtime/script/loops/trace.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/script/loops/recurrence.hpp"
#include "runtime/script/machine/contents.hpp"
#include "runtime/script/predict/sides.hpp"
#include "stdlib/functions/operands.hpp"

namespace bmod {
namespace {

// `a..b` where its length differs from pass to pass, and then the elements of a vector there. Only a sum or a mean
// can be taken of it.
struct Windows final : Object {
  Windows(Expr first, Expr last, Expr elements)
      : first(std::move(first)), last(std::move(last)), elements(std::move(elements)) {}
  std::string describe() const override { return "a range"; }
  Expr first, last;  // for each pass: labels, or positions from 0 among the elements
  Expr elements;
};

bool has_stray_nan(const Expr& known) {
  return std::ranges::any_of(known.values(), [](double x) { return std::isnan(x) && !is_missing(x); });
}

}  // namespace

bool is_worth_tracing(const Passes& passes, const Context& context) {
  constexpr std::size_t least_on_numbers = 256;  // fewer known numbers are quicker one at a time
  return context.takes_shortcuts && !context.trace &&
         passes.count() >= (context.calls.is_on_numbers ? least_on_numbers : 2) &&
         std::ranges::all_of(passes.dimensions,
                             [](const Passes::Dimension& d) { return d.set.labels() && d.sides.empty(); });
}

// A step of a trace costs as much as several plain ones, and may make a column.
Trace::Trace(Context& context, std::size_t passes)
    : passes(passes),
      batch_(passes),
      key_(combine(key_of("a pass"), ++context.traces)),
      steps_left_(70 + std::min(4.0 * static_cast<double>(passes), 3e7 / static_cast<double>(passes))) {}

void Trace::count_steps(double count) {
  if ((steps_left_ -= count) < 0) throw Untraceable{};
}

Expr Trace::placeholder(std::size_t size, Range range) {
  Expr made = Expr::unknown(combine(key_, placeholders_.size()), size, range);
  placeholders_.insert(made);
  return made;
}

Value Trace::placeholder_for(Array rows) {
  const Expr one = placeholder(rows.data.size() / passes, rows.data.range());
  batch_.set(one, inputs.emplace_back(Recurrence::Input{one, rows.data}).rows);
  return Array{one, {rows.shape.begin() + 1, rows.shape.end()}, rows.element, rows.why_text};
}

bool Trace::varies(const Value& value) const {
  bool found = false;
  for_each_leaf(value, [&](const Value& leaf) {
    if (const auto* sides = leaf.object<Sides>()) {
      found = found || std::ranges::any_of(sides->values, [&](const Value& side) { return varies(side); });
    } else if (leaf.boxed_array() || leaf.object<Distribution>()) {
      found = found || std::ranges::any_of(expressions_in(leaf), [&](const Expr& e) { return varies(e); });
    } else {
      found = found || (leaf.object() && !leaf.object<ModelFit>() && !leaf.object<Fault>());
    }
  });
  return found;
}

bool Trace::can_leave(const ir::Node& node, Frame& frame) const {
  if (node.is_local()) return !varies(frame[node.slot]);
  if (node.routine)
    return std::ranges::none_of(node.routine->captures, [&](const auto& held) { return varies(frame[held.outside]); });
  const Binding* binding = node.code == ir::Node::Code::name ? frame.home.find(node.name) : nullptr;
  return !(binding && binding->value.object<Unfinished>()) &&
         std::ranges::all_of(node.operands, [&](const ir::Node& operand) { return can_leave(operand, frame); });
}

// Each array within the body is made for all the passes at once, which only narrow ones can afford.
Array Trace::spread(const Value& value, const Shape& leading) const {
  constexpr std::size_t narrow = 256, affordable = 1U << 24;
  Array one = value.array("");
  for (const Expr& node : topological({&one.data, 1}, [&](const Expr& e) { return batch_.varies(e); })) {
    if (node.size() > std::max({narrow, one.data.size(), affordable / passes}) && batch_.varies(node))
      throw Untraceable{};
  }
  limits::check_array_size(static_cast<double>(passes) * static_cast<double>(one.data.size()));
  const Expr rows = batch_(one.data);
  if (!rows || (rows.known() && has_stray_nan(rows))) throw Untraceable{};
  Shape shape = leading;
  std::ranges::transform(one.shape, std::back_inserter(shape), fixed);
  check_axis_count(shape.size());
  return {broadcast(rows, size_of(shape)), std::move(shape), one.element, one.why_text};
}

Expr Trace::known_column(const Expr& e) const {
  const Expr rows = batch_(e);
  return rows && rows.known() ? broadcast(rows, passes * e.size()) : Expr();
}

Value Trace::in_all_passes(const Value& value) const {
  const Array* array = value.boxed_array();
  return array && varies(array->data) && known_column(array->data) ? spread(value, {Axis(passes)}) : value;
}

Trace::Guard::Guard(Trace* trace, const Value& test, bool when) {
  const Array* single = trace ? test.boxed_array() : nullptr;
  const Expr column = single && single->shape.empty() ? trace->known_column(single->data) : Expr();
  if (!column) return;
  trace_ = trace;
  before_ = std::exchange(trace->active_, both(trace->active_, equal(column, when ? 1 : 0)));
}

Trace::Guard::~Guard() {
  if (trace_) trace_->active_ = before_;
}

Array Trace::as_positions(const Array& labels, const Expr& column, const Axis& axis) {
  if ((labels.element == Element::text) != axis.is_text() || axis.length() == 0) throw Untraceable{};
  std::vector<double> positions = column->values;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const auto position = is_missing(positions[i]) ? std::nullopt : axis.position(positions[i]);
    if (!position && is_active(i / labels.data.size())) throw Untraceable{};
    positions[i] = position.value_or(0) + 1;
  }
  Shape shape = labels.shape;
  shape.insert(shape.begin(), Axis(passes));
  return placeholder_for({Expr(std::move(positions)), std::move(shape)}).array("");
}

// An index whose values are known is looked up now, for all passes. What is left to the graph is a plain position.
std::optional<Value> Trace::element_of(const Value& value, std::span<const Subscript> subscripts,
                                       std::string_view name) {
  if (const auto* unfinished = value.object<Unfinished>()) return unfinished->read(*this, subscripts, name);
  const auto is_varying = [&](const Subscript& subscript) { return subscript.value && varies(*subscript.value); };
  if (std::ranges::none_of(subscripts, is_varying)) return std::nullopt;
  if (value.record() && value.record()->rows()) {
    if (subscripts.size() > 1 || subscripts[0].value->array("").element != Element::number) throw Untraceable{};
    return with_arrays(value, [&](const Array& column) { return *element_of(column, subscripts, name); });
  }
  Array array = whole_of(value).array("");
  if (subscripts.size() > array.shape.size()) throw Untraceable{};
  if (const auto* windows = subscripts[0].value ? subscripts[0].value->object<Windows>() : nullptr) {
    if (windows->elements || array.shape.size() != 1 || array.element == Element::text || varies(array.data) ||
        !missing_positions(array.data).empty())
      throw Untraceable{};
    const Axis& axis = array.shape[0];
    const Expr is_empty = less(windows->last, windows->first), start = axis.label(0);
    const Expr first = select(is_empty, 0, windows->first - start), last = select(is_empty, -1, windows->last - start);
    if (!(Expr(axis.labels()) - start - Expr(Axis(axis.length()).labels())).is_all(-1) || first.range().low < 0 ||
        last.range().high >= static_cast<double>(axis.length()))
      throw Untraceable{};
    return Value(std::make_shared<Windows>(first, last, array.data));
  }
  std::vector<Subscript> positions(subscripts.begin(), subscripts.end());
  for (std::size_t k = 0; k < positions.size(); ++k) {
    const Array labels = positions[k].value ? positions[k].value->array("") : Array{0.0};
    if (labels.element == Element::boolean) throw Untraceable{};
    const Expr column = is_varying(positions[k]) ? known_column(labels.data) : Expr();
    if (!column) continue;
    positions[k].value = as_positions(labels, column, array.shape[k]);
    array.shape[k] = Axis(array.shape[k].length());
  }
  return indexed(array, positions, name);
}

std::optional<Value> Trace::range(const Value& first, const Value& last) {
  if (!varies(first) && !varies(last)) return std::nullopt;
  const auto ends = [&](const Value& end) {
    const Array single = end.numbers("");
    const Expr column = single.shape.empty() ? known_column(single.data) : Expr();
    if (!column || !column.range().whole || has_nan(column)) throw Untraceable{};
    return column;
  };
  const Expr low = ends(first), high = ends(last), lengths = high - low + 1;
  if (!lengths.is_all(lengths.value())) return Value(std::make_shared<Windows>(low, high, Expr()));
  if (lengths.value() < 1) throw Untraceable{};
  limits::check_array_size(lengths.value());
  const Axis axis(static_cast<std::size_t>(lengths.value()));
  return Value(Array{first.numbers("").data + (Expr(axis.labels()) - 1), {axis}});
}

// Windows that all start together share one running sum.
Value Trace::sum_of_windows(const Builtin& builtin, const Value& argument) {
  const Windows& windows = *argument.object<Windows>();
  if (builtin.reduces != Op::add || !windows.elements) throw Untraceable{};
  const Expr lengths = windows.last - windows.first + 1;
  const auto start = static_cast<std::size_t>(windows.first.range().high),
             longest = static_cast<std::size_t>(lengths.range().high);
  Expr totals;
  if (select(equal(lengths, 0), windows.first.range().high, windows.first).is_all(windows.first.range().high)) {
    totals = pick(concat({0.0, cumsum(slice(windows.elements, start, longest))}), lengths);
  } else {
    if (sum(lengths).value() > limits::unrolled_passes) throw Untraceable{};
    Index sources, owners;
    for (std::uint32_t pass = 0; pass < passes; ++pass) {
      std::ranges::copy(consecutive(static_cast<std::size_t>(lengths.value(pass)),
                                    static_cast<std::size_t>(windows.first.value(pass))),
                        std::back_inserter(sources));
      owners.resize(sources.size(), pass);
    }
    totals = scatter_add(gather(windows.elements, std::move(sources)), std::move(owners), passes);
  }
  return placeholder_for({builtin.averages ? totals / lengths : totals, {Axis(passes)}});
}

// A function that is no plain operation may treat known numbers otherwise than unknown ones, so it gets their columns.
Value Trace::call(const Builtin& builtin, const Arguments& arguments) {
  if (arguments.list.size() == 1 && arguments.list[0].value.object<Windows>())
    return sum_of_windows(builtin, arguments.list[0].value);
  const auto is_varying = [&](const Argument& argument) { return varies(argument.value); };
  const auto is_single = [](const Argument& argument) { return argument.value.array("").shape.empty(); };
  if (builtin.op || std::ranges::none_of(arguments.list, is_varying))
    return builtin.call(arguments.bind(builtin.signature));
  Arguments columns = arguments;
  bool are_known = builtin.kind == "Elementwise" && std::ranges::all_of(arguments.list, is_single);
  for (Argument& argument : columns.list)
    are_known = are_known && (argument.value = in_all_passes(argument.value)).known();
  if (are_known) return placeholder_for(builtin.call(columns.bind(builtin.signature)).array(""));
  if (builtin.reads != Builtin::Reads::numbers) throw Untraceable{};
  return builtin.call(arguments.bind(builtin.signature));
}

}  // namespace bmod
