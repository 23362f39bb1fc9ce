// Arithmetic on vectors of lanes. Like the other files here, routines.cpp includes it once for each instruction set.

HWY_BEFORE_NAMESPACE();
namespace bmod::kernel::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Where a vector is shorter than a cell, a routine runs once for each part of the cell.
using Tag = hn::CappedTag<double, lanes>;
using Vector = hn::Vec<Tag>;
using Mask = hn::Mask<Tag>;
constexpr Tag tag;
constexpr std::size_t vector_lanes = hn::MaxLanes(tag);

HWY_INLINE Vector all(double x) { return hn::Set(tag, x); }
HWY_INLINE Vector load(const double* from) { return hn::Load(tag, from); }
HWY_INLINE void store(Vector x, double* to) { hn::Store(x, tag, to); }
HWY_INLINE Mask is_zero(Vector x) { return hn::Eq(x, all(0)); }
HWY_INLINE Mask is_number(Vector x) { return hn::Eq(x, x); }
HWY_INLINE Vector one_if(Mask mask) { return hn::IfThenElseZero(mask, all(1)); }
HWY_INLINE Vector one_unless(Mask mask) { return hn::IfThenZeroElse(mask, all(1)); }

// The elements of an operand in one tile, from a lane on.
template <bool narrow>
struct Reader {
  HWY_INLINE Reader(const Operand& operand, Tile tile, std::size_t lane)
      : data(operand.at(tile) + (narrow ? 0 : lane)), stride(operand.stride) {}
  HWY_INLINE Vector operator[](std::size_t i) const { return narrow ? all(data[i]) : load(data + i * stride); }

  const double* data;
  std::size_t stride;
};

// These give NaN if either side is NaN.
HWY_INLINE Vector smaller(Vector a, Vector b) { return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b); }
HWY_INLINE Vector larger(Vector a, Vector b) { return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b); }

constexpr double rounder = 0x1.8p52;  // adding it leaves the nearest whole number in the low bits

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3

// Of a finite number that is not near 0. Two steps of Newton's method take a quarter of the time of a division.
HWY_INLINE Vector reciprocal(Vector x) {
  Vector guess{_mm512_rcp14_pd(x.raw)};
  guess = hn::MulAdd(hn::NegMulAdd(x, guess, all(1)), guess, guess);
  return hn::MulAdd(hn::NegMulAdd(x, guess, all(1)), guess, guess);
}

#else

// In two halves, since the power alone may be out of range.
HWY_INLINE Vector times_power_of_two(Vector x, Vector power) {
  const hn::RebindToUnsigned<Tag> bits;
  const auto from_low_bits = [&](Vector biased)
                                 HWY_ATTR { return hn::BitCast(tag, hn::ShiftLeft<52>(hn::BitCast(bits, biased))); };
  const Vector bias = all(rounder + 1023), half = hn::MulAdd(power, all(0.5), bias);
  const Vector rest = hn::Add(hn::Sub(power, hn::Sub(half, bias)), bias);
  return hn::Mul(hn::Mul(x, from_low_bits(half)), from_low_bits(rest));
}

HWY_INLINE Vector reciprocal(Vector x) { return hn::Div(all(1), x); }

#endif

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

// These processors give the second argument if either is NaN.
HWY_INLINE Vector at_least(double bound, Vector x) { return hn::Max(all(bound), x); }
HWY_INLINE Vector at_most(double bound, Vector x) { return hn::Min(all(bound), x); }

#else

HWY_INLINE Vector at_least(double bound, Vector x) { return hn::IfThenElse(hn::Lt(x, all(bound)), all(bound), x); }
HWY_INLINE Vector at_most(double bound, Vector x) { return hn::IfThenElse(hn::Gt(x, all(bound)), all(bound), x); }

#endif

// By Horner's rule, from the highest power. A long one goes as four in x^4, so that each step need not wait for the
// last.
template <std::size_t count>
HWY_INLINE Vector polynomial(const double (&coefficients)[count], Vector x) {
  constexpr std::size_t chains = count >= 16 && count % 4 == 0 ? 4 : 1;
  const Vector squared = hn::Mul(x, x), power = chains == 1 ? x : hn::Mul(squared, squared);
  Vector totals[chains];
#pragma GCC unroll 32
  for (std::size_t i = 0; i < count; ++i)
    totals[i % chains] =
        i < chains ? all(coefficients[i]) : hn::MulAdd(totals[i % chains], power, all(coefficients[i]));
#pragma GCC unroll 4
  for (std::size_t i = 1; i < chains; ++i) totals[0] = hn::MulAdd(totals[0], x, totals[i]);
  return totals[0];
}

constexpr double log_two_high = 0x1.62e42feep-1, log_two_low = 0x1.a39ef35793c76p-33;

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3

// 2^k exp(r) for x up to 710, with k in sixteenths, whose powers two registers hold. So r is small, and its series
// short.
template <std::size_t count>
HWY_INLINE void exp_of_bounded(Vector (&x)[count]) {
  alignas(64) static constexpr double powers[] = {1.0,
                                                  1.0442737824274138,
                                                  1.0905077326652577,
                                                  1.1387886347566916,
                                                  1.189207115002721,
                                                  1.241857812073484,
                                                  1.2968395546510096,
                                                  1.3542555469368927,
                                                  1.4142135623730951,
                                                  1.4768261459394993,
                                                  1.5422108254079407,
                                                  1.6104903319492543,
                                                  1.681792830507429,
                                                  1.7562521603732995,
                                                  1.8340080864093424,
                                                  1.9152065613971474};
  // 1 + r times a Chebyshev fit.
  static constexpr double series[] = {
      0.0013889034348599464, 0.008333449701253456, 0.04166666666496045, 0.1666666666530169, 0.5, 1};
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    const Vector bounded = at_least(-750, x[i]);
    const Vector shifted = hn::MulAdd(bounded, all(std::numbers::log2e), all(rounder / 16));
    const Vector k = hn::Sub(shifted, all(rounder / 16));
    const Vector r = hn::NegMulAdd(k, all(log_two_low), hn::NegMulAdd(k, all(log_two_high), bounded));
    const Vector power{
        _mm512_permutex2var_pd(load(powers).raw, _mm512_castpd_si512(shifted.raw), load(powers + 8).raw)};
    // An underflow takes the processor a hundred cycles, so lanes that must give 0 are left out.
    const __mmask8 is_alive = _mm512_cmp_pd_mask(bounded.raw, all(-750).raw, _CMP_NEQ_UQ);
    x[i].raw = _mm512_maskz_scalef_pd(is_alive, hn::MulAdd(hn::Mul(power, r), polynomial(series, r), power).raw, k.raw);
  }
}

#else

// 2^k exp(r), with |r| at most log(2) / 2, for x up to 710. It takes half the operations of Highway's.
// They form one long chain, so it pays to take several vectors through it side by side.
template <std::size_t count>
HWY_INLINE void exp_of_bounded(Vector (&x)[count]) {
  // 1 + r + r^2 times a Chebyshev fit.
  static constexpr double series[] = {2.5100472505694996e-08,
                                      2.7620201591031547e-07,
                                      2.7557268276905696e-06,
                                      2.4801521057868204e-05,
                                      0.00019841269863171557,
                                      0.0013888888917367081,
                                      0.008333333333330039,
                                      0.041666666666623824,
                                      0.16666666666666669,
                                      0.5000000000000001,
                                      1,
                                      1};
  Vector k[count], r[count];
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    r[i] = at_least(-750, x[i]);
    k[i] = hn::Sub(hn::MulAdd(r[i], all(std::numbers::log2e), all(rounder)), all(rounder));
    r[i] = hn::NegMulAdd(k[i], all(log_two_low), hn::NegMulAdd(k[i], all(log_two_high), r[i]));
    x[i] = all(series[0]);
  }
  constexpr std::size_t terms = std::size(series);
#pragma GCC unroll 16
  for (std::size_t term = 1; term < terms; ++term) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) x[i] = hn::MulAdd(x[i], r[i], all(series[term]));
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) x[i] = times_power_of_two(x[i], k[i]);
}

#endif

HWY_INLINE Vector exp_of_bounded(Vector x) {
  Vector one[] = {x};
  exp_of_bounded(one);
  return one[0];
}

HWY_INLINE Vector exponent(Code code, Vector x) { return code == Code::decay ? hn::Or(x, all(-0.0)) : at_most(710, x); }

HWY_INLINE Vector exp(Vector x) { return exp_of_bounded(exponent(Code::exp, x)); }

// Out of their ranges Highway's functions give finite nonsense, so each is kept within it and then mended.
HWY_INLINE Vector expm1(Vector x) {
  const Mask is_small = hn::Lt(hn::Abs(x), all(1));
  return hn::IfThenElse(is_small, hn::Expm1(tag, hn::IfThenElseZero(is_small, x)), hn::Sub(exp(x), all(1)));
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3

// x is 2^k m with m from 0.75 to 1.5, and the nearest sixteenth to m picks a reciprocal and its log from two registers.
// So there is no division. Zero, infinity and NaN come through the exponent.
HWY_INLINE Vector log(Vector x) {
  alignas(64) static constexpr double reciprocals[] = {1,        16. / 17, 16. / 18, 16. / 19, 16. / 20, 16. / 21,
                                                       16. / 22, 16. / 23, 16. / 24, 1,        1,        1,
                                                       16. / 12, 16. / 13, 16. / 14, 16. / 15};
  alignas(64) static constexpr double logs[] = {0,
                                                0.060624621816434854,
                                                0.11778303565638351,
                                                0.17185025692665928,
                                                0.2231435513142097,
                                                0.2719337154836418,
                                                0.3184537311185346,
                                                0.3629054936893685,
                                                0.40546510810816444,
                                                0,
                                                0,
                                                0,
                                                -0.28768207245178085,
                                                -0.20763936477824455,
                                                -0.13353139262452257,
                                                -0.06453852113757116};
  static constexpr double series[] = {1. / 11, -1. / 10, 1. / 9,  -1. / 8, 1. / 7,
                                      -1. / 6, 1. / 5,   -1. / 4, 1. / 3,  -1. / 2};
  const Vector m{_mm512_mask_getmant_pd(x.raw, 0xFF, x.raw, _MM_MANT_NORM_p75_1p5, _MM_MANT_SIGN_zero)};
  const Vector k = hn::Add(Vector{_mm512_mask_getexp_pd(x.raw, 0xFF, x.raw)}, one_if(hn::Lt(m, all(1))));
  const auto nearest = _mm512_castpd_si512(hn::Add(m, all(rounder / 16)).raw);
  const auto picked = [&](const double* table) HWY_ATTR {
    return Vector{_mm512_permutex2var_pd(load(table).raw, nearest, load(table + 8).raw)};
  };
  const Vector r = hn::MulSub(m, picked(reciprocals), all(1));
  const Vector rest = hn::MulAdd(hn::Mul(r, r), polynomial(series, r), hn::MulAdd(k, all(log_two_low), r));
  return hn::IfThenElse(hn::Lt(x, all(0)), all(not_a_number),
                        hn::Add(hn::MulAdd(k, all(log_two_high), picked(logs)), rest));
}

#else

// x is 2^k m with m within a factor of root 2 of 1, and log m is twice the area tangent of s = (m - 1) / (m + 1).
HWY_INLINE Vector log_of_normal(Vector x, double bias) {
  // A Chebyshev fit, in s^2.
  static constexpr double series[] = {0.1461658542488862, 0.15331710618210773, 0.18182889455674947, 0.22222211130259878,
                                      0.2857142862600327, 0.39999999999899444, 0.666666666666667};
  const hn::RebindToUnsigned<Tag> bits;
  constexpr auto one = std::bit_cast<std::uint64_t>(1.0),
                 root_half = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  const auto moved = hn::Add(hn::BitCast(bits, x), hn::Set(bits, one - root_half));
  const Vector k =
      hn::Sub(hn::BitCast(tag, hn::Or(hn::ShiftRight<52>(moved), hn::BitCast(bits, all(0x1p52)))), all(0x1p52 + bias));
  const Vector m =
      hn::BitCast(tag, hn::Add(hn::And(moved, hn::Set(bits, (std::uint64_t{1} << 52) - 1)), hn::Set(bits, root_half)));
  const Vector f = hn::Sub(m, all(1)), s = hn::Div(f, hn::Add(m, all(1))), squared = hn::Mul(s, s);
  const Vector rest =
      hn::MulAdd(s, hn::MulSub(squared, polynomial(series, squared), f), hn::MulAdd(k, all(log_two_low), f));
  return hn::MulAdd(k, all(log_two_high), rest);
}

inline HWY_NOINLINE Vector log_of_any(Vector x) {
  const Mask regular = hn::And(hn::Gt(x, all(0)), hn::Lt(x, all(infinity)));
  const Vector edge =
      hn::IfThenElse(is_zero(x), all(-infinity), hn::IfThenElse(hn::Lt(x, all(0)), all(not_a_number), x));
  const Vector tiny = log_of_normal(hn::Mul(x, all(0x1p54)), 1023 + 54);
  return hn::IfThenElse(regular, hn::IfThenElse(hn::Lt(x, all(0x1p-1022)), tiny, log_of_normal(x, 1023)), edge);
}

HWY_INLINE Vector log(Vector x) {
  const Mask is_normal = hn::And(hn::Ge(x, all(0x1p-1022)), hn::Lt(x, all(infinity)));
  return HWY_LIKELY(hn::AllTrue(tag, is_normal)) ? log_of_normal(x, 1023) : log_of_any(x);
}

#endif

// The second term puts back what rounding 1 + x lost. That counts only near 1, where 2 - sum is about 1 / sum.
HWY_INLINE Vector log1p(Vector x) {
  const Vector sum = hn::Add(x, all(1));
  const Vector lost = hn::Mul(hn::Sub(x, hn::Sub(sum, all(1))), at_least(0, hn::Sub(all(2), sum)));
  return hn::Add(log(sum), hn::IfThenElseZero(is_number(lost), lost));
}

HWY_INLINE Vector logistic(Vector x, Vector decay) {
  return hn::Mul(hn::IfThenElse(hn::Lt(x, all(0)), decay, all(1)), reciprocal(hn::Add(decay, all(1))));
}

HWY_INLINE Vector compute(Code code, Vector a, Vector b, Vector c) {
  switch (code) {
    case Code::negate: return hn::Neg(a);
    case Code::abs: return hn::Abs(a);
    case Code::square: return hn::Mul(a, a);
    case Code::sqrt: return hn::Sqrt(a);
    case Code::exp: return exp(a);
    case Code::expm1: return expm1(a);
    case Code::log: return log(a);
    case Code::log1p: return log1p(a);
    case Code::floor: return hn::Floor(a);
    case Code::decay: return exp_of_bounded(exponent(Code::decay, a));
    case Code::add: return hn::Add(a, b);
    case Code::subtract: return hn::Sub(a, b);
    case Code::multiply: return hn::Mul(a, b);
    case Code::divide: return hn::Div(a, b);
    case Code::min: return smaller(a, b);
    case Code::max: return larger(a, b);
    case Code::times_or_zero: return hn::IfThenZeroElse(is_zero(a), hn::Mul(a, b));
    case Code::less: return one_if(hn::Lt(a, b));
    case Code::less_equal: return one_if(hn::Le(a, b));
    case Code::equal: return one_if(hn::Eq(a, b));
    case Code::not_equal: return one_unless(hn::Eq(a, b));
    case Code::logical_and: return one_unless(hn::Or(is_zero(a), is_zero(b)));
    case Code::logical_or: return one_unless(hn::And(is_zero(a), is_zero(b)));
    case Code::logistic: return logistic(a, b);
    case Code::select: return hn::IfThenElse(is_zero(a), c, b);
    case Code::multiply_add: return hn::MulAdd(a, b, c);
    case Code::multiply_subtract: return hn::NegMulAdd(a, b, c);
    case Code::times_or_zero_add: return hn::IfThenElse(is_zero(a), c, hn::MulAdd(a, b, c));
    default: return a;
  }
}

}  // namespace bmod::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
