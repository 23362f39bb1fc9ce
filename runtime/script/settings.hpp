// The settings that `set` and the flags change.
#pragma once

#include "lang/values/value.hpp"
#include "runtime/infer/method.hpp"

namespace bmod {

std::vector<std::string> setting_names();
void apply_setting(Settings& settings, std::string_view name, const Value& value);

}  // namespace bmod
