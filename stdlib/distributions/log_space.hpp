// The log of a chance or a density that was written as a plain number. Such a number underflows to 0 or rounds to 1
// in the tails, where its log is still an ordinary one. So the log is taken through the formula, down to the logs that
// it was made from.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

Expr log_of(const Expr& x);
Expr log_complement(const Expr& p);              // log(1 - p)
bool has_log_complement(const Expr& p);          // in a better form than log1p(-p)
Expr logit_within(const Expr& p);                // x, if p was written as inv_logit(x)
Expr probit_within(const Expr& p);               // x, if p was written as inv_probit(x)
Expr with_logs_opened(const Expr& log_density);  // for one that the user wrote: every log in it, as log_of

}  // namespace bmod
