#include "runtime/script/sources.hpp"

#include <algorithm>

#include "lang/syntax/parser.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/statements.hpp"

namespace bmod {

const Source& add_source(Source source, const std::filesystem::path& directory, Context& context) {
  const Source& kept = context.sources.emplace_back(as_script(std::move(source)));
  context.directories[&kept] = directory;
  return kept;
}

std::span<const Statement> used_statements(const std::string& shown, const Span& use,
                                           std::set<std::filesystem::path>& used, Context& context) {
  const std::filesystem::path path = context.path_to_read(shown, use);
  std::string text = read_file(path, shown);
  if (!used.insert(std::filesystem::weakly_canonical(path)).second) return {};
  return context.statements.emplace_back(
      parse_recovering(add_source({path.lexically_normal().string(), std::move(text)}, path.parent_path(), context)));
}

void use_file(const ir::Step& step, Frame& frame) {
  Context& context = frame.context;
  if (&frame.home != context.script || &step != frame.home.history.back()->body.data())
    throw Error("`use` belongs at the top level of a script");
  const std::string shown = evaluate(step.parts[0], frame).string("what follows `use`");
  const std::size_t sources = context.sources.size();
  const std::span<const Statement> statements = used_statements(shown, step.span(), context.files_used, context);
  if (context.on_use && context.sources.size() > sources) context.on_use(step.span(), context.sources.back());
  std::vector<std::filesystem::path> running = context.files_running;
  running.push_back(std::filesystem::weakly_canonical(context.resolve(shown, step.span())));
  if (std::ranges::count(running, running.back()) > 1)
    throw Error("`use` goes round in a cycle: {} is still running", shown);
  if (context.files_running.size() > limits::nesting)
    throw Error("files `use` one another more than {} deep, which is the limit", limits::nesting);
  const Temporarily deeper(context.files_running, std::move(running));
  for (const Statement& statement : statements) execute(statement, context);
}

}  // namespace bmod
