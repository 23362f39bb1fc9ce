// The means, sds and the like that stand under the data of a sheet.
#pragma once

#include "runtime/io/totals.hpp"

namespace bmod {

double last_place_of(double x, double at_most = 1);  // 0.01 for a number with two decimals

enum class Naming : std::uint8_t { other, collective, total, mean, statistic };
Naming naming_of(std::string_view label);

// Whether each number from row `first` on is a statistic of its column above that row, and one of them is the mean or
// the sum that its row's name promises. `namings` are those of these rows.
bool are_statistics(std::span<const std::span<const double>> numbers, std::size_t first,
                    std::span<const Naming> namings);

}  // namespace bmod
