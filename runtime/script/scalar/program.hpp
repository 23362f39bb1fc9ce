// A function whose local names hold single values, or arrays of fixed shape, as instructions on numbered slots.
// Simulators are mostly such loops, and run some twenty times as fast this way as on the evaluator, which runs all
// others.
#pragma once

#include "runtime/script/drawing.hpp"

namespace bmod {

struct ScalarProgram {
  struct Slot {
    std::uint32_t number = 0;
    Element element = Element::number;
  };
  struct Local {
    Symbol name;
    Slot slot;  // the first, for an array
    bool is_variable = false;
    Shape shape;
  };
  enum class Code : std::uint8_t {
    copy,
    add,
    subtract,
    multiply,
    less,
    less_equal,
    equal,
    apply,
    jump,
    jump_unless,
    jump_unless_less,  // these three compare a with `result`
    jump_unless_less_equal,
    jump_unless_equal,
    jump_if_within,  // a is a whole number from 1 to `result`
    repeat,
    load,        // from the array whose first slot is a, at the place from 1 that b holds
    store,       // a, likewise, into the array whose first slot is `result`
    copy_array,  // b slots
    draw,
    evaluate,
    fail,
    stop
  };
  struct Instruction {
    Code code;
    Op op = Op::add;
    std::uint32_t result = 0, a = 0, b = 0;  // slots; but b is where to jump, or a position in `draws` or `escapes`
    const Span* span = nullptr;
  };
  struct Draw {
    const DistributionEntry* entry;
    const Statement* statement;
    std::vector<Value> arguments;
    std::vector<std::pair<std::size_t, Slot>> varying;  // which arguments come from slots
    Drawing::Fingerprints prints{};
    bool takes_numbers = true;  // all its arguments vary, and none is a text
  };
  // An expression that is left to the evaluator, with the local names that it reads.
  struct Escape {
    const Expression* expression;
    Scope* scope;
    std::vector<Local> locals;
    std::unordered_map<double, double> remembered;  // where it reads one single value
  };

  // Nothing if the function needs more. Each of `inputs` has size 1, and `example` is one of its results.
  static std::optional<ScalarProgram> compile(const Closure& function, const Arguments& arguments,
                                              std::span<const Expr> inputs, const Value& example);

  // The first slots are the inputs, and the results follow them.
  void run(Context& context);

  std::vector<double> slots;
  std::vector<Instruction> instructions;
  std::vector<Draw> draws;
  std::vector<Escape> escapes;
};

}  // namespace bmod
