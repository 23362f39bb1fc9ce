#include "runtime/editor/quick_check.hpp"

#include <algorithm>
#include <fstream>

#include "lang/base/allowance.hpp"
#include "runtime/io/csv/table.hpp"
#include "runtime/io/json/document.hpp"
#include "runtime/script/statements.hpp"
#include "runtime/session/checking.hpp"
#include "runtime/session/failure.hpp"

namespace bmod::editor {
namespace {

// Seconds of the processor.
constexpr double for_a_statement = 0.15, for_a_slow_statement = 0.005, for_all_statements = 0.4, for_the_rest = 2;

constexpr std::string_view full_check_hint = "`bmod check` checks everything";

std::string reason_for(const Allowance& allowance) {
  switch (allowance.excess) {
    case Allowance::Excess::array: return "it makes an array of over a million elements";
    case Allowance::Excess::large_file:
      return fmt::format("{} is over {} MB", allowance.refused_file.filename().string(),
                         Allowance::most_file_bytes / 1'000'000);
    case Allowance::Excess::stream: return fmt::format("{} is a pipe or a device", allowance.refused_file.string());
    case Allowance::Excess::time: return "it takes too long";
    default: return "it needs the form of a posterior, and so a fit";
  }
}

// The table in the first lines of a file.
Value opening_of(const std::filesystem::path& path, const ReadOptions& options) {
  std::string bytes(1 << 16, '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  bytes.resize(bytes.find_last_of("\r\n") + 1);
  const TextFile file(std::move(bytes), path.string());
  std::vector<Diagnostic> warnings;
  return extension_of(path).ends_with("json") || extension_of(path) == ".jsonl"
             ? json::read_document(file)
             : csv::read_table(file, options, warnings);
}

}  // namespace

QuickCheck::QuickCheck(const Source& source, const std::filesystem::path& directory, std::set<std::string>& slow)
    : context_(std::make_unique<Context>(Depth::shapes)),
      slow_before_(std::move(slow)),
      seconds_left_(for_all_statements) {
  Context& context = *context_;
  context.inference.settings.threads = 1;
  context.on_answer = [](const Answer&) {};
  context.start_over();
  context.directories[&source] = directory;
  std::error_code not_on_disk;
  context.files_running = {std::filesystem::canonical(source.name, not_on_disk)};

  Allowance allowance(for_all_statements + for_the_rest);
  const Temporarily limited(allowance_in_force, &allowance);
  const std::optional<Failure> failure = failure_of([&] { check(source); });
  if (failure && failure->is_interrupt()) {
    remarks.push_back({Remark::Severity::unchecked,
                       {"this script takes too long to check while typing", std::string(full_check_hint)}});
  } else if (failure) {
    remarks.push_back({Remark::Severity::error, failure->diagnostic});
  }
  slow = std::move(slow_);
}

QuickCheck::~QuickCheck() = default;

void QuickCheck::check(const Source& source) {
  Context& context = *context_;
  const std::vector<Statement>& statements = context.statements.emplace_back(parse_recovering(source));
  LoweredScript script(statements, context);
  const std::vector<Diagnostic> faults = script.faults(std::bind_front(&QuickCheck::attempt, this));
  for (std::size_t k = 0; k < faults.size(); ++k)
    remarks.push_back({Remark::Severity::error, faults[k], statements[script.statements_at_fault[k]].span});
  for (const Binding* binding : context.script->bindings())
    failure_of([&] { names.push_back(defined_name(*binding, context)); });
}

void QuickCheck::attempt(const Statement& statement, const std::function<void()>& run) {
  if (seconds_left_ <= 0) throw NotChecked();
  context_->on_warning = [this, place = statement.span](const Diagnostic& warning) {
    if (remarks.size() < limits::faults) remarks.push_back({Remark::Severity::warning, warning, place});
  };
  const std::string text(statement.span.text());
  const double start = processor_seconds();
  Allowance allowance(std::min(slow_before_.contains(text) ? for_a_slow_statement : for_a_statement, seconds_left_));
  const Temporarily limited(allowance_in_force, &allowance);
  const std::optional<Failure> failure = failure_of(run);
  seconds_left_ -= processor_seconds() - start;

  const auto note = [&](std::string message, std::string_view hint, Remark::Severity severity, Span place) {
    remarks.push_back({severity, {std::move(message), std::string(hint), place}, statement.span});
  };
  const auto first_line = static_cast<std::uint32_t>(std::min(text.find_first_of("\r\n"), text.size()));
  const Span opening{statement.span.source, statement.span.begin, statement.span.begin + first_line};
  const bool is_given_up = failure && (allowance.excess != Allowance::Excess::none || failure->is_interrupt());
  if (seconds_left_ <= 0) {
    note("from here on only names and syntax are checked while typing, since the rest takes too long", full_check_hint,
         Remark::Severity::unchecked, opening);
  } else if (is_given_up) {
    note("here, and in what depends on this, only names and syntax are checked while typing: " + reason_for(allowance),
         full_check_hint, Remark::Severity::unchecked, opening);
  }
  if (!failure) return;
  if (allowance.excess == Allowance::Excess::time) slow_.insert(text);
  if (allowance.excess == Allowance::Excess::large_file)
    failure_of([&] { name_columns(statement, allowance.refused_file); });
  if (is_given_up) throw NotChecked();

  const Diagnostic& fault = failure->diagnostic;
  if (fault.message != context_->inputs.not_supplied(std::string(fault.span.text())).diagnostic.message)
    throw Error(fault);
  note(fmt::format("`{}` comes from --data or --set, so in what depends on it only names and syntax are checked",
                   fault.span.text()),
       fmt::format("to have shapes checked too, give it a default: `data {} = ...`", fault.span.text()),
       Remark::Severity::unsupplied, fault.span);
  throw NotChecked();
}

// Completion needs only the header of a large file. The name stays unbound, since a few rows would give false faults.
void QuickCheck::name_columns(const Statement& statement, const std::filesystem::path& file) {
  const bool is_data = statement.kind == Statement::Kind::data;
  if (!is_data && statement.kind != Statement::Kind::definition) return;
  const Expression& call = statement.parts.back();
  if (call.kind != Expression::Kind::call || call.operands[0].name != "read") return;
  Arguments arguments;
  for (const Expression& argument : call.arguments())
    arguments.list.push_back({evaluate_alone(argument, *context_->script, *context_), argument.label});
  const Value opening = opening_of(file, read_options(arguments.bind(read_signature)));
  if (!opening.record()) return;
  Record table{.from_file = true};
  for (const std::string& column : opening.record()->names) table.add(column, std::make_shared<Fault>(Diagnostic(), 0));
  names.push_back(
      {is_data ? call.label : statement.parts[0].name, is_data ? "data" : "definition", table, statement.span});
}

}  // namespace bmod::editor
