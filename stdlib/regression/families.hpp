// The families of a regression's response, and their links. Each is a row, whose texts go into the script.
#pragma once

#include <string>
#include <string_view>

namespace bmod::regression {

struct Link {
  std::string_view name;
  std::string_view inverse;  // of `eta`
  double (*of)(double mean);
};

struct ResponseFamily {
  enum class Values : std::uint8_t { real, logged, positive, count, share, binary, successes, ordered, unordered };
  std::string_view name;
  Values values;
  std::string_view links;                         // between blanks, the default first
  std::string_view distribution;                  // of `mu`, which is the inverse link of `eta`
  std::string_view by_default_link = {};          // the same from `eta`, where that keeps more digits
  std::string_view scale = {}, scale_prior = {};  // without a prior, it is in the units of the response
  std::string_view mean = "mu";
  bool is_zero_inflated = false;
};

ResponseFamily family_named(const std::string& name);
const Link& link_named(std::string_view name, const ResponseFamily& family);  // the default, if the name is empty

}  // namespace bmod::regression
