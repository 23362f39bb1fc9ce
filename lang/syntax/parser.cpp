// Phrases to statements.
#include "lang/syntax/parser.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "lang/base/interrupt.hpp"
#include "lang/base/limits.hpp"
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

void check_target(const Statement& statement) {
  const Expression& target = statement.parts[0];
  if (!root_name(target).empty() && (target.kind == Expression::Kind::name || target.kind == Expression::Kind::index ||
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

std::vector<Statement> build_block(const Phrase& phrase, Faults& faults);

Statement build_statement(const Phrase& phrase, Faults& faults) try {
  Statement statement{.span = phrase.span};
  bool has_body = false;
  for (const Phrase& child : phrase.children) {
    if (child.tag == Tag::word && &child == phrase.children.data()) {
      statement.kind = kind_opened_by(child.span.text());
    } else if (child.tag == Tag::word) {
      statement.name = child.span.text();
    } else if (child.tag == Tag::infix) {
      statement.kind = statement.kind == event ? likelihood : child.span.text() == "~" ? prior : definition;
    } else if (child.tag == Tag::parameters) {
      statement.has_parameter_list = true;
      for (const Phrase& parameter : child.children) statement.parts.push_back(build_expression(parameter));
    } else if (child.tag == Tag::block || child.tag == Tag::statement) {
      (std::exchange(has_body, true) ? statement.otherwise : statement.body) = build_block(child, faults);
    } else if (statement.kind == function) {
      statement.body.push_back({.kind = result, .span = child.span, .parts = {build_expression(child)}});
    } else {
      statement.parts.push_back(build_expression(child));
    }
  }
  if (statement.kind == query) statement.name = std::exchange(statement.parts[0].label, "");
  if (statement.kind == definition || statement.kind == prior) check_target(statement);
  check_distinct_labels(statement.parts);
  return statement;
} catch (const Error&) {
  faults.push_back(std::current_exception());
  return {};
}

std::vector<Statement> build_block(const Phrase& phrase, Faults& faults) {
  std::vector<Statement> block;
  for (const Phrase& inner : phrase.tag == Tag::statement ? std::span(&phrase, 1) : std::span(phrase.children))
    block.push_back(build_statement(inner, faults));
  return block;
}

}  // namespace

void check_distinct_labels(std::span<const Expression> parts) {
  Names seen;
  for (const Expression& part : parts) {
    if (!part.label.empty() && !seen.insert(part.label).second)
      throw Error("`{}` is given twice", part.label).at(part.span);
  }
}

}  // namespace syntax

Source as_script(Source source) {
  source.text = composed(source.text);
  if (source.text.size() > UINT32_MAX) throw Error("{} is too long for a script: the limit is 4 GB", source.name);
  if (source.text.starts_with("\xEF\xBB\xBF")) source.text.erase(0, 3);
  return source;
}

std::vector<Statement> parse_recovering(const Source& source) {
  std::vector<Statement> statements;
  syntax::Faults faults;
  for (std::size_t position = 0, found = 0; found < limits::faults; found += std::exchange(faults, {}).size()) {
    poll_interrupt();
    const std::optional<syntax::Phrase> phrase = syntax::match_statement(source, position, faults);
    if (!phrase) break;
    if (faults.empty()) {
      statements.push_back(syntax::build_statement(*phrase, faults));
    } else {
      statements.emplace_back();
    }
    if (!faults.empty()) statements.back() = {.kind = Statement::Kind::faulty, .span = phrase->span, .faults = faults};
  }
  return statements;
}

std::vector<Statement> parse_whole(const Source& source) {
  std::vector<Statement> statements = parse_recovering(source);
  for (const Statement& statement : statements) {
    if (!statement.faults.empty()) std::rethrow_exception(statement.faults[0]);
  }
  return statements;
}

}  // namespace bmod
