// Highway compiles this file once for each instruction set, as it does the kernel's routines.
#include "runtime/infer/sample/latent/cells.hpp"

#include <numbers>

#include "runtime/kernel/instruction.hpp"

#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/infer/sample/latent/cells.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>

#include "runtime/kernel/simd/math-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace bmod::kernel::HWY_NAMESPACE::sparse {

using latent::Cell;
using latent::Lists;
using latent::Triangle;

// One vector's worth of the lanes of an array of cells.
template <typename Number>
struct Part {
  HWY_INLINE Vector operator[](std::size_t i) const { return load(first + i * lanes); }
  HWY_INLINE void set(std::size_t i, Vector x) const { store(x, first + i * lanes); }
  Number* first;
};
using In = Part<const double>;
using Out = Part<double>;

template <bool are_plain>
void sums(const Lists& lists, const double* weights, const double* in, double* out) {
  const std::uint32_t *const starts = lists.starts.data(), *const places = lists.places.data();
  for (std::size_t lane = 0, count = lists.size(); lane < lanes; lane += vector_lanes) {
    for (std::size_t i = 0; i < count; ++i) {
      Vector total = all(0);
      for (std::size_t k = starts[i], end = starts[i + 1]; k < end; ++k)
        total = hn::MulAdd(are_plain ? all(weights[k]) : In{weights + lane}[k], In{in + lane}[places[k]], total);
      Out{out + lane}.set(i, total);
    }
  }
}

void factorise(const Triangle& triangle, double* entries, double* work, latent::Pivots& pivots) {
  const std::uint32_t *const starts = triangle.columns.starts.data(), *const rows = triangle.columns.places.data();
  for (std::size_t lane = 0, count = triangle.size(); lane < lanes; lane += vector_lanes) {
    const Out lower{entries + lane}, column{work + lane};
    Vector logs = all(0), least = all(1);
    for (std::size_t j = 0; j < count; ++j) {
      const std::size_t first = starts[j], end = starts[j + 1];
      for (std::size_t k = first; k < end; ++k) column.set(rows[k], lower[k]);
      for (std::size_t use = triangle.rows.starts[j], last = triangle.rows.starts[j + 1]; use < last; ++use) {
        const std::size_t top = triangle.rows.places[use], bottom = triangle.row_ends[use];
        const Vector factor = lower[top];
        for (std::size_t k = top; k < bottom; ++k) {
          const std::size_t row = rows[k];
          column.set(row, hn::NegMulAdd(factor, lower[k], column[row]));
        }
      }
      const Vector pivot = column[rows[first]], inverse = hn::Div(all(1), hn::Sqrt(pivot));
      for (std::size_t k = first + 1; k < end; ++k) lower.set(k, hn::Mul(column[rows[k]], inverse));
      least = smaller(least, hn::Div(pivot, lower[first]));
      logs = hn::Add(logs, log(pivot));
      lower.set(first, inverse);
    }
    store(hn::Mul(logs, all(0.5)), pivots.log_determinant.data() + lane);
    store(least, pivots.least_share.data() + lane);
  }
}

void solve_lower(const Triangle& triangle, const double* entries, double* pulls, double* noise) {
  const std::uint32_t *const starts = triangle.columns.starts.data(), *const rows = triangle.columns.places.data();
  for (std::size_t lane = 0, count = triangle.size(); lane < lanes; lane += vector_lanes) {
    const In lower{entries + lane};
    const Out left{pulls + lane};
    for (std::size_t j = 0; j < count; ++j) {
      const std::size_t first = starts[j], end = starts[j + 1];
      const Vector solved = hn::Mul(left[rows[first]], lower[first]);
      Out{noise + lane}.set(j, solved);
      for (std::size_t k = first + 1; k < end; ++k) left.set(rows[k], hn::NegMulAdd(lower[k], solved, left[rows[k]]));
    }
  }
}

void to_effects(const Triangle& triangle, const double* entries, const double* centre, const double* noise,
                double* effects) {
  const std::uint32_t *const starts = triangle.columns.starts.data(), *const rows = triangle.columns.places.data();
  for (std::size_t lane = 0; lane < lanes; lane += vector_lanes) {
    const In lower{entries + lane};
    const Out solved{effects + lane};
    for (std::size_t j = triangle.size(); j-- > 0;) {
      const std::size_t first = starts[j];
      Vector left = hn::Add(In{centre + lane}[j], In{noise + lane}[j]);
      for (std::size_t k = starts[j + 1] - 1; k > first; --k) left = hn::NegMulAdd(lower[k], solved[rows[k]], left);
      solved.set(rows[first], hn::Mul(left, lower[first]));
    }
  }
}

void to_noise(const Triangle& triangle, const double* entries, const double* centre, const double* effects,
              double* noise) {
  const std::uint32_t *const starts = triangle.columns.starts.data(), *const rows = triangle.columns.places.data();
  for (std::size_t lane = 0, count = triangle.size(); lane < lanes; lane += vector_lanes) {
    const In lower{entries + lane}, given{effects + lane};
    for (std::size_t j = 0; j < count; ++j) {
      const std::size_t first = starts[j], end = starts[j + 1];
      Vector total = hn::Div(given[rows[first]], lower[first]);
      for (std::size_t k = first + 1; k < end; ++k) total = hn::MulAdd(lower[k], given[rows[k]], total);
      Out{noise + lane}.set(j, hn::Sub(total, In{centre + lane}[j]));
    }
  }
}

void kick_and_turn(std::size_t count, const Cell& kick, const Cell& cosine, const Cell& sine, const double* slope,
                   double* noise, double* momentum) {
  for (std::size_t lane = 0; lane < lanes; lane += vector_lanes) {
    const Vector force = load(kick.data() + lane), c = load(cosine.data() + lane), s = load(sine.data() + lane);
    const Out z{noise + lane}, p{momentum + lane};
    for (std::size_t i = 0; i < count; ++i) {
      const Vector place = z[i], kicked = hn::MulAdd(force, hn::Add(In{slope + lane}[i], place), p[i]);
      z.set(i, hn::MulAdd(s, kicked, hn::Mul(c, place)));
      p.set(i, hn::NegMulAdd(s, place, hn::Mul(c, kicked)));
    }
  }
}

void sum_squares(std::size_t count, const double* cells, Cell& total) {
  for (std::size_t lane = 0; lane < lanes; lane += vector_lanes) {
    const In x{cells + lane};
    Vector sum = all(0);
    for (std::size_t i = 0; i < count; ++i) sum = hn::MulAdd(x[i], x[i], sum);
    store(sum, total.data() + lane);
  }
}

void copy_lanes(std::size_t count, const Cell& is_copied, const double* from, double* to) {
  for (std::size_t lane = 0; lane < lanes; lane += vector_lanes) {
    const Mask stays = is_zero(load(is_copied.data() + lane));
    const Out old{to + lane};
    for (std::size_t i = 0; i < count; ++i) old.set(i, hn::IfThenElse(stays, old[i], In{from + lane}[i]));
  }
}

[[maybe_unused]] constexpr latent::Algebra table{sums<true>, sums<false>,   factorise,   solve_lower, to_effects,
                                                 to_noise,   kick_and_turn, sum_squares, copy_lanes};

}  // namespace bmod::kernel::HWY_NAMESPACE::sparse
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bmod::latent {

const Algebra& algebra() {
  using namespace kernel;
  [[maybe_unused]] const std::string_view name = chosen_routines().name;
#if HWY_TARGETS & HWY_AVX3
  if (name == "avx512") return N_AVX3::sparse::table;
#endif
#if HWY_TARGETS & HWY_AVX2
  if (name == "avx2") return N_AVX2::sparse::table;
#endif
  return HWY_STATIC_DISPATCH(sparse::table);
}

}  // namespace bmod::latent
#endif
