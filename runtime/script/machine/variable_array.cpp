#include "runtime/script/machine/variable_array.hpp"

#include <algorithm>

#include "lang/graph/known_logs.hpp"
#include "lang/graph/math.hpp"
#include "lang/values/list.hpp"
#include "lang/values/operators.hpp"

namespace bmod {
namespace {

Value cell_of(const Array& array, std::size_t i) {
  if (is_just_numbers(array.data)) return Scalar{array.data.value(i), array.element};
  return Array{element(array.data, i), {}, array.element};
}

Value laid_out(std::vector<Value> cells, const Shape& shape) {
  const Axis flat(cells.size());
  Array array = collected(std::move(cells), flat).array("an array");
  array.shape = shape;
  return array;
}

bool are_known(std::span<const Subscript> subscripts) {
  return std::ranges::all_of(subscripts,
                             [](const Subscript& subscript) { return !subscript.value || subscript.value->known(); });
}

}  // namespace

VariableArray::VariableArray(const Array& array) : shape_(array.shape) {
  cells_.reserve(array.data.size());
  for (std::size_t i = 0; i < array.data.size(); ++i) cells_.push_back(cell_of(array, i));
}

VariableArray& VariableArray::in(Value& slot, std::string_view name) {
  if (!slot.object<VariableArray>())
    slot = std::make_shared<VariableArray>(slot.boxed_array() ? *slot.boxed_array()
                                                              : slot.array(fmt::format("`{}`", name)));
  return const_cast<VariableArray&>(*slot.object<VariableArray>());
}

std::optional<Value> VariableArray::at(double label) const {
  const auto position = shape_.size() == 1 && !shape_[0].is_text() ? shape_[0].position(label) : std::nullopt;
  return position ? std::optional(cells_[*position]) : std::nullopt;
}

bool VariableArray::assign(double label, const Value& single) {
  const auto position = shape_.size() == 1 && !shape_[0].is_text() ? shape_[0].position(label) : std::nullopt;
  if (!position) return false;
  whole_.reset();
  cells_[*position] = single;
  return true;
}

void VariableArray::assign(std::span<const Subscript> subscripts, const Value& value, std::string_view name) {
  if (!are_known(subscripts)) throw NeedsKnownValue("the index of an element that is assigned must be known");
  whole_.reset();
  if (const auto position = value.scalar() ? position_of(subscripts) : std::nullopt) {
    cells_[*position] = value;
    return;
  }
  const Array targets = positions_of(subscripts, name);
  Array source = value.array("the value that is assigned");
  source.data = stretch(source.data, source.shape, targets.shape);
  for (std::size_t i = 0; i < targets.data.size(); ++i)
    cells_[static_cast<std::size_t>(targets.data.value(i))] = cell_of(source, i);
}

void VariableArray::run_over(std::size_t axis, const Identity& identity) {
  if (axis >= shape_.size() || shape_[axis].identity) return;
  shape_[axis].identity = identity;
  whole_ = positions_ = std::nullopt;
}

Value VariableArray::part(std::span<const Subscript> subscripts, std::string_view name) const {
  if (const auto position = position_of(subscripts)) return cells_[*position];
  if (whole_ || cells_.size() <= few_cells || !are_known(subscripts)) return indexed(whole(), subscripts, name);
  const Array positions = positions_of(subscripts, name);
  std::vector<Value> taken;
  for (const double position : positions.data.values()) taken.push_back(cells_[static_cast<std::size_t>(position)]);
  return laid_out(std::move(taken), positions.shape);
}

Value VariableArray::whole() const {
  if (!whole_) whole_ = laid_out(cells_, shape_);
  return *whole_;
}

std::vector<Identity> VariableArray::identities() const { return identities_of(shape_); }

Array VariableArray::positions_of(std::span<const Subscript> subscripts, std::string_view name) const {
  if (!positions_) positions_ = Array{Expr(Axis(cells_.size()).labels()) - 1, shape_};
  return indexed(*positions_, subscripts, name).array("");
}

std::optional<std::size_t> VariableArray::position_of(std::span<const Subscript> subscripts) const {
  if (subscripts.size() != shape_.size()) return std::nullopt;
  std::size_t position = 0;
  for (std::size_t k = 0; k < subscripts.size(); ++k) {
    const Scalar* label = subscripts[k].value ? subscripts[k].value->scalar() : nullptr;
    const auto along = label && label->element == shape_[k].element() ? shape_[k].position(label->value) : std::nullopt;
    if (!along) return std::nullopt;
    position = position * shape_[k].length() + *along;
  }
  return position;
}

}  // namespace bmod
