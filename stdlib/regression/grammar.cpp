#include "stdlib/regression/grammar.hpp"

#include <tao/pegtl.hpp>

#include "lang/base/limits.hpp"

namespace bmod::regression {
namespace rules {
namespace {

namespace peg = tao::pegtl;
using peg::at, peg::digit, peg::not_one, peg::one, peg::opt, peg::plus, peg::seq, peg::sor, peg::star;

struct Input : peg::memory_input<peg::tracking_mode::lazy, peg::eol::lf_crlf, const char*> {
  explicit Input(Span text) : memory_input(text.text().data(), text.text().size(), ""), source(text.source) {}
  std::uint32_t offset() const { return current() - source->text.data(); }

  const Source* source;
  std::vector<Clause> clauses;
  std::size_t depth = 0;
};

template <typename... Rules>
bool matches(Input& in) {
  return peg::normal<seq<Rules...>>::template match<peg::apply_mode::nothing, peg::rewind_mode::required, peg::nothing,
                                                    peg::normal>(in);
}

struct blanks : star<peg::space> {};

// Keeps what its rules match, with the clauses within as its parts.
template <Clause::Kind kind, typename... Rules>
struct clause {
  static bool match(Input& in) {
    matches<blanks>(in);
    const std::uint32_t begin = in.offset();
    if (++in.depth > limits::nesting)
      throw Error("this formula has too many brackets within one another").at({in.source, begin, begin});
    std::vector<Clause> outer = std::exchange(in.clauses, {});
    const bool matched = matches<Rules...>(in);
    std::vector<Clause> parts = std::exchange(in.clauses, std::move(outer));
    --in.depth;
    if (matched) in.clauses.push_back({kind, {in.source, begin, in.offset()}, {}, std::move(parts)});
    return matched;
  }
};

template <Token::Kind kind, typename... Rules>
struct token {
  static bool match(Input& in) {
    if (!matches<clause<Clause::Kind::token, Rules...>>(in)) return false;
    const Span span = in.clauses.back().span;
    const std::string_view text = span.text();
    const bool is_quoted = kind == Token::Kind::text || text[0] == '`';
    in.clauses.back().token = {kind, std::string(is_quoted ? text.substr(1, text.size() - 2) : text), span};
    return true;
  }
};

template <const std::string_view& wanted, typename Rule>
struct expect {
  static bool match(Input& in) {
    if (matches<blanks>(in) && matches<Rule>(in)) return true;
    const Span place{in.source, in.offset(), in.offset()};
    if (in.empty()) throw Error("the formula ends where it needs {}", wanted).at(place);
    throw Error("the formula needs {} here", wanted)
        .hint("arithmetic goes inside I(...), and a column's name that has blanks or signs between backticks")
        .at(place);
  }
};

constexpr std::string_view a_term = "a term", a_bracket = "`)`", a_square_bracket = "`]`", a_quote = "a closing quote",
                           an_operator = "`+` or another operator";

template <typename... Rules>
using symbol = token<Token::Kind::symbol, Rules...>;
template <char mark>
struct quotation : seq<one<mark>, star<not_one<mark>>, expect<a_quote, one<mark>>> {};
struct letter : sor<peg::identifier_first, peg::utf8::range<0xAA, 0x10FFFF>> {};
struct name : token<Token::Kind::name, sor<seq<letter, star<sor<letter, digit, one<'.'>>>>, quotation<'`'>>> {};
struct fraction : seq<one<'.'>, plus<digit>> {};
struct number : token<Token::Kind::number, sor<seq<plus<digit>, opt<fraction>>, fraction>,
                      opt<one<'e', 'E'>, opt<one<'+', '-'>>, plus<digit>>> {};
struct text : token<Token::Kind::text, sor<quotation<'"'>, quotation<'\''>>> {};
struct within : peg::string<'%', 'i', 'n', '%'> {};
struct sign : symbol<sor<within, peg::two<'%'>, seq<one<'=', '!', '<', '>'>, one<'='>>,
                         one<'+', '-', '*', '/', '^', '%', '<', '>', '=', '!', '&', '|', ','>>> {};

// What stands in a call is the language's to judge.
struct piece;
struct arguments : clause<Clause::Kind::variable, symbol<one<'('>>, star<piece>, expect<a_bracket, symbol<one<')'>>>> {
};
struct list
    : clause<Clause::Kind::variable, symbol<one<'['>>, star<piece>, expect<a_square_bracket, symbol<one<']'>>>> {};
struct piece : sor<name, number, text, sign, arguments, list> {};

struct sum;
struct bar : symbol<one<'|'>, opt<one<'|'>>> {};
struct bracket : clause<Clause::Kind::bracket, one<'('>, sum, opt<bar, sum>, expect<a_bracket, one<')'>>> {};
struct variable : clause<Clause::Kind::variable, name, opt<arguments>> {};
struct atom : expect<a_term, sor<variable, number, symbol<one<'.'>>, bracket>> {};
template <typename Operand, typename Operator>
using chain = clause<Clause::Kind::chain, Operand, star<symbol<Operator>, Operand>>;
struct product : chain<chain<chain<chain<atom, one<'^'>>, one<':'>>, within>, one<'*', '/'>> {};
struct plus_or_minus : symbol<one<'+', '-'>> {};
struct sum : clause<Clause::Kind::chain, star<plus_or_minus>, product, star<plus<plus_or_minus>, product>> {};

struct response : clause<Clause::Kind::variable, plus<piece>, at<blanks, one<'~'>>> {};
struct has_tilde : at<peg::until<one<'~'>>> {};
struct formula : clause<Clause::Kind::formula, opt<has_tilde, opt<response>, blanks, one<'~'>>, sum,
                        expect<an_operator, peg::eof>> {};

}  // namespace
}  // namespace rules

Clause read_clauses(Span text) {
  rules::Input in(text);
  rules::matches<rules::formula>(in);
  return std::move(in.clauses.back());
}

}  // namespace bmod::regression
