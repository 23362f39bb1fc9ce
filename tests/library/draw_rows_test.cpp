#include "runtime/io/csv/draw_rows.hpp"

#include <array>
#include <catch2/catch.hpp>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>
#include <sstream>

using namespace bmod;

namespace {

std::vector<std::string> cells_in(const std::string& text) {
  std::vector<std::string> cells;
  std::istringstream lines(text);
  for (std::string line, cell; std::getline(lines, line);) {
    for (std::istringstream rest(line); std::getline(rest, cell, ',');) cells.push_back(cell);
  }
  return cells;
}

}  // namespace

TEST_CASE("draws are rounded as printf rounds them, to a tiny share of their spread") {
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  for (const std::size_t width : {1, 3, 50, 200}) {
    constexpr std::size_t count = 150;
    std::vector<double> spreads(width), values(count * width);
    for (std::size_t column = 0; column < width; ++column) {
      spreads[column] = std::pow(10.0, static_cast<double>(random() % 28) - 14);
      const double centre = spreads[column] * std::array{0.0, -3.0, 1e4, 1e8}[random() % 4];
      for (std::size_t row = 0; row < count; ++row)
        values[row * width + column] = centre + spreads[column] * normal(random);
    }
    std::vector<std::size_t> rows(count);
    std::iota(rows.begin(), rows.end(), 0);
    std::string text;
    csv::DrawRows("", {{values, width}}).append_lines(rows, text);
    const std::vector<std::string> cells = cells_in(text);
    REQUIRE(cells.size() == values.size());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (std::stod(cells[i]) == values[i]) continue;
      REQUIRE(std::abs(std::stod(cells[i]) - values[i]) < 2e-8 * spreads[i % width]);
      std::array<char, 64> expected{};
      const auto decimals = static_cast<int>(cells[i].size() - cells[i].find('.') - 1);
      std::snprintf(expected.data(), expected.size(), "%.*f", decimals, values[i]);
      REQUIRE(cells[i] == expected.data());
    }
  }
}

TEST_CASE("a line of draws has its opening and a row of each table, with whole numbers bare") {
  const std::vector<double> first{0, -12, 999'999'999'999'999, -0.0}, second{INFINITY, NAN};
  std::string text;
  csv::DrawRows("7,", {{first, 2}, {second, 1}}).append_lines(std::array<std::size_t, 2>{1, 0}, text);
  CHECK(text == "7,999999999999999,0,nan\n7,0,-12,inf\n");
}
