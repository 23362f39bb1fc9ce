// The loop over a function's instructions, for all that `run_quickly` leaves to it.
#include "runtime/script/machine/body.hpp"
#include "runtime/script/machine/closure.hpp"
#include "runtime/script/machine/drawing.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/machine/numbers.hpp"
#include "runtime/script/statements.hpp"

namespace bmod {

CallSite Body::meaning_of(At call) {
  const ir::Node &node = *call->node, &name = node.operands[0];
  const std::size_t count = node.arguments().size();
  const bool is_own = call->code == ir::Instruction::Code::call_own,
             draws = is_own && call->step->kind == Statement::Kind::prior;
  CallSite site{era_};
  if (!name.operands.empty()) return site;  // a variable may hold the callee
  const auto [function, native] = callee_named(name, frame_);
  if (const auto* closure = function ? function->object<Closure>() : nullptr) {
    const ir::Routine& routine = *closure->routine;
    if (is_own && &closure->home == &frame_.home && closure->captures.empty() && !routine.is_model &&
        !node.names_arguments && routine.parameters.size() == count && routine.draws == draws)
      site.routine = &routine;
  } else if (native && draws) {
    if (count > 0) site.stock = &context_.calls.drawing->stock_for(*call->step);
  } else if (native && (count == 1 || count == 2) && !node.names_arguments) {
    site.builtin = native->builtin;
  }
  return site;
}

// False if it is not yet time.
bool Body::check_steps() {
  if (steps_unchecked_ < steps_between_checks) return false;
  context_.calls.steps += std::exchange(steps_unchecked_, 0);
  check_call(context_);
  return true;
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
        case call:
        case call_own:
          if (context_.sites[at->site].era != era_) {
            context_.sites[at->site] = meaning_of(at);
            continue;
          }
          if (check_steps()) continue;
          held = no_number;
          break;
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
        case loop:
          if (find_ends(at)) continue;
          [[fallthrough]];
        case doubt:
          has_returned = at->code == doubt ? run_doubtful_branch(at) : run_loop(at);
          if (has_returned) break;
          at += at->jump;
          continue;
        case next: {
          if (check_steps()) continue;
          const double passes = frame_[at->slot].scalar()->value;
          check_pass(*at->step, passes, static_cast<std::size_t>(frame_[at->slot + 1].scalar()->value));
          frame_[at->slot] = passes + 1;
          ++steps_unchecked_;
          at += at->bail;
          continue;
        }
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
