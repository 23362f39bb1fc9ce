// The grammar. It never goes back over a phrase, so its time is linear; precedence is left to build_expression.
#include <tao/pegtl.hpp>

#include "lang/base/limits.hpp"
#include "lang/syntax/parser.hpp"
#include "lang/syntax/phrases.hpp"

namespace bmod::syntax {
namespace {

using namespace tao::pegtl;

struct Input : memory_input<tracking_mode::lazy, tao::pegtl::eol::lf_crlf, const char*> {
  Input(const Source& script, std::size_t start)
      : memory_input(script.text.data() + start, script.text.data() + script.text.size(), ""), script(script) {}
  std::uint32_t offset() const { return current() - script.text.data(); }

  const Source& script;
  std::vector<Phrase> phrases;
  std::vector<Span> open_brackets;
  std::size_t depth = 0;
  Faults faults;
};

template <std::size_t N>
struct Words {
  constexpr Words(const char (&words)[N]) { std::copy_n(words, N, text); }
  char text[N]{};
};

template <typename... Rules>
bool matches(Input& in) {
  return normal<seq<Rules...>>::template match<apply_mode::nothing, rewind_mode::required, nothing, normal>(in);
}

// Keeps what its rules match as a phrase, whose children are the phrases within.
template <Tag tag, typename... Rules>
struct phrase {
  static bool match(Input& in) {
    const std::uint32_t begin = in.offset();
    const auto first = std::ssize(in.phrases);
    const bool matched = matches<Rules...>(in);
    std::vector<Phrase> children(std::make_move_iterator(in.phrases.begin() + first),
                                 std::make_move_iterator(in.phrases.end()));
    in.phrases.erase(in.phrases.begin() + first, in.phrases.end());
    if (matched) in.phrases.push_back({tag, {&in.script, begin, in.offset()}, std::move(children)});
    return matched;
  }
};

template <Words wanted, typename Rule>
struct expect {
  static bool match(Input& in) {
    if (matches<Rule>(in)) return true;
    fail_expecting(in.script, in.offset(), wanted.text, in.open_brackets.empty() ? Span() : in.open_brackets.back());
  }
};

template <typename... Rules>
struct nested {
  static bool match(Input& in) {
    if (++in.depth > limits::nesting + 1) fail_nesting({&in.script, in.offset(), in.offset()});
    const bool matched = matches<Rules...>(in);
    --in.depth;
    return matched;
  }
};

// A fault is noted, and its statement passed over. The end of the text is a fault of the outermost statement alone.
template <bool is_in_block, typename... Rules>
struct recovering {
  static bool match(Input& in) {
    const std::size_t start = in.offset(), depth = in.depth;
    const auto phrases = std::ssize(in.phrases);
    try {
      return matches<Rules...>(in);
    } catch (const Error& fault) {
      if (is_in_block && (dynamic_cast<const IncompleteInput*>(&fault) || in.faults.size() >= limits::faults)) throw;
      in.faults.push_back(std::current_exception());
    }
    in.phrases.erase(in.phrases.begin() + phrases, in.phrases.end());
    in.open_brackets.clear();
    in.depth = depth;
    if (start == in.script.text.size()) return false;  // nothing is left to pass over
    in.bump(std::max(end_of_faulty_statement(in.script.text, start, is_in_block), start + 1) - in.offset());
    return true;
  }
};

struct inside_brackets {
  static bool match(Input& in) { return !in.open_brackets.empty(); }
};

// Blanks and comments. The end of a line is a blank only inside brackets, or where something must follow.
struct space : sor<one<' ', '\t', '\r'>, utf8::one<0xA0, 0xFEFF, 0x200B, 0x202F>> {};
struct comment : seq<one<'#'>, star<utf8::not_one<'\n'>>> {};
struct any_gap : star<sor<space, comment, one<'\n'>>> {};
struct gap : star<sor<space, comment, seq<inside_brackets, one<'\n'>>>> {};

template <char open, Words closing, char close, typename... Rules>
struct bracketed {
  static bool match(Input& in) {
    if (!matches<one<open>>(in)) return false;
    in.open_brackets.push_back({&in.script, in.offset() - 1, in.offset()});
    matches<gap, Rules..., gap, expect<closing, one<close>>>(in);
    in.open_brackets.pop_back();
    return true;
  }
};

// Words. Beyond ASCII, all is a letter but the blocks of punctuation and symbols.
struct letter : sor<ranges<'a', 'z', 'A', 'Z', '_'>,
                    utf8::ranges<0xB5, 0xB5, 0xC0, 0xD6, 0xD8, 0xF6, 0xF8, 0x1FFF, 0x2102, 0x214F, 0x2C00, 0x2DFF,
                                 0x3040, 0xD7FF, 0xF900, 0xFDFF, 0xFE70, 0xFEFC, 0x10000, 0x1EFFF, 0x20000, 0x3FFFF>> {
};
struct word_character : sor<letter, digit, utf8::range<0x2080, 0x209C>> {};
struct any_word : seq<letter, star<word_character>> {};

template <Words words>
struct key {
  static bool match(Input& in) {
    const std::string_view text = words.text;
    if (!std::string_view(in.current(), in.size()).starts_with(text)) return false;
    auto marker = in.mark<rewind_mode::required>();
    in.bump(text.size());
    return marker(matches<not_at<word_character>>(in));
  }
};

struct constant_word : sor<key<"true">, key<"false">, key<"missing">> {};
struct reserved : sor<key<"observe">, key<"query">, key<"return">, key<"if">, key<"then">, key<"else">, key<"for">,
                      key<"while">, key<"in">, key<"and">, key<"or">, key<"not">, constant_word> {};
struct plain_name : seq<not_at<reserved>, any_word> {};
struct name : phrase<Tag::word, plain_name> {};
struct word : phrase<Tag::word, any_word> {};

// Literals.
struct digits : seq<digit, star<opt<one<'_'>>, digit>> {};
struct fraction : seq<one<'.'>, digits> {};
struct number
    : phrase<Tag::number, sor<seq<digits, opt<fraction>>, fraction>, opt<one<'e', 'E'>, opt<one<'+', '-'>>, digits>> {};
struct text_character : sor<seq<one<'\\'>, one<'"', '\\'>>, utf8::not_one<'"', '\n'>> {};
struct text : phrase<Tag::text, one<'"'>, star<text_character>, expect<"a closing quote", one<'"'>>> {};

// Expressions.
struct expression;
struct required_expression : seq<any_gap, expect<"a value", expression>> {};
struct equals : seq<gap, one<'='>, not_at<one<'=', '>'>>> {};
struct comma : seq<gap, one<','>, any_gap> {};
template <typename Item>
struct items : opt<Item, star<comma, Item>, opt<comma>> {};

struct option : phrase<Tag::labelled, at<any_word, equals>, word, equals, required_expression> {};
struct condition : seq<gap, phrase<Tag::given, one<'|'>, not_at<one<'|'>>, required_expression>> {};
struct call
    : phrase<Tag::call, bracketed<'(', "`,` or `)`", ')', items<sor<option, seq<expression, opt<condition>>>>>> {};
struct subscript : sor<phrase<Tag::whole_axis, one<':'>, at<gap, one<',', ']'>>>, expression> {};
struct index : phrase<Tag::index, bracketed<'[', "`,` or `]`", ']', expect<"an index", subscript>,
                                            star<comma, expect<"an index", subscript>>>> {};
struct field : phrase<Tag::field, one<'.'>, word> {};

struct for_clause : phrase<Tag::labelled, key<"for">, gap, expect<"a name", name>, gap, expect<"`in`", key<"in">>,
                           required_expression> {};
struct if_clause : seq<key<"if">, required_expression> {};
struct comprehension_tail : phrase<Tag::comprehension_tail, for_clause, star<gap, sor<for_clause, if_clause>>> {};
struct list_items : opt<expression, sor<seq<gap, comprehension_tail>, seq<star<comma, expression>, opt<comma>>>> {};
struct array : phrase<Tag::list, bracketed<'[', "`,` or `]`", ']', list_items>> {};
struct entry : phrase<Tag::labelled, sor<word, text, number>, gap, expect<"`:`", one<':'>>, required_expression> {};
struct record : phrase<Tag::record, bracketed<'{', "`,` or `}`", '}', items<entry>>> {};
struct group : phrase<Tag::group, bracketed<'(', "`)`", ')', required_expression>> {};

struct conditional : phrase<Tag::conditional, key<"if">, required_expression, any_gap, expect<"`then`", key<"then">>,
                            required_expression, any_gap, expect<"`else`", key<"else">>, required_expression> {};
template <typename Name>
struct lambda_head : seq<sor<Name, seq<one<'('>, any_gap, items<Name>, any_gap, one<')'>>>, gap, string<'=', '>'>> {};
struct lambda : phrase<Tag::lambda, at<lambda_head<plain_name>>, lambda_head<name>, required_expression> {};

struct primary : sor<number, text, name, phrase<Tag::word, constant_word>, group, array, record> {};
struct suffix : sor<field, seq<star<space>, sor<call, index>>> {};
struct prefix : phrase<Tag::prefix, sor<one<'-', '+'>, key<"not">>> {};
struct bare_operand : sor<lambda, conditional, seq<primary, star<suffix>>> {};
struct operand : sor<seq<plus<prefix, any_gap>, expect<"a value", bare_operand>>, bare_operand> {};
struct infix
    : phrase<Tag::infix,
             sor<seq<one<'=', '!', '<', '>'>, one<'='>>, two<'.'>, seq<one<'*', '/'>, not_at<one<'*', '/'>>>,
                 seq<one<'%'>, not_at<sor<one<'*', '%'>, string<'i', 'n', '%'>>>>, seq<one<'+', '-'>, not_at<one<'='>>>,
                 one<'<', '>', '@', '^'>, key<"and">, key<"or">, key<"in">>> {};
struct expression : phrase<Tag::expression, nested<operand, star<gap, infix, any_gap, expect<"a value", operand>>>> {};

// Statements. Most words that open one are keywords only there.
struct statement;
struct separators : star<sor<space, comment, one<'\n', ';'>>> {};
struct statement_end : seq<gap, expect<"the end of the statement", at<sor<one<'\n', ';', '}'>, eof>>>> {};
struct block_rest : nested<separators, star<recovering<true, statement, statement_end>, separators>,
                           expect<"a statement or `}`", one<'}'>>> {};
struct block : seq<any_gap, phrase<Tag::block, expect<"`{`", one<'{'>>, block_rest>> {};

template <Words words>
struct opener : seq<phrase<Tag::word, key<words>>, gap> {};
template <Words words>
struct soft_opener : seq<not_at<key<words>, sor<equals, seq<gap, one<'~'>>, one<'['>>>, opener<words>> {};
template <Words words>
struct opener_of_name : seq<at<key<words>, gap, any_word>, opener<words>> {};

struct new_name : expect<"a name", name> {};
struct parameter : phrase<Tag::labelled, name, opt<equals, required_expression>> {};
struct parameters : seq<gap, phrase<Tag::parameters, bracketed<'(', "`,` or `)`", ')', items<parameter>>>> {};
struct value_here : expect<"a value", expression> {};
struct more_parts : star<comma, sor<option, value_here>> {};
struct tilde : seq<gap, phrase<Tag::infix, one<'~'>>, required_expression> {};
struct assignment : seq<at<equals>, gap, phrase<Tag::infix, one<'='>>, required_expression> {};

struct data : seq<opener_of_name<"data">, list<expect<"a name", parameter>, comma>> {};
struct observe : seq<opener<"observe">, value_here, opt<tilde, opt<comma, expect<"`weights=`", option>>>> {};
struct query : seq<opener<"query">, sor<option, value_here>, more_parts> {};
struct command : seq<sor<soft_opener<"factor">, soft_opener<"explain">, soft_opener<"plot">, soft_opener<"assert">,
                         soft_opener<"use">>,
                     value_here, more_parts> {};
struct setting : seq<opener_of_name<"set">, list<expect<"a setting and `=`", option>, comma>> {};
struct variable : seq<opener_of_name<"var">, new_name, expect<"`=`", equals>, required_expression> {};
struct function
    : seq<opener_of_name<"fn">, new_name, expect<"`(`", parameters>, sor<seq<equals, required_expression>, block>> {};
struct model : seq<opener_of_name<"model">, new_name, opt<parameters>, block> {};
struct loop : seq<opener<"for">, new_name, gap, expect<"`in`", key<"in">>, required_expression, block> {};
struct repetition : seq<opener<"while">, value_here, block> {};
struct result : seq<opener<"return">, value_here> {};
struct branch : phrase<Tag::statement, opener<"if">, value_here, not_at<any_gap, key<"then">>, block,
                       opt<any_gap, key<"else">, any_gap, sor<nested<branch>, block>>> {};
struct statement
    : sor<branch, phrase<Tag::statement, sor<data, observe, query, command, setting, variable, function, model, loop,
                                             repetition, result, seq<expression, opt<sor<tilde, assignment>>>>>> {};

}  // namespace

std::optional<Phrase> match_statement(const Source& source, std::size_t& position, Faults& faults) {
  Input in(source, position);
  if (matches<separators>(in) && in.empty()) return std::nullopt;
  const std::uint32_t start = in.offset();
  matches<recovering<false, expect<"a statement", statement>, statement_end>>(in);
  position = in.offset();
  faults = std::move(in.faults);
  return faults.empty() ? std::move(in.phrases.back()) : Phrase{Tag::statement, {&source, start, in.offset()}};
}

}  // namespace bmod::syntax
