#include "runtime/io/json/tokens.hpp"

#include <fast_float/fast_float.h>

#include <cmath>
#include <tao/pegtl/contrib/json.hpp>
#include <tao/pegtl/contrib/unescape.hpp>
#include <tao/pegtl/memory_input.hpp>
#include <tao/pegtl/parse.hpp>

#include "lang/numeric/numbers.hpp"

namespace bmod::json {
namespace {

namespace pegtl = tao::pegtl;
namespace grammar = pegtl::json;

using Blanks = pegtl::star<grammar::ws>;
using Word = pegtl::star<pegtl::not_one<',', ']', '}', ' ', '\n', '\r', '\t', ':', '"', '[', '{'>>;
using Unescaped = pegtl::star<pegtl::not_at<pegtl::one<'"', '\\'>>, grammar::unescaped>;
using Characters = pegtl::star<pegtl::not_at<pegtl::one<'"'>>, grammar::char_>;

template <typename Rule>
struct Unescape {};
template <>
struct Unescape<grammar::unescaped> : pegtl::unescape::append_all {};
template <>
struct Unescape<grammar::unicode> : pegtl::unescape::unescape_j {};
template <>
struct Unescape<grammar::escaped_char>
    : pegtl::unescape::unescape_c<grammar::escaped_char, '"', '\\', '/', '\b', '\f', '\n', '\r', '\t'> {};

using Input = pegtl::memory_input<pegtl::tracking_mode::lazy, pegtl::eol::lf, const char*>;

template <typename Rule>
[[gnu::flatten]] const char* after(const char* at, const char* end) {
  Input input(at, end, "");
  pegtl::parse<Rule>(input);
  return input.current();
}

}  // namespace

std::string_view Tokens::rest() {
  if (at_ == end_ || *at_ <= ' ') at_ = after<Blanks>(at_, end_);
  return {at_, end_};
}

char Tokens::peek() { return rest().empty() ? '\0' : *at_; }

bool Tokens::take(char mark) {
  if (peek() != mark) return false;
  ++at_;
  return true;
}

[[gnu::flatten]] std::size_t Tokens::small_numbers(std::span<double> numbers) {
  const char *next = at_, *taken = at_, *const last = end_;
  std::size_t count = 0;
  while (count < numbers.size()) {
    if (next != last && *next <= ' ') next = after<Blanks>(next, last);
    double value = 0;
    const auto [end, error] = fast_float::from_chars(next, last, value);
    if (error != std::errc() || !(std::abs(value) < largest_count)) break;
    const bool goes_on = end != last && *end == ',';
    if (!goes_on && after<Word>(end, last) != end) break;
    numbers[count++] = value;
    taken = end;
    if (!goes_on) break;
    next = end + 1;
  }
  at_ = taken;
  return count;
}

std::string_view Tokens::word() {
  const char* const first = rest().data();
  at_ = after<Word>(first, end_);
  return {first, at_};
}

std::optional<std::string_view> Tokens::text() {
  const char* const first = rest().data() + 1;
  at_ = after<Unescaped>(first, end_);
  std::string_view text(first, at_);
  if (at_ != end_ && *at_ == '\\') {
    Input input(at_, end_, "");
    try {
      pegtl::parse<Characters, Unescape>(input, unescaped_ = text);
    } catch (const pegtl::parse_error&) {  // half of a surrogate pair
      return std::nullopt;
    }
    at_ = input.current();
    text = unescaped_;
  }
  if (at_ == end_ || *at_ != '"') return std::nullopt;
  ++at_;
  return text;
}

std::size_t closing_quote(std::string_view text, std::size_t at) {
  while (++at < text.size() && text[at] != '"') at += text[at] == '\\' ? 1 : 0;
  return std::min(at, text.size());
}

}  // namespace bmod::json
