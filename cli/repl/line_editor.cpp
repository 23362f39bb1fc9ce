#include "cli/repl/line_editor.hpp"

#include <fcntl.h>
#include <histedit.h>
#include <langinfo.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "runtime/render/terminal.hpp"

namespace bmod::cli {
namespace {

std::filesystem::path history_path() {
  if (const char* chosen = std::getenv("BMOD_HISTORY")) return chosen;
  const char* home = std::getenv("HOME");
  return home ? std::filesystem::path(home) / ".bmod_history" : "";
}

using Past = std::unique_ptr<History, decltype(&history_end)>;

Past saved_history() {
  constexpr int most_entries = 2000;
  Past past(history_init(), history_end);
  HistEvent event{};
  history(past.get(), &event, H_SETSIZE, most_entries);
  history(past.get(), &event, H_SETUNIQUE, 1);
  history(past.get(), &event, H_LOAD, history_path().c_str());
  return past;
}

// The file is read again, since another prompt may have added to it.
std::string saved_history_with(const std::string& entry) {
  const Past past = saved_history();
  HistEvent event{};
  history(past.get(), &event, H_ENTER, entry.c_str());
  // libedit writes only to a real file.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> copy(std::tmpfile(), std::fclose);
  if (!copy || history(past.get(), &event, H_SAVE_FP, copy.get()) < 0 || std::fflush(copy.get()) != 0)
    throw Error("the history could not be saved");
  std::string text(std::ftell(copy.get()), '\0');
  std::rewind(copy.get());
  text.resize(std::fread(text.data(), 1, text.size(), copy.get()));
  return text;
}

bool more_is_typed() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return poll(&input, 1, 0) > 0;
}

std::string common_beginning(const std::vector<std::string>& words) {
  std::size_t size = words[0].size();
  for (const std::string& word : words)
    size = std::min<std::size_t>(size, std::ranges::mismatch(word, words[0]).in1 - word.begin());
  while (size > 0 && size < words[0].size() && (words[0][size] & 0xC0) == 0x80) --size;
  return words[0].substr(0, size);
}

void list_words(const std::vector<std::string>& words) {
  const std::size_t width = Terminal::of(stdout).width;
  std::string text = "\n", line;
  for (const std::string& word : words) {
    if (display_width(line + word) >= width) text += std::exchange(line, "") + "\n";
    line += printable(word) + "  ";
  }
  std::fputs((text + line + "\n").c_str(), stdout);
}

}  // namespace

struct LineEditor::State {
  static State& of(EditLine* editor) {
    void* state = nullptr;
    el_get(editor, EL_CLIENTDATA, &state);
    return *static_cast<State*>(state);
  }

  // A tab at the start of a line, or after a blank in pasted text, is only a blank.
  static unsigned char on_tab(EditLine* editor, int /*key*/) {
    const LineInfo* line = el_line(editor);
    const std::string before(line->buffer, line->cursor);
    const Completions found =
        before.find_first_not_of(' ') == std::string::npos ? Completions() : of(editor).complete(before);
    const bool is_pasted = more_is_typed() && std::ranges::any_of(found.words, [&](const std::string& word) {
                             return word.size() == found.typed;
                           });
    if (found.words.empty() || is_pasted || (found.typed == 0 && more_is_typed()))
      return el_insertstr(editor, " "), CC_REFRESH;
    const std::string added = common_beginning(found.words).substr(found.typed);
    if (!added.empty()) return el_insertstr(editor, added.c_str()), CC_REFRESH;
    list_words(found.words);
    return CC_REDISPLAY;
  }

  static unsigned char on_ctrl_c(EditLine* /*editor*/, int /*key*/) {
    Run::current().cancel();
    return CC_EOF;
  }

  std::function<Completions(const std::string&)> complete;
  Past past{nullptr, history_end};
  std::unique_ptr<EditLine, decltype(&el_end)> editor{nullptr, el_end};
  std::string prompt;
  HistEvent event{};
};

LineEditor::LineEditor(std::function<Completions(const std::string&)> complete) : state_(std::make_unique<State>()) {
  // libedit drops all but ASCII unless characters are UTF-8. Numbers are not touched.
  std::setlocale(LC_CTYPE, "");
  if (std::string_view(nl_langinfo(CODESET)) != "UTF-8") std::setlocale(LC_CTYPE, "C.UTF-8");
  state_->complete = std::move(complete);
  state_->editor.reset(el_init("bmod", stdin, stdout, stderr));
  EditLine* editor = state_->editor.get();
  state_->past = saved_history();
  el_set(editor, EL_CLIENTDATA, state_.get());
  el_set(
      editor, EL_PROMPT, +[](EditLine* asking) { return State::of(asking).prompt.c_str(); });
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_SIGNAL, 1);
  el_set(editor, EL_HIST, history, state_->past.get());
  // The narrow form of this call leaks its two texts.
  el_wset(editor, EL_ADDFN, L"bmod-complete", L"Complete a name", &State::on_tab);
  el_set(editor, EL_BIND, "^I", "bmod-complete", nullptr);
  el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_source(editor, nullptr);
  // While a line is edited Ctrl-C is a key: as a signal, it would go unseen if it came between two reads.
  // It is bound last, and in vi's command map too, since a change of mode in ~/.editrc clears the keys.
  el_set(editor, EL_SETTY, "-d", "-intr", nullptr);
  el_wset(editor, EL_ADDFN, L"bmod-cancel", L"Drop the entry", &State::on_ctrl_c);
  el_set(editor, EL_BIND, "^C", "bmod-cancel", nullptr);
  el_set(editor, EL_BIND, "-a", "^C", "bmod-cancel", nullptr);
}

LineEditor::~LineEditor() = default;

std::optional<std::string> LineEditor::read(const std::string& prompt) {
  state_->prompt = prompt;
  // The terminal takes keys raw before the prompt shows, so that none typed at once is lost.
  el_set(state_->editor.get(), EL_PREP_TERM, 1);
  int count = 0;
  const char* line = el_gets(state_->editor.get(), &count);
  if (line) return line;
  el_reset(state_->editor.get());
  std::fputs("\n", stdout);
  poll_interrupt();
  return std::nullopt;
}

void LineEditor::remember(const std::string& entry, const Files& files) {
  const std::size_t last = entry.find_last_not_of(" \r\n");
  if (last == std::string::npos) return;
  const std::string line = entry.substr(0, last + 1);
  history(state_->past.get(), &state_->event, H_ENTER, line.c_str());
  const std::filesystem::path path = history_path();
  if (const int created = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600); created >= 0)
    close(created);  // private
  try {
    files.write_over_own(path, saved_history_with(line),
                         [](std::string_view old) { return old.starts_with("_HiStOrY_V2_"); });
  } catch (const Error&) {
    // The prompt works as well without.
  }
}

}  // namespace bmod::cli
