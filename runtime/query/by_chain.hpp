// Draws as they are handed out: in chains of one length, one chain after another.
#pragma once

#include "runtime/query/posterior/posterior.hpp"

namespace bmod {

// Independent draws are dealt into chains too, since the programs that read draws expect some.
struct ChainLayout {
  ChainLayout(const Draws& draws, const Settings& settings);

  // Where the draws hold the kth of a chain.
  std::size_t row(std::size_t chain, std::size_t k) const {
    return is_interleaved ? k * chains + chain : chain * length + k;
  }
  // The columns from `first` of a table with a row for each draw, chain by chain.
  std::vector<double> columns(std::span<const double> table, std::size_t width, std::size_t first,
                              std::size_t count) const;

  std::size_t chains, length;
  bool is_interleaved;
};

}  // namespace bmod
