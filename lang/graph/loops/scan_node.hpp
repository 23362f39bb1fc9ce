// The operation behind `scan`. Its arguments are the initial states, the rows of the inputs, and then what is the same
// in every step. Each state has `steps + 1` rows in the result, and step t leads from row t to row t + 1, or the other
// way if the scan runs backward. A state that only lags another shares its rows, shifted by one, and so costs nothing.
#pragma once

#include <functional>

#include "lang/graph/loops/scan.hpp"
#include "lang/graph/walk.hpp"

namespace bmod {

class Scan final : public Custom {
 public:
  struct Body {
    std::size_t steps, inputs;
    bool backward;
    std::vector<Expr> placeholders;  // for each argument, what one step sees of it
    std::vector<Expr> afters;        // for each state, in terms of the placeholders alone
    std::vector<Index> tracks;       // the states that share rows: one that is computed, its lag, the lag of that...
  };
  using Varies = std::function<bool(std::size_t argument)>;

  // An analysis may unroll a scan of up to so many steps, which takes about a tenth of a second.
  static constexpr std::size_t longest_unrolled = 50'000;

  // The operation and its call. What reads no state is computed outside, for all the steps at once.
  static std::pair<std::shared_ptr<const Scan>, Expr> of(const Recurrence& recurrence, bool backward = false);
  Scan(Body body, std::span<const Expr> args);

  const Body& body() const { return body_; }
  std::size_t states() const { return body_.afters.size(); }
  bool is_input(std::size_t k) const { return k >= states() && k < states() + body_.inputs; }
  std::size_t width(std::size_t k) const { return body_.placeholders[k].size(); }
  std::vector<Expr> computed() const;   // the `after` of the first state of each track
  std::size_t numbers_in_step() const;  // in all the nodes of those

  // Positions in the result: where a state's rows start, which track holds a position, and where that would lie if
  // there were fewer steps.
  std::size_t start(std::size_t state) const { return starts_[state]; }
  std::size_t track_at(std::size_t position) const;
  std::size_t with_fewer_steps(std::size_t position, std::size_t steps) const;
  Range range(std::size_t first, std::size_t last) const;  // from one position to another

  // A state's rows before every step and after it, in an array that is laid out as the result is.
  Expr befores_in(const Expr& result, std::size_t state) const;
  Expr afters_in(const Expr& result, std::size_t state) const;

  // The call on other arguments, and the same as a node for each step. The inputs must have `steps` rows.
  Expr on(std::vector<Expr> args, std::size_t steps) const;
  Expr unrolled(std::span<const Expr> args, std::size_t steps) const;
  // What the body computes in every step of a call, by ordinary nodes on its result; nothing if that cannot be had.
  std::vector<Expr> at_every_step(const Expr& call) const;

  // Where the body is linear in the states and in the arguments that vary: the scan without the terms that are free of
  // them. Otherwise null.
  std::shared_ptr<const Scan> linear_part(const Expr& call, const Varies& varies) const;
  bool is_homogeneous(const Expr& call, const Varies& varies) const;  // linear, and 0 where those arguments are

  Key key() const override { return key_; }
  void evaluate(std::span<const std::span<const double>> args, std::span<double> result) const override;
  bool has_gradient() const override { return has_gradient_; }
  std::vector<Expr> adjoints(const Expr& call, const Expr& adjoint) const override;

 private:
  Expr rows_in(const Expr& result, std::size_t state, std::size_t first, std::size_t count) const;
  std::vector<Expr> step(std::span<const Expr> values) const;  // the body, with a value for each placeholder
  std::vector<Expr> step_in_batch(std::span<const Expr> rows) const;
  std::vector<Expr> seen_by_steps(const Expr& call) const;  // for each placeholder: its rows, or its one value

  Body body_;
  std::vector<std::size_t> starts_, track_starts_{0};  // the last of the tracks' is the size of the result
  std::vector<std::size_t> widths_before_{0};          // of the tracks before each
  Key key_;
  bool has_gradient_;
};

inline const Scan* as_scan(const Node& node) { return dynamic_cast<const Scan*>(node.custom.get()); }
inline const Scan* as_scan(const Expr& node) { return as_scan(*node.get()); }

// The roots, with a node for each step in the place of the scans that depend on the unknowns, up to so many steps in
// all.
std::vector<Expr> with_scans_unrolled(std::vector<Expr> roots, const UnknownSet& unknowns,
                                      std::size_t most_steps = Scan::longest_unrolled);

}  // namespace bmod
