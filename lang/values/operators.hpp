// What the language's operators do to values.
#pragma once

#include "lang/syntax/operator.hpp"
#include "lang/values/value.hpp"

namespace bmod {

// A length, or a loop's end, turned out to rest on an unknown. Inside a function that only calls for another way of
// running it: on numbers, at each point.
struct NeedsKnownValue : Error {
  using Error::Error;
};

// Any operator but `@`, which the standard library has.
Value operate(Operator op, const Value& left, const Value& right);
Value negated(const Value& value);
Value logical_not(const Value& value);

// `if condition then yes else no`, element by element, and field by field.
Value chosen(const Value& condition, const Value& yes, const Value& no);

// An array of true and false, or of 1 and 0.
Array truths(const Value& value, std::string_view what);

// The whole numbers at the ends of `first..last`.
std::pair<double, double> range_ends(const Value& first, const Value& last);

}  // namespace bmod
