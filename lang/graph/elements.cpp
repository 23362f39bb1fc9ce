#include "lang/graph/elements.hpp"

#include <algorithm>
#include <numeric>

#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/math.hpp"

namespace bmod {
namespace {

constexpr std::uint32_t absent = ~std::uint32_t{0};

Index distinct(Index index) {
  if (!std::is_sorted(index.begin(), index.end())) {
    // Where they are thick on the ground, marking beats sorting.
    if (const std::size_t range = std::ranges::max(index) + std::size_t{1}; range < 8 * index.size()) {
      std::vector<char> is_there(range);
      for (const std::uint32_t position : index) is_there[position] = 1;
      index.clear();
      for (std::uint32_t position = 0; position < range; ++position) {
        if (is_there[position] != 0) index.push_back(position);
      }
      return index;
    }
    std::sort(index.begin(), index.end());
  }
  index.erase(std::unique(index.begin(), index.end()), index.end());
  return index;
}

std::uint32_t rank_in(const Index& sorted, std::uint32_t position) {
  if (position < sorted.size() && sorted[position] == position) return position;
  const auto found = std::lower_bound(sorted.begin(), sorted.end(), position);
  return found != sorted.end() && *found == position ? found - sorted.begin() : absent;
}

Index whole_rows(const Index& rows, std::size_t width) {
  Index index;
  index.reserve(rows.size() * width);
  for (const std::size_t row : rows) {
    for (std::size_t j = 0; j < width; ++j) index.push_back(row * width + j);
  }
  return index;
}

Index rows_of(Index positions, std::size_t width) {
  for (std::uint32_t& position : positions) position /= width;
  return distinct(std::move(positions));
}

std::size_t steps_to_reach(const Scan& scan, const Index& wanted) {
  if (scan.body().backward) return scan.body().steps;
  std::size_t steps = 0;
  for (const std::size_t position : wanted) {
    const std::size_t state = scan.body().tracks[scan.track_at(position)][0];
    if (position > scan.start(state)) steps = std::max(steps, (position - scan.start(state)) / scan.width(state));
  }
  return steps;
}

Expr narrowed_scatter(const Expr& node, const Expr& terms, const Index& wanted) {
  Index targets;
  for (const std::uint32_t target : *node->index) {
    if (const std::uint32_t rank = rank_in(wanted, target); rank != absent) targets.push_back(rank);
  }
  return scatter_add(terms, std::move(targets), wanted.size());
}

// It stops at the last step that is wanted. Only unrolling can tell the elements of a state apart.
Expr narrowed_scan(const Scan& scan, std::vector<Expr> args, Index wanted) {
  const std::size_t steps = steps_to_reach(scan, wanted);
  const std::vector<Index>& tracks = scan.body().tracks;
  std::vector<KeySet> columns(tracks.size());
  for (std::uint32_t& position : wanted) {
    const std::size_t track = scan.track_at(position);
    columns[track].insert(position % scan.width(tracks[track][0]));
    position = scan.with_fewer_steps(position, steps);
  }
  const bool leaves_elements = std::ranges::any_of(consecutive(tracks.size()), [&](std::size_t track) {
    return !columns[track].empty() && columns[track].size() < scan.width(tracks[track][0]);
  });
  if (steps <= (leaves_elements ? 1000 : 32)) return narrow(scan.unrolled(args, steps), wanted);
  return gather(scan.on(std::move(args), steps), std::move(wanted));
}

Expr narrowed_product(Dimensions dimensions, std::span<const Expr> args, Index wanted) {
  const std::size_t width = dimensions.columns;
  const Index rows = rows_of(wanted, width);
  dimensions.rows = rows.size();
  for (std::uint32_t& position : wanted) position = rank_in(rows, position / width) * width + position % width;
  return gather(matmul(args[0], args[1], dimensions), std::move(wanted));
}

// The nodes under the roots, and the sorted elements of each that are needed.
struct Needs {
  Needs(std::span<const Expr> roots, std::span<const Index> wanted) : order(topological(roots)) {
    for (std::size_t r = 0; r < roots.size(); ++r) add(roots[r], wanted[r]);
    for (auto node = order.rbegin(); node != order.rend(); ++node) {
      const Index& mine = of[node->key()] = distinct(std::move(of[node->key()]));
      for (std::size_t k = 0; k < (*node)->args.size() && !mine.empty(); ++k) {
        if (node->arg(k).known()) continue;
        const std::optional<Index> taken = taken_from(*node, k, mine);
        add(node->arg(k), taken ? *taken : consecutive(node->arg(k).size()));
      }
    }
  }

  void add(const Expr& node, const Index& elements) {
    Index& needed = of[node.key()];
    needed.insert(needed.end(), elements.begin(), elements.end());
  }

  std::vector<Expr> order;
  std::unordered_map<Key, Index> of;
};

// Builds, for each node, a node that holds only its needed elements.
class Narrower {
 public:
  Narrower(const Expr& root, const Index& index) : needs_({&root, 1}, {&index, 1}) {
    for (const Expr& node : needs_.order) {
      const Index& wanted = needs_.of[node.key()];
      if (!node->args.empty() && !wanted.empty()) narrowed_[node.key()] = narrowed(node, wanted);
    }
  }

  Expr elements(const Expr& node, Index index) {
    if (node->args.empty() || index.empty()) return gather(node, std::move(index));
    const Index& held = needs_.of[node.key()];
    for (std::uint32_t& position : index) position = rank_in(held, position);
    return gather(narrowed_.at(node.key()), std::move(index));
  }

 private:
  Expr narrowed(const Expr& node, const Index& wanted) {
    std::vector<Expr> args;
    for (std::size_t k = 0; k < node->args.size(); ++k) {
      std::optional<Index> taken = taken_from(node, k, wanted);
      args.push_back(elements(node.arg(k), taken ? std::move(*taken) : consecutive(node.arg(k).size())));
    }
    return with_elements(node, wanted, std::move(args));
  }

  Needs needs_;
  std::unordered_map<Key, Expr> narrowed_;
};

}  // namespace

std::optional<Index> taken_from(const Expr& node, std::size_t k, const Index& wanted) {
  const Expr& arg = node.arg(k);
  Index taken;
  switch (node->kind) {
    case Kind::map:
    case Kind::special: return arg.size() == 1 ? Index{0} : wanted;
    case Kind::gather:
      for (const std::uint32_t i : wanted) taken.push_back((*node->index)[i]);
      return taken;
    case Kind::scatter_add:
      for (std::uint32_t i = 0; i < arg.size(); ++i) {
        if (rank_in(wanted, (*node->index)[i]) != absent) taken.push_back(i);
      }
      return taken;
    case Kind::reduce: return whole_rows(wanted, arg.size() / node.size());
    case Kind::concat: {
      const std::uint32_t start = (*node->index)[k];
      auto i = std::lower_bound(wanted.begin(), wanted.end(), start);
      for (; i != wanted.end() && *i < start + arg.size(); ++i) taken.push_back(*i - start);
      return taken;
    }
    case Kind::pick: return k == 1 ? std::optional(wanted) : std::nullopt;
    case Kind::matmul:
      if (k == 1 || node->dimensions.transpose_left) return std::nullopt;
      return whole_rows(rows_of(wanted, node->dimensions.columns), node->dimensions.inner);
    case Kind::custom: {
      const Scan* scan = as_scan(node);
      if (scan == nullptr || !scan->is_input(k)) return std::nullopt;
      return consecutive(steps_to_reach(*scan, wanted) * scan->width(k));
    }
    default: return std::nullopt;
  }
}

Expr with_elements(const Expr& node, const Index& wanted, std::vector<Expr> args) {
  if (const Scan* scan = as_scan(node)) return narrowed_scan(*scan, std::move(args), wanted);
  switch (node->kind) {
    case Kind::map:
    case Kind::special: return broadcast(rebuild(node, std::move(args)), wanted.size());
    case Kind::gather: return args[0];
    case Kind::concat:
    case Kind::pick: return rebuild(node, std::move(args));
    case Kind::reduce: return reduce(node->op, args[0], wanted.size());
    case Kind::scatter_add: return narrowed_scatter(node, args[0], wanted);
    case Kind::matmul:
      if (!node->dimensions.transpose_left) return narrowed_product(node->dimensions, args, wanted);
      [[fallthrough]];
    default: return gather(rebuild(node, std::move(args)), wanted);
  }
}

Expr narrow(const Expr& e, const Index& index) { return Narrower(e, index).elements(e, index); }

Index elements_used(std::span<const Expr> roots, const Expr& unknown) {
  std::vector<Index> everything;
  for (const Expr& root : roots) everything.push_back(consecutive(root.size()));
  return Needs(roots, everything).of[unknown.key()];
}

}  // namespace bmod
