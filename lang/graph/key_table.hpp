// Tables by key, for walks over whole graphs. They are flat, since a table with a node for each entry spends its time
// on cache misses once a graph is large. So adding an entry may move the others.
#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include "lang/graph/expr.hpp"

namespace bmod {

using KeySet = tsl::robin_set<Key>;

template <typename T>
using KeyMap = tsl::robin_map<Key, T>;

}  // namespace bmod
