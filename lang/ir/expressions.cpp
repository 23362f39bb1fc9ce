// Lowering expressions: names become slots, and functions list what they capture.
#include <algorithm>

#include "lang/ir/lowering.hpp"
#include "lang/values/list.hpp"

namespace bmod::ir {
namespace {

Node::Code code_for(Expression::Kind kind) {
  using enum Expression::Kind;
  switch (kind) {
    case chain: return Node::Code::chain;
    case comparison: return Node::Code::comparison;
    case call: return Node::Code::call;
    case index: return Node::Code::index;
    case field: return Node::Code::field;
    case minus: return Node::Code::minus;
    case negation: return Node::Code::negation;
    case conditional: return Node::Code::conditional;
    case list: return Node::Code::list;
    case record: return Node::Code::record;
    case whole_axis: return Node::Code::whole_axis;
    case given: return Node::Code::given;
    default: return Node::Code::absent;
  }
}

Node constant(Value value, const Expression& source) {
  return {.code = Node::Code::constant, .constant = std::move(value), .source = &source};
}

// A list of numbers is made once, and not at each pass of a loop round it.
std::optional<Value> written_numbers(const Expression& list) {
  std::vector<double> numbers;
  for (const Expression& item : list.operands) {
    if (item.kind != Expression::Kind::number) return std::nullopt;
    numbers.push_back(item.number);
  }
  return Value::vector(std::move(numbers));
}

}  // namespace

Node Lowering::declare(Name name, Local::Role role, const Span& span) {
  const Slot slot = routine_.slots;
  routine_.slots += role == of_pass ? 2 : 1;
  locals_.push_back({name, slot, role, &span});
  return {.code = role == of_pass ? Node::Code::pass_local : Node::Code::local, .slot = slot, .name = name};
}

const Lowering::Local* Lowering::find_own(Name name) const {
  const auto found = std::ranges::find(locals_.rbegin(), locals_.rend(), name, &Local::name);
  return found == locals_.rend() ? nullptr : &*found;
}

std::optional<Slot> Lowering::find(Name name) {
  if (const Local* own = find_own(name)) return own->slot;
  if (const auto held = std::ranges::find(captured_, name, &Local::name); held != captured_.end()) return held->slot;
  const std::optional<Slot> outside = outer_ ? outer_->find(name) : std::nullopt;
  if (!outside) return std::nullopt;
  routine_.captures.push_back({*outside, routine_.slots});
  return captured_.emplace_back(Local{name, routine_.slots++, definition}).slot;
}

Node Lowering::name_node(const Expression& expression, bool is_called) {
  const Name name = names_[expression.name];
  const auto local = [&](Name wanted) -> std::optional<Node> {
    const std::optional<Slot> slot = find(wanted);
    if (!slot) return std::nullopt;
    const Local* own = find_own(wanted);
    const Node::Code code = own && own->role == of_pass ? Node::Code::pass_local : Node::Code::local;
    return Node{.code = code, .slot = *slot, .name = wanted, .source = &expression};
  };
  std::optional<Node> value = local(name);
  if (value && !is_called) return std::move(*value);
  Node named{.code = Node::Code::name, .name = name, .source = &expression};
  constexpr std::size_t nearest = 16;
  for (const Local& other : std::span(locals_).last(std::min(locals_.size(), nearest))) {
    if (is_function(other.name) == is_called) named.locals_in_scope.push_back(other.name);
  }
  if (std::optional<Node> own_function = local(as_function(name))) named.operands.push_back(std::move(*own_function));
  if (value) named.operands.push_back(std::move(*value));
  return named;
}

Node Lowering::clause(const std::string& index_name, const Expression& set, const Expression& whole) {
  Node made{.code = Node::Code::clause, .name = names_[index_name], .operands = {node(set)}, .source = &whole};
  made.slot = declare(made.name, index, whole.span).slot;
  return made;
}

Node Lowering::node(const Expression& expression) {
  using enum Expression::Kind;
  switch (expression.kind) {
    case number: return constant(expression.number, expression);
    case truth: return constant(Value::boolean(expression.number != 0), expression);
    case text: return constant(Value::text(expression.name), expression);
    case gap: return constant(missing, expression);
    case name: return name_node(expression, false);
    case lambda: {
      const std::span<const Expression> parameters(expression.operands.data(), expression.operands.size() - 1);
      Node made = function({.name = "function", .span = expression.span}, parameters, [&](Lowering& inside) {
        inside.routine_.body.push_back(
            {.kind = Statement::Kind::result, .parts = {inside.node(expression.operands.back())}});
      });
      made.source = &expression;
      return made;
    }
    case comprehension: {
      const Block clauses(*this);
      Node made{.code = Node::Code::comprehension, .operands = {Node()}, .source = &expression};
      for (const Expression& part : expression.arguments())
        made.operands.push_back(part.label.empty() ? node(part) : clause(part.label, part, part));
      made.operands[0] = node(expression.operands[0]);
      return made;
    }
    default: break;
  }
  if (const auto numbers = expression.kind == list ? written_numbers(expression) : std::nullopt)
    return constant(*numbers, expression);
  Node made{.code = code_for(expression.kind), .source = &expression};
  for (const Expression& operand : expression.operands) {
    const std::size_t k = made.operands.size();
    made.operands.push_back(expression.kind == call && k == 0 && operand.kind == name ? name_node(operand, true)
                                                                                      : node(operand));
    made.names_arguments = made.names_arguments || !operand.label.empty();
    if (k > 0 && !expression.operators.empty()) made.operands[k].joined_by = expression.operators[k - 1];
  }
  return made;
}

Node Lowering::function(Routine routine, std::span<const Expression> parameters,
                        const std::function<void(Lowering&)>& body) {
  Lowering inside(routine, names_, this);
  routine.slots = parameters.size();
  for (const Expression& parameter : parameters) {
    routine.parameters.push_back(inside.node(parameter));
    inside.locals_.push_back({routine.parameter_names.emplace_back(names_[parameter.label]),
                              static_cast<Slot>(inside.locals_.size()), definition, &parameter.span});
  }
  body(inside);
  routine.code = flattened(routine, names_.call_sites);
  return {.code = Node::Code::function, .routine = std::make_shared<const Routine>(std::move(routine))};
}

Node Lowering::function(const Statement& definition) {
  return function({.name = definition.name, .span = definition.span}, definition.parts,
                  [&](Lowering& inside) { inside.routine_.body = inside.function_block(definition.body, nullptr); });
}

void Lowering::add_parts(Step& step, std::span<const Expression> parts) {
  for (const Expression& part : parts) step.parts.push_back(node(part));
}

Step step_or_fault(const Statement& statement, const std::function<void(Step&)>& lower) {
  Step step{.kind = statement.kind, .source = &statement};
  try {
    lower(step);
    return step;
  } catch (Error& error) {
    return {.source = &statement, .fault = std::make_exception_ptr(std::move(error).at(statement.span))};
  }
}

}  // namespace bmod::ir
