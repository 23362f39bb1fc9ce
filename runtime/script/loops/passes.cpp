#include "runtime/script/loops/passes.hpp"

#include <algorithm>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"
#include "lang/values/list.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/loops/trace.hpp"
#include "runtime/script/machine/estimates.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/predict/prediction.hpp"
#include "stdlib/distributions/joined.hpp"

namespace bmod {
namespace {

// The members of `first` that line up with the axes of the passes, as `s` does in `x[j in 1..J] ~ Normal(m[j], s)`.
bool lines_up_with_passes(const Distribution& first, const Passes& passes, const Shape& shape) {
  return first.members.size() + first.event.size() + passes.dimensions.size() > shape.size();
}

std::vector<Dist> pass_by_pass(const ir::Node& node, const Distribution& first, const Passes& passes,
                               const Shape& shape, Frame& frame) {
  const std::size_t count = passes.count(), rank = passes.dimensions.size();
  count_passes(static_cast<double>(count), frame.context);
  const Shape inner(shape.begin() + static_cast<std::ptrdiff_t>(rank), shape.end());
  const Shape members(shape.begin(), shape.end() - std::min(std::ssize(first.event), std::ssize(shape)));
  const Index lined_up =
      lines_up_with_passes(first, passes, shape) ? stretch_positions(first.members, members) : Index();
  std::vector<Dist> dists;
  for (std::size_t pass = 0; pass < count; ++pass) {
    passes.enter(pass, frame);
    const Value value = settled(evaluate(node, frame), identities_of(shape), frame.context);
    const Distribution& distribution = distribution_in(value);
    if (lined_up.empty()) {
      dists.push_back(distribution.laid_out_as(inner));
      continue;
    }
    if (!same_lengths(distribution.members, first.members))
      throw Error("the parameters must have one shape at every index");
    const auto run = std::span(lined_up).subspan(pass * lined_up.size() / count, lined_up.size() / count);
    dists.push_back(distribution.dist.take(Index(run.begin(), run.end())));
  }
  return joined(dists);
}

const DistributionEntry* distribution_called(const ir::Node& node, Frame& frame) {
  if (node.code != ir::Node::Code::call || node.operands[0].code != ir::Node::Code::name) return nullptr;
  const Native* native = callee_named(node.operands[0], frame).native;
  return native ? native->distribution : nullptr;
}

// A distribution checks its parameters as far as they are known, so it is made from whole columns. With `allows_rows`,
// an argument may be a row at each pass, as in Categorical(move[state[t]]).
Value made_from_columns(const ir::Node& node, const Shape& shape, bool allows_rows, Frame& frame) {
  Context& context = frame.context;
  const auto is_call = [&](const ir::Node& item) { return distribution_called(item, frame) != nullptr; };
  if (node.code == ir::Node::Code::list && std::ranges::any_of(node.operands, is_call)) {
    std::vector<Value> items;
    for (const ir::Node& item : node.operands) items.push_back(made_from_columns(item, shape, allows_rows, frame));
    return std::make_shared<List>(std::move(items));
  }
  if (const DistributionEntry* entry = distribution_called(node, frame)) {
    Arguments arguments;
    for (const ir::Node& argument : node.arguments())
      arguments.list.push_back(
          {made_from_columns(argument, shape, allows_rows, frame), argument.label(), argument.span()});
    return make_distribution(*entry, std::move(arguments), context);
  }
  const Value value = settled(evaluate(node, frame), identities_of(shape), context);
  if (!context.trace->varies(value)) return value;
  Array rows = context.trace->spread(value, shape);
  if (rows.shape.size() > shape.size() && !allows_rows) throw Untraceable{};
  return rows;
}

std::optional<Value> by_columns(const ir::Node& node, const Passes& passes, const Shape& shape, Frame& frame) {
  return traced(passes, frame, [&](Trace& trace) {
    return lifted(frame.context, {}, std::array{evaluate(node, frame)},
                  [&](std::span<const Value> x) { return trace.spread(x[0], shape); });
  });
}

Value stacked(const std::vector<Value>& items, const Axis& axis, Context& context) {
  return lifted(context, {}, items, [&](std::span<const Value> x) { return collected({x.begin(), x.end()}, axis); });
}

// A comprehension over distinct texts is indexed by them.
Axis axis_of_items(const std::vector<double>& texts, std::size_t count, const Identity& identity) {
  const bool are_labels = count > 0 && texts.size() == count && std::ranges::none_of(texts, is_missing) &&
                          std::set(texts.begin(), texts.end()).size() == count;
  Axis axis = are_labels ? Axis(texts, Element::text) : Axis(count);
  axis.identity = identity;
  return axis;
}

// The items of an array have one shape, so the first tells how large the whole will be.
void check_room_for(std::size_t count, const Value& item) {
  if (const Array* array = item.boxed_array())
    limits::check_array_size(static_cast<double>(count) * static_cast<double>(array->data.size()));
}

struct Collection {
  std::vector<Value> items;
  std::vector<double> texts;  // the outermost index of each item, if it is a text
};

void collect(std::span<const ir::Node> clauses, const ir::Node& item, const Passes::Dimension* outermost, Frame& frame,
             Collection& into) {
  if (clauses.empty()) return into.items.push_back(evaluate(item, frame));
  const ir::Node& clause = clauses[0];
  if (clause.code != ir::Node::Code::clause) {
    const Value test = passing(evaluate(clause, frame), frame.context);
    if (!test.known()) {
      throw NeedsKnownValue(
          Diagnostic{"the condition of a comprehension must be known: no length may depend on an unknown",
                     "write `if c then x else 0` as the item", clause.span()});
    }
    check_settled(test, "condition", clause.span(), frame.context);
    if (test.truth("the condition of a comprehension")) collect(clauses.subspan(1), item, nullptr, frame, into);
    return;
  }
  const Passes::Dimension dimension = outermost ? *outermost : dimension_of(clause, frame);
  count_passes(static_cast<double>(dimension.set.size()), frame.context);
  for (std::size_t k = 0; k < dimension.set.size(); ++k) {
    poll_interrupt();
    const Value index = dimension.set[k];
    frame[clause.slot] = dimension.at(k);
    collect(clauses.subspan(1), item, nullptr, frame, into);
    if (k == 0 && clauses.size() == 1) check_room_for(into.items.size() - 1 + dimension.set.size(), into.items.back());
    if (outermost && index.scalar() && index.scalar()->element == Element::text)
      into.texts.resize(into.items.size(), index.scalar()->value);
  }
}

Value comprehended(const ir::Node& comprehension, Frame& frame) {
  const Passes passes{{dimension_of(comprehension.operands[1], frame)}};
  const IndexSet& set = passes.dimensions[0].set;
  if (comprehension.operands.size() == 2 && is_worth_tracing(passes, frame.context)) {
    const bool has_texts = set.labels()->element == Element::text;
    const Axis axis =
        axis_of_items(has_texts ? set.labels()->data->values : std::vector<double>(), set.size(), set.identity());
    if (auto columns = by_columns(comprehension.operands[0], passes, {axis}, frame)) return std::move(*columns);
  }
  Collection collection;
  collect(comprehension.arguments(), comprehension.operands[0], passes.dimensions.data(), frame, collection);
  const Identity identity = frame.context.prediction ? frame.context.prediction->rows_passed(set.identity()) : nullptr;
  return stacked(collection.items, axis_of_items(collection.texts, collection.items.size(), identity), frame.context);
}

}  // namespace

Value Passes::Dimension::index(Value item) const { return pattern ? pattern->with_all(item) : std::move(item); }

Value Passes::Dimension::at(std::size_t position) const {
  return sides.empty() ? index(set[position])
                       : pattern->with(sides[0][position], sides[1][position], sides[2][position]);
}

Passes::Dimension dimension_of(const ir::Node& clause, Frame& frame) {
  return dimension_of(clause, evaluate(clause.operands[0], frame), frame);
}

Passes::Dimension dimension_of(const ir::Node& node, const Value& set, Frame& frame) {
  Prediction* prediction = frame.context.prediction;
  return located((node.code == ir::Node::Code::clause ? node.operands[0] : node).span(), [&] {
    return prediction && !prediction->side ? prediction->dimension(node, set, frame)
                                           : Passes::Dimension{&node, IndexSet(set)};
  });
}

void Passes::add(Dimension dimension) {
  const Span span = dimensions.emplace_back(std::move(dimension)).node->span();
  located(span, [&] { check_axis_count(dimensions.size()); });
  double size = 1;
  for (const Dimension& each : dimensions) size *= static_cast<double>(each.set.size());
  limits::check_array_size(size);
}

Shape Passes::shape() const {
  Shape axes;
  for (const Dimension& dimension : dimensions)
    axes.emplace_back(dimension.set.size()).identity = dimension.set.identity();
  return axes;
}

std::size_t Passes::count() const {
  std::size_t all = 1;
  for (const Dimension& dimension : dimensions) all *= dimension.set.size();
  return all;
}

bool Passes::vary(const ir::Node& node) const {
  std::vector<ir::Slot> slots;
  for (const Dimension& dimension : dimensions) {
    if (dimension.node->code == ir::Node::Code::clause) slots.push_back(dimension.node->slot);
  }
  for (const ir::Step* local : locals) slots.push_back(local->targets[0].slot);
  for (const auto& column : columns) slots.push_back(column.first);
  return ir::reads_any(node, slots);
}

void Passes::enter(std::size_t pass, Frame& frame) const {
  poll_interrupt();
  std::size_t position = 0;
  for (auto dimension = dimensions.rbegin(); dimension != dimensions.rend(); pass /= (dimension++)->set.size()) {
    position = pass % dimension->set.size();
    if (dimension->node->code == ir::Node::Code::clause) frame[dimension->node->slot] = dimension->at(position);
  }
  for (const auto& [slot, rows] : columns)
    frame[slot] = indexed(rows, std::array{Subscript{static_cast<double>(position + 1)}}, "");
  for (const ir::Step* local : locals) frame[local->targets[0].slot] = evaluate(local->parts[0], frame);
}

void Passes::enter(Trace& trace, Frame& frame) const {
  std::size_t inner = count();
  for (const Dimension& dimension : dimensions) {
    inner /= dimension.set.size();
    const auto in_all_passes = [&](Array rows) {
      const std::size_t size = dimension.set.size(), outer = count() / inner / size;
      Index order = consecutive(count() == size ? 0 : count());
      for (std::uint32_t& row : order) row = row / inner % size;
      if (inner * outer > 1) rows.data = take_rows(rows.data, order, rows.data.size() / size);
      return trace.placeholder_for(std::move(rows));
    };
    if (dimension.node->code == ir::Node::Code::clause)
      frame[dimension.node->slot] = dimension.index(in_all_passes(*dimension.set.labels()));
    for (const auto& [slot, rows] : columns) {
      if (&dimension == dimensions.data()) frame[slot] = in_all_passes(rows);
    }
  }
  for (const ir::Step* local : locals) frame[local->targets[0].slot] = evaluate(local->parts[0], frame);
}

Array evaluate_over(const ir::Node& node, const Passes& passes, Frame& frame) {
  Context& context = frame.context;
  const Shape leading = passes.shape();
  const auto plain = [&](const Value& value) { return settled(value, identities_of(leading), context); };
  if (leading.empty()) return plain(evaluate(node, frame)).array(fmt::format("`{}`", node.span().text()));
  if (auto columns = by_columns(node, passes, leading, frame)) return plain(*columns).array("");
  const std::size_t count = passes.count();
  count_passes(static_cast<double>(count), context);
  std::vector<Value> items;
  for (std::size_t pass = 0; pass < count; ++pass) {
    passes.enter(pass, frame);
    items.push_back(plain(evaluate(node, frame)));
    if (pass == 0) check_room_for(count, items[0]);
  }
  Array rows =
      located(node.span(), [&] { return collected(std::move(items), Axis(count)).array("the value at each index"); });
  rows.shape.erase(rows.shape.begin());
  rows.shape.insert(rows.shape.begin(), leading.begin(), leading.end());
  return rows;
}

FirstDistribution first_distribution(const ir::Node& node, const Passes& passes, std::span<const Identity> rows,
                                     Frame& frame) {
  passes.enter(0, frame);
  const std::size_t samples = frame.context.samples;
  Value first = settled(evaluate(node, frame), rows, frame.context);
  located(node.span(), [&] { distribution_in(first); });
  return {std::move(first), frame.context.samples > samples};
}

std::vector<Dist> distributions_over(const ir::Node& node, const FirstDistribution& at_first, const Passes& passes,
                                     const Shape& shape, Frame& frame) {
  const Distribution& first = distribution_in(at_first.value);
  const bool draws_afresh = first.members.empty() && !passes.dimensions.empty() && at_first.was_sampled;
  if (!passes.vary(node) && !draws_afresh) return {first.laid_out_as(shape)};
  if (shape.size() == passes.dimensions.size() + first.event.size() && distribution_called(node, frame)) {
    const auto columns = traced(passes, frame, [&](Trace& /*trace*/) {
      return made_from_columns(node, passes.shape(), first.members.empty(), frame);
    });
    const Distribution* all = columns ? &distribution_in(*columns) : nullptr;
    if (all && same_lengths(all->members, passes.shape()) && same_lengths(all->event, first.event))
      return {all->laid_out_as(shape)};
  }
  return pass_by_pass(node, first, passes, shape, frame);
}

Value comprehension_value(const ir::Node& comprehension, Frame& frame) {
  Prediction* prediction = frame.context.prediction;
  if (!prediction || prediction->side) return comprehended(comprehension, frame);
  return prediction->over_passes({}, false, [&] { return std::vector{comprehended(comprehension, frame)}; })[0];
}

}  // namespace bmod
