// `with(table, name=column, ...)`, whose arguments have any names.
#pragma once

#include "runtime/script/context.hpp"

namespace bmod {

Value with_form(const ir::Node& call, Frame& frame);

}  // namespace bmod
