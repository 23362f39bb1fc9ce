#include "runtime/infer/sample/latent/structure/monomials.hpp"

#include <algorithm>
#include <map>

#include "lang/base/interrupt.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"

namespace bmod::latent {
namespace {

bool can_see_into(const Expr& node) {
  constexpr std::array kinds{Kind::gather, Kind::concat, Kind::scatter_add, Kind::map};
  return node->kind == Kind::gather || (node.size() > 1 && std::ranges::count(kinds, node->kind) > 0);
}

Key key_of_pair(Op op, Key a, Key b) { return combine(combine(static_cast<Key>(op), a), b); }

}  // namespace

std::uint32_t Atoms::atom_for(Key key, const Origin& origin) {
  const auto [place, is_new] = by_key_.try_emplace(key, origins_.size());
  if (is_new) origins_.push_back(origin);
  return place->second;
}

std::uint32_t Atoms::product(std::uint32_t a, std::uint32_t b) {
  if (a == 0 || b == 0) return a + b;
  return atom_for(key_of_pair(Op::multiply, std::min(a, b), std::max(a, b)), {.left = a, .right = b});
}

Monomial Atoms::added(Monomial a, Monomial b, const Expr& node, std::uint32_t i) {
  if (a.multiplier == 0) return b;
  if (b.multiplier == 0) return a;
  if (a.atom == b.atom) return {a.multiplier + b.multiplier, a.atom};
  const Key key = combine(key_of_pair(Op::add, a.atom, b.atom), std::bit_cast<Key>(b.multiplier / a.multiplier));
  return {a.multiplier, atom_for(key, {node, i, a.multiplier})};
}

Monomial Atoms::mapped(const Expr& node, std::span<const Monomial> args, std::uint32_t i) {
  const Monomial a = args[0], b = args[1];
  if (a.atom == 0 && b.atom == 0 && args[2].atom == 0)
    return {apply(node->op, a.multiplier, b.multiplier, args[2].multiplier)};
  if (node.is(Op::select) && a.atom == 0) return a.multiplier != 0 ? b : args[2];
  switch (node->op) {
    case Op::negate: return {-a.multiplier, a.atom};
    case Op::add: return added(a, b, node, i);
    case Op::subtract: return added(a, {-b.multiplier, b.atom}, node, i);
    case Op::square: return {a.multiplier * a.multiplier, product(a.atom, a.atom)};
    case Op::multiply:
    case Op::times_or_zero: return {a.multiplier * b.multiplier, product(a.atom, b.atom)};
    case Op::divide: {
      const double ratio = a.multiplier / b.multiplier;
      if (ratio == 0 || b.atom == 0) return {ratio, a.atom};
      return {ratio, atom_for(key_of_pair(Op::divide, a.atom, b.atom), {node, i, ratio})};
    }
    default: break;
  }
  auto key = static_cast<Key>(node->op);
  for (const Monomial& arg : args) key = combine(combine(key, arg.atom), std::bit_cast<Key>(arg.multiplier));
  return {1, atom_for(key, {node, i})};
}

std::vector<Monomial> Atoms::read_node(const Expr& node) {
  const auto size = static_cast<std::uint32_t>(node.size());
  std::vector<Monomial> own(size);
  if (!can_see_into(node)) {
    for (std::uint32_t i = 0; i < size; ++i)
      own[i] = node.known() ? Monomial{node.value(i)} : Monomial{1, atom_for(combine(node.key(), i), {node, i})};
    return own;
  }
  std::vector<std::span<const Monomial>> args;
  for (const Expr& arg : node->args) args.emplace_back(arrays_.at(arg.key()));
  if (node->kind == Kind::gather) {
    for (std::size_t i = 0; i < size; ++i) own[i] = args[0][(*node->index)[i]];
  } else if (node->kind == Kind::concat) {
    for (std::size_t k = 0; k < args.size(); ++k) std::ranges::copy(args[k], own.begin() + (*node->index)[k]);
  } else if (node->kind == Kind::scatter_add) {
    // A sum of unlike terms is one atom, since its partial sums are nowhere on the graph.
    for (std::size_t k = 0; k < args[0].size(); ++k) {
      const std::uint32_t i = (*node->index)[k];
      const Monomial term = args[0][k];
      if (term.multiplier == 0) continue;
      own[i] = own[i].multiplier == 0 || own[i].atom == term.atom
                   ? Monomial{own[i].multiplier + term.multiplier, term.atom}
                   : Monomial{1, atom_for(combine(node.key(), i), {node, i})};
    }
  } else {
    std::array<Monomial, 3> at{};
    for (std::uint32_t i = 0; i < size; ++i) {
      for (std::size_t k = 0; k < args.size(); ++k) at[k] = args[k][args[k].size() == 1 ? 0 : i];
      own[i] = mapped(node, at, i);
      if (own[i].multiplier == 0) own[i].atom = 0;
    }
  }
  return own;
}

const std::vector<Monomial>& Atoms::read(const Expr& e) {
  const auto opens = [&](const Expr& node) { return can_see_into(node) && !arrays_.contains(node.key()); };
  for (const Expr& node : topological({&e, 1}, opens)) {
    poll_interrupt();
    if (!arrays_.contains(node.key())) arrays_.emplace(node.key(), read_node(node));
  }
  return arrays_.at(e.key());
}

// Atoms from one node are taken from it together, and so are all the products.
Expr Atoms::values(const Index& atoms) const {
  std::map<Key, Index> by_node;
  Index places(atoms.size()), left, right;
  for (std::uint32_t k = 0; k < atoms.size(); ++k) {
    const Origin& origin = origins_[atoms[k]];
    if (origin.node) {
      by_node[origin.node.key()].push_back(k);
      continue;
    }
    places[k] = left.size();
    left.push_back(origin.left);
    right.push_back(origin.right);
  }
  std::vector<Expr> pieces;
  if (!left.empty()) {
    Index factors = left;
    factors.insert(factors.end(), right.begin(), right.end());
    std::ranges::sort(factors);
    factors.erase(std::ranges::unique(factors).begin(), factors.end());
    for (Index* side : {&left, &right}) {
      for (std::uint32_t& atom : *side) atom = std::ranges::lower_bound(factors, atom) - factors.begin();
    }
    const Expr all = values(factors);
    pieces.push_back(gather(all, left) * gather(all, right));
  }
  std::uint32_t next = left.size();
  for (const auto& [key, members] : by_node) {
    Index elements;
    std::vector<double> multipliers;
    for (const std::uint32_t k : members) {
      elements.push_back(origins_[atoms[k]].element);
      multipliers.push_back(origins_[atoms[k]].multiplier);
      places[k] = next++;
    }
    pieces.push_back(narrow(origins_[atoms[members[0]]].node, elements) / Expr(std::move(multipliers)));
  }
  return gather(concat(std::move(pieces)), std::move(places));
}

}  // namespace bmod::latent
