#include "runtime/script/contents.hpp"

#include "lang/values/list.hpp"
#include "runtime/script/functions.hpp"
#include "stdlib/distributions/distribution.hpp"

namespace bmod {
namespace {

Value with_leaves(const Value& value, const std::function<Value(const Value&)>& change) {
  if (value.record()) {
    Record record = *value.record();
    for (Value& field : record.values) field = with_leaves(field, change);
    return record;
  }
  const auto* list = value.object<List>();
  if (!list) return change(value);
  auto changed = std::make_shared<List>(*list);
  for (Value& item : changed->items) item = with_leaves(item, change);
  return changed;
}

}  // namespace

Value with_arrays(const Value& value, const std::function<Value(const Array&)>& change) {
  return with_leaves(value, [&](const Value& leaf) { return leaf.object() ? leaf : change(leaf.array("")); });
}

Value rewritten(const Value& value, const std::function<Expr(const Expr&)>& rewrite) {
  return with_leaves(value, [&](const Value& leaf) -> Value {
    if (const auto* d = leaf.object<Distribution>(); d && d->dist.has_density()) {
      return std::make_shared<Distribution>(d->dist.rewritten(rewrite), d->members, d->event, d->element, d->rng);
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

Key key_of_value(const Value& value) {
  Key key = 0;
  if (value.record()) {
    for (const std::string& name : value.record()->names) key = combine(key, key_of(name));
  }
  with_leaves(value, [&](const Value& leaf) {
    if (const auto* distribution = leaf.object<Distribution>()) {
      key = combine(key, distribution->dist.key());
    } else if (const auto* closure = leaf.object<Closure>()) {
      key = combine(key, closure->reach().key);
    } else if (leaf.object()) {
      key = combine(key, std::bit_cast<std::uintptr_t>(leaf.object()));
    } else {
      const Array array = leaf.array("");
      key = combine(key, array.data.key());
      for (const Axis& axis : array.shape)
        key = combine(key, axis.is_plain() ? axis.length() : Expr(axis.labels()).key());
    }
    return leaf;
  });
  return key;
}

}  // namespace bmod
