// Answers that rest on digits which a double does not hold.
#pragma once

#include <functional>

#include "runtime/infer/part.hpp"

namespace bmod {

// A formula such as (1 - e^x) / x has no digits left where x is tiny. The density there is noise, and beyond that it is
// plainly wrong. `draws` are asked for only if the likelihood has a formula that can cancel.
std::optional<Diagnostic> doubt_about_cancelling_terms(const Part& part,
                                                       const std::function<Points(std::size_t count)>& draws);

// Beyond 2^53 a double has lost the last digits of a count, on which a remainder or a near tie rests.
std::optional<Diagnostic> doubt_about_huge_counts(const Expr& e, const Points& points);

}  // namespace bmod
