#include "runtime/kernel/rewrite/row_compression.hpp"

#include <Eigen/QR>

#include "lang/interrupt.hpp"

namespace bmod::kernel {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

void read_row(std::span<const ColumnBlock> blocks, std::size_t i, double* row) {
  for (const ColumnBlock& block : blocks) {
    for (std::size_t j = 0; j < block.width; ++j)
      *row++ = block.weights.value(i) * block.values.value(i * block.width + j);
  }
}

Expr constant(const RowMajor& matrix) {
  return Expr(std::vector<double>(matrix.data(), matrix.data() + matrix.size()));
}

}  // namespace

// Householder reflections rather than cross products, which would square the condition number.
std::optional<CompressedRows> compress_rows(std::span<const ColumnBlock> blocks, std::size_t rows, const Index* groups,
                                            std::size_t group_count) {
  constexpr Eigen::Index batch = 256;  // rows at a time, so that the matrix is never copied whole
  Eigen::Index columns = 0;
  for (const ColumnBlock& block : blocks) columns += static_cast<Eigen::Index>(block.width);
  const auto group_of = [&](std::size_t i) { return groups != nullptr ? (*groups)[i] : 0; };

  Eigen::RowVectorXd row(columns);
  std::vector<double> counts(group_count);
  RowMajor means = RowMajor::Zero(static_cast<Eigen::Index>(group_count), columns);
  Eigen::MatrixXd stacked = Eigen::MatrixXd::Zero(columns + batch, columns);  // the factor so far, then new rows
  for (std::size_t first = 0; first < rows; first += batch) {
    poll_interrupt();
    for (std::size_t i = first; i < std::min(first + batch, rows); ++i) {
      // Welford's update: each row adds its distance from the mean of those before it.
      read_row(blocks, i, row.data());
      const double count = ++counts[group_of(i)];
      row -= means.row(group_of(i));
      means.row(group_of(i)) += row / count;
      stacked.row(columns + static_cast<Eigen::Index>(i - first)) = std::sqrt((count - 1) / count) * row;
    }
    const Eigen::HouseholderQR<Eigen::Ref<Eigen::MatrixXd>> in_place(stacked);
    stacked.triangularView<Eigen::StrictlyLower>().setZero();
  }
  if (!stacked.allFinite() || !means.allFinite()) return std::nullopt;
  return CompressedRows{Expr(std::move(counts)), constant(means), constant(stacked.topRows(columns))};
}

}  // namespace bmod::kernel
