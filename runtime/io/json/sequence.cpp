#include "runtime/io/json/sequence.hpp"

#include <algorithm>
#include <cstring>

#include "lang/base/limits.hpp"
#include "lang/base/spelling.hpp"
#include "lang/base/text.hpp"
#include "lang/values/list.hpp"
#include "runtime/io/labels.hpp"
#include "runtime/io/numbers.hpp"

namespace bmod::json {
namespace {

using Type = Atom::Type;

double number_spelt(double code) {
  const double infinite = infinity_in(text_of(code));
  return std::isinf(infinite) ? infinite : missing;
}

}  // namespace

Atom Atom::of_text(std::string_view text) {
  const bool is_number = text == "NA" || equal_in_any_case(text, "nan") || std::isinf(infinity_in(text));
  return {is_number ? Type::spelt_number : Type::text, is_ascii(text) ? code_of(text) : code_of(composed(text))};
}

Value Atom::alone() const {
  if (type == Type::spelt_number && std::isinf(number_spelt(value))) return number_spelt(value);
  if (type == Type::text || type == Type::spelt_number) return Scalar{value, Element::text};
  return Scalar{value, type == Type::boolean ? Element::boolean : Element::number};
}

std::string Place::describe() const { return key.empty() ? std::string(file) : fmt::format("{}, key `{}`", file, key); }

void Sequence::add(Atom atom) {
  if (is_list_ || !row_shape_.empty()) return add(atom.alone());
  values_.push_back(atom.value);
  types_.push_back(atom.type);
  ++length_;
}

void Sequence::add_numbers(std::span<const double> numbers) {
  if (is_list_ || !row_shape_.empty()) {
    for (const double number : numbers) add(Value(number));
    return;
  }
  values_.insert(values_.end(), numbers.begin(), numbers.end());
  types_.insert(types_.end(), numbers.size(), Type::number);
  length_ += numbers.size();
}

void Sequence::add(Sequence row) {
  const bool fits = length_ == 0 || (!row_shape_.empty() && row_shape_[0] == row.length_ &&
                                     std::ranges::equal(std::span(row_shape_).subspan(1), row.row_shape_));
  if (is_list_ || row.is_list_ || row.row_shape_.size() + 1 >= limits::axes || !fits)
    return add(std::move(row).finish());
  if (length_ == 0) {
    row_shape_ = row.row_shape_;
    row_shape_.insert(row_shape_.begin(), row.length_);
  }
  values_.insert(values_.end(), row.values_.begin(), row.values_.end());
  types_.insert(types_.end(), row.types_.begin(), row.types_.end());
  ++length_;
}

void Sequence::add(Value value) {
  if (!is_list_) become_list();
  items_.push_back(std::move(value));
  ++length_;
}

void Sequence::extend(Sequence more) {
  if (is_list_ || more.is_list_ || (length_ > 0 && more.row_shape_ != row_shape_)) {
    if (!more.is_list_) more.become_list();
    for (Value& item : more.items_) add(std::move(item));
    return;
  }
  row_shape_ = std::move(more.row_shape_);
  values_.insert(values_.end(), more.values_.begin(), more.values_.end());
  types_.insert(types_.end(), more.types_.begin(), more.types_.end());
  length_ += more.length_;
}

void Sequence::reserve(std::size_t atoms) {
  values_.reserve(atoms);
  types_.reserve(atoms);
}

void Sequence::become_list() {
  const Shape shape(row_shape_.begin(), row_shape_.end());
  for (std::size_t i = 0; i < length_; ++i) {
    items_.push_back(shape.empty() ? Atom{types_[i], values_[i]}.alone() : array_of(i * size_of(shape), shape));
  }
  is_list_ = true;
}

Value Sequence::finish() && {
  if (is_list_) return std::make_shared<List>(std::move(items_));
  Shape shape{length_};
  shape.insert(shape.end(), row_shape_.begin(), row_shape_.end());
  return array_of(0, std::move(shape));
}

Array Sequence::array_of(std::size_t first, Shape shape) {
  const std::span<const Type> types = std::span(types_).subspan(first, size_of(shape));
  const std::span<const double> stored = std::span(values_).subspan(first, types.size());
  std::vector<double> values =
      stored.size() == values_.size() ? std::move(values_) : std::vector<double>(stored.begin(), stored.end());
  const auto has = [&](Type type) {
    return !types.empty() && std::memchr(types.data(), static_cast<int>(type), types.size()) != nullptr;
  };
  if (has(Type::text)) return texts_of(std::move(values), types, std::move(shape));
  if (has(Type::spelt_number)) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (types[i] == Type::spelt_number) values[i] = number_spelt(values[i]);
    }
  }
  const Element element = has(Type::boolean) && !has(Type::number) ? Element::boolean : Element::number;
  return {Expr(std::move(values)), std::move(shape), element};
}

Array Sequence::texts_of(std::vector<double> values, std::span<const Type> types, Shape shape) const {
  const std::size_t stray = std::ranges::find(types, Type::text) - types.begin();
  Diagnostic why_not_numbers{fmt::format("{}, item {}: {} is a text, so the array is text", place_.describe(),
                                         subscript(shape, stray), written(values[stray], Element::text)),
                             "a missing value is null in JSON, and number(...) converts texts that spell numbers"};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (types[i] == Type::number) values[i] = code_of(fmt::format("{}", values[i]));
    if (types[i] == Type::boolean) values[i] = code_of(written(values[i], Element::boolean));
  }
  auto why_text = text_column(std::move(why_not_numbers), place_.describe(), values);
  return {Expr(std::move(values)), std::move(shape), Element::text, std::move(why_text)};
}

}  // namespace bmod::json
