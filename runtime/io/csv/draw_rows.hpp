// Rows of draws as text. Each column keeps nine digits of the gaps between its draws: writing all seventeen would take
// longer than drawing them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace bmod::csv {

class DrawRows {
 public:
  struct Table {
    std::span<const double> values;
    std::size_t width;
  };

  // A line is `opening`, and then one row of each table.
  DrawRows(std::string_view opening, std::vector<Table> tables);

  void append_lines(std::span<const std::size_t> rows, std::string& text);

 private:
  static int decimals_for(const Table& table, std::size_t column);
  void round_numbers();
  void find_digits();
  char* write_number(std::size_t i, char* at) const;

  std::string opening_;
  std::vector<Table> tables_;
  std::size_t width_;

  // A block of rows goes through each stage together. Alone, a number is one long chain of multiplications.
  std::vector<int> decimals_;
  std::vector<double> scales_, numbers_, rounded_;
  std::vector<std::uint32_t> eights_;
  std::vector<std::uint16_t> fours_;
  std::vector<std::uint8_t> twos_;
  std::vector<char> digits_, lines_;
};

}  // namespace bmod::csv
