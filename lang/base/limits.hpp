// The limits of the language. Past one comes a quick error that names it.
#pragma once

#include <cstddef>

namespace bmod::limits {

constexpr std::size_t array_elements = 1'000'000'000;
constexpr std::size_t axes = 8;
constexpr std::size_t nesting = 256;  // expressions, blocks and JSON
constexpr std::size_t faults = 100;   // that one check reports
constexpr std::size_t call_depth = 1'000;
constexpr std::size_t call_steps = 100'000'000;         // one function call, or one draw of a simulator
constexpr std::size_t call_unknown_values = 1'000'000;  // past this a call loses its gradient
constexpr std::size_t unrolled_passes = 10'000'000;
constexpr double least_call_seconds = 10;  // or `time_limit`, if that is more
constexpr std::size_t ode_steps = 100'000;
constexpr std::size_t table_cells = 10'000'000;  // enumeration
constexpr std::size_t starting_points = 100;

// Call before allocating an array. The count is a double so that a product of lengths cannot wrap round.
void check_array_size(double elements);

}  // namespace bmod::limits
