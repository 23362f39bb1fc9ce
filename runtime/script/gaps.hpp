// `missing` in a model: a gap in observed data is an unknown, and a gap in a parameter is an error.
#pragma once

#include "runtime/script/context.hpp"

namespace bmod {

// For each member of the Dists in turn, whether a parameter is missing. Empty if none is.
std::vector<bool> members_with_missing_parameters(std::span<const Dist> dists, Context& context);

// An error that names the row, unless `data` is missing there too. `data` may be empty.
void check_parameters_present(std::span<const Dist> dists, const Expr& data, std::string_view name, const Shape& shape,
                              Context& context);

// An error that names the row where an event or a factor is missing.
void check_present(const Array& array, std::string_view what, Context& context);

bool has_gaps(const Value& value, Context& context);

// Makes later uses of some elements of `place` mean `values`. Nothing happens unless it is a path from a name, such as
// `d.y[t]`.
void fill_in(const ir::Node& place, const Passes& passes, const Index& elements, const Expr& values, Frame& frame);

// Of the array that such a path leads into.
Range range_of_data(const ir::Node& place, Frame& frame);

// For each of the elements, a key that is the same wherever and in whatever order that element is observed.
std::vector<Key> element_keys(const ir::Node& place, const Passes& passes, std::size_t size, Frame& frame);

}  // namespace bmod
