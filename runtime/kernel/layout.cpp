#include "runtime/kernel/layout.hpp"

#include <algorithm>
#include <unordered_map>

namespace bmod::kernel {
namespace {

// Hands out runs of cells, the most recently freed first, since those are still in the cache.
class Pool {
 public:
  explicit Pool(std::size_t reserved = 0) : end_(reserved) {}

  std::size_t take(std::size_t size) {
    std::vector<std::size_t>& free = free_[rounded(size)];
    if (free.empty()) return take_fresh(rounded(size));
    const std::size_t first = free.back();
    free.pop_back();
    return first;
  }
  std::size_t take_fresh(std::size_t size) { return (end_ += size) - size; }
  void give_back(std::size_t first, std::size_t size) { free_[rounded(size)].push_back(first); }
  std::size_t end() const { return end_; }

 private:
  // Long arrays that differ by a few rows, as those around a scan do, take turns in the same cells.
  static std::size_t rounded(std::size_t size) { return size < 1 << 16 ? size : size | 1023; }

  std::unordered_map<std::size_t, std::vector<std::size_t>> free_;
  std::size_t end_;
};

// A slice lies in its argument, and a piece in its concat. The owner is the step whose cells those are in the end.
struct Share {
  StepId owner;
  std::size_t offset = 0;
};

std::vector<Share> shares_of(std::span<const Step> steps) {
  std::vector<Share> shares;
  for (StepId id = 0; id < steps.size(); ++id) shares.push_back({id});
  for (StepId id = steps.size(); id-- > 0;) {
    if (steps[id].code != Code::concat) continue;
    Share next = shares[id];
    for (const StepId piece : steps[id].args) {
      shares[piece] = next;
      next.offset += steps[piece].size;
    }
  }
  for (StepId id = 0; id < steps.size(); ++id) {
    if (steps[id].code != Code::slice) continue;
    shares[id] = shares[steps[id].args[0]];
    shares[id].offset += steps[id].offset;
  }
  return shares;
}

// When each step runs. A loop is one moment, since its steps take turns.
std::vector<std::uint32_t> moments_of(const Schedule& schedule) {
  std::vector<std::uint32_t> moments(schedule.steps.size());
  std::uint32_t now = 0;
  for (const Phase& phase : schedule.phases) {
    ++now;
    for (const StepId id : phase.steps) moments[id] = phase.is_loop ? now : ++now;
  }
  return moments;
}

// Returns the width of the loop's tile.
std::size_t lay_out_tile(const Phase& loop, std::span<const Step> steps, std::span<Home> homes) {
  std::unordered_map<StepId, std::size_t> readers;
  for (const StepId id : loop.steps) {
    for (const StepId arg : steps[id].args) ++readers[arg];
  }
  Pool pool;
  for (const StepId id : loop.steps) {
    const auto release_arguments = [&] {
      for (const StepId arg : steps[id].args) {
        if (homes[arg].in_tile && --readers[arg] == 0) pool.give_back(homes[arg].cell, steps[arg].size / loop.rows);
      }
    };
    const bool may_overwrite_arguments = is_elementwise(steps[id].code);
    if (may_overwrite_arguments) release_arguments();
    if (homes[id].in_tile) homes[id].cell = pool.take(steps[id].size / loop.rows);
    if (!may_overwrite_arguments) release_arguments();
  }
  return pool.end();
}

class Workspace {
 public:
  Workspace(const Schedule& schedule, std::size_t input_size)
      : steps_(schedule.steps),
        shares_(shares_of(steps_)),
        moments_(moments_of(schedule)),
        last_read_(steps_.size()),
        first_cell_(steps_.size(), unplaced),
        pool_(input_size) {
    for (StepId id = 0; id < steps_.size(); ++id) {
      for (const StepId arg : steps_[id].args) {
        last_read_[shares_[arg].owner] = std::max(last_read_[shares_[arg].owner], moments_[id]);
      }
      if (steps_[id].code == Code::input) first_cell_[id] = steps_[id].offset;
      if (steps_[id].code == Code::constant) first_cell_[id] = is_narrow(steps_[id]) ? 0 : pool_.take_fresh(1);
    }
    first_cell_.back() = pool_.take_fresh(steps_.back().size);
  }

  bool is_read_only_by_its_loop(StepId id) const { return shares_[id].owner == id && last_read_[id] == moments_[id]; }

  std::size_t place(StepId id) {
    const auto [owner, offset] = shares_[id];
    if (first_cell_[owner] == unplaced) {
      first_cell_[owner] = pool_.take(steps_[owner].size);
      borrowed_.push_back(owner);
      std::push_heap(borrowed_.begin(), borrowed_.end(), read_later());
    }
    return first_cell_[owner] + offset;
  }

  void reclaim_before(StepId id) {
    while (!borrowed_.empty() && last_read_[borrowed_.front()] < moments_[id]) {
      pool_.give_back(first_cell_[borrowed_.front()], steps_[borrowed_.front()].size);
      std::pop_heap(borrowed_.begin(), borrowed_.end(), read_later());
      borrowed_.pop_back();
    }
  }

  std::size_t cells() const { return pool_.end(); }

 private:
  static constexpr std::size_t unplaced = ~std::size_t{0};

  struct ReadLater {
    std::span<const std::uint32_t> last_read;
    bool operator()(StepId a, StepId b) const { return last_read[a] > last_read[b]; }
  };
  ReadLater read_later() const { return {last_read_}; }

  std::span<const Step> steps_;
  std::vector<Share> shares_;
  std::vector<std::uint32_t> moments_, last_read_;
  std::vector<std::size_t> first_cell_;
  std::vector<StepId> borrowed_;  // a heap: the owner that is finished with first is on top
  Pool pool_;
};

}  // namespace

Layout::Layout(const Schedule& schedule, std::size_t input_size) : homes(schedule.steps.size()) {
  Workspace workspace(schedule, input_size);
  for (const Phase& phase : schedule.phases) {
    for (const StepId id : phase.steps) {
      workspace.reclaim_before(id);
      homes[id].in_tile = phase.is_loop && workspace.is_read_only_by_its_loop(id);
      if (!homes[id].in_tile) homes[id].cell = workspace.place(id);
    }
    tile_widths.push_back(phase.is_loop ? lay_out_tile(phase, schedule.steps, homes) : 0);
  }
  cells = workspace.cells();
}

}  // namespace bmod::kernel
