// Axes, their index sets, and how two shapes line up.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "lang/graph/expr.hpp"

namespace bmod {

enum class Element : std::uint8_t { number, boolean, text };

// A number, truth value or text code as a user would write it: 3, 2.5, true, "tea", missing.
std::string written(double value, Element element = Element::number);

// The whole number that `value` is, to a relative 1e-12.
std::optional<std::int64_t> whole_number(double value);

// What an axis runs over. Axes that are paired element by element run over the same things, so pairing joins their
// identities into one class. `predict` gives identities to the axes of what it reads, and operations hand them on.
struct AxisIdentity {
  bool is_replaced = false;  // the length is that of data which are replaced, and not one written in the script
  std::shared_ptr<AxisIdentity> joined_to;

  AxisIdentity& whole_class();  // the member that stands for it
};
using Identity = std::shared_ptr<AxisIdentity>;

void join(const Identity& a, const Identity& b);  // either may be null

class Axis {
 public:
  Axis(std::size_t length = 0) : length_(length) {}  // of positions, from 1
  // Indexed by distinct whole numbers or text codes; a repeat is an error.
  Axis(std::vector<double> labels, Element element);
  static Axis of_levels(std::vector<double> labels, Element element);  // the same, where they are values of data
  static Axis stretching();                                            // the axis of length 1 that `column` makes

  std::size_t length() const { return length_; }
  bool stretches() const { return kind_ == Kind::stretching; }
  bool is_plain() const { return !labels_ && first_ == 1; }               // indexed by 1..length
  bool is_bare() const { return kind_ == Kind::positions && !identity; }  // nothing but a length
  bool is_text() const { return element() == Element::text; }
  Element element() const { return labels_ ? labels_->element : Element::number; }
  double label(std::size_t position) const;
  std::vector<double> labels() const;
  std::optional<std::uint32_t> position(double label) const;
  std::string describe() const;  // `1..5`, or a list of labels

  // Whether the two pair by label, and that is not simply by position.
  bool pairs_by_label(const Axis& other) const;
  // The one of the two that an elementwise result takes.
  const Axis& or_better(const Axis& other) const;
  Axis resized(std::size_t length) const;  // of positions, over the same things

  Identity identity;

 private:
  enum class Kind : std::uint8_t { stretching, positions, declared, levels };
  struct Labels {
    Element element;
    std::vector<double> keys;
    std::unordered_map<double, std::uint32_t> positions;
  };
  std::size_t length_;
  double first_ = 1;                      // of a run of whole numbers
  std::shared_ptr<const Labels> labels_;  // of any other index set
  Kind kind_ = Kind::positions;
};

using Shape = std::vector<Axis>;  // elements are stored with the last axis running fastest

std::size_t size_of(const Shape& shape);
std::vector<Identity> identities_of(const Shape& shape);
// `[]`, which is all that JSON can write for an array of no rows, whatever its other axes.
bool is_bare_empty(const Shape& shape);
// Where a square table is paired with the names of its columns, its rows have those names too, in the same order.
Shape with_rows_named(Shape square, const Axis& partner);
bool same_lengths(const Shape& a, const Shape& b);  // whatever the labels
void check_axis_count(std::size_t count);           // against the limit
std::string describe(const Shape& shape);           // "a single value", "length 7", "shape 2 by 7"
// The subscript of one element: `[3]`, `[2, "north"]`, or nothing for a single value.
std::string subscript(const Shape& shape, std::size_t position);

// The shape of an elementwise result, or an error that shows both shapes.
Shape broadcast_shapes(const Shape& a, const Shape& b);
// For each element of `to`, the position in `from` that it takes. An error unless `from` stretches to `to`.
Index stretch_positions(const Shape& from, const Shape& to);
// For each element of `to`, the position in `from` that has its labels, or else `unmatched`. They have as many axes.
constexpr std::uint32_t unmatched = UINT32_MAX;
Index matching_positions(const Shape& from, const Shape& to);
// `data` laid out as `to`. Size 1 stays size 1, since graph operations stretch it.
Expr stretch(const Expr& data, const Shape& from, const Shape& to);

}  // namespace bmod
