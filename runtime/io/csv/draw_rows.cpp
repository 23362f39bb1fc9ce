#include "runtime/io/csv/draw_rows.hpp"

#include <algorithm>
#include <cmath>

namespace bmod::csv {
namespace {

[[gnu::noinline]] char* write_in_full(char* at, double number) {
  return std::ranges::copy(spelling_of(number), at).out;
}

}  // namespace

DrawRows::DrawRows(std::span<const double> values, std::size_t width)
    : values_(values), precisions_(width), digits_(width), text_((width + 1) * Decimals::room, ' ') {
  constexpr std::size_t rows_looked_at = 32;
  for (std::size_t column = 0; column < width; ++column) {
    std::vector<double> gaps;
    for (std::size_t i = column + width; i < values.size() && gaps.size() < rows_looked_at; i += width) {
      if (const double gap = std::abs(values[i] - values[i - width]); gap > 0 && std::isfinite(gap))
        gaps.push_back(gap);
    }
    std::ranges::sort(gaps);
    const int decimals = gaps.empty() ? 0 : 9 - static_cast<int>(std::ceil(std::log10(gaps[gaps.size() / 2])));
    if (decimals > 0 && decimals < 19)
      precisions_[column] = {decimals, std::pow(10.0, 6 - decimals), std::pow(10.0, 15 - decimals)};
  }
}

[[gnu::flatten]] std::string_view DrawRows::text_of(std::size_t row) {
  const std::span<const double> numbers = values_.subspan(row * digits_.size(), digits_.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const auto& [decimals, least, most] = precisions_[i];
    const double size = std::abs(numbers[i]);
    const bool is_whole = size + 0x1p52 - 0x1p52 == size;
    if (is_whole || (size >= least && size < most)) {
      digits_[i].set(numbers[i], is_whole ? 0 : decimals);
    } else {
      digits_[i].clear();
    }
  }
  char* at = text_.data();
  for (const Decimals& digits : digits_) {
    at = digits ? digits.write(at) : write_in_full(at, numbers[&digits - digits_.data()]);
    *at++ = ',';
  }
  return {text_.data(), at};
}

}  // namespace bmod::csv
