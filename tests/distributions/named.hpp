// Any family with plain parameters, by the name that a script calls it.
#pragma once

#include <algorithm>

#include "stdlib/distributions/distribution.hpp"
#include "stdlib/distributions/parametric.hpp"

namespace bmod {

inline Dist make_dist(std::string_view name, std::vector<DistArgument> args, std::size_t count, std::size_t width) {
  const Form& form = std::ranges::find(distribution_table(), name, &DistributionEntry::name)->forms()[0];
  while (args.size() < form.parameters.size()) args.push_back({form.parameters[args.size()].fallback.value()});
  return {form.family, std::move(args), {}, count, width};
}

inline Dist make_dist(std::string_view name, const std::vector<Expr>& args, std::size_t count = 1) {
  std::vector<DistArgument> numbers;
  for (const Expr& arg : args) numbers.push_back({arg});
  return make_dist(name, std::move(numbers), count, 1);
}

}  // namespace bmod
