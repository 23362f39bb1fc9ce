// An array of effects or counts, each with observations of its own. Given the other unknowns they are independent, so
// each goes by a one-dimensional rule. The rule is laid afresh at every point, on the graph: halving finds the peak
// of the integrand and where it has fallen to nothing on either side. So it has a gradient, and follows a peak that
// moves a long way. It is right only for one peak, which `error_at` checks.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

class OwnIntegrals {
 public:
  static constexpr double evaluations = 110;  // of the integrand, at each point

  // Real numbers, or counts with more values than a short table holds.
  static bool suits(const Unknown& effect);

  // Element i of `log_likelihoods` mentions no element of the effect but i.
  OwnIntegrals(const Unknown& effect, const Expr& log_likelihoods);

  // For each element, the log of the likelihood's mean under the prior.
  const Expr& log_means() const { return log_means_; }

  // How far their sum lies from that of a far finer and wider rule, on average over some of the points.
  double error_at(const Points& points) const;

  // Adds the effect's distribution given the others, as a histogram that is fine enough at their points.
  void recover(Reduction& reduction, const Points& points) const;

 private:
  Expr height_at(const Expr& x) const;
  Expr reach(const std::function<Expr(const Expr&)>& place, double least, double most, int halvings) const;
  Expr by_element(std::vector<Expr> columns) const;
  void lay_panels();
  void lay_lattice();
  Expr stride(std::size_t nodes) const;
  std::size_t cells_for(const Points& points) const;

  Unknown effect_;
  bool is_count_;
  Expr x_, value_, heights_;  // the free coordinate or the count, the effect there, and the log integrand
  Expr peak_, top_, below_, above_;
  Expr least_;  // of a count
  Expr log_means_;
};

struct OwnEffect {
  Unknown effect;
  Expr log_likelihoods;
  Part rest;    // without the effect and its terms
  Term factor;  // the rows of those terms that see no element

  // What is left once the integrals stand for them.
  Reduction reduced(const OwnIntegrals& integrals) const;
};

// The longest array of the part that can be integrated so.
std::optional<OwnEffect> find_own_effect(const Part& part);

}  // namespace bmod
