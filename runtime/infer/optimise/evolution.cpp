// CMA-ES with the rank-mu update and cumulative step-size adaptation (Hansen, "The CMA evolution strategy: a
// tutorial").
#include "runtime/infer/optimise/evolution.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/pareto.hpp"
#include "runtime/infer/ellipse.hpp"

namespace bmod {
namespace {

class Strategy {
 public:
  explicit Strategy(const Summit& start)
      : d_(start.point.size()), shape_{start.point, diagonal_matrix(0.1 * Expr(start.scales))->values}, path_(d_) {
    const std::size_t parents = lanes * (2 + d_ / 4);
    for (std::size_t rank = 1; rank <= parents; ++rank) {
      weights_.push_back(std::log(std::log((static_cast<double>(parents) + 0.5) / static_cast<double>(rank))));
    }
    weights_ = normalised_weights(weights_);
  }

  // One generation. False when the better half are equal but for rounding.
  bool advance(const Surface& surface, Summit& best, Rng& rng) {
    const std::size_t count = 2 * weights_.size();
    std::vector<double> normals(count * d_), rows(count * d_);
    rng.fill_normal(normals);
    for (std::size_t k = 0; k < count; ++k) shape_.place(row_of(normals, d_, k), {&rows[k * d_], d_});
    const std::vector<double> heights = surface.heights(rows);
    Index order = consecutive(count);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t k) { return heights[k]; });
    const double top = heights[order[0]];
    if (top > best.height && top < infinity) {
      best.height = top;
      std::ranges::copy(row_of(rows, d_, order[0]), best.point.begin());
    }
    if (top == -infinity) {
      shape_.centre = best.point;
      for (double& entry : shape_.factor) entry /= 4;
      return true;
    }
    return top - heights[order[weights_.size()]] > rounding_in(top) && adapt(normals, order);
  }

 private:
  bool adapt(std::span<const double> normals, const Index& order) {
    const double d = static_cast<double>(d_), parents = effective_size(weights_);
    const double learning = std::min(0.5, 2 * parents / ((d + 2) * (d + 2) + parents)),
                 fading = (parents + 2) / (d + parents + 5);
    std::vector<double> mean(d_), scatter = diagonal_matrix(broadcast(1 - learning, d_))->values;
    for (std::size_t rank = 0; rank < weights_.size(); ++rank) {
      const std::span<const double> z = row_of(normals, d_, order[rank]);
      add_scaled(mean, weights_[rank], z);
      for (std::size_t i = 0; i < d_; ++i) add_scaled({&scatter[i * d_], d_}, learning * weights_[rank] * z[i], z);
    }
    shape_.place(mean, shape_.centre);
    for (std::size_t i = 0; i < d_; ++i)
      path_[i] = (1 - fading) * path_[i] + std::sqrt(fading * (2 - fading) * parents) * mean[i];
    const double growth =
        std::exp(std::min(0.5, fading / (1 + fading) * (std::sqrt(dot(path_, path_) / (d - 0.4)) - 1)));
    const std::vector<double> root = cholesky_factor(std::move(scatter), d_);
    if (root.empty()) return false;
    shape_.factor = (growth * matmul(Expr(shape_.factor), Expr(root), {d_, d_, d_}))->values;
    return true;
  }

  std::size_t d_;
  Ellipse shape_;
  std::vector<double> weights_, path_;
};

}  // namespace

void evolve(const Surface& surface, Summit& summit, Rng& rng) {
  Strategy strategy(summit);
  for (std::size_t generation = 0; generation < 150 + 100 * surface.dimension && strategy.advance(surface, summit, rng);
       ++generation) {
  }
}

}  // namespace bmod
