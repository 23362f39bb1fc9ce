// A site is one discrete number that is being summed over. A table has a cell for each joint value of some sites.
#pragma once

#include <unordered_map>

#include "lang/graph/walk.hpp"

namespace bmod::enumeration {

using Site = std::uint32_t;
using Scope = std::uint32_t;  // stands for a sorted set of sites
constexpr Scope no_sites = 0;

// Thrown when a table would pass a limit.
struct TooLarge {
  double cells;
};

class Sites {
 public:
  // `domain` is known: the values that each element may take.
  void add(const Expr& unknown, const Expr& domain);
  Site add_auxiliary(const Expr& domain);

  std::size_t count() const { return domains_.size(); }
  const UnknownSet& unknowns() const { return unknowns_; }
  Site first_of(const Expr& unknown) const { return firsts_.at(unknown.key()); }
  const Expr& domain(Site site) const { return domains_[site]; }
  std::size_t size(Site site) const { return domains_[site].size(); }

  Scope only(Site site) const { return singles_[site]; }
  Scope scope_of(std::span<const Site> sorted);
  Scope united(Scope a, Scope b);
  Scope united(std::span<const Scope> scopes);
  std::span<const Site> in(Scope scope) const;  // until another scope is made
  double cells(Scope scope) const { return cells_[scope]; }

  // A table over `from` starts at `offset`, with its last site running fastest. For each cell of a table over `to`,
  // which has all those sites in any order, appends the position of the cell that agrees with it.
  void spread(Scope from, std::size_t offset, std::span<const Site> to, Index& positions) const;
  // The same for one cell, from offset 0.
  std::size_t project(Scope from, Scope to, std::size_t cell) const;

 private:
  std::vector<Expr> domains_;
  std::vector<Scope> singles_;
  UnknownSet unknowns_;
  std::unordered_map<Key, Site> firsts_;
  std::vector<Site> members_;  // of all scopes, end to end
  std::vector<std::size_t> starts_{0, 0};
  std::vector<double> cells_{1};
};

}  // namespace bmod::enumeration
