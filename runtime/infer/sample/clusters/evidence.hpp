// The evidence of a mixture, as the product of each row's density given the rows before. Chains follow the posterior as
// the rows come in, and each density is bridged between their draws just before and just after (Meng and Wong, 1996).
#pragma once

#include "runtime/infer/sample/clusters/walker.hpp"
#include "runtime/infer/sample/sampler.hpp"

namespace bmod::clusters {

Estimates log_evidence_by_rows(Tools& tools, Key seed);

}  // namespace bmod::clusters
