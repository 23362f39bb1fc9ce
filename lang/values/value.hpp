// What an expression evaluates to. Values are immutable, and cheap to copy.
#pragma once

#include <functional>
#include <typeinfo>

#include "lang/base/diagnostic.hpp"
#include "lang/values/shape.hpp"

namespace bmod {

class Value;
class Arguments;

// One known number, truth value or text code, unboxed.
struct Scalar {
  double value = 0;
  Element element = Element::number;
};

// A file's column of texts. As a diagnostic, it is the error to give where they are used as numbers.
struct TextColumn : Diagnostic {
  std::string place;           // "the column `farm` of harvest.csv"
  std::vector<double> labels;  // the codes that occur in it, sorted
};

// Numbers, truth values or text codes, known or not. A single unknown is an array with no axes.
struct Array {
  Expr data;  // of the shape's size
  Shape shape;
  Element element = Element::number;
  std::shared_ptr<const TextColumn> why_text;  // for texts that were taken from a file
};

// How much a record, a list or a function holds. They are walked and freed by recursion, and a loop can wrap one in
// another without end.
struct Bulk {
  std::size_t depth = 0;
  double values = 1;  // itself and all within, counted as often as they are met

  void add(const Value& held);  // an error past the limits
};

// Named values in order. A table is a record of columns of one length.
struct Record {
  std::vector<std::string> names;
  std::vector<Value> values;  // a Fault among them is an error only when it is taken
  bool from_file = false;     // then a name also finds the one field with the same letters and digits
  bool has_keys = false;      // the names are JSON's, which must match exactly to replace a default
  bool by_rows = false;       // a table that a file gave row by row: as an array it has its rows first
  Bulk bulk;                  // set when it becomes a Value

  void add(std::string name, Value value);
  const Value* find(std::string_view name) const;  // throws if the field is a Fault
  const Value& at(std::string_view name) const;    // likewise, and if there is none
  std::optional<std::size_t> rows() const;         // of a table
};

// Any other value: a distribution, a function, a model.
class Object {
 public:
  virtual ~Object() = default;
  virtual std::string describe() const = 0;  // "a distribution"
  virtual std::optional<Value> field(std::string_view name) const;
  virtual std::vector<std::string> field_names() const { return {}; }
  // Objects that are alike have one key. By default none is like another.
  virtual Key key() const { return std::bit_cast<std::uintptr_t>(this); }

  Bulk bulk;
};

class Function : public Object {
 public:
  std::string describe() const override { return "a function"; }
  virtual Value call(const Arguments& arguments) const = 0;
  virtual std::size_t calls_under_way() const { return 0; }  // of the script's own functions
};

// An error that waits until the value is used, as for a column of a file that could not be read one way only.
struct Fault final : Object {
  Fault(Diagnostic diagnostic, std::size_t rows) : diagnostic(std::move(diagnostic)), rows(rows) {}
  std::string describe() const override { return "a column that could not be read"; }
  Diagnostic diagnostic;
  std::size_t rows;
};

class Value {
 public:
  Value(double number = 0) : scalar_{number} {}
  Value(Scalar scalar) : scalar_(scalar) {}
  Value(Array array);  // a known, exact array with no axes is unboxed
  Value(Record record);
  template <std::derived_from<Object> T>
  Value(std::shared_ptr<T> object) : holds_(Holds::object), held_(std::shared_ptr<const Object>(std::move(object))) {}

  static Value boolean(bool truth) { return Scalar{truth ? 1.0 : 0.0, Element::boolean}; }
  static Value text(std::string_view text);
  static Value vector(std::vector<double> values, Element element = Element::number);
  static Value texts(std::span<const std::string> texts);
  // The key must cover all that the results depend on. Without one, it is like no other function.
  static Value function(std::function<Value(const Arguments&)> body, std::optional<Key> key = {});
  // A length. An axis that is made with it has the same identity.
  static Value extent(double length, const Identity& identity);

  // What is held, or null.
  const Scalar* scalar() const { return holds_ == Holds::scalar ? &scalar_ : nullptr; }
  const Array* boxed_array() const { return held<Array>(Holds::array); }
  const Record* record() const { return held<Record>(Holds::record); }
  template <typename T = Object>
  const T* object() const {
    const auto* any = held<Object>(Holds::object);
    if constexpr (std::is_final_v<T>) return any && typeid(*any) == typeid(T) ? static_cast<const T*>(any) : nullptr;
    return dynamic_cast<const T*>(any);
  }
  Identity extent_of() const;
  // A known number or truth value with nothing else to it: what a simulator mostly works on.
  const Scalar* plain_number() const { return !held_ && scalar_.element != Element::text ? &scalar_ : nullptr; }
  void release() {
    if (held_) *this = Value();
  }
  bool is_same(const Value& other) const;  // the same number, or the very same thing held

  // Conversions. Each failure is an error that begins with `what`, such as "the argument of `sqrt`".
  bool is_array_like() const;                      // a scalar, an array, or a record of them of one shape
  Array array(std::string_view what) const;        // a record becomes an array indexed by text; see `by_rows`
  Array numbers(std::string_view what) const;      // the same, but not of texts
  double number(std::string_view what) const;      // one, known and not missing
  std::size_t count(std::string_view what) const;  // a whole number, 0 or more
  bool truth(std::string_view what) const;
  std::string string(std::string_view what) const;

  Bulk bulk() const;
  bool known() const;            // no unknown is in it
  std::string describe() const;  // "the number 3", "an array of length 7", "a table"

  Axis axis(std::string_view what) const;  // of this length

 private:
  enum class Holds : std::uint8_t { scalar, array, record, object };
  template <typename T>
  const T* held(Holds kind) const {
    return holds_ == kind ? static_cast<const T*>(held_.get()) : nullptr;
  }

  [[no_unique_address]] Scalar scalar_;
  Holds holds_ = Holds::scalar;
  std::shared_ptr<const void> held_;  // beside a scalar, the identity of the axis that it measures
};

// Such an array may stand for numbers or for texts.
bool all_missing(const Expr& data);

Array transposed(const Array& matrix);

// Applies a formula to arrays that are first broadcast to one shape.
Array elementwise(std::span<const Array> arrays, const std::function<Expr(std::vector<Expr>)>& formula,
                  Element element = Element::number);

// Arrays of one shape, as the rows of an array with `axis` in front.
Array stack(std::span<const Array> rows, Axis axis);

}  // namespace bmod
