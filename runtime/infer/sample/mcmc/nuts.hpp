// The no-U-turn transition with multinomial sampling (Hoffman and Gelman 2014; Betancourt 2017), as a state machine
// that asks for one gradient at a time.
#pragma once

#include "runtime/infer/sample/mcmc/leapfrog.hpp"
#include "stdlib/random.hpp"

namespace bmod::mcmc {

class Nuts {
 public:
  struct Tuning {
    double step = 1;
    unsigned most_depth = 10;
    bool may_divide = true;  // see Leapfrog
  };

  explicit Nuts(std::size_t dimension);

  // `state` has a fresh momentum and its energy. It is replaced by the point that is picked.
  void begin(const Phase& state, const Tuning& tuning, Rng& rng);
  Phase& probe() { return leapfrog_.probe(); }
  bool advance(Phase& state, Rng& rng);  // once the probe has its density and gradient; true at the end
  const Outcome& outcome() const { return outcome_; }

 private:
  // A stretch of the trajectory: its end momenta in the order built, and the sum of all its momenta.
  struct Stretch {
    std::vector<double> first, last, sum;
  };
  static bool join(Stretch& earlier, Stretch& later);

  void begin_doubling(Rng& rng);
  void begin_leaf();
  bool add_leaf(Rng& rng);
  bool end_doubling(Phase& state, Rng& rng);
  bool finish();

  Leapfrog leapfrog_;
  Tuning tuning_;
  Outcome outcome_;
  double first_energy_ = 0;
  unsigned leaves_ = 0;

  Phase growing_edge_, other_edge_;
  bool forward_ = true;
  Stretch tree_;
  double tree_weight_ = 0;

  // The new half. Its finished subtrees are stacked, largest first, like the set bits of its count of leaves.
  std::vector<Stretch> subtrees_;
  unsigned new_leaves_ = 0;
  double new_weight_ = 0;
  Phase new_pick_;
};

}  // namespace bmod::mcmc
