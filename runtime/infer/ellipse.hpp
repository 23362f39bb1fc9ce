// A centre and a scatter matrix: the shape of a Normal or Student t approximation.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace bmod {

struct Ellipse {
  std::vector<double> centre;
  std::vector<double> factor;  // lower triangular F, row by row. The scatter is F F'.

  // The mean and covariance of rows, with weights that sum to 1 or none. Nothing if they lie in a plane.
  static std::optional<Ellipse> fit(std::span<const double> rows, std::size_t dimension,
                                    std::span<const double> weights = {});

  std::size_t dimension() const { return centre.size(); }
  double log_determinant() const;  // of F

  void place(std::span<const double> z, std::span<double> x) const;  // x = centre + F z
  // The inverse of `place`. Gives the squared length of z.
  double whiten(std::span<const double> x, std::span<double> z) const;
  double squared_distance(std::span<const double> x) const;
};

// Lower triangular, or empty where the matrix is not positive definite.
std::vector<double> cholesky_factor(std::vector<double> matrix, std::size_t n);

double dot(std::span<const double> a, std::span<const double> b);                // over the length of a
void add_scaled(std::span<double> to, double scale, std::span<const double> x);  // over the length of `to`

inline std::span<const double> row_of(std::span<const double> rows, std::size_t width, std::size_t i) {
  return rows.subspan(i * width, width);
}

inline void append_row(std::vector<double>& rows, std::span<const double> row) {
  rows.insert(rows.end(), row.begin(), row.end());
}

}  // namespace bmod
