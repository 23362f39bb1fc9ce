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
template <bool narrow, int rows>
HWY_INLINE void multiply_rows(const Product& product, std::ptrdiff_t first, Into into) {
  Vector totals[rows];
#pragma GCC unroll 8
  for (int r = 0; r < rows; ++r) totals[r] = all(0);
  const double* const left = product.left + first * product.row_step;
  for (std::ptrdiff_t k = 0; k < product.inner; ++k) {
    const Vector x = load(product.right + k * product.right_step);
    const double* const column = left + k * product.inner_step;
#pragma GCC unroll 8
    for (int r = 0; r < rows; ++r) totals[r] = hn::MulAdd(entry<narrow>(column + r * product.row_step), x, totals[r]);
  }
#pragma GCC unroll 8
  for (int r = 0; r < rows; ++r) {
    double* const out = product.out + (first + r) * product.out_step;
    const Vector total = into == Into::subtract ? hn::Neg(totals[r]) : totals[r];
    store(into == Into::replace ? total : hn::Add(load(out), total), out);
  }
}

template <bool narrow>
void multiply(const Product product, std::ptrdiff_t rows, Into into) {
  std::ptrdiff_t first = 0;
  for (; rows - first >= 8 && rows - first != 9; first += 8) multiply_rows<narrow, 8>(product, first, into);
  if (rows - first == 9) {  // a row on its own would wait on each addition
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
  for (std::ptrdiff_t j = 0; j < columns; ++j) {
    const Product product{.left = instruction.in[0].at(tile) + (narrow ? 0 : lane),
                          .row_step = d.transpose_left ? unit : inner * unit,
                          .inner_step = d.transpose_left ? rows * unit : unit,
                          .right = instruction.in[1].at(tile) + lane + j * (d.transpose_right ? inner : 1) * cell,
                          .right_step = d.transpose_right ? cell : columns * cell,
                          .out = instruction.out.at(tile) + lane + j * cell,
                          .out_step = columns * cell,
                          .inner = inner};
    multiply<narrow>(product, rows, d.transpose_left && !tile.opens ? Into::add : Into::replace);
  }
}

// Column by column: each is the matrix's column less the columns before it, scaled by its pivot.
void cholesky(const Instruction& instruction, Tile /*tile*/, std::size_t lane) {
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
    definite = hn::And(definite, hn::Gt(pivot, all(0)));
    store(root, column + j * row);
    for (std::ptrdiff_t i = j + 1; i < n; ++i) store(hn::Mul(load(column + i * row), scale), column + i * row);
  }
  if (hn::AllTrue(tag, definite)) return;
  for (double* x = factor; x < factor + n * row; x += cell)
    store(hn::IfThenElse(definite, load(x), all(not_a_number)), x);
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
