// Highway compiles this file once for each instruction set, as it does the kernel's routines.
#include "runtime/infer/sample/latent/algebra/cells.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lang/base/run.hpp"
#include "runtime/kernel/instruction.hpp"

#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/infer/sample/latent/algebra/cells.cpp"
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

void add_terms(const latent::Terms& sums, std::size_t first, std::size_t count, const double* in, const double* atoms,
               Cell* out) {
  for (std::size_t lane = 0; lane < lanes; lane += vector_lanes) {
    for (std::size_t i = 0; i < count; ++i) {
      Vector total = load(out[i].data() + lane);
      for (std::size_t k = sums.starts[first + i], end = sums.starts[first + i + 1]; k < end; ++k) {
        const auto [place, atom, number] = sums.terms[k];
        total = hn::MulAdd(hn::Mul(all(number), In{atoms + lane}[atom]), In{in + lane}[place], total);
      }
      store(total, out[i].data() + lane);
    }
  }
}

// What the panel that starts at column j takes from the entries where its last rows meet.
HWY_INLINE void update_from_panel(const Triangle& triangle, std::size_t j, std::size_t rows, Out lower) {
  const std::uint32_t* meeting = triangle.meetings.data() + triangle.first_meetings[j + Triangle::panel - 1];
  const auto tail = [&](std::size_t k) {
    return In{lower.first + (triangle.columns.starts[j + k + 1] - rows) * lanes};
  };
  const In p = tail(0), q = tail(1), r = tail(2), s = tail(3);
  for (std::size_t a = 0; a < rows; ++a) {
    const Vector pa = p[a], qa = q[a], ra = r[a], sa = s[a];
    for (std::size_t b = a; b < rows; ++b) {
      const std::size_t entry = *meeting++;
      const Vector left = hn::NegMulAdd(qa, q[b], hn::NegMulAdd(pa, p[b], lower[entry]));
      lower.set(entry, hn::Sub(left, hn::MulAdd(sa, s[b], hn::Mul(ra, r[b]))));
    }
  }
}

// In a series each pivot waits for the one before, so the square root is kept off that path.
void factorise(const Triangle& triangle, double* entries, double* pulls, double* centre, latent::Pivots& pivots) {
  constexpr std::size_t pivots_a_log = 4;
  const std::uint32_t *const starts = triangle.columns.starts.data(), *const rows = triangle.columns.places.data();
  const std::uint32_t *const meetings = triangle.meetings.data(), *const firsts = triangle.first_meetings.data();
  const std::uint8_t* const opens_panel = triangle.opens_panel.data();
  for (std::size_t lane = 0, count = triangle.size(); lane < lanes; lane += vector_lanes) {
    const Out lower{entries + lane}, left{pulls + lane}, solved{centre + lane};
    for (std::size_t j = 0; j < count; ++j) solved.set(j, lower[starts[j]]);
    Vector logs = all(0), product = all(1), most = all(1);
    for (std::size_t j = 0, waiting = 0, panel_end = 0; j < count; ++j) {
      if (opens_panel[j] != 0) {
        panel_end = j + Triangle::panel;
        waiting = starts[panel_end] - starts[panel_end - 1] - 1;
      }
      const std::size_t first = starts[j], end = starts[j + 1];
      const Vector inverse = hn::Div(all(1), lower[first]), root = hn::Sqrt(inverse);
      const Vector own = hn::Mul(left[rows[first]], root);
      most = larger(most, hn::Mul(solved[j], inverse));
      solved.set(j, own);
      lower.set(first, root);
      const std::uint32_t* meeting = meetings + firsts[j];
      for (std::size_t a = first + 1; a < end; ++a) {
        const Vector factor = hn::Mul(lower[a], inverse), scaled = hn::Mul(lower[a], root);
        for (std::size_t b = a + waiting < end ? a : end; b < end; ++b) {
          const std::size_t entry = *meeting++;
          lower.set(entry, hn::NegMulAdd(factor, lower[b], lower[entry]));
        }
        lower.set(a, scaled);
        left.set(rows[a], hn::NegMulAdd(scaled, own, left[rows[a]]));
      }
      if (j + 1 == panel_end)
        update_from_panel(triangle, panel_end - Triangle::panel, std::exchange(waiting, 0), lower);
      product = hn::Mul(product, root);
      if (j % pivots_a_log == pivots_a_log - 1) logs = hn::Sub(logs, log(product)), product = all(1);
    }
    store(hn::Sub(logs, log(product)), pivots.log_determinant.data() + lane);
    store(hn::Div(all(1), most), pivots.least_share.data() + lane);
  }
}

void invert(const Triangle& triangle, double* entries, double* work) {
  const std::uint32_t* const starts = triangle.columns.starts.data();
  for (std::size_t lane = 0; lane < lanes; lane += vector_lanes) {
    const Out lower{entries + lane}, sums{work + lane};
    for (std::size_t j = triangle.size(); j-- > 0;) {
      const std::size_t rows = starts[j + 1] - starts[j] - 1;
      const Out column{lower.first + (starts[j] + 1) * lanes};
      const Vector root = lower[starts[j]];
      const std::uint32_t* meeting = triangle.meetings.data() + triangle.first_meetings[j];
      Vector diagonal = all(1);
      for (std::size_t a = 0; a < rows; ++a) {
        const Vector own = column[a];
        Vector total = hn::MulAdd(own, lower[*meeting++], a == 0 ? all(0) : sums[a]);
        for (std::size_t b = a + 1; b < rows; ++b) {
          const Vector shared = lower[*meeting++];
          total = hn::MulAdd(column[b], shared, total);
          sums.set(b, hn::MulAdd(own, shared, a == 0 ? all(0) : sums[b]));
        }
        diagonal = hn::MulAdd(own, total, diagonal);
        column.set(a, hn::Neg(hn::Mul(total, root)));
      }
      lower.set(starts[j], hn::Mul(diagonal, hn::Mul(root, root)));
    }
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
      Vector left = noise != nullptr ? hn::Add(In{centre + lane}[j], In{noise + lane}[j]) : In{centre + lane}[j];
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

// The tail is by formula 26.2.17 of Abramowitz and Stegun, which is good to 1e-7.
void add_cdfs(const Cell& means, const Cell& variances, const Cell& weights, std::span<const double> levels,
              const double* places, latent::CdfSums* sums) {
  static constexpr double series[] = {1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.319381530, 0};
  const auto total = [](Vector x) HWY_ATTR { return hn::GetLane(hn::SumOfLanes(tag, x)); };
  for (std::size_t lane = 0; lane < lanes; lane += vector_lanes) {
    const Vector weight = load(weights.data() + lane);
    const Vector per_sd = hn::Div(all(1), hn::Sqrt(load(variances.data() + lane)));
    for (std::size_t k = 0; k < levels.size(); ++k) {
      const Vector z = hn::Mul(hn::Sub(all(places[k]), load(means.data() + lane)), per_sd);
      const Vector density = hn::Mul(exp(hn::Mul(all(-0.5), hn::Mul(z, z))), all(0.3989422804014327));
      const Vector t = hn::Div(all(1), hn::MulAdd(all(0.2316419), hn::Abs(z), all(1)));
      const Vector tail = hn::Mul(density, polynomial(series, t));
      const Vector cdf = hn::IfThenElse(hn::Lt(z, all(0)), tail, hn::Sub(all(1), tail));
      const Vector excess = hn::Mul(weight, hn::Sub(cdf, all(levels[k])));
      sums[k].excess += total(excess);
      sums[k].squares += total(hn::Mul(excess, excess));
      sums[k].density += total(hn::Mul(weight, hn::Mul(density, per_sd)));
    }
  }
}

void weigh_rows(std::size_t rows, std::size_t width, const double* x, const double* matrix, double* out) {
  for (std::size_t column = 0; column < width; column += vector_lanes) {
    const auto add_row = [&](std::size_t i, Vector to)
                             HWY_ATTR { return hn::MulAdd(all(x[i]), load(matrix + i * width + column), to); };
    Vector a = all(0), b = a, c = a, d = a;
    std::size_t i = 0;
    for (; i + 4 <= rows; i += 4)
      a = add_row(i, a), b = add_row(i + 1, b), c = add_row(i + 2, c), d = add_row(i + 3, d);
    for (; i < rows; ++i) a = add_row(i, a);
    store(hn::Add(hn::Add(a, b), hn::Add(c, d)), out + column);
  }
}

void add_outer(std::size_t rows, std::size_t width, double scale, const double* x, double* matrix) {
  for (std::size_t column = 0; column < width; column += vector_lanes) {
    const Vector scaled = hn::Mul(all(scale), load(x + column));
    double* place = matrix + column;
    for (std::size_t i = 0; i < rows; ++i, place += width) store(hn::MulAdd(all(x[i]), scaled, load(place)), place);
  }
}

}  // namespace bmod::kernel::HWY_NAMESPACE::sparse
HWY_AFTER_NAMESPACE();

#include "runtime/infer/sample/latent/algebra/linear_factor-inl.hpp"
#include "runtime/infer/sample/latent/algebra/noise-inl.hpp"

namespace bmod::kernel::HWY_NAMESPACE::sparse {

[[maybe_unused]] constexpr latent::Algebra table{
    sums<true>,  sums<false>, add_terms,
    factorise,   invert,      solve_lower,
    to_effects,  to_noise,    kick_and_turn,
    sum_squares, copy_lanes,  fill_normal,
    redraw,      judge,       add_cdfs,
    weigh_rows,  add_outer,   {Linear<0>::table, Linear<1>::table, Linear<2>::table, Linear<3>::table}};

}  // namespace bmod::kernel::HWY_NAMESPACE::sparse

#if HWY_ONCE
namespace bmod::latent {

Cell where_finite(const Cell& values) {
  Cell flags = values;
  for (double& flag : flags) flag = std::isfinite(flag);
  return flags;
}

void load_rows(std::span<const double> rows, std::size_t width, double* cells) {
  for (std::size_t i = 0; i < width * lanes; ++i)
    cells[i] = rows[std::min(i % lanes * width, rows.size() - width) + i / lanes];
}

Algebra::Seeds draw_seeds(Rng& rng) {
  Algebra::Seeds seeds;
  for (std::uint64_t& seed : seeds) seed = rng.bits();
  return seeds;
}

void draw_normal_cells(std::size_t count, Rng& rng, double* cells) {
  constexpr std::size_t work_per_cell = 10;
  count_work(work_per_cell * count);
  algebra().fill_normal(count, draw_seeds(rng), cells);
}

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
