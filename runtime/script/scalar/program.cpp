#include "runtime/script/scalar/program.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/script/context.hpp"
#include "runtime/script/evaluate.hpp"

namespace bmod {
namespace {

Value value_in(const ScalarProgram::Local& local, std::span<const double> slots) {
  if (local.shape.empty()) return Scalar{slots[local.slot.number], local.slot.element};
  const auto cells = slots.subspan(local.slot.number, size_of(local.shape));
  return Array{Expr(std::vector(cells.begin(), cells.end())), local.shape, local.slot.element};
}

double escaped_value(ScalarProgram::Escape& escape, std::span<const double> slots) {
  constexpr std::size_t most_remembered = 4096;
  const bool remembers = escape.locals.size() == 1 && escape.locals[0].shape.empty();
  const double only = remembers ? slots[escape.locals[0].slot.number] : 0;
  if (const auto found = escape.remembered.find(only); found != escape.remembered.end()) return found->second;
  Scope frame(Scope::Kind::call, *escape.scope);
  for (const ScalarProgram::Local& local : escape.locals)
    frame.bind({local.name, Binding::Role::definition, value_in(local, slots)});
  const double value = evaluate(*escape.expression, frame).array("this").data.value();
  if (remembers && escape.remembered.size() < most_remembered) escape.remembered.emplace(only, value);
  return value;
}

double drawn_value(ScalarProgram::Draw& draw, std::span<const double> slots, Context& context) {
  Drawing::Stock& stock = context.calls.drawing->stock_for(*draw.statement);
  for (const auto& [position, slot] : draw.varying) draw.prints[position] = slots[slot.number];
  if (draw.prints == stock.arguments) {
    if (!stock.draws.empty()) return stock.take();
  } else if (draw.takes_numbers) {
    const double value = stock.draw_with(draw.prints, context.calls.drawing->rng);
    if (!std::isnan(value)) return value;
  }
  for (const auto& [position, slot] : draw.varying) draw.arguments[position] = Scalar{slots[slot.number], slot.element};
  return draw_from(*draw.entry, *draw.statement, draw.arguments, context).scalar()->value;
}

}  // namespace

void ScalarProgram::run(Context& context) {
  double* const s = slots.data();
  const Instruction *const first = instructions.data(), *next = first;
  const auto place = [&](std::uint32_t slot) { return static_cast<std::uint32_t>(s[slot]) - 1; };
  try {
    while (true) {
      const Instruction& i = *next++;
      switch (i.code) {
        case Code::copy: s[i.result] = s[i.a]; break;
        case Code::add: s[i.result] = s[i.a] + s[i.b]; break;
        case Code::subtract: s[i.result] = s[i.a] - s[i.b]; break;
        case Code::multiply: s[i.result] = s[i.a] * s[i.b]; break;
        case Code::less: s[i.result] = s[i.a] < s[i.b] ? 1 : 0; break;
        case Code::less_equal: s[i.result] = s[i.a] <= s[i.b] ? 1 : 0; break;
        case Code::equal: s[i.result] = s[i.a] == s[i.b] ? 1 : 0; break;
        case Code::apply: s[i.result] = apply(i.op, s[i.a], s[i.b]); break;
        case Code::repeat: count_step(context.calls); [[fallthrough]];
        case Code::jump: next = first + i.b; break;
        case Code::jump_unless:
          if (s[i.a] != 1 && (s[i.a] == 0 || !Value(s[i.a]).truth("this condition"))) next = first + i.b;
          break;
        case Code::jump_unless_less:
          if (!(s[i.a] < s[i.result])) next = first + i.b;
          break;
        case Code::jump_unless_less_equal:
          if (!(s[i.a] <= s[i.result])) next = first + i.b;
          break;
        case Code::jump_unless_equal:
          if (s[i.a] != s[i.result]) next = first + i.b;
          break;
        case Code::jump_if_within:
          if (s[i.a] >= 1 && s[i.a] <= i.result && s[i.a] == place(i.a) + 1) next = first + i.b;
          break;
        case Code::load: s[i.result] = s[i.a + place(i.b)]; break;
        case Code::store: s[i.result + place(i.b)] = s[i.a]; break;
        case Code::copy_array: std::copy_n(s + i.a, i.result == i.a ? 0 : i.b, s + i.result); break;
        case Code::draw: s[i.result] = drawn_value(draws[i.b], slots, context); break;
        case Code::evaluate: s[i.result] = escaped_value(escapes[i.b], slots); break;
        case Code::fail:
          throw Error("this function can end without a `return`").hint("end its body with `return value`");
        case Code::stop: return;
      }
    }
  } catch (Error& error) {
    throw std::move(error).at(*next[-1].span);
  }
}

}  // namespace bmod
