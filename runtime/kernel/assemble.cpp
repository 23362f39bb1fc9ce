#include "runtime/kernel/assemble.hpp"

#include <algorithm>

#include "lang/base/limits.hpp"
#include "runtime/kernel/layout.hpp"

namespace bmod::kernel {
namespace {

constexpr std::size_t tile_cells = 320;  // 20 KiB, which leaves room in the first-level cache for the data
constexpr std::size_t shortest_tile = 32, longest_tile = 128;
constexpr std::size_t block_work = 200'000;  // cell operations that are worth waking a thread for
constexpr std::size_t most_blocks = 64;

void call_out(const Instruction& instruction, Tile tile) { instruction.callee->run(tile); }

class Assembler {
 public:
  Assembler(std::span<const Step> steps, std::size_t input_size, Assembly& assembly)
      : steps_(steps), schedule_(steps), layout_(schedule_, input_size), assembly_(assembly) {
    assembly.input = workspace_ = allocate(layout_.cells);
    assembly.output = address(steps.size() - 1);
    for (std::size_t p = 0; p < schedule_.phases.size(); ++p) {
      const Phase& phase = schedule_.phases[p];
      phase.is_loop ? add_loop(phase, layout_.tile_widths[p]) : add_sequence(phase);
    }
  }

 private:
  // What the operands of one block are bound to.
  struct Frame {
    std::size_t rows = 1, tile_rows = 1;
    double* tile = nullptr;
  };

  double* allocate(std::size_t cells) {
    limits::check_array_size(static_cast<double>(cells) * lanes);
    return assembly_.memory.emplace_back(std::max<std::size_t>(cells, 1)).front().lane.data();
  }

  double* address(StepId id) const { return workspace_ + layout_.homes[id].cell * lanes; }

  Operand operand(StepId id, bool by_row, const Frame& frame) const {
    const Step& step = steps_[id];
    const Home& home = layout_.homes[id];
    if (home.in_tile) return {frame.tile + home.cell * frame.tile_rows * lanes, lanes};
    const std::size_t width = by_row ? step.size / frame.rows : 0;
    if (is_narrow(step)) return {const_cast<double*>(step.node->values.data()), 1, width};
    return {address(id), step.size == 1 ? 0 : lanes, width * lanes};
  }

  void set_extents(Instruction& instruction, StepId id, std::size_t rows) const {
    const Step& step = steps_[id];
    const std::size_t source = steps_[step.args[0]].size;
    const bool scatters = step.code == Code::scatter_add || step.code == Code::scatter_runs || step.code == Code::place;
    instruction.local = schedule_.cuts[id].local;
    instruction.width = (scatters || is_total(step.code) ? source : step.size) / rows;
    instruction.extent = (scatters ? step.size : source) / (instruction.local ? rows : 1);
    if (step.code == Code::reduce) instruction.extent = source / step.size;
    instruction.dimensions = step.dimensions;
    if (step.code == Code::matmul) {
      (step.dimensions.transpose_left ? instruction.dimensions.inner : instruction.dimensions.rows) /= rows;
    }
  }

  Instruction instruction(StepId id, const Frame& frame) const {
    const Step& step = steps_[id];
    Instruction result{.out = operand(id, !schedule_.cuts[id].accumulates, frame), .node = step.node};
    std::vector<Operand> args;
    for (std::size_t k = 0; k < step.args.size(); ++k) {
      args.push_back(operand(step.args[k], schedule_.reads_by_row(id, k), frame));
    }
    set_extents(result, id, frame.rows);
    unsigned narrow = 0;
    for (std::size_t k = 0; k < std::min(args.size(), result.in.size()); ++k) {
      result.in[k] = args[k];
      narrow |= static_cast<unsigned>(args[k].narrow()) << k;
    }
    result.routine = routines_.find(step, narrow);
    if (result.routine == nullptr) {
      result.routine = call_out;
      result.callee = callee_for(step, result.out, std::move(args), result.width);
    }
    return result;
  }

  // The instructions that run once, at the end of the program so far.
  std::vector<Instruction>& sequence() {
    std::vector<std::vector<Block>>& stages = assembly_.stages;
    if (stages.empty() || stages.back().size() > 1 || stages.back()[0].last > 1) stages.emplace_back(1);
    return stages.back()[0].instructions;
  }

  void add_to_tape(StepId id) {
    std::vector<Instruction>& instructions = sequence();
    if (instructions.empty() || instructions.back().tape.empty()) {
      instructions.push_back({.routine = routines_.tape, .out = {workspace_}});
    }
    const auto offset = [&](StepId step) { return static_cast<std::uint32_t>(layout_.homes[step].cell * lanes); };
    const std::vector<StepId>& args = steps_[id].args;
    instructions.back().tape.push_back(
        {steps_[id].code, offset(id), offset(args[0]), offset(args[args.size() / 2]), offset(args.back())});
  }

  void add_sequence(const Phase& phase) {
    for (const StepId id : phase.steps) {
      const Step& step = steps_[id];
      if (step.code == Code::constant && step.size == 1) std::fill_n(address(id), lanes, step.node->values[0]);
      if (is_elementwise(step.code) && step.size == 1) {
        add_to_tape(id);
      } else if (computes(step.code)) {
        sequence().push_back(instruction(id, {}));
      }
    }
  }

  // It depends on the program alone, so that totals are added in one order however many threads there are.
  std::size_t block_count(const Phase& loop) const {
    std::size_t work = 0, totals = 1;
    for (const StepId id : loop.steps) {
      const Step& step = steps_[id];
      const Dimensions& d = step.dimensions;
      const std::size_t weight = step.code == Code::function ? 30 : 1;
      work += step.code == Code::matmul ? d.rows * d.inner * d.columns / 2 : weight * schedule_.cuts[id].rows;
      if (schedule_.cuts[id].accumulates) totals += step.size;
    }
    const std::size_t worthwhile = std::min(work / block_work, work / (16 * totals));
    return std::bit_floor(std::clamp<std::size_t>(worthwhile, 1, std::min(most_blocks, loop.rows)));
  }

  std::size_t tile_rows(const Phase& loop, std::size_t tile_width) const {
    std::size_t narrowest = ~std::size_t{0};
    for (const StepId id : loop.steps) {
      narrowest = std::min(narrowest, schedule_.cuts[id].rows / loop.rows);
      // A known matrix is read twice, for the value and for the gradient, and should stay in the cache between.
      const Step& left = steps_[steps_[id].args[0]];
      if (steps_[id].code == Code::matmul && is_narrow(left)) tile_width += left.size / loop.rows / (2 * lanes);
    }
    const std::size_t fitting = tile_cells / std::max<std::size_t>(tile_width, 1) / 8 * 8;
    return std::min(loop.rows, std::clamp(fitting, (shortest_tile + narrowest - 1) / narrowest, longest_tile));
  }

  void add_loop(const Phase& loop, std::size_t tile_width) {
    std::vector<Block> blocks(block_count(loop));
    std::vector<Instruction> merges;
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      Frame frame{loop.rows, tile_rows(loop, tile_width)};
      frame.tile = tile_for(b, frame.tile_rows * tile_width);
      blocks[b] = {{}, loop.rows * b / blocks.size(), loop.rows * (b + 1) / blocks.size(), frame.tile_rows};
      for (const StepId id : loop.steps) {
        Instruction& added = blocks[b].instructions.emplace_back(instruction(id, frame));
        if (b == 0 || !schedule_.cuts[id].accumulates) continue;
        const Operand total{added.out.data, lanes}, part{allocate(steps_[id].size), lanes};
        added.out.data = part.data;
        merges.push_back({routines_.find({Code::add}, 0), steps_[id].size, total, {total, part}});
      }
    }
    assembly_.stages.push_back(std::move(blocks));
    for (Instruction& merge : merges) sequence().push_back(std::move(merge));
  }

  // Loops run one after another, so block b of each can have the same cells.
  double* tile_for(std::size_t b, std::size_t cells) {
    std::span<double>& tile = tiles_[b];
    if (tile.size() < cells * lanes) {
      cells = std::max(cells, tile_cells);
      tile = {allocate(cells), cells * lanes};
    }
    return tile.data();
  }

  const Routines routines_ = chosen_routines();
  std::span<const Step> steps_;
  Schedule schedule_;
  Layout layout_;
  Assembly& assembly_;
  double* workspace_ = nullptr;
  std::array<std::span<double>, most_blocks> tiles_;
};

}  // namespace

void Block::run() const {
  for (std::size_t row = first; row < last; row += tile_rows) {
    const Tile tile{row, std::min(tile_rows, last - row), row == first};
    for (const Instruction& instruction : instructions) instruction.routine(instruction, tile);
  }
}

void run_in_step(std::span<const Block* const> blocks) {
  const Block& lead = *blocks[0];
  for (std::size_t row = lead.first; row < lead.last; row += lead.tile_rows) {
    const Tile tile{row, std::min(lead.tile_rows, lead.last - row), row == lead.first};
    for (const Block* block : blocks) {
      for (const Instruction& instruction : block->instructions) instruction.routine(instruction, tile);
    }
  }
}

Assembly::Assembly(std::span<const Step> steps, std::size_t input_size) { Assembler(steps, input_size, *this); }

}  // namespace bmod::kernel
