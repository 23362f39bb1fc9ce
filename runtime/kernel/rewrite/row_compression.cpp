#include "runtime/kernel/rewrite/row_compression.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/numeric/dense.hpp"

namespace bmod::kernel {
namespace {

void read_row(std::span<const ColumnBlock> blocks, std::size_t i, double* row) {
  for (const ColumnBlock& block : blocks) {
    for (std::size_t j = 0; j < block.width; ++j)
      *row++ = block.weights.value(i) * block.values.value(i * block.width + j);
  }
}

bool all_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double x) { return std::isfinite(x); });
}

}  // namespace

// Householder reflections rather than cross products, which would square the condition number.
std::optional<CompressedRows> compress_rows(std::span<const ColumnBlock> blocks, std::size_t rows, const Index* groups,
                                            std::size_t group_count) {
  constexpr std::size_t batch = 256;  // rows at a time, so that the matrix is never copied whole
  std::size_t columns = 0;
  for (const ColumnBlock& block : blocks) columns += block.width;

  std::vector<double> counts(group_count), means(group_count * columns);
  std::vector<double> factor(columns * columns);  // so far, and then new rows below it
  for (std::size_t first = 0; first < rows; first += batch) {
    poll_interrupt();
    const std::size_t last = std::min(first + batch, rows);
    factor.resize((columns + last - first) * columns);
    for (std::size_t i = first; i < last; ++i) {
      // Welford's update: each row adds its distance from the mean of those before it.
      const std::size_t group = groups != nullptr ? (*groups)[i] : 0;
      double *const row = &factor[(columns + i - first) * columns], *const mean = &means[group * columns];
      read_row(blocks, i, row);
      const double count = ++counts[group], weight = std::sqrt((count - 1) / count);
      for (std::size_t j = 0; j < columns; ++j) {
        const double distance = row[j] - mean[j];
        mean[j] += distance / count;
        row[j] = weight * distance;
      }
    }
    factor = dense::upper_factor(factor, columns);
  }
  if (!all_finite(factor) || !all_finite(means)) return std::nullopt;
  return CompressedRows{Expr(std::move(counts)), Expr(std::move(means)), Expr(std::move(factor))};
}

}  // namespace bmod::kernel
