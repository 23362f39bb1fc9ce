#include "runtime/render/plot/labels.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/io/digits.hpp"
#include "runtime/render/terminal.hpp"

namespace bmod {
namespace {

// The multiples of digit * 10^power in the scale, all with the decimals that the step needs.
std::vector<Tick> multiples(const Scale& scale, int digit, int power) {
  const double step = digit * std::pow(10.0, power), largest = std::max(std::abs(scale.low), std::abs(scale.high));
  const double first = std::ceil(scale.low / step - 1e-9), last = std::floor(scale.high / step + 1e-9);
  const int magnitude = magnitude_of(largest);
  const bool is_plain =
      (magnitude >= -4 && magnitude < 7) || (magnitude > 0 && magnitude - power > 4 && magnitude < 15);
  std::vector<Tick> ticks;
  for (int k = 0; k <= last - first; ++k) {
    const double value = (first + k) * step + 0.0;  // the sum turns -0 into 0
    ticks.push_back({value, is_plain ? in_decimals(value, power) : in_powers(value, power)});
  }
  return ticks;
}

}  // namespace

std::vector<Tick> round_ticks(const Scale& scale, std::size_t most) {
  if (!std::isnormal(scale.high - scale.low)) return {};
  const int finest = magnitude_of(scale.high - scale.low) - 1;
  std::vector<Tick> ticks;
  for (int power = scale.whole ? std::max(0, finest) : finest;; ++power) {
    for (const int digit : {1, 2, 5}) {
      std::vector<Tick> fewer = multiples(scale, digit, power);
      if (fewer.size() < 2) return ticks.empty() ? fewer : ticks;
      ticks = std::move(fewer);
      if (ticks.size() <= most) return ticks;
    }
  }
}

std::vector<Tick> ticks_across(const Scale& scale, double cells) {
  for (std::size_t most = 11;; --most) {
    std::vector<Tick> ticks = round_ticks(scale, most);
    if (ticks.size() <= 2 || most == 2) return ticks;
    const double gap = cells * (scale.fraction(ticks[1].value) - scale.fraction(ticks[0].value));
    if (std::ranges::all_of(ticks, [&](const Tick& tick) { return static_cast<double>(tick.text.size()) + 3 <= gap; }))
      return ticks;
  }
}

std::string fitted(std::string_view text, std::size_t cells) {
  std::string whole = printable(text), start;
  if (display_width(whole) <= cells) return whole;
  std::size_t used = 1;
  for (const std::string_view character : characters_of(whole)) {
    used += display_width(character);
    if (used > cells) break;
    start += character;
  }
  return cells == 0 ? "" : start + "…";
}

std::vector<std::string> wrapped(std::string_view text, std::size_t cells) {
  std::vector<std::string> lines;
  for (std::size_t first = 0, end = 0; first < text.size(); first = end + 1) {
    end = std::min(text.find(' ', first), text.size());
    const std::string word = fitted(text.substr(first, end - first), cells);
    if (!lines.empty() && display_width(lines.back()) + 1 + display_width(word) <= cells) {
      lines.back() += " " + word;
    } else {
      lines.push_back(word);
    }
  }
  return lines;
}

}  // namespace bmod
