#include "lang/values/shape.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/diagnostic.hpp"
#include "lang/base/limits.hpp"
#include "lang/base/text.hpp"
#include "lang/graph/math.hpp"

namespace bmod {
namespace {

Error misfit(const Shape& a, const Shape& b) {
  if (a.size() == 1 && b.size() == 1) {
    return Error("the lengths differ: {} and {}", a[0].length(), b[0].length())
        .hint("arrays pair up element by element, and only a single value stretches");
  }
  return Error("the shapes differ: {} and {}", describe(a), describe(b))
      .hint("the last axes line up; write column(x) to pair x with the rows of a matrix");
}

// For each position of `to`, the position of `from` that pairs with it. The lengths are equal.
Index pair_axis(const Axis& from, const Axis& to) {
  join(from.identity, to.identity);
  if (!from.pairs_by_label(to)) return consecutive(to.length());
  Index positions;
  for (const double label : to.labels()) {
    const auto position = from.position(label);
    if (!position) throw Error("the labels differ: {} is not among {}", written(label, to.element()), from.describe());
    positions.push_back(*position);
  }
  return positions;
}

// Two sets of labels of different sizes are best told by a label that one lacks.
void check_same_labels(const Axis& a, const Axis& b) {
  if (a.is_text() && b.is_text()) a.length() < b.length() ? pair_axis(a, b) : pair_axis(b, a);
}

bool lines_up_as_stored(const Shape& from, const Shape& to) {
  return std::equal(from.begin(), from.end(), to.begin(), to.end(), [](const Axis& a, const Axis& b) {
    if (a.length() != b.length()) return false;
    join(a.identity, b.identity);
    return !a.pairs_by_label(b);
  });
}

}  // namespace

std::string written(double value, Element element) {
  if (is_missing(value)) return "missing";
  if (element == Element::text) return fmt::format("\"{}\"", text_of(value));
  if (element == Element::boolean) return value != 0 ? "true" : "false";
  return std::isnan(value) ? "nan" : fmt::format("{:.15g}", value + 0.0);
}

std::optional<std::int64_t> whole_number(double value) {
  const double nearest = std::nearbyint(value);
  const double slack = std::min(1e-12 * std::max(1.0, std::abs(value)), 1e-3);
  if (!(std::abs(nearest) <= largest_count && std::abs(value - nearest) <= slack)) return std::nullopt;
  return static_cast<std::int64_t>(nearest);
}

AxisIdentity& AxisIdentity::whole_class() {
  while (joined_to && joined_to->joined_to) joined_to = Identity(joined_to->joined_to);
  return joined_to ? *joined_to : *this;
}

void join(const Identity& a, const Identity& b) {
  if (!a || !b || &a->whole_class() == &b->whole_class()) return;
  a->whole_class().joined_to = b->joined_to ? b->joined_to : b;
}

Axis::Axis(std::vector<double> labels, Element element) : length_(labels.size()), kind_(Kind::declared) {
  const auto breaks_run = [](double a, double b) { return b != a + 1; };
  if (element != Element::text && (labels.empty() || element == Element::number || labels[0] == 1) &&
      std::ranges::adjacent_find(labels, breaks_run) == labels.end()) {
    first_ = labels.empty() ? 1 : labels[0];
    return;
  }
  Labels set{element, std::move(labels)};
  for (std::size_t i = 0; i < length_; ++i) {
    if (!set.positions.emplace(set.keys[i], i).second) {
      throw Error("the index {} occurs twice", written(set.keys[i], element))
          .hint("indexes must be distinct; levels(x) gives the distinct values of x");
    }
  }
  labels_ = std::make_shared<const Labels>(std::move(set));
}

Axis Axis::of_levels(std::vector<double> labels, Element element) {
  Axis axis(std::move(labels), element);
  axis.kind_ = Kind::levels;
  return axis;
}

Axis Axis::stretching() {
  Axis axis(1);
  axis.kind_ = Kind::stretching;
  return axis;
}

Axis Axis::resized(std::size_t length) const {
  Axis axis(length);
  axis.identity = identity;
  return axis;
}

// Whole numbers are labels where both sides have the same ones. Where they share only some, pairing by label reports
// the slip; but not between declared runs, which are shifted on purpose, nor with 1..n, which may just count.
bool Axis::pairs_by_label(const Axis& other) const {
  if (is_text() || other.is_text()) return is_text() && other.is_text();
  if (kind_ < Kind::declared || other.kind_ < Kind::declared || (labels_ && labels_ == other.labels_)) return false;
  if (!labels_ && !other.labels_ && (first_ == other.first_ || std::max(kind_, other.kind_) == Kind::declared))
    return false;
  std::size_t shared = 0;
  for (std::size_t i = 0; i < length_; ++i) shared += other.position(label(i)) ? 1 : 0;
  return shared == length_ || (shared > 0 && !is_plain() && !other.is_plain());
}

const Axis& Axis::or_better(const Axis& other) const {
  const auto rank = [](const Axis& axis) {
    return axis.is_text() ? 4 : !axis.is_plain() ? 3 : static_cast<int>(std::min(axis.kind_, Kind::declared));
  };
  return rank(other) > rank(*this) ? other : *this;
}

double Axis::label(std::size_t position) const {
  return labels_ ? labels_->keys[position] : first_ + static_cast<double>(position);
}

std::vector<double> Axis::labels() const {
  std::vector<double> all(length_);
  for (std::size_t i = 0; i < length_; ++i) all[i] = label(i);
  return all;
}

std::optional<std::uint32_t> Axis::position(double label) const {
  if (!is_text()) {
    const auto whole = whole_number(label);
    if (whole) label = static_cast<double>(*whole);
    if (!labels_) {
      if (!whole || label < first_ || label - first_ >= static_cast<double>(length_)) return std::nullopt;
      return static_cast<std::uint32_t>(label - first_);
    }
  }
  const auto found = labels_->positions.find(label);
  return found == labels_->positions.end() ? std::nullopt : std::optional(found->second);
}

std::string Axis::describe() const {
  if (!labels_ && (first_ == 1 || length_ > 2))
    return fmt::format("{}..{}", written(first_), written(first_ + static_cast<double>(length_) - 1));
  std::vector<std::string> names;
  for (const double key : labels()) names.push_back(written(key, element()));
  return names.empty() ? "no labels" : listed(names);
}

std::size_t size_of(const Shape& shape) {
  std::size_t size = 1;
  for (const Axis& axis : shape) size *= axis.length();
  return size;
}

std::vector<Identity> identities_of(const Shape& shape) {
  std::vector<Identity> all;
  for (const Axis& axis : shape) all.push_back(axis.identity);
  return all;
}

bool is_bare_empty(const Shape& shape) { return shape.size() == 1 && shape[0].length() == 0; }

Shape with_rows_named(Shape square, const Axis& partner) {
  if (square.size() != 2 || square[0].is_text() || square[0].stretches() || !square[1].is_text() ||
      !partner.is_text() || square[0].length() != square[1].length())
    return square;
  if (std::ranges::all_of(partner.labels(), [&](double label) { return square[1].position(label).has_value(); }))
    square[0] = square[1];
  return square;
}

bool same_lengths(const Shape& a, const Shape& b) { return std::ranges::equal(a, b, {}, &Axis::length, &Axis::length); }

void check_axis_count(std::size_t count) {
  if (count > limits::axes) throw Error("an array may have at most {} axes", limits::axes);
}

std::string describe(const Shape& shape) {
  if (shape.empty()) return "a single value";
  std::string text = shape.size() == 1 ? "length " : "shape ";
  for (std::size_t k = 0; k < shape.size(); ++k) text += fmt::format("{}{}", k > 0 ? " by " : "", shape[k].length());
  return text;
}

std::string subscript(const Shape& shape, std::size_t position) {
  if (size_of(shape) == 0 || shape.empty()) return "";
  std::string text;
  for (auto axis = shape.rbegin(); axis != shape.rend(); ++axis) {
    text = written(axis->label(position % axis->length()), axis->element()) + (text.empty() ? "" : ", ") + text;
    position /= axis->length();
  }
  return "[" + text + "]";
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  double size = 1;
  for (std::size_t k = 1; k <= std::min(a.size(), b.size()); ++k) {
    const Axis &left = a[a.size() - k], &right = b[b.size() - k];
    if (!left.stretches() && !right.stretches() && left.length() != right.length()) {
      check_same_labels(left, right);
      throw misfit(a, b);
    }
    join(left.identity, right.identity);
    const bool right_has_identity = right.identity && (!left.identity || right.identity->is_replaced);
    result[result.size() - k] = left.or_better(right);
    result[result.size() - k].identity = right_has_identity ? right.identity : left.identity;
  }
  for (const Axis& axis : result) size *= static_cast<double>(axis.length());
  limits::check_array_size(size);
  return result;
}

Index stretch_positions(const Shape& given, const Shape& to) {
  if (given.size() > to.size()) throw misfit(given, to);
  const std::size_t extra = to.size() - given.size();
  const Shape from = given.empty() ? given : with_rows_named(given, to[extra]);
  Index positions{0};
  for (std::size_t k = 0; k < to.size(); ++k) {
    const Axis source = k < extra ? Axis::stretching() : from[k - extra];
    if (!source.stretches() && source.length() != to[k].length()) {
      check_same_labels(source, to[k]);
      throw misfit(from, to);
    }
    const Index along = source.stretches() ? Index(to[k].length()) : pair_axis(source, to[k]);
    Index longer;
    longer.reserve(positions.size() * along.size());
    for (const std::uint32_t outer : positions) {
      for (const std::uint32_t inner : along) longer.push_back(outer * source.length() + inner);
    }
    positions = std::move(longer);
  }
  return positions;
}

Index matching_positions(const Shape& from, const Shape& to) {
  Index positions{0};
  for (std::size_t k = 0; k < to.size(); ++k) {
    Index longer;
    for (const std::uint32_t outer : positions) {
      for (std::size_t i = 0; i < to[k].length(); ++i) {
        const auto along = outer == unmatched ? std::nullopt : from[k].position(to[k].label(i));
        longer.push_back(along ? outer * from[k].length() + *along : unmatched);
      }
    }
    positions = std::move(longer);
  }
  return positions;
}

Expr stretch(const Expr& data, const Shape& from, const Shape& to) {
  return from.empty() || lines_up_as_stored(from, to) ? data : gather(data, stretch_positions(from, to));
}

}  // namespace bmod
