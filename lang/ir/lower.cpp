#include "lang/ir/lower.hpp"

#include <algorithm>

#include "lang/ir/lowering.hpp"

namespace bmod::ir {
namespace {

Error unused_expression(const Statement& statement) {
  const std::string_view text = statement.span.text();
  const Expression& expression = statement.parts[0];
  if (expression.kind == Expression::Kind::comparison && text.find("<-") != std::string_view::npos)
    return Error("`<-` cannot be used here").hint("write `=` to define a name");
  const bool prints = expression.kind == Expression::Kind::call && expression.operands.size() == 2 &&
                      expression.operands[0].name == "print";
  return Error("this expression is not used")
      .hint("write `query {}` to see its value", prints ? expression.operands[1].span.text() : text);
}

// Whether a name of these is read but for some elements of it.
bool reads_whole(const Step& step, std::span<const Name> names) {
  bool found = false;
  const Node* indexed = nullptr;
  for_each_node(step, [&](const Node& node, bool is_own) {
    if (node.code == Node::Code::index && is_own && node.operands[1].code != Node::Code::whole_axis)
      indexed = node.operands.data();
    found = found || (node.code == Node::Code::name && &node != indexed && std::ranges::count(names, node.name) > 0);
  });
  return found;
}

bool is_regular(const Step& outer, std::vector<Slot> indexes, std::vector<Slot> varying) {
  using enum Statement::Kind;
  if (reads_any(outer.parts[0], varying)) return false;
  indexes.push_back(outer.parts[0].slot);
  varying.push_back(outer.parts[0].slot);
  const auto is_index = [](const Node& subscript, Slot index) {
    return subscript.is_local() && subscript.slot == index;
  };
  return std::ranges::all_of(outer.body, [&](const Step& step) {
    if (step.kind == loop) return is_regular(step, indexes, varying);
    if (step.kind != definition && step.kind != prior)
      return step.kind == likelihood || step.kind == event || step.kind == factor;
    if (!step.defines_local()) return std::ranges::equal(step.subscripts, indexes, is_index);
    varying.push_back(step.targets[0].slot);
    return step.kind == definition || indexes.size() == 1;
  });
}

void judge_regularity(Step& loop) {
  std::vector<Name> own = names_defined(loop);
  std::ranges::sort(own);
  loop.is_regular = std::ranges::adjacent_find(own) == own.end() && !reads_whole(loop, own) && is_regular(loop, {}, {});
}

// The clauses among the nodes become loops round the step, and their indexes stand in their place.
void wrap_in_loops(Step& step, std::span<Node> nodes) {
  std::vector<Node> clauses;
  for (Node& node : nodes) {
    if (node.code != Node::Code::clause) continue;
    const Node index{
        .code = Node::Code::local, .slot = node.slot, .name = node.name, .source = node.source->operands.data()};
    clauses.push_back(std::exchange(node, index));
  }
  for (auto clause = clauses.rbegin(); clause != clauses.rend(); ++clause) {
    Step loop{.kind = Statement::Kind::loop, .source = step.source, .parts = {std::move(*clause)}, .is_implied = true};
    loop.body.push_back(std::move(step));
    judge_regularity(step = std::move(loop));
  }
}

}  // namespace

Routine lower(const Statement& statement, NameTable& names) {
  Routine routine{.span = statement.span};
  routine.body.push_back(Lowering(routine, names).script_step(statement));
  return routine;
}

Routine lower(const Expression& expression, NameTable& names) {
  Routine routine{.span = expression.span};
  routine.body.push_back({.kind = Statement::Kind::result, .parts = {Lowering(routine, names).node(expression)}});
  return routine;
}

Step Lowering::script_step(const Statement& statement) {
  if (statement.kind == Statement::Kind::faulty) return {.source = &statement, .fault = statement.faults[0]};
  return step_or_fault(statement, [&](Step& step) { lower_in_script(statement, step); });
}

void Lowering::lower_in_script(const Statement& statement, Step& step) {
  using Kind = Statement::Kind;
  switch (statement.kind) {
    case Kind::definition:
    case Kind::prior: return lower_definition(statement, step);
    case Kind::likelihood: return lower_observation(statement, step);
    case Kind::loop: return lower_loop(statement, step);
    case Kind::data:
      for (const Expression& part : statement.parts) {
        step.parts.push_back(node(part));
        step.targets.push_back(target(part.label, part.span));
      }
      return;
    case Kind::function:
    case Kind::model:
      step.parts.push_back(statement.kind == Kind::model ? model(statement) : function(statement));
      return step.targets.push_back(target(statement.name, statement.span, statement.kind == Kind::function));
    case Kind::bare: throw unused_expression(statement);
    case Kind::branch:
      throw Error("an `if` block belongs in a function").hint("here write x = if condition then a else b");
    case Kind::variable:
    case Kind::repetition:
    case Kind::result:
      throw Error("`var`, `while` and `return` belong in a function")
          .hint("here a name is defined once, with `=`, and `for` repeats statements");
    default:
      add_parts(step, statement.parts);
      if (!statement.name.empty()) step.targets.push_back(target(statement.name, statement.span));
  }
}

// A plain name that a loop's body defines is local to one pass.
Node Lowering::target(const std::string& text, const Span& span, bool is_function) {
  const Name name = is_function ? as_function(names_[text]) : names_[text];
  if (const Local* old = find_own(name)) {
    throw Error("`{}` is already defined, on line {}", text, old->span->line())
        .hint("a name is defined once; choose another")
        .at(span);
  }
  return loops_ > 0 ? declare(name, of_pass, span) : Node{.code = Node::Code::name, .name = name};
}

Node Lowering::new_index(const std::string& index_name, const Expression& set, const Expression& whole) {
  if (!find_own(names_[index_name])) return clause(index_name, set, whole);
  throw Error("`{}` already has a value, so it cannot be an index here", index_name)
      .hint("choose a new name for the index")
      .at(set.span);
}

void Lowering::lower_definition(const Statement& statement, Step& step) {
  const Expression& left = statement.parts[0];
  if (left.kind == Expression::Kind::name) {
    step.parts.push_back(node(statement.parts[1]));
    return step.targets.push_back(target(left.name, left.span));
  }
  if (left.kind != Expression::Kind::index || left.operands[0].kind != Expression::Kind::name) {
    throw Error("only a name, or elements of an array as in x[i, j], can be defined")
        .hint("a record is made whole: r = {{a: 1, b: 2}}")
        .at(left.span);
  }
  const Name name = names_[left.operands[0].name];
  if (find_own(name)) target(left.operands[0].name, left.span);
  step.targets.push_back({.code = Node::Code::name, .name = name});
  const Block indexes(*this);
  for (const Expression& subscript : left.arguments()) {
    if (subscript.kind == Expression::Kind::whole_axis)
      throw Error("`:` cannot define an axis").hint("give its indexes, as in 1..n, or leave it out").at(subscript.span);
    step.subscripts.push_back(subscript.is_binding()
                                  ? new_index(subscript.operands[0].name, subscript.operands[1], subscript)
                                  : node(subscript));
  }
  step.parts.push_back(node(statement.parts[1]));

  // `x[t in 2..T] ~ Normal(x[t - 1], 1)` reads its own elements, as a loop may.
  bool reads_itself = false;
  for_each_node(step.parts[0], [&](const Node& read, bool /*is_own*/) {
    reads_itself = reads_itself || (read.code == Node::Code::name && read.name == name);
  });
  if (reads_itself) wrap_in_loops(step, step.subscripts);
}

void Lowering::lower_observation(const Statement& statement, Step& step) {
  const Expression& left = statement.parts[0];
  if (statement.parts.size() > 2 && statement.parts[2].label != "weights")
    throw Error("the only option of `observe` is `weights=`").at(statement.parts[2].span);
  const Block indexes(*this);
  if (left.kind != Expression::Kind::index) return add_parts(step, statement.parts);
  Node observed{.code = Node::Code::index, .operands = {node(left.operands[0])}, .source = &left};
  for (const Expression& subscript : left.arguments()) {
    observed.operands.push_back(subscript.is_binding()
                                    ? new_index(subscript.operands[0].name, subscript.operands[1], subscript)
                                    : node(subscript));
  }
  step.parts.push_back(std::move(observed));
  for (const Expression& part : std::span(statement.parts).subspan(1)) step.parts.push_back(node(part));
  wrap_in_loops(step, step.parts[0].operands);
}

void Lowering::lower_loop(const Statement& statement, Step& step) {
  const Block scope(*this);
  step.parts.push_back(new_index(statement.name, statement.parts[0], statement.parts[0]));
  ++loops_;
  for (const Statement& inner : statement.body) step.body.push_back(script_step(inner));
  --loops_;
  judge_regularity(step);
}

Node Lowering::model(const Statement& statement) {
  if (loops_ > 0) {
    throw Error("a model cannot be defined inside a loop")
        .hint("give it arguments, as in `model trial(k) {{ ... }}`, and call it in the loop");
  }
  return function({.name = statement.name, .span = statement.span, .is_model = true}, statement.parts,
                  [&](Lowering& inside) {
                    for (const Statement& inner : statement.body)
                      inside.routine_.statements.push_back(lower(inner, names_));
                  });
}

}  // namespace bmod::ir
