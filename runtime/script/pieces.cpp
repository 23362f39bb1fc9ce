#include "runtime/script/pieces.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/limits.hpp"
#include "lang/graph/math.hpp"
#include "lang/values/list.hpp"

namespace bmod {
namespace {

std::vector<double> labels_at(const Shape& axes, std::size_t position) {
  std::vector<double> labels(axes.size());
  for (std::size_t k = axes.size(); k-- > 0; position /= axes[k].length())
    labels[k] = axes[k].label(position % axes[k].length());
  return labels;
}

Shape first_axes(const Shape& shape, std::size_t count) {
  return {shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(count)};
}
Shape axes_after(const Shape& shape, std::size_t count) {
  return {shape.begin() + static_cast<std::ptrdiff_t>(count), shape.end()};
}

}  // namespace

void Pieces::add(Array block, std::size_t rank, bool may_skip) {
  if (!blocks_.empty() && size_of(first_axes(blocks_[0].shape, rank_)) == 0) blocks_.clear();
  if (!blocks_.empty() && size_of(first_axes(block.shape, rank)) == 0) return;
  if (blocks_.empty()) rank_ = rank;
  const Array& first = blocks_.empty() ? block : blocks_[0];
  const Shape inner = axes_after(first.shape, rank_);
  if (rank != rank_ || !same_lengths(inner, axes_after(block.shape, rank))) {
    throw Error("the pieces of `{}` must be alike: those above take {} ind{} and hold {}", name_, rank_,
                rank_ == 1 ? "ex" : "exes", describe(inner));
  }
  if (!std::ranges::equal(first_axes(first.shape, rank), first_axes(block.shape, rank), {}, &Axis::is_text,
                          &Axis::is_text) ||
      ((first.element == Element::text) != (block.element == Element::text) && !all_missing(block.data))) {
    throw Error("`{}` cannot mix texts with numbers", name_);
  }
  Shape wanted = first_axes(block.shape, rank);
  wanted.insert(wanted.end(), inner.begin(), inner.end());
  if (!inner.empty()) block.data = stretch(block.data, block.shape, wanted);
  blocks_.push_back(std::move(block));
  may_skip_ = may_skip_ && may_skip;
  whole_ = so_far_ = std::nullopt;
  if (blocks_.size() == 2) index_block(0);
  if (blocks_.size() >= 2) index_block(blocks_.size() - 1);
}

void Pieces::index_block(std::size_t block) {
  const Shape leading = first_axes(blocks_[block].shape, rank_);
  seen_.resize(rank_);
  for (std::size_t k = 0; k < rank_; ++k) {
    for (const double label : leading[k].labels()) {
      if (seen_[k].sorted.insert(label).second) seen_[k].in_order.push_back(label);
    }
  }
  for (std::size_t row = 0; row < size_of(leading); ++row) {
    if (places_
            .emplace(labels_at(leading, row), Place{static_cast<std::uint32_t>(block), static_cast<std::uint32_t>(row)})
            .second)
      continue;
    throw Error("`{}{}` is already defined", name_, subscript(leading, row)).hint("each element is defined once");
  }
}

std::optional<Value> Pieces::at(std::span<const Scalar> labels) const {
  if (blocks_.size() == 1 || labels.size() != rank_) return std::nullopt;
  Labels key;
  std::string shown;
  for (const Scalar& label : labels) key.push_back(static_cast<double>(whole_number(label.value).value_or(INT64_MIN)));
  const auto found = places_.find(key);
  if (found == places_.end()) {
    for (const Scalar& label : labels) shown += (shown.empty() ? "" : ", ") + written(label.value, label.element);
    throw Error("`{}[{}]` is not defined", name_, shown).hint("an element must be defined above its use");
  }
  return cell(found->second);
}

Value Pieces::cell(Place place) const {
  const Array& block = blocks_[place.block];
  const Shape inner = axes_after(blocks_[0].shape, rank_);
  return Array{slice(block.data, place.row * size_of(inner), size_of(inner)), inner, block.element};
}

// Only the rows that the first subscript names are put together. They keep their labels, so the same subscripts apply.
std::optional<Value> Pieces::part(std::span<const Subscript> subscripts, std::string_view name) const {
  const std::optional<Value>& first = subscripts[0].value;
  if (whole_ || so_far_ || places_.size() <= few_cells || subscripts.size() > blocks_[0].shape.size() || !first ||
      !(first->scalar() || first->boxed_array()) || !first->known()) {
    return std::nullopt;
  }
  const Array wanted = first->array("");
  const auto is_seen = [&](double label) { return !std::isnan(label) && seen_[0].sorted.contains(label); };
  if (wanted.element != blocks_[0].shape[0].element() || wanted.data.size() == 0 ||
      2 * wanted.data.size() > seen_[0].sorted.size() || !std::ranges::all_of(wanted.data.values(), is_seen)) {
    return std::nullopt;
  }
  const std::set<double> distinct(wanted.data.values().begin(), wanted.data.values().end());
  Shape shape{Axis(Labels(distinct.begin(), distinct.end()), wanted.element)};
  for (std::size_t k = 1; k < rank_; ++k) shape.push_back(axis(k));
  std::vector<Value> cells;
  for (std::size_t row = 0; row < size_of(shape); ++row) {
    const auto found = places_.find(labels_at(shape, row));
    if (found == places_.end()) return std::nullopt;
    cells.push_back(cell(found->second));
  }
  Array rows = collected(std::move(cells), Axis(size_of(shape))).array("");
  rows.shape.erase(rows.shape.begin());
  rows.shape.insert(rows.shape.begin(), shape.begin(), shape.end());
  return indexed(rows, subscripts, name);
}

// Numbers are sorted, and texts keep the order in which they were defined.
Axis Pieces::axis(std::size_t k) const {
  const Axis& first = blocks_[0].shape[k];
  return {first.is_text() ? seen_[k].in_order : Labels(seen_[k].sorted.begin(), seen_[k].sorted.end()),
          first.element()};
}

Array Pieces::assembled(bool allows_gaps) const {
  Shape shape;
  for (std::size_t k = 0; k < rank_; ++k) shape.push_back(axis(k));
  const auto gap = [&](const std::string& element) {
    return Error("`{}` has a gap: `{}{}` is not defined", name_, name_, element)
        .hint("define every element before the array is used whole");
  };
  double rows = 1;
  for (const Axis& axis : shape) {
    rows *= static_cast<double>(axis.length());
    for (std::size_t i = 1; i < axis.length() && !axis.is_text() && !may_skip_ && !allows_gaps; ++i) {
      if (axis.label(i) != axis.label(i - 1) + 1)
        throw gap(fmt::format("[{}{}]", written(axis.label(i - 1) + 1), rank_ > 1 ? ", ..." : ""));
    }
  }
  const Shape inner = axes_after(blocks_[0].shape, rank_);
  const std::size_t width = size_of(inner);
  limits::check_array_size(rows * static_cast<double>(width));
  std::vector<Expr> pieces;
  std::vector<std::size_t> starts{0};
  Element element = blocks_[0].element;
  for (const Array& block : blocks_) {
    starts.push_back(starts.back() + pieces.emplace_back(block.data).size());
    if (block.element != element && element != Element::text) element = Element::number;
  }
  Index order;
  for (std::size_t row = 0; row < size_of(shape); ++row) {
    const auto found = places_.find(labels_at(shape, row));
    if (found == places_.end() && !allows_gaps) throw gap(subscript(shape, row));
    for (std::size_t i = 0; i < width; ++i)
      order.push_back(found == places_.end() ? starts.back()
                                             : starts[found->second.block] + found->second.row * width + i);
  }
  if (places_.size() < size_of(shape)) pieces.emplace_back(missing);
  shape.insert(shape.end(), inner.begin(), inner.end());
  return {gather(concat(std::move(pieces)), std::move(order)), std::move(shape), element};
}

Value Pieces::whole() const {
  if (!whole_) whole_ = blocks_.size() == 1 ? blocks_[0] : assembled(false);
  return *whole_;
}

Value Pieces::so_far() const {
  if (!so_far_) so_far_ = whole_ ? *whole_ : Value(blocks_.size() == 1 ? blocks_[0] : assembled(true));
  return *so_far_;
}

}  // namespace bmod
