// Errors of syntax, and bmod's spelling of what people bring from R, Python, Stan and BUGS.
#include <algorithm>
#include <array>
#include <cctype>
#include <tao/pegtl.hpp>

#include "lang/base/limits.hpp"
#include "lang/syntax/parser.hpp"
#include "lang/syntax/phrases.hpp"

namespace bmod::syntax {
namespace {

struct Habit {
  std::string_view typed, advice;
};

// Longer spellings come before their beginnings.
constexpr std::array habits{
    Habit{"&&", "write `and`"},
    Habit{"&", "write `and`"},
    Habit{"||", "write `or`"},
    Habit{"|", "write `or`; `|` means \"given\", and belongs inside a question, as in P(a | b)"},
    Habit{"!", "write `not`"},
    Habit{"**", "write `^` for a power"},
    Habit{"%*%", "write `@` for the matrix product"},
    Habit{"%%", "write `%`"},
    Habit{"%in%", "write `in`"},
    Habit{".*", "write `*`, which works element by element"},
    Habit{"./", "write `/`, which works element by element"},
    Habit{"//", "a comment starts with `#`; for division to a whole number write floor(a / b)"},
    Habit{"/*", "a comment starts with `#`"},
    Habit{"+=", "write x = x + 1, where x is a `var` in a function; `factor e` adds to the log density"},
    Habit{"-=", "write x = x - 1, where x is a `var` in a function"},
    Habit{":=", "write `=`"},
    Habit{":", "a range is written with `..`, as in x[1..3]; a block is written in braces"},
    Habit{"=", "write `==` to compare two values"},
    Habit{"$", "write `.` for a column, as in d.age"},
    Habit{"?", "write `if a then b else c`"},
    Habit{"'", "write a text in double quotes, and transpose(X) for a transpose"},
    Habit{"~", "`~` stands between a name and its distribution, in a statement of its own"},
    Habit{".", "a decimal point needs a digit after it, as in 2.0, and any other dot a name, as in d.age"},
    Habit{"“", "write a straight quote, `\"`"},
    Habit{"”", "write a straight quote, `\"`"},
    Habit{"−", "write a plain minus sign, `-`"},
    Habit{"–", "write a plain minus sign, `-`"},
    Habit{"×", "write `*`"},
    Habit{"≤", "write `<=`"},
    Habit{"≥", "write `>=`"},
    Habit{"≠", "write `!=`"},
    Habit{"∼", "write a plain tilde, `~`"},
    Habit{"²", "write `^2`"},
};

// By how the line starts.
constexpr std::array statement_habits{
    Habit{"for (", "write `for i in 1..n { ... }`, without parentheses"},
    Habit{"for(", "write `for i in 1..n { ... }`, without parentheses"},
    Habit{"plot(", "write `plot x, kind=\"cdf\"`, without parentheses"},
    Habit{"def ", "write `fn name(a, b) = ...`, or `fn name(a, b) { ... }`"},
    Habit{"function ", "write `fn name(a, b) = ...`, or `fn name(a, b) { ... }`"},
    Habit{"real", "names need no type: `x ~ Normal(0, 1)` declares an unknown, and `data x` a known value"},
    Habit{"int ", "names need no type: `data n` declares a known value"},
    Habit{"vector", "names need no type: `x[1..n] ~ Normal(0, 1)` declares an array of unknowns"},
    Habit{"data {", "there are no sections: write `data y, x` for values that --data supplies"},
    Habit{"parameters", "there are no sections: `x ~ Normal(0, 1)` declares an unknown with its prior"},
    Habit{"model {", "write the statements without a `model` block, or name it: `model first { ... }`"},
    Habit{"import ", "`use \"file.bmod\"` runs another script; all else is built in"},
};

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// The bytes of the first character, or 0 if they are not UTF-8.
std::size_t character_size(std::string_view text) {
  tao::pegtl::memory_input<> in(text.data(), text.size(), "");
  return tao::pegtl::parse<tao::pegtl::utf8::any>(in) ? in.byte() : 0;
}

Error habit_or(Error error, std::string_view rest, Span place) {
  std::string_view line = place.line_text();
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  for (const Habit& habit : statement_habits) {
    if (line.starts_with(habit.typed) &&
        (habit.typed.ends_with('{') || habit.typed == "plot(" || line.find_first_of("=~") > 12))
      return std::move(error).hint("{}", habit.advice).at(place);
  }
  for (const Habit& habit : habits) {
    if (!rest.starts_with(habit.typed)) continue;
    place.end = place.begin + habit.typed.size();
    return Error("`{}` cannot be used here", habit.typed).hint("{}", habit.advice).at(place);
  }
  const bool follows_number =
      place.begin > 0 && std::isdigit(static_cast<unsigned char>(place.source->text[place.begin - 1])) != 0;
  if (follows_number && is_word_character(rest[0]))
    return std::move(error).hint("write `*` to multiply, as in 2 * x").at(place);
  return std::move(error).at(place);
}

}  // namespace

void fail_expecting(const Source& source, std::size_t position, std::string_view wanted, Span opening) {
  const std::string_view before = std::string_view(source.text).substr(0, position);
  const std::string_view rest = std::string_view(source.text).substr(position);
  const auto offset = static_cast<std::uint32_t>(before.find_last_not_of(" \t\r\n") + 1);
  const Span after_last{&source, offset, offset};
  const std::size_t word = std::find_if_not(rest.begin(), rest.end(), is_word_character) - rest.begin();
  const Span place{&source, static_cast<std::uint32_t>(position),
                   static_cast<std::uint32_t>(position + std::max(word, character_size(rest)))};

  if (!rest.empty() && (character_size(rest) == 0 || rest[0] == '\0')) {
    throw Error("the script is not UTF-8 text").hint("save it with the encoding UTF-8").at(place);
  }
  if (wanted == "a closing quote")
    throw Error("this text has no closing quote").hint("a text ends with `\"` on the same line").at(after_last);
  const auto unclosed = [&] { return Error("this `{}` is never closed", opening.text()).at(opening); };
  if (rest.empty())
    throw IncompleteInput(opening ? unclosed() : Error("expected {}, but the script ends", wanted).at(after_last));
  if (rest[0] == '\n') throw Error("expected {}, but the line ends", wanted).at(after_last);
  if (opening && word > 0 && before.find('\n', offset) != std::string_view::npos) {
    throw unclosed().hint("line {} goes on with `{}`, where {} should come", place.line(), place.text(), wanted);
  }
  throw habit_or(Error("expected {}, but found `{}`", wanted, place.text()), rest, place);
}

void fail_nesting(Span place) {
  throw Error("this is nested too deeply: the limit is {} levels", limits::nesting)
      .hint("give some of the parts names of their own")
      .at(place);
}

}  // namespace bmod::syntax
