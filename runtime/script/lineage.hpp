// Which statements `predict` must run again.
#pragma once

#include "runtime/script/futures.hpp"

namespace bmod {

// Those that lead to the target and rest on a replaced name, in order. An error if a name leads to nothing.
std::vector<const Statement*> statements_to_replay(const DataMention& target, const Names& replaced,
                                                   bool replaces_rows);

}  // namespace bmod
