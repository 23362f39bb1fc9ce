// The loop over a function's instructions.
#include <array>

#include "runtime/script/machine/body.hpp"
#include "runtime/script/machine/closure.hpp"
#include "runtime/script/machine/drawing.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/machine/numbers.hpp"
#include "runtime/script/statements.hpp"

namespace bmod {

// The function, if it can run in the registers after the caller's with nothing else set up.
[[gnu::always_inline]] inline const Closure* Body::plain_callee(At call) {
  const ir::Node& name = call->node->operands[0];
  if (!name.operands.empty()) return nullptr;
  if (!last_callee_ || last_name_ != name.name) {
    const Binding* binding = frame_.home.find_here(ir::as_function(name.name));
    const Object* function = binding ? binding->value.object() : nullptr;
    if (!function || typeid(*function) != typeid(Closure)) return nullptr;
    last_name_ = name.name;
    last_callee_ = static_cast<const Closure*>(function);
  }
  const Closure* closure = last_callee_;
  const ir::Routine& routine = *closure->routine;
  const bool is_plain = &closure->home == &frame_.home && closure->captures.empty() && !routine.is_model &&
                        routine.draws == (call->step->kind == Statement::Kind::prior) &&
                        routine.parameters.size() == call->node->arguments().size() && !call->node->names_arguments &&
                        frame_.has_room(call->slot + routine.slots);
  const bool is_sure = !condition_ && earlier_.empty() && !context_.trace && !context_.prediction;
  return is_plain && is_sure && context_.calls.depth < limits::call_depth ? closure : nullptr;
}

[[gnu::noinline]] Scalar Body::native_number(At call) {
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

Body::Flow Body::run(Block block) {
  using enum ir::Instruction::Code;
  struct Caller {
    At call;
    const ir::Routine* callee;
  };
  std::array<Caller, 32> callers;
  Caller* top = callers.data();
  At at = block.begin;
  Value* slots = &frame_[0];
  double number = 0;
  Element kind = Element::number;

  const auto hold = [&](Scalar scalar) { number = scalar.value, kind = scalar.element; };
  const auto operand = [&] { return at->slot == ir::no_slot ? at->number : number_in(slots[at->slot]).value; };
  const auto return_to_caller = [&] {
    --top, --context_.calls.depth;
    for (ir::Slot k = has_boxes_ ? top->callee->slots : 0; k > 0; --k) slots[k - 1].release();
    at = top->call;
    frame_.move_to(slots -= at->slot);
  };

  try {
    while (at != block.end || top != callers.data()) {
      bool has_returned = false;
      if (at->from != ir::no_slot) hold(number_in(slots[at->from]));
      switch (at->code) {
        case load: break;
        case constant: hold({at->number, at->element}); break;
        case add: hold({number + operand()}); break;
        case subtract: hold({number - operand()}); break;
        case multiply: hold({number * operand()}); break;
        case divide: hold({number / operand()}); break;
        case modulo: hold(on_numbers(Operator::modulo, {number}, {operand()})); break;
        case power: hold(on_numbers(Operator::power, {number}, {operand()})); break;
        case minus: hold({-number}); break;
        case truth:
          if ((number != 0 && number != 1) || (at->element == Element::boolean && kind != at->element)) hold(no_number);
          break;
        case name:
        case element:
        case member: {
          const Value* held = at_hand(*at->node, frame_);
          hold(!held                 ? no_number
               : at->code == name    ? number_in(*held)
               : at->code == element ? number_in(element_at(*held, {number, kind}).value_or(no_number))
                                     : is_among({number, kind}, *held));
          break;
        }
        case call_own:
          if (const Closure* callee = top != callers.data() + callers.size() ? plain_callee(at) : nullptr) {
            hold(no_number);
            const auto is_numbers = [&] {
              for (const Value& argument : std::span(slots + at->slot, callee->routine->parameters.size())) {
                if (!is_number(number_in(argument))) return false;
              }
              return true;
            };
            if (!is_numbers()) break;
            count_step(context_);
            *top++ = {at, callee->routine.get()};
            ++context_.calls.depth;
            frame_.move_to(slots += at->slot);
            at = callee->routine->code.data();
            continue;
          }
          [[fallthrough]];
        case call: hold(native_number(at)); break;
        case keep: std::construct_at(slots + at->slot, Scalar{number, kind}); break;
        case branch: {
          const double other = operand();
          const unsigned order = (number < other ? 1U : 0U) + (number > other ? 4U : 0U);
          if (std::isunordered(number, other)) {
            at += at->bail;
          } else if (((order == 0 ? 2U : order) & at->orders) != 0) {
            at += at->jump;
          } else {
            ++at;
          }
          continue;
        }
        case jump: at += at->jump; continue;
        case stocked:
          if (!slots[at->slot].plain_number() || !context_.calls.drawing->from_stock(*at->step, slots[at->slot])) break;
          at += at->jump;
          continue;
        case set:
          if (!std::isnan(number) && at->slot != ir::no_slot && slots[at->slot].plain_number()) {
            std::construct_at(slots + at->slot, Scalar{number, kind});
          } else {
            this->set(*at->step, {number, kind});
          }
          break;
        case give:
          if (!std::isnan(number) && top != callers.data() && earlier_.empty()) {
            return_to_caller();
          } else {
            this->give(*at->step, {number, kind});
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
        case end: throw no_return_in(*top[-1].callee);
      }
      if (has_returned) {
        if (top == callers.data()) return Flow::returned;
        join_results();
        hold(number_in(last_));
        is_called_already_ = std::isnan(number);
        return_to_caller();
      }
      ++at;
    }
    return Flow::went_on;
  } catch (...) {
    const ir::Step* step = at->step && at->step->source ? at->step : nullptr;
    const Span place = step ? step->span() : top != callers.data() ? top[-1].call->node->span() : Span();
    while (top != callers.data()) return_to_caller();
    return located(place, []() -> Flow { throw; });
  }
}

}  // namespace bmod
