#include "runtime/session/interpreter.hpp"

#include <algorithm>

#include "lang/base/spelling.hpp"
#include "runtime/render/plot/draw.hpp"
#include "runtime/script/settings.hpp"
#include "runtime/script/sources.hpp"
#include "runtime/script/statements.hpp"
#include "runtime/session/checking.hpp"
#include "runtime/session/saving.hpp"

namespace bmod {
namespace {

// Empty unless the source is a file.
std::filesystem::path identity_of(const Source& source) {
  std::error_code no_such_file;
  return std::filesystem::canonical(source.name, no_such_file);
}

// False if a `use` may bring in more.
bool add_data_names(std::span<const Statement> statements, std::vector<std::string>& names) {
  for (const Statement& statement : statements) {
    if (statement.kind == Statement::Kind::use || !add_data_names(statement.body, names)) return false;
    if (statement.kind != Statement::Kind::data) continue;
    for (const Expression& part : statement.parts) names.push_back(part.label);
  }
  return true;
}

Error unused_assignment(const std::string& name, const std::vector<std::string>& data_names) {
  const auto near = nearest_name(name, data_names);
  return Error("--set gives `{0}` a value, but the script has no `data {0}`", name)
      .hint("{}",
            near ? fmt::format("did you mean `{}`?", *near) : fmt::format("write `data {} = ...` in the script", name));
}

void check_assignments_in(std::span<const Statement> statements, const Inputs& inputs) {
  std::vector<std::string> data_names;
  if (!add_data_names(statements, data_names)) return;
  for (const auto& [name, assignment] : inputs.assignments) {
    if (std::ranges::count(data_names, name) == 0) throw unused_assignment(name, data_names);
  }
}

}  // namespace

struct Interpreter::State {
  explicit State(Depth depth) : context(depth) {}

  struct Change {
    const Statement* statement;
    Listing before;  // empty unless the statement replaced others
  };

  // The only statement of a flag's text.
  const Statement& parse_flag(const std::string& flag, const std::string& text) {
    const auto& statements = context.statements.emplace_back(parse_whole(add_source({flag, text}, ".", context)));
    if (statements.size() != 1) throw Error("expected one value");
    return statements[0];
  }

  void take_setting(const std::string& name, const std::string& text) {
    try {
      const Statement* number = name == "method" ? nullptr : &parse_flag("--" + name, text);
      if (number && (number->kind != Statement::Kind::bare || number->parts[0].kind == Expression::Kind::name))
        throw Error("it must be a number");
      const Value value = number ? evaluate_alone(number->parts[0], *context.script, context) : Value::text(text);
      apply_setting(context.inference.settings, name, value);
      context.inputs.settings.emplace_back(name, value);
    } catch (const Error& error) {
      throw UsageError(
          Diagnostic{fmt::format("--{} {}: {}", name, text, error.diagnostic.message), error.diagnostic.hint});
    }
  }

  void take_assignment(const std::string& text) {
    try {
      const Statement& statement = parse_flag("--set", text);
      if (statement.kind != Statement::Kind::definition || statement.parts[0].kind != Expression::Kind::name)
        throw Error("write NAME=EXPR, as in n=30");
      context.inputs.assignments[statement.parts[0].name] = {&statement.parts[1]};
    } catch (const Error& error) {
      throw UsageError(Diagnostic{fmt::format("--set {}: {}", text, error.diagnostic.message), error.diagnostic.hint});
    }
  }

  void take(const InterpreterOptions& options) {
    Inference& inference = context.inference;
    for (const auto& [name, text] : options.settings) take_setting(name, text);
    for (const std::string& text : options.assignments) take_assignment(text);
    for (const std::string& option : options.data_files) {
      context.inputs.sources.push_back({read_data_option(option, *context.files, inference.warnings)});
    }
    for (const DataValue& data : options.data) context.inputs.sources.push_back({data});
  }

  const Statement& parse_query(const std::string& expression) try {
    const Source& source = add_source({"<query>", "query " + expression}, "", context);
    const auto& statements = context.statements.emplace_back(parse_whole(source));
    if (statements.size() > 1) throw Error("only one expression can be asked at a time").at(statements[1].span);
    return statements[0];
  } catch (const IncompleteInput& error) {
    throw Error(error.diagnostic);  // no more is to come
  }

  // What `make` makes of the value of an expression, if there is one.
  Answer answer_from(const std::optional<std::string>& expression,
                     const std::function<Value(const std::optional<Value>&)>& make) {
    const Statement* query = expression ? &parse_query(*expression) : nullptr;
    if (query && query->parts.size() > 1) throw Error("only one expression can be asked at a time").at(query->span);
    context.inference.provenance = {};
    context.passes = 0;
    Value made = located(query ? query->parts[0].span : Span(), [&] {
      return make(query ? std::optional(evaluate_alone(query->parts[0], *context.script, context)) : std::nullopt);
    });
    context.flush_warnings();
    return {expression.value_or(""), {}, std::move(made), context.inference.provenance};
  }

  // Only `loud` shows its answers. Fits that have not changed are found again in the planner.
  void rebuild(const Listing& statements, const Statement* loud = nullptr) {
    const auto on_answer = context.on_answer;
    context.start_over();
    for (const Statement* statement : statements) {
      const Temporarily showing(context.on_answer, statement == loud ? on_answer : nullptr);
      if (!only_asks(*statement) || statement == loud) execute(*statement, context);
    }
  }

  void start_trial(Context& trial) const {
    trial.inputs = context.inputs;
    trial.directories = context.directories;
    trial.on_answer = [](const Answer&) {};
    trial.start_over();
  }

  // Faults in names are found first. All the faults are then told, which takes a run without inference.
  void run(std::span<const Statement> statements, const std::filesystem::path& identity) {
    const Temporarily running(context.files_running, {identity});
    LoweredScript script(statements, context);
    if (context.is_dry_run) {
      if (std::vector<Diagnostic> faults = script.faults(); !faults.empty()) throw Errors(std::move(faults));
      return;
    }
    if (script.has_faults_in_names()) {
      Context& trial = failed_trials.emplace_back(Depth::shapes);
      start_trial(trial);
      trial.files = context.files;
      trial.files_running = context.files_running;
      for (const Statement* earlier : listing) {
        if (!only_asks(*earlier)) execute(*earlier, trial);
      }
      throw Errors(LoweredScript(statements, trial).faults());
    }
    for (std::size_t k = 0; k < statements.size(); ++k) {
      context.passes = 0;
      execute(script.routines[k], *context.script, context);
      list(statements[k]);
    }
  }

  // A question that a redefinition has made meaningless is left out, so that a saved script runs. They are tried in a
  // context of their own, without inference.
  Listing without_stale_questions() const {
    if (doubtful.empty()) return listing;
    Context trial(Depth::shapes);
    start_trial(trial);
    Listing kept;
    for (const Statement* statement : listing) {
      try {
        execute(*statement, trial);
      } catch (const Error&) {
        if (doubtful.contains(statement)) continue;
      }
      kept.push_back(statement);
    }
    return kept;
  }

  void enter(const Statement& statement, const std::function<void(const std::string&)>& on_note) {
    const std::optional<Revision> revision = subjects.add(statement) ? revised(listing, statement) : std::nullopt;
    const std::size_t terms = context.inference.model.terms().size();
    try {
      revision ? rebuild(revision->listing, &statement) : execute(statement, context);
    } catch (...) {
      Run::current().resume();
      context.inference.warnings.clear();
      // A question may have left a model half fitted.
      if (!only_asks(statement) || context.inference.model.terms().size() != terms) rebuild(listing);
      throw;
    }
    if (!only_asks(statement)) changes.push_back({&statement, revision ? listing : Listing()});
    if (!revision) return listing.push_back(&statement);
    listing = revision->listing;
    for (const Statement* earlier : listing) {
      if (only_asks(*earlier)) doubtful.insert(earlier);
    }
    on_note(revision->note);
  }

  void list(const Statement& statement) {
    subjects.add(statement);
    listing.push_back(&statement);
  }

  Context context;
  std::deque<Context> failed_trials;  // their faults point into them
  Listing listing;
  Subjects subjects;  // of every statement that has been in the listing
  std::vector<Change> changes;
  std::set<const Statement*> doubtful;  // questions that were asked before a redefinition
};

DataValue read_data_option(const std::string& option, Files& files, std::vector<Diagnostic>& warnings) {
  const std::size_t equals = option.find('=');
  const bool is_named =
      equals != std::string::npos && option.find_first_of("/.") > equals && !std::filesystem::exists(option);
  const std::string file = is_named ? option.substr(equals + 1) : option;
  files.will_read(file);
  return {file, is_named ? option.substr(0, equals) : "", read_data(file, file, {}, warnings)};
}

ParsedScript::ParsedScript(Source script)
    : source(as_script(std::move(script))), identity(identity_of(source)), statements(parse_whole(source)) {}

Interpreter::Interpreter(InterpreterOptions options) : state_(std::make_unique<State>(options.depth)) {
  Context& context = state_->context;
  use_threads(options.threads);
  context.takes_shortcuts = options.takes_shortcuts;
  context.may_write_files = options.may_write_files;
  context.batch_member = options.batch_member;
  context.on_use = options.on_use;
  context.extras = options.extras;
  if (options.files) context.files = options.files;
  context.on_answer = [&context, show = options.on_answer](const Answer& answer) {
    const auto* figure = answer.value.object<Figure>();
    if (figure && !figure->file.empty() && !context.is_dry_run)
      context.files->write(figure->file, figure_svg(*figure), context.inference.warnings);
    if (show) show(answer);
  };
  context.on_warning = options.on_warning;
  context.start_over();
  state_->take(options);
  *context.inference.rng = Rng(context.inference.settings.seed);
}

Interpreter::~Interpreter() = default;

void Interpreter::run(Source source, const std::filesystem::path& directory) {
  Context& context = state_->context;
  const Source& kept = add_source(std::move(source), directory, context);
  state_->run(context.statements.emplace_back(parse_recovering(kept)), identity_of(kept));
}

void Interpreter::run(const ParsedScript& script, const std::filesystem::path& directory) {
  Context& context = state_->context;
  check_assignments_in(script.statements, context.inputs);
  context.directories[&script.source] = directory;
  state_->run(script.statements, script.identity);
}

void Interpreter::recover() { state_->rebuild(state_->listing); }

void Interpreter::supply(const DataValue& data) { state_->context.inputs.sources.push_back({data}); }

void Interpreter::amend(const InterpreterOptions& more) {
  Context& context = state_->context;
  const auto is_declared = [&](const DataValue& data) {
    const auto is_bound = [&](const std::string& name) {
      return std::ranges::any_of(context.homes, [&](const auto& home) {
        const Binding* binding = home.second->find_here(context.names[composed(name)]);
        return binding && binding->role == Binding::Role::data;
      });
    };
    return data.name.empty() ? std::ranges::any_of(data.value.record()->names, is_bound) : is_bound(data.name);
  };
  const bool changes_the_past = !more.settings.empty() || !more.assignments.empty() || !more.data_files.empty() ||
                                std::ranges::any_of(more.data, is_declared);
  const Inputs before = context.inputs;
  try {
    state_->take(more);
    if (changes_the_past) recover();
  } catch (...) {
    Run::current().resume();
    context.inputs = before;
    recover();
    throw;
  }
}

void Interpreter::use_threads(std::size_t threads) {
  Run::current().threads = state_->context.inference.settings.threads = threads;
}
void Interpreter::allow_writing(bool may_write_files) { state_->context.may_write_files = may_write_files; }
void Interpreter::add_to_answers(AnswerExtras extras) { state_->context.extras = extras; }

void Interpreter::check_assignments(std::span<const Source> scripts) const {
  if (state_->context.inputs.assignments.empty()) return;
  std::deque<ParsedScript> parsed;
  std::vector<Statement> statements;
  try {
    for (const Source& script : scripts)
      std::ranges::move(parsed.emplace_back(script).statements, std::back_inserter(statements));
  } catch (const Error&) {
    return;  // a fault of syntax is told in its turn, after the answers above it
  }
  check_assignments_in(statements, state_->context.inputs);
}

void Interpreter::finish() {
  Context& context = state_->context;
  for (const auto& [name, assignment] : context.inputs.assignments) {
    if (assignment.used) continue;
    std::vector<std::string> data_names;
    for (const DefinedName& defined : names()) {
      if (defined.role == "data") data_names.push_back(defined.name);
    }
    throw unused_assignment(name, data_names);
  }
  for (const Inputs::DataSource& source : context.inputs.sources) {
    if (source.used || !context.on_warning) continue;
    if (source.shown_as.empty()) {
      const std::vector<std::string> names =
          source.name.empty() ? source.value.record()->names : std::vector{source.name};
      if (!names.empty()) {
        context.on_warning(
            {fmt::format("the data fill nothing: the script has no `data` named {}", listed(names, "or")),
             "`data y, x` takes the columns or keys y and x"});
      }
      continue;
    }
    context.on_warning(
        {fmt::format("the --data file {} fills nothing: no `data` name of the script is in it", source.shown_as),
         "`data y, x` takes the columns or keys y and x, and --data d=FILE binds the whole file to `data d`"});
  }
}

void Interpreter::enter(Source source, const std::filesystem::path& directory,
                        const std::function<void(const std::string&)>& on_note) {
  Context& context = state_->context;
  for (Statement& statement :
       context.statements.emplace_back(parse_whole(add_source(std::move(source), directory, context)))) {
    if (statement.kind == Statement::Kind::bare && statement.span.text().find("<-") == std::string_view::npos)
      statement.kind = Statement::Kind::query;
    state_->enter(statement, on_note);
  }
}

std::optional<std::string> Interpreter::undo() {
  if (state_->changes.empty()) return std::nullopt;
  const State::Change last = std::move(state_->changes.back());
  state_->changes.pop_back();
  Listing& listing = state_->listing;
  listing = last.before.empty() ? Listing(listing.begin(), std::ranges::find(listing, last.statement)) : last.before;
  state_->rebuild(listing);
  return std::string(last.statement->span.text());
}

void Interpreter::reset() {
  state_->listing.clear();
  state_->subjects = {};
  state_->changes.clear();
  state_->doubtful.clear();
  state_->context.start_over();
}

std::string Interpreter::script(const std::filesystem::path& directory, bool with_queries) const {
  Listing listing = with_queries ? state_->without_stale_questions() : state_->listing;
  if (!with_queries) std::erase_if(listing, [](const Statement* statement) { return only_asks(*statement); });
  return saved_script(listing, state_->context, directory);
}

std::vector<DefinedName> Interpreter::names() const {
  std::vector<DefinedName> names;
  for (const Binding* binding : state_->context.script->bindings())
    names.push_back(defined_name(*binding, state_->context));
  return names;
}

CellOutline Interpreter::outline(const Source& cell) const { return outline_of_cell(cell, state_->context); }

void Interpreter::ask(const std::string& expression) { state_->run({&state_->parse_query(expression), 1}, {}); }

Answer Interpreter::draws(const std::string& expression, std::optional<std::size_t> count) {
  return state_->answer_from(expression,
                             [&](const auto& value) { return draws_by_chain(*value, count, state_->context); });
}

Answer Interpreter::exported(const std::optional<std::string>& model, ExportGroups groups) {
  return state_->answer_from(model, [&](const auto& value) { return exported_draws(value, groups, state_->context); });
}

Files& Interpreter::files() const { return *state_->context.files; }

Provenance Interpreter::write_draws(const std::filesystem::path& directory) {
  Context& context = state_->context;
  context.inference.provenance = {};
  bmod::write_draws(context.inference, directory, *context.files);
  context.flush_warnings();
  return context.inference.provenance;
}

std::uint64_t Interpreter::seed() const { return state_->context.inference.settings.seed; }
std::size_t Interpreter::gradient_evaluations() const { return state_->context.inference.gradient_count; }

}  // namespace bmod
