// The distribution of an expression of unknowns, as a value: what `posterior(e)` and `prior(e)` give.
#pragma once

#include "runtime/query/posterior/posterior.hpp"
#include "stdlib/distributions/distribution.hpp"

namespace bmod {

class Belief : public Object {
 public:
  Belief(Posterior posterior, Array quantity) : posterior(std::move(posterior)), quantity(std::move(quantity)) {}

  std::string describe() const override { return "a distribution"; }
  std::optional<Value> field(std::string_view name) const override;
  std::vector<std::string> field_names() const override;

  // Each of these goes element by element. x has the quantity's size, or size 1, or any size for a single quantity.
  bool is_discrete() const;
  Expr cdf(const Expr& x, Purpose purpose = Purpose::answer) const;
  Expr density(const Expr& x, Purpose purpose = Purpose::answer) const;  // the mass, if it is discrete
  Expr mode() const;
  Expr shortest_interval(double level) const;

  // The values that it takes, if they are few, with their probabilities.
  std::optional<Summary::Masses> masses(std::size_t most_values, bool may_omit_rare = false) const;

  Belief element(std::size_t i) const;
  bool is_sampled() const;  // its chances would be
  double spread() const;    // of a single number: about its sd, but from its quartiles

  // As it was when the value was made: later observations do not change it.
  Posterior posterior;
  Array quantity;

 private:
  Expr slack_at(const Expr& x) const;  // within which a discrete value ties with x, or nothing
  Expr is_at(const Expr& values, const Expr& x) const;
  std::optional<Value> found_field(std::string_view name) const;
  std::optional<Summary::Masses> mass_table() const;
};

// A Distribution where it has a closed form, so that it can be a prior, and otherwise a Belief.
Value belief_value(Belief belief);

// The distribution as a script sees it, for draws that are laid out as `like`.
std::shared_ptr<Distribution> distribution_like(const Dist& dist, const Array& like, const Inference& inference);

// For a Belief, a Distribution, or an expression of unknowns.
std::optional<Belief> belief_about(Inference& inference, const Value& value, const Viewpoint& viewpoint = {});

// An unknown that has this distribution, the same one each time.
Value unknown_draw(Inference& inference, const Distribution& distribution);

}  // namespace bmod
