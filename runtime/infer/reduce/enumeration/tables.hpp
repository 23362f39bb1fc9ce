// Turning an expression of discrete unknowns into tables: each element, at each value of the sites that it uses.
// A whole array is one node before and after, so a million rows cost no more nodes than one.
#pragma once

#include "lang/base/limits.hpp"
#include "runtime/infer/reduce/enumeration/sites.hpp"

namespace bmod::enumeration {

// A table for each element of an array. Elements may share cells.
struct Tables {
  Expr cells;
  std::vector<Scope> scopes;  // empty if no element uses a site, and then `cells` is the array itself
  Index offsets;

  std::size_t size() const { return scopes.empty() ? cells.size() : scopes.size(); }
  Scope scope(std::size_t i) const { return scopes.empty() ? no_sites : scopes[size() == 1 ? 0 : i]; }
  std::size_t offset(std::size_t i) const { return size() == 1 && i > 0 ? offset(0) : scopes.empty() ? i : offsets[i]; }
};

struct TableRules {
  double most_cells = limits::table_cells;
  std::size_t most_sites = 64;  // in one element's table
  // Gives a partial result that takes few values a site of its own, so that twenty dice need no table of 6^20 cells.
  bool with_auxiliaries = false;
};

class Tabulator {
 public:
  Tabulator(Sites& sites, TableRules rules) : sites_(sites), rules_(rules) {}

  std::vector<Tables> tabulate(std::span<const Expr> roots);

  // The same tables, one after another with no cell shared.
  Tables packed(const Tables& x);

  // Log densities that hold each auxiliary site to the partial result that it stands for.
  const std::vector<Tables>& ties() const { return ties_; }

 private:
  Tables tabulate_node(const Expr& node, std::vector<Tables> args);
  Tables layout(std::vector<Scope> scopes, bool known);
  void charge(double cells);
  Expr cells_like(const Tables& x, const Tables& shape) const;

  template <typename Build>
  Tables elementwise(std::vector<Tables> args, Build build);
  Tables mapped(Op op, Tables a, Tables b);
  Tables reduced(Op op, const Tables& x, std::size_t runs);
  std::vector<Tables> running(Op op, const Tables& x, std::size_t runs);
  Tables scattered(const Tables& x, const Index& targets, std::size_t size);
  Tables accumulated(const Tables& x, std::size_t runs);
  Tables multiplied(const Tables& left, const Tables& right, const Dimensions& d);
  Tables picked(const Tables& x, const Tables& positions);
  Tables case_by_case(const Expr& node, std::span<const Tables> args);
  Tables summarised(const Tables& x);

  Sites& sites_;
  TableRules rules_;
  std::vector<Tables> ties_;
  double work_ = 0, tied_cells_ = 0;
  std::unordered_map<Scope, double> open_work_;
};

}  // namespace bmod::enumeration
