// The routines of LinearAlgebra. cells.cpp includes this once for each instruction set.

HWY_BEFORE_NAMESPACE();
namespace bmod::kernel::HWY_NAMESPACE::sparse {

// An Expansion at one vector's worth of the lanes.
template <std::size_t d>
struct Expanded {
  HWY_INLINE Expanded(const latent::Expansion& expansion, const double* cells)
      : entries(expansion.entries.data()), centres(expansion.centres.data()) {
    for (std::size_t k = 0; k < d; ++k) shifts[k] = load(cells + k * lanes);
  }

  HWY_INLINE Vector plus_changes(Vector total, const double* terms) const {
#pragma GCC unroll 4
    for (std::size_t k = 0; k < d; ++k) total = hn::MulAdd(all(terms[k + 1]), shifts[k], total);
    return total;
  }
  HWY_INLINE Vector centre(std::size_t j) const {
    return plus_changes(all(centres[j * (d + 1)]), &centres[j * (d + 1)]);
  }
  HWY_INLINE Vector slope(std::size_t k) const {
    return plus_changes(all(entries[k * (d + 1)]), &entries[k * (d + 1)]);
  }
  // 1 + x + x² / 2 stands in for exp(x), and is positive too.
  HWY_INLINE Vector stretch(std::size_t k) const {
    const Vector x = plus_changes(all(0), &entries[k * (d + 1)]);
    return hn::MulAdd(x, hn::MulAdd(x, all(0.5), all(1)), all(1));
  }
  HWY_INLINE Vector sd(std::size_t k) const { return hn::Mul(all(entries[k * (d + 1)]), stretch(k)); }

  const double *entries, *centres;
  Vector shifts[d + 1];
};

template <std::size_t d>
struct Linear {
  static void log_stretch(const Triangle& triangle, const latent::Expansion& expansion, const double* shifts,
                          Cell& total) {
    constexpr std::size_t columns_a_log = 32;
    const std::uint32_t* const starts = triangle.columns.starts.data();
    for (std::size_t lane = 0, count = triangle.size(); lane < lanes; lane += vector_lanes) {
      const Expanded<d> at(expansion, shifts + lane);
      Vector logs = all(0);
      for (std::size_t j = 0; j < count;) {
        Vector product = all(1);
        for (const std::size_t end = std::min(j + columns_a_log, count); j < end; ++j)
          product = hn::Mul(product, at.stretch(starts[j]));
        logs = hn::Add(logs, log(product));
      }
      store(logs, total.data() + lane);
    }
  }

  static void to_effects(const Triangle& triangle, const latent::Expansion& expansion, const double* shifts,
                         const double* noise, double* effects) {
    const std::uint32_t *const starts = triangle.columns.starts.data(), *const rows = triangle.columns.places.data();
    for (std::size_t lane = 0; lane < lanes; lane += vector_lanes) {
      const Expanded<d> at(expansion, shifts + lane);
      const Out solved{effects + lane};
      for (std::size_t j = triangle.size(); j-- > 0;) {
        const std::size_t first = starts[j];
        // Two sums, so that neither waits for the other.
        Vector left = hn::MulAdd(at.sd(first), In{noise + lane}[j], at.centre(j)), other = all(0);
        std::size_t k = starts[j + 1] - 1;
        for (; k > first + 1; k -= 2) {
          other = hn::MulAdd(at.slope(k), solved[rows[k]], other);
          left = hn::NegMulAdd(at.slope(k - 1), solved[rows[k - 1]], left);
        }
        if (k > first) other = hn::MulAdd(at.slope(k), solved[rows[k]], other);
        solved.set(rows[first], hn::Sub(left, other));
      }
    }
  }

  static void to_noise(const Triangle& triangle, const latent::Expansion& expansion, const double* shifts,
                       const double* effects, double* noise) {
    const std::uint32_t *const starts = triangle.columns.starts.data(), *const rows = triangle.columns.places.data();
    for (std::size_t lane = 0, count = triangle.size(); lane < lanes; lane += vector_lanes) {
      const Expanded<d> at(expansion, shifts + lane);
      const In given{effects + lane};
      for (std::size_t j = 0; j < count; ++j) {
        const std::size_t first = starts[j], end = starts[j + 1];
        Vector total = hn::Sub(given[rows[first]], at.centre(j));
        for (std::size_t k = first + 1; k < end; ++k) total = hn::MulAdd(at.slope(k), given[rows[k]], total);
        Out{noise + lane}.set(j, hn::Div(total, at.sd(first)));
      }
    }
  }

  static void solve_lower(const Triangle& triangle, const latent::Expansion& expansion, const double* shifts,
                          double* pulls, double* noise) {
    const std::uint32_t *const starts = triangle.columns.starts.data(), *const rows = triangle.columns.places.data();
    for (std::size_t lane = 0, count = triangle.size(); lane < lanes; lane += vector_lanes) {
      const Expanded<d> at(expansion, shifts + lane);
      const Out left{pulls + lane};
      for (std::size_t j = 0; j < count; ++j) {
        const std::size_t first = starts[j], end = starts[j + 1];
        const Vector own = left[rows[first]];
        Out{noise + lane}.set(j, hn::Mul(own, at.sd(first)));
        for (std::size_t k = first + 1; k < end; ++k) left.set(rows[k], hn::NegMulAdd(at.slope(k), own, left[rows[k]]));
      }
    }
  }

  static constexpr latent::LinearAlgebra table{log_stretch, to_effects, to_noise, solve_lower};
};

}  // namespace bmod::kernel::HWY_NAMESPACE::sparse
HWY_AFTER_NAMESPACE();
