#include "runtime/query/answer.hpp"

#include <algorithm>

namespace bmod {

void Provenance::merge(const Provenance& other) {
  method = std::max(method, other.method);
  reliable = reliable && other.reliable;
  is_stand_in = is_stand_in || other.is_stand_in;
  depends_on_seed = depends_on_seed || other.depends_on_seed;
  if (!other.diagnostics) return;
  if (!diagnostics) diagnostics = other.diagnostics;
  diagnostics->draws = std::max(diagnostics->draws, other.diagnostics->draws);
  diagnostics->ess = std::min(diagnostics->ess, other.diagnostics->ess);
  diagnostics->r_hat = std::max(diagnostics->r_hat, other.diagnostics->r_hat);
  diagnostics->pareto_k = std::max(diagnostics->pareto_k, other.diagnostics->pareto_k);
  diagnostics->divergences = std::max(diagnostics->divergences, other.diagnostics->divergences);
}

Expr errors_of(const Expr& known) {
  return Expr(known->errors.empty() ? std::vector<double>(known.size()) : known->errors);
}

}  // namespace bmod
