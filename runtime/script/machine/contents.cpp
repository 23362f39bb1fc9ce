#include "runtime/script/machine/contents.hpp"

#include <algorithm>

#include "lang/values/levels.hpp"
#include "lang/values/list.hpp"
#include "runtime/script/machine/closure.hpp"
#include "runtime/script/predict/sides.hpp"

namespace bmod {
namespace {

std::span<const Value> held_in(const Value& value) {
  if (value.record()) return value.record()->values;
  if (const auto* closure = value.object<Closure>()) return closure->captures;
  const auto* list = value.object<List>();
  return list ? list->items : std::span<const Value>();
}

bool is_leaf(const Value& value) { return !value.record() && !value.object<Closure>() && !value.object<List>(); }

Key key_of_axis(const Axis& axis) { return axis.is_plain() ? axis.length() : Expr(axis.labels()).key(); }

Key key_within(const Value& value, bool follows_names) {
  const auto* closure = value.object<Closure>();
  if (closure && follows_names) return closure->key();
  Key key = closure ? combine(key_of(closure->routine->span.text()), closure->home.key) : 0;
  for (const Value& inner : held_in(value)) key = combine(key, key_within(inner, follows_names));
  if (const Record* record = value.record()) {
    for (const std::string& name : record->names) key = combine(key, key_of(name));
  }
  if (const auto* list = value.object<List>()) return combine(key, key_of_axis(list->axis));
  if (!is_leaf(value)) return key;
  if (const auto* sides = value.object<Sides>()) return key_within((*sides)[Side::now], follows_names);
  const auto* distribution = value.object<Distribution>();
  if (value.object() && !distribution) return value.object()->key();
  const Array array = distribution ? Array{{}, distribution->shape(), distribution->element} : value.array("");
  key = combine(distribution ? distribution->dist.key() : array.data.key(), static_cast<Key>(array.element));
  for (const Axis& axis : array.shape) key = combine(combine(key, key_of_axis(axis)), axis.stretches() ? 1 : 0);
  if (const LevelOrder* order = order_of(array)) key = combine(key, Expr(order->codes).key());
  return key;
}

class Reach {
 public:
  void add(const ir::Routine& routine, Home& home, Context& context) {
    if (!routines_.emplace(&routine, &home).second) return;
    context_ = &context;
    ir::for_each_node(routine, [&](const ir::Node& node, bool /*is_own*/) {
      if (node.code == ir::Node::Code::field) fields_.insert(context.names[node.source->name]);
    });
    for (const auto& [node, is_called] : routine.mentions()) {
      for (Home* outer = &home; outer != nullptr; outer = outer->parent) {
        const Binding* value = outer->find_here(node->name);
        if (value && (!is_called || value->value.object())) add({outer, node->name});
        if (is_called || !home.find(node->name)) add({outer, ir::as_function(node->name)});
      }
    }
  }

  void add(const Value& value) {
    if (const auto* closure = value.object<Closure>()) add(*closure->routine, closure->home, closure->context);
    if (const auto* model = value.object<ModelFit>()) models_.insert(model->scope);
    for (const Value& inner : held_in(value)) add(inner);
  }

  // Of a model, only the names that are written as fields can be read.
  std::vector<Place> places() {
    for (std::size_t before = SIZE_MAX; context_ && std::exchange(before, found_.size()) != found_.size();) {
      for (const ScopeId model : std::set(models_)) {
        for (const ir::Name name : std::set(fields_)) {
          add({context_->homes.at(model), name});
          add({context_->homes.at(model), ir::as_function(name)});
        }
      }
    }
    return found_;
  }

  void visit_constants(const std::function<void(const Value&)>& visit) const {
    for (const auto& [routine, home] : routines_) {
      ir::for_each_node(*routine, [&](const ir::Node& node, bool /*is_own*/) {
        if (node.code == ir::Node::Code::constant) visit(node.constant);
      });
    }
  }

 private:
  void add(Place place) {
    if (!place.binding() || !seen_.insert(place).second) return;
    found_.push_back(place);
    add(place.binding()->value);
  }

  Context* context_ = nullptr;
  std::set<std::pair<const ir::Routine*, Home*>> routines_;
  std::set<ir::Name> fields_;
  std::set<ScopeId> models_;
  std::set<Place> seen_;
  std::vector<Place> found_;
};

}  // namespace

Value with_leaves(const Value& value, const std::function<Value(const Value&)>& change) {
  if (is_leaf(value)) return change(value);
  std::vector<Value> inner;
  for (const Value& old : held_in(value)) inner.push_back(with_leaves(old, change));
  if (std::ranges::equal(inner, held_in(value), &Value::is_same)) return value;
  if (const auto* closure = value.object<Closure>())
    return std::make_shared<Closure>(closure->routine, closure->home, closure->context, std::move(inner));
  if (const auto* list = value.object<List>()) return std::make_shared<List>(std::move(inner), list->axis);
  Record record = *value.record();
  record.values = std::move(inner);
  return record;
}

void for_each_leaf(const Value& value, const std::function<void(const Value&)>& visit) {
  if (is_leaf(value)) visit(value);
  for (const Value& inner : held_in(value)) for_each_leaf(inner, visit);
}

Value with_arrays(const Value& value, const std::function<Value(const Array&)>& change) {
  return with_leaves(value, [&](const Value& leaf) { return leaf.object() ? leaf : change(leaf.array("")); });
}

Value rewritten(const Value& value, const std::function<Expr(const Expr&)>& rewrite) {
  return with_leaves(value, [&](const Value& leaf) -> Value {
    if (const auto* d = leaf.object<Distribution>()) {
      auto changed = std::make_shared<Distribution>(*d);
      changed->dist = d->dist.rewritten(rewrite);
      return changed;
    }
    if (leaf.object()) return leaf;
    Array array = leaf.array("");
    array.data = rewrite(array.data);
    return array;
  });
}

std::vector<Expr> expressions_in(const Value& value) {
  std::vector<Expr> found;
  rewritten(value, [&](const Expr& e) { return found.emplace_back(e); });
  return found;
}

Key key_of_value(const Value& value) { return key_within(value, true); }
Key key_of_contents(const Value& value) { return key_within(value, false); }

std::vector<Place> reach_of(const Value& value) {
  Reach reach;
  reach.add(value);
  return reach.places();
}

std::vector<double> numbers_within_reach(const Value& value) {
  constexpr std::size_t longest = 32;
  std::vector<double> numbers;
  const auto note = [&](const Value& leaf) {
    if (const Scalar* number = leaf.plain_number()) numbers.push_back(number->value);
    if (const Array* array = leaf.boxed_array(); array && array->data.known() && array->data.size() <= longest)
      std::ranges::copy(array->data.values(), std::back_inserter(numbers));
  };
  Reach reach;
  reach.add(value);
  for_each_leaf(value, note);
  for (const Place& place : reach.places()) for_each_leaf(place.binding()->value, note);
  reach.visit_constants(note);
  std::erase_if(numbers, [](double x) { return !std::isfinite(x); });
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

std::vector<Place> reach_of(const ir::Routine& routine, Home& home, Context& context) {
  Reach reach;
  reach.add(routine, home, context);
  return reach.places();
}

}  // namespace bmod
