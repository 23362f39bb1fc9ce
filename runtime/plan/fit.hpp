// One independent part of a model, solved: closed forms at weighted points, either of which may be absent.
#pragma once

#include "lang/graph/walk.hpp"
#include "runtime/infer/quadrature/quadrature.hpp"
#include "runtime/infer/sample/sampler.hpp"

namespace bmod {

struct Fit {
  Part declared;
  Key key = 0;  // of the part and the settings
  Method method = Method::conjugate;

  // The unknowns that are left to numbers, and whichever of these two holds them.
  Part core;
  std::shared_ptr<Quadrature> quadrature;
  std::shared_ptr<Sampler> sampler;

  std::vector<Unknown> conditionals;               // parents first, given the core
  std::vector<std::pair<Expr, Expr>> definitions;  // in terms of the core and the conditionals

  // What each method did or would not do, in the order tried.
  struct Step {
    Method method;
    std::vector<std::function<std::vector<std::string>()>> working;
    std::vector<Refusal> refusals;
  };
  std::vector<Step> steps;

  std::optional<Diagnostic> rounding_doubt;

  std::optional<Diagnostic> doubt() const;  // what spoils every answer from it
  Estimates log_evidence() const;
};

// Takes out what is exact, then offers the rest to each method in order. With `only_reducing`, the core stays unsolved.
Fit solve(const Part& part, const Settings& settings, std::size_t& gradient_count, bool only_reducing = false);

// The error for a forced method that does not apply.
Error cannot_apply(Method method, const Refusal& refusal);

}  // namespace bmod
