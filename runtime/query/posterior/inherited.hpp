// Earlier answers in a later question. Fits take every constant as exact, so the question is asked again with each such
// answer moved by its error.
#pragma once

#include "runtime/query/inference.hpp"

namespace bmod {

// The constants under the roots whose errors show.
std::vector<Expr> estimates_in(std::span<const Expr> roots);

// `found`, with errors that cover how far it moves. `ask` gives it again, with the estimates replaced. Solves of an
// `ode` may be among them, and are replaced by closer ones. Those are left out for draws, whose noise hides the change.
Expr with_inherited_error(Inference& inference, const Expr& found, std::span<const Expr> estimates,
                          const std::function<Expr(const Substitution&)>& ask);

// What `ask` finds at a number that may be an earlier answer.
Expr at_inexact(Inference& inference, const Expr& number, const std::function<Expr(const Expr&)>& ask);

// The same for what is found from a part. The answer also takes on the provenance of the part's statements.
Expr with_inherited_error(Inference& inference, const Expr& found, const Part& part,
                          const std::function<Expr(const Part&)>& ask);

// Call after a statement that added the unknowns and the terms from these on.
void note_sources(Inference& inference, std::size_t first_unknown, std::size_t first_term);

// Of the earlier answers that the part's priors and terms were made from.
Provenance provenance_of(const Inference& inference, const Part& part);

}  // namespace bmod
