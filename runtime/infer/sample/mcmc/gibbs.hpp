// Updates of the discrete unknowns, with the free coordinates held: Gibbs for two values, and Metropolis for more.
#pragma once

#include <array>

#include "runtime/infer/sample/mcmc/chain.hpp"
#include "runtime/infer/sample/mcmc/density.hpp"

namespace bmod::mcmc {

class Gibbs {
 public:
  explicit Gibbs(const Density& density);

  // Visits every discrete element of every state, with the random stream of its chain, and gives the log densities.
  // A state of density 0 wanders towards one that is possible. With `adapting`, jumps learn how far to reach.
  std::vector<double> sweep(States& states, std::span<Chain> chains, bool adapting);

 private:
  struct Variable {
    std::size_t first, size, width;  // among the inputs
    Support::Kind kind;
    Range range;
    std::vector<double> values;  // if listed
    double reach;                // the longest jump
    // Where the outputs hold each element's own share of the density, if no term mentions two of its elements.
    std::optional<std::size_t> shares;
    std::size_t lone_tries = 0, lone_moves = 0;  // while adapting, from possible states

    bool is_held_by_total() const { return size > 1 && lone_moves == 0 && lone_tries > 100 * size * lanes; }
    double value_count() const { return values.empty() ? range.high - range.low + 1 : values.size(); }
    bool allows(double value) const { return value >= range.low && value <= range.high; }
    double proposal(double value, Rng& rng) const;
    double listed_beyond(double value, std::ptrdiff_t places) const;  // NaN past an end
  };

  // The finite part of a log density, and how many of its terms are not finite, with a fraction for how badly.
  struct Height {
    double sum = 0, faults = 0;
  };

  Program compile();
  double& value(std::size_t input, std::size_t lane) { return program_.input()[input * lanes + lane]; }
  Height height(std::size_t output, std::size_t stride, std::size_t lane) const;
  bool accepts(Variable& variable, Height from, Height to, double jump, Rng& rng) const;
  void read_heights();
  void update_together(Variable& variable);
  static void move_pair(const Variable& variable, double& x, double& y, bool are_alike, Rng& rng);
  void update_element(Variable& variable, std::size_t i, const Variable* partners);
  void update(Variable& variable);

  const Density& density_;
  std::vector<Variable> variables_;
  Program program_;
  // The sweep in hand.
  std::span<Chain> chains_;
  std::array<Height, lanes> heights_;
  bool adapting_ = false;
};

}  // namespace bmod::mcmc
