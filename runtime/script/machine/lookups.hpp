// A simulator often searches fixed arrays for the same few values, as in `sum(to[from == square])`. Such an expression
// costs a hundred times a step on single numbers, so its results are kept.
#pragma once

#include "runtime/script/context.hpp"

namespace bmod {

class Lookups {
 public:
  Value value_of(const ir::Node& expression, Frame& frame);

 private:
  struct Table {
    bool is_kept = false;
    std::vector<const ir::Node*> inputs;
    KeyMap<Scalar> results;
  };

  std::unordered_map<const ir::Node*, Table> tables_;
};

}  // namespace bmod
