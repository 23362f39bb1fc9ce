// Which values an expression of discrete unknowns can take.
#pragma once

#include "runtime/model/model.hpp"

namespace bmod {

// A list that holds them all, and may hold others. Nothing if it would be longer than `most`.
std::optional<std::vector<double>> possible_values(const Model& model, const Expr& e, std::size_t most);

}  // namespace bmod
