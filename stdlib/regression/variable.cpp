#include "stdlib/regression/variable.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

#include "lang/base/text.hpp"

namespace bmod::regression {
namespace {

using Synonym = std::pair<std::string_view, std::string_view>;

constexpr std::array<Synonym, 5> r_functions{
    {{"I", ""}, {"scale", "standardize"}, {"c", "concat"}, {"pmin", "min"}, {"pmax", "max"}}};
constexpr std::array<Synonym, 5> r_operators{{{"&", "and"}, {"|", "or"}, {"!", "not "}, {"%%", "%"}, {"%in%", "in"}}};
constexpr std::array<Synonym, 4> truth_words{
    {{"TRUE", "true"}, {"FALSE", "false"}, {"true", "true"}, {"false", "false"}}};
constexpr std::array<std::string_view, 7> keywords{"if", "then", "else", "and", "or", "not", "in"};

std::optional<std::string> synonym(std::span<const Synonym> table, std::string_view word) {
  const auto found = std::ranges::find(table, word, &Synonym::first);
  return found == table.end() ? std::nullopt : std::optional(std::string(found->second));
}

bool is_keyword(const Token& token) {
  return token.kind == Token::Kind::name && std::ranges::count(keywords, token.span.text()) > 0;
}

bool is_word(std::string_view name, bool as_in_r) {
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name, [&](unsigned char c) {
           return c < 0x80 ? std::isalnum(c) != 0 || c == '_' || (as_in_r && c == '.') : as_in_r;
         });
}

// R takes whichever notation is shorter.
std::string number_as_in_r(const std::string& text) {
  const double value = std::strtod(text.c_str(), nullptr);
  std::string plain = fmt::format("{:.15g}", value), powers;
  for (int digits = 0; digits < 15 && (powers.empty() || std::strtod(powers.c_str(), nullptr) != value); ++digits)
    powers = fmt::format("{:.{}e}", value, digits);
  return powers.size() < plain.size() ? powers : plain;
}

// With R's blanks between the tokens.
std::string spaced(const Tokens& tokens, const std::function<std::string(std::size_t)>& spell) {
  std::string text;
  bool follows_value = false;
  for (std::size_t k = 0; k < tokens.size(); ++k) {
    const Token& token = tokens[k];
    const bool is_value = token.kind != Token::Kind::symbol && !is_keyword(token);
    const bool is_tight = token.kind == Token::Kind::symbol &&
                          (std::string_view("()[],^/").find(token.text) != std::string_view::npos || token.is("%%"));
    const bool is_loose = !is_value && !is_tight && follows_value;
    if (is_loose || (is_value && follows_value)) text += ' ';
    text += spell(k);
    if (is_loose || token.is(",") || is_keyword(token)) text += ' ';
    follows_value = is_value || token.is(")") || token.is("]");
  }
  return text;
}

std::string name_code(const Tokens& tokens, std::size_t k, Scope& scope) {
  const Token& name = tokens[k];
  const auto precedes = [&](std::string_view symbol) { return k + 1 < tokens.size() && tokens[k + 1].is(symbol); };
  const bool is_plain = is_word(name.text, true) && name.text.find('.') == std::string::npos;
  if (is_plain && (precedes("=") || (is_keyword(name) && tokens.size() > 1))) return name.text;
  if (precedes("(")) {
    if (const auto function = synonym(r_functions, name.text)) return *function;
    if (name.text == "as.numeric" || name.text == "as.integer")
      throw Error("there is no function `{}`", name.text).hint("I(1 * x) is 1 where x is true, and else 0");
    if (!is_plain) throw Error("there is no function `{}`", name.text);
    scope.borrow(name, true);
    return name.text;
  }
  if (const auto truth = synonym(truth_words, name.span.text())) return *truth;
  if (!scope.table().find(name.text) && is_plain && tokens.size() > 1 && scope.borrow(name, false)) return name.text;
  scope.table().at(name.text);
  return column_code(name.text);
}

}  // namespace

Variable::Variable(Tokens written_tokens) : tokens(std::move(written_tokens)) {
  span = {tokens[0].span.source, tokens[0].span.begin, tokens.back().span.end};
  label = spaced(tokens, [&](std::size_t k) {
    const Token& token = tokens[k];
    if (token.kind == Token::Kind::name && !is_word(token.text, true)) return "`" + token.text + "`";
    if (token.kind == Token::Kind::number) return number_as_in_r(token.text);
    return token.kind == Token::Kind::text ? in_quotes(token.text) : token.text;
  });
}

std::string code_for(const Variable& variable, Scope& scope) {
  const Tokens& tokens = variable.tokens;
  const std::string code = spaced(tokens, [&](std::size_t k) {
    const Token& token = tokens[k];
    try {
      if (token.kind == Token::Kind::name) return name_code(tokens, k, scope);
    } catch (Error& error) {
      throw std::move(error).at(token.span);
    }
    if (token.kind == Token::Kind::text) return in_quotes(token.text);
    return synonym(r_operators, token.text).value_or(token.text);
  });
  int depth = 0;
  const bool has_operator = std::ranges::any_of(tokens, [&](const Token& token) {
    if (token.is("(") || token.is("[")) return ++depth, false;
    if (token.is(")") || token.is("]")) return --depth, false;
    return depth == 0 && (token.kind == Token::Kind::symbol || is_keyword(token));
  });
  return has_operator ? "(" + code + ")" : code;
}

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c == '\n' ? "\\n" : c == '\t' ? "\\t" : std::string(1, c);
  }
  return result + '"';
}

std::string literal(double value, Element element) {
  if (element == Element::text) return in_quotes(text_of(value));
  return element == Element::boolean ? written(value, element) : fmt::format("{}", value);
}

std::string literals(std::span<const double> values, Element element) {
  std::string list;
  for (const double value : values) list += (list.empty() ? "" : ", ") + literal(value, element);
  return "[" + list + "]";
}

std::string column_code(const std::string& name) {
  return is_word(name, false) ? "d." + name : "d[" + in_quotes(name) + "]";
}

}  // namespace bmod::regression
