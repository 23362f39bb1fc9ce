// Long arrays as known numbers times a few unknown ones, so that sums over rows can be taken once for all.
#pragma once

#include <unordered_map>

#include "lang/graph/key_table.hpp"

namespace bmod::latent {

struct Monomial {
  double multiplier = 0;
  std::uint32_t atom = 0;  // atom 0 is the number 1
};

// Elements that are built alike get one atom, wherever they are.
class Atoms {
 public:
  // Of e's size. An element that it cannot see into is an atom by itself.
  const std::vector<Monomial>& read(const Expr& e);

  std::uint32_t product(std::uint32_t a, std::uint32_t b);
  Expr values(const Index& atoms) const;

 private:
  // An element of a node over its multiplier, or else the product of two atoms.
  struct Origin {
    Expr node;
    std::uint32_t element = 0;
    double multiplier = 1;
    std::uint32_t left = 0, right = 0;
  };

  std::uint32_t atom_for(Key key, const Origin& origin);
  Monomial added(Monomial a, Monomial b, const Expr& node, std::uint32_t i);
  Monomial mapped(const Expr& node, std::span<const Monomial> args, std::uint32_t i);
  std::vector<Monomial> read_node(const Expr& node);

  std::vector<Origin> origins_{{1.0}};
  KeyMap<std::uint32_t> by_key_;
  std::unordered_map<Key, std::vector<Monomial>> arrays_;
};

}  // namespace bmod::latent
