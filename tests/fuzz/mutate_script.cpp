// Nearly every change of bytes breaks the syntax, so most changes here are of whole words and lines.
#include <algorithm>
#include <array>
#include <cctype>
#include <random>
#include <string>

#include "runtime/query/inference.hpp"
#include "stdlib/distributions/distribution.hpp"
#include "stdlib/functions/builtin.hpp"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

namespace {

using Random = std::minstd_rand;

constexpr std::array odd_values{"0",      "-1",         "1",     "2",           "0.5",     "1e-320",
                                "1e308",  "inf",        "-inf",  "(0/0)",       "missing", "true",
                                "\"a\"",  "4294967297", "1e18",  "[]",          "[1,2]",   "[[1],[]]",
                                "(1..0)", "[0]",        "{a=1}", "[1,missing]", "(x=>x)",  "[[1,0],[0,1]]"};

const auto& any_of(const auto& items, Random& random) { return items[random() % items.size()]; }
bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool is_in_line(char c) { return c != '\n'; }

std::string_view any_stretch(std::string_view text, bool (*is_inside)(char), Random& random) {
  const auto inside = std::find_if(text.begin() + random() % text.size(), text.end(), is_inside);
  const auto first = std::find_if_not(std::reverse_iterator(inside), text.rend(), is_inside).base();
  return {first, std::find_if_not(inside, text.end(), is_inside)};
}

// `after` is the text that follows the word.
std::string in_place_of(std::string_view word, std::string_view after, std::string_view text, Random& random) {
  if (after.starts_with('(')) {
    if (!word.empty() && std::isupper(static_cast<unsigned char>(word[0])) != 0 && word.size() > 1)
      return std::string(any_of(bmod::distribution_table(), random).name);
    return std::string(random() % 3 == 0 ? any_of(bmod::question_table(), random).name()
                                         : any_of(bmod::builtin_table(), random).name());
  }
  switch (random() % 6) {
    case 0:
    case 1: return any_of(odd_values, random);
    case 2: return std::string(any_of(bmod::builtin_table(), random).example);
    case 3: return std::string(any_of(bmod::builtin_table(), random).name()) + "(" + std::string(word) + ")";
    default: return std::string(any_stretch(text, is_in_word, random));
  }
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most, unsigned seed) {
  Random random(seed);
  if (size == 0 || random() % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  const std::string_view text(data, size);
  const bool is_line = random() % 6 == 0;
  const std::string_view old = any_stretch(text, is_line ? is_in_line : is_in_word, random);
  const std::string_view before(text.begin(), old.begin()), after(old.end(), text.end());
  const std::string fresh = !is_line            ? in_place_of(old, after, text, random)
                            : random() % 2 == 0 ? ""
                                                : std::string(any_stretch(text, is_in_line, random));
  return (std::string(before) + fresh + std::string(after)).copy(data, most);
}
