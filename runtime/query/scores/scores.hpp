// How well a model predicts its data: the evidence, and the leave-one-out score.
#pragma once

#include "runtime/infer/reduce/atoms.hpp"
#include "runtime/query/posterior/posterior.hpp"

namespace bmod {

// The terms of a scope, or only the observations of the data of this name.
struct TermChoice {
  ScopeId scope = script_scope;
  std::string name;

  bool takes(const Term& term) const { return term.scope == scope && (name.empty() || term.name == name); }
};

std::vector<Part> parts_with(const Model& model, const TermChoice& choice, Knowledge knowledge = Knowledge::posterior);

// The log of a part's total mass, with its error.
Expr log_mass(Inference& inference, const Part& part);

// An unknown whose prior has no evidence.
std::optional<Unknown> unnormalised_unknown(const Model& model, ScopeId scope);

// With a name: of those data, given the scope's other observations.
Expr log_evidence(Inference& inference, const TermChoice& choice);

Densities densities_of(const Model& model, const TermChoice& choice);

struct LeaveOneOut {
  Expr scores;  // the log predictive density of each observation, given the others
  Expr fitted;  // the same, given all
  double max_k = 0;
};
LeaveOneOut leave_one_out(Inference& inference, const TermChoice& choice);

// How many observations there are. An error if there are none, or if they have weights that are no counts.
std::size_t count_to_leave_out(const Model& model, const TermChoice& choice);
// Each observation, in the order of the script, is in one of `count` sets. These give the joint log predictive density
// of each set, and that of each observation, given the other sets.
Expr scores_of_groups(Inference& inference, const TermChoice& choice, const Index& group_of, std::size_t count);
Expr scores_by_folds(Inference& inference, const TermChoice& choice, const Index& fold_of, std::size_t count);

}  // namespace bmod
