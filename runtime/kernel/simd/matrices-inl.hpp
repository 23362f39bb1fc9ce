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
HWY_INLINE Vector entry(const double* at) {
  return narrow ? all(*at) : load(at);
}

// A few rows at once, each with its total in a register, so that one load of the vector serves them all.
// With very few, each has two totals, so that additions do not wait for each other.
template <bool narrow, int rows>
HWY_INLINE void multiply_rows(const Product& product, std::ptrdiff_t first, Into into) {
  constexpr int chains = rows <= 4 ? 2 : 1;
  Vector totals[chains][rows];
#pragma GCC unroll 16
  for (int r = 0; r < chains * rows; ++r) totals[r / rows][r % rows] = all(0);
  const double *column = product.left + first * product.row_step, *right = product.right;
  const auto add_term = [&](Vector(&into_totals)[rows]) HWY_ATTR {
    const Vector x = load(right);
#pragma GCC unroll 8
    for (int r = 0; r < rows; ++r)
      into_totals[r] = hn::MulAdd(entry<narrow>(column + r * product.row_step), x, into_totals[r]);
    column += product.inner_step;
    right += product.right_step;
  };
  // Data may well come from main memory, in an order that the processor does not foresee.
  constexpr std::ptrdiff_t read_ahead = 1024;
  const double* ahead = column + read_ahead;
  for (std::ptrdiff_t k = product.inner; k >= chains; k -= chains, ahead += rows) {
    if (narrow && rows == 8) __builtin_prefetch(ahead, 0, 2);
    add_term(totals[0]);
    if (chains > 1) add_term(totals[chains - 1]);
  }
  if (product.inner % chains != 0) add_term(totals[0]);

  double* const out = product.out + first * product.out_step;
#pragma GCC unroll 8
  for (int r = 0; r < rows; ++r) {
    double* const cell = out + r * product.out_step;
    const Vector total = chains > 1 ? hn::Add(totals[0][r], totals[chains - 1][r]) : totals[0][r];
    store(into == Into::replace ? total
          : into == Into::add   ? hn::Add(load(cell), total)
                                : hn::Sub(load(cell), total),
          cell);
  }
}

template <bool narrow>
void multiply(const Product& given, std::ptrdiff_t rows, Into into) {
  const Product product = given;  // a copy, which the stores cannot be taken to change
  std::ptrdiff_t first = 0;
  for (; rows - first >= 8 && rows - first != 9; first += 8) multiply_rows<narrow, 8>(product, first, into);
  if (rows - first == 9) {  // a row on its own would be slow
    multiply_rows<narrow, 4>(product, first, into);
    first += 4;
  }
  switch (rows - first) {
    case 1: return multiply_rows<narrow, 1>(product, first, into);
    case 2: return multiply_rows<narrow, 2>(product, first, into);
    case 3: return multiply_rows<narrow, 3>(product, first, into);
    case 4: return multiply_rows<narrow, 4>(product, first, into);
    case 5: return multiply_rows<narrow, 5>(product, first, into);
    case 6: return multiply_rows<narrow, 6>(product, first, into);
    case 7: return multiply_rows<narrow, 7>(product, first, into);
    default: return;
  }
}

// A loop cuts the left matrix between its stored rows. If it is transposed, each tile adds to the whole result.
template <bool narrow>
void matmul(const Instruction& instruction, Tile tile, std::size_t lane) {
  constexpr std::ptrdiff_t unit = narrow ? 1 : lanes, cell = lanes;
  const Dimensions& d = instruction.dimensions;
  const std::ptrdiff_t rows = d.transpose_left ? d.rows : d.rows * tile.rows;
  const std::ptrdiff_t inner = d.transpose_left ? d.inner * tile.rows : d.inner;
  const std::ptrdiff_t columns = d.columns;
  const std::ptrdiff_t row_step = d.transpose_left ? unit : inner * unit,
                       left_step = d.transpose_left ? rows * unit : unit;
  const std::ptrdiff_t column_step = d.transpose_right ? inner * cell : cell;
  const std::ptrdiff_t right_step = d.transpose_right ? cell : columns * cell;
  const double* const left = instruction.in[0].at(tile) + (narrow ? 0 : lane);
  const double* const right = instruction.in[1].at(tile) + lane;
  double* const out = instruction.out.at(tile) + lane;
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
inline void cholesky(const Instruction& instruction, Tile /*tile*/, std::size_t lane) {
  constexpr std::ptrdiff_t cell = lanes;
  const std::ptrdiff_t n = instruction.dimensions.rows, row = n * cell;
  const double* const matrix = instruction.in[0].data + lane;
  double* const factor = instruction.out.data + lane;
  Mask definite = is_zero(all(0));
  for (std::ptrdiff_t j = 0; j < n; ++j) {
    double* const column = factor + j * cell;
    for (std::ptrdiff_t i = 0; i < n; ++i) store(i < j ? all(0) : load(matrix + i * row + j * cell), column + i * row);
    multiply<false>({factor + j * row, row, cell, factor + j * row, cell, column + j * row, row, j}, n - j,
                    Into::subtract);
    const Vector pivot = load(column + j * row), root = hn::Sqrt(pivot), scale = hn::Div(all(1), root);
    const Vector rounding = hn::Mul(hn::Abs(load(matrix + j * row + j * cell)), all(1e-15));
    definite = hn::And(definite, hn::Gt(pivot, rounding));
    store(root, column + j * row);
    for (std::ptrdiff_t i = j + 1; i < n; ++i) store(hn::Mul(load(column + i * row), scale), column + i * row);
  }
  if (hn::AllTrue(tag, definite)) return;
  for (double* x = factor; x < factor + n * row; x += cell)
    store(hn::IfThenElse(definite, load(x), all(not_a_number)), x);
}

// As CholeskyAdjoint, but holding both triangles until the end, so that each column is one product.
inline void cholesky_adjoint(const Instruction& instruction, Tile /*tile*/, std::size_t lane) {
  constexpr std::ptrdiff_t cell = lanes;
  const std::ptrdiff_t n = instruction.dimensions.rows, row = n * cell;
  for (std::ptrdiff_t j = n - 1; j >= 0; --j) {
    const std::ptrdiff_t corner = j * (row + cell) + static_cast<std::ptrdiff_t>(lane), below = n - 1 - j;
    const double *const factor = instruction.in[0].data + corner, *const adjoint = instruction.in[1].data + corner;
    double* const out = instruction.out.data + corner;
    if (below > 0)
      multiply<false>({out + row + cell, row, cell, factor + row, row, out + cell, cell, below}, below, Into::replace);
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
  for (std::ptrdiff_t j = 0; j < n; ++j) {
    double* const out = instruction.out.data + j * (row + cell) + lane;
    store(hn::Mul(load(out), all(0.5)), out);
    for (std::ptrdiff_t i = 1; i < n - j; ++i) store(all(0), out + i * cell);
  }
}

// Substitution, forwards or for the transpose backwards. Bands of rows first lose what the rows already solved give.
template <bool narrow>
void trisolve(const Instruction& instruction, Tile /*tile*/, std::size_t lane) {
  constexpr std::ptrdiff_t unit = narrow ? 1 : lanes, cell = lanes, band = 8;
  const Dimensions& d = instruction.dimensions;
  const std::ptrdiff_t n = d.rows, columns = d.columns;
  const bool backwards = d.transpose_left;
  const std::ptrdiff_t row_step = backwards ? -unit : n * unit, inner_step = backwards ? -n * unit : unit;
  const std::ptrdiff_t step = (backwards ? -columns : columns) * cell;
  const double* const lower = instruction.in[0].data + (narrow ? 0 : lane) + (backwards ? (n * n - 1) * unit : 0);
  for (std::ptrdiff_t i = 0; i < n * columns; ++i) {
    store(load(instruction.in[1].data + i * cell + lane), instruction.out.data + i * cell + lane);
  }
  double* const solution = instruction.out.data + lane + (backwards ? (n - 1) * columns * cell : 0);
  for (std::ptrdiff_t first = 0; first < n; first += band) {
    const std::ptrdiff_t last = std::min(first + band, n);
    for (double* x = solution; first > 0 && x < solution + columns * cell; x += cell) {
      const Product solved{lower + first * row_step, row_step, inner_step, x, step, x + first * step, step, first};
      multiply<narrow>(solved, last - first, Into::subtract);
    }
    for (std::ptrdiff_t i = first; i < last; ++i) {
      const double* const row = lower + i * row_step;
      const Vector scale = hn::Div(all(1), entry<narrow>(row + i * inner_step));
      for (double* x = solution; x < solution + columns * cell; x += cell) {
        Vector rest = load(x + i * step);
        for (std::ptrdiff_t k = first; k < i; ++k) {
          rest = hn::NegMulAdd(entry<narrow>(row + k * inner_step), load(x + k * step), rest);
        }
        store(hn::Mul(rest, scale), x + i * step);
      }
    }
  }
}

}  // namespace bmod::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
