// Showing only the digits that hold.
#pragma once

#include <string>

namespace bmod::cli {

// `value` up to the first digit that its error unsettles, and otherwise to six significant digits: more if `spread`,
// the scale on which it is to be read, is too small to see in six.
std::string digits_that_hold(double value, double error = 0, double spread = 0);

// The same, with "± error" where the error is large enough to show.
std::string with_error(double value, double error, double spread = 0);

}  // namespace bmod::cli
