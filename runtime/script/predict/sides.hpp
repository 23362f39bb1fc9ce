// Within `predict`, a value that rests on what is replaced has three sides.
#pragma once

#include <array>

#include "runtime/script/home.hpp"

namespace bmod {

enum class Side : std::uint8_t {
  fitted,  // as it was
  kept,    // as it is where it is fed into the rows: new, but with the constants of the fit
  now,     // as it is where it is not
};

struct Sides final : Object {
  // A running loop has fixed one of the rows, so the value belongs to that row.
  struct Pass {
    const void* loop;
    Identity rows;
    std::size_t length;
    bool by_position;  // the row's number is in the value, and not only what the row holds
  };
  // An operation has left these rows behind.
  struct Loss {
    Identity rows;
    const ir::Node* at;
  };

  std::string describe() const override { return values[1].describe(); }
  const Value& operator[](Side side) const { return values[static_cast<std::size_t>(side)]; }

  // These keep all but the values.
  Value with(const Value& fitted, const Value& kept, const Value& now) const;
  Value with_all(const Value& value) const { return with(value, value, value); }
  Value with_new(const Value& value) const { return with(values[0], value, value); }
  Value changed(const std::function<Value(const Value&)>& change) const;

  void absorb(const Sides& other);  // its passes and losses

  std::array<Value, 3> values;  // a side that could not be computed is a Fault, which matters only if it is needed
  std::vector<Pass> passes;
  std::vector<Loss> losses;
  bool is_position = false;  // it numbers rows, as 1..len(x) does, or t - 1 in a loop over those
  bool are_indices = false;  // of an array
  bool is_sum = false;
  bool ties_rows = false;  // a covariance of new rows, or what is made of it and still has them twice
};

Value side_of(const Value& value, Side side);
// Also those that a function reads.
void for_each_sides(const Value& value, const std::function<void(const Sides&)>& visit);

// The one value, if all sides have it.
Value if_agreed(const Value& value);
// The value, as belonging to the rows that the test which chose it belongs to.
Value influenced(Value value, const Value& test);

// Of each axis, in order. A record has those of all its fields.
std::vector<Identity> axes_of(const Value& value);
// The rows that a position in a loop runs over.
Identity row_of(const Value& value);

}  // namespace bmod
