// A coefficient that its switch has turned off wanders over its prior. If that is vague, the switch hardly ever comes
// on again; nor does it go off, if other coefficients would have to make up for it. So an idle coefficient is kept
// where the data would want it (Dellaportas, Forster and Ntzoufras 2002), the others follow the switches, and the idle
// one that is reported is drawn afresh. The posterior is the same.
#pragma once

#include "runtime/infer/sample/sampler.hpp"

namespace bmod {

Reduction add_pseudo_priors(const SamplerRequest& request);

bool has_pseudo_priors(const Part& part);

}  // namespace bmod
