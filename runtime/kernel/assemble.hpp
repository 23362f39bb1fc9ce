// Turns scheduled steps into instructions, with the memory that they work in.
#pragma once

#include "runtime/kernel/instruction.hpp"

namespace bmod::kernel {

// Instructions that run in turn on each tile of a range of rows.
struct Block {
  std::vector<Instruction> instructions;
  std::size_t first = 0, last = 1, tile_rows = 1;

  void run() const;
};

// The same block of several assemblies, which take each tile in turn while its data are in the cache.
void run_in_step(std::span<const Block* const> blocks);

struct Assembly {
  Assembly(std::span<const Step> steps, std::size_t input_size);

  // Stages run in order. The blocks of one stage share nothing that they write, so they may run at once.
  std::vector<std::vector<Block>> stages;
  std::vector<std::vector<Cell>> memory;
  double *input = nullptr, *output = nullptr;
};

}  // namespace bmod::kernel
