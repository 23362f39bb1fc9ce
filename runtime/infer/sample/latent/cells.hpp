// Sparse algebra on cells. A cell is one number at eight points, as in the kernel, so all chains share each pass.
#pragma once

#include <array>
#include <boost/align/aligned_allocator.hpp>

#include "runtime/kernel/program.hpp"

namespace bmod::latent {

using Cells = std::vector<double, boost::alignment::aligned_allocator<double, lanes * sizeof(double)>>;

struct alignas(lanes * sizeof(double)) Cell : std::array<double, lanes> {};

constexpr Cell in_all_lanes(double value) {
  Cell cell{};
  cell.fill(value);
  return cell;
}

// List i is the places from starts[i] up to starts[i + 1].
struct Lists {
  Index starts{0}, places;

  std::size_t size() const { return starts.size() - 1; }
};

// The pattern of a Cholesky factor L over some of the effects. Its entries are stored column by column, and each column
// starts with the reciprocal of its diagonal.
struct Triangle {
  Lists columns;   // the effect of each entry's row
  Lists rows;      // the entries left of the diagonal
  Index row_ends;  // for each of those, where its column ends

  std::size_t size() const { return columns.size(); }
  std::size_t entries() const { return columns.places.size(); }
  std::uint32_t effect(std::size_t column) const { return columns.places[columns.starts[column]]; }
};

struct Pivots {
  Cell log_determinant;  // of L
  Cell least_share;      // of a diagonal entry that elimination left: rounding has eaten a pivot if it is tiny
};

// Noise has a cell for each column of a triangle. Effects, pulls and work have one for each effect of the model.
struct Algebra {
  // out[i] is the sum, over list i, of weights[k] * in[places[k]]. The first takes plain numbers as weights.
  void (*weighted_sums)(const Lists& lists, const double* weights, const double* in, double* out);
  void (*product_sums)(const Lists& lists, const double* weights, const double* in, double* out);

  void (*factorise)(const Triangle& triangle, double* entries, double* work, Pivots& pivots);  // in place
  // noise = L⁻¹ pulls, which are used up.
  void (*solve_lower)(const Triangle& triangle, const double* entries, double* pulls, double* noise);
  // Lᵀ effects = centre + noise, solved for the effects and for the noise.
  void (*to_effects)(const Triangle& triangle, const double* entries, const double* centre, const double* noise,
                     double* effects);
  void (*to_noise)(const Triangle& triangle, const double* entries, const double* centre, const double* effects,
                   double* noise);

  // momentum += kick * (slope + noise), and then the pair turns through an angle.
  void (*kick_and_turn)(std::size_t count, const Cell& kick, const Cell& cosine, const Cell& sine, const double* slope,
                        double* noise, double* momentum);
  void (*sum_squares)(std::size_t count, const double* cells, Cell& total);
  void (*copy_lanes)(std::size_t count, const Cell& is_copied, const double* from, double* to);
};

const Algebra& algebra();  // for the kernel's instruction set

}  // namespace bmod::latent
