#include "runtime/model/model.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"
#include "stdlib/distributions/log_space.hpp"

namespace bmod {

Expr Term::log_density() const {
  if (kind == Kind::observation) return dist.log_density(value);
  return kind == Kind::event ? select(value, 0.0, -infinity) : with_logs_opened(value);
}

std::vector<Expr> Term::expressions() const {
  std::vector<Expr> all = kind == Kind::observation ? dist.expressions() : std::vector<Expr>();
  all.push_back(value);
  return all;
}

Term Term::rewritten(const std::function<Expr(const Expr&)>& rewrite) const {
  Term result = *this;
  result.value = rewrite(value);
  if (kind == Kind::observation) result.dist = dist.rewritten(rewrite);
  return result;
}

Key Term::key() const {
  return combine(combine(static_cast<Key>(kind), value.key()), kind == Kind::observation ? dist.key() : 0);
}

void Model::add(Unknown unknown) {
  const std::size_t position = unknowns_.size();
  Links links{.parents = positions_in(unknown.prior.expressions())};
  for (const std::size_t parent : links.parents) links_[parent].children.push_back(position);
  positions_.emplace(unknown.node.key(), position);
  links_.push_back(std::move(links));
  unknowns_.push_back(std::move(unknown));
}

void Model::add(Term term) {
  term_unknowns_.push_back(positions_in(term.expressions()));
  for (const std::size_t unknown : term_unknowns_.back()) links_[unknown].terms.push_back(terms_.size());
  terms_.push_back(std::move(term));
}

std::optional<std::size_t> Model::position_of(const Expr& node) const {
  const auto found = positions_.find(node.key());
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

bool Model::is_new(const Expr& node) const { return !node.known() && !mentions_.contains(node.key()); }

std::vector<Expr> Model::down_to_remembered(std::span<const Expr> expressions) const {
  return topological(expressions, [this](const Expr& node) { return is_new(node); });
}

std::vector<std::size_t> Model::positions_in(std::span<const Expr> expressions) const {
  // A recurrence makes each statement's graph hold all the earlier ones, so short lists of unknowns are remembered.
  constexpr std::size_t most_remembered = 64;
  std::vector<std::size_t> positions;
  const auto collect = [&](const Expr& node, std::vector<std::size_t>& into) {
    const auto found = mentions_.find(node.key());
    if (found != mentions_.end()) into.insert(into.end(), found->second.begin(), found->second.end());
    return found != mentions_.end() || node.known();
  };
  const auto tidy = [](std::vector<std::size_t>& list) {
    std::sort(list.begin(), list.end());
    list.erase(std::unique(list.begin(), list.end()), list.end());
  };
  for (const Expr& node : down_to_remembered(expressions)) {
    if (is_new(node)) {
      std::vector<std::size_t> below;
      bool complete = true;
      if (node->kind == Kind::unknown) {
        const auto position = position_of(node);
        complete = position.has_value();
        if (position) below.push_back(*position);
      }
      for (const Expr& arg : node->args) complete = complete && collect(arg, below);
      tidy(below);
      if (complete && below.size() <= most_remembered) mentions_.emplace(node.key(), std::move(below));
    }
    collect(node, positions);
  }
  tidy(positions);
  return positions;
}

std::vector<Expr> Model::placeholders_in(std::span<const Expr> expressions) const {
  // A node that positions_in has remembered holds none.
  std::vector<Expr> nodes = down_to_remembered(expressions);
  std::erase_if(nodes, [&](const Expr& node) { return node->kind != Kind::unknown || position_of(node); });
  return nodes;
}

}  // namespace bmod
