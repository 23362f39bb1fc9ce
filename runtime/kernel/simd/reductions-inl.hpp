// Routines that combine the elements of an array.

HWY_BEFORE_NAMESPACE();
namespace bmod::kernel::HWY_NAMESPACE {

HWY_INLINE void add_to_total(Vector x, const Instruction& instruction, Tile tile, std::size_t lane) {
  double* const total = instruction.out.data + lane;
  store(tile.opens ? x : hn::Add(load(total), x), total);
}

// Folds terms [first, last) in four interleaved chains, so that no step waits for the one before.
template <typename Fold>
HWY_INLINE Vector fold_terms(const Fold& fold, std::size_t first, std::size_t last) {
  Vector a = all(0), b = a, c = a, d = a;
  std::size_t i = first;
  for (; i + 4 <= last; i += 4) {
    a = fold.with(a, i);
    b = fold.with(b, i + 1);
    c = fold.with(c, i + 2);
    d = fold.with(d, i + 3);
  }
  for (; i < last; ++i) a = fold.with(a, i);
  return Fold::join(Fold::join(a, b), Fold::join(c, d));
}

struct Sum {
  Reader<false> x;
  HWY_INLINE Vector with(Vector total, std::size_t i) const { return hn::Add(total, x[i]); }
  static HWY_INLINE Vector join(Vector a, Vector b) { return hn::Add(a, b); }
};

struct PositivePart : Sum {
  HWY_INLINE Vector with(Vector total, std::size_t i) const { return hn::Add(total, hn::Max(all(0), x[i])); }
};

template <Code code, unsigned narrow>
struct Dot {
  Reader<(narrow & 1) != 0> x;
  Reader<(narrow & 2) != 0> y;
  HWY_INLINE Vector with(Vector total, std::size_t i) const { return compute(code, x[i], y[i], total); }
  static HWY_INLINE Vector join(Vector a, Vector b) { return hn::Add(a, b); }
};

// The product of 1 + x, less 1, so that tiny terms are not lost.
template <bool skips_nan>
struct Growth {
  Reader<false> x;
  HWY_INLINE Vector with(Vector total, std::size_t i) const {
    return join(total, skips_nan ? hn::IfThenElseZero(is_number(x[i]), x[i]) : x[i]);
  }
  static HWY_INLINE Vector join(Vector a, Vector b) { return hn::MulAdd(a, b, hn::Add(a, b)); }
};

inline void sum(const Instruction& instruction, Tile tile, std::size_t lane) {
  const Sum terms{{instruction.in[0], tile, lane}};
  add_to_total(fold_terms(terms, 0, tile.rows * instruction.width), instruction, tile, lane);
}

template <Code code, unsigned narrow>
void dot(const Instruction& instruction, Tile tile, std::size_t lane) {
  const Dot<code, narrow> terms{{instruction.in[0], tile, lane}, {instruction.in[1], tile, lane}};
  add_to_total(fold_terms(terms, 0, tile.rows * instruction.width), instruction, tile, lane);
}

// One log of a product, in place of a log for each term.
template <bool skips_nan>
HWY_INLINE Vector sum_of_log1p(const Reader<false>& x, std::size_t count) {
  constexpr std::size_t most_factors = 1000;  // each is at most 2
  Vector total = all(0);
  for (std::size_t first = 0; first < count; first += most_factors) {
    total = hn::Add(total, log1p(fold_terms(Growth<skips_nan>{x}, first, std::min(first + most_factors, count))));
  }
  return total;
}

inline void sum_log_decay(const Instruction& instruction, Tile tile, std::size_t lane) {
  add_to_total(sum_of_log1p<true>({instruction.in[0], tile, lane}, tile.rows * instruction.width), instruction, tile,
               lane);
}

inline void sum_softplus(const Instruction& instruction, Tile tile, std::size_t lane) {
  const std::size_t count = tile.rows * instruction.width;
  const Vector logs = sum_of_log1p<false>({instruction.in[1], tile, lane}, count);
  add_to_total(hn::Add(logs, fold_terms(PositivePart{{{instruction.in[0], tile, lane}}}, 0, count)), instruction, tile,
               lane);
}

// Likewise. A lane with a factor that might take the product out of range has its logs added one by one.
inline void sum_log(const Instruction& instruction, Tile tile, std::size_t lane) {
  constexpr std::size_t most_factors = 16;
  constexpr double bound = 1e19;  // its 16th power is finite
  const Reader<false> x(instruction.in[0], tile, lane);
  const std::size_t count = tile.rows * instruction.width;
  Vector total = all(0);
  for (std::size_t first = 0; first < count; first += most_factors) {
    const std::size_t last = std::min(first + most_factors, count);
    Vector product = all(1), least = product, most = product;
    for (std::size_t i = first; i < last; ++i) {
      product = hn::Mul(product, x[i]);
      least = hn::Min(least, x[i]);
      most = hn::Max(most, x[i]);
    }
    const Mask safe = hn::And(hn::Gt(least, all(1 / bound)), hn::Lt(most, all(bound)));
    Vector one_by_one = all(0);
    if (!hn::AllTrue(tag, safe)) {
      for (std::size_t i = first; i < last; ++i) one_by_one = hn::Add(one_by_one, log(x[i]));
    }
    total = hn::Add(total, hn::IfThenElse(safe, log(product), one_by_one));
  }
  add_to_total(total, instruction, tile, lane);
}

template <Code code>
HWY_INLINE Vector fold_run(const double* x, std::size_t count, double start) {
  Vector result = all(start);
  for (std::size_t i = 0; i < count; ++i) result = compute(code, result, load(x + i * lanes), result);
  return result;
}

// Of several runs side by side, `count` cells apart, since each is a chain of steps that wait for one another.
template <std::size_t runs>
HWY_INLINE void log_sums_exp(const double* x, std::size_t count, Vector (&results)[runs]) {
  Vector tops[runs], totals[runs], terms[runs];
#pragma GCC unroll 4
  for (std::size_t k = 0; k < runs; ++k) tops[k] = all(-infinity), totals[k] = all(0);
  for (std::size_t i = 0; i < count; ++i) {
#pragma GCC unroll 4
    for (std::size_t k = 0; k < runs; ++k) tops[k] = larger(tops[k], load(x + (k * count + i) * lanes));
  }
  for (std::size_t i = 0; i < count; ++i) {
#pragma GCC unroll 4
    for (std::size_t k = 0; k < runs; ++k) terms[k] = hn::Sub(load(x + (k * count + i) * lanes), tops[k]);
    exp_of_bounded(terms);
#pragma GCC unroll 4
    for (std::size_t k = 0; k < runs; ++k) totals[k] = hn::Add(totals[k], terms[k]);
  }
#pragma GCC unroll 4
  for (std::size_t k = 0; k < runs; ++k)
    results[k] = hn::IfThenElse(hn::IsFinite(tops[k]), hn::Add(tops[k], log(totals[k])), tops[k]);
}

HWY_INLINE Vector log_sum_exp(const double* x, std::size_t count) {
  Vector result[1];
  log_sums_exp(x, count, result);
  return result[0];
}

// A long run goes as four quarters, and what is left over.
inline HWY_NOINLINE Vector log_sum_exp_of_long(const double* x, std::size_t count) {
  Vector quarters[4];
  log_sums_exp(x, count / 4, quarters);
  alignas(Cell) double parts[7 * lanes];
  for (std::size_t k = 0; k < 4 + count % 4; ++k)
    store(k < 4 ? quarters[k] : load(x + (count - 1 - (k - 4)) * lanes), parts + k * lanes);
  return log_sum_exp(parts, 4 + count % 4);
}

HWY_INLINE Vector reduce_run(Op op, const double* x, std::size_t count) {
  switch (op) {
    case Op::add: return fold_run<Code::add>(x, count, 0);
    case Op::multiply: return fold_run<Code::multiply>(x, count, 1);
    case Op::min: return fold_run<Code::min>(x, count, infinity);
    case Op::max: return fold_run<Code::max>(x, count, -infinity);
    default: return count < 32 ? log_sum_exp(x, count) : log_sum_exp_of_long(x, count);
  }
}

inline void reduce(const Instruction& instruction, Tile tile, std::size_t lane) {
  const double* const x = instruction.in[0].at(tile) + lane;
  double* const out = instruction.out.at(tile) + lane;
  const std::size_t run = instruction.extent, count = tile.rows * instruction.width;
  const Op op = instruction.node->op;
  std::size_t i = 0;
  for (Vector results[4]; op == Op::logaddexp && i + 4 <= count; i += 4) {
    log_sums_exp(x + i * run * lanes, run, results);
    for (std::size_t k = 0; k < 4; ++k) store(results[k], out + (i + k) * lanes);
  }
  for (; i < count; ++i) store(reduce_run(op, x + i * run * lanes, run), out + i * lanes);
}

inline void cumsum(const Instruction& instruction, Tile tile, std::size_t lane) {
  const Reader<false> x(instruction.in[0], tile, lane);
  const std::size_t run = instruction.width / instruction.dimensions.rows;
  for (std::size_t first = 0; first < instruction.width; first += run) {
    Vector total = all(0);
    for (std::size_t i = first; i < first + run; ++i) {
      total = hn::Add(total, x[i]);
      store(total, instruction.out.data + i * lanes + lane);
    }
  }
}

template <Code code>
void recur(const Instruction& instruction, Tile tile, std::size_t lane) {
  const auto read = [&](std::size_t k, std::size_t t) {
    const Operand& x = instruction.in[k];
    return x.narrow() ? Reader<true>(x, tile, lane)[t] : Reader<false>(x, tile, lane)[t];
  };
  const std::size_t steps = instruction.width - 1, backward = instruction.dimensions.transpose_left ? 1 : 0;
  double* const out = instruction.out.data + lane;
  Vector x = read(0, 0);
  store(x, out + backward * steps * lanes);
  for (std::size_t done = 0; done < steps; ++done) {
    const std::size_t t = backward != 0 ? steps - 1 - done : done;
    x = compute(code, x, read(1, t), read(2, t));
    store(x, out + (t + 1 - backward) * lanes);
  }
}

}  // namespace bmod::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
