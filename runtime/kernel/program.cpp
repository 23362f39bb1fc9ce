#include "runtime/kernel/program.hpp"

#include <algorithm>

#include "lang/base/run.hpp"
#include "lang/graph/loops/scan_node.hpp"
#include "runtime/kernel/assemble.hpp"
#include "runtime/kernel/simplify.hpp"

namespace bmod {
namespace {

std::size_t total_size(std::span<const Expr> arrays) {
  std::size_t size = 0;
  for (const Expr& array : arrays) size += array.size();
  return size;
}

// Of one run, roughly. The programs that a callee runs count their own.
std::uint64_t work_of(std::span<const kernel::Step> steps) {
  using kernel::Code;
  std::uint64_t work = 0;
  for (const kernel::Step& step : steps) {
    if (!computes(step.code) || (step.node != nullptr && as_scan(*step.node) != nullptr)) continue;
    std::size_t cells = step.size;
    for (const kernel::StepId arg : step.args) cells = std::max(cells, steps[arg].size);
    const Dimensions& d = step.dimensions;
    work += step.code >= Code::function ? 20 * cells
            : step.code > Code::matmul  ? cells * d.rows / 3
            : step.code == Code::matmul ? d.rows * d.inner * d.columns / 2
                                        : cells;
  }
  return work;
}

// One density is wanted by the search, the sampler and several audits, and they share its steps.
template <typename Simplify>
std::shared_ptr<const kernel::Steps> steps_of(std::string_view kind, std::span<const Expr> inputs,
                                              std::span<const Expr> outputs, Simplify simplify) {
  Key key = combine(key_of(kind), inputs.size());
  for (const Expr& input : inputs) key = combine(combine(key, input.key()), kernel::key_of_range(input));
  for (const Expr& output : outputs) key = combine(key, output.key());
  return Run::current().living.shared(key, [&] { return kernel::lower(inputs, simplify()); });
}

}  // namespace

struct Program::State {
  State(std::shared_ptr<const kernel::Steps> lowered, std::size_t input_size, std::size_t threads)
      : steps(std::move(lowered)),
        input_size(input_size),
        output_size(steps->list.back().size),
        assembly(steps->list, input_size),
        work(work_of(steps->list)),
        threads(threads) {}

  kernel::Assembly& assembly_for(std::size_t batch) { return batch == 0 ? assembly : spares[batch - 1]; }

  // Long data come from memory once for several batches of points. Gives how many go together.
  std::size_t make_room_for(std::size_t count, std::size_t held) {
    constexpr std::size_t most_batches = 4, most_cells = 1 << 16;
    if (count <= lanes || std::ranges::all_of(assembly.stages, [](const auto& stage) { return stage.size() == 1; }))
      return 1;
    std::size_t cells = 0;
    for (const std::vector<kernel::Cell>& some : assembly.memory) cells += some.size();
    const std::size_t batches = cells > most_cells ? 1 : std::min(most_batches, (count + lanes - 1) / lanes);
    while (spares.size() + 1 < batches) spares.emplace_back(steps->list, input_size);
    const std::size_t first_held = (input_size - held) * lanes;
    for (kernel::Assembly& spare : spares)
      std::copy_n(assembly.input + first_held, held * lanes, spare.input + first_held);
    return batches;
  }

  void run_together(std::size_t batches) {
    count_work(batches * work);
    for (std::size_t stage = 0; stage < assembly.stages.size(); ++stage) {
      const auto run_block = [&](std::size_t b) {
        std::vector<const kernel::Block*> blocks;
        for (std::size_t k = 0; k < batches; ++k) blocks.push_back(&assembly_for(k).stages[stage][b]);
        kernel::run_in_step(blocks);
      };
      const std::size_t count = assembly.stages[stage].size();
      count == 1 ? run_block(0) : Workers(std::min(threads, count)).run(count, run_block);
    }
  }

  std::shared_ptr<const kernel::Steps> steps;
  std::size_t input_size, output_size;
  kernel::Assembly assembly;
  std::vector<kernel::Assembly> spares;
  std::uint64_t work;
  std::size_t threads;
};

Program::Program(std::span<const Expr> inputs, std::span<const Expr> outputs, std::size_t threads)
    : state_(std::make_unique<State>(steps_of("values", inputs, outputs, [&] { return kernel::simplify(outputs); }),
                                     total_size(inputs), threads)) {}

Program Program::with_gradient(std::span<const Expr> inputs, const Expr& value, std::size_t threads) {
  const auto simplify = [&] { return kernel::simplify_with_gradient(value, inputs[0]); };
  return Program(
      std::make_unique<State>(steps_of("slopes", inputs, {&value, 1}, simplify), total_size(inputs), threads));
}

Program::Program(std::unique_ptr<State> state) : state_(std::move(state)) {}

Program::Program(Program&&) noexcept = default;
Program& Program::operator=(Program&&) noexcept = default;
Program::~Program() = default;

std::size_t Program::input_size() const { return state_->input_size; }
std::size_t Program::output_size() const { return state_->output_size; }
double* Program::input() { return state_->assembly.input; }
const double* Program::output() const { return state_->assembly.output; }

void Program::run() {
  count_work(state_->work);
  for (const std::vector<kernel::Block>& stage : state_->assembly.stages) {
    if (stage.size() > 1 && state_->threads > 1) {
      Workers(std::min(state_->threads, stage.size())).run(stage.size(), [&](std::size_t b) { stage[b].run(); });
    } else {
      for (const kernel::Block& block : stage) block.run();
    }
  }
}

std::vector<double> Program::evaluate(std::span<const double> points, std::size_t count, std::size_t held) {
  const std::size_t inputs = input_size() - held, outputs = output_size();
  const std::size_t batches = state_->make_room_for(count, held);
  std::vector<double> results(count * outputs);
  for (std::size_t first = 0; first < count; first += batches * lanes) {
    poll_interrupt();
    const std::size_t used = std::min(batches, (count - first + lanes - 1) / lanes);
    for (std::size_t k = 0; k < used * lanes; ++k) {
      double* const in = state_->assembly_for(k / lanes).input + k % lanes;
      const double* const point =
          points.data() + std::min(first + k, count - 1) * inputs;  // spare lanes repeat the last
      for (std::size_t i = 0; i < inputs; ++i) in[i * lanes] = point[i];
    }
    used == 1 ? run() : state_->run_together(used);
    for (std::size_t k = 0; k < std::min(used * lanes, count - first); ++k) {
      const double* const out = state_->assembly_for(k / lanes).output + k % lanes;
      double* const result = results.data() + (first + k) * outputs;
      for (std::size_t i = 0; i < outputs; ++i) result[i] = out[i * lanes];
    }
  }
  return results;
}

}  // namespace bmod
