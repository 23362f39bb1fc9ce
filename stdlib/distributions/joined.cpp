#include "stdlib/distributions/joined.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "stdlib/distributions/family.hpp"

namespace bmod {
namespace {

bool are_of_one_form(const Dist& a, const Dist& b) {
  return a.family->key() == b.family->key() && a.width == b.width &&
         std::ranges::equal(a.args, b.args, {}, &DistArgument::width, &DistArgument::width) &&
         std::ranges::equal(a.parts, b.parts, [&](const Dist& x, const Dist& y) {
           return are_of_one_form(x, y) && x.count * b.count == y.count * a.count;
         });
}

Dist join(std::span<const Dist> dists) {
  Dist whole = dists[0];
  if (dists.size() == 1) return whole;
  whole.count = 0;
  for (const Dist& dist : dists) whole.count += dist.count;
  for (std::size_t k = 0; k < whole.args.size(); ++k) {
    DistArgument& argument = whole.args[k];
    const auto shares_it = [&](const Dist& dist) { return dist.args[k].value.key() == argument.value.key(); };
    if (argument.value.size() == argument.width && std::ranges::all_of(dists, shares_it)) continue;
    std::vector<Expr> pieces;
    for (const Dist& dist : dists)
      pieces.push_back(dist.args[k].value.size() == argument.width ? tile(dist.args[k].value, dist.count)
                                                                   : dist.args[k].value);
    argument.value = concat(std::move(pieces));
  }
  for (std::size_t k = 0; k < whole.parts.size(); ++k) {
    const Key first = whole.parts[k].key();
    if (whole.parts[k].count == 1 &&
        std::ranges::all_of(dists, [&](const Dist& dist) { return dist.parts[k].key() == first; }))
      continue;
    std::vector<Dist> parts;
    for (const Dist& dist : dists)
      parts.push_back(dist.parts[k].count == 1 ? dist.parts[k].take(Index(dist.count)) : dist.parts[k]);
    whole.parts[k] = join(parts);
  }
  return whole;
}

}  // namespace

std::vector<Dist> joined(std::span<const Dist> dists) {
  std::vector<Dist> runs;
  while (!dists.empty()) {
    const auto end = std::ranges::find_if_not(dists, [&](const Dist& dist) { return are_of_one_form(dist, dists[0]); });
    runs.push_back(join({dists.begin(), end}));
    dists = {end, dists.end()};
  }
  return runs;
}

}  // namespace bmod
