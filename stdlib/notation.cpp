#include "stdlib/notation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace bmod::notation {
namespace {

constexpr std::array<std::string_view, 12> long_signs{"∝", "≈", "≤", "≥", "∫", "Σ", "Π", "±", "∞", "...", "<=", ">="};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::size_t long_sign_length(std::string_view text) {
  const auto found = std::ranges::find_if(long_signs, [&](std::string_view sign) { return text.starts_with(sign); });
  return found == long_signs.end() ? 0 : found->size();
}

bool begins_with_letter(std::string_view text) {
  const char c = text[0];
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || ((c & 0x80) != 0 && long_sign_length(text) == 0);
}

// 2.5, 1e-07 and 1/3 are each one number.
std::size_t number_length(std::string_view text) {
  const auto digit_at = [&](std::size_t i) { return i < text.size() && is_digit(text[i]); };
  for (std::size_t end = 0;; ++end) {
    while (digit_at(end)) ++end;
    const std::string_view rest = text.substr(end);
    if ((rest.starts_with("e-") || rest.starts_with("e+")) && digit_at(end + 2)) {
      ++end;
    } else if (rest.find_first_of("./") != 0 || !digit_at(end + 1)) {
      return end;
    }
  }
}

Token first_token(std::string_view text, bool is_spaced) {
  std::size_t end = 1;
  if (is_digit(text[0])) return {Token::Kind::number, text.substr(0, number_length(text)), is_spaced};
  if (text[0] == '"') {
    while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
    return {Token::Kind::name, text.substr(0, end + 1), is_spaced};
  }
  if (!begins_with_letter(text))
    return {Token::Kind::sign, text.substr(0, std::max(end, long_sign_length(text))), is_spaced};
  while (end < text.size() && begins_with_letter(text.substr(end))) ++end;
  return {Token::Kind::word, text.substr(0, end), is_spaced};
}

bool needs_brackets(std::string_view value, const Token& before, const Token& after) {
  if (value.starts_with('-')) return after.is("^") || !(before.is("(") || before.is(",") || before.is("="));
  const bool is_fraction = is_digit(value[0]) && value.find('/') != value.npos;
  const bool has_exponent = is_digit(value[0]) && value.find('e') != value.npos;
  return ((is_fraction || has_exponent) && (before.is("^") || after.is("^"))) ||
         (is_fraction && (before.is("/") || after.is("/")));
}

std::string substituted(std::string_view formula, const Values& values, bool writes_products) {
  const std::vector<Token> tokens = tokens_of(formula);
  const Token edge{Token::Kind::sign, "=", false};
  std::string result;
  bool follows_dropped_one = false;
  for (std::size_t k = 0; k < tokens.size(); ++k) {
    const Token &token = tokens[k], &before = k > 0 ? tokens[k - 1] : edge;
    const Token& after = k + 1 < tokens.size() ? tokens[k + 1] : edge;
    const bool is_variable = token.kind == Token::Kind::word && (!after.is("(") || after.is_spaced);
    const auto value = is_variable ? std::ranges::find(values, token.text, &Values::value_type::first) : values.end();
    std::string text(value == values.end() ? token.text : value->second);
    if (value != values.end() && needs_brackets(text, before, after)) text = fmt::format("({})", text);

    const bool is_product = token.is_spaced && before.ends_operand() && token.begins_operand();
    const bool is_numeric = is_digit(text[0]) || text.starts_with("(-");
    if (follows_dropped_one && is_numeric) result += '1';
    if (is_product && (writes_products || is_numeric)) result += " *";
    if (token.is_spaced && (!follows_dropped_one || is_numeric)) result += ' ';
    follows_dropped_one = !writes_products && text == "1" && !is_product && !before.is("^") && !before.is("/") &&
                          after.is_spaced && after.begins_operand();
    if (!follows_dropped_one) result += text;
  }
  return result;
}

}  // namespace

std::string derivation(std::string_view title) { return fmt::format("{}{}", derivation_mark, title); }
std::string title(std::string_view words) { return fmt::format("{}{}", title_mark, words); }
std::string heading(std::string_view words) { return fmt::format("{}{}", heading_mark, words); }
std::string footnote(std::string_view words) { return fmt::format("{}{}", footnote_mark, words); }
std::string math(std::string_view formula) { return fmt::format("${}$", formula); }

std::string row(std::span<const std::string> cells) {
  std::string line;
  for (const std::string& cell : cells) line += cell_mark + cell;
  return line;
}

std::string plain(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool is_blank = c == '\n' || c == '\r' || c == cell_mark;
    if (c == '\\' || c == '$' || c == '"' || (escaped.empty() && (c == '#' || c == '@' || c == '>'))) escaped += '\\';
    escaped += is_blank ? ' ' : c;
  }
  return escaped;
}

std::string code(std::string_view text) { return fmt::format("`{}`", plain(text)); }
std::string symbol(std::string_view name) { return fmt::format("\"{}\"", plain(name)); }

std::string unescaped(std::string_view text) {
  std::string original;
  for (std::size_t i = 0; i < text.size(); ++i) original += text[text[i] == '\\' && i + 1 < text.size() ? ++i : i];
  return original;
}

std::string number(double value) {
  if (std::isinf(value)) return value < 0 ? "-∞" : "∞";
  if (!(std::abs(value) >= 1e4 && std::abs(value) < 1e15)) return fmt::format("{:.6g}", value + 0.0);
  return fmt::format("{:.15g}", std::round(100 * value) / 100);
}

std::string chance(double value) {
  constexpr int largest_denominator = 100, decimals = 1'000'000;
  for (int below = 1; below <= largest_denominator && std::abs(value) < largest_denominator; ++below) {
    const double above = std::round(value * below);
    if (std::abs(value * below - above) > 1e-11 * std::abs(above)) continue;
    return decimals % below == 0 ? number(value) : fmt::format("{:.0f}/{}", above, below);
  }
  return number(value);
}

std::string from_log(double log_value) {
  if (!std::isfinite(log_value) || std::abs(log_value) < 700) return chance(std::exp(log_value));
  const double exponent = std::floor(log_value / std::numbers::ln10);
  return fmt::format("{:.6g}e{:+.0f}", std::exp(log_value - exponent * std::numbers::ln10), exponent);
}

std::vector<Token> tokens_of(std::string_view formula) {
  std::vector<Token> tokens;
  for (std::size_t end = 0, at = 0; (at = formula.find_first_not_of(' ', end)) != formula.npos;)
    end = at + tokens.emplace_back(first_token(formula.substr(at), at > end)).text.size();
  return tokens;
}

std::string filled(std::string_view formula, const Values& values) { return substituted(formula, values, false); }
std::string in_numbers(std::string_view formula, const Values& values) { return substituted(formula, values, true); }

std::string equation(const std::vector<std::string>& sides) {
  std::string formula, last;
  for (const std::string& side : sides) {
    if (side.empty() || side == last) continue;
    formula += formula.empty() ? side : " = " + side;
    last = side;
  }
  return formula;
}

std::string sum_of_terms(const std::vector<std::string>& terms) {
  constexpr std::size_t most_alike = 4, most_terms = 12;
  if (terms.empty()) return "0";
  if (terms.size() > most_alike && std::ranges::count(terms, terms[0]) == std::ssize(terms))
    return fmt::format("{} * {}", terms.size(), terms[0]);
  if (terms.size() > most_terms) return fmt::format("{} + {} + ... + {}", terms[0], terms[1], terms.back());
  std::string formula;
  for (const std::string& term : terms)
    formula += formula.empty() ? term : term.starts_with('-') ? " - " + term.substr(1) : " + " + term;
  return formula;
}

}  // namespace bmod::notation
