// The parts of the table of built-in functions, one to a file.
#pragma once

#include "stdlib/functions/builtin.hpp"

namespace bmod {

std::span<const Builtin> elementwise_functions();
std::span<const Builtin> text_functions();
std::span<const Builtin> date_functions();
std::span<const Builtin> reduction_functions();
std::span<const Builtin> array_functions();
std::span<const Builtin> sequence_functions();
std::span<const Builtin> table_functions();
std::span<const Builtin> matrix_functions();
std::span<const Builtin> basis_functions();
std::span<const Builtin> covariance_functions();
std::span<const Builtin> dynamics_functions();

}  // namespace bmod
