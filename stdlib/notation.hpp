// The notation of worked solutions. A solution is written once, as lines in it, and `runtime/render` sets those as text
// or as HTML with MathML.
//
// A line is a title, a heading, a row of a table, a footnote or a paragraph, as the functions below make them. Within
// it, `code` stands between backquotes and a formula between dollar signs. A formula reads as at a terminal:
//   rate^shape x^(shape - 1) exp(-rate x) / Γ(shape)
// A blank or `*` multiplies, and `/` divides by one factor. `_` is a subscript, and a user's name stands in quotes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bmod::notation {

using Lines = std::vector<std::string>;

// How a line begins. A derivation is the working of one fit, which several answers may share.
constexpr std::string_view derivation_mark = "@ ", title_mark = "# ", heading_mark = "## ", footnote_mark = "> ";
constexpr char cell_mark = '\t';

std::string derivation(std::string_view title);
std::string title(std::string_view words);
std::string heading(std::string_view words);
std::string footnote(std::string_view words);
std::string row(std::span<const std::string> cells);  // the first of a run names the columns
std::string math(std::string_view formula);

// Users' text, so that it stays text: within a line, as code, and within a formula.
std::string plain(std::string_view text);
std::string code(std::string_view text);
std::string symbol(std::string_view name);

std::string number(double value);
std::string chance(double value);              // the same, but 1/3 for a simple fraction whose decimals never end
std::string from_log(double log_value);        // the same, also where the number is out of a double's range
std::string unescaped(std::string_view text);  // undoes `plain`

struct Token {
  enum class Kind : std::uint8_t { number, word, name, sign };
  Kind kind;
  std::string_view text;  // a name's has its quotes
  bool is_spaced;         // a blank comes before it

  bool is(std::string_view sign) const { return kind == Kind::sign && text == sign; }
  bool begins_operand() const { return kind != Kind::sign || is("(") || is("["); }
  bool ends_operand() const { return kind != Kind::sign || is(")") || is("]") || is("!"); }
};
std::vector<Token> tokens_of(std::string_view formula);

// Words of a formula, and what takes their places.
using Values = std::vector<std::pair<std::string, std::string>>;
std::string filled(std::string_view formula, const Values& values);
std::string in_numbers(std::string_view formula, const Values& values);  // with every product written out

// The sides with `=` between them, but for those that are empty or say nothing new.
std::string equation(const std::vector<std::string>& sides);
// The terms with `+` between them. Of many, it counts those that are alike, or leaves out the middle.
std::string sum_of_terms(const std::vector<std::string>& terms);

}  // namespace bmod::notation
