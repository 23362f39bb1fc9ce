// Evaluating an expression for every value of some indexes. Where it can be, it is evaluated once, with the indexes as
// columns, so that a million rows make a handful of nodes; otherwise pass by pass. Both ways give the same.
#pragma once

#include "lang/values/index_set.hpp"
#include "runtime/script/scope.hpp"
#include "stdlib/distributions/distribution.hpp"

namespace bmod {

struct Passes {
  struct Dimension {
    Symbol index;  // none in `theta[1..J]`
    IndexSet set;
    Span span;
    bool is_written_range = false;
  };
  std::vector<Dimension> dimensions;     // the last runs fastest
  std::vector<const Statement*> locals;  // plain definitions in a loop's body

  // An error if the index is not a new name.
  void add(Symbol index, const Expression& set, Scope& scope);

  Shape shape() const;  // with plain axes
  std::size_t count() const;
  std::vector<Symbol> names() const;  // that differ from pass to pass

  // A scope in which the names have their values of that pass.
  Scope enter(std::size_t pass, Scope& scope) const;
};

// Counts passes of an unrolled loop against the limit.
void count_passes(double count, Context& context);

// The value at each pass, with the axes of the passes in front.
Array evaluate_over(const Expression& expression, const Passes& passes, Scope& scope);

// The distribution at each pass, laid out as `shape`, which starts with the axes of the passes and ends with those of
// one draw. It is one Dist, unless the family changes from pass to pass.
std::vector<Dist> distributions_over(const Expression& expression, const Distribution& first, const Passes& passes,
                                     const Shape& shape, Scope& scope);

Value comprehension_value(const Expression& comprehension, Scope& scope);

}  // namespace bmod
