// What the plots of Markov chains share.
#pragma once

#include "runtime/infer/diagnose/series.hpp"
#include "runtime/plot/subject.hpp"

namespace bmod {

inline Mark chain_line(std::size_t chain, std::size_t chains) {
  return {.ink = {chain, 0.75, 0.4},
          .label = chains > 1 && chains <= most_series ? fmt::format("chain {}", chain + 1) : ""};
}

inline std::string mixing_remark(const Draws& draws) {
  if (draws.chains == 0) return "";
  const Mixing found = mixing({draws.values, {}, draws.chains});
  return fmt::format("ESS {:.0f}{}", found.bulk_ess, found.r_hat ? fmt::format(", R-hat {:.3f}", *found.r_hat) : "");
}

}  // namespace bmod
