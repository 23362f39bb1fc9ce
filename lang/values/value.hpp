// What an expression evaluates to. Values are immutable, and cheap to copy.
#pragma once

#include <functional>
#include <variant>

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

  Bulk bulk;
};

class Function : public Object {
 public:
  std::string describe() const override { return "a function"; }
  virtual Value call(const Arguments& arguments) const = 0;
  virtual std::size_t calls_under_way() const { return 0; }  // of the script's own functions
};

// A column of a file that could not be read one way only.
struct Fault : Object {
  Fault(Diagnostic diagnostic, std::size_t rows) : diagnostic(std::move(diagnostic)), rows(rows) {}
  std::string describe() const override { return "a column that could not be read"; }
  Diagnostic diagnostic;
  std::size_t rows;
};

class Value {
 public:
  Value(double number = 0) : state_(Scalar{number}) {}
  Value(Scalar scalar) : state_(scalar) {}
  Value(Array array);  // a known, exact array with no axes is unboxed
  Value(Record record);
  template <std::derived_from<Object> T>
  Value(std::shared_ptr<T> object) : state_(std::shared_ptr<const Object>(std::move(object))) {}

  static Value boolean(bool truth) { return Scalar{truth ? 1.0 : 0.0, Element::boolean}; }
  static Value text(std::string_view text);
  static Value vector(std::vector<double> values, Element element = Element::number);
  static Value texts(std::span<const std::string> texts);
  static Value function(std::function<Value(const Arguments&)> body);

  // What is held, or null.
  const Scalar* scalar() const { return std::get_if<Scalar>(&state_); }
  const Array* boxed_array() const { return held<Array>(); }
  const Record* record() const { return held<Record>(); }
  template <typename T = Object>
  const T* object() const {
    return dynamic_cast<const T*>(held<Object>());
  }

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

 private:
  template <typename T>
  const T* held() const {
    const auto* pointer = std::get_if<std::shared_ptr<const T>>(&state_);
    return pointer ? pointer->get() : nullptr;
  }
  std::variant<Scalar, std::shared_ptr<const Array>, std::shared_ptr<const Record>, std::shared_ptr<const Object>>
      state_;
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
