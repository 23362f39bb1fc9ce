// A column, or a function of columns, as a formula writes it: `x`, `log(hours)`, `I(x^2)`.
#pragma once

#include "lang/values/value.hpp"

namespace bmod::regression {

struct Token {
  enum class Kind : std::uint8_t { name, number, text, symbol };
  Kind kind = Kind::symbol;
  std::string text;  // without quotes
  Span span;

  bool is(std::string_view symbol) const { return kind == Kind::symbol && text == symbol; }
};

using Tokens = std::vector<Token>;

struct Variable {
  explicit Variable(Tokens tokens);

  Tokens tokens;
  std::string label;  // as R prints it
  Span span;
  bool is_factor = false;     // even if it holds numbers
  std::optional<Token> base;  // of a factor

  std::string key() const { return tokens.size() == 1 ? tokens[0].text : label; }  // in `base=` and `m.sd`
};

// What the names in a formula mean. The table is called `d`.
class Scope {
 public:
  virtual ~Scope() = default;
  virtual const Record& table() const = 0;
  // Lets code read the script's value or function of this name. False if it has none.
  virtual bool borrow(const Token& name, bool is_called) = 0;
  virtual Value evaluate(const std::string& code, Span place) = 0;
};

// The same in the language: `log(d.hours)`.
std::string code_for(const Variable& variable, Scope& scope);

// Text, as a literal that means nothing else.
std::string in_quotes(std::string_view text);
std::string literal(double value, Element element = Element::number);
std::string literals(std::span<const double> values, Element element = Element::number);
std::string column_code(const std::string& name);

}  // namespace bmod::regression
