#include "runtime/script/lineage.hpp"

#include <algorithm>
#include <utility>

namespace bmod {
namespace {

struct PastStatement {
  const Statement* statement;
  Names reads, defines;
  bool observes_target = false;
};

// Latest first.
std::vector<PastStatement> statements_above(const DataMention& target) {
  std::vector<PastStatement> all;
  for (const Scope* scope = target.home; scope != nullptr; scope = scope->parent) {
    for (auto statement = scope->history.rbegin(); statement != scope->history.rend(); ++statement) {
      const bool observes = std::ranges::count(target.observations, *statement, &Observation::outermost) > 0;
      all.push_back({*statement, {}, defined_names(**statement), observes});
      add_mentions(**statement, all.back().reads);
    }
  }
  return all;
}

// Adds those names of each statement that `applies`, until no more come.
template <typename Applies>
void spread_names(Names& names, std::span<const PastStatement> all, Applies applies, Names PastStatement::*added) {
  for (std::size_t before = SIZE_MAX; std::exchange(before, names.size()) != names.size();) {
    for (const PastStatement& past : all) {
      if (applies(past)) names.insert((past.*added).begin(), (past.*added).end());
    }
  }
}

// What leads to the target, in order. The way back ends at a replaced name, and at an answer, which keeps its value.
std::vector<PastStatement> statements_leading_to(const DataMention& target, const Names& replaced) {
  std::vector<PastStatement> all = statements_above(target);
  Names needed;
  add_mentions(target.path, needed);
  const auto holds_an_answer = [&](Symbol name) {
    const Binding* binding = target.home->find(name);
    return binding && binding->provenance && binding->value.known();
  };
  const auto leads = [&](const PastStatement& past) {
    return past.observes_target || (intersect(past.defines, needed) && !intersect(past.defines, replaced) &&
                                    std::ranges::none_of(past.defines, holds_an_answer));
  };
  spread_names(needed, all, leads, &PastStatement::reads);
  for (const Symbol name : replaced) {
    if (!needed.contains(name))
      throw Error("`{}` does not depend on `{}`, so replacing it would change nothing", target.name, name.text());
  }
  std::erase_if(all, std::not_fn(leads));
  std::ranges::reverse(all);
  return all;
}

}  // namespace

std::vector<const Statement*> statements_to_replay(const DataMention& target, const Names& replaced,
                                                   bool replaces_rows) {
  const std::vector<PastStatement> leading = statements_leading_to(target, replaced);
  const bool is_data = !target.observations.empty();
  const Symbol root = root_name(target.path);
  Names changed = replaced;
  if (replaces_rows && is_data) changed.insert(root);
  const auto is_changed = [&](const PastStatement& past) {
    return past.observes_target || intersect(past.reads, changed) || intersect(past.defines, changed);
  };
  spread_names(changed, leading, is_changed, &PastStatement::defines);
  std::vector<const Statement*> statements;
  for (const PastStatement& past : leading) {
    const bool defines_the_data = is_data && past.defines.contains(root) && !past.observes_target;
    if (is_changed(past) && !defines_the_data) statements.push_back(past.statement);
  }
  return statements;
}

}  // namespace bmod
