#include <catch2/catch.hpp>
#include <cmath>

#include "runtime/infer/sample/shrinkage/rows.hpp"

using namespace bmod;

TEST_CASE("Pólya-Gamma draws have the Laplace transform of their distribution") {
  const double tilt = GENERATE(0.0, 1.0, -3.0, 3.3, 12.0, 200.0), count = GENERATE(1.0, 3.0);
  const double t = GENERATE(1.0, 20.0);
  constexpr int draws = 20'000;
  Rng rng(7);
  double total = 0, squares = 0;
  for (int k = 0; k < draws; ++k) {
    const double term = std::exp(-t * shrinkage::draw_polya_gamma(rng, count, tilt));
    total += term / draws;
    squares += term * term / draws;
  }
  const double expected = std::pow(std::cosh(tilt / 2) / std::cosh(std::sqrt(tilt * tilt / 4 + t / 2)), count);
  CHECK(std::abs(total - expected) < 4 * std::sqrt((squares - total * total) / draws));
}
