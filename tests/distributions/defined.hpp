// Values for the tests, written as a script would write them.
#pragma once

#include <algorithm>

#include "runtime/session/interpreter.hpp"
#include "stdlib/distributions/distribution.hpp"

namespace bmod {

inline Value value_of(std::string_view expression) {
  Interpreter session({});
  session.run({"test", fmt::format("result = {}", expression)}, ".");
  const std::vector<DefinedName> names = session.names();
  return std::ranges::find(names, "result", &DefinedName::name)->value;
}

// An HMM is given five steps.
inline Dist dist_of(std::string_view expression) {
  const Value value = value_of(expression);
  const auto& distribution = *value.object<Distribution>();
  return distribution.dist.name() == "HMM" ? distribution.laid_out_as({Axis(5)}) : distribution.dist;
}

}  // namespace bmod
