// One fit for each data set. Each has a session of its own, so its answer depends on nothing else.
#include "cli/batch/journal.hpp"
#include "cli/batch/outputs.hpp"
#include "cli/batch/ranks.hpp"
#include "cli/progress.hpp"
#include "runtime/render/json_output.hpp"
#include "runtime/render/text_output.hpp"

namespace bmod::cli {
namespace {

constexpr std::string_view same_files = "every rank must see the same files, under the same names";

class Batch {
 public:
  Batch(const Command& command, Ranks& ranks) : command_(command), ranks_(ranks), options_(command.session) {
    options_.data_files.clear();
    options_.threads = 1;
  }

  ExitStatus run() {
    const std::optional<Failure> failure = failure_of([&] {
      prepare();
      if (ranks_.rank() == 0 && !command_.out_file.empty()) open_journal();
      fit_all();
    });
    if (failure) {
      complain(failure->diagnostic, Tone::error);
      ranks_.abandon(status_of(*failure));
      return status_of(*failure);
    }
    if (journal_.failed + journal_.unreliable == 0) return all_well;
    complain({fmt::format("of {} data sets, {} failed and {} had an unreliable answer", journal_.lines, journal_.failed,
                          journal_.unreliable),
              "their lines say why"},
             Tone::warning);
    return journal_.failed > 0 ? script_error : unreliable_answer;
  }

 private:
  void complain(const Diagnostic& diagnostic, Tone tone) {
    progress_.print(stderr, diagnostic_text(diagnostic, tone, Terminal::of(stderr)));
  }

  void complain_of(std::span<const Diagnostic> warnings) {
    for (const Diagnostic& warning : warnings) complain(warning, Tone::warning);
  }

  // A fault of syntax or of a flag would fail every data set alike, so it is reported once.
  void prepare() {
    if (tasks_launched() > 0 && tasks_launched() != ranks_.size()) throw tasks_not_joined(tasks_launched());
    const std::string& file = command_.files[0];
    directory_ = std::filesystem::path(file).parent_path();
    const Interpreter flags_checked(options_);
    parsed_.emplace(Source{file, Files().read(file)});
    std::vector<Diagnostic> warnings;
    datasets_.emplace(std::span(command_.files).subspan(1), command_.group_column, command_.session, shared_files_,
                      warnings);
    outputs_.emplace(command_, *datasets_, shared_files_);
    if (ranks_.rank() == 0) complain_of(warnings);
    if (ranks_.size() > 1 || !command_.out_file.empty()) origins_.emplace(command_, parsed_->source, *datasets_);
    if (ranks_.size() > 1 && !ranks_.all_have(origins_->of_whole_batch()))
      throw Error("the ranks do not all have the same script, flags and data").hint("{}", same_files);
  }

  void open_journal() {
    Files files = shared_files_;
    for (const std::string& file : command_.files) files.will_read(file);
    const auto fit_again = [this](std::size_t k, bool only_checks) { return fit(k, only_checks); };
    journal_.open(command_, *datasets_, files, {command_.out_file, *origins_, shared_files_, fit_again});
    complain_of(journal_.warnings);
  }

  FittedLine fit(std::size_t k, bool only_checks = false) const {
    Run own(&Run::current());
    const RunScope scope(own);
    FittedLine line;
    JsonReport report;
    Files data_file;
    const auto files = std::make_shared<Files>();
    std::optional<Interpreter> session;
    const std::optional<Failure> failure = failure_of([&] {
      std::vector<Diagnostic> warnings;
      InterpreterOptions options = options_;
      options.depth = only_checks ? Depth::shapes : Depth::answers;
      options.files = files;
      options.batch_member = outputs_->member(k);
      options.data = datasets_->data(k, data_file, warnings);
      if (origins_) line.data = Datasets::checksum(options.data.back());
      for (const Diagnostic& warning : warnings) report.add_warning(warning);
      options.on_warning = [&](const Diagnostic& warning) { report.add_warning(warning); };
      if (!only_checks) options.on_answer = [&](const Answer& answer) { report.add_answer(answer); };
      session.emplace(std::move(options)).run(*parsed_, directory_);
      session->finish();
      files->end_run(true, nullptr);
    });
    files->end_run(false, [&](const Diagnostic& warning) { report.add_warning(warning); });
    if (failure && failure->is_interrupt()) return {};
    if (failure) report.add_error(failure->diagnostic);
    if (session)
      std::tie(report.seed, report.gradient_evaluations) = std::pair(session->seed(), session->gradient_evaluations());
    std::string text = report.text();
    std::erase(text, '\n');
    line.text = line_opening(*datasets_, k) + text.substr(1) + "\n";
    line.data_file = data_file.read_so_far();
    line.files_read = files->read_so_far();
    return line;
  }

  // Empty if the fit was interrupted.
  std::string line_and_record(std::size_t k) const {
    const FittedLine line = fit(k);
    if (line.text.empty() || !origins_) return line.text;
    std::string record;
    return failure_of([&] { record = origins_->record_of(line); }) ? "" : line.text + record;
  }

  // The data sets are dealt to the ranks in turn.
  void fit_all() {
    const std::size_t first = ranks_.from_first(journal_.lines), left = datasets_->size() - first;
    const std::size_t size = ranks_.size(), rank = ranks_.rank(), share = (left + size - 1 - rank) / size;
    const Task task("data sets");
    const std::size_t threads = command_.session.threads;
    InOrder<std::string> pool(share, threads, 64 * threads,
                              [&](std::size_t job) { return line_and_record(first + rank + job * size); });
    for (std::size_t job = 0; rank != 0 && job < share; ++job) ranks_.send_to_first(pool.next());
    for (std::size_t k = 0; rank == 0 && k < left; ++k) {
      const std::string both = k % size == 0 ? pool.next() : ranks_.receive(k % size);
      if (both.empty()) throw Interrupted();
      const std::string line = both.substr(0, both.find('\n') + 1), record = both.substr(line.size());
      const std::string difference = k % size != 0 && record != "\n" ? origins_->difference(first + k, record) : "";
      if (!difference.empty())
        throw Error("rank {} fitted data set {} with {}", k % size, first + k + 1, difference).hint("{}", same_files);
      journal_.record(record);
      progress_.print(journal_.stream(), line);
      journal_.count(line);
      task.reach(k + 1, left);
    }
    journal_.finish();
  }

  const Command& command_;
  Ranks& ranks_;
  InterpreterOptions options_;
  ProgressLine progress_;
  std::filesystem::path directory_;
  std::optional<ParsedScript> parsed_;
  std::optional<Datasets> datasets_;
  Files shared_files_;
  std::optional<Outputs> outputs_;
  std::optional<Origins> origins_;  // only where they are needed
  Journal journal_;
};

}  // namespace

ExitStatus run_batch(const Command& command, Ranks& ranks) { return Batch(command, ranks).run(); }

}  // namespace bmod::cli
