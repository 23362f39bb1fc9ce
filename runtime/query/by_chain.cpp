#include "runtime/query/by_chain.hpp"

#include <algorithm>

namespace bmod {
namespace {

// A number of independent draws that the user set goes into as many chains as hold it.
std::size_t chains_to_deal(const Draws& draws, const Settings& settings) {
  if (draws.chains > 0) return draws.chains;
  std::size_t count = std::clamp<std::size_t>(settings.chains.value_or(4), 1, std::max<std::size_t>(draws.count, 1));
  while (!settings.chains && settings.draws == draws.count && draws.count % count != 0) --count;
  return count;
}

}  // namespace

ChainLayout::ChainLayout(const Draws& draws, const Settings& settings)
    : chains(chains_to_deal(draws, settings)), length(draws.count / chains), is_interleaved(draws.chains > 0) {}

std::vector<double> ChainLayout::columns(std::span<const double> table, std::size_t width, std::size_t first,
                                         std::size_t count) const {
  std::vector<double> taken;
  taken.reserve(chains * length * count);
  for (std::size_t chain = 0; chain < chains; ++chain) {
    for (std::size_t k = 0; k < length; ++k) {
      const std::span<const double> own = table.subspan(row(chain, k) * width + first, count);
      taken.insert(taken.end(), own.begin(), own.end());
    }
  }
  return taken;
}

}  // namespace bmod
