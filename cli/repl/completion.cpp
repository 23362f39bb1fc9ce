#include "cli/repl/completion.hpp"

#include <algorithm>

#include "runtime/editor/completion.hpp"
#include "runtime/render/terminal.hpp"

namespace bmod::cli {
namespace {

using editor::Suggestion;

editor::Suggestions suggestions_for_order(const std::string& line, std::span<const std::string> commands) {
  const std::size_t argument = line.find(' ') + 1;
  editor::Suggestions found{{argument, line.size()}};
  std::vector<std::string> words;
  if (argument == 0) {
    words.assign(commands.begin(), commands.end());
  } else if (line.starts_with(":help ")) {
    words = topic_names();
    words.insert(words.end(), {"distributions", "questions", "functions"});
  } else if (line.starts_with(":load ") || line.starts_with(":save ")) {
    found = editor::suggest_files(line.substr(argument), ".");
    found.typed = {argument + found.typed.begin, line.size()};
  }
  for (std::string& word : words) found.all.push_back({std::move(word), Suggestion::Kind::text});
  return found;
}

}  // namespace

// Tab inserts what all the words share, so where a parameter fits, the hundreds of built-in names stand back.
Completions complete(const std::string& entry, std::vector<DefinedName> names, std::span<const std::string> commands) {
  const Source source{"<input>", entry};
  const editor::Draft draft(source, std::move(names), ".");
  editor::Suggestions found =
      entry.starts_with(':') ? suggestions_for_order(entry, commands) : suggest(draft, entry.size());
  const std::string typed = entry.substr(found.typed.begin);
  std::erase_if(found.all, [&](const Suggestion& each) {
    return !each.text.starts_with(typed) || printable(each.text) != each.text;
  });
  const bool fits_a_parameter = std::ranges::count(found.all, Suggestion::Kind::parameter, &Suggestion::kind) > 0;
  const Suggestion::Kind least_likely = !fits_a_parameter ? Suggestion::Kind::built_in
                                        : typed.empty()   ? Suggestion::Kind::parameter
                                                          : Suggestion::Kind::function;
  std::set<std::string> words;
  for (const Suggestion& each : found.all) {
    if (each.kind <= least_likely) words.insert(each.text + (each.kind == Suggestion::Kind::keyword ? " " : ""));
  }
  return {typed.size(), {words.begin(), words.end()}};
}

}  // namespace bmod::cli
