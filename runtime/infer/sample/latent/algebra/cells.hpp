// Sparse algebra on cells. A cell is one number at eight points, as in the kernel, so all chains share each pass.
#pragma once

#include <array>
#include <boost/align/aligned_allocator.hpp>

#include "runtime/kernel/program.hpp"
#include "stdlib/random.hpp"

namespace bmod::latent {

using Cells = std::vector<double, boost::alignment::aligned_allocator<double, lanes * sizeof(double)>>;

struct alignas(lanes * sizeof(double)) Cell : std::array<double, lanes> {};

constexpr Cell in_all_lanes(double value) {
  Cell cell{};
  cell.fill(value);
  return cell;
}

Cell where_finite(const Cell& values);

// Up to a row for each lane. Spare lanes repeat the last.
void load_rows(std::span<const double> rows, std::size_t width, double* cells);
void draw_normal_cells(std::size_t count, Rng& rng, double* cells);

// List i is the places from starts[i] up to starts[i + 1].
struct Lists {
  Index starts{0}, places;

  std::size_t size() const { return starts.size() - 1; }
  std::span<const std::uint32_t> operator[](std::size_t i) const {
    return {places.data() + starts[i], starts[i + 1] - starts[i]};
  }
};

// The pattern of a Cholesky factor L over some of the effects. Its entries are stored column by column, and each column
// starts with the reciprocal of its diagonal.
struct Triangle {
  static constexpr std::size_t panel = 4;

  Lists columns;  // the effect of each entry's row
  // For each pair of a column's entries below the diagonal, in order, the entry where their rows meet. Columns that end
  // alike share these.
  Index meetings, first_meetings;
  // Whether the rows of the last of `panel` columns from here end them all, so that one pass serves for their meetings.
  std::vector<std::uint8_t> opens_panel;

  std::size_t size() const { return columns.size(); }
  std::size_t entries() const { return columns.places.size(); }
  std::uint32_t effect(std::size_t column) const { return columns.places[columns.starts[column]]; }
  Index positions(std::size_t effects) const;  // the column of each effect, or `nowhere`; and that for one more
  std::optional<std::uint32_t> entry_of(const Index& positions, std::uint32_t effect, std::uint32_t other) const;
};
constexpr std::uint32_t nowhere = ~0U;

// Sum i has the terms from starts[i] up to starts[i + 1]. Each is a number times two cells.
struct Terms {
  struct Term {
    std::uint32_t place, atom;
    double number;
  };
  Index starts{0};
  std::vector<Term> terms;
};

// Over the components of a mixture, at one place: their weighted cdfs less a level, the squares of those, and
// densities.
struct CdfSums {
  double excess = 0, squares = 0, density = 0;
};

struct Pivots {
  Cell log_determinant;  // of L
  Cell least_share;      // of a diagonal entry that elimination left: rounding has eaten a pivot if it is tiny
};

// An effect is centre + sd * noise, less a slope times each later one in its column. Each of those numbers is followed
// by its change with each shift of the scales; for an sd that is the change of its log.
struct Expansion {
  std::vector<double> entries, centres;
};

// Shifts are a cell for each scale.
struct LinearAlgebra {
  using Map = void (*)(const Triangle& triangle, const Expansion& expansion, const double* shifts, const double* from,
                       double* to);
  void (*log_stretch)(const Triangle& triangle, const Expansion& expansion, const double* shifts, Cell& total);
  Map to_effects, to_noise;
  void (*solve_lower)(const Triangle& triangle, const Expansion& expansion, const double* shifts, double* pulls,
                      double* noise);
};
constexpr std::size_t most_linear_scales = (lanes - 1) / 2;

// Units that share no row. For each, the columns whose noise is drawn afresh, and the effects that move with them.
struct Tier {
  Lists redrawn, moved;
};

// The noise is already the new one, and `former` holds what was redrawn. Shares are of the log density, by effect.
struct TierTrial {
  double *noise, *effects, *shares;
  const double *former, *new_effects, *new_shares;
};

// Noise has a cell for each column of a triangle. Effects, pulls and work have one for each effect of the model.
struct Algebra {
  // out[i] is the sum, over list i, of weights[k] * in[places[k]]. The first takes plain numbers as weights.
  void (*weighted_sums)(const Lists& lists, const double* weights, const double* in, double* out);
  void (*product_sums)(const Lists& lists, const double* weights, const double* in, double* out);

  void (*add_terms)(const Terms& sums, std::size_t first, std::size_t count, const double* in, const double* atoms,
                    Cell* out);

  // In place, and with centre = L⁻¹ pulls, which are used up.
  void (*factorise)(const Triangle& triangle, double* entries, double* pulls, double* centre, Pivots& pivots);
  // Turns a factor into the inverse of its matrix, at the same entries, by Takahashi's recursion.
  void (*invert)(const Triangle& triangle, double* entries, double* work);
  // noise = L⁻¹ pulls, which are used up.
  void (*solve_lower)(const Triangle& triangle, const double* entries, double* pulls, double* noise);
  // Lᵀ effects = centre + noise, solved for the effects and for the noise. The first takes null as no noise.
  void (*to_effects)(const Triangle& triangle, const double* entries, const double* centre, const double* noise,
                     double* effects);
  void (*to_noise)(const Triangle& triangle, const double* entries, const double* centre, const double* effects,
                   double* noise);

  // momentum += kick * (slope + noise), and then the pair turns through an angle.
  void (*kick_and_turn)(std::size_t count, const Cell& kick, const Cell& cosine, const Cell& sine, const double* slope,
                        double* noise, double* momentum);
  void (*sum_squares)(std::size_t count, const double* cells, Cell& total);
  void (*copy_lanes)(std::size_t count, const Cell& is_copied, const double* from, double* to);

  using Seeds = std::array<std::uint64_t, 4 * lanes>;
  void (*fill_normal)(std::size_t count, const Seeds& seeds, double* cells);
  void (*redraw)(const Tier& tier, const Seeds& seeds, double* noise, double* former);
  // Takes or undoes each unit's move. Gives the share taken, and what the log density has gained.
  double (*judge)(const Tier& tier, const Seeds& seeds, const TierTrial& trial, Cell& gains);
  // A mixture has a Normal component in each lane, and a place and sums for each level.
  void (*add_cdfs)(const Cell& means, const Cell& variances, const Cell& weights, std::span<const double> levels,
                   const double* places, CdfSums* sums);

  // For one point's square matrix, whose rows are padded to `width`, a multiple of the lanes: out = xᵀ matrix, and
  // matrix += scale x xᵀ with x padded too.
  void (*weigh_rows)(std::size_t rows, std::size_t width, const double* x, const double* matrix, double* out);
  void (*add_outer)(std::size_t rows, std::size_t width, double scale, const double* x, double* matrix);

  std::array<LinearAlgebra, most_linear_scales + 1> linear;  // by the number of scales
};

Algebra::Seeds draw_seeds(Rng& rng);

const Algebra& algebra();  // for the kernel's instruction set

}  // namespace bmod::latent
