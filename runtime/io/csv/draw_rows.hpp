// Rows of draws as text. Each column keeps nine digits of the gaps between its draws: writing all seventeen would take
// longer than drawing them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/io/digits.hpp"

namespace bmod::csv {

class DrawRows {
 public:
  DrawRows(std::span<const double> values, std::size_t width);

  // Each number is followed by a comma. The text lasts until the next call.
  std::string_view text_of(std::size_t row);

 private:
  // Numbers of a size from `least` to `most` are rounded. Others would keep under seven digits, or over fifteen.
  struct Precision {
    int decimals = 0;
    double least = 0, most = 0;
  };

  std::span<const double> values_;
  std::vector<Precision> precisions_;
  std::vector<Decimals> digits_;
  std::string text_;
};

}  // namespace bmod::csv
