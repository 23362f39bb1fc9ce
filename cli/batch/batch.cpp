// One fit for each data set. Each has a session of its own, so its answer depends on nothing else.
#include "cli/batch/journal.hpp"
#include "cli/batch/ordered_pool.hpp"
#include "cli/batch/ranks.hpp"
#include "cli/failure.hpp"
#include "cli/progress.hpp"
#include "lang/base/interrupt.hpp"
#include "lang/syntax/parser.hpp"
#include "runtime/infer/task.hpp"
#include "runtime/io/read.hpp"
#include "runtime/render/json_output.hpp"
#include "runtime/render/text_output.hpp"

namespace bmod::cli {
namespace {

class Batch {
 public:
  Batch(const Command& command, Ranks& ranks) : command_(command), ranks_(ranks), options_(command.session) {
    options_.data_files.clear();
    options_.threads = 1;
    options_.may_write_files = false;
  }

  ExitStatus run() {
    const std::optional<Failure> failure = failure_of([&] {
      prepare();
      fit_all();
    });
    if (failure) {
      complain(failure->diagnostic, Tone::error);
      ranks_.abandon(failure->status);
      return failure->status;
    }
    if (!journal_ || journal_->failed + journal_->unreliable == 0) return all_well;
    complain({fmt::format("of {} data sets, {} failed and {} had an unreliable answer", journal_->lines,
                          journal_->failed, journal_->unreliable),
              "their lines say why"},
             Tone::warning);
    return journal_->failed > 0 ? script_error : unreliable_answer;
  }

 private:
  void complain(const Diagnostic& diagnostic, Tone tone) {
    progress_.print(stderr, diagnostic_text(diagnostic, tone, Terminal::of(stderr)));
  }

  // A fault of syntax or of a flag would fail every data set alike, so it is reported once.
  void prepare() {
    const std::string& file = command_.files[0];
    script_ = as_script({file, read_file(file, file)});
    directory_ = std::filesystem::path(file).parent_path();
    const Interpreter flags_checked(options_);
    parsed_.emplace(script_);
    std::vector<Diagnostic> warnings;
    datasets_.emplace(command_, warnings);
    if (ranks_.rank() != 0) return;
    for (const Diagnostic& warning : warnings) complain(warning, Tone::warning);
    Key fingerprint = key_of(script_.text);
    for (const auto& [name, value] : options_.settings) fingerprint += combine(key_of(name), key_of(value));
    for (const std::string& assignment : options_.assignments) fingerprint += key_of(assignment);
    journal_.emplace(command_, *datasets_, fingerprint);
  }

  // Empty if it was interrupted.
  std::string fit(std::size_t k) const {
    JsonReport report;
    std::optional<Interpreter> session;
    const std::optional<Failure> failure = failure_of([&] {
      std::vector<Diagnostic> warnings;
      InterpreterOptions options = options_;
      options.data = datasets_->data(k, warnings);
      for (const Diagnostic& warning : warnings) report.add_warning(warning);
      options.on_warning = [&](const Diagnostic& warning) { report.add_warning(warning); };
      options.on_answer = [&](const Answer& answer) { report.add_answer(answer); };
      session.emplace(std::move(options)).check_assignments(parsed_->statements);
      session->run(*parsed_, directory_);
      session->finish();
    });
    if (failure && failure->status == interrupted) return {};
    if (failure) report.add_error(failure->diagnostic);
    if (session)
      std::tie(report.seed, report.gradient_evaluations) = std::pair(session->seed(), session->gradient_evaluations());
    std::string line = report.text();
    std::erase(line, '\n');
    return line_opening(*datasets_, k) + line.substr(1) + "\n";
  }

  // The data sets are dealt to the ranks in turn.
  void fit_all() {
    const std::size_t first = ranks_.from_first(journal_ ? journal_->lines : 0), left = datasets_->size() - first;
    const std::size_t size = ranks_.size(), rank = ranks_.rank(), share = (left + size - 1 - rank) / size;
    const Task task("data sets");
    OrderedPool pool(share, command_.session.threads, [&](std::size_t job) { return fit(first + rank + job * size); });
    for (std::size_t job = 0; rank != 0 && job < share; ++job) ranks_.send_to_first(pool.next());
    for (std::size_t k = 0; rank == 0 && k < left; ++k) {
      const std::string line = k % size == 0 ? pool.next() : ranks_.receive(k % size);
      if (line.empty()) throw Interrupted();
      progress_.print(journal_->stream(), line);
      journal_->count(line);
      task.reach(k + 1, left);
    }
    if (journal_) journal_->finish();
  }

  const Command& command_;
  Ranks& ranks_;
  InterpreterOptions options_;
  ProgressLine progress_;
  Source script_;
  std::filesystem::path directory_;
  std::optional<ParsedScript> parsed_;
  std::optional<Datasets> datasets_;
  std::optional<Journal> journal_;
};

}  // namespace

ExitStatus run_batch(const Command& command, Ranks& ranks) { return Batch(command, ranks).run(); }

}  // namespace bmod::cli
