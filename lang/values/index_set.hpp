// What a loop, a comprehension or a bound index runs over.
#pragma once

#include "lang/values/value.hpp"

namespace bmod {

class IndexSet {
 public:
  explicit IndexSet(Value value);

  std::size_t size() const { return size_; }
  Value operator[](std::size_t position) const;
  // Its items, if they are known numbers or texts.
  const Array* labels() const;
  // Indexed by its items, which must be distinct whole numbers or texts.
  Axis axis() const;
  Identity identity() const;

 private:
  Value value_;
  std::size_t size_ = 0;
};

}  // namespace bmod
