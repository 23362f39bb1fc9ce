#include "runtime/io/csv/draw_rows.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "runtime/io/digits.hpp"

namespace bmod::csv {
namespace {

constexpr int all_digits = 16;
constexpr std::size_t numbers_in_block = 128, room_for_a_number = 40;

// Splits each group of digits in two.
template <unsigned base, typename Group, typename Half>
void halve(const std::vector<Group>& groups, std::vector<Half>& halves, Half offset = 0) {
  const std::size_t count = groups.size();
  halves.resize(2 * count);
  const Group* __restrict from = groups.data();
  Half* __restrict to = halves.data();
  for (std::size_t i = 0; i < count; ++i) {
    to[2 * i] = static_cast<Half>(offset + from[i] / base);
    to[2 * i + 1] = static_cast<Half>(offset + from[i] % base);
  }
}

int leading_zeros(const char* digits) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t zeros = 0x3030'3030'3030'3030;
  std::uint64_t halves[2];
  std::memcpy(halves, digits, sizeof halves);
  const int front = std::countr_zero(halves[0] ^ zeros);
  return (front + front / 64 * std::countr_zero(halves[1] ^ zeros)) / 8;
}

[[gnu::noinline]] char* write_in_full(char* at, double number) {
  return std::ranges::copy(spelling_of(number), at).out;
}

}  // namespace

DrawRows::DrawRows(std::string_view opening, std::vector<Table> tables)
    : opening_(opening), tables_(std::move(tables)) {
  for (const Table& table : tables_) {
    for (std::size_t column = 0; column < table.width; ++column) decimals_.push_back(decimals_for(table, column));
  }
  width_ = decimals_.size();
  while (decimals_.size() + width_ <= numbers_in_block) {
    for (std::size_t column = 0; column < width_; ++column) decimals_.push_back(decimals_[column]);
  }
  for (const int decimals : decimals_) scales_.push_back(decimals > 0 ? std::pow(10.0, decimals) : 0);
}

int DrawRows::decimals_for(const Table& table, std::size_t column) {
  constexpr std::size_t rows_looked_at = 32;
  const auto [values, width] = table;
  std::vector<double> gaps;
  for (std::size_t i = column + width; i < values.size() && gaps.size() < rows_looked_at; i += width) {
    if (const double gap = std::abs(values[i] - values[i - width]); gap > 0 && std::isfinite(gap)) gaps.push_back(gap);
  }
  std::ranges::sort(gaps);
  const int decimals = gaps.empty() ? 0 : 9 - static_cast<int>(std::ceil(std::log10(gaps[gaps.size() / 2])));
  return decimals > 0 && decimals < 19 ? decimals : 0;
}

// To whole numbers of their last places, below 10^15; or to -1 if they are to be written in full.
void DrawRows::round_numbers() {
  const auto nearest_whole = [](double x) { return x + 0x1p52 - 0x1p52; };
  const std::size_t count = numbers_.size();
  rounded_.resize(count);
  const double* __restrict numbers = numbers_.data(), * __restrict scales = scales_.data();
  double* __restrict rounded = rounded_.data();
  for (std::size_t i = 0; i < count; ++i) {
    const double size = std::abs(numbers[i]), scaled = size * scales[i], whole = nearest_whole(scaled);
    const double unless_tied = std::abs(whole - scaled) != 0.5 ? whole : -1,
                 of_enough = scaled >= 1e6 ? unless_tied : -1;
    const double found = nearest_whole(size) == size ? size : of_enough;
    rounded[i] = found < 1e15 ? found : -1;
  }
}

void DrawRows::find_digits() {
  const std::size_t count = rounded_.size();
  eights_.resize(2 * count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto front = static_cast<std::int32_t>((rounded_[i] + 0.5) * 1e-8);
    eights_[2 * i] = front;
    eights_[2 * i + 1] = static_cast<std::int32_t>(rounded_[i] - front * 1e8);
  }
  halve<10'000>(eights_, fours_);
  halve<100>(fours_, twos_);
  halve<10>(twos_, digits_, '0');
  digits_.resize(digits_.size() + all_digits);  // each copy takes sixteen
}

// All is read before anything is written: in a virtual machine a load may wait until every store has its address.
char* DrawRows::write_number(std::size_t i, char* at) const {
  const double number = numbers_[i], rounded = rounded_[i];
  if (rounded < 0) return write_in_full(at, number);
  const char* const digits = &digits_[i * all_digits];
  const int point = all_digits - (rounded == std::abs(number) ? 0 : decimals_[i]);
  const int first = std::min(leading_zeros(digits), point - 1);
  char* const start = at + (number < 0 ? 1 : 0);
  if (point < 1) return *at = '-', std::copy_n(digits, all_digits, std::copy_n("0.00", 2 - point, start));
  char whole[all_digits], fraction[all_digits];
  std::memcpy(whole, digits + first, all_digits);
  std::memcpy(fraction, digits + point, all_digits);
  char* const dot = start + (point - first);
  *at = '-';
  std::memcpy(start, whole, all_digits);
  *dot = '.';
  std::memcpy(dot + 1, fraction, all_digits);
  return point == all_digits ? dot : dot + 1 + all_digits - point;
}

[[gnu::flatten]] void DrawRows::append_lines(std::span<const std::size_t> rows, std::string& text) {
  const std::size_t width = width_, block = decimals_.size() / width;
  lines_.resize(block * (opening_.size() + (width + 1) * room_for_a_number));
  for (std::size_t done = 0; done < rows.size(); done += block) {
    const std::span<const std::size_t> some = rows.subspan(done, std::min(block, rows.size() - done));
    numbers_.resize(some.size() * width);
    for (double* next = numbers_.data(); const std::size_t row : some) {
      for (const Table& table : tables_) next = std::copy_n(&table.values[row * table.width], table.width, next);
    }
    round_numbers();
    find_digits();
    char* at = lines_.data();
    for (std::size_t i = 0; i < numbers_.size(); at[-1] = '\n') {
      at = std::ranges::copy(opening_, at).out;
      for (const std::size_t end = i + width; i < end; *at++ = ',') at = write_number(i++, at);
    }
    text.append(lines_.data(), at - lines_.data());
  }
}

}  // namespace bmod::csv
