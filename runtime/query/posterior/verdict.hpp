// Judging one sampled answer by itself: from the same draws a heavy-tailed mean may fail and a probability pass.
#pragma once

#include <functional>

#include "runtime/infer/diagnose/series.hpp"
#include "runtime/infer/sample/sampler.hpp"

namespace bmod {

struct Verdict {
  std::optional<Diagnostic> doubt;
  double growth = 1;  // how many times as many draws would be likely to cure it; 1 if none would

  void merge(const Verdict& other);
};

// What is estimated from the draws of one element, and what it must pass.
struct Statistic {
  std::function<std::vector<Sampled>(const Series&)> of;  // the first result is the one that is judged
  bool averages = false;
  bool is_mean = false;  // of values without a bound
  bool of_probability = false;
  bool of_count = false;  // a mean of whole numbers
  bool judges_all = false;
  double rarest_tail = 1;  // of quantiles: the least chance of lying beyond one
};

struct Scrutiny {
  const Statistic& statistic;
  std::optional<double> tolerance;
  double growth_so_far = 1;  // over the first run
  bool can_grow = true;
  double unmet_share = 0;  // of the mean, in branches that the draws seldom take
};

Diagnostic not_finite_at_some_draws();

// May widen the estimate's error. Adds what it measured to `diagnostics`.
Verdict judge(const Series& series, Sampled& estimate, const Scrutiny& scrutiny, Diagnostics& diagnostics);

}  // namespace bmod
