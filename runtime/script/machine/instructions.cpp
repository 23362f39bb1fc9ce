// The loop over a function's instructions, for all that `run_quickly` leaves to it.
#include "runtime/script/machine/body.hpp"
#include "runtime/script/machine/closure.hpp"
#include "runtime/script/machine/drawing.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/machine/numbers.hpp"
#include "runtime/script/statements.hpp"

namespace bmod {

// True if that has changed `plain_callee_`: to a function that needs nothing set up but its arguments.
bool Body::look_up_callee(At call) {
  const ir::Node& name = call->node->operands[0];
  if (!name.operands.empty() || (plain_callee_ && plain_name_ == name.name)) return false;
  const Binding* binding = frame_.home.find_here(ir::as_function(name.name));
  const Object* function = binding ? binding->value.object() : nullptr;
  if (!function || typeid(*function) != typeid(Closure)) return false;
  const auto& closure = static_cast<const Closure&>(*function);
  if (&closure.home != &frame_.home || !closure.captures.empty() || closure.routine->is_model) return false;
  plain_name_ = name.name;
  plain_callee_ = closure.routine.get();
  return true;
}

Scalar Body::native_number(At call) {
  const std::span<const ir::Node> nodes = call->node->arguments();
  const Native* native = callee_named(call->node->operands[0], frame_).native;
  if (!native || nodes.empty()) return no_number;
  const std::span<const Value> numbers(&frame_[call->slot], nodes.size());
  if (call->code == ir::Instruction::Code::call_own && call->step->kind == Statement::Kind::prior)
    return context_.calls.drawing->draw_on(*call->step, numbers);
  if (!native->builtin || nodes.size() > 2 || call->node->names_arguments) return no_number;
  const Value* whole = nodes.size() == 1 ? at_hand(nodes[0], frame_) : nullptr;
  return builtin_number(*native->builtin, whole ? std::span(whole, 1) : numbers);
}

void Body::return_to_caller(Cursor& cursor) {
  const auto [call, callee] = *--cursor.top;
  --context_.calls.depth;
  for (ir::Slot k = has_boxes_ ? callee->slots : 0; k > 0; --k) frame_[k - 1].release();
  cursor.at = call;
  frame_.move_to(&frame_[0] - call->slot);
}

Body::Flow Body::run(Block block) {
  using enum ir::Instruction::Code;
  Cursor cursor(block.begin);
  At& at = cursor.at;
  Scalar& held = cursor.held;
  const auto is_in_call = [&] { return cursor.top != cursor.callers.data(); };
  try {
    for (run_quickly(cursor, block.end); at != block.end || is_in_call(); run_quickly(cursor, block.end)) {
      bool has_returned = false;
      switch (at->code) {
        case modulo:
        case power:
          held = on_numbers(at->code == modulo ? Operator::modulo : Operator::power, held,
                            at->slot == ir::no_slot ? Scalar{at->number} : number_in(frame_[at->slot]));
          break;
        case name:
        case element:
        case member: {
          const Value* whole = at_hand(*at->node, frame_);
          held = !whole                ? no_number
                 : at->code == name    ? number_in(*whole)
                 : at->code == element ? number_in(element_at(*whole, held).value_or(no_number))
                                       : is_among(held, *whole);
          break;
        }
        case call_own:
          if (calls_unchecked_ == steps_between_checks) {
            context_.calls.steps += std::exchange(calls_unchecked_, 0);
            check_call(context_);
            continue;
          }
          if (look_up_callee(at)) continue;
          [[fallthrough]];
        case call: held = native_number(at); break;
        case set: this->set(*at->step, held); break;
        case give:
          if (is_number(held) && is_in_call() && earlier_.empty()) {
            return_to_caller(cursor);
          } else {
            this->give(*at->step, held);
            has_returned = true;
          }
          break;
        case other:
          if (at->step->kind != Statement::Kind::assertion) std::rethrow_exception(at->step->fault);
          check_assertion(*at->step, frame_);
          break;
        case doubt:
        case loop:
          has_returned = at->code == doubt ? run_doubtful_branch(at) : run_loop(at);
          if (has_returned) break;
          at += at->jump;
          continue;
        case retest: at += goes_on(*at->step) ? at->jump : 1; continue;
        case leave: return Flow::left_loop;
        default: throw no_return_in(*cursor.top[-1].callee);
      }
      if (has_returned) {
        if (!is_in_call()) return Flow::returned;
        join_results();
        held = number_in(last_);
        is_called_already_ = !is_number(held);
        return_to_caller(cursor);
      }
      ++at;
    }
    return Flow::went_on;
  } catch (...) {
    const ir::Step* step = at->step && at->step->source ? at->step : nullptr;
    const Span place = step ? step->span() : is_in_call() ? cursor.top[-1].call->node->span() : Span();
    while (is_in_call()) return_to_caller(cursor);
    return located(place, []() -> Flow { throw; });
  }
}

}  // namespace bmod
