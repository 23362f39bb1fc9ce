// From a function's syntax to a ScalarProgram. Calls of other functions are written out in place.
#pragma once

#include "runtime/script/scalar/program.hpp"

namespace bmod {

class ScalarCompiler {
 public:
  struct NeedsEvaluator {};

  ScalarCompiler(std::span<const Expr> inputs, const Value& example);
  ScalarProgram compile(const Closure& function, const Arguments& arguments) &&;

 private:
  using Slot = ScalarProgram::Slot;
  using Local = ScalarProgram::Local;
  using Code = ScalarProgram::Code;
  using Part = std::function<Slot()>;      // emits instructions, and gives the slot of their result
  using Jumps = std::vector<std::size_t>;  // instructions that wait to be told where they lead

  struct Frame {
    Scope* scope;
    std::vector<Local> locals;
    std::optional<Slot> result;  // of a call that is written out in place
    Jumps returns;
    std::size_t depth = 0;

    const Local* find(Symbol name) const;
    const Local* find_array(const Expression& e) const;
  };

  static void require(bool condition) {
    if (!condition) throw NeedsEvaluator();
  }
  static bool is_text(Slot slot) { return slot.element == Element::text; }

  // instructions.cpp
  Slot new_slot(Element element = Element::number, double value = 0);
  Slot constant(double value) { return new_slot(Element::number, value); }
  Slot slot_of(const Value& value);
  Local slots_of(const Array& array);
  std::size_t emit(ScalarProgram::Instruction instruction);
  Slot computed(ScalarProgram::Instruction instruction, Element element);
  void land(const Jumps& jumps);
  Jumps jump_unless(Slot test);
  void copy(Slot to, Slot from, std::size_t count = 1);
  Slot applied(Op op, Slot a, Slot b);
  Slot either_of(const Jumps& unless, const Part& yes, const Part& no);
  Slot truth_of(Slot test, bool is_negated);
  Slot loaded(const Local& array, Slot place);

  // expressions.cpp
  bool is_fixed(const Expression& e, const Frame& frame, bool may_read_locals = false) const;
  Slot value(const Expression& e, Frame& frame);
  Jumps jump_unless(const Expression& test, Frame& frame);
  Local array_or_value(const Expression& e, Frame& frame);
  Slot escaped(const Expression& e, Frame& frame, Element element);
  Slot at_place(const Expression& e, const Local& array, Frame& frame, const std::function<Slot(Slot)>& use);
  Slot element_of(const Expression& e, Frame& frame);
  Slot call_in_place(const Closure& function, const Expression& e, Frame& frame);
  Slot called(const Expression& e, Frame& frame);
  Slot chained(const Expression& e, Frame& frame);

  // statements.cpp
  Slot drawn(const Statement& statement, Frame& frame);
  void declare(Symbol name, const Local& from, bool is_variable, Frame& frame);
  void assign(const Expression& target, const Local& from, Frame& frame);
  void give_back(const Expression& e, Frame& frame);
  void repeat(const std::function<Jumps()>& test, const std::function<void()>& pass);
  void count_through(Slot first, Slot last, const std::function<void(Slot)>& pass);
  void loop_over(const Statement& loop, Frame& frame);
  void branch_on(const Statement& statement, Frame& frame);
  void block(std::span<const Statement> statements, Frame& frame);
  void body(const Closure& function, Frame& frame);

  std::span<const Expr> inputs_;
  const Value& example_;
  ScalarProgram program_;
  const Span* span_ = nullptr;
  // The slot that the last instruction computed, while it has no name and no jump leads past that instruction. Its one
  // reader may then be merged into the instruction.
  std::optional<std::uint32_t> fresh_;
};

}  // namespace bmod
