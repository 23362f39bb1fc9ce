// The probability integral transform of each observation, under the model as fitted to all the others.
#pragma once

#include "runtime/plot/checks/observed.hpp"

namespace bmod {

// Throws unless each row has a distribution function.
void check_has_pits(const Model& model, const Observed& observed);

// For each row. A count or a censored value covers a range of probabilities, and takes one of them at random, so that
// all are uniform if the model is right.
std::vector<double> loo_pits(Inference& inference, const Observed& observed, Figure& figure);

}  // namespace bmod
