#include "runtime/io/amounts.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>

#include "runtime/io/csv/scanner.hpp"

namespace bmod {
namespace {

constexpr std::string_view currency_words[] = {"AUD", "BRL", "CAD", "CHF", "CNY", "CZK", "DKK", "EUR", "GBP", "HKD",
                                               "HUF", "INR", "JPY", "KRW", "MXN", "NOK", "NZD", "PLN", "SEK", "SGD",
                                               "USD", "ZAR", "kr",  "Kč",  "zł",  "Ft",  "lei", "Rs",  "Rp"};

// Such as €, or R$ with the letters of its country.
bool is_currency_sign(std::string_view unit) {
  const std::size_t letters = unit.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  if (letters > 3) return false;
  unit.remove_prefix(letters);
  utf8proc_int32_t code = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(unit.data()), std::ssize(unit), &code);
  return length == std::ssize(unit) &&
         (utf8proc_category(code) == UTF8PROC_CATEGORY_SC || unit == "円" || unit == "元");
}

// A word needs a space beside it, since CAD1 is as likely a label.
bool is_currency(std::string_view spaced_unit) {
  const std::string_view unit = csv::trimmed(spaced_unit);
  return is_currency_sign(unit) || (unit != spaced_unit && std::ranges::count(currency_words, unit) > 0);
}

bool take_minus(std::string_view& text, bool from_end = false) {
  for (const std::string_view minus : {"-", "\u2212"}) {
    if (from_end ? !text.ends_with(minus) : !text.starts_with(minus)) continue;
    from_end ? text.remove_suffix(minus.size()) : text.remove_prefix(minus.size());
    return true;
  }
  return false;
}

// By moving the point, so that 52.3% is the same double as 0.523.
double hundredth_of(double percentage) {
  const double moved = plain_number_in(fmt::format("{}e-2", percentage));
  return std::isnan(moved) ? percentage / 100 : moved;
}

// U+FF01 to U+FF1F are the wide forms of ! to ?, the digits among them.
std::string narrowed(std::string_view text) {
  std::string narrow;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_wide = text.substr(i).starts_with("\xEF\xBC") && i + 2 < text.size() && (text[i + 2] & 0xE0) == 0x80;
    narrow += is_wide ? static_cast<char>(' ' + (text[i += 2] & 0x1F)) : text[i];
  }
  return narrow;
}

}  // namespace

Amount amount_in(std::string_view cell) {
  constexpr std::string_view digits = "0123456789";
  if (cell.starts_with("\xEF\xBC")) return {readings_of(narrowed(cell))};
  if (std::ranges::none_of(cell, [](char c) { return c >= '0' && c <= '9'; })) return {};
  int minuses = 0;
  if (cell.starts_with('(') && cell.ends_with(')')) {
    cell = csv::trimmed(cell.substr(1, cell.size() - 2));
    ++minuses;
  }
  if (cell.starts_with('+')) cell.remove_prefix(1);
  minuses += take_minus(cell, true) ? 1 : 0;
  const bool is_accounting = minuses > 0;
  minuses += take_minus(cell) ? 1 : 0;
  const std::size_t first = cell.find_first_of("0123456789.,"), end = cell.find_last_of(digits) + 1;
  std::string_view before = cell.substr(0, first), after = cell.substr(end);
  if (before.ends_with('(') && after == ")") {
    before.remove_suffix(1);
    after = {};
    ++minuses;
  }
  minuses += take_minus(before, true) ? 1 : 0;
  const std::string_view spaced_unit = before.empty() ? after : before, unit = csv::trimmed(spaced_unit);
  const bool has_unit = before.empty() != after.empty() && (unit == "%" || is_currency(spaced_unit));
  if (minuses > 1 || !(has_unit || (is_accounting && spaced_unit.empty()))) return {};

  Readings readings = readings_of(cell.substr(first, end - first));
  if (!readings.is_number()) return {};
  // Those who write these signs first write a decimal point, so that $1,200 reads one way only.
  if ((before == "$" || before == "£" || before == "¥") &&
      std::abs(readings.with_comma) < std::abs(readings.with_point))
    readings.with_comma = not_a_number;
  for (double* value : {&readings.with_point, &readings.with_comma}) {
    if (unit == "%" && !std::isnan(*value)) *value = hundredth_of(*value);
    if (minuses > 0) *value = 0 - *value;
  }
  return {readings, unit, !has_unit};
}

}  // namespace bmod
