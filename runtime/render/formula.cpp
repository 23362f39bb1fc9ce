#include "runtime/render/formula.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "runtime/render/markup.hpp"
#include "runtime/render/terminal.hpp"
#include "stdlib/notation.hpp"

namespace bmod {
namespace {

using notation::Token;

std::string name_in(const Token& token) { return notation::unescaped(token.text.substr(1, token.text.size() - 2)); }

std::string formula_text(std::string_view formula) {
  std::string text;
  for (const Token& token : notation::tokens_of(formula)) {
    if (token.is_spaced) text += ' ';
    text += token.kind == Token::Kind::name ? name_in(token) : std::string(token.is("*") ? "×" : token.text);
  }
  return text;
}

class MathWriter {
 public:
  explicit MathWriter(std::string_view formula) : tokens_(notation::tokens_of(formula)) {}

  // Browsers break no line inside a formula, so a long one is several, cut before its outermost signs.
  std::string html() {
    std::string all, piece;
    const auto close = [&] {
      if (!piece.empty())
        all += fmt::format("{}<math displaystyle=\"true\">{}</math>", all.empty() ? "" : "<wbr>", piece);
      piece.clear();
    };
    while (!at_end()) {
      const Token& token = tokens_[next_];
      if (token.is_spaced && (token.is("=") || token.is("∝") || token.is("~") || token.is("+") || token.is("*")))
        close();
      piece += item();
    }
    close();
    return all;
  }

 private:
  // A bracket's contents go bare where the layout shows how far they reach.
  struct Operand {
    std::string whole, bare;
  };

  bool at_end() const { return next_ == tokens_.size(); }
  bool take(std::string_view sign) { return !at_end() && tokens_[next_].is(sign) && ++next_ > 0; }
  bool at_operand() const { return !at_end() && (tokens_[next_].begins_operand() || tokens_[next_].is("{")); }
  static std::string row(std::string_view contents) { return fmt::format("<mrow>{}</mrow>", contents); }

  std::string item() {
    if (at_operand()) return product();
    const bool is_infix = next_ > 0 && (tokens_[next_ - 1].ends_operand() || tokens_[next_ - 1].is("}") ||
                                        tokens_[next_ - 1].is("...") || tokens_[next_ - 1].is("'"));
    const Token& token = tokens_[next_++];
    if (token.is("∞") || token.is("...")) return fmt::format("<mi>{}</mi>", token.is("∞") ? "∞" : "…");
    if (token.is("|")) return R"(<mo stretchy="false" lspace="0.2em" rspace="0.2em">|</mo>)";
    if (token.is("Σ") || token.is("Π")) return fmt::format("<mo>{}</mo>", token.is("Σ") ? "∑" : "∏");
    const std::string sign = token.is("*") ? "×" : token.is("-") ? "−" : token.is("~") ? "∼" : escaped(token.text);
    return fmt::format("<mo form=\"{}\">{}</mo>", is_infix ? "infix" : "prefix", sign);
  }

  std::string product() {
    Operand left = power();
    for (;;) {
      if (take("/")) {
        left.whole = fmt::format("<mfrac>{}{}</mfrac>", row(left.bare), row(at_operand() ? power().bare : ""));
      } else if (at_operand()) {
        left.whole += R"(<mspace width="0.2em"></mspace>)" + power().whole;
      } else {
        return left.whole;
      }
      left.bare = left.whole;
    }
  }

  Operand power() {
    Operand base = atom();
    for (;;) {
      if (const bool is_lower = take("_"); is_lower || take("^")) {
        base.whole = fmt::format("<{0}>{1}{2}</{0}>", is_lower ? "msub" : "msup", row(base.whole),
                                 row(at_operand() ? atom().bare : ""));
      } else if (const bool is_prime = take("'"); is_prime || take("!")) {
        base.whole += fmt::format(R"(<mo lspace="0" rspace="0">{}</mo>)", is_prime ? "′" : "!");
      } else {
        return base;
      }
      base.bare = base.whole;
    }
  }

  // What stands between the commas, up to the closing bracket.
  std::vector<std::string> contents() {
    std::vector<std::string> parts(1);
    while (!at_end() && !take(")") && !take("]") && !take("}"))
      take(",") ? void(parts.emplace_back()) : void(parts.back() += item());
    return parts;
  }

  static std::string joined(const std::vector<std::string>& parts) {
    return fmt::format("{}", fmt::join(parts, "<mo>,</mo>"));
  }

  static std::string fenced(std::string_view open, std::string_view inside, std::string_view close) {
    const std::string_view fixed = inside.find("<mfrac") == inside.npos ? " stretchy=\"false\"" : "";
    return row(fmt::format("<mo{0}>{1}</mo>{2}<mo{0}>{3}</mo>", fixed, open, inside, close));
  }

  static std::string number(std::string_view text) {
    if (const std::size_t bar = text.find('/'); bar != text.npos)
      return fmt::format("<mfrac><mn>{}</mn><mn>{}</mn></mfrac>", text.substr(0, bar), text.substr(bar + 1));
    const std::size_t e = text.find('e');
    if (e == text.npos) return fmt::format("<mn>{}</mn>", text);
    const std::string_view digits = text.substr(std::min(text.find_first_not_of('0', e + 2), text.size() - 1));
    return row(fmt::format("<mn>{}</mn><mo>×</mo><msup><mn>10</mn><mn>{}{}</mn></msup>", text.substr(0, e),
                           text[e + 1] == '-' ? "−" : "", digits));
  }

  std::string call(std::string_view word, const std::string& name) {
    const std::vector<std::string> arguments = contents();
    if (word == "sqrt") return fmt::format("<msqrt>{}</msqrt>", joined(arguments));
    if (word == "abs") return fenced("|", joined(arguments), "|");
    if (word == "d") return row(R"(<mi mathvariant="normal">d</mi>)" + joined(arguments));
    if (word == "choose" && arguments.size() == 2)
      return fenced("(", fmt::format("<mfrac linethickness=\"0\">{}{}</mfrac>", row(arguments[0]), row(arguments[1])),
                    ")");
    const bool is_upright = word == "Γ" || word == "Φ" || word == "B";
    return row(fmt::format("<mi{}>{}</mi>{}", is_upright ? " mathvariant=\"normal\"" : "", name,
                           fenced("(", joined(arguments), ")")));
  }

  Operand atom() {
    const Token& token = tokens_[next_++];
    if (token.kind == Token::Kind::sign) {
      const std::string inside = joined(contents());
      const std::string whole = fenced(token.text, inside, token.is("(") ? ")" : token.is("[") ? "]" : "}");
      return {whole, token.is("(") ? inside : whole};
    }
    const std::string name = escaped(token.kind == Token::Kind::name ? name_in(token) : std::string(token.text));
    const std::string whole = token.kind == Token::Kind::number                     ? number(token.text)
                              : !at_end() && !tokens_[next_].is_spaced && take("(") ? call(token.text, name)
                                                                                    : fmt::format("<mi>{}</mi>", name);
    return {whole, whole};
  }

  std::vector<Token> tokens_;
  std::size_t next_ = 0;
};

// Words and formulas take turns, and words come first.
template <typename OfWords, typename OfFormula>
std::string set_line(std::string_view line, OfWords of_words, OfFormula of_formula) {
  std::string result;
  bool is_formula = false;
  for (std::size_t first = 0, end = 0; first < line.size(); first = ++end, is_formula = !is_formula) {
    while (end < line.size() && line[end] != '$') end += line[end] == '\\' ? 2 : 1;
    const std::string_view run = line.substr(first, end - first);
    result += is_formula ? of_formula(run) : of_words(notation::unescaped(run));
  }
  return result;
}

}  // namespace

std::string notation_text(std::string_view line) {
  return printable(set_line(
      line, [](std::string words) { return words; }, formula_text));
}

std::string notation_html(std::string_view line) {
  return set_line(line, escaped_with_code, [](std::string_view formula) { return MathWriter(formula).html(); });
}

}  // namespace bmod
