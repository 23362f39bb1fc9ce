#include "lang/ir/name_check.hpp"

#include <algorithm>
#include <utility>

namespace bmod::ir {

void NameCheck::add(const Routine& statement, std::size_t number) { add(statement, number, scopes_[0], std::nullopt); }

void NameCheck::add_unread(Name name) { scopes_[0].defined_at.emplace(name, time_); }

void NameCheck::add_faults(const Step& step, Use use) {
  use.finding.step = &step;
  if (step.fault) uses_.push_back(use);
  for (const Step& inner : step.body) add_faults(inner, use);
  for (const Step& inner : step.otherwise) add_faults(inner, use);
}

// A function reads names when it is called, so it may use those that are defined after it.
void NameCheck::add(const Routine& statement, std::size_t number, Scope& scope, std::optional<Name> function) {
  using Kind = Statement::Kind;
  const Step& step = statement.body[0];
  const bool waits = step.kind == Kind::function || (step.kind == Kind::model && step.source->has_parameter_list);
  if (waits && !function) function = as_function(step.targets[0].name);
  const Use here{{number}, &scope, ++time_, function};
  if (step.source->kind != Kind::faulty) add_faults(step, here);

  const Routine* own_model = step.kind == Kind::model ? step.parts[0].routine.get() : nullptr;
  const Node* callee = nullptr;
  const auto visit = [&](const Node& node, bool is_own) {
    if (node.code == Node::Code::call) callee = node.operands.data();
    for (const Step& inner : node.routine ? node.routine->body : std::span<const Step>()) add_faults(inner, here);
    if (node.code == Node::Code::name && node.operands.empty())
      uses_.push_back({{number, &node, &node == callee}, &scope, is_own ? here.at : at_the_end, function});
  };
  if (own_model) {
    Scope& inside = scopes_.emplace_back(Scope{&scope, waits ? at_the_end : here.at});
    for (const Node& parameter : own_model->parameters) for_each_node(parameter, visit, false);
    for (const Name name : own_model->parameter_names) inside.defined_at[name] = 0;
    for (const Routine& inner : own_model->statements) add(inner, number, inside, function);
  } else {
    for_each_node(step, visit);
  }

  const bool is_whole = step.kind != Kind::loop && step.subscripts.empty();
  for (const Name name : names_defined(step)) {
    if (scope.whole.contains(name)) uses_.push_back({{number, nullptr, false, &step}, &scope, here.at, function});
    if (is_whole) scope.whole.insert(name);
    scope.defined_at.emplace(name, is_whole && step.kind != Kind::data ? ++time_ : here.at);
  }
}

bool NameCheck::is_defined(const Use& use) const {
  std::size_t at = use.at;
  for (const Scope* scope = use.scope; scope != nullptr;
       at = at == at_the_end ? at : scope->runs_at, scope = scope->outer) {
    for (const Name name : {use.finding.name->name, as_function(use.finding.name->name)}) {
      const auto found = scope->defined_at.find(name);
      if (found != scope->defined_at.end() && found->second <= at) return true;
    }
  }
  return is_given_(use.finding.name->name);
}

std::vector<NameCheck::Finding> NameCheck::findings() const {
  std::set<Name> used;
  const auto matters = [&](const Use& use) { return !use.function || used.contains(*use.function); };
  for (std::size_t before = SIZE_MAX; std::exchange(before, used.size()) != used.size();) {
    for (auto use = uses_.rbegin(); use != uses_.rend(); ++use) {
      if (use->finding.name && matters(*use)) used.insert(as_function(use->finding.name->name));
    }
  }
  std::vector<Finding> found;
  for (const Use& use : uses_) {
    if (use.finding.name && is_defined(use)) continue;
    found.emplace_back(use.finding).matters = matters(use);
  }
  return found;
}

}  // namespace bmod::ir
