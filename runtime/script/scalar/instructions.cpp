// The compiler's slots, and the instructions on them.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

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
  fresh_.reset();
  program_.instructions.push_back(instruction);
  return program_.instructions.size() - 1;
}

ScalarCompiler::Slot ScalarCompiler::computed(ScalarProgram::Instruction instruction, Element element) {
  const Slot result = new_slot(element);
  instruction.result = result.number;
  emit(instruction);
  fresh_ = result.number;
  return result;
}

void ScalarCompiler::land(const Jumps& jumps) {
  for (const std::size_t jump : jumps) program_.instructions[jump].b = program_.instructions.size();
  fresh_.reset();
}

ScalarCompiler::Jumps ScalarCompiler::jump_unless(Slot test) {
  require(!is_text(test));
  const ScalarProgram::Instruction last =
      fresh_ == test.number ? program_.instructions.back() : ScalarProgram::Instruction{};
  if (last.code < Code::less || last.code > Code::equal) return {emit({Code::jump_unless, {}, 0, test.number})};
  const Code merged = last.code == Code::less    ? Code::jump_unless_less
                      : last.code == Code::equal ? Code::jump_unless_equal
                                                 : Code::jump_unless_less_equal;
  program_.instructions.pop_back();
  return {emit({merged, {}, last.b, last.a})};
}

void ScalarCompiler::copy(Slot to, Slot from, std::size_t count) {
  require(is_text(to) == is_text(from));
  if (std::exchange(fresh_, std::nullopt) == from.number) {
    program_.instructions.back().result = to.number;
    return;
  }
  emit({count == 1 ? Code::copy : Code::copy_array, {}, to.number, from.number, static_cast<std::uint32_t>(count)});
}

ScalarCompiler::Slot ScalarCompiler::applied(Op op, Slot a, Slot b) {
  require(op == Op::equal || op == Op::not_equal ? is_text(a) == is_text(b) : !is_text(a) && !is_text(b));
  constexpr std::array quick{Op::add, Op::subtract, Op::multiply, Op::less, Op::less_equal, Op::equal};
  return computed({static_cast<Code>(1 + (std::ranges::find(quick, op) - quick.begin())), op, 0, a.number, b.number},
                  is_comparison(op) || is_logical(op) ? Element::boolean : Element::number);
}

ScalarCompiler::Slot ScalarCompiler::either_of(const Jumps& unless, const Part& yes, const Part& no) {
  const Slot first = yes(), result = new_slot(first.element);
  copy(result, first);
  const std::size_t end = emit({Code::jump});
  land(unless);
  copy(result, no());
  land({end});
  return result;
}

ScalarCompiler::Slot ScalarCompiler::truth_of(Slot test, bool is_negated) {
  return either_of(
      jump_unless(test), [&] { return new_slot(Element::boolean, is_negated ? 0 : 1); },
      [&] { return new_slot(Element::boolean, is_negated ? 1 : 0); });
}

ScalarCompiler::Slot ScalarCompiler::loaded(const Local& array, Slot place) {
  return computed({Code::load, {}, 0, array.slot.number, place.number}, array.slot.element);
}

}  // namespace bmod
