// Subscripts and fields.
#pragma once

#include "lang/values/value.hpp"

namespace bmod {

struct Subscript {
  std::optional<Value> value;  // none for `:`
  bool is_slice = false;       // written as `a..b`, so it does not pair up with other arrays
};

// Errors call the value `name`.
Value indexed(const Value& value, std::span<const Subscript> subscripts, std::string_view name);
Value field_of(const Value& value, std::string_view field, std::string_view name);
Value with_field(const Value& record, std::string_view field, Value value);

// The items as one array if they stack, and otherwise as a List.
Value collected(std::vector<Value> items, const Axis& axis);

// What a loop, a comprehension or a bound index runs over.
class IndexSet {
 public:
  explicit IndexSet(Value value);

  std::size_t size() const { return size_; }
  Value operator[](std::size_t position) const;
  // Its items, if they are known numbers or texts.
  const Array* labels() const;
  // Indexed by its items, which must be distinct whole numbers or texts.
  Axis axis() const;

 private:
  Value value_;
  std::size_t size_ = 0;
};

}  // namespace bmod
