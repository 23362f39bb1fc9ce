#include "runtime/script/sources.hpp"

#include <algorithm>

#include "lang/syntax/parser.hpp"
#include "runtime/script/context.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/statements.hpp"

namespace bmod {

const Source& add_source(Source source, const std::filesystem::path& directory, Context& context) {
  const Source& kept = context.sources.emplace_back(as_script(std::move(source)));
  context.directories[&kept] = directory;
  return kept;
}

void execute_source(const Source& source, Scope& scope, const std::function<void(const Statement&)>& on_done) {
  Parser parser(source);
  while (std::optional<Statement> parsed = parser.next()) {
    const Statement& statement = scope.context.statements.emplace_back(std::move(*parsed));
    execute(statement, scope);
    if (on_done) on_done(statement);
  }
}

void use_file(const Statement& statement, Scope& scope) {
  Context& context = scope.context;
  if (&scope != context.script) throw Error("`use` belongs at the top level of a script");
  const std::string shown = evaluate(statement.parts[0], scope).string("what follows `use`");
  const std::filesystem::path path = context.path_to_read(shown, statement.span);
  std::string text = read_file(path, shown);
  const std::filesystem::path identity = std::filesystem::weakly_canonical(path);
  if (std::ranges::count(context.files_running, identity) > 0)
    throw Error("`use` goes round in a cycle: {} is still running", shown);
  if (context.files_running.size() > limits::nesting)
    throw Error("files `use` one another more than {} deep, which is the limit", limits::nesting);
  if (!context.files_used.insert(identity).second) return;
  std::vector<std::filesystem::path> running = context.files_running;
  running.push_back(identity);
  const Temporarily deeper(context.files_running, std::move(running));
  execute_source(add_source({path.lexically_normal().string(), std::move(text)}, path.parent_path(), context), scope);
}

}  // namespace bmod
