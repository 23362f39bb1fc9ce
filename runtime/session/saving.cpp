#include "runtime/session/saving.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace bmod {
namespace {

using Paths = std::vector<const Expression*>;

void add_if_text(const Expression& expression, Paths& paths) {
  if (expression.kind == Expression::Kind::text) paths.push_back(&expression);
}

void find_paths(const Expression& expression, Paths& paths) {
  const bool reads = expression.kind == Expression::Kind::call && expression.operands[0].name == "read";
  if (reads && expression.operands.size() > 1) add_if_text(expression.operands[1], paths);
  for (const Expression& operand : expression.operands) find_paths(operand, paths);
}

void find_paths(const Statement& statement, Paths& paths) {
  const bool may_write = statement.kind == Statement::Kind::query || statement.kind == Statement::Kind::plot;
  for (const Expression& part : statement.parts) {
    if (statement.kind == Statement::Kind::use || (may_write && part.label == "to")) add_if_text(part, paths);
    find_paths(part, paths);
  }
  for (const Statement& inner : statement.body) find_paths(inner, paths);
  for (const Statement& inner : statement.otherwise) find_paths(inner, paths);
}

std::string quoted(const std::string& text) {
  std::ostringstream out;
  out << std::quoted(text);
  return out.str();
}

}  // namespace

std::string saved_script(const Listing& listing, const Context& context, const std::filesystem::path& directory) {
  const std::filesystem::path base = std::filesystem::absolute(directory / ".").lexically_normal();
  std::string script;
  for (const auto& [name, value] : context.inputs.settings)
    script += fmt::format("set {} = {}\n", name, written(value.scalar()->value, value.scalar()->element));
  for (const Statement* statement : listing) {
    std::string text(statement->span.text());
    Paths paths;
    find_paths(*statement, paths);
    for (auto path = paths.rbegin(); path != paths.rend(); ++path) {
      const std::string& given = (*path)->name;
      if (std::filesystem::path(given).is_absolute()) continue;
      const std::filesystem::path meant =
          std::filesystem::absolute(context.resolve(given, statement->span)).lexically_normal();
      text.replace((*path)->span.begin - statement->span.begin, (*path)->span.text().size(),
                   quoted(meant.lexically_proximate(base).string()));
    }
    const bool was_bare =
        statement->kind == Statement::Kind::query && statement->span.begin == statement->parts[0].span.begin;
    script += (was_bare ? "query " : "") + text + "\n";
  }
  return script;
}

}  // namespace bmod
