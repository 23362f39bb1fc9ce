// What the steps share that take observed events out of a part.
#pragma once

#include <algorithm>

#include "runtime/infer/part.hpp"
#include "runtime/infer/reduce/thresholds.hpp"

namespace bmod {

using UnknownsByKey = std::unordered_map<Key, const Unknown*>;

inline UnknownsByKey continuous_unknowns(const Part& part, bool only_intervals) {
  UnknownsByKey found;
  for (const Unknown& unknown : part.unknowns) {
    const Support support = unknown.prior.support();
    if (only_intervals ? support.kind == Support::Kind::real : support.is_continuous())
      found[unknown.node.key()] = &unknown;
  }
  return found;
}

// The part's terms, less the conjuncts of events that `absorb` takes.
template <typename Absorb>
std::vector<Term> terms_left(const Part& part, Absorb absorb) {
  std::vector<Term> terms;
  for (const Term& term : part.terms) {
    if (term.kind != Term::Kind::event) {
      terms.push_back(term);
      continue;
    }
    for (const Expr& conjunct : conjuncts(term.value, true)) {
      if (absorb(conjunct, term)) continue;
      terms.push_back(term);
      terms.back().value = conjunct;
    }
  }
  return terms;
}

inline bool has_events(const Part& part) { return std::ranges::count(part.terms, Term::Kind::event, &Term::kind) > 0; }

}  // namespace bmod
