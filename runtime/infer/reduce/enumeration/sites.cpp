#include "runtime/infer/reduce/enumeration/sites.hpp"

#include <algorithm>

namespace bmod::enumeration {

void Sites::add(const Expr& unknown, const Expr& domain) {
  unknowns_.insert(unknown);
  firsts_.emplace(unknown.key(), count());
  for (std::size_t i = 0; i < unknown.size(); ++i) add_auxiliary(domain);
}

Site Sites::add_auxiliary(const Expr& domain) {
  const auto site = static_cast<Site>(count());
  domains_.push_back(domain);
  singles_.push_back(scope_of({&site, 1}));
  return site;
}

Scope Sites::scope_of(std::span<const Site> sorted) {
  if (sorted.empty()) return no_sites;
  if (sorted.size() == 1 && sorted[0] < singles_.size()) return only(sorted[0]);
  const auto last = static_cast<Scope>(cells_.size() - 1);
  if (std::ranges::equal(in(last), sorted)) return last;  // neighbouring rows often have the same sites
  double cells = 1;
  for (const Site site : sorted) cells *= static_cast<double>(size(site));
  members_.insert(members_.end(), sorted.begin(), sorted.end());
  starts_.push_back(members_.size());
  cells_.push_back(cells);
  return last + 1;
}

std::span<const Site> Sites::in(Scope scope) const {
  return std::span(members_).subspan(starts_[scope], starts_[scope + 1] - starts_[scope]);
}

Scope Sites::united(Scope a, Scope b) {
  if (a == b || b == no_sites || std::ranges::includes(in(a), in(b))) return a;
  if (std::ranges::includes(in(b), in(a))) return b;
  std::vector<Site> all;
  std::ranges::set_union(in(a), in(b), std::back_inserter(all));
  return scope_of(all);
}

Scope Sites::united(std::span<const Scope> scopes) {
  if (scopes.empty()) return no_sites;
  if (std::ranges::all_of(scopes, [&](Scope scope) { return scope == scopes[0]; })) return scopes[0];
  std::vector<Site> all;
  for (const Scope scope : scopes) std::ranges::copy(in(scope), std::back_inserter(all));
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return scope_of(all);
}

void Sites::spread(Scope from, std::size_t offset, std::span<const Site> to, Index& positions) const {
  const std::span<const Site> held = in(from);
  const std::size_t first = positions.size();
  positions.push_back(offset);
  // Each site, from the fastest, repeats the block so far once for each of its further values.
  for (auto site = to.rbegin(); site != to.rend(); ++site) {
    std::size_t stride = 0;
    if (const auto found = std::ranges::find(held, *site); found != held.end()) {
      stride = 1;
      for (auto faster = found + 1; faster != held.end(); ++faster) stride *= size(*faster);
    }
    const std::size_t block = positions.size() - first;
    positions.resize(first + block * size(*site));
    for (std::size_t k = first + block; k < positions.size(); ++k) positions[k] = positions[k - block] + stride;
  }
}

std::size_t Sites::project(Scope from, Scope to, std::size_t cell) const {
  const std::span<const Site> held = in(from), all = in(to);
  std::size_t position = 0, stride = 1;
  auto next = held.rbegin();
  for (auto site = all.rbegin(); next != held.rend(); ++site) {
    if (*site == *next) {
      position += cell % size(*site) * stride;
      stride *= size(*next++);
    }
    cell /= size(*site);
  }
  return position;
}

}  // namespace bmod::enumeration
