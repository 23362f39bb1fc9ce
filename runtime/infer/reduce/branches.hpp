// Rare branches of the closed forms, which plain draws would have to wait for.
#pragma once

#include "runtime/infer/part.hpp"
#include "runtime/infer/reduce/closed_forms.hpp"

namespace bmod {

// Whether it is discrete or a mixture, and small enough for what follows.
bool has_branches(const Unknown& form);

// The same mean, with the discrete forms summed out as far as that is cheap.
Expr summed_over_branches(const Integrand& integrand);

// Forms that take their rare branches often, and the weight that makes up for it.
struct Tilted {
  std::vector<Unknown> forms;
  Expr weight;
};
// Nothing if the points, which are draws of the forms, show no branch to be rare.
std::optional<Tilted> tilted(std::vector<Unknown> forms, const Points& points);

}  // namespace bmod
