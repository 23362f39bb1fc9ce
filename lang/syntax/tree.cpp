#include "lang/syntax/tree.hpp"

#include <algorithm>

namespace bmod {

bool Expression::is_binding() const {
  return kind == Kind::comparison && !parenthesised && operators.size() == 1 && operators[0] == Operator::member &&
         operands[0].kind == Kind::name;
}

void add_mentions(const Expression& expression, Names& names) {
  if (expression.kind == Expression::Kind::name) names.insert(expression.name);
  for (const Expression& operand : expression.operands) add_mentions(operand, names);
}

void add_mentions(const Statement& statement, Names& names) {
  const bool has_target = statement.kind == Statement::Kind::definition || statement.kind == Statement::Kind::prior;
  for (const Expression& part : statement.parts) {
    if (!has_target || &part != statement.parts.data()) {
      add_mentions(part, names);
    } else if (part.kind == Expression::Kind::index) {
      for (const Expression& subscript : part.arguments()) add_mentions(subscript, names);
    }
  }
  for (const Statement& inner : statement.body) add_mentions(inner, names);
  for (const Statement& inner : statement.otherwise) add_mentions(inner, names);
}

bool intersect(const Names& a, const Names& b) {
  return std::ranges::any_of(a, [&](const std::string& name) { return b.contains(name); });
}

Names defined_names(const Statement& statement) {
  using enum Statement::Kind;
  Names names;
  if (statement.kind == definition || statement.kind == prior) names.insert(root_name(statement.parts[0]));
  if (statement.kind == function || statement.kind == model) names.insert(statement.name);
  if (statement.kind == query && !statement.name.empty()) names.insert(statement.name);
  if (statement.kind == data) {
    for (const Expression& part : statement.parts) names.insert(part.label);
  }
  if (statement.kind != loop) return names;
  for (const Statement& inner : statement.body) {
    const bool is_piece =
        (inner.kind == definition || inner.kind == prior) && inner.parts[0].kind == Expression::Kind::index;
    if (is_piece || inner.kind == loop) names.merge(defined_names(inner));
  }
  return names;
}

std::string root_name(const Expression& expression) {
  const Expression* root = &expression;
  while (root->kind == Expression::Kind::index || root->kind == Expression::Kind::field) root = root->operands.data();
  return root->kind == Expression::Kind::name ? root->name : "";
}

const Expression& without_subscripts(const Expression& expression) {
  const auto names_a_column = [](const Expression& index) {
    return index.operands.size() == 2 && index.operands[1].kind == Expression::Kind::text;
  };
  const Expression* base = &expression;
  while (base->kind == Expression::Kind::index && !names_a_column(*base)) base = base->operands.data();
  return *base;
}

std::string spelling(const Expression& expression) {
  std::string text;
  bool is_quoted = false, is_escaped = false;
  for (const char c : expression.span.text()) {
    if (is_quoted || (c != ' ' && c != '\t' && c != '\r' && c != '\n')) text += c;
    if (c == '"' && !is_escaped) is_quoted = !is_quoted;
    is_escaped = c == '\\' && !is_escaped;
  }
  return text;
}

}  // namespace bmod
