#include "cli/repl/completion.hpp"

#include <algorithm>
#include <cctype>

#include "runtime/render/terminal.hpp"
#include "runtime/session/vocabulary.hpp"

namespace bmod::cli {
namespace {

using Words = std::vector<std::string>;

bool is_in_name(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}

std::string_view last_word(std::string_view text) {
  return text.substr(text.size() - (std::find_if_not(text.rbegin(), text.rend(), is_in_name) - text.rbegin()));
}

Words files_beginning(const std::string& typed) {
  const std::string folder = typed.substr(0, typed.rfind('/') + 1);
  Words files;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
    files.push_back(folder + entry.path().filename().string() + (entry.is_directory(unreadable) ? "/" : ""));
  }
  return files;
}

Words fields_of(std::string_view owner, const std::vector<DefinedName>& names) {
  const auto found = std::ranges::find(names, owner, &DefinedName::name);
  if (found == names.end())
    return {"mean", "sd", "var", "median", "mode", "pdf(", "logpdf(", "cdf(", "sf(", "quantile(", "sample("};
  Words fields = field_names_of(found->value);
  // A column such as "Dose (mg)" is found by its letters and digits.
  for (std::string& field : fields) std::erase_if(field, std::not_fn(is_in_name));
  return fields;
}

// The parameters of the innermost call that is still open.
Words parameters_at(std::string_view before) {
  std::size_t open = before.size();
  for (int depth = 0; open-- > 0;) {
    depth += before[open] == ')' ? 1 : before[open] == '(' ? -1 : 0;
    if (depth < 0) break;
  }
  if (open >= before.size()) return {};
  const std::vector<Topic> topics = all_topics();
  const auto called = std::ranges::find(topics, last_word(before.substr(0, open)), &Topic::name);
  if (called == topics.end()) return {};
  std::string_view signature = called->signature;
  Words parameters;
  for (signature = signature.substr(0, signature.rfind(')')); signature.find('(') != std::string_view::npos;
       signature.remove_suffix(1)) {
    const std::string_view word = last_word(signature);
    signature.remove_suffix(word.size());
    const bool is_default =
        signature.ends_with('=') || signature.ends_with('"') || signature.ends_with('-') || signature.ends_with('.');
    if (!word.empty() && !is_default && word != "with" && word != "or") parameters.push_back(std::string(word) + "=");
  }
  return parameters;
}

Words words_after(std::string_view before, std::string_view typed, const std::vector<DefinedName>& names) {
  if (before.ends_with('.') && !before.ends_with(".."))
    return fields_of(last_word(before.substr(0, before.size() - 1)), names);
  if (before == "set ") return names_of_settings();
  Words words = before.starts_with(":help") ? Words{"distributions", "questions", "functions"} : parameters_at(before);
  const bool names_a_parameter = std::ranges::any_of(
      words, [&](const std::string& word) { return word.starts_with(typed) && word.ends_with('='); });
  if (names_a_parameter && typed.empty()) return words;
  for (const DefinedName& defined : names) words.push_back(defined.name);
  if (!names_a_parameter) std::ranges::copy(topic_names(), std::back_inserter(words));
  if (before.find_first_not_of(' ') == std::string_view::npos) {
    words.insert(words.end(), {"observe ", "query ", "explain ", "plot ", "data ", "set ", "model ", "assert ",
                               "factor ", "return "});
  }
  return words;
}

}  // namespace

Completions complete(const std::string& line, const std::vector<DefinedName>& names,
                     std::span<const std::string> commands) {
  std::string typed(last_word(line));
  Words words;
  if (line.starts_with(':') && line.find(' ') == std::string::npos) {
    typed = line;
    words.assign(commands.begin(), commands.end());
  } else if (line.starts_with(":load ") || line.starts_with(":save ")) {
    words = files_beginning(typed = line.substr(line.find(' ') + 1));
  } else if (std::ranges::count(line, '"') % 2 == 1) {
    words = files_beginning(typed = line.substr(line.rfind('"') + 1));
  } else {
    words = words_after(std::string_view(line).substr(0, line.size() - typed.size()), typed, names);
  }
  std::erase_if(words, [&](const std::string& word) { return !word.starts_with(typed) || printable(word) != word; });
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  return {typed.size(), std::move(words)};
}

}  // namespace bmod::cli
