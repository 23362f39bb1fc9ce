// The instructions that need no call of a C++ function, so that the machine's state stays in the processor's registers.
#include "runtime/script/machine/body.hpp"
#include "runtime/script/machine/drawing.hpp"
#include "runtime/script/machine/numbers.hpp"

namespace bmod {

// Whether the function that was last looked up is the callee, and can run in the registers after the caller's.
[[gnu::always_inline]] inline bool Body::is_plain_call(At call, const Value* arguments) const {
  const ir::Node& name = call->node->operands[0];
  if (!plain_callee_ || plain_name_ != name.name || !name.operands.empty() || call->node->names_arguments) return false;
  const std::size_t count = plain_callee_->parameters.size();
  if (count + 1 != call->node->operands.size() || plain_callee_->draws != (call->step->kind == Statement::Kind::prior))
    return false;
  for (const Value& argument : std::span(arguments, count)) {
    if (!is_number(number_in(argument))) return false;
  }
  return !condition_ && earlier_.empty() && !context_.trace && !context_.prediction &&
         frame_.has_room(arguments - &frame_[0] + plain_callee_->slots);
}

void Body::run_quickly(Cursor& cursor, At last) noexcept {
  using enum ir::Instruction::Code;
  At at = cursor.at;
  Caller* top = cursor.top;
  Value* slots = &frame_[0];
  double number = cursor.held.value;
  Element kind = cursor.held.element;
  Calls& calls = context_.calls;

  const auto hold = [&](Scalar scalar) { number = scalar.value, kind = scalar.element; };
  const auto operand = [&] { return at->slot == ir::no_slot ? at->number : number_in(slots[at->slot]).value; };
  while (at != last || top != cursor.callers.data()) {
    if (at->from != ir::no_slot) hold(number_in(slots[at->from]));
    switch (at->code) {
      case load: ++at; continue;
      case constant: hold({at->number, at->element}), ++at; continue;
      case add: hold({number + operand()}), ++at; continue;
      case subtract: hold({number - operand()}), ++at; continue;
      case multiply: hold({number * operand()}), ++at; continue;
      case divide: hold({number / operand()}), ++at; continue;
      case minus: hold({-number}), ++at; continue;
      case truth:
        if ((number != 0 && number != 1) || (at->element == Element::boolean && kind != at->element)) hold(no_number);
        ++at;
        continue;
      case keep: std::construct_at(slots + at++->slot, Scalar{number, kind}); continue;
      case jump: at += at->jump; continue;
      case branch: {
        const double other = operand();
        const unsigned order = 2U + (number > other ? 2U : 0U) - (number < other ? 1U : 0U);
        at += std::isunordered(number, other) ? at->bail : (order & at->orders) != 0 ? at->jump : 1;
        continue;
      }
      case stocked:
        at += slots[at->slot].plain_number() && calls.drawing->from_stock(*at->step, slots[at->slot]) ? at->jump : 1;
        continue;
      case set:
        if (std::isnan(number) || at->slot == ir::no_slot || !slots[at->slot].plain_number()) break;
        std::construct_at(slots + at++->slot, Scalar{number, kind});
        continue;
      case call_own:
        if (top == cursor.callers.data() + cursor.callers.size() || calls.depth >= limits::call_depth ||
            calls_unchecked_ == steps_between_checks || !is_plain_call(at, slots + at->slot))
          break;
        ++calls_unchecked_, ++calls.depth;
        *top++ = {at, plain_callee_};
        slots += at->slot;
        at = plain_callee_->code.data();
        continue;
      case give:
        if (std::isnan(number) || top == cursor.callers.data() || has_boxes_ || !earlier_.empty()) break;
        --calls.depth;
        at = (--top)->call;
        slots -= at++->slot;
        continue;
      default: break;
    }
    break;
  }
  cursor.at = at;
  cursor.top = top;
  cursor.held = {number, kind};
  frame_.move_to(slots);
}

}  // namespace bmod
