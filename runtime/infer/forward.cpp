#include "runtime/infer/forward.hpp"

#include <algorithm>

#include "lang/base/interrupt.hpp"
#include "lang/base/limits.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod {
namespace {

using Offsets = std::unordered_map<Key, std::size_t>;

Offsets offsets_of(std::span<const Expr> nodes) {
  Offsets offsets;
  std::size_t next = 0;
  for (const Expr& node : nodes) {
    offsets.emplace(node.key(), next);
    next += node.size();
  }
  return offsets;
}

// Where the elements of e are in a row, if it only picks and joins unknowns.
std::optional<Index> columns_of_picks(const Expr& e, const Offsets& offsets, int depth = 4) {
  if (e->kind == Kind::unknown) return consecutive(e.size(), offsets.at(e.key()));
  if (depth == 0 || (e->kind != Kind::gather && e->kind != Kind::concat)) return std::nullopt;
  Index joined;
  for (const Expr& arg : e->args) {
    const std::optional<Index> own = columns_of_picks(arg, offsets, depth - 1);
    if (!own) return std::nullopt;
    joined.insert(joined.end(), own->begin(), own->end());
  }
  if (e->kind == Kind::concat) return joined;
  Index picked = *e->index;
  for (std::uint32_t& place : picked) place = joined[place];
  return picked;
}

// An expression compiled to read its inputs from rows of points.
class RowReader {
 public:
  RowReader(const Expr& e, const Offsets& offsets) {
    if (std::optional<Index> picked = columns_of_picks(e, offsets)) {
      columns_ = std::move(*picked);
      return;
    }
    const std::vector<Expr> inputs = unknowns_in(e);
    for (const Expr& input : inputs) {
      const std::size_t first = offsets.at(input.key());
      for (std::size_t i = 0; i < input.size(); ++i) columns_.push_back(first + i);
    }
    program_.emplace(inputs, std::span(&e, 1));
  }

  std::vector<double> read(const double* rows, std::size_t width, std::size_t count) {
    if (!program_) return picked(rows, width, count);
    constexpr std::size_t numbers_at_once = 1 << 12;
    const std::size_t block = lanes * std::max<std::size_t>(numbers_at_once / lanes / (columns_.size() + 1), 1);
    if (count <= block) return program_->evaluate(picked(rows, width, count), count);
    std::vector<double> all;
    all.reserve(count * program_->output_size());
    for (std::size_t first = 0; first < count; first += block)
      append_row(all, read(rows + first * width, width, std::min(block, count - first)));
    return all;
  }

 private:
  std::vector<double> picked(const double* rows, std::size_t width, std::size_t count) const {
    std::vector<double> inputs(count * columns_.size());
    for (std::size_t row = 0, next = 0; row < count; ++row) {
      for (const std::size_t column : columns_) inputs[next++] = rows[row * width + column];
    }
    return inputs;
  }

  Index columns_;
  std::optional<Program> program_;
};

void widen(Points& points, std::span<const Unknown> unknowns) {
  const std::size_t old_width = points.width();
  for (const Unknown& unknown : unknowns) points.nodes.push_back(unknown.node);
  const std::size_t width = points.width();
  limits::check_array_size(static_cast<double>(width) * static_cast<double>(points.count));
  std::vector<double> wider(width * points.count);
  for (std::size_t row = 0; row < points.count; ++row) {
    std::copy_n(points.values.data() + row * old_width, old_width, wider.data() + row * width);
  }
  points.values = std::move(wider);
}

void draw_column(const Unknown& unknown, const Offsets& offsets, std::size_t width, Points& points, Rng& rng) {
  const std::vector<Expr> parameters = unknown.prior.expressions();
  std::vector<std::optional<RowReader>> readers(parameters.size());
  std::size_t numbers = unknown.node.size();
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    if (!parameters[k].known()) readers[k].emplace(parameters[k], offsets);
    numbers += parameters[k].size();
  }
  constexpr std::size_t numbers_at_once = 1 << 13;
  const std::size_t block = std::max(lanes, numbers_at_once / std::max<std::size_t>(numbers, 1));
  const std::size_t size = unknown.node.size(), column = offsets.at(unknown.node.key());
  for (std::size_t first = 0; first < points.count; first += block) {
    poll_interrupt();
    const std::size_t count = std::min(block, points.count - first);
    double* rows = points.values.data() + first * width;
    std::vector<Expr> values = parameters;
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (readers[k]) values[k] = Expr(readers[k]->read(rows, width, count));
    }
    std::vector<double> draws(count * size);
    unknown.prior.at_points(values, count).draw(rng, draws);
    for (std::size_t row = 0; row < count; ++row) std::copy_n(&draws[row * size], size, rows + row * width + column);
  }
}

template <typename Stream>
void draw_columns(std::span<const Unknown> unknowns, Points& points, Stream stream_of) {
  if (unknowns.empty()) return;
  widen(points, unknowns);
  const Offsets offsets = offsets_of(points.nodes);
  const std::size_t width = points.width();
  for (const Unknown& unknown : unknowns) {
    auto&& rng = stream_of(unknown);
    if (unknown.node.size() > 0) draw_column(unknown, offsets, width, points, rng);
  }
}

}  // namespace

void draw_forward(std::span<const Unknown> unknowns, Points& points, Rng& rng) {
  draw_columns(unknowns, points, [&](const Unknown&) -> Rng& { return rng; });
}

void draw_forward(std::span<const Unknown> unknowns, Points& points, Key seed) {
  draw_columns(unknowns, points, [&](const Unknown& unknown) { return Rng(combine(seed, unknown.node.key())); });
}

Points evenly_spread(const Points& points, std::size_t count) {
  if (points.count == 0) return points;
  Points few{points.nodes, count};
  const auto weight = [&](std::size_t k) {
    return points.weights.empty() ? 1 / static_cast<double>(points.count) : points.weights[k];
  };
  double passed = weight(0);
  for (std::size_t k = 0, row = 0; k < count; ++k) {
    const double level = (static_cast<double>(k) + 0.5) / static_cast<double>(count);
    while (passed < level && row + 1 < points.count) passed += weight(++row);
    std::ranges::copy(row_of(points.values, points.width(), row), std::back_inserter(few.values));
  }
  return few;
}

std::vector<double> values_at(const Expr& e, const Points& points) {
  limits::check_array_size(static_cast<double>(e.size()) * static_cast<double>(points.count));
  if (e.known()) return tile(e, points.count)->values;
  return RowReader(e, offsets_of(points.nodes)).read(points.values.data(), points.width(), points.count);
}

// Columns are copied out several at a time, so that each line of the cache is read once.
void for_each_column(const Expr& e, const Points& points,
                     const std::function<void(std::size_t, std::span<double>)>& visit) {
  constexpr std::size_t batch = 32;
  const std::optional<Index> picked = columns_of_picks(e, offsets_of(points.nodes));
  const std::vector<double> computed = picked ? std::vector<double>() : values_at(e, points);
  const Index places = picked ? *picked : consecutive(e.size());
  const std::size_t width = picked ? points.width() : e.size(), count = points.count;
  const std::size_t stride = count | 8;  // a power of two would put all the columns in one set of the cache
  const double* const rows = picked ? points.values.data() : computed.data();
  std::vector<double> columns(std::min(batch, e.size()) * stride);
  for (std::size_t first = 0; first < e.size(); first += batch) {
    const std::size_t taken = std::min(batch, e.size() - first);
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t k = 0; k < taken; ++k) columns[k * stride + row] = rows[row * width + places[first + k]];
    }
    for (std::size_t k = 0; k < taken; ++k) {
      poll_interrupt();
      visit(first + k, std::span(columns).subspan(k * stride, count));
    }
  }
}

}  // namespace bmod
