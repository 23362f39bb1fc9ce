// A `var` whose elements are assigned, in constant time each.
#pragma once

#include "runtime/script/home.hpp"

namespace bmod {

class VariableArray final : public Cells {
 public:
  explicit VariableArray(const Array& array);
  // The one that a slot holds, or else that it holds from now on.
  static VariableArray& in(Value& slot, std::string_view name);

  // Of a vector. These do nothing unless the number is one of its indexes.
  std::optional<Value> at(double label) const;
  bool assign(double label, const Value& single);

  void assign(std::span<const Subscript> subscripts, const Value& value, std::string_view name);
  void run_over(std::size_t axis, const Identity& identity);

  Value part(std::span<const Subscript> subscripts, std::string_view name) const override;
  Value whole() const override;
  std::vector<Identity> identities() const override;

 private:
  Array positions_of(std::span<const Subscript> subscripts, std::string_view name) const;
  std::optional<std::size_t> position_of(std::span<const Subscript> subscripts) const;

  Shape shape_;
  std::vector<Value> cells_;
  mutable std::optional<Value> whole_, positions_;
};

}  // namespace bmod
