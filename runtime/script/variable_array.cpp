#include "runtime/script/variable_array.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "lang/values/list.hpp"

namespace bmod {
namespace {

class VariableArray : public Cells {
 public:
  explicit VariableArray(const Array& array) : shape_(array.shape), whole_(array) {
    for (std::size_t i = 0; i < array.data.size(); ++i) cells_.push_back(cell_of(array, i));
  }

  std::optional<Value> at(std::span<const Scalar> labels) const override {
    const auto position = position_of(labels);
    return position ? std::optional(cells_[*position]) : std::nullopt;
  }

  std::optional<Value> part(std::span<const Subscript> subscripts, std::string_view name) const override {
    const auto is_known = [](const Subscript& subscript) { return !subscript.value || subscript.value->known(); };
    if (whole_ || cells_.size() <= few_cells || !std::ranges::all_of(subscripts, is_known)) return std::nullopt;
    const Array positions = positions_of(subscripts, name);
    if (positions.data.size() == 0 || 2 * positions.data.size() > cells_.size()) return std::nullopt;
    std::vector<Value> taken;
    for (const double position : positions.data.values()) taken.push_back(cells_[static_cast<std::size_t>(position)]);
    return laid_out(std::move(taken), positions.shape);
  }

  Value whole() const override {
    if (!whole_) whole_ = laid_out(cells_, shape_);
    return *whole_;
  }

  void assign(std::span<const Subscript> subscripts, const Value& value, std::string_view name) {
    whole_.reset();
    std::vector<Scalar> labels;
    for (const Subscript& subscript : subscripts) {
      if (subscript.value && !subscript.value->known())
        throw NeedsKnownValue("the index of an element that is assigned must be known");
      if (subscript.value && subscript.value->scalar()) labels.push_back(*subscript.value->scalar());
    }
    if (const auto position =
            value.scalar() && labels.size() == subscripts.size() ? position_of(labels) : std::nullopt) {
      cells_[*position] = value;
      return;
    }
    const Array targets = positions_of(subscripts, name);
    Array source = value.array("the value that is assigned");
    source.data = stretch(source.data, source.shape, targets.shape);
    for (std::size_t i = 0; i < targets.data.size(); ++i)
      cells_[static_cast<std::size_t>(targets.data.value(i))] = cell_of(source, i);
  }

 private:
  static Value cell_of(const Array& array, std::size_t i) {
    if (array.data.known() && array.data->errors.empty()) return Scalar{array.data.value(i), array.element};
    return Array{element(array.data, i), {}, array.element};
  }

  static Value laid_out(std::vector<Value> cells, const Shape& shape) {
    const Axis flat(cells.size());
    Array array = collected(std::move(cells), flat).array("an array");
    array.shape = shape;
    return array;
  }

  Array positions_of(std::span<const Subscript> subscripts, std::string_view name) const {
    if (!positions_) positions_ = Array{Expr(Axis(cells_.size()).labels()) - 1, shape_};
    return indexed(*positions_, subscripts, name).array("");
  }

  std::optional<std::size_t> position_of(std::span<const Scalar> labels) const {
    if (labels.size() != shape_.size()) return std::nullopt;
    std::size_t position = 0;
    for (std::size_t k = 0; k < labels.size(); ++k) {
      const auto along = labels[k].element == shape_[k].element() ? shape_[k].position(labels[k].value) : std::nullopt;
      if (!along) return std::nullopt;
      position = position * shape_[k].length() + *along;
    }
    return position;
  }

  Shape shape_;
  std::vector<Value> cells_;
  mutable std::optional<Value> whole_, positions_;
};

}  // namespace

void assign_elements(Binding& variable, std::span<const Subscript> subscripts, const Value& value,
                     std::string_view name) {
  if (!variable.cells)
    variable.cells = std::make_shared<VariableArray>(variable.value.array(fmt::format("`{}`", name)));
  static_cast<VariableArray&>(*variable.cells).assign(subscripts, value, name);
}

}  // namespace bmod
