// The derivation of an update by the table of stdlib/conjugate. Its formulas are those of the families and the rules.
#pragma once

#include "runtime/infer/reduce/conjugate/working.hpp"
#include "stdlib/conjugate/rule.hpp"

namespace bmod::conjugate {

// A likelihood that a rule took.
struct RuleUse {
  Dist likelihood;
  const Rule* rule;
  Expr multiplier, flipped;
  bool is_censored;
};

struct PairWorking {
  Unknown unknown;
  Prior prior;
  std::vector<RuleUse> rule_uses;
  std::array<std::string_view, 2> meanings;  // of the statistics; empty if they come from unlike uses
  bool has_only_data;                        // no use is a prior, or what another unknown left behind
  Pair added;
  Expr log_constant;  // of the likelihood

  void operator()(Sections& sections) const;
};

}  // namespace bmod::conjugate
