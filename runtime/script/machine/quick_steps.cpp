// The instructions on single known numbers. The machine's state stays in the processor's registers, and is written back
// only before what may throw, or needs the frame.
#include "runtime/script/loops/recurrence.hpp"
#include "runtime/script/machine/body.hpp"
#include "runtime/script/machine/drawing.hpp"
#include "runtime/script/machine/numbers.hpp"
#include "runtime/script/machine/ties.hpp"

namespace bmod {
namespace {

void put(Value& slot, Scalar number) {
  slot.release();
  std::construct_at(&slot, number);
}

// What `keep` has stored is never boxed.
double kept(const Value* slots, ir::Slot slot) { return slots[slot].scalar()->value; }

bool are_numbers(std::span<const Value> kept) {
  for (const Value& argument : kept) {
    if (!is_number(*argument.scalar())) return false;
  }
  return true;
}

[[gnu::noinline]] Scalar read(const ir::Instruction& at, Scalar held, Frame& frame) {
  const Value* whole = at_hand(*at.node, frame);
  if (!whole) return no_number;
  if (at.code == ir::Instruction::Code::name) return number_in(*whole);
  return at.code == ir::Instruction::Code::member ? is_among(held, *whole)
                                                  : number_in(element_at(*whole, held).value_or(no_number));
}

[[gnu::noinline]] Scalar builtin_result(const Builtin& builtin, const ir::Instruction& call, Frame& frame) {
  const std::span<const ir::Node> nodes = call.node->arguments();
  const Value* whole = builtin.reduces && nodes.size() == 1 ? at_hand(nodes[0], frame) : nullptr;
  return builtin_number(builtin, {whole ? whole : &frame[call.slot], nodes.size()}, frame.context.calls);
}

}  // namespace

[[gnu::flatten]] void Body::run_quickly(Cursor& cursor, At last) {
  using enum ir::Instruction::Code;
  using Order = ir::Instruction::Order;
  At at = cursor.at;
  Caller* top = cursor.top;
  Value* slots = &frame_[0];
  double number = cursor.held.value;
  Element kind = cursor.held.element;
  Calls& calls = context_.calls;
  const CallSite* const sites = context_.sites.data();
  const bool may_jump = !is_watched(), may_call = may_jump && !condition_ && earlier_.empty();
  const std::uint64_t era = era_;
  const double tolerance = tolerance_in(calls);
  const std::size_t outer_depth = calls.depth - static_cast<std::size_t>(top - cursor.callers.data());
  const Caller* const highest =
      may_call ? cursor.callers.data() + std::min(cursor.callers.size(), limits::call_depth - outer_depth) : top;
  const Caller* const lowest = may_call ? cursor.callers.data() : top;

  const auto hold = [&](Scalar scalar) { number = scalar.value, kind = scalar.element; };
  const auto operand = [&] { return at->slot == ir::no_slot ? at->number : number_in(slots[at->slot]).value; };
  const auto closes_block = [&] { return at == last && top == cursor.callers.data(); };
  const auto write_back = [&] {
    cursor.at = at, cursor.top = top, frame_.move_to(slots);
    calls.depth = outer_depth + static_cast<std::size_t>(top - cursor.callers.data());
  };
  while (true) {
    if (at->from != ir::no_slot) hold(number_in(slots[at->from]));
    switch (at->code) {
      case load: ++at; continue;
      case constant: hold({at->number, at->element}), ++at; continue;
      case add: hold({sum_of(number, operand(), tolerance)}), ++at; continue;
      case subtract: hold({sum_of(number, -operand(), tolerance)}), ++at; continue;
      case multiply: hold(if_in_range(Op::multiply, number, operand(), number * operand(), calls)), ++at; continue;
      case divide: hold(if_in_range(Op::divide, number, operand(), number / operand(), calls)), ++at; continue;
      case modulo: hold(on_numbers(Operator::modulo, {number}, {operand()}, calls)), ++at; continue;
      case power: hold(on_numbers(Operator::power, {number}, {operand()}, calls)), ++at; continue;
      case minus: hold({-number}), ++at; continue;
      case truth:
        if ((number != 0 && number != 1) || (at->element == Element::boolean && kind != at->element)) hold(no_number);
        ++at;
        continue;
      case name:
      case element:
      case member: write_back(), hold(read(*at++, {number, kind}, frame_)); continue;
      case keep: std::construct_at(slots + at++->slot, Scalar{number, kind}); continue;
      case jump:
        if (closes_block()) break;
        at += at->jump;
        continue;
      case branch: {
        const double other = operand(), slack = slack_of(other, tolerance);
        const int order = number < other - slack ? Order::less : number > other + slack ? Order::greater : Order::equal;
        at += std::isunordered(number, other) ? at->bail : (order & at->orders) != 0 ? at->jump : 1;
        continue;
      }
      case stocked: {
        Stock* const stock = sites[at->site].era == era ? sites[at->site].stock : nullptr;
        const Scalar drawn = stock ? stock->take_ready(calls.drawing->rng) : no_number;
        const bool is_ready = !std::isnan(drawn.value);
        if (is_ready) put(slots[at->slot], drawn);
        at += is_ready ? at->jump : 1;
        continue;
      }
      case call:
      case call_own: {
        const CallSite& site = sites[at->site];
        if (site.era != era) break;
        const std::span<Value> arguments(slots + at->slot, at->arguments);
        if (!arguments.empty()) std::construct_at(&arguments.back(), Scalar{number, kind});
        if (!site.routine) {
          write_back();
          hold(site.stock     ? site.stock->draw_on(arguments, calls.drawing->rng)
               : site.builtin ? builtin_result(*site.builtin, *at, frame_)
                              : no_number);
          ++at;
          continue;
        }
        if (top >= highest || steps_unchecked_ >= steps_between_checks ||
            !frame_.has_room(arguments.data(), site.routine->slots) || !are_numbers(arguments))
          break;
        ++steps_unchecked_;
        *top++ = {at, site.routine};
        slots += at->slot;
        at = site.routine->code.data();
        continue;
      }
      case give:
        if (std::isnan(number) || top == lowest) break;
        --top;
        for (ir::Slot k = has_boxes_ ? top->callee->slots : 0; k > 0; --k) slots[k - 1].release();
        at = top->call;
        slots -= at++->slot;
        if (at->code != set) continue;
        [[fallthrough]];
      case set:
        if (std::isnan(number) || at->slot == ir::no_slot) break;
        put(slots[at++->slot], {number, kind});
        continue;
      case loop: {
        if (!may_jump || at->slot == ir::no_slot) break;
        const ir::Node* const clause = at[at->jump - 1].node;
        const double first = kept(slots, at->slot), end = kept(slots, at->slot + 1);
        // A long loop on the graph is left for a scan, and an endless one to be refused.
        if (!is_whole(first) || !is_whole(end) || end >= largest_count ||
            end - first >= (calls.is_on_numbers ? limits::call_steps : least_for_a_scan))
          break;
        put(slots[clause ? clause->slot : at->slot + 1], {clause ? first : static_cast<double>(earlier_.size())});
        at += first > end ? at->jump : at->bail;
        continue;
      }
      case next: {
        if (closes_block() || steps_unchecked_ >= steps_between_checks) break;
        const double pass = kept(slots, at->slot) + 1;
        if (!at->node && (pass == passes_before_doubt + 1 || !may_call)) break;
        ++steps_unchecked_;
        std::construct_at(slots + at->slot, Scalar{pass});
        if (at->node && pass > kept(slots, at->slot + 1)) {
          ++at;
          continue;
        }
        if (at->node) put(slots[at->node->slot], {pass});
        at += at->bail;
        continue;
      }
      case leave:
        if (!may_jump || at->slot == ir::no_slot) break;
        at += at->jump;
        continue;
      default: break;
    }
    break;
  }
  write_back();
  cursor.held = {number, kind};
}

}  // namespace bmod
