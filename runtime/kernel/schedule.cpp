#include "runtime/kernel/schedule.hpp"

#include <algorithm>
#include <numeric>

namespace bmod::kernel {
namespace {

constexpr std::size_t fewest_rows = 64;  // shorter arrays fit in the cache whole

// The number of rows within which an index into `size` elements stays, or 0 if there are too few.
std::size_t local_rows(const Index& index, std::size_t size) {
  const std::size_t rows = std::gcd(index.size(), size);
  if (rows < fewest_rows) return 0;
  const std::size_t width = index.size() / rows, other_width = size / rows;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t j = 0; j < width; ++j) {
      if (index[row * width + j] - row * other_width >= other_width) return 0;
    }
  }
  return rows;
}

Cut finest_cut(const Step& step, std::span<const Step> steps) {
  if (is_elementwise(step.code)) return {step.size};
  if (is_total(step.code)) return {steps[step.args[0]].size, true};
  const Dimensions& d = step.dimensions;
  switch (step.code) {
    case Code::function:
    case Code::reduce:
    case Code::pick: return {step.size};
    case Code::gather: {
      const std::size_t rows = local_rows(*step.node->index, steps[step.args[0]].size);
      return rows != 0 ? Cut{.rows = rows, .local = true} : Cut{step.size};
    }
    case Code::scatter_add:
    case Code::scatter_runs: {
      const std::size_t rows = local_rows(*step.node->index, step.size);
      return rows != 0 ? Cut{.rows = rows, .local = true} : Cut{step.node->index->size(), true};
    }
    case Code::matmul: return !d.transpose_left ? Cut{d.rows} : Cut{d.transpose_right ? 0 : d.inner, true};
    default: return {};
  }
}

// Whether a step can take argument k from the same loop, a tile at a time.
bool streams(const Schedule& schedule, StepId id, std::size_t k) {
  const Cut& source = schedule.cuts[schedule.steps[id].args[k]];
  return source.rows != 0 && !source.accumulates && schedule.reads_by_row(id, k);
}

// A stage is a plain sequence and then loops. What needs the whole of a loop's result waits for a later stage.
std::vector<std::uint32_t> stages_of(const Schedule& schedule) {
  const std::span<const Step> steps = schedule.steps;
  const auto wait = [&](StepId id, std::size_t k) -> std::uint32_t {
    return schedule.cuts[steps[id].args[k]].rows != 0 && !streams(schedule, id, k);
  };
  std::vector<std::uint32_t> stage(steps.size());
  for (StepId id = 0; id < steps.size(); ++id) {
    for (std::size_t k = 0; k < steps[id].args.size(); ++k) {
      stage[id] = std::max(stage[id], stage[steps[id].args[k]] + wait(id, k));
    }
  }
  // Rows are made as late as they can be, to be in the loop of their first reader.
  std::vector<std::uint32_t> latest(steps.size(), stage.back());
  for (StepId id = steps.size(); id-- > 0;) {
    if (schedule.cuts[id].rows != 0 && !schedule.cuts[id].accumulates) stage[id] = latest[id];
    for (std::size_t k = 0; k < steps[id].args.size(); ++k) {
      latest[steps[id].args[k]] = std::min(latest[steps[id].args[k]], stage[id] - wait(id, k));
    }
  }
  return stage;
}

// For each step, one member of its loop that stands for them all.
std::vector<StepId> loops_of(const Schedule& schedule, std::span<const std::uint32_t> stage) {
  std::vector<StepId> leader(stage.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](StepId id) {
    while (leader[id] != id) id = leader[id] = leader[leader[id]];
    return id;
  };
  for (StepId id = 0; id < stage.size(); ++id) {
    const std::vector<StepId>& args = schedule.steps[id].args;
    for (std::size_t k = 0; k < args.size(); ++k) {
      if (stage[args[k]] == stage[id] && streams(schedule, id, k)) leader[find(id)] = find(args[k]);
    }
  }
  for (StepId id = 0; id < stage.size(); ++id) leader[id] = find(id);
  return leader;
}

}  // namespace

Schedule::Schedule(std::span<const Step> steps) : steps(steps) {
  for (const Step& step : steps) {
    const Cut cut = finest_cut(step, steps);
    cuts.push_back(cut.rows >= fewest_rows ? cut : Cut{});
  }
  const std::vector<std::uint32_t> stage = stages_of(*this);
  const std::vector<StepId> leader = loops_of(*this, stage);
  const auto phase_of = [&](StepId id) { return std::pair(stage[id], cuts[id].rows == 0 ? 0 : leader[id] + 1); };

  std::vector<StepId> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](StepId a, StepId b) { return phase_of(a) < phase_of(b); });
  for (const StepId id : order) {
    const std::size_t rows = std::max<std::size_t>(cuts[id].rows, 1);
    if (phases.empty() || phase_of(phases.back().steps.back()) != phase_of(id)) phases.push_back({{}, rows, rows > 1});
    phases.back().steps.push_back(id);
    phases.back().rows = std::gcd(phases.back().rows, rows);
  }
}

bool Schedule::reads_by_row(StepId id, std::size_t k) const {
  const Step& step = steps[id];
  if (cuts[id].rows == 0 || steps[step.args[k]].size == 1) return false;
  switch (step.code) {
    case Code::gather: return cuts[id].local;
    case Code::pick: return k == 1;
    case Code::matmul: return k == 0 || cuts[id].accumulates;
    default: return true;
  }
}

}  // namespace bmod::kernel
