#include "runtime/session/checking.hpp"

#include <algorithm>
#include <cctype>

#include "lang/ir/lower.hpp"
#include "runtime/script/sources.hpp"
#include "runtime/script/statements.hpp"
#include "runtime/session/interpreter.hpp"

namespace bmod {
namespace {

std::set<std::string> words_in(std::string_view text) {
  std::set<std::string> words;
  std::string word;
  for (const char c : std::string(text) + " ") {
    const bool is_letter = std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0;
    is_letter ? word.push_back(c) : (void)words.insert(std::exchange(word, {}));
  }
  return words;
}

Diagnostic diagnostic_in(const std::exception_ptr& fault) try {
  std::rethrow_exception(fault);
} catch (const Error& error) {
  return error.diagnostic;
}

}  // namespace

DefinedName defined_name(const Binding& binding, const Context& context) {
  const char* role = ir::is_function(binding.name)            ? "function"
                     : binding.role == Binding::Role::data    ? "data"
                     : binding.role == Binding::Role::unknown ? "unknown"
                                                              : "definition";
  return {context.names.text(binding.name), role, binding.so_far(), binding.span};
}

LoweredScript::LoweredScript(std::span<const Statement> statements, Context& context)
    : context_(context),
      check_([&context](ir::Name name) {
        return context.script->find(name) || context.script->find(ir::as_function(name)) ||
               context.natives.find(name, context.names);
      }),
      files_used_(context.files_used),
      defined_(statements.size()) {
  for (const Statement& statement : statements) {
    routines.push_back(std::make_shared<const ir::Routine>(ir::lower(statement, context.names)));
    scan(*routines.back(), routines.size() - 1, 0);
  }
  findings_ = check_.findings();
  if (is_open_) std::erase_if(findings_, [](const auto& finding) { return finding.name != nullptr; });
}

void LoweredScript::scan(const ir::Routine& routine, std::size_t number, std::size_t depth) {
  const ir::Step& step = routine.body[0];
  check_.add(routine, number);
  for (const std::string& word : step.fault ? words_in(step.span().text()) : std::set<std::string>()) {
    check_.add_unread(context_.names[word]);
    defined_[number].insert(word);
  }
  for (const ir::Name name : ir::names_defined(step)) defined_[number].insert(context_.names.text(name));
  if (step.kind != Statement::Kind::use) return;
  try {
    const Expression& path = *step.parts[0].source;
    if (path.kind != Expression::Kind::text || depth == limits::nesting) throw Error("it is read when its turn comes");
    for (const Statement& used : used_statements(path.name, step.span(), files_used_, context_))
      scan(used_routines_.emplace_back(ir::lower(used, context_.names)), number, depth + 1);
  } catch (const Error&) {
    is_open_ = true;
  }
}

bool LoweredScript::has_faults_in_names() const {
  return std::ranges::any_of(findings_, &ir::NameCheck::Finding::matters);
}

Diagnostic LoweredScript::diagnostic_of(const ir::NameCheck::Finding& finding) const {
  if (finding.name) return undefined_name(*finding.name, *context_.script, context_, finding.is_called).diagnostic;
  if (finding.step->fault) return diagnostic_in(finding.step->fault);
  return {fmt::format("`{}` is already defined", context_.names.text(ir::names_defined(*finding.step)[0])),
          "a name is defined once; choose another", finding.step->span()};
}

std::vector<Diagnostic> LoweredScript::faults(const Attempt& attempt) {
  std::vector<Diagnostic> found;
  std::set<std::string> spoilt, unobserved;  // the names of statements that failed
  bool lacks_a_file = false;
  const auto add = [&](const Diagnostic& fault) {
    const auto is_same = [&](const Diagnostic& old) {
      return old.span.source == fault.span.source && old.span.begin == fault.span.begin;
    };
    const auto is_alike = [&](const Diagnostic& old) {
      return old.span && fault.span && old.span.begin == fault.span.begin && old.message == fault.message;
    };
    if (std::ranges::none_of(found, is_same) && std::ranges::none_of(found, is_alike) && found.size() < limits::faults)
      found.push_back(fault);
  };
  auto finding = findings_.begin();
  for (std::size_t k = 0; k < routines.size() && found.size() < limits::faults; ++k) {
    const Statement& statement = *routines[k]->body[0].source;
    bool has_failed = false;
    try {
      context_.passes = 0;
      const auto run = [&] { execute(routines[k], *context_.script, context_); };
      attempt ? attempt(statement, run) : run();
    } catch (const Error& error) {
      has_failed = dynamic_cast<const NotChecked*>(&error) == nullptr;
      Names read;
      add_mentions(statement, read);
      const bool is_undefined = error.diagnostic.span && spoilt.contains(std::string(error.diagnostic.span.text()));
      const bool draws_again = read.contains("next") || read.contains("predict") || read.contains("loo") ||
                               statement.kind == Statement::Kind::plot;
      if (has_failed && !is_undefined && !lacks_a_file && !intersect(read, spoilt) &&
          !(draws_again && intersect(read, unobserved)))
        add(error.diagnostic);
      for (const std::string& name : defined_[k]) {
        const ir::Name number = context_.names[name];
        const Binding* binding = context_.script->find(number);
        const bool is_native =
            statement.kind == Statement::Kind::faulty && context_.natives.find(number, context_.names);
        if (binding ? binding->value.object<Cells>() != nullptr : !is_native) spoilt.insert(name);
      }
      unobserved.merge(words_in(statement.span.text()));
      lacks_a_file = lacks_a_file || (is_open_ && statement.kind == Statement::Kind::use);
    }
    for (const std::exception_ptr& fault : statement.faults) add(diagnostic_in(fault));
    for (; finding != findings_.end() && finding->statement == k && found.size() < limits::faults; ++finding) {
      if (finding->name || finding->step->fault || !has_failed) add(diagnostic_of(*finding));
    }
    statements_at_fault.resize(found.size(), k);
  }
  return found;
}

}  // namespace bmod
