// One independent part of a model, solved: closed forms at weighted points, either of which may be absent.
#pragma once

#include "lang/graph/walk.hpp"
#include "runtime/plan/methods.hpp"

namespace bmod {

struct Fit {
  Part declared;
  Key key = 0;  // of the part and the settings
  Method method = Method::conjugate;

  // The unknowns that are left to numbers, and whichever of these two holds them.
  Part core;
  std::shared_ptr<Quadrature> quadrature;
  std::shared_ptr<Sampler> sampler;
  KnownPeaks peaks;

  std::vector<Unknown> conditionals;               // parents first, given the core
  std::vector<std::pair<Expr, Expr>> definitions;  // in terms of the core and the conditionals

  // What each method did or would not do, in the order tried.
  struct Step {
    Method method;
    std::vector<std::function<std::vector<std::string>()>> working;
    std::vector<Refusal> refusals;
  };
  std::vector<Step> steps;

  std::optional<Diagnostic> lost_mode, rounding_doubt;
  std::optional<Diagnostic> model_doubt;  // which no method could cure
  bool is_cut_short = false;              // by `time_limit`
  std::uint64_t work = 0;                 // that it took

  std::optional<Diagnostic> doubt() const;  // what spoils every answer from it
  Estimates log_evidence() const;
};

// Goes down the table of methods.
Fit solve(const Part& part, const Settings& settings, std::size_t& gradient_count, Depth depth);

// Whether the next method gave a sound fit of the same core. If so it takes the place of the first.
bool retry(const MethodRow::Retry& next, Fit& fit, const Settings& settings, Key seed, std::size_t& gradient_count);

// The same for chains that agree only on what the data see, once a question has asked for more.
bool settle(Fit& fit, const Settings& settings, Key seed, std::size_t& gradient_count);

}  // namespace bmod
