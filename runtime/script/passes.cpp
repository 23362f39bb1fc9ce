#include "runtime/script/passes.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "lang/values/list.hpp"
#include "runtime/script/columns.hpp"
#include "runtime/script/context.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/evaluate.hpp"
#include "stdlib/distributions/joined.hpp"

namespace bmod {
namespace {

// The members of `first` that line up with the axes of the passes, as `s` does in `x[j in 1..J] ~ Normal(m[j], s)`.
bool lines_up_with_passes(const Distribution& first, const Passes& passes, const Shape& shape) {
  return first.members.size() + first.event.size() + passes.dimensions.size() > shape.size();
}

std::vector<Dist> pass_by_pass(const Expression& expression, const Distribution& first, const Passes& passes,
                               const Shape& shape, Scope& scope) {
  const std::size_t count = passes.count(), rank = passes.dimensions.size();
  count_passes(static_cast<double>(count), scope.context);
  const Shape inner(shape.begin() + static_cast<std::ptrdiff_t>(rank), shape.end());
  const Shape members(shape.begin(), shape.end() - std::min(std::ssize(first.event), std::ssize(shape)));
  const Index lined_up =
      lines_up_with_passes(first, passes, shape) ? stretch_positions(first.members, members) : Index();
  std::vector<Dist> dists;
  for (std::size_t pass = 0; pass < count; ++pass) {
    Scope inside = passes.enter(pass, scope);
    const Value value = evaluate(expression, inside);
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

// A comprehension over distinct texts is indexed by them.
Axis axis_of_items(const std::vector<double>& texts, std::size_t count) {
  const bool are_labels = count > 0 && texts.size() == count && std::ranges::none_of(texts, is_missing) &&
                          std::set(texts.begin(), texts.end()).size() == count;
  return are_labels ? Axis(texts, Element::text) : Axis(count);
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

void collect(const Expression& comprehension, std::size_t clause, const IndexSet* given_set, Scope& scope,
             Collection& into) {
  if (clause == comprehension.operands.size()) return into.items.push_back(evaluate(comprehension.operands[0], scope));
  const Expression& source = comprehension.operands[clause];
  if (!source.label) {
    const Value test = evaluate(source, scope);
    if (!test.known())
      throw NeedsKnownValue(
          Diagnostic{"the condition of a comprehension must be known: no length may depend on an unknown",
                     "write `if c then x else 0` as the item", source.span});
    if (test.truth("the condition of a comprehension")) collect(comprehension, clause + 1, nullptr, scope, into);
    return;
  }
  const IndexSet set = given_set ? *given_set : IndexSet(evaluate(source, scope));
  count_passes(static_cast<double>(set.size()), scope.context);
  Scope inside(Scope::Kind::pass, scope);
  inside.bind({source.label, Binding::Role::index, 0.0, source.span});
  for (std::size_t k = 0; k < set.size(); ++k) {
    poll_interrupt();
    const Value item = inside.bindings()[0].value = set[k];
    collect(comprehension, clause + 1, nullptr, inside, into);
    if (k == 0 && clause + 1 == comprehension.operands.size())
      check_room_for(into.items.size() - 1 + set.size(), into.items.back());
    if (given_set && item.scalar() && item.scalar()->element == Element::text)
      into.texts.resize(into.items.size(), item.scalar()->value);
  }
}

}  // namespace

void Passes::add(Symbol index, const Expression& set, Scope& scope) {
  const Binding* taken = index ? scope.find(index) : nullptr;
  const bool is_free = !taken || !taken->span || (scope.context.replay && taken->role != Binding::Role::index);
  if (!is_free || (index && std::ranges::count(dimensions, index, &Dimension::index) > 0)) {
    throw Error("`{}` already has a value, so it cannot be an index here", index.text())
        .hint("choose a new name for the index")
        .at(set.span);
  }
  dimensions.push_back(
      {index, located(set.span, [&] { return IndexSet(evaluate(set, scope)); }), set.span, set.is_written_range()});
  located(set.span, [&] { check_axis_count(dimensions.size()); });
  double size = 1;
  for (const Dimension& dimension : dimensions) size *= static_cast<double>(dimension.set.size());
  limits::check_array_size(size);
}

Shape Passes::shape() const {
  Shape axes;
  for (const Dimension& dimension : dimensions) axes.emplace_back(dimension.set.size());
  return axes;
}

std::size_t Passes::count() const { return size_of(shape()); }

std::vector<Symbol> Passes::names() const {
  std::vector<Symbol> all;
  for (const Dimension& dimension : dimensions) all.push_back(dimension.index);
  for (const Statement* local : locals) all.push_back(local->parts[0].name);
  return all;
}

Scope Passes::enter(std::size_t pass, Scope& scope) const {
  poll_interrupt();
  Scope inside(Scope::Kind::pass, scope);
  inside.key = combine(scope.key, pass);
  for (auto dimension = dimensions.rbegin(); dimension != dimensions.rend(); ++dimension) {
    if (dimension->index)
      inside.bind(
          {dimension->index, Binding::Role::index, dimension->set[pass % dimension->set.size()], dimension->span});
    pass /= dimension->set.size();
  }
  for (const Statement* local : locals)
    inside.bind({local->parts[0].name, Binding::Role::definition, evaluate(local->parts[1], inside), local->span});
  return inside;
}

void count_passes(double count, Context& context) {
  const bool in_call = context.calls.depth > 0;
  std::size_t& total = in_call ? context.calls.steps : context.passes;
  const auto limit = static_cast<double>(in_call ? limits::call_steps : limits::unrolled_passes);
  if (static_cast<double>(total) + count > limit) {
    if (in_call) fail_too_many_steps();
    throw Error("these loops make more than 10^7 passes, which is the limit")
        .hint("work on whole arrays instead, as in y = a + b * x");
  }
  total += static_cast<std::size_t>(count);
}

Array evaluate_over(const Expression& expression, const Passes& passes, Scope& scope) {
  if (passes.dimensions.empty()) return evaluate(expression, scope).array(fmt::format("`{}`", expression.span.text()));
  if (auto columns = array_by_columns(expression, passes, scope)) return std::move(*columns);
  const std::size_t count = passes.count();
  count_passes(static_cast<double>(count), scope.context);
  std::vector<Value> items;
  for (std::size_t pass = 0; pass < count; ++pass) {
    Scope inside = passes.enter(pass, scope);
    items.push_back(evaluate(expression, inside));
    if (pass == 0) check_room_for(count, items[0]);
  }
  Array rows = located(expression.span,
                       [&] { return collected(std::move(items), Axis(count)).array("the value at each index"); });
  const Shape leading = passes.shape();
  rows.shape.erase(rows.shape.begin());
  rows.shape.insert(rows.shape.begin(), leading.begin(), leading.end());
  return rows;
}

std::vector<Dist> distributions_over(const Expression& expression, const Distribution& first, const Passes& passes,
                                     const Shape& shape, Scope& scope) {
  if (!mentions(expression, passes.names())) return {first.laid_out_as(shape)};
  const bool one_member_a_pass = shape.size() == passes.dimensions.size() + first.event.size();
  if (const auto columns = one_member_a_pass ? distribution_by_columns(expression, passes, scope, first.members.empty())
                                             : std::nullopt) {
    const Distribution& all = distribution_in(*columns);
    if (same_lengths(all.members, passes.shape()) && same_lengths(all.event, first.event))
      return {all.laid_out_as(shape)};
  }
  return pass_by_pass(expression, first, passes, shape, scope);
}

Value comprehension_value(const Expression& comprehension, Scope& scope) {
  const Expression& source = comprehension.operands[1];
  const Passes passes{
      {{source.label, located(source.span, [&] { return IndexSet(evaluate(source, scope)); }), source.span}}};
  const IndexSet& set = passes.dimensions[0].set;
  if (auto columns = comprehension.operands.size() == 2 ? array_by_columns(comprehension.operands[0], passes, scope)
                                                        : std::nullopt) {
    if (set.labels()->element == Element::text)
      columns->shape[0] = axis_of_items(set.labels()->data->values, set.size());
    return std::move(*columns);
  }
  Collection collection;
  collect(comprehension, 1, &set, scope, collection);
  const Axis axis = axis_of_items(collection.texts, collection.items.size());
  return collected(std::move(collection.items), axis);
}

}  // namespace bmod
