// The integral of a positive function that falls away from a known point.
#pragma once

#include <functional>
#include <vector>

namespace bmod {

using BatchFunction = std::function<std::vector<double>(std::vector<double>)>;

// Between `from` and `to`, in either order, by panels that double from `first_step`. `to` may be infinite, and so is
// the result if the function does not fall fast enough.
double integrate_outward(const BatchFunction& f, double from, double to, double first_step);

}  // namespace bmod
