// Numbers as text. A `place` is the power of ten of the last digit.
#pragma once

#include <optional>
#include <string>

namespace bmod {

// The shortest text that reads back as the same number, and not as a code.
std::string spelling_of(double number);

std::string in_decimals(double value, int place);  // 1200.50
std::string in_powers(double value, int place);    // 1.25e+09, without trailing zeros

// The power of ten of the leading digit.
int magnitude_of(double x);

// `value` up to the first digit that its error unsettles, and otherwise to six significant digits: more if `spread`,
// the scale on which it is to be read, is too small to see in six. `digits` takes the place of both, but rounds no
// whole number.
std::string digits_that_hold(double value, double error = 0, double spread = 0, std::optional<int> digits = {});

// The same, with "± error" where the error is large enough to show.
std::string with_error(double value, double error, double spread = 0, std::optional<int> digits = {});

}  // namespace bmod
