// Phrases to statements.
#include "lang/syntax/parser.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "lang/base/interrupt.hpp"
#include "lang/base/spelling.hpp"
#include "lang/syntax/phrases.hpp"

namespace bmod {
namespace syntax {
namespace {

using enum Statement::Kind;

constexpr std::array<std::pair<std::string_view, Statement::Kind>, 15> keywords{{{"data", data},
                                                                                 {"observe", event},
                                                                                 {"factor", factor},
                                                                                 {"query", query},
                                                                                 {"explain", explain},
                                                                                 {"plot", plot},
                                                                                 {"assert", assertion},
                                                                                 {"set", setting},
                                                                                 {"use", use},
                                                                                 {"fn", function},
                                                                                 {"model", model},
                                                                                 {"for", loop},
                                                                                 {"var", variable},
                                                                                 {"if", branch},
                                                                                 {"while", repetition}}};

Statement::Kind kind_opened_by(std::string_view keyword) {
  const auto found = std::ranges::find(keywords, keyword, &std::pair<std::string_view, Statement::Kind>::first);
  return found == keywords.end() ? result : found->second;
}

std::vector<Statement> build_block(const Phrase& phrase) {
  std::vector<Statement> block;
  if (phrase.tag == Tag::statement) {
    block.push_back(build_statement(phrase));
    return block;
  }
  for (const Phrase& child : phrase.children) block.push_back(build_statement(child));
  return block;
}

void check_target(const Statement& statement) {
  const Expression& target = statement.parts[0];
  if (root_name(target) && (target.kind == Expression::Kind::name || target.kind == Expression::Kind::index ||
                            statement.kind == definition)) {
    return;
  }
  if (statement.kind == prior) {
    throw Error("only a new name can stand left of `~`")
        .hint("to say where data came from, write `observe {}`", statement.span.text())
        .at(target.span);
  }
  Error error("only a name, or an element of an array, can stand left of `=`");
  throw(target.kind == Expression::Kind::call
            ? std::move(error).hint("a function is defined as `fn {} = ...`", target.span.text())
            : std::move(error).hint("write `==` to compare two values"))
      .at(target.span);
}

}  // namespace

void check_distinct_labels(std::span<const Expression> parts) {
  Names seen;
  for (const Expression& part : parts) {
    if (part.label && !seen.insert(part.label).second)
      throw Error("`{}` is given twice", part.label.text()).at(part.span);
  }
}

Statement build_statement(const Phrase& phrase) {
  Statement statement{.span = phrase.span};
  bool has_body = false;
  for (const Phrase& child : phrase.children) {
    if (child.tag == Tag::word && &child == phrase.children.data()) {
      statement.kind = kind_opened_by(child.span.text());
    } else if (child.tag == Tag::word) {
      statement.name = Symbol(child.span.text());
    } else if (child.tag == Tag::infix) {
      statement.kind = statement.kind == event ? likelihood : child.span.text() == "~" ? prior : definition;
    } else if (child.tag == Tag::parameters) {
      statement.has_parameter_list = true;
      for (const Phrase& parameter : child.children) statement.parts.push_back(build_expression(parameter));
    } else if (child.tag == Tag::block || child.tag == Tag::statement) {
      (std::exchange(has_body, true) ? statement.otherwise : statement.body) = build_block(child);
    } else if (statement.kind == function) {
      statement.body.push_back({.kind = result, .span = child.span, .parts = {build_expression(child)}});
    } else {
      statement.parts.push_back(build_expression(child));
    }
  }
  if (statement.kind == query) statement.name = std::exchange(statement.parts[0].label, Symbol());
  if (statement.kind == definition || statement.kind == prior) check_target(statement);
  check_distinct_labels(statement.parts);
  return statement;
}

}  // namespace syntax

Source as_script(Source source) {
  source.text = composed(source.text);
  if (source.text.size() > UINT32_MAX) throw Error("{} is too long for a script: the limit is 4 GB", source.name);
  if (source.text.starts_with("\xEF\xBB\xBF")) source.text.erase(0, 3);
  return source;
}

std::optional<Statement> Parser::next() {
  const std::optional<syntax::Phrase> phrase = syntax::match_statement(source_, position_);
  return phrase ? std::optional(syntax::build_statement(*phrase)) : std::nullopt;
}

std::vector<Statement> parse_whole(const Source& source) {
  std::vector<Statement> statements;
  Parser parser(source);
  while (std::optional<Statement> statement = parser.next()) {
    poll_interrupt();
    statements.push_back(std::move(*statement));
  }
  return statements;
}

}  // namespace bmod
