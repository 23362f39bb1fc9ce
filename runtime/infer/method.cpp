#include "runtime/infer/method.hpp"

#include <array>

namespace bmod {

std::string_view name_of(Method method) {
  constexpr std::array names{"constant",   "conjugate",  "enumeration", "quadrature", "optimization",
                             "simulation", "importance", "mcmc",        "smc",        "laplace"};
  return names.at(static_cast<std::size_t>(method));
}

}  // namespace bmod
