// Small parts, built without a script.
#pragma once

#include "lang/graph/math.hpp"
#include "runtime/infer/part.hpp"

namespace bmod::test {

inline Expr declare(Part& part, const std::string& name, const Dist& prior) {
  const Expr node = Expr::unknown(key_of(name), prior.size(), prior.support().range());
  part.unknowns.push_back({node, prior, name, prior.size() > 1 ? Shape{Axis(prior.size())} : Shape{}});
  return node;
}

inline void observe(Part& part, const std::vector<double>& values, const Dist& dist) {
  part.terms.push_back({Term::Kind::observation, Expr(values), dist, "y"});
}

inline void require_event(Part& part, const Expr& event) { part.terms.push_back({Term::Kind::event, event}); }
inline void add_factor(Part& part, const Expr& log_weight) { part.terms.push_back({Term::Kind::factor, log_weight}); }

}  // namespace bmod::test
