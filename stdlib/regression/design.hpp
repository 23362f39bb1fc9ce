// The matrix of a formula's fixed terms, coded and named as R's model.matrix has it.
#pragma once

#include "stdlib/regression/formula.hpp"

namespace bmod::regression {

constexpr std::string_view intercept_name = "(Intercept)";

// A column of ones, and then the value of each of the formula's variables. One that no term uses is ones too.
std::vector<Value> design_inputs(const Formula& formula, Scope& scope);

// The levels are those of the `fitted` inputs. `base` holds a level for some factors.
Array design_matrix(const Formula& formula, std::span<const Value> inputs, std::span<const Value> fitted,
                    const Record& base);

// An error unless the value is known and finite, with a row for each of the table's and no gaps.
Array checked_predictor(const Variable& variable, const Value& value, std::size_t rows);

std::vector<double> sorted_levels(const Array& values);  // without `missing`

}  // namespace bmod::regression
