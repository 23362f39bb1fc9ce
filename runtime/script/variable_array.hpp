// Assigning to the elements of a `var`, in constant time each.
#pragma once

#include "lang/values/indexing.hpp"
#include "runtime/script/scope.hpp"

namespace bmod {

void assign_elements(Binding& variable, std::span<const Subscript> subscripts, const Value& value,
                     std::string_view name);

}  // namespace bmod
