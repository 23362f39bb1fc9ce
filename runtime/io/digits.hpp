// Numbers as text. A `place` is the power of ten of the last digit.
#pragma once

#include <array>
#include <optional>
#include <string>

namespace bmod {

// The shortest text that reads back as the same number, and not as a code.
std::string spelling_of(double number);

std::string in_decimals(double value, int place);  // 1200.50
std::string in_powers(double value, int place);    // 1.25e+09, without trailing zeros

// The same for the millions of numbers that draws have. Finding the digits of many before any is written lets the
// processor work on several at once.
class Decimals {
 public:
  static constexpr std::size_t room = 40;  // that `write` may use

  void set(double value, int decimals);
  void clear() { first_ = -1; }

  explicit operator bool() const { return first_ >= 0; }  // not with over fifteen digits, or what may be a tie
  char* write(char* at) const;                            // gives the end

 private:
  std::array<char, 32> digits_{};  // sixteen, and as many that may be copied with them
  int first_ = -1, decimals_ = 0;
  bool is_negative_ = false;
};

// The power of ten of the leading digit.
int magnitude_of(double x);

// `value` up to the first digit that its error unsettles, and otherwise to six significant digits: more if `spread`,
// the scale on which it is to be read, is too small to see in six. `digits` takes the place of both, but rounds no
// whole number.
std::string digits_that_hold(double value, double error = 0, double spread = 0, std::optional<int> digits = {});

// The same, with "± error" where the error is large enough to show.
std::string with_error(double value, double error, double spread = 0, std::optional<int> digits = {});

}  // namespace bmod
