#include "runtime/infer/sample/latent/chains/branches.hpp"

#include <algorithm>

#include "lang/graph/affine.hpp"
#include "lang/graph/math.hpp"

namespace bmod::latent {
namespace {

// By column. A column's noise moves its own effect and those below it, and no others.
struct Tree {
  Index roots;  // of the branch that each is in, or `nowhere` in the trunk
  std::vector<bool> is_leaf;

  explicit Tree(const Triangle& triangle) : roots(triangle.size(), nowhere), is_leaf(triangle.size(), true) {
    constexpr std::size_t least_branches = 6;
    const std::size_t count = triangle.size();
    const Index positions = triangle.positions(count);
    Index parents(count, nowhere), sizes(count, 1);
    for (std::size_t j = 0; j < count; ++j) {
      if (triangle.columns[j].size() == 1) continue;
      parents[j] = positions[triangle.columns[j][1]];
      sizes[parents[j]] += sizes[j];
      is_leaf[parents[j]] = false;
    }
    for (std::size_t j = count; j-- > 0;) {
      if (sizes[j] * least_branches > count) continue;
      roots[j] = parents[j] != nowhere && roots[parents[j]] != nowhere ? roots[parents[j]] : j;
    }
  }
};

// The lowest effect of each row, if the row has at most one leaf and one branch.
std::optional<Index> owners_of(const TermRows& rows, AffineReader& reader, const Triangle& triangle, const Tree& tree) {
  const std::optional<SparseAffine> form = reader.read_sparse(rows.through);
  const std::size_t count = rows.log_densities.size(), elements = rows.through.size();
  if (!form || (elements > 1 && elements % count != 0)) return std::nullopt;
  const Index positions = triangle.positions(triangle.size());
  const Sparse& linear = *form->linear;
  Index owners(count);
  for (std::size_t i = 0, width = elements / count; i < count; ++i) {
    const std::size_t first = linear.starts[i * width], end = linear.starts[elements > 1 ? (i + 1) * width : 1];
    const auto effects = std::span(linear.columns).subspan(first, end - first);
    std::uint32_t lowest = triangle.size() - 1;
    for (const std::uint32_t effect : effects) lowest = std::min(lowest, positions[effect]);
    for (const std::uint32_t effect : effects) {
      const std::uint32_t j = positions[effect];
      if (j != lowest && tree.roots[j] != nowhere && (tree.is_leaf[j] || tree.roots[j] != tree.roots[lowest]))
        return std::nullopt;
      if (tree.roots[j] != nowhere && tree.roots[lowest] == nowhere) return std::nullopt;
    }
    owners[i] = triangle.effect(lowest);
  }
  return owners;
}

Tier leaves_of(const Triangle& triangle, const Tree& tree) {
  Tier tier;
  for (std::uint32_t j = 0; j < triangle.size(); ++j) {
    if (!tree.is_leaf[j] || tree.roots[j] == nowhere) continue;
    tier.redrawn.places.push_back(j);
    tier.moved.places.push_back(triangle.effect(j));
  }
  tier.redrawn.starts = tier.moved.starts = consecutive(tier.moved.places.size() + 1);
  return tier;
}

Tier stems_of(const Triangle& triangle, const Tree& tree) {
  Index columns = consecutive(triangle.size());
  std::erase_if(columns, [&](std::uint32_t j) { return tree.roots[j] == nowhere || tree.is_leaf[tree.roots[j]]; });
  std::ranges::stable_sort(columns, {}, [&](std::uint32_t j) { return tree.roots[j]; });
  Tier tier;
  for (const std::uint32_t j : columns) {
    tier.moved.places.push_back(triangle.effect(j));
    if (!tree.is_leaf[j]) tier.redrawn.places.push_back(j);
    if (tree.roots[j] != j) continue;
    for (Lists* lists : {&tier.moved, &tier.redrawn}) lists->starts.push_back(lists->places.size());
  }
  return tier;
}

}  // namespace

std::optional<Branches> Branches::of(const Structure& structure, const Triangle& triangle) {
  // Independent proposals fail in more dimensions.
  constexpr std::size_t most_in_trunk = 48, most_in_stem = 12;
  const std::size_t size = structure.effects.size();
  if (structure.rows.empty() || triangle.size() != size) return std::nullopt;
  const Tree tree(triangle);
  Branches found{.trunk = consecutive(size), .tiers = {leaves_of(triangle, tree), stems_of(triangle, tree)}};
  std::erase_if(found.trunk, [&](std::uint32_t j) { return tree.roots[j] != nowhere; });
  const Lists& stems = found.tiers[1].redrawn;
  if (found.trunk.size() > most_in_trunk || found.trunk.size() == size ||
      stems.places.size() > most_in_stem * stems.size())
    return std::nullopt;
  if (stems.size() == 0) found.tiers.pop_back();

  AffineReader reader({&structure.effects, 1});
  found.shares = broadcast(0.0, size);
  found.of_trunk = 0.0;
  const Index positions = triangle.positions(size);
  const auto is_in_trunk = [&](std::uint32_t effect) { return tree.roots[positions[effect]] == nowhere; };
  for (const TermRows& rows : structure.rows) {
    std::optional<Index> owners = owners_of(rows, reader, triangle, tree);
    if (!owners) return std::nullopt;
    if (std::ranges::all_of(*owners, is_in_trunk)) {
      found.of_trunk = found.of_trunk + sum(rows.log_densities);
    } else {
      found.shares = found.shares + scatter_add(rows.log_densities, std::move(*owners), size);
    }
  }
  return found;
}

}  // namespace bmod::latent
