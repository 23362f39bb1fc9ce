// Between numbers and texts, and from a text to its pieces.
#include <algorithm>
#include <array>
#include <cmath>

#include "lang/base/decimal.hpp"
#include "lang/base/interrupt.hpp"
#include "lang/base/text.hpp"
#include "lang/values/operators.hpp"
#include "stdlib/functions/operands.hpp"
#include "stdlib/functions/sections.hpp"

namespace bmod {
namespace {

constexpr std::string_view blanks = " \t\r\n";

// NaN unless the whole text is a number.
double number_in(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  text = text.substr(0, text.find_last_not_of(blanks) + 1);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return decimal_in(text).value_or(not_a_number);
}

// Whole numbers keep all their digits, since they are often codes.
double code_of_number(double x) { return code_of(is_whole(x) ? fmt::format("{:.0f}", x + 0.0) : written(x)); }

const Special number_of_text{"number", [](const double* code) { return number_in(text_of(code[0])); }};
const Special text_of_number{"text", [](const double* x) { return code_of_number(x[0]); }, nullptr, {.whole = true}};

Value to_number(const Bound& call) {
  const Array x = call.array("x");
  if (x.element != Element::text) return Array{x.data, x.shape};
  const Expr numbers = bmod::call(number_of_text, {x.data});
  for (std::size_t i = 0; numbers.known() && i < numbers.size(); ++i) {
    if (!std::isnan(numbers.value(i)) || is_missing(numbers.value(i))) continue;
    const std::string place = x.shape.empty() ? "" : " at " + subscript(x.shape, i);
    throw argument_error(call, "x",
                         fmt::format("is {}{}, which is not a number", written(x.data.value(i), x.element), place))
        .hint("if that stands for a missing value in a file, say so with read(..., na=)");
  }
  return Array{numbers, x.shape};
}

Array as_texts(const Array& x) {
  if (x.element == Element::text) return Array{x.data, x.shape, Element::text};
  const Expr codes = x.element == Element::boolean ? select(x.data, code_of("true"), code_of("false"))
                                                   : bmod::call(text_of_number, {x.data});
  return Array{codes, x.shape, Element::text};
}

Value to_text(const Bound& call) { return as_texts(call.array("x")); }

// `missing` if any piece is.
double joined_code(std::span<const double> pieces, std::string_view separator) {
  constexpr std::size_t longest = 1 << 20;
  std::string text;
  for (std::size_t k = 0; k < pieces.size(); ++k) {
    if (is_missing(pieces[k])) return missing;
    text.append(k > 0 ? separator : "").append(text_of(pieces[k]));
    if (text.size() > longest)
      throw Error("`join` would make a text of more than {} bytes, which is the limit", longest);
  }
  return code_of(text);
}

Value join_texts(const Bound& call) {
  std::vector arguments{call.find("x")};
  arguments.insert(arguments.end(), call.rest().begin(), call.rest().end());
  std::vector<Array> pieces;
  for (const Argument* argument : arguments) {
    const Array piece = argument->value.array("an argument of `join`");
    if (!piece.data.known()) {
      throw NeedsKnownValue(Diagnostic{"`join` needs known values, but this depends on an unknown",
                                       "join an answer, such as round(E(x), 2)", argument->span});
    }
    pieces.push_back(as_texts(piece));
  }
  const std::string separator = call.string("sep");
  if (pieces.size() == 1) return Scalar{joined_code(pieces[0].data.values(), separator), Element::text};
  const auto by_element = [&](const std::vector<Expr>& columns) {
    std::size_t count = 1;
    for (const Expr& column : columns) count = column.size() == 1 ? count : column.size();
    std::vector<double> codes, row(columns.size());
    for (std::size_t i = 0; i < count; ++i) {
      poll_interrupt();
      std::ranges::transform(columns, row.begin(), [&](const Expr& column) { return column.value(i); });
      codes.push_back(joined_code(row, separator));
    }
    return Expr(std::move(codes));
  };
  return elementwise(pieces, by_element, Element::text);
}

std::vector<double> words_of(std::string_view text) {
  std::vector<double> words;
  for (std::size_t start = text.find_first_not_of(blanks); start != text.npos;) {
    const std::size_t end = text.find_first_of(blanks, start);
    words.push_back(code_of(text.substr(start, end - start)));
    start = text.find_first_not_of(blanks, end);
  }
  return words;
}

std::vector<double> characters_of(std::string_view text) {
  std::vector<double> characters;
  while (!text.empty()) {
    std::size_t length = 1;
    while (length < text.size() && (text[length] & 0xC0) == 0x80) ++length;
    characters.push_back(code_of(text.substr(0, length)));
    text.remove_prefix(length);
  }
  return characters;
}

std::vector<double> pieces_of(std::string_view text, std::string_view separator) {
  if (separator.empty()) return characters_of(text);
  std::vector<double> pieces;
  for (std::size_t end = 0; end != text.npos; text.remove_prefix(end == text.npos ? 0 : end + separator.size())) {
    end = text.find(separator);
    pieces.push_back(code_of(text.substr(0, end)));
  }
  return pieces;
}

Value split(const Bound& call) {
  require_known(call, "text");
  const std::string text = call.string("text");
  return Value::vector(call.has("sep") ? pieces_of(text, call.string("sep")) : words_of(text), Element::text);
}

constexpr std::array text_builtins{
    Builtin{"number(x)", "Elementwise", "The number that a text spells; 1 or 0 for true or false.", "number(\"007\")",
            to_number},
    Builtin{"text(x)", "Elementwise", "A number as a text, to 15 digits.", "text([1, 2.5])", to_text},
    Builtin{R"(join(x, ..., sep=""))", "Arrays",
            "Texts and numbers as one text, element by element; or all the elements of one array.",
            R"(join("week ", 1..2))", join_texts},
    Builtin{"split(text, sep=)", "Arrays",
            "The words between blanks, or the pieces between `sep`; with sep=\"\", the characters.",
            "split(\"a,b\", sep=\",\")", split},
};

}  // namespace

std::span<const Builtin> text_functions() { return text_builtins; }

}  // namespace bmod
