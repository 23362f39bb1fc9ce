// The body of a function as a flat list of instructions.
//
// A statement first works out its expression on single known numbers, in an accumulator. That changes nothing, and
// gives NaN wherever there is more to do: for an array, an unknown, `missing` or a fault. The instruction that ends the
// statement then evaluates the expression in full.
#pragma once

#include <cstdint>
#include <vector>

#include "lang/values/shape.hpp"

namespace bmod::ir {

struct Node;
struct Step;
struct Routine;

// A register of a call's frame. Parameters, variables, indexes and the names local to a loop's pass live in these.
using Slot = std::uint32_t;
constexpr Slot no_slot = UINT32_MAX;
constexpr Slot scratch_slots = 32;  // after a function's own, for arguments and parts of one expression

struct Instruction {
  enum class Code : std::uint8_t {
    // These set the accumulator, from the operand and what it held. The operand is `slot`, or else `number`.
    load,  // nothing but what `from` does
    constant,
    add,
    subtract,
    multiply,
    divide,
    modulo,
    power,
    minus,
    truth,     // NaN unless it is 0 or 1, and also a truth value if `element` says so
    name,      // what `node` holds
    element,   // of the vector `node`
    member,    // of the vector `node`
    call,      // `node`, whose `arguments` are kept from `slot` on, but for the last, which is held
    call_own,  // likewise, where it is all of the expression, and so may run a function of the script
    // These do not.
    keep,     // in `slot`
    branch,   // to `jump` if its order beside the operand is among `orders`; to `bail` if they have none
    jump,     // also closes each block of an `if`
    stocked,  // if the step has draws in stock, puts one in `slot` and jumps
    // These end a statement.
    set,
    give,
    other,
    doubt,   // an `if` whose test is no plain truth: its block runs from `bail`, and the other from here to `jump`
    loop,    // whose passes run from `bail` to the `next` before `jump`. It keeps two numbers from `slot` on, if it can
    next,    // counts a pass, and begins another at `bail`
    retest,  // a `while` whose test is no plain truth: jumps if it holds
    leave,   // the `while`, for `jump`
    end,
  };
  enum Order : std::uint8_t { less = 1, equal = 2, greater = 4, any = 7 };

  Code code;
  Element element = Element::number;
  std::uint8_t orders = 0, arguments = 0;
  Slot from = no_slot;  // loaded into the accumulator first
  Slot slot = no_slot;
  std::int32_t jump = 0, bail = 0;  // from here
  std::uint32_t site = 0;           // of a call: its number in the session
  double number = 0;
  const Node* node = nullptr;
  const Step* step = nullptr;
};

// The instructions point into the routine's steps. `sites` counts the calls that have been numbered.
std::vector<Instruction> flattened(const Routine& routine, std::uint32_t& sites);

}  // namespace bmod::ir
