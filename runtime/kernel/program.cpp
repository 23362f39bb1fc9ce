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
  for (const Expr& input : inputs) {
    const Range range = input.range();  // no part of its key
    key = combine(combine(key, input.key()), combine(range.whole ? 1 : 0, range.denominator));
    key = combine(combine(key, std::bit_cast<Key>(range.low)), std::bit_cast<Key>(range.high));
  }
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

  std::shared_ptr<const kernel::Steps> steps;
  std::size_t input_size, output_size;
  kernel::Assembly assembly;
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
  double* const in = input();
  const double* const out = output();
  std::vector<double> results(count * outputs);
  for (std::size_t first = 0; first < count; first += lanes) {
    poll_interrupt();
    const std::size_t used = std::min(lanes, count - first);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const std::size_t point = first + std::min(lane, used - 1);  // spare lanes repeat the last point
      for (std::size_t i = 0; i < inputs; ++i) in[i * lanes + lane] = points[point * inputs + i];
    }
    run();
    for (std::size_t lane = 0; lane < used; ++lane) {
      for (std::size_t i = 0; i < outputs; ++i) results[(first + lane) * outputs + i] = out[i * lanes + lane];
    }
  }
  return results;
}

}  // namespace bmod
