// `missing` in a model: a gap in observed data is an unknown, and a gap in a parameter is an error.
#pragma once

#include "runtime/script/passes.hpp"

namespace bmod {

// For each member of the Dists in turn, whether a parameter is missing. Empty if none is.
std::vector<bool> members_with_missing_parameters(std::span<const Dist> dists, Context& context);

// An error that names the row, unless `data` is missing there too. `data` may be empty.
void check_parameters_present(std::span<const Dist> dists, const Expr& data, std::string_view name, const Shape& shape,
                              Context& context);

// An error that names the row where an event or a factor is missing.
void check_present(const Array& array, std::string_view what, Context& context);

// Makes later uses of the elements that `place` names mean `values`. Nothing happens unless it is a path from a name,
// such as `d.y[t]`.
void fill_in(const Expression& place, const Passes& passes, const Expr& values, Scope& scope);

}  // namespace bmod
