// Judging one sampled answer by itself: from the same draws a heavy-tailed mean may fail and a probability pass.
#pragma once

#include "runtime/sampling/sampler.hpp"
#include "runtime/sampling/series.hpp"

namespace bmod {

struct Verdict {
  std::optional<Diagnostic> doubt;
  double growth = 1;  // how many times as many draws would be likely to cure it; 1 if none would

  void merge(const Verdict& other);
};

struct Scrutiny {
  bool is_mean = false;
  bool of_probability = false;
  std::optional<double> tolerance;
  double growth_so_far = 1;  // over the first run
  bool can_grow = true;
};

// May widen the estimate's error. Adds what it measured to `diagnostics`.
Verdict judge(const Series& series, Sampled& estimate, const Scrutiny& scrutiny, Diagnostics& diagnostics);

}  // namespace bmod
