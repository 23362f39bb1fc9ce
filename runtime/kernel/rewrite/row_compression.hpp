// Statistics of a known matrix that suffice for the sum of squares of its product with any vector.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod::kernel {

// Known columns: row i is weights[i] times row i of `values`. Either may be a single number that stretches.
struct ColumnBlock {
  Expr weights, values;
  std::size_t width;
};

struct CompressedRows {
  Expr counts, means;  // of the rows in each group
  Expr factor;         // R of the QR decomposition of the rows less their groups' means
};

// Without `groups` all rows are in one. Nothing if the numbers overflow.
std::optional<CompressedRows> compress_rows(std::span<const ColumnBlock> blocks, std::size_t rows, const Index* groups,
                                            std::size_t group_count);

}  // namespace bmod::kernel
