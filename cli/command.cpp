#include "cli/command.hpp"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <iostream>
#include <sstream>

#include "cli/processors.hpp"
#include "runtime/render/terminal.hpp"

namespace bmod::cli {
namespace {

struct SettingFlag {
  const char* setting;
  const char* flags;
  const char* value;
  const char* help;
};

constexpr std::array setting_flags{
    SettingFlag{"seed", "--seed", "N", "Seed of all random numbers (1)"},
    SettingFlag{"method", "--method", "NAME", "Force one of {} (auto)"},
    SettingFlag{"draws", "--draws", "N", "Take exactly this many draws (4000, and more if they are needed)"},
    SettingFlag{"chains", "--chains", "N", "Number of MCMC chains (8)"},
    SettingFlag{"warmup", "--warmup", "N", "Warm-up iterations of each chain"},
    SettingFlag{"tolerance", "--tolerance", "X", "Sample until the Monte Carlo standard error is this small"},
    SettingFlag{"time_limit", "--time-limit,--time_limit", "SECONDS",
                "Longest time for one question, with its fits (60)"},
    SettingFlag{"level", "--level", "P", "Probability of the intervals in answers (0.95)"},
};

constexpr const char* scripts_help = "Scripts, each run by itself; - is standard input";

constexpr const char* examples = R"(Examples:
  bmod run model.bmod
  bmod run model.bmod --data survey.csv --set n=30 --json
  bmod run -e 'p ~ Beta(1, 1); observe 7 ~ Binomial(10, p); query p'
  bmod run model.bmod --method mcmc --draws-csv draws
  bmod run model.bmod --report model.html
  bmod check model.bmod --data survey.csv
  bmod -i model.bmod
  bmod batch model.bmod --data shops.csv --by shop --out fits.jsonl
  bmod help Gamma

Exit status: 0 all well, 1 an error in the script or its data, 2 wrong usage,
3 an answer failed its diagnostics, 130 interrupted.)";

void add_shared_options(CLI::App& app, const char* files_help, Command& command) {
  const auto repeatable = [&](const char* flag, std::vector<std::string>& values, const char* value, const char* help) {
    app.add_option(flag, values, help)->type_name(value)->allow_extra_args(false);
  };
  app.add_option("files", command.files, files_help)->type_name("FILE");
  if (app.get_name() != "batch")
    repeatable("-e", command.scripts, "TEXT", "A script given inline; it goes on from the last file");
  repeatable("--data", command.session.data_files, "[NAME=]FILE", "Fill `data` names from a CSV or JSON file");
  repeatable("--set", command.session.assignments, "NAME=EXPR", "Give or replace the value of a `data` name");
  for (const SettingFlag& flag : setting_flags) {
    const auto keep = [&command, &flag](const std::string& value) {
      command.session.settings.emplace_back(flag.setting, value);
    };
    const std::string help = fmt::format(fmt::runtime(flag.help), fmt::join(method_names(), ", "));
    app.add_option_function<std::string>(flag.flags, keep, help)->type_name(flag.value);
  }
  app.add_option("--threads", command.session.threads, "Most threads to use; the answers do not depend on it")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
  if (app.get_name() != "repl") app.add_flag("--json", command.json, "Print JSON instead of text");
  app.footer(examples);
}

// Only the action that is named gets its options, since making them all is a twentieth of a short run.
CLI::App& add_action(CLI::App& parent, const char* name, const char* help, const char* files_help, Command& command,
                     void (*add_own_options)(CLI::App&, Command&) = nullptr) {
  CLI::App& app = *parent.add_subcommand(name, help);
  return *app.preparse_callback([=, &app, &command](std::size_t /*words_left*/) {
    add_shared_options(app, files_help, command);
    if (add_own_options) add_own_options(app, command);
  });
}

// A slip such as `--report model.bmod` would otherwise replace the script.
std::string check_page_name(const std::string& file) {
  const std::string extension = CLI::detail::to_lower(std::filesystem::path(file).extension().string());
  return extension == ".html" || extension == ".htm" ? "" : "the file's name must end in .html";
}

void add_run_options(CLI::App& run, Command& command) {
  run.add_option("--draws-csv", command.draws_directory, "Write posterior draws there, in CmdStan's format")
      ->type_name("DIR");
  run.add_option("--report", command.report_file,
                 "Write one page with the script, its answers, their working and plots")
      ->type_name("FILE.html")
      ->check(check_page_name);
  run.add_option("--plots", command.plots_directory,
                 "Write the plots there, as plot-1.svg and so on, instead of drawing them")
      ->type_name("DIR");
}

void add_batch_options(CLI::App& batch, Command& command) {
  batch.add_option("--by", command.group_column, "Fit each group of the --data table's rows")->type_name("COLUMN");
  CLI::Option* out = batch.add_option("--out", command.out_file, "Write the lines to this new file")->type_name("FILE");
  batch.add_flag("--resume", command.resumes, "Go on where the batch that wrote --out stopped")->needs(out);
}

void add_help(CLI::App& app, Command& command) {
  CLI::App& help = *app.add_subcommand("help", "Explain a name, or list the distributions, questions or functions");
  help.callback([&command] { command.action = Command::Action::help; });
  help.add_option("topic", command.topic, "A name such as Gamma, or one of distributions, questions and functions");
  help.add_flag("--markdown", command.as_markdown, "Write the reference page of a list");
}

// `bmod FILE` is short for `bmod run FILE`, and `bmod` and `bmod -i FILE` for `bmod repl`. CLI11 takes the words in
// reverse.
std::vector<std::string> reversed_words(const CLI::App& app, int argc, const char* const* argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  const auto is_first = [&](const CLI::App* subcommand) { return subcommand->check_name(words[0]); };
  if (words.empty() || std::ranges::count(words, "-i") > 0) {
    std::erase(words, "-i");
    if (!words.empty() && words[0] == "run") words.erase(words.begin());
    words.insert(words.begin(), "repl");
  }
  const bool stands_alone = words[0] == "-h" || words[0] == "--help" || words[0] == "--version";
  if (!stands_alone && app.get_subcommands(is_first).empty()) words.insert(words.begin(), "run");
  return {words.rbegin(), words.rend()};
}

void check_usage(const Command& command) {
  if (command.action == Command::Action::batch &&
      (command.files.empty() || (command.files.size() > 1) == !command.group_column.empty())) {
    throw CLI::ValidationError("a batch takes a script, and then either data files or --data TABLE --by COLUMN");
  }
  if (command.action != Command::Action::run) return;
  if (command.files.empty() && command.scripts.empty()) {
    throw CLI::ValidationError("give a script: a FILE, - for standard input, or -e TEXT");
  }
  if (command.files.size() > 1 && !command.draws_directory.empty()) {
    throw CLI::ValidationError("--draws-csv takes one script, since each would replace the draws of the last");
  }
}

}  // namespace

std::variant<Command, ExitStatus> parse_command(int argc, const char* const* argv) {
  Command command;
  command.session.threads = usable_processors();

  CLI::App app("bmod answers questions about Bayesian models: exactly where it can, and by sampling where it must.",
               "bmod");
  app.set_version_flag("--version", "bmod " BMOD_VERSION);
  app.require_subcommand(1);
  app.footer(examples);

  add_action(app, "run", "Run scripts and print their answers; `bmod FILE` is short for this", scripts_help, command,
             add_run_options);
  add_action(app, "check", "Report errors in names, shapes and data, without inference", scripts_help, command)
      .callback([&] { command.session.depth = Depth::shapes; });
  add_action(app, "repl", "Explore at a prompt; `bmod` and `bmod -i FILE` are short for this", "Scripts to run first",
             command)
      .callback([&] { command.action = Command::Action::prompt; });
  add_action(app, "batch", "Fit each data file or group, and print a JSON line for each",
             "The script, then the data files", command, add_batch_options)
      .callback([&] { command.action = Command::Action::batch; });
  app.add_subcommand("lsp", "Serve an editor, by the Language Server Protocol on standard input and output")
      ->callback([&] { command.action = Command::Action::lsp; })
      ->add_flag("--stdio")
      ->description("Changes nothing; many editors pass it");
  add_help(app, command);

  try {
    app.parse(reversed_words(app, argc, argv));
    check_usage(command);
    if (command.action == Command::Action::help && command.topic.empty())
      return parse_command(2, std::array{argv[0], "--help"}.data());
  } catch (const CLI::ParseError& error) {
    std::ostringstream complaint;
    const int status = app.exit(error, std::cout, complaint);
    std::cerr << printable_lines(complaint.str());
    return status == 0 ? all_well : wrong_usage;
  }
  return command;
}

}  // namespace bmod::cli
