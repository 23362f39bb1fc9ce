// Data as the C interface takes them in.
#pragma once

#include <bmod/bmod.h>

#include "lang/values/value.hpp"

namespace bmod::api {

// `name` is what messages call it. Throws UsageError if it is malformed.
Value value_from(const bmod_value& given, const std::string& name);

}  // namespace bmod::api
