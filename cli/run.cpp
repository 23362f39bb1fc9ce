#include <algorithm>
#include <cerrno>
#include <cstring>
#include <iostream>
#include <iterator>

#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "runtime/render/json_output.hpp"
#include "runtime/render/plot/draw.hpp"
#include "runtime/render/report.hpp"
#include "runtime/render/text_output.hpp"

namespace bmod::cli {
namespace {

struct Session {
  Run run{&Run::current()};
  std::optional<Interpreter> interpreter;
};

// Runs the scripts of one command, and keeps the gravest status that they earn.
class Runner {
 public:
  explicit Runner(const Command& command) : command_(command) {
    if (!command.report_file.empty()) page_.emplace();
  }

  ExitStatus run() {
    const std::vector<std::string>& files = command_.files;
    attempt([&] { check_outputs(); });
    const bool may_start = status_ == all_well;
    if (may_start && files.empty()) run_session({}, command_.scripts);
    for (std::size_t k = 0; may_start && k < files.size() && status_ != interrupted && status_ != wrong_usage; ++k) {
      run_session(files[k], k + 1 == files.size() ? command_.scripts : std::vector<std::string>());
    }
    if (plots_kept_ > 0) files_->remove_stale(command_.plots_directory, plot_files);
    attempt([&] { files_->end_run(has_finished(), [this](const Diagnostic& warning) { warn(warning); }); });
    if (may_start && page_ && status_ != interrupted && status_ != wrong_usage) attempt([&] { write_page(); });
    if (command_.json) print(stdout, report_.text());
    if (!write_fault_.empty() && status_ != script_error) fail(unwritten().diagnostic, script_error);
    return status_;
  }

 private:
  bool has_finished() const { return status_ == all_well || status_ == unreliable_answer; }

  void attempt(const std::function<void()>& work) {
    const std::optional<Failure> failure = failure_of(work);
    if (!failure) return;
    fail(failure->diagnostic, status_of(*failure));
    for (const Diagnostic& later : failure->later) fail(later, status_of(*failure));
  }

  // What can be refused already is refused before the costly work.
  void check_outputs() {
    for (const std::string& file : command_.files) files_->will_read(file == "-" ? "/dev/stdin" : file);
    if (page_) files_->check_output(command_.report_file);
    if (!command_.draws_directory.empty()) files_->check_output(command_.draws_directory, chain_files, 1);
  }

  void print(std::FILE* stream, std::string_view text) {
    progress_.print(stream, text);
    if (stream == stdout && std::ferror(stdout) != 0 && write_fault_.empty()) write_fault_ = std::strerror(errno);
  }

  void run_session(const std::optional<std::string>& file, const std::vector<std::string>& scripts) {
    // It outlives the handlers, whose diagnostics point into it. The last is left to the system, which frees it sooner.
    static Session* latest = nullptr;
    delete std::exchange(latest, nullptr);
    latest = new Session;
    const RunScope scope(latest->run);
    std::optional<Interpreter>& session = latest->interpreter;
    attempt([&] {
      session.emplace(session_options());
      std::vector<Source> all;
      if (file) all.push_back(open_file(*file));
      for (const std::string& script : scripts) all.push_back({"-e", script});
      session->check_assignments(all);
      for (Source& script : all) {
        if (page_) page_->add_script(script);
        const std::filesystem::path directory = std::filesystem::path(script.name).parent_path();
        session->run(std::move(script), directory);
      }
      session->finish();
      if (!command_.draws_directory.empty()) note(session->write_draws(command_.draws_directory));
    });
    if (!session) return;
    report_.seed = session->seed();
    report_.gradient_evaluations += session->gradient_evaluations();
  }

  Source open_file(const std::string& file) {
    if (command_.files.size() > 1 && !command_.json && command_.session.depth == Depth::answers) {
      print(stdout, out_.styled(fmt::format("# {}\n", printable(file)), Tone::faint));
    }
    if (file != "-") return {file, files_->read(file)};
    std::string text(std::istreambuf_iterator<char>(std::cin), {});
    poll_interrupt();
    return {"<stdin>", std::move(text)};
  }

  // A page with nothing but an error takes the place of no other.
  void write_page() {
    std::error_code none;
    if (!has_finished() && !has_answered_ && std::filesystem::is_regular_file(command_.report_file, none)) return;
    const InterpreterOptions& options = command_.session;
    page_->add_fact("Seed", std::to_string(report_.seed));
    for (const auto& [name, value] : options.settings) {
      if (name != "seed") page_->add_fact("--" + name, value);
    }
    for (const std::string& file : options.data_files) page_->add_fact("--data", file);
    for (const std::string& assignment : options.assignments) page_->add_fact("--set", assignment);
    std::vector<Diagnostic> no_warnings;
    files_->write(command_.report_file, page_->text(), no_warnings);
    files_->end_run(true, nullptr);
  }

  // Under --json a plot goes to standard error, and is no query.
  void show(const Answer& answer) {
    note(answer.provenance);
    has_answered_ = true;
    if (page_) page_->add_answer(answer);
    if (answer.value.object<Figure>() && !command_.plots_directory.empty())
      return keep_plot(*answer.value.object<Figure>());
    if (command_.json && answer.value.object<Figure>()) return print(stderr, answer_text(answer, err_));
    if (command_.json) return report_.add_answer(answer);
    print(stdout, answer_text(answer, out_));
    if (!write_fault_.empty()) throw unwritten();
  }

  Error unwritten() const { return Error("the answers could not be written: {}", write_fault_); }

  void keep_plot(const Figure& figure) {
    const std::size_t number = plots_kept_ + 1;
    files_->write(command_.plots_directory, plot_files, number, number,
                  [&](std::size_t) { return figure_svg(figure); });
    plots_kept_ = number;
  }

  InterpreterOptions session_options() {
    InterpreterOptions options = command_.session;
    options.extras = {.working = page_.has_value(), .picture = page_.has_value()};
    if (options.depth == Depth::answers) options.on_answer = [this](const Answer& answer) { show(answer); };
    options.on_warning = [this](const Diagnostic& warning) { warn(warning); };
    if (page_) options.on_use = [this](const Span& use, const Source& file) { page_->add_used(use, file); };
    options.files = files_;
    return options;
  }

  void warn(const Diagnostic& warning) {
    report_.add_warning(warning);
    if (page_) page_->add_warning(warning);
    print(stderr, diagnostic_text(warning, Tone::warning, err_));
  }

  void note(const Provenance& provenance) {
    if (!provenance.reliable && status_ == all_well) status_ = unreliable_answer;
  }

  void fail(const Diagnostic& error, ExitStatus status) {
    report_.add_error(error);
    if (page_) page_->add_error(error);
    print(stderr, diagnostic_text(error, Tone::error, err_));
    status_ = status;
  }

  const Command& command_;
  const Terminal out_ = Terminal::of(stdout), err_ = Terminal::of(stderr);
  ProgressLine progress_;
  std::string write_fault_;
  const std::shared_ptr<Files> files_ = std::make_shared<Files>();
  std::size_t plots_kept_ = 0;
  bool has_answered_ = false;
  JsonReport report_;
  std::optional<HtmlReport> page_;
  ExitStatus status_ = all_well;
};

}  // namespace

ExitStatus run_scripts(const Command& command) { return Runner(command).run(); }

}  // namespace bmod::cli
