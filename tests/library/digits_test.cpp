#include "runtime/io/digits.hpp"

#include <array>
#include <catch2/catch.hpp>
#include <cmath>
#include <cstdio>
#include <random>

using namespace bmod;

TEST_CASE("numbers are rounded as printf rounds them, and spelt so that they read back") {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    // Few digits make ties and near ties common.
    const double digits = static_cast<double>(random() % (trial % 2 == 0 ? 1000 : 1ULL << 52) + 1);
    const double value = (trial % 3 == 0 ? -digits : digits) / std::pow(10.0, random() % 20);
    const int decimals = static_cast<int>(random() % 22);
    std::array<char, 64> expected{};
    std::snprintf(expected.data(), expected.size(), "%.*f", decimals, value);
    REQUIRE(in_decimals(value, -decimals) == expected.data());
    REQUIRE(std::stod(spelling_of(value)) == value);
  }
  CHECK(in_decimals(12345, 2) == "12300");
  CHECK(in_powers(1.254e9, 7) == "1.25e+09");
  CHECK(spelling_of(-0.0) == "0");
}
