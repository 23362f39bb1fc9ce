// A part while its unknowns are being integrated out: which factors of the density are left, and what each mentions.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod::conjugate {

// One factor of the joint density. An unknown's prior is an observation whose value is the unknown.
struct Use {
  Term term;
  Expr weight = 1.0;                 // a power for each member: 0 where a branch is not taken
  std::optional<std::size_t> owner;  // the unknown whose prior this is, or is a piece of
  bool is_marginal = false;          // the factor that an unknown left behind

  bool is_observation() const { return term.kind == Term::Kind::observation; }
  Expr log_density() const;  // summed
};

// Nothing if a step went through, and otherwise why it did not.
using Outcome = std::optional<Refusal>;

class Ledger {
 public:
  // With `may_join_priors`, an unknown may go though another that stays has it in its prior.
  Ledger(const Part& part, std::span<const Expr> only, bool may_join_priors);

  std::size_t unknown_count() const { return part_.unknowns.size(); }
  const Unknown& unknown(std::size_t k) const { return part_.unknowns[k]; }
  bool is_left(std::size_t k) const { return !states_[k].removed; }
  bool is_open(std::size_t k) const { return is_left(k) && states_[k].wanted && uses_[k].live; }

  // Use k is the prior of unknown k.
  const Use& use(std::size_t id) const { return uses_[id].use; }
  const std::vector<std::size_t>& mentioned_by(std::size_t id) const { return uses_[id].mentioned; }
  std::vector<std::size_t> mentioned_in(std::span<const Expr> expressions) const {
    return model_.positions_in(expressions);
  }
  std::vector<std::size_t> uses_of(std::size_t k) const;  // those that are left, but for its own prior
  bool is_alone(std::size_t k) const;                     // its prior and its uses mention no other unknown
  std::string names_in(std::span<const Expr> expressions) const;
  std::string names_of(std::span<const std::size_t> unknowns) const;

  // Whether unknown k may be integrated out of a use, as far as the use's owner is concerned.
  Outcome check_owner(std::size_t k, std::size_t id);
  bool was_held_by_a_prior() const { return held_by_a_prior_; }

  void retire(std::span<const std::size_t> ids);
  void add(Use use);
  void add_marginal(const Expr& log_likelihood, const Unknown& removed);
  void settle(std::size_t k, const Dist& conditional);
  void define(std::size_t k, const Expr& value);
  void add_noise(const Unknown& noise) { removed_.conditionals.push_back(noise); }
  void refuse(std::size_t k, Refusal refusal) { states_[k].refusal = std::move(refusal); }
  void explain(std::function<std::vector<std::string>()> lines) { removed_.working.push_back(std::move(lines)); }

  Reduction finish() &&;

 private:
  struct Entry {
    Use use;
    std::vector<std::size_t> mentioned;
    bool live = true;
  };
  struct State {
    std::vector<std::size_t> uses;
    bool wanted = true, removed = false;
    Outcome refusal;
  };
  Part rest() const;

  const Part& part_;
  bool may_join_priors_, held_by_a_prior_ = false;
  Model model_;
  std::vector<Entry> uses_;
  std::vector<State> states_;
  Reduction removed_;
};

// "`rate` is shifted in the rate of `y`", from the middle words.
Refusal refusal_at(const Unknown& unknown, std::string_view fault, const Use& use);
Refusal refusal_in_formula(const Unknown& unknown, const Use& use);  // for a use that is no observation

}  // namespace bmod::conjugate
