// Functions that have a vector form over most of their domain. Lanes outside it are left to the scalar function.
// The gamma functions are good to about 1e-14, absolutely where they are near 0.

HWY_BEFORE_NAMESPACE();
namespace bmod::kernel::HWY_NAMESPACE {

constexpr double log_sqrt_two_pi = 0.91893853320467274178;
constexpr int stirling_from = 10;

HWY_INLINE Mask is_between(Vector x, double low, double high) {
  return hn::And(hn::Gt(x, all(low)), hn::Lt(x, all(high)));
}

// Calls rather than copies, since each function here takes several.
inline HWY_NOINLINE Vector call_log(Vector x) { return log(x); }
inline HWY_NOINLINE Vector call_log1p(Vector x) { return log1p(x); }

// Gamma(x) = Gamma(x + 10) / (x (x + 1) ... (x + 9)) brings a small argument within reach of Stirling's series.
struct Raised {
  HWY_INLINE Raised(Vector x, Mask is_small) {
    Vector rising = x, slope = all(1);
#pragma GCC unroll 16
    for (int i = 1; i < stirling_from; ++i) {
      const Vector factor = hn::Add(x, all(i));
      slope = hn::MulAdd(slope, factor, rising);
      rising = hn::Mul(rising, factor);
    }
    value = hn::IfThenElse(is_small, hn::Add(x, all(stirling_from)), x);
    inverse = hn::Div(all(1), value);
    product = hn::IfThenElse(is_small, rising, all(1));
    product_slope = hn::IfThenElseZero(is_small, slope);
  }

  // lgamma(value) - ((value - 1/2) log value - value + log sqrt(2 pi))
  HWY_INLINE Vector lgamma_remainder() const {
    static constexpr double series[] = {1.0 / 156,  -691.0 / 360360, 1.0 / 1188, -1.0 / 1680,
                                        1.0 / 1260, -1.0 / 360,      1.0 / 12};
    return hn::Mul(inverse, polynomial(series, hn::Mul(inverse, inverse)));
  }

  // log value - digamma(x)
  HWY_INLINE Vector digamma_remainder() const {
    static constexpr double series[] = {1.0 / 12,  -691.0 / 32760, 1.0 / 132, -1.0 / 240,
                                        1.0 / 252, -1.0 / 120,     1.0 / 12};
    const Vector tail = hn::Mul(inverse, hn::MulAdd(inverse, polynomial(series, hn::Mul(inverse, inverse)), all(0.5)));
    return hn::Add(tail, hn::Div(product_slope, product));
  }

  Vector value, inverse, product, product_slope;
};

// Counts that are summed out are mostly small whole numbers, and a table is far quicker for those. A difference of its
// entries is good to about 1e-12.
constexpr std::size_t tabled_counts = 1024;

HWY_INLINE bool are_tabled(Vector n) {
  return hn::AllTrue(tag, hn::And(hn::Eq(n, hn::Round(n)), is_between(n, -0.5, tabled_counts)));
}

inline HWY_NOINLINE const double* log_factorial_table() {
  static const auto table = [] {
    std::array<double, tabled_counts> logs{};
    for (std::size_t n = 2; n < logs.size(); ++n) logs[n] = special::lgamma(static_cast<double>(n) + 1);
    return logs;
  }();
  return table.data();
}

HWY_INLINE Vector log_factorial(const double* table, Vector n) {
  // Below AVX-512 a conversion to integers takes dozens of steps, and the low bits of a sum take two.
  const hn::RebindToSigned<Tag> places;
  const auto index = hn::And(hn::BitCast(places, hn::Add(n, all(rounder))), hn::Set(places, tabled_counts - 1));
  if constexpr (vector_lanes > 4) return hn::GatherIndex(tag, table, index);
  // A short vector is gathered sooner by single loads.
  alignas(Cell) std::int64_t rows[vector_lanes];
  alignas(Cell) double logs[vector_lanes];
  hn::Store(index, places, rows);
  for (std::size_t k = 0; k < vector_lanes; ++k) logs[k] = table[rows[k]];
  return load(logs);
}

struct OfPositive {
  static HWY_INLINE Mask covers(Vector x, Vector /*none*/) { return is_between(x, 1e-300, 1e300); }
};

struct Lgamma : OfPositive {
  static HWY_INLINE Vector of(Vector x, Vector /*none*/) {
    if (const Vector n = hn::Sub(x, all(1)); are_tabled(n)) return log_factorial(log_factorial_table(), n);
    const Raised z(x, hn::Lt(x, all(stirling_from)));
    const Vector main =
        hn::MulAdd(hn::Sub(z.value, all(0.5)), call_log(z.value), hn::Sub(all(log_sqrt_two_pi), z.value));
    const Vector value = hn::Add(hn::Sub(main, call_log(z.product)), z.lgamma_remainder());
    return hn::IfThenZeroElse(hn::Or(hn::Eq(x, all(1)), hn::Eq(x, all(2))), value);
  }
};

struct Digamma : OfPositive {
  static HWY_INLINE Vector of(Vector x, Vector /*none*/) {
    const Raised z(x, hn::Lt(x, all(stirling_from)));
    return hn::Sub(call_log(z.value), z.digamma_remainder());
  }
};

// Differences between a + n and a, which do not cancel when a is large.
struct OfRise {
  static HWY_INLINE Mask covers(Vector a, Vector n) {
    return hn::And(is_between(a, 1e-100, 1e100), hn::Or(is_zero(n), is_between(n, 1e-3, 1e18)));
  }
};

struct LogRising : OfRise {
  static HWY_INLINE Vector of(Vector a, Vector n) {
    const Mask is_small = hn::Lt(a, all(stirling_from));
    const Raised low(a, is_small), high(hn::Add(a, n), is_small);
    const Vector main = hn::MulAdd(hn::Sub(low.value, all(0.5)), call_log1p(hn::Mul(n, low.inverse)),
                                   hn::Mul(n, hn::Sub(call_log(high.value), all(1))));
    const Vector remainders = hn::Sub(high.lgamma_remainder(), low.lgamma_remainder());
    return hn::IfThenZeroElse(is_zero(n),
                              hn::Add(hn::Sub(main, call_log(hn::Div(high.product, low.product))), remainders));
  }
};

// Where the lesser of k and n - k is large, the two terms would cancel.
struct Lchoose {
  static HWY_INLINE Vector lesser(Vector n, Vector k) { return hn::Min(k, hn::Sub(n, k)); }
  static HWY_INLINE Mask covers(Vector n, Vector k) {
    const Vector few = lesser(n, k);
    return hn::And(hn::And(is_between(n, -1e15, 1e15), is_between(k, -1e15, 1e15)),
                   hn::Or(hn::Le(few, all(0)), is_between(few, 1e-3, 1e3)));
  }
  static HWY_INLINE Vector of(Vector n, Vector k) {
    if (const Vector rest = hn::Sub(n, k); are_tabled(n) && are_tabled(k)) {
      const double* table = log_factorial_table();
      const Vector below = hn::Add(log_factorial(table, k), log_factorial(table, hn::Abs(rest)));
      return hn::IfThenElse(hn::Lt(rest, all(0)), all(-infinity), hn::Sub(log_factorial(table, n), below));
    }
    const Vector few = hn::Max(lesser(n, k), all(0)), base = hn::Max(hn::Add(hn::Sub(n, few), all(1)), all(1));
    const Vector value = hn::Sub(LogRising::of(base, few), Lgamma::of(hn::Add(few, all(1)), few));
    return hn::IfThenElse(hn::Lt(lesser(n, k), all(0)), all(-infinity), value);
  }
};

struct DigammaRise : OfRise {
  static HWY_INLINE Vector of(Vector a, Vector n) {
    const Mask is_small = hn::Lt(a, all(stirling_from));
    const Raised low(a, is_small), high(hn::Add(a, n), is_small);
    const Vector remainders = hn::Sub(low.digamma_remainder(), high.digamma_remainder());
    return hn::IfThenZeroElse(is_zero(n), hn::Add(call_log1p(hn::Mul(n, low.inverse)), remainders));
  }
};

// The Normal tail beyond |x|, as ratio * exp(exponent).
struct NormalTail {
  HWY_INLINE explicit NormalTail(Vector x) : exponent(hn::Mul(hn::Mul(x, all(-0.5)), x)) {
    // A Chebyshev fit to (z + 5) ratio, in (z - 5) / (z + 5), with an error below 1e-16.
    static constexpr double series[] = {
        -1.4191921893580604e-10, -7.842796363635921e-10,  1.322102962781694e-09, 9.268659037027118e-09,
        -7.068045653980906e-09,  -6.740161179772032e-08,  3.87533092243584e-08,  4.334561019475754e-07,
        -3.337060350835977e-07,  -2.768861633372941e-06,  3.979457180792049e-06, 1.6680843519640492e-05,
        -4.976236467507681e-05,  -5.9375585163440916e-05, 0.0005448989774454366, -0.0007978694284287862,
        -0.002993376760347635,   0.02079506680331947,     -0.06911863870695671,  0.16502036617018967,
        -0.31353315667128584,    0.49530561596998063,     -0.6653825028900568,   0.769193049750063};
    const Vector z = hn::Abs(x), inverse = hn::Div(all(1), hn::Add(z, all(5)));
    ratio = hn::Mul(inverse, polynomial(series, hn::Mul(hn::Sub(z, all(5)), inverse)));
  }
  HWY_INLINE Vector probability() const { return hn::Mul(ratio, exp_of_bounded(exponent)); }

  Vector exponent, ratio;
};

struct OfFinite {
  static HWY_INLINE Mask covers(Vector x, Vector /*none*/) { return is_between(x, -1e100, 1e100); }
};

struct BelowSeam {
  static HWY_INLINE Mask covers(Vector /*x*/, Vector seam) { return is_number(seam); }
  static HWY_INLINE Vector of(Vector x, Vector seam) { return one_if(hn::Lt(x, seam)); }
};

struct NormalCdf : OfFinite {
  static HWY_INLINE Vector of(Vector x, Vector /*none*/) {
    const Vector tail = hn::IfThenElse(is_zero(x), all(0.5), NormalTail(x).probability());
    return hn::IfThenElse(hn::Lt(x, all(0)), tail, hn::Sub(all(1), tail));
  }
};

struct LogNormalCdf : OfFinite {
  static HWY_INLINE Vector of(Vector x, Vector /*none*/) {
    const NormalTail tail(x);
    const Vector below = hn::Add(tail.exponent, call_log(tail.ratio));
    return hn::IfThenElse(hn::Lt(x, all(0)), below, call_log1p(hn::Neg(tail.probability())));
  }
};

struct Tanh : OfFinite {
  static HWY_INLINE Vector of(Vector x, Vector /*none*/) {
    const Vector fall = expm1(hn::Mul(hn::Abs(x), all(-2)));
    return hn::CopySign(hn::Div(fall, hn::Add(fall, all(2))), x);
  }
};

struct Log1mexp : OfFinite {
  static HWY_INLINE Vector of(Vector x, Vector /*none*/) {
    return hn::IfThenElse(hn::Gt(x, all(-std::numbers::ln2)), call_log(hn::Neg(expm1(x))), call_log1p(hn::Neg(exp(x))));
  }
};

template <bool is_sine>
struct Wave {
  static HWY_INLINE Mask covers(Vector x, Vector /*none*/) { return is_between(x, -39'000, 39'000); }
  static HWY_INLINE Vector of(Vector x, Vector /*none*/) { return is_sine ? hn::Sin(tag, x) : hn::Cos(tag, x); }
};

inline HWY_NOINLINE void mend_lanes(const Node& node, Vector a, Vector b, Vector covered, double* out) {
  alignas(Cell) double first[vector_lanes], second[vector_lanes], is_done[vector_lanes];
  store(a, first);
  store(b, second);
  store(covered, is_done);
  for (std::size_t lane = 0; lane < vector_lanes; ++lane) {
    if (is_done[lane] == 0) out[lane] = scalar_value(node, std::array{first[lane], second[lane], 0.0});
  }
}

template <typename Function>
HWY_INLINE void store_in_lanes(const Node& node, Vector a, Vector b, double* out) {
  const Mask covered = Function::covers(a, b);
  store(Function::of(hn::IfThenElse(covered, a, all(1)), b), out);
  if (!hn::AllTrue(tag, covered)) mend_lanes(node, a, b, one_if(covered), out);
}

template <typename Function>
void partly_in_lanes(const Instruction& instruction, Tile tile, std::size_t lane) {
  const auto read = [&](const Operand& x, std::size_t i) HWY_ATTR {
    return x.narrow() ? Reader<true>(x, tile, lane)[i] : Reader<false>(x, tile, lane)[i];
  };
  const Operand &first = instruction.in[0], &second = instruction.in[instruction.node->args.size() - 1];
  double* const out = instruction.out.at(tile) + lane;
  for (std::size_t i = 0; i < tile.rows * instruction.width; ++i)
    store_in_lanes<Function>(*instruction.node, read(first, i), read(second, i), out + i * lanes);
}

// lchoose(n, k) where k is data, as in the sum over an unknown number of trials.
inline void choose_known(const Instruction& instruction, Tile tile, std::size_t lane) {
  const Reader<false> totals(instruction.in[0], tile, lane);
  const double *const chosen = instruction.in[1].at(tile), *const table = log_factorial_table();
  double* const out = instruction.out.at(tile) + lane;
  for (std::size_t i = 0; i < tile.rows * instruction.width; ++i) {
    const double k = chosen[i];
    const Vector n = totals[i], rest = hn::Sub(n, all(k));
    if (k >= 0 && k < tabled_counts && static_cast<int>(k) == k && are_tabled(n)) {
      const Vector below = hn::Add(all(table[static_cast<int>(k)]), log_factorial(table, hn::Abs(rest)));
      store(hn::IfThenElse(hn::Lt(rest, all(0)), all(-infinity), hn::Sub(log_factorial(table, n), below)),
            out + i * lanes);
    } else {
      store_in_lanes<Lchoose>(*instruction.node, n, all(k), out + i * lanes);
    }
  }
}

}  // namespace bmod::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
