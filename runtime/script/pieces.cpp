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

Key key_of_labels(const std::vector<double>& labels) {
  Key key = 0;
  for (const double label : labels) key = combine(key, std::bit_cast<Key>(label + 0.0));
  return key;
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
                rank_ == 1 ? "ex" : "exes", bmod::describe(inner));
  }
  if (!std::ranges::equal(first_axes(first.shape, rank), first_axes(block.shape, rank), {}, &Axis::is_text,
                          &Axis::is_text) ||
      ((first.element == Element::text) != (block.element == Element::text) && !all_missing(block.data))) {
    throw Error("`{}` cannot mix texts with numbers", name_);
  }
  Shape wanted = first_axes(block.shape, rank);
  wanted.insert(wanted.end(), inner.begin(), inner.end());
  if (!inner.empty()) block.data = stretch(block.data, block.shape, wanted);
  std::copy(inner.begin(), inner.end(), block.shape.begin() + static_cast<std::ptrdiff_t>(rank));
  blocks_.push_back(std::move(block));
  may_skip_ = may_skip_ && may_skip;
  whole_ = so_far_ = std::nullopt;
  axes_.resize(rank_);
  if (blocks_.size() == 2) index_block(0);
  if (blocks_.size() >= 2) index_block(blocks_.size() - 1);
}

void Pieces::index_block(std::size_t block) {
  constexpr std::size_t large = 4096;
  const Shape leading = first_axes(blocks_[block].shape, rank_);
  for (std::size_t k = 0; k < rank_; ++k) {
    const auto is_there = [&](double label) { return axes_[k]->position(label).has_value(); };
    if (axes_[k] && !std::ranges::all_of(leading[k].labels(), is_there)) axes_[k].reset();
  }
  for (std::uint32_t row = 0; row < size_of(leading); ++row) {
    const Labels labels = labels_at(leading, row);
    if (find(labels))
      throw Error("`{}{}` is already defined", name_, subscript(leading, row)).hint("each element is defined once");
    if (size_of(leading) < large)
      rows_of_small_.emplace(key_of_labels(labels), Row{static_cast<std::uint32_t>(block), row});
  }
  if (size_of(leading) >= large) large_.push_back(block);
  rows_ += size_of(leading);
}

std::optional<Pieces::Row> Pieces::find(const Labels& labels) const {
  if (const auto found = rows_of_small_.find(key_of_labels(labels)); found != rows_of_small_.end())
    return found->second;
  for (const std::uint32_t block : large_) {
    std::optional<std::uint32_t> row = 0;
    for (std::size_t k = 0; k < rank_ && row; ++k) {
      const auto along = blocks_[block].shape[k].position(labels[k]);
      row = along ? std::optional<std::uint32_t>(*row * blocks_[block].shape[k].length() + *along) : std::nullopt;
    }
    if (row) return Row{block, *row};
  }
  return std::nullopt;
}

Array Pieces::cell(Row place) const {
  const Array& block = blocks_[place.block];
  const Shape inner = axes_after(block.shape, rank_);
  return {slice(block.data, place.row * size_of(inner), size_of(inner)), inner, block.element};
}

// Only the rows that the subscripts name are put together. They keep their labels, so the same subscripts apply.
std::optional<Value> Pieces::few(std::span<const Subscript> subscripts, std::string_view name) const {
  Shape shape;
  for (std::size_t k = 0; k < rank_; ++k) {
    if (k >= subscripts.size() || !subscripts[k].value) {
      shape.push_back(axis(k));
      continue;
    }
    const Array wanted = subscripts[k].value->array("an index");
    const Range range = wanted.data.range();
    if (!wanted.data.known() || wanted.element != blocks_[0].shape[k].element() || !range.whole ||
        std::ranges::any_of(wanted.data.values(), is_missing))
      return std::nullopt;
    const std::set<double> distinct(wanted.data.values().begin(), wanted.data.values().end());
    shape.emplace_back(Labels(distinct.begin(), distinct.end()), wanted.element);
  }
  if (size_of(shape) == 0 || (size_of(shape) > 1 && (whole_ || rows_ <= few_cells || 2 * size_of(shape) > rows_)))
    return std::nullopt;
  std::vector<Array> cells;
  for (std::size_t row = 0; row < size_of(shape); ++row) {
    const std::optional<Row> found = find(labels_at(shape, row));
    if (!found && size_of(shape) > 1) return std::nullopt;
    if (!found)
      throw Error("`{}{}` is not defined", name_, subscript(shape, 0)).hint("an element must be defined above its use");
    cells.push_back(cell(*found));
  }
  Array rows = stack(cells, Axis(cells.size()));
  rows.shape.erase(rows.shape.begin());
  rows.shape.insert(rows.shape.begin(), shape.begin(), shape.end());
  return indexed(rows, subscripts, name);
}

Value Pieces::part(std::span<const Subscript> subscripts, std::string_view name) const {
  if (blocks_.size() == 1) return indexed(whole(), subscripts, name);
  if (auto taken = few(subscripts, name)) return std::move(*taken);
  Value taken = indexed(so_far(), subscripts, name);
  const Expr data = taken.array("").data;
  const auto is_gap = [](const Expr& piece) {
    return piece.known() && std::ranges::any_of(piece.values(), is_missing);
  };
  const Expr& pieces = data->kind == Kind::gather ? data.arg(0) : data;
  return is_gap(data) || std::ranges::any_of(pieces->args, is_gap) ? indexed(whole(), subscripts, name) : taken;
}

// Numbers are sorted, and texts keep the order in which they were defined.
Axis Pieces::axis(std::size_t k) const {
  if (axes_[k]) return *axes_[k];
  const Axis& first = blocks_[0].shape[k];
  Labels labels;
  KeySet seen;
  for (const Array& block : blocks_) {
    for (const double label : block.shape[k].labels()) {
      if (!first.is_text() || seen.insert(std::bit_cast<Key>(label)).second) labels.push_back(label);
    }
  }
  if (!first.is_text()) std::ranges::sort(labels);
  labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
  axes_[k].emplace(std::move(labels), first.element()).identity = first.identity;
  return *axes_[k];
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
  Element element = blocks_[0].element;
  Index order(size_of(shape) * width, unmatched);
  std::size_t taken = 0;
  for (const Array& block : blocks_) {
    pieces.push_back(block.data);
    if (block.element != element && element != Element::text) element = Element::number;
    for (const std::uint32_t row : matching_positions(shape, first_axes(block.shape, rank_))) {
      for (std::size_t i = 0; i < width; ++i) order[row * width + i] = taken++;
    }
  }
  if (const auto first = std::ranges::find(order, unmatched); first != order.end()) {
    if (!allows_gaps) throw gap(subscript(shape, (first - order.begin()) / width));
    std::ranges::replace(order, unmatched, taken);
    pieces.emplace_back(missing);
  }
  shape.insert(shape.end(), inner.begin(), inner.end());
  return {gather(concat(std::move(pieces)), std::move(order)), std::move(shape), element};
}

Value Pieces::whole() const {
  if (!whole_) whole_ = blocks_.size() == 1 ? blocks_[0] : assembled(false);
  return *whole_;
}

std::optional<Binding> with_own_pieces(const Binding* binding) {
  std::optional<Binding> copy = binding ? std::optional(*binding) : std::nullopt;
  if (const auto* pieces = binding ? binding->value.object<Pieces>() : nullptr)
    copy->value = std::make_shared<Pieces>(*pieces);
  return copy;
}

Value Pieces::so_far() const {
  if (!so_far_) so_far_ = whole_ ? *whole_ : Value(blocks_.size() == 1 ? blocks_[0] : assembled(true));
  return *so_far_;
}

}  // namespace bmod
