// The compiler's slots, and the instructions on them.
#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/script/scalar/compiler.hpp"

namespace bmod {

ScalarCompiler::Slot ScalarCompiler::new_slot(Element element, double value) {
  program_.slots.push_back(value);
  return {static_cast<std::uint32_t>(program_.slots.size() - 1), element};
}

ScalarCompiler::Slot ScalarCompiler::slot_of(const Value& value) {
  require(value.is_array_like() && value.array("").shape.empty());
  const Array single = value.array("");
  if (single.data.known()) return slots_of(single).slot;
  const auto input = std::ranges::find(inputs_, single.data.key(), &Expr::key);
  require(input != inputs_.end());
  return {static_cast<std::uint32_t>(input - inputs_.begin()), single.element};
}

// Comparisons of slots would not pass `missing` on.
ScalarCompiler::Local ScalarCompiler::slots_of(const Array& array) {
  constexpr std::size_t most_slots = 100'000'000;
  std::vector<double>& slots = program_.slots;
  const std::span<const double> values = array.data.values();
  require(array.data.known() && slots.size() + values.size() <= most_slots &&
          std::ranges::none_of(values, [](double x) { return std::isnan(x); }));
  const Slot first{static_cast<std::uint32_t>(slots.size()), array.element};
  slots.insert(slots.end(), values.begin(), values.end());
  return {.slot = first, .shape = array.shape};
}

std::size_t ScalarCompiler::emit(ScalarProgram::Instruction instruction) {
  constexpr std::size_t most_instructions = 100'000;
  require(program_.instructions.size() < most_instructions);
  instruction.span = span_;
  program_.instructions.push_back(instruction);
  return program_.instructions.size() - 1;
}

void ScalarCompiler::land(std::size_t jump) { program_.instructions[jump].b = program_.instructions.size(); }

std::size_t ScalarCompiler::jump_unless(Slot test) {
  require(!is_text(test));
  return emit({Code::jump_unless, {}, 0, test.number});
}

void ScalarCompiler::copy(Slot to, Slot from, std::size_t count) {
  require(is_text(to) == is_text(from));
  emit({count == 1 ? Code::copy : Code::copy_array, {}, to.number, from.number, static_cast<std::uint32_t>(count)});
}

ScalarCompiler::Slot ScalarCompiler::applied(Op op, Slot a, Slot b) {
  require(op == Op::equal || op == Op::not_equal ? is_text(a) == is_text(b) : !is_text(a) && !is_text(b));
  constexpr std::array quick{Op::add, Op::subtract, Op::multiply, Op::less, Op::less_equal, Op::equal};
  const Slot result = new_slot(is_comparison(op) || is_logical(op) ? Element::boolean : Element::number);
  emit({static_cast<Code>(1 + (std::ranges::find(quick, op) - quick.begin())), op, result.number, a.number, b.number});
  return result;
}

ScalarCompiler::Slot ScalarCompiler::either_of(Slot test, const Part& yes, const Part& no) {
  const std::size_t skip = jump_unless(test);
  const Slot first = yes(), result = new_slot(first.element);
  copy(result, first);
  const std::size_t end = emit({Code::jump});
  land(skip);
  copy(result, no());
  land(end);
  return result;
}

ScalarCompiler::Slot ScalarCompiler::truth_of(Slot test, bool is_negated) {
  return either_of(
      test, [&] { return new_slot(Element::boolean, is_negated ? 0 : 1); },
      [&] { return new_slot(Element::boolean, is_negated ? 1 : 0); });
}

ScalarCompiler::Slot ScalarCompiler::loaded(const Local& array, Slot place) {
  const Slot result = new_slot(array.slot.element);
  emit({Code::load, {}, result.number, array.slot.number, place.number});
  return result;
}

}  // namespace bmod
