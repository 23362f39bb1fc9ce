#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "cli/command.hpp"
#include "cli/help.hpp"
#include "cli/progress.hpp"
#include "cli/repl/completion.hpp"
#include "runtime/render/plot/draw.hpp"
#include "runtime/render/text_output.hpp"

namespace bmod::cli {
namespace {

constexpr std::string_view first_steps = R"(Write statements as in a script. An expression alone is a query:
  p ~ Beta(1, 1)
  observe 7 ~ Binomial(10, p)
  p
  P(p > 0.5)
  explain p
  plot prior(p), p
Defining a name again replaces it, and all that depends on it follows.
Tab completes, Ctrl-C stops a run, and Ctrl-D leaves.
)";

std::string trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n\"");
  return first == std::string_view::npos
             ? ""
             : std::string(text.substr(first, text.find_last_not_of(" \t\r\n\"") + 1 - first));
}

class Repl {
 public:
  explicit Repl(const Command& command) : command_(command), session_(options()) {
    std::vector<std::string> names;
    for (const Order& order : orders) names.emplace_back(order.name);
    if (isatty(STDIN_FILENO) != 0)
      editor_.emplace(
          [this, names](const std::string& line) { return complete(pending_ + line, session_.names(), names); });
  }

  // At a terminal a mistake is soon mended, and so is no failure of the whole. From a pipe it is.
  ExitStatus run() {
    if (editor_) print(stdout, "bmod " BMOD_VERSION ". Type :help for help, and Ctrl-D to leave.\n");
    session_.files().will_read("/dev/stdin");
    for (const std::string& file : command_.files) session_.files().will_read(file);
    for (const std::string& file : command_.files) attempt([&] { load(file); });
    for (const std::string& script : command_.scripts) attempt([&] { enter({"-e", script}, "."); });
    if (editor_) end_run(has_not_failed());
    while (!is_leaving_ && (editor_ || (status_ != interrupted && std::ferror(stdout) == 0))) {
      if (const std::optional<Failure> failure = failure_of([&] { read_line(); })) {
        pending_.clear();
        Run::current().resume();
        status_ = status_of(*failure);
      }
    }
    end_run(has_not_failed());
    return editor_ ? all_well : status_;
  }

 private:
  struct Order {
    std::string_view name, argument, help;
    void (Repl::*obey)(const std::string& argument);
  };
  static const std::array<Order, 7> orders;

  void print(std::FILE* stream, std::string_view text) {
    if (progress_) return progress_->print(stream, text);
    std::fwrite(text.data(), 1, text.size(), stream);
    std::fflush(stream);
  }

  void note(const std::string& text) {
    print(stderr, Terminal::of(stderr).styled("note: " + printable(text), Tone::faint) + "\n");
  }

  void warn(const Diagnostic& warning) { print(stderr, diagnostic_text(warning, Tone::warning, Terminal::of(stderr))); }

  InterpreterOptions options() {
    InterpreterOptions options = command_.session;
    options.extras = {.picture = isatty(STDIN_FILENO) != 0};
    options.on_warning = [this](const Diagnostic& warning) { warn(warning); };
    options.on_answer = [this](const Answer& answer) {
      if (!answer.provenance.reliable && status_ == all_well) status_ = unreliable_answer;
      const std::string sketch = answer.picture ? density_sketch(*answer.picture) : "";
      print(stdout, answer_text(answer, Terminal::of(stdout)) + (sketch.empty() ? "" : "  " + sketch + "\n"));
    };
    return options;
  }

  bool has_not_failed() const { return status_ == all_well || status_ == unreliable_answer; }

  // At a terminal the scripts on the command line are one run, and so is each entry. From a pipe all of it is one.
  void end_run(bool has_finished) {
    attempt([&] { session_.files().end_run(has_finished, [this](const Diagnostic& warning) { warn(warning); }); });
  }

  bool attempt(const std::function<void()>& work) {
    progress_.emplace();
    const std::optional<Failure> failure = failure_of(work);
    progress_.reset();
    Run::current().resume();
    if (!failure) return true;
    status_ = status_of(*failure);
    status_ == interrupted ? note("interrupted; all is as it was before this statement")
                           : print(stderr, diagnostic_text(failure->diagnostic, Tone::error, Terminal::of(stderr)));
    return false;
  }

  std::optional<std::string> next_line() {
    if (editor_) return editor_->read(pending_.empty() ? "bmod> " : "  ... ");
    std::string line;
    const bool has_line = static_cast<bool>(std::getline(std::cin, line));
    poll_interrupt();
    return has_line ? std::optional(line + "\n") : std::nullopt;
  }

  void read_line() {
    const std::optional<std::string> line = next_line();
    is_leaving_ = !line && (pending_.empty() || !editor_);
    const bool is_order = line && pending_.empty() && trimmed(*line).starts_with(':');
    const std::string text = std::exchange(pending_, "") + line.value_or("");
    const bool has_finished = attempt([&] {
      try {
        is_order ? obey(trimmed(text)) : enter({"<input>", text}, ".");
      } catch (const IncompleteInput&) {
        if (!line || is_order) throw;
        pending_ = text;
      }
    });
    if (editor_) end_run(has_finished);
    if (editor_ && pending_.empty()) editor_->remember(text, session_.files());
  }

  void enter(Source source, const std::filesystem::path& directory) {
    session_.enter(std::move(source), directory, [this](const std::string& text) { note(text); });
  }

  void obey(const std::string& line) {
    const std::string name = line.substr(0, line.find(' ')), argument = trimmed(line.substr(name.size()));
    const auto order = std::ranges::find(orders, name == ":q" || name == ":exit" ? ":quit" : name, &Order::name);
    if (order == orders.end()) throw Error("there is no command `{}`", name).hint("`:help` lists them");
    if (order->argument == "FILE" && argument.empty())
      throw Error("`{0}` needs a file", name).hint("write {} model.bmod", name);
    (this->*order->obey)(argument);
  }

  void help(const std::string& topic) {
    if (!topic.empty()) return print(stdout, help_text(topic));
    std::string text(first_steps);
    for (const Order& order : orders)
      text += fmt::format("  {:<14}{}\n", fmt::format("{} {}", order.name, order.argument), order.help);
    print(stdout, text);
  }

  void show_model(const std::string& /*none*/) {
    const std::string script = session_.script(".", false);
    script.empty() ? note("nothing is defined yet") : print(stdout, printable_lines(script));
  }

  void undo(const std::string& /*none*/) {
    const std::optional<std::string> undone = session_.undo();
    note(undone ? fmt::format("took back `{}`", undone->substr(0, undone->find('\n')))
                : "there is nothing to take back");
  }

  void load(const std::string& file) {
    enter({file, session_.files().read(file)}, std::filesystem::path(file).parent_path());
  }

  // Only what this prompt saved before is saved over: any other script may hold work that the session has not.
  void save(const std::string& file) {
    const std::string script = session_.script(std::filesystem::path(file).parent_path(), true);
    if (script.empty()) throw Error("there is nothing to save");
    const auto was_saved_here = [&](std::string_view old) { return old == script || saved_.contains(old); };
    if (!session_.files().write_over_own(file, script, was_saved_here))
      throw Error("{} is there already", file).hint("save under a new name");
    saved_.insert(script);
    note("saved " + file);
  }

  void reset(const std::string& /*none*/) { session_.reset(); }
  void quit(const std::string& /*none*/) { is_leaving_ = true; }

  const Command& command_;
  std::optional<ProgressLine> progress_;
  Interpreter session_;
  std::optional<LineEditor> editor_;
  std::string pending_;  // the lines of a statement that is not yet whole
  std::set<std::string, std::less<>> saved_;
  ExitStatus status_ = all_well;
  bool is_leaving_ = false;
};

const std::array<Repl::Order, 7> Repl::orders{{
    {":help", "[NAME]", "explain a name, such as Gamma; or list distributions, questions or functions", &Repl::help},
    {":model", "", "show the statements that are in force", &Repl::show_model},
    {":undo", "", "take back the last change", &Repl::undo},
    {":load", "FILE", "run a script here", &Repl::load},
    {":save", "FILE", "write a script that gives the same answers", &Repl::save},
    {":reset", "", "forget everything", &Repl::reset},
    {":quit", "", "leave", &Repl::quit},
}};

}  // namespace

ExitStatus run_prompt(const Command& command) { return Repl(command).run(); }

}  // namespace bmod::cli
