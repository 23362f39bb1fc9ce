// The items of a JSON array, or of one key in an array of objects, gathered into a value.
#pragma once

#include "lang/values/value.hpp"

namespace bmod::json {

struct Atom {
  enum class Type : std::uint8_t {
    null,
    number,
    boolean,
    text,
    spelt_number,  // "NA", "NaN" or "Inf" in quotes: a number, unless there are other texts
  };
  Type type = Type::null;
  double value = missing;  // the code, for both kinds of text

  static Atom of_text(std::string_view text);
  Value alone() const;
};

// Where a value is, for messages: the file and the innermost key.
struct Place {
  std::string_view file, key;
  std::string describe() const;
};

// Atoms, and rows of atoms that have one shape, are stored flat. Anything else makes it a list of values.
class Sequence {
 public:
  explicit Sequence(Place place = {}) : place_(place) {}

  std::size_t length() const { return length_; }
  std::size_t row_size() const { return is_list_ || row_shape_.empty() ? 0 : values_.size() / length_; }  // in atoms
  void add(Atom atom);
  void add_numbers(std::span<const double> numbers);
  void add(Sequence row);
  void add(Value value);
  void extend(Sequence more);  // as if its items were added in turn
  void reserve(std::size_t atoms);
  Value finish() &&;

 private:
  void become_list();
  Array array_of(std::size_t first, Shape shape);
  Array texts_of(std::vector<double> values, std::span<const Atom::Type> types, Shape shape) const;

  Place place_;
  std::size_t length_ = 0;
  std::vector<std::size_t> row_shape_;
  std::vector<double> values_;
  std::vector<Atom::Type> types_;
  bool is_list_ = false;
  std::vector<Value> items_;
};

}  // namespace bmod::json
