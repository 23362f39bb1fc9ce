// What the kernel runs: routines bound to the addresses of their operands.
#pragma once

#include <array>

#include "runtime/kernel/program.hpp"
#include "runtime/kernel/steps.hpp"

namespace bmod::kernel {

// One number at each of the eight points.
struct alignas(lanes * sizeof(double)) Cell {
  std::array<double, lanes> lane;
};

// The rows of a loop that an instruction is to do now. Outside loops there is one row, which holds everything.
struct Tile {
  std::size_t first = 0, rows = 1;
  bool opens = true;  // the first of its block, so that totals start from 0
};

struct Operand {
  double* data = nullptr;
  std::size_t stride = 0;   // doubles from one element to the next: `lanes`, or 1 if narrow, or 0 if it stretches
  std::size_t advance = 0;  // doubles from one row to the next; 0 if it is read whole, or lies in the tile

  bool narrow() const { return stride == 1; }
  double* at(Tile tile) const { return data + tile.first * advance; }
  double number(Tile tile, std::size_t i, std::size_t lane) const {
    return at(tile)[i * stride + (narrow() ? 0 : lane)];
  }
};

// An elementwise step on single numbers. Operands are counted in doubles from the start of the workspace.
struct ScalarStep {
  Code code;
  std::uint32_t out, a, b, c;
};

// Work that is not one of the vector routines.
class Callee {
 public:
  virtual ~Callee() = default;
  virtual void run(Tile tile) = 0;
};

struct Instruction;
using Routine = void (*)(const Instruction&, Tile);

struct Instruction {
  Routine routine = nullptr;
  std::size_t width = 0;  // the elements in a row: of the argument for a total or a scatter, and else of the result
  Operand out;
  std::array<Operand, 3> in;
  std::size_t extent = 0;  // the elements that an index or position can reach, or those in a run
  bool local = false;      // the index keeps within rows, and `extent` counts one row
  const Node* node = nullptr;
  Dimensions dimensions;
  std::vector<ScalarStep> tape;
  std::unique_ptr<Callee> callee;
};

struct Routines {
  // Null for a step that needs a callee. Bit k of `narrow` says that argument k is narrow.
  Routine (*find)(const Step& step, unsigned narrow);
  Routine tape;
  std::string_view name;
};

// For each instruction set that this machine has, the best first.
std::vector<Routines> available_routines();
// Those that programs are compiled to: the best, unless the environment variable BMOD_SIMD names another that is
// available.
Routines chosen_routines();

// What a map or a special function gives at one point, which has at least three numbers.
double scalar_value(const Node& node, std::span<const double> point);

// For a step with `width` elements in a row.
std::unique_ptr<Callee> callee_for(const Step& step, Operand out, std::vector<Operand> args, std::size_t width);
std::unique_ptr<Callee> callee_for_scan(const Step& step, Operand out, std::span<const Operand> args);

}  // namespace bmod::kernel
