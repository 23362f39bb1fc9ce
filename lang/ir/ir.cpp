#include "lang/ir/ir.hpp"

#include <algorithm>

namespace bmod::ir {

Name NameTable::operator[](const std::string& text) {
  if (const auto found = names_.find(text); found != names_.end()) return found->second;
  const Name name = 2 * texts_.size();
  names_.emplace(texts_.emplace_back(text), name);
  return name;
}

void for_each_node(const Node& node, const Visit& visit, bool is_own) {
  visit(node, is_own);
  for (const Node& operand : node.operands) for_each_node(operand, visit, is_own);
  if (node.routine) for_each_node(*node.routine, visit, false);
}

void for_each_node(const Step& step, const Visit& visit, bool is_own) {
  for (const Node& subscript : step.subscripts) for_each_node(subscript, visit, is_own);
  for (const Node& part : step.parts) for_each_node(part, visit, is_own);
  for (const Step& inner : step.body) for_each_node(inner, visit, is_own);
  for (const Step& inner : step.otherwise) for_each_node(inner, visit, is_own);
}

void for_each_node(const Routine& routine, const Visit& visit, bool is_own) {
  for (const Node& parameter : routine.parameters) for_each_node(parameter, visit, is_own);
  for (const Step& step : routine.body) for_each_node(step, visit, is_own);
  for (const Routine& statement : routine.statements) for_each_node(statement, visit, false);
}

std::vector<Routine::Mention> Routine::mentions() const {
  std::vector<Mention> found;
  std::set<std::pair<Name, bool>> seen;
  const Node* callee = nullptr;
  for_each_node(*this, [&](const Node& node, bool /*is_own*/) {
    if (node.code == Node::Code::call) callee = node.operands.data();
    if (node.code == Node::Code::name && seen.emplace(node.name, &node == callee).second)
      found.push_back({&node, &node == callee});
  });
  return found;
}

bool reads_any(const Node& node, std::span<const Slot> slots) {
  const auto is_one = [&](Slot slot) { return std::ranges::find(slots, slot) != slots.end(); };
  if (node.is_local()) return is_one(node.slot);
  if (node.routine) return std::ranges::any_of(node.routine->captures, is_one, &Routine::Capture::outside);
  return std::ranges::any_of(node.operands, [&](const Node& operand) { return reads_any(operand, slots); });
}

std::vector<Name> names_defined(const Step& step) {
  std::vector<Name> names;
  for (const Node& target : step.targets) {
    if (!target.is_local()) names.push_back(target.name);
  }
  for (const Step& inner : step.body) std::ranges::copy(names_defined(inner), std::back_inserter(names));
  return names;
}

const Node& root_of(const Node& path) {
  return path.code == Node::Code::index || path.code == Node::Code::field ? root_of(path.operands[0]) : path;
}

}  // namespace bmod::ir
