#include "runtime/infer/sample/proposal.hpp"

#include <array>
#include <catch2/catch.hpp>
#include <cmath>
#include <numbers>

#include "lang/base/run.hpp"
#include "lang/graph/curvature.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/sample/expansion.hpp"

using namespace bmod;

namespace {

Ellipse unit_ball(std::size_t dimension) {
  Ellipse ball{std::vector<double>(dimension), std::vector<double>(dimension * dimension)};
  for (std::size_t i = 0; i < dimension; ++i) ball.factor[i * dimension + i] = 1;
  return ball;
}

// x is standard Normal, and y is Normal round (x^2 - 1) / 3, with the sd exp(x / 4). So the mass is 2 pi.
Surface banana() {
  return {2, [](std::span<const double> rows) {
            std::vector<double> heights;
            for (std::size_t i = 0; i < rows.size(); i += 2) {
              const double x = rows[i], score = (rows[i + 1] - (x * x - 1) / 3) / std::exp(x / 4);
              heights.push_back(-x * x / 2 - x / 4 - score * score / 2);
            }
            return heights;
          }};
}

WeightedDraws drawn_from(const Proposal& proposal, std::size_t count, Rng& rng) {
  WeightedDraws draws;
  draws.grow(count, proposal, banana(), rng, [] { return false; });
  return draws;
}

// A standard Normal, and what counts of about `size` add to it beyond the second order. Each has three axes in its log
// rate.
class Counts {
 public:
  Counts(std::size_t dimension, double size) : dimension_(dimension), size_(size) {}

  std::size_t heights_taken = 0;

  double height(std::span<const double> z, std::span<double> gradient = {}) const {
    double total = -dot(z, z) / 2;
    for (std::size_t i = 0; i < gradient.size(); ++i) gradient[i] = -z[i];
    for (std::size_t i = 0; i < dimension_; ++i) {
      const std::array axes{i, (i + 1) % dimension_, (i + 3) % dimension_};
      const double step = (z[axes[0]] + z[axes[1]] + z[axes[2]]) / std::sqrt(3 * size_);
      total -= size_ * (std::expm1(step) - step - step * step / 2);
      for (const std::size_t k : axes) {
        if (!gradient.empty()) gradient[k] -= size_ * (std::expm1(step) - step) / std::sqrt(3 * size_);
      }
    }
    return total;
  }

  Surface surface() {
    const auto heights = [this](std::span<const double> rows) {
      std::vector<double> found;
      for (std::size_t row = 0; row * dimension_ < rows.size(); ++row, ++heights_taken)
        found.push_back(height(row_of(rows, dimension_, row)));
      count_work(1'000'000 * found.size());
      return found;
    };
    const auto slopes = [this](std::span<const double> rows) {
      std::vector<double> found, gradient(dimension_);
      for (std::size_t row = 0; row * dimension_ < rows.size(); ++row) {
        found.push_back(height(row_of(rows, dimension_, row), gradient));
        append_row(found, gradient);
      }
      return found;
    };
    return {dimension_, heights, slopes};
  }

 private:
  std::size_t dimension_;
  double size_;
};

}  // namespace

TEST_CASE("A warped proposal follows a curved posterior, and keeps a true density") {
  Rng rng(GENERATE(1, 2, 3));
  Proposal plain({unit_ball(2)}, std::array{1.0}, {20, 0.05}), warped = plain;
  const WeightedDraws pilot = drawn_from(plain, 1000, rng);
  REQUIRE(warped.warp_to(pilot));
  const WeightedDraws draws = drawn_from(warped, 20'000, rng);
  CHECK(drawn_from(plain, 20'000, rng).efficiency() < 0.8);
  CHECK(draws.efficiency() > 0.9);
  const Estimates evidence = draws.log_evidence();
  CHECK(evidence.values[0] == Approx(std::log(2 * std::numbers::pi)).margin(4 * evidence.errors[0]));
}

TEST_CASE("A cubic stands in for a log density only as far as it is true") {
  const std::size_t dimension = GENERATE(1, 4, 7, 12), batch = 256, batches = 16;
  const double size = GENERATE(30, 1e3, 1e5);
  CAPTURE(dimension, size);
  Counts counts(dimension, size);
  Expansion expansion(counts.surface(), unit_ball(dimension), 0);
  Rng rng(1);
  std::vector<double> rows(batch * dimension);
  double squares = 0;
  for (std::size_t k = 0; k < batches; ++k) {
    rng.fill_normal(rows);
    const std::vector<double> heights = expansion.heights(rows);
    for (std::size_t row = 0; row < batch; ++row)
      squares += std::pow(heights[row] - counts.height(row_of(rows, dimension, row)), 2);
  }
  CHECK(std::sqrt(squares) < 0.25);  // so their root mean square is a quarter of the Monte Carlo error
  if (size == 1e5) CHECK(counts.heights_taken < batch * batches / 8);
}

TEST_CASE("Concavity is claimed only where it holds") {
  const Expr b = Expr::unknown(1, 2), x(std::vector<double>{1, -2}), y(std::vector<double>{0, 3});
  CHECK(is_concave(sum(y * (x * b) - exp(x * b)) - sum(square(b - 1)) / 8));
  CHECK(is_concave(-softplus(sum(x * b)) - square(exp(b))));
  CHECK_FALSE(is_concave(sum(x * exp(b))));
  CHECK_FALSE(is_concave(-square(exp(b) - 2)));
  CHECK_FALSE(is_concave(-log1p(square(b))));
  CHECK_FALSE(is_concave(logaddexp(-square(b), -square(1000 * b))));
  CHECK_FALSE(is_concave(-exp(-square(b))));
  CHECK_FALSE(is_concave(-square(element(b, 0) * element(b, 1) - 1)));
}
