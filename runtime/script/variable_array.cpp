#include "runtime/script/variable_array.hpp"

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

  Value whole() const override {
    if (!whole_) {
      Array flat = collected(cells_, Axis(cells_.size())).array("an array");
      flat.shape = shape_;
      whole_ = std::move(flat);
    }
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
    if (!positions_) positions_ = Array{Expr(Axis(cells_.size()).labels()) - 1, shape_};
    const Array targets = indexed(*positions_, subscripts, name).array("");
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
  mutable std::optional<Value> whole_;
  std::optional<Value> positions_;
};

}  // namespace

void assign_elements(Binding& variable, std::span<const Subscript> subscripts, const Value& value,
                     std::string_view name) {
  if (!variable.cells)
    variable.cells = std::make_shared<VariableArray>(variable.value.array(fmt::format("`{}`", name)));
  static_cast<VariableArray&>(*variable.cells).assign(subscripts, value, name);
}

}  // namespace bmod
