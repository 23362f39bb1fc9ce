// Chains that share a metric, one to a lane of the kernel. Each asks for its next gradient whatever the others are
// doing, so trees of different depth keep all lanes busy.
#pragma once

#include <functional>

#include "runtime/infer/sample/mcmc/gibbs.hpp"
#include "runtime/infer/sample/mcmc/metric.hpp"

namespace bmod::mcmc {

// How the chains move.
struct Moves {
  unsigned most_depth = 10;
  bool may_divide = true;              // see Leapfrog
  unsigned arc_steps = 0;              // if not 0, transitions are arcs of this many steps,
  std::optional<Glide::Tuning> glide;  // or else glides,
  std::size_t nuts_period = 0;         // but for one in this many, if that is not 0
  // In warm-up each chain steers its step towards this acceptance, and gradients are kept.
  std::optional<double> acceptance;
  double gain = 1;  // how hard it steers at first

  bool are_all_nuts() const { return arc_steps == 0 && !glide; }
};

struct Transition {
  Outcome outcome;
  double log_density = 0, energy = 0;
};

// Row i is from chain i % chains.
struct Trace {
  States states;
  std::vector<double> gradients;
  std::vector<Transition> transitions;
};

// Is told how many iterations of a stretch are done, and of how many.
using MustStop = std::function<bool(std::size_t, std::size_t)>;

class Ensemble {
 public:
  Ensemble(Density& density, std::size_t chain_count, Key seed);

  Density& density() { return density_; }
  std::span<Chain> chains() { return chains_; }
  const Metric& metric() const { return metric_; }
  States states() const;
  void place(const States& states);
  void place(const States& states, Metric metric);
  std::vector<double> sweep(States& states, bool adapting);  // see Gibbs

  // Fewer iterations if it must stop, but at least one.
  Trace run(std::size_t iterations, const Moves& moves, const MustStop& must_stop);

 private:
  void evaluate(std::span<Chain> group, std::span<Phase* const> probes);
  void begin(Chain& chain, std::size_t iteration, const Moves& moves) const;
  void record(std::size_t chain, std::size_t iteration, const Moves& moves, Trace& trace);
  void move(std::size_t first, std::size_t last, const Moves& moves, Trace& trace, const MustStop& must_stop);
  void sweep_into(std::size_t iteration, const Moves& moves, Trace& trace);
  void load_discrete(std::span<Chain> group);
  std::span<Chain> group_at(std::size_t first) {
    return chains().subspan(first, std::min(lanes, chains_.size() - first));
  }

  Density& density_;
  std::size_t dimension_;
  std::vector<Chain> chains_;
  std::optional<Gibbs> gibbs_;
  Metric metric_;
  std::optional<Program> to_position_, to_whitened_gradient_;
  std::vector<double> unwanted_;  // takes the gradients of idle lanes
  std::size_t iterations_done_ = 0;
  std::size_t reached_ = 0;  // the iterations of the run in hand that every chain has finished
};

}  // namespace bmod::mcmc
