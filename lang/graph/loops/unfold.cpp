#include "lang/graph/loops/unfold.hpp"

#include <algorithm>
#include <stdexcept>

#include "lang/graph/elements.hpp"
#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/math.hpp"

namespace bmod {
namespace {

constexpr std::uint32_t most_height = 24;

// A running sum or a scatter, with a node for each of its elements.
Expr sum_by_sum(const Expr& node, const Expr& terms) {
  std::vector<Expr> sums(node.size(), 0.0);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const std::size_t target = node->index ? (*node->index)[i] : i;
    const bool goes_on = !node->index && i % (node.size() / node->dimensions.rows) != 0;
    sums[target] = sums[target - goes_on] + element(terms, i);
  }
  return concat(std::move(sums));
}

Index read_from(const Expr& node, std::size_t k, const Index& elements) {
  std::optional<Index> taken = taken_from(node, k, elements);
  return taken ? std::move(*taken) : consecutive(node.arg(k).size());
}

}  // namespace

Unfolder::Unfolder(std::span<const Expr> roots, const Expr& unknown) : unknown_(unknown) {
  const UnknownSet set(unknown);
  const KeySet dependent = dependent_nodes(roots, set);
  for (const Expr& node : topological(roots, [&](const Expr& e) { return dependent.contains(e.key()); })) {
    const Scan* scan = as_scan(node);
    if (!dependent.contains(node.key()) || !(scan || node->kind == Kind::cumsum || node->kind == Kind::scatter_add))
      continue;
    std::vector<Expr> args;
    for (const Expr& arg : node->args) args.push_back(opened_(arg));
    opened_.set(node, scan ? scan->unrolled(args, scan->body().steps) : sum_by_sum(node, args[0]));
  }
  std::vector<Expr> open;
  for (const Expr& root : roots) open.push_back(opened_(root));
  dependent_ = dependent_nodes(open, set);
}

// Follows an element through the nodes that only move it.
Unfolder::Cell Unfolder::source_of(const Expr& node, std::uint32_t element) {
  for (const Expr* at = &node;;) {
    const Node& n = *at->get();
    if (n.kind == Kind::gather) {
      at = n.args.data();
      element = (*n.index)[element];
    } else if (n.kind == Kind::concat) {
      const auto start = std::ranges::upper_bound(*n.index, element) - 1;
      at = &n.args[start - n.index->begin()];
      element -= *start;
    } else if (at->is(Op::select) && n.args[0].known() && !is_missing(n.args[0].value(element))) {
      at = &n.args[n.args[0].value(element) != 0 ? 1 : 2];
      if (at->size() == 1) element = 0;
    } else {
      return {at, element};
    }
  }
}

void Unfolder::set_depth(std::uint32_t element, std::uint32_t depth) {
  depths_[Cell{&unknown_, element}.key()] = depth;
}

std::optional<std::uint32_t> Unfolder::depth_of(const Expr& e) {
  std::vector<Cell> pending;
  std::uint32_t deepest = 0;
  const auto read = [&](const Expr& node, const Index& elements) {
    for (const std::uint32_t element : elements) {
      const Cell cell = source_of(node, element);
      if (!depends(*cell.node)) continue;
      const auto found = depths_.find(cell.key());
      found == depths_.end() ? pending.push_back(cell) : void(deepest = std::max(deepest, found->second));
    }
  };
  for (read(e, consecutive(e.size())); !pending.empty();) {
    const auto [node, element] = pending.back();
    if ((*node)->kind == Kind::unknown) return std::nullopt;
    const std::size_t waiting = pending.size();
    deepest = 0;
    for (std::size_t k = 0; k < (*node)->args.size(); ++k) {
      if (depends(node->arg(k))) read(node->arg(k), read_from(*node, k, {element}));
    }
    if (pending.size() > waiting) continue;
    depths_[pending.back().key()] = deepest;
    pending.pop_back();
  }
  deepest = 0;
  read(e, consecutive(e.size()));
  return deepest;
}

void Unfolder::set_values(const Index& elements, const Expr& values) {
  for (std::uint32_t i = 0; i < elements.size(); ++i) built_[Cell{&unknown_, elements[i]}.key()] = {values, i, 0};
}

// Other arrays are taken apart too where that is cheap, or each step would seem to read all of them.
bool Unfolder::stays_whole(const Expr& node) const {
  const bool is_by_row = node->kind == Kind::map || node->kind == Kind::special || node->kind == Kind::reduce ||
                         node->kind == Kind::pick || (node->kind == Kind::matmul && !node->dimensions.transpose_left);
  return !depends(node) && (node.size() == 1 || !is_by_row);
}

// Adds a request for each node that has yet to build some of these elements.
void Unfolder::request(const Expr& node, const Index& elements, std::vector<Request>& pending) const {
  KeyMap<std::size_t> places;
  for (const std::uint32_t element : elements) {
    const Cell cell = source_of(node, element);
    if (stays_whole(*cell.node) || built_.contains(cell.key())) continue;
    const auto [place, is_new] = places.try_emplace(cell.node->key(), pending.size());
    if (is_new) pending.push_back({cell.node});
    pending[place->second].elements.push_back(cell.element);
  }
}

Expr Unfolder::collected(const Expr& node, const Index& elements, std::uint32_t& height) const {
  struct Share {
    Expr piece;
    Index offsets, targets;
  };
  std::vector<Share> shares;
  KeyMap<std::size_t> places;
  for (std::uint32_t i = 0; i < elements.size(); ++i) {
    const Cell cell = source_of(node, elements[i]);
    const Built from = stays_whole(*cell.node) ? Built{*cell.node, cell.element, 0} : built_.at(cell.key());
    const auto [place, is_new] = places.try_emplace(from.piece.key(), shares.size());
    if (is_new) shares.push_back({from.piece});
    shares[place->second].offsets.push_back(from.offset);
    shares[place->second].targets.push_back(i);
    height = std::max(height, from.height);
  }
  std::vector<Expr> pieces;
  Index order(elements.size());
  std::uint32_t next = 0;
  for (Share& share : shares) {
    pieces.push_back(gather(share.piece, std::move(share.offsets)));
    for (const std::uint32_t target : share.targets) order[target] = next++;
  }
  return gather(concat(std::move(pieces)), std::move(order));
}

Expr Unfolder::unfolded(const Expr& e) {
  if (e.known()) return e;
  std::vector<Request> pending;
  for (request(e, consecutive(e.size()), pending); !pending.empty();) {
    const Expr& node = *pending.back().node;
    Index wanted = pending.back().elements;
    std::ranges::sort(wanted);
    wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
    std::erase_if(wanted, [&](std::uint32_t element) { return built_.contains(Cell{&node, element}.key()); });
    if (wanted.empty()) {
      pending.pop_back();
      continue;
    }
    if (node->kind == Kind::unknown) throw std::logic_error("an element is read before it has a value");
    const std::size_t waiting = pending.size();
    std::vector<std::optional<Index>> reads;  // nothing for an argument that is used as it is
    for (std::size_t k = 0; k < node->args.size(); ++k) {
      reads.push_back(depends(node.arg(k)) ? read_from(node, k, wanted) : taken_from(node, k, wanted));
      if (reads[k]) request(node.arg(k), *reads[k], pending);
    }
    if (pending.size() > waiting) continue;
    pending.pop_back();

    std::uint32_t height = 0;
    std::vector<Expr> args = node->args;
    for (std::size_t k = 0; k < args.size(); ++k) {
      if (reads[k]) args[k] = collected(node.arg(k), *reads[k], height);
    }
    Expr piece = with_elements(node, wanted, std::move(args));
    height = piece.known() ? 0 : height + 1;
    if (stand_in && height > most_height) piece = stand_in(piece), height = 0;
    for (std::uint32_t i = 0; i < wanted.size(); ++i) built_[Cell{&node, wanted[i]}.key()] = {piece, i, height};
  }
  std::uint32_t height = 0;
  return collected(e, consecutive(e.size()), height);
}

}  // namespace bmod
