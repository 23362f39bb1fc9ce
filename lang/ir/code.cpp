#include <algorithm>
#include <limits>

#include "lang/ir/ir.hpp"

namespace bmod::ir {
namespace {

bool is_plain_constant(const Node& node) { return node.code == Node::Code::constant && node.constant.plain_number(); }
bool is_leaf(const Node& node) { return node.code == Node::Code::local || is_plain_constant(node); }
bool is_at_hand(const Node& node) {
  return node.code == Node::Code::local || node.code == Node::Code::constant || node.code == Node::Code::name;
}
bool is_logic(const Node& node) {
  return node.code == Node::Code::chain && node.operands[1].joined_by <= Operator::logical_and;
}

std::uint8_t orders_of(const Node& node) {
  using enum Instruction::Order;
  if (node.code != Node::Code::comparison || node.operands.size() != 2) return 0;
  switch (node.operands[1].joined_by) {
    case Operator::equal: return equal;
    case Operator::not_equal: return less + greater;
    case Operator::less: return less;
    case Operator::less_equal: return less + equal;
    case Operator::greater: return greater;
    case Operator::greater_equal: return greater + equal;
    default: return 0;
  }
}

std::optional<Instruction::Code> arithmetic(Operator op) {
  using enum Instruction::Code;
  switch (op) {
    case Operator::add: return add;
    case Operator::subtract: return subtract;
    case Operator::multiply: return multiply;
    case Operator::divide: return divide;
    case Operator::modulo: return modulo;
    case Operator::power: return power;
    default: return std::nullopt;
  }
}

class Flattening {
 public:
  Flattening(const Routine& routine, std::uint32_t& sites)
      : free_(routine.slots), limit_(routine.slots + scratch_slots), sites_(sites) {
    block(routine.body);
    emit({.code = Code::end});
  }

  std::vector<Instruction> finished() {
    for (std::int32_t at = 0; at < std::ssize(code_); ++at) {
      code_[at].jump = places_[code_[at].jump] - at;
      code_[at].bail = places_[code_[at].bail] - at;
    }
    return std::move(code_);
  }

 private:
  using Code = Instruction::Code;
  using Label = std::int32_t;

  Label label() { return places_.push_back(0), static_cast<Label>(places_.size() - 1); }
  void place(Label label) { places_[label] = last_place_ = static_cast<std::int32_t>(code_.size()); }

  // A load becomes part of what follows it, unless something jumps between them.
  void emit(Instruction instruction) {
    if (last_place_ < std::ssize(code_) && code_.back().code == Code::load && instruction.code != Code::load) {
      instruction.from = code_.back().from;
      code_.pop_back();
    }
    code_.emplace_back(instruction).step = step_;
  }
  void constant(double number, Element element = Element::number) {
    emit({.code = Code::constant, .element = element, .number = number});
  }
  void give_up() { constant(std::numeric_limits<double>::quiet_NaN()); }

  // Emits `instruction`, with `right` for its operand and what `left` emits in the accumulator.
  template <typename Left>
  void with_operand(Instruction instruction, const Left& left, const Node& right) {
    const Slot before = free_;
    if (is_plain_constant(right)) {
      instruction.number = right.constant.scalar()->value;
    } else if (is_leaf(right)) {
      instruction.slot = right.slot;
    } else if (free_ < limit_) {
      number(right);
      emit({.code = Code::keep, .slot = instruction.slot = free_++});
    } else {
      instruction.number = std::numeric_limits<double>::quiet_NaN();
    }
    left();
    emit(instruction);
    free_ = before;
  }

  void chain(std::span<const Node> operands) {
    if (operands.size() == 1) return number(operands[0]);
    const std::optional<Code> code = arithmetic(operands.back().joined_by);
    if (!code || operands.size() > scratch_slots) return give_up();
    // A constant costs no instruction on the right.
    if (operands.size() == 2 && is_plain_constant(operands[0]) && (code == Code::add || code == Code::multiply))
      return with_operand(
          {.code = *code}, [&] { number(operands[1]); }, operands[0]);
    with_operand(
        {.code = *code}, [&] { chain(operands.first(operands.size() - 1)); }, operands.back());
  }

  void call(const Node& node, Code code, std::uint32_t site) {
    const std::span<const Node> arguments = node.arguments();
    if (node.operands[0].code != Node::Code::name || arguments.size() > limit_ - free_) return give_up();
    const Slot first = free_;
    for (const Node& argument : arguments) {
      number(argument);
      if (&argument != &arguments.back()) emit({.code = Code::keep, .slot = free_++});
    }
    const auto count = static_cast<std::uint8_t>(arguments.size());
    emit({.code = code, .arguments = count, .slot = free_ = first, .site = site, .node = &node});
  }

  // Jumps if the test comes out as `when`.
  void test(const Node& node, bool when, Label target, Label bail, Element needed = Element::number) {
    if (node.code == Node::Code::negation) return test(node.operands[0], !when, target, bail, Element::boolean);
    if (is_logic(node)) {
      const bool settles = node.operands[1].joined_by == Operator::logical_or;
      const Label after = label();
      for (const Node& operand : std::span(node.operands).first(node.operands.size() - 1))
        test(operand, settles, settles == when ? target : after, bail, Element::boolean);
      test(node.operands.back(), when, target, bail, Element::boolean);
      return place(after);
    }
    const std::uint8_t compares = orders_of(node),
                       holds = compares != 0 ? compares : std::uint8_t{Instruction::greater};
    const auto orders = static_cast<std::uint8_t>(when ? holds : Instruction::any - holds);
    const Instruction branch{.code = Code::branch, .orders = orders, .jump = target, .bail = bail};
    if (compares != 0)
      return with_operand(
          branch, [&] { number(node.operands[0]); }, node.operands[1]);
    number(node);
    emit({.code = Code::truth, .element = needed});
    emit(branch);
  }

  template <typename Side>
  void choice(const Node& condition, const Side& side) {
    const Label otherwise = label(), bail = label(), after = label();
    test(condition, false, otherwise, bail);
    side(true);
    emit({.code = Code::jump, .jump = after});
    place(bail);
    give_up();
    emit({.code = Code::jump, .jump = after});
    place(otherwise);
    side(false);
    place(after);
  }

  void number(const Node& node) {
    if (is_plain_constant(node)) return constant(node.constant.scalar()->value, node.constant.scalar()->element);
    if (is_logic(node) || orders_of(node) != 0 || node.code == Node::Code::negation)
      return choice(node, [&](bool holds) { constant(holds ? 1 : 0, Element::boolean); });
    const bool is_pair = node.operands.size() == 2;
    switch (node.code) {
      case Node::Code::local: return emit({.code = Code::load, .from = node.slot});
      case Node::Code::name: return emit({.code = Code::name, .node = &node});
      case Node::Code::chain: return chain(node.operands);
      case Node::Code::call: return call(node, Code::call, sites_++);
      case Node::Code::minus: return number(node.operands[0]), emit({.code = Code::minus});
      case Node::Code::conditional:
        return choice(node.operands[0], [&](bool holds) { number(node.operands[holds ? 1 : 2]); });
      case Node::Code::comparison:
        if (!is_pair || !is_at_hand(node.operands[1])) return give_up();
        return number(node.operands[0]), emit({.code = Code::member, .node = &node.operands[1]});
      case Node::Code::index:
        if (!is_pair || !is_at_hand(node.operands[0])) return give_up();
        return number(node.operands[1]), emit({.code = Code::element, .node = node.operands.data()});
      default: return give_up();
    }
  }

  void assignment(const Step& step, Code code) {
    const Node& value = step.parts[0];
    const Slot target = step.targets.empty() ? no_slot : step.targets[0].slot;
    const bool draws = step.kind == Statement::Kind::prior, is_call = value.code == Node::Code::call;
    const Label after = label();
    const std::uint32_t site = is_call ? sites_++ : 0;
    if (draws && is_call && target != no_slot && std::ranges::all_of(value.arguments(), is_plain_constant))
      emit({.code = Code::stocked, .slot = target, .jump = after, .site = site});
    if (is_call && step.subscripts.empty()) {
      call(value, Code::call_own, site);
    } else {
      draws ? give_up() : number(value);
    }
    emit({.code = code, .slot = target});
    place(after);
  }

  void branch(const Step& step) {
    const Label then = label(), doubt = label(), otherwise = label(), after = label();
    test(step.parts[0], false, step.otherwise.empty() ? after : otherwise, doubt);
    place(then);
    block(step.body);
    emit({.code = Code::jump, .jump = after});
    place(doubt);
    emit({.code = Code::doubt, .jump = after, .bail = then});
    place(otherwise);
    block(step.otherwise);
    emit({.code = Code::jump, .jump = after});
    place(after);
  }

  // Over a range it keeps the index and the last one. A `while` keeps its passes, and the returns that were in doubt
  // when it began.
  void loop(const Step& step) {
    const Label retest = label(), leave = label(), pass = label(), body = label(), after = label();
    const bool is_while = step.kind == Statement::Kind::repetition;
    const Node* range = is_while ? nullptr : step.parts[0].operands.data();
    const bool keeps = limit_ - free_ > scratch_slots / 2 && (is_while || range->source->is_written_range());
    const Slot before = free_, kept = keeps ? free_ : no_slot;
    for (std::size_t k = 0; keeps && k < 2; ++k) {
      is_while ? constant(0) : number(range->operands[k]);
      emit({.code = Code::keep, .slot = free_++});
    }
    emit({.code = Code::loop, .slot = kept, .jump = after, .bail = pass});
    place(retest);
    emit({.code = Code::retest, .jump = body});
    place(leave);
    emit({.code = Code::leave, .slot = kept, .jump = after});
    place(pass);
    if (is_while) test(step.parts[0], false, leave, retest);
    place(body);
    block(step.body);
    emit({.code = Code::next, .slot = kept, .bail = pass, .node = is_while ? nullptr : step.parts.data()});
    place(after);
    free_ = before;
  }

  void block(std::span<const Step> steps) {
    const Step* const owner = step_;
    for (const Step& step : steps) {
      step_ = &step;
      switch (step.kind) {
        case Statement::Kind::definition:
        case Statement::Kind::variable:
        case Statement::Kind::function:
        case Statement::Kind::prior: assignment(step, Code::set); break;
        case Statement::Kind::result: assignment(step, Code::give); break;
        case Statement::Kind::branch: branch(step); break;
        case Statement::Kind::repetition:
        case Statement::Kind::loop: loop(step); break;
        default: emit({.code = Code::other});
      }
    }
    step_ = owner;
  }

  std::vector<Instruction> code_;
  std::vector<std::int32_t> places_{0};  // of the labels
  std::int32_t last_place_ = 0;
  const Step* step_ = nullptr;
  Slot free_, limit_;  // of the scratch slots
  std::uint32_t& sites_;
};

}  // namespace

std::vector<Instruction> flattened(const Routine& routine, std::uint32_t& sites) {
  return Flattening(routine, sites).finished();
}

}  // namespace bmod::ir
