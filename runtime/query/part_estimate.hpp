// The maximum of one part of a model, once its labels, its gaps and whatever else is asked are integrated out.
#pragma once

#include "runtime/infer/optimise/modes.hpp"
#include "runtime/query/inference.hpp"

namespace bmod {

struct PartEstimate {
  std::vector<std::pair<Expr, Expr>> values;
  std::vector<std::pair<Expr, Expr>> definitions;  // of unknowns that were given values, in terms of the others
  Method method;
  std::optional<Diagnostic> doubt;
  Part maximised;
  bool is_whole;
  Points ties;  // other maxima, if the doubt is only that there are such
  std::optional<Diagnostic> warning;

  Expr joined() const;  // the values, end to end
};

// Labels and gaps that are `named` stay, and are maximised over.
PartEstimate estimate_part(Inference& inference, const Part& declared, const UnknownSet& asked,
                           const UnknownSet& integrated, Maximise what);

// A missing value, or a count that is seen only as far as `n >= 5` says. Its chance is part of the likelihood.
bool is_like_a_gap(const Part& part, const Unknown& unknown);

}  // namespace bmod
