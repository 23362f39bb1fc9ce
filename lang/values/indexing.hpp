// Subscripts and fields.
#pragma once

#include "lang/values/value.hpp"

namespace bmod {

struct Subscript {
  std::optional<Value> value;  // none for `:`
  bool is_slice = false;       // written as `a..b`, so it does not pair up with other arrays
};

// An index of the right kind that is not in the index set.
struct NoSuchIndex : Error {
  using Error::Error;
};

// Errors call the value `name`.
Value indexed(const Value& value, std::span<const Subscript> subscripts, std::string_view name);
Value field_of(const Value& value, std::string_view field, std::string_view name);
// With these rows in place of those that have the labels.
Array with_elements(Array array, const Array& labels, const Array& rows);
Value with_field(const Value& record, std::string_view field, Value value);

}  // namespace bmod
