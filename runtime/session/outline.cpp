#include "runtime/session/outline.hpp"

#include <algorithm>

#include "lang/syntax/parser.hpp"
#include "runtime/session/checking.hpp"

namespace bmod {
namespace {

void survey_cell(std::span<const Statement> statements, CellOutline& outline) {
  using enum Statement::Kind;
  for (const Statement& statement : statements) {
    survey_cell(statement.body, outline);
    outline.observes = outline.observes || statement.kind == likelihood || statement.kind == factor;
    if (statement.kind != data) continue;
    for (const Expression& part : statement.parts) {
      if (part.kind == Expression::Kind::absent) outline.wanted_data.push_back(part.label);
    }
  }
}

}  // namespace

// A cell is a script of its own if it needs no earlier name, and either defines one again or is whole: it both defines
// and asks.
CellOutline outline_of_cell(const Source& cell, const Context& so_far) {
  const Source source = as_script(cell);
  const std::vector<Statement> statements = parse_recovering(source);
  CellOutline outline;
  survey_cell(statements, outline);
  Names earlier, mentioned, defined;
  for (const Binding* binding : so_far.script->bindings()) earlier.insert(so_far.names.text(binding->name));
  if (earlier.empty()) return outline;
  bool asks = false, defines = false;
  for (const Statement& statement : statements) {
    using enum Statement::Kind;
    const bool is_question = statement.kind == query || statement.kind == explain || statement.kind == plot;
    add_mentions(statement, mentioned);
    asks = asks || is_question;
    defines = defines || statement.kind == use || (!is_question && !defined_names(statement).empty());
    if (!is_question) defined.merge(defined_names(statement));
  }
  Context alone(Depth::shapes);
  alone.start_over();
  const bool needs_earlier = intersect(mentioned, earlier) && LoweredScript(statements, alone).has_faults_in_names();
  outline.goes_on = needs_earlier || !(intersect(defined, earlier) || (defines && asks));
  return outline;
}

}  // namespace bmod
