// Observations that are Normal round a linear predictor, at once or given a weight for each row: Student's t with a
// Gamma weight, and successes on the logit scale with a Pólya-Gamma one (Polson, Scott and Windle 2013).
#pragma once

#include "runtime/infer/part.hpp"
#include "stdlib/random.hpp"

namespace bmod::shrinkage {

// data[i] ~ Normal(predictor[i], scale / sqrt(weights[i]))
struct Rows {
  Expr predictor, data, scale;

  // The rest is empty for Normal rows.
  Expr weights;
  Expr log_prior;      // of the weights, as far as it rests on other unknowns
  Expr first, second;  // for each weight, the parameters of its distribution given all the unknowns
  double (*draw_weight)(Rng&, double first, double second) = nullptr;
};

bool has_rows(const Term& term);
Rows rows_of(const Term& term);

// The sum of `count` draws from PG(1, tilt).
double draw_polya_gamma(Rng& rng, double count, double tilt);

}  // namespace bmod::shrinkage
