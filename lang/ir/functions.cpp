// Lowering the statements of a function.
#include <algorithm>

#include "lang/ir/lowering.hpp"

namespace bmod::ir {

// `owner` learns what the block may do to its surroundings.
std::vector<Step> Lowering::function_block(std::span<const Statement> block, Step* owner) {
  const Slot first_own = routine_.slots;
  const Block scope(*this);
  std::vector<Step> steps;
  for (const Statement& statement : block) {
    const Step& step =
        steps.emplace_back(step_or_fault(statement, [&](Step& made) { lower_in_function(statement, made); }));
    if (!owner) continue;
    owner->may_return = owner->may_return || step.may_return;
    for (const Slot slot : step.assigned) {
      if (slot < first_own && std::ranges::count(owner->assigned, slot) == 0) owner->assigned.push_back(slot);
    }
  }
  return steps;
}

void Lowering::lower_in_function(const Statement& statement, Step& step) {
  using Kind = Statement::Kind;
  switch (statement.kind) {
    case Kind::prior: routine_.draws = true; [[fallthrough]];
    case Kind::definition: return lower_assignment(statement, step);
    case Kind::variable:
      add_parts(step, statement.parts);
      return step.targets.push_back(declare(names_[statement.name], variable, statement.span));
    case Kind::function:
      step.parts.push_back(function(statement));
      return step.targets.push_back(declare(as_function(names_[statement.name]), definition, statement.span));
    case Kind::loop: {
      const Block scope(*this);
      step.parts.push_back(clause(statement.name, statement.parts[0], statement.parts[0]));
      step.body = function_block(statement.body, &step);
      return;
    }
    case Kind::branch:
    case Kind::repetition:
      add_parts(step, statement.parts);
      step.body = function_block(statement.body, &step);
      step.otherwise = function_block(statement.otherwise, &step);
      return;
    case Kind::result: step.may_return = true; [[fallthrough]];
    case Kind::assertion: return add_parts(step, statement.parts);
    case Kind::bare:
      throw Error("this value is not used").hint("write `return {}` to give it back", statement.span.text());
    default:
      throw Error("this statement cannot stand in a function")
          .hint("a function computes a value; `observe`, `query` and the like go outside it, or in a `model`");
  }
}

// `x[1..n] ~ d` declares x, unless x is a `var` whose elements are to be drawn again.
void Lowering::lower_assignment(const Statement& statement, Step& step) {
  const Expression& left = statement.parts[0];
  const std::string text = root_name(left);
  const std::optional<Local> old = find_own(names_[text]) ? std::optional(*find_own(names_[text])) : std::nullopt;
  const bool draws_elements = statement.kind == Statement::Kind::prior && left.kind == Expression::Kind::index;
  step.parts.push_back(node(statement.parts[1]));
  for (const Expression& subscript : draws_elements ? left.arguments() : std::span<const Expression>()) {
    if (subscript.is_written_range()) step.subscripts.push_back(node(subscript));
  }
  const bool is_whole = left.kind == Expression::Kind::name ||
                        (draws_elements && !old && step.subscripts.size() == left.arguments().size());
  if (is_whole && !old) return step.targets.push_back(declare(names_[text], definition, left.span));
  if (!old || old->role != variable) {
    throw Error("`{}` cannot be assigned again, since it is not a `var` of this function", text)
        .hint("start with `var {0} = ...`", text);
  }
  step.assigned = {old->slot};
  (is_whole ? step.targets : step.parts).push_back(node(left));
}

}  // namespace bmod::ir
