// Matrix routines. Each lane has matrices of its own, but for a narrow operand, which they share.

HWY_BEFORE_NAMESPACE();
namespace bmod::kernel::HWY_NAMESPACE {

// A matrix times a vector. Steps are in doubles, and may be negative.
struct Product {
  const double* left;
  std::ptrdiff_t row_step, inner_step;
  const double* right;
  std::ptrdiff_t right_step;
  double* out;
  std::ptrdiff_t out_step;
  std::ptrdiff_t inner;
};

enum class Into { replace, add, subtract };

template <bool narrow>
HWY_INLINE Vector entry(const double* at, std::size_t lane) {
  return narrow ? all(*at) : load(at + lane);
}

// These routines take whole cells, or each pass would fetch the matrix for only a part of what it holds.
constexpr int cell_parts = lanes / vector_lanes, most_totals = 12,
              most_rows = std::clamp(most_totals / cell_parts, 1, 8);

// A few rows at once, each with its total in registers, so that one load of the vector serves them all.
// With very few, each has two totals, so that additions do not wait for each other.
template <bool narrow, int rows>
HWY_INLINE void multiply_rows(const Product& product, std::ptrdiff_t first, Into into) {
  constexpr int count = rows * cell_parts, chains = count <= 4 ? 2 : 1;
  Vector totals[chains][count];
#pragma GCC unroll 16
  for (int t = 0; t < chains * count; ++t) totals[t / count][t % count] = all(0);
  const double *column = product.left + first * product.row_step, *right = product.right;
  const auto add_term = [&](Vector(&into_totals)[count]) HWY_ATTR {
#pragma GCC unroll 16
    for (int t = 0; t < count; ++t) {
      const std::size_t lane = t % cell_parts * vector_lanes;
      const Vector left = entry<narrow>(column + t / cell_parts * product.row_step, lane);
      into_totals[t] = hn::MulAdd(left, load(right + lane), into_totals[t]);
    }
    column += product.inner_step;
    right += product.right_step;
  };
  // Data may well come from main memory, in an order that the processor does not foresee.
  constexpr std::ptrdiff_t read_ahead = 1024;
  const double* ahead = column + read_ahead;
  for (std::ptrdiff_t k = product.inner; k >= chains; k -= chains, ahead += rows) {
    if (narrow && rows == most_rows) __builtin_prefetch(ahead, 0, 2);
    add_term(totals[0]);
    if (chains > 1) add_term(totals[chains - 1]);
  }
  if (product.inner % chains != 0) add_term(totals[0]);

  double* const out = product.out + first * product.out_step;
#pragma GCC unroll 16
  for (int t = 0; t < count; ++t) {
    double* const part = out + t / cell_parts * product.out_step + t % cell_parts * vector_lanes;
    const Vector total = chains > 1 ? hn::Add(totals[0][t], totals[chains - 1][t]) : totals[0][t];
    store(into == Into::replace ? total
          : into == Into::add   ? hn::Add(load(part), total)
                                : hn::Sub(load(part), total),
          part);
  }
}

template <bool narrow, int rows>
HWY_INLINE void multiply_last_rows(const Product& product, std::ptrdiff_t first, std::ptrdiff_t left, Into into) {
  if constexpr (rows > 0) {
    left == rows ? multiply_rows<narrow, rows>(product, first, into)
                 : multiply_last_rows<narrow, rows - 1>(product, first, left, into);
  }
}

template <bool narrow>
void multiply(const Product& given, std::ptrdiff_t rows, Into into) {
  const Product product = given;  // a copy, which the stores cannot be taken to change
  std::ptrdiff_t first = 0;
  const auto would_leave_one = [&] { return most_rows > 4 && rows - first == most_rows + 1; };  // which would be slow
  for (; rows - first >= most_rows && !would_leave_one(); first += most_rows)
    multiply_rows<narrow, most_rows>(product, first, into);
  if (would_leave_one()) {
    multiply_rows<narrow, (most_rows + 1) / 2>(product, first, into);
    first += (most_rows + 1) / 2;
  }
  multiply_last_rows<narrow, most_rows - 1>(product, first, rows - first, into);
}

// A loop cuts the left matrix between its stored rows. If it is transposed, each tile adds to the whole result.
template <bool narrow>
void matmul(const Instruction& instruction, Tile tile) {
  constexpr std::ptrdiff_t unit = narrow ? 1 : lanes, cell = lanes;
  const Dimensions& d = instruction.dimensions;
  const std::ptrdiff_t rows = d.transpose_left ? d.rows : d.rows * tile.rows;
  const std::ptrdiff_t inner = d.transpose_left ? d.inner * tile.rows : d.inner;
  const std::ptrdiff_t columns = d.columns;
  const std::ptrdiff_t row_step = d.transpose_left ? unit : inner * unit,
                       left_step = d.transpose_left ? rows * unit : unit;
  const std::ptrdiff_t column_step = d.transpose_right ? inner * cell : cell;
  const std::ptrdiff_t right_step = d.transpose_right ? cell : columns * cell;
  const double* const left = instruction.in[0].at(tile);
  const double* const right = instruction.in[1].at(tile);
  double* const out = instruction.out.at(tile);
  const Into into = d.transpose_left && !tile.opens ? Into::add : Into::replace;
  if (narrow || rows > columns) {
    for (std::ptrdiff_t j = 0; j < columns; ++j) {
      multiply<narrow>(
          {left, row_step, left_step, right + j * column_step, right_step, out + j * cell, columns * cell, inner}, rows,
          into);
    }
    return;
  }
  for (std::ptrdiff_t i = 0; i < rows; ++i) {
    multiply<false>(
        {right, column_step, right_step, left + i * row_step, left_step, out + i * columns * cell, cell, inner},
        columns, into);
  }
}

// Column by column: each is the matrix's column less the columns before it, scaled by its pivot.
inline void cholesky(const Instruction& instruction, Tile /*tile*/) {
  constexpr std::ptrdiff_t cell = lanes, part = vector_lanes;
  const std::ptrdiff_t n = instruction.dimensions.rows, row = n * cell;
  const double* const matrix = instruction.in[0].data;
  double* const factor = instruction.out.data;
  Mask definite[cell_parts];
  for (Mask& mask : definite) mask = is_zero(all(0));
  for (std::ptrdiff_t j = 0; j < n; ++j) {
    for (std::ptrdiff_t i = 0; i < n; ++i) {
      for (std::ptrdiff_t at = i * row + j * cell, k = 0; k < cell_parts; ++k, at += part)
        store(i < j ? all(0) : load(matrix + at), factor + at);
    }
    multiply<false>({factor + j * row, row, cell, factor + j * row, cell, factor + j * (row + cell), row, j}, n - j,
                    Into::subtract);
    for (std::ptrdiff_t corner = j * (row + cell), k = 0; k < cell_parts; ++k, corner += part) {
      double* const column = factor + corner;
      const Vector pivot = load(column), root = hn::Sqrt(pivot), scale = hn::Div(all(1), root);
      definite[k] = hn::And(definite[k], hn::Gt(pivot, hn::Mul(hn::Abs(load(matrix + corner)), all(1e-15))));
      store(root, column);
      for (std::ptrdiff_t i = 1; i < n - j; ++i) store(hn::Mul(load(column + i * row), scale), column + i * row);
    }
  }
  for (std::ptrdiff_t k = 0; k < cell_parts; ++k) {
    if (hn::AllTrue(tag, definite[k])) continue;
    for (double* x = factor + k * part; x < factor + n * row; x += cell)
      store(hn::IfThenElse(definite[k], load(x), all(not_a_number)), x);
  }
}

// As CholeskyAdjoint, but holding both triangles until the end, so that each column is one product.
inline void cholesky_adjoint(const Instruction& instruction, Tile /*tile*/) {
  constexpr std::ptrdiff_t cell = lanes, part = vector_lanes;
  const std::ptrdiff_t n = instruction.dimensions.rows, row = n * cell;
  for (std::ptrdiff_t j = n - 1; j >= 0; --j) {
    const std::ptrdiff_t corner = j * (row + cell), below = n - 1 - j;
    const double *factor = instruction.in[0].data + corner, *adjoint = instruction.in[1].data + corner;
    double* out = instruction.out.data + corner;
    if (below > 0)
      multiply<false>({out + row + cell, row, cell, factor + row, row, out + cell, cell, below}, below, Into::replace);
    for (int k = 0; k < cell_parts; ++k, factor += part, adjoint += part, out += part) {
      const Vector scale = hn::Div(all(1), load(factor));
      Vector rest = load(adjoint);
      for (std::ptrdiff_t i = 1; i <= below; ++i) {
        const Vector x = hn::Mul(hn::Sub(load(adjoint + i * row), load(out + i * cell)), scale);
        store(x, out + i * cell);
        store(x, out + i * row);
        rest = hn::NegMulAdd(x, load(factor + i * row), rest);
      }
      store(hn::Mul(rest, scale), out);
    }
  }
  for (std::ptrdiff_t j = 0; j < n; ++j) {
    double* const out = instruction.out.data + j * (row + cell);
    for (std::ptrdiff_t at = 0; at < (n - j) * cell; at += part)
      store(at < cell ? hn::Mul(load(out + at), all(0.5)) : all(0), out + at);
  }
}

// Substitution, forwards or for the transpose backwards. Bands of rows first lose what the rows already solved give.
template <bool narrow>
void trisolve(const Instruction& instruction, Tile /*tile*/) {
  constexpr std::ptrdiff_t unit = narrow ? 1 : lanes, cell = lanes, part = vector_lanes, band = std::max(most_rows, 4);
  const Dimensions& d = instruction.dimensions;
  const std::ptrdiff_t n = d.rows, columns = d.columns;
  const bool backwards = d.transpose_left;
  const std::ptrdiff_t row_step = backwards ? -unit : n * unit, inner_step = backwards ? -n * unit : unit;
  const std::ptrdiff_t step = (backwards ? -columns : columns) * cell;
  const double* const lower = instruction.in[0].data + (backwards ? (n * n - 1) * unit : 0);
  for (std::ptrdiff_t at = 0; at < n * columns * cell; at += part)
    store(load(instruction.in[1].data + at), instruction.out.data + at);
  double* const solution = instruction.out.data + (backwards ? (n - 1) * columns * cell : 0);
  for (std::ptrdiff_t first = 0; first < n; first += band) {
    const std::ptrdiff_t last = std::min(first + band, n);
    for (double* x = solution; first > 0 && x < solution + columns * cell; x += cell) {
      const Product solved{lower + first * row_step, row_step, inner_step, x, step, x + first * step, step, first};
      multiply<narrow>(solved, last - first, Into::subtract);
    }
    for (std::ptrdiff_t i = first; i < last; ++i) {
      const double* const row = lower + i * row_step;
      for (std::size_t lane = 0; lane < lanes; lane += vector_lanes) {
        const Vector scale = hn::Div(all(1), entry<narrow>(row + i * inner_step, lane));
        for (double* x = solution + lane; x < solution + columns * cell; x += cell) {
          Vector rest = load(x + i * step);
          for (std::ptrdiff_t k = first; k < i; ++k)
            rest = hn::NegMulAdd(entry<narrow>(row + k * inner_step, lane), load(x + k * step), rest);
          store(hn::Mul(rest, scale), x + i * step);
        }
      }
    }
  }
}

}  // namespace bmod::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
