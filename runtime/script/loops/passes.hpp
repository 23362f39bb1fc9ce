// Evaluating an expression for every value of some indexes. Where it can be, it is traced once, so that a million rows
// make a handful of nodes; otherwise it runs pass by pass. Both ways give the same.
#pragma once

#include "lang/ir/ir.hpp"
#include "lang/values/index_set.hpp"
#include "stdlib/distributions/distribution.hpp"

namespace bmod {

class Frame;
class Trace;
struct Sides;

struct Passes {
  struct Dimension {
    const ir::Node* node;  // a clause, or the set alone in `theta[1..J]`
    IndexSet set;
    std::shared_ptr<const Sides> pattern;  // within `predict`, what the index has to do with the rows

    std::vector<IndexSet> sides;  // there too, if the items differ from side to side

    Value index(Value item) const;
    Value at(std::size_t position) const;
  };
  std::vector<Dimension> dimensions;                // the last runs fastest
  std::vector<const ir::Step*> locals;              // plain definitions in a loop's body
  std::vector<std::pair<ir::Slot, Array>> columns;  // other locals, with a row for each pass of the first dimension

  void add(Dimension dimension);

  Shape shape() const;  // numbered from 1
  std::size_t count() const;
  bool vary(const ir::Node& node) const;  // whether it reads what differs from pass to pass

  // Gives the indexes and the locals their values of that pass, or their placeholders.
  void enter(std::size_t pass, Frame& frame) const;
  void enter(Trace& trace, Frame& frame) const;
};

Passes::Dimension dimension_of(const ir::Node& clause, Frame& frame);
Passes::Dimension dimension_of(const ir::Node& node, const Value& set, Frame& frame);

// The value at each pass, with the axes of the passes in front.
Array evaluate_over(const ir::Node& node, const Passes& passes, Frame& frame);

// The distribution at the first pass.
struct FirstDistribution {
  Value value;
  bool was_sampled = false;  // a parameter came from `.sample`, so each pass draws its own
};
FirstDistribution first_distribution(const ir::Node& node, const Passes& passes, std::span<const Identity> rows,
                                     Frame& frame);

// The distribution at each pass, laid out as `shape`, which starts with the axes of the passes and ends with those of
// one draw. It is one Dist, unless the family changes from pass to pass.
std::vector<Dist> distributions_over(const ir::Node& node, const FirstDistribution& at_first, const Passes& passes,
                                     const Shape& shape, Frame& frame);

Value comprehension_value(const ir::Node& comprehension, Frame& frame);

void execute_loop(const ir::Step& loop, Frame& frame, const Passes& outer);
void execute_passes(const ir::Step& loop, const Passes& passes, Frame& frame);  // in place of its own

}  // namespace bmod
