#include "runtime/plan/selection.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

namespace bmod {
namespace {

using Positions = std::vector<std::size_t>;
using PositionSet = std::unordered_set<std::size_t>;

// The starts and all that `neighbours` reaches from them, sorted, leaving out what `seen` already holds.
template <typename Neighbours>
Positions reach(const Positions& starts, PositionSet& seen, Neighbours neighbours) {
  Positions found;
  const auto visit = [&](std::size_t position) {
    if (seen.insert(position).second) found.push_back(position);
  };
  for (const std::size_t start : starts) visit(start);
  for (std::size_t next = 0; next < found.size(); ++next) neighbours(found[next], visit);
  std::sort(found.begin(), found.end());
  return found;
}

class Selector {
 public:
  Selector(const Model& model, Knowledge knowledge) : model_(model), knowledge_(knowledge) {}

  Selection select(const Positions& roots, bool keeping_leaves) {
    PositionSet seen;
    const Positions ancestry = reach(roots, seen, [&](std::size_t u, const auto& visit) {
      for (const std::size_t parent : model_.links(u).parents) visit(parent);
    });
    find_anchored(ancestry);
    if (keeping_leaves) anchored_.insert(ancestry.begin(), ancestry.end());

    Selection selection;
    PositionSet placed;
    for (const std::size_t u : ancestry) {
      if (!anchored_.contains(u)) {
        selection.leaves.push_back(unknown_at(u));
      } else if (!placed.contains(u)) {
        selection.parts.push_back(part_around(u, placed));
      }
    }
    return selection;
  }

 private:
  Unknown unknown_at(std::size_t position) const {
    Unknown unknown = model_.unknowns()[position];
    if (knowledge_ != Knowledge::prior || !unknown.before_data) return unknown;
    if (!unknown.before_data->family) {
      throw Error("the gaps of `{}` are defined by the values beside them, so they have no prior", unknown.name)
          .hint("ask about predict({}), which draws all of it afresh", unknown.name);
    }
    unknown.prior = *unknown.before_data;
    return unknown;
  }

  bool counts(std::size_t position) const {
    const Term& term = model_.terms()[position];
    return term.value.size() > 0 && (knowledge_ == Knowledge::posterior || term.kind == Term::Kind::prior_factor);
  }

  // Visits what shares a prior or a term with u. Each term is opened once.
  template <typename Visit>
  void visit_linked(std::size_t u, std::set<std::size_t>& opened, const Visit& visit) const {
    const Model::Links& links = model_.links(u);
    for (const std::size_t parent : links.parents) visit(parent);
    for (const std::size_t child : links.children) visit(child);
    for (const std::size_t term : links.terms) {
      if (!counts(term) || !opened.insert(term).second) continue;
      for (const std::size_t other : model_.unknowns_of_term(term)) visit(other);
    }
  }

  // An unknown is anchored if it, or anything below it, has a term or a prior that is not normalised.
  void find_anchored(const Positions& starts) {
    PositionSet seen;
    std::set<std::size_t> opened;
    const Positions linked =
        reach(starts, seen, [&](std::size_t u, const auto& visit) { visit_linked(u, opened, visit); });
    for (auto u = linked.rbegin(); u != linked.rend(); ++u) {
      const Model::Links& links = model_.links(*u);
      if (std::ranges::any_of(links.terms, [&](std::size_t term) { return counts(term); }) ||
          std::ranges::any_of(links.children, [&](std::size_t c) { return anchored_.contains(c); }) ||
          !model_.unknowns()[*u].prior.is_normalised()) {
        anchored_.insert(*u);
      }
    }
  }

  Part part_around(std::size_t start, PositionSet& placed) const {
    std::set<std::size_t> terms;
    const Positions members = reach({start}, placed, [&](std::size_t u, const auto& visit) {
      visit_linked(u, terms, [&](std::size_t other) {
        if (anchored_.contains(other)) visit(other);
      });
    });
    Part part;
    for (const std::size_t u : members) part.unknowns.push_back(unknown_at(u));
    for (const std::size_t term : terms) part.terms.push_back(model_.terms()[term]);
    return part;
  }

  const Model& model_;
  Knowledge knowledge_;
  PositionSet anchored_;
};

}  // namespace

Selection select(const Model& model, std::span<const Expr> roots, Knowledge knowledge, bool keeping_leaves) {
  const Positions mentioned = model.positions_in(roots);  // first, since what it remembers shortens the next walk
  if (!model.placeholders_in(roots).empty()) {
    throw Error(
        "this question is about an argument of a function given to `LogDensity` or `ode`, which has no posterior")
        .hint("use the argument itself, and ask only about unknowns declared with `~`");
  }
  return Selector(model, knowledge).select(mentioned, keeping_leaves);
}

}  // namespace bmod
