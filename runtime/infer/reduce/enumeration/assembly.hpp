// Adding cells from many arrays into one, with a node for each array rather than for each cell.
#pragma once

#include <unordered_map>

#include "lang/graph/math.hpp"

namespace bmod::enumeration {

class Assembly {
 public:
  struct Route {
    Expr source;
    Index from, to;  // source[from[i]] is added to result[to[i]]
  };

  // The route that is known by `name`, which is made on first use.
  Route& route(Key name, const Expr& source) {
    const auto [found, is_new] = positions_.emplace(name, routes_.size());
    if (is_new) routes_.push_back({source});
    return routes_[found->second];
  }

  void add(const Expr& source, std::size_t from, std::size_t to) {
    Route& found = route(source.key(), source);
    found.from.push_back(from);
    found.to.push_back(to);
  }

  Expr sum(std::size_t size) const {
    Expr total = 0.0;
    std::vector<Expr> scattered;
    Index targets;
    for (const Route& route : routes_) {
      const Expr cells = gather(route.source, route.from);
      if (route.to.size() == size && route.to == consecutive(size)) {
        total = total + cells;
      } else {
        scattered.push_back(cells);
        targets.insert(targets.end(), route.to.begin(), route.to.end());
      }
    }
    if (!targets.empty()) total = total + scatter_add(concat(std::move(scattered)), std::move(targets), size);
    return broadcast(total, size);
  }

 private:
  std::vector<Route> routes_;
  std::unordered_map<Key, std::size_t> positions_;
};

}  // namespace bmod::enumeration
