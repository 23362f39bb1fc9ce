// The shortcut for loops: a body of elementwise operations, indexing and short sums runs once, on columns.
#pragma once

#include "runtime/script/passes.hpp"

namespace bmod {

// Each gives nothing where the shortcut does not apply or meets a fault, which running pass by pass will then report.
std::optional<Array> array_by_columns(const Expression& expression, const Passes& passes, Scope& scope);

// With `allows_rows`, an argument may be a row at each pass, as in Categorical(move[state[t]]).
std::optional<Value> distribution_by_columns(const Expression& expression, const Passes& passes, Scope& scope,
                                             bool allows_rows);

}  // namespace bmod
