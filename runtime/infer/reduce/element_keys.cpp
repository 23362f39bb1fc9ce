#include "runtime/infer/reduce/element_keys.hpp"

#include <bit>
#include <unordered_map>

#include "lang/graph/walk.hpp"

namespace bmod {
namespace {

using KeysByNode = std::unordered_map<Key, std::vector<Key>>;

std::vector<Key> keys_of_elements(const Expr& node, const KeysByNode& found) {
  const auto arg = [&](std::size_t k) -> const std::vector<Key>& { return found.at(node.arg(k).key()); };
  std::vector<Key> keys(node.size(), combine(static_cast<Key>(node->kind), static_cast<Key>(node->op)));
  const auto mix = [&](std::size_t i, Key key) { keys[i] = combine(keys[i], key); };
  switch (node->kind) {
    case Kind::constant:
      for (std::size_t i = 0; i < keys.size(); ++i) mix(i, std::bit_cast<Key>(node.value(i)));
      break;
    case Kind::map:
    case Kind::special:
      for (std::size_t i = 0; i < keys.size(); ++i) {
        if (node->special != nullptr) mix(i, key_of(node->special->name));
        for (std::size_t k = 0; k < node->args.size(); ++k) mix(i, arg(k)[arg(k).size() == 1 ? 0 : i]);
      }
      break;
    case Kind::gather:
      for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = arg(0)[(*node->index)[i]];
      break;
    case Kind::scatter_add:
      for (std::size_t i = 0; i < node->index->size(); ++i) mix((*node->index)[i], arg(0)[arg(0).size() == 1 ? 0 : i]);
      break;
    case Kind::reduce:
      for (std::size_t i = 0; i < arg(0).size(); ++i) mix(i / (arg(0).size() / keys.size()), arg(0)[i]);
      break;
    case Kind::concat:
      keys.clear();
      for (std::size_t k = 0; k < node->args.size(); ++k) keys.insert(keys.end(), arg(k).begin(), arg(k).end());
      break;
    case Kind::matmul: {
      const Dimensions& d = node->dimensions;
      const std::vector<Key>&left = arg(0), &right = arg(1);
      for (std::size_t cell = 0; cell < keys.size(); ++cell) {
        const std::size_t i = cell / d.columns, j = cell % d.columns;
        for (std::size_t k = 0; k < d.inner; ++k) {
          mix(cell, combine(left[d.left_at(i, k)], right[d.right_at(k, j)]));
        }
      }
      break;
    }
    default:
      for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = combine(node.key(), i);
  }
  return keys;
}

}  // namespace

std::vector<Key> element_keys(const Expr& e) {
  KeysByNode found;
  for (const Expr& node : topological({&e, 1})) found.emplace(node.key(), keys_of_elements(node, found));
  return std::move(found.at(e.key()));
}

}  // namespace bmod
