// The one interface that questions are written against. Each answer is exact where the closed forms, enumeration or
// quadrature reach it, and sampled otherwise. Answers are known expressions with their errors, and each adds its
// method, and any doubt about it, to the Inference.
#pragma once

#include "runtime/infer/diagnose/outskirts.hpp"
#include "runtime/infer/reduce/closed_forms.hpp"
#include "runtime/plan/selection.hpp"
#include "runtime/query/inference.hpp"
#include "runtime/query/posterior/joint_draws.hpp"
#include "runtime/query/posterior/verdict.hpp"

namespace bmod {

// What `using=` says.
enum class Basis : std::uint8_t { posterior, prior, mle, map, mean };

struct Viewpoint {
  Basis basis = Basis::posterior;
  Expr given;  // an event to condition on
  Span given_span;
};

// A search asks many questions whose answers are not shown. They neither draw more nor raise doubts.
enum class Purpose : std::uint8_t { answer, search };

struct Description {
  Expr mean, sd;
  Expr quantiles;  // for each element, each level in turn
};

// Equally weighted draws, a row each.
struct Draws {
  std::size_t count = 0, chains = 0;  // draw i is from chain i % chains; 0 if they are independent
  std::vector<double> values;
  DrawStatistics statistics;
};

class Posterior {
 public:
  // Fits what the roots depend on. Questions may then be about any expression of those unknowns.
  Posterior(Inference& inference, std::span<const Expr> roots, const Viewpoint& viewpoint = {});
  Posterior(Inference& inference, const Expr& root, const Viewpoint& viewpoint = {})
      : Posterior(inference, {&root, 1}, viewpoint) {}
  Posterior(Inference& inference, const Part& part);  // which need not be the model's

  // All of these go element by element.
  Expr mean(const Expr& f, Purpose purpose = Purpose::answer) const;
  Expr variance(const Expr& e) const;
  Expr covariance(const Expr& a, const Expr& b) const;
  Expr quantiles(const Expr& e, std::span<const double> levels, Purpose purpose = Purpose::answer) const;
  Description describe(const Expr& e, std::span<const double> levels) const;

  // The same, but by draws if so many quantiles of e would take too long without.
  Posterior for_many_quantiles(const Expr& e, double count) const;
  // Whether the mean of f would be sampled.
  bool needs_draws(const Expr& f) const;
  // Whether an earlier answer with an error is in e, or in what it was fitted with.
  bool has_estimates(const Expr& e) const;
  // `found`, with the error that those bring. `ask` finds it again, from a moved posterior and a moved e.
  Expr inheriting(const Expr& found, const Expr& e,
                  const std::function<Expr(const Posterior&, const Expr&)>& ask) const;

  // The closed form of each element by itself, and of all together.
  std::optional<Dist> marginals(const Expr& e) const;
  std::optional<Dist> joint(const Expr& e) const;

  Draws draws(const Expr& e, std::optional<std::size_t> count = {},
              Resampling unless_counted = Resampling::worth) const;
  // Lengthens the run that answers about e, unless it has so many draws already or `draws` is set.
  bool draw_up_to(const Expr& e, std::size_t count) const;
  // The weighted points of the run, with e as their only column.
  // Under an approximation they may be given the weights that correct it.
  Points sample(const Expr& e, bool is_corrected = false) const;

  const std::vector<std::shared_ptr<const Fit>>& fits() const { return fits_; }
  bool has_sampler() const;
  bool is_conditional() const { return static_cast<bool>(given_); }
  // It gives ones, and no draws, in place of all that has no closed form.
  bool is_stand_in() const { return base_.is_stand_in; }
  Inference& inference() const { return *inference_; }

 private:
  // How to take a mean with no sampling: it is the integrand, or the integrand's mean under the quadrature.
  struct Route {
    Expr integrand;
    std::shared_ptr<Quadrature> quadrature;
    Method method = Method::conjugate;
  };

  // What the fits were made from.
  struct Origin {
    Selection selection;
    Expr given;
    std::vector<Expr> estimates;     // in either
    std::vector<Expr> solves;        // likewise
    bool are_leaves_fitted = false;  // by a forced method
    Substitution plugged;            // by `using=`
  };

  static constexpr std::size_t most_separate_elements = 400;

  void look_from(const Model& model, std::span<const Expr> wanted, const Viewpoint& viewpoint);
  bool has_rare_bounds(const Expr& given, std::span<const Expr> roots) const;
  void plug_in(Origin origin, std::span<const Expr> roots, Basis basis);
  Expr around_estimate(const std::function<Expr(const Posterior&, Purpose)>& ask, Purpose purpose) const;
  void fit(Origin origin);
  void fit_parts(Selection selection);
  Posterior moved(const Substitution& move) const;
  Posterior unforced() const;
  std::optional<Dist> closed_form(const Expr& e, std::optional<Dist> (ClosedForms::*find)(const Expr&) const) const;
  Expr resolved(const Expr& e) const;
  std::vector<std::shared_ptr<const Fit>> cores_under(const Integrand& integrand) const;
  Part part_under(const Expr& e) const;  // the cores and the closed forms that e depends on
  bool must_sample() const;
  Expr stand_in(std::size_t size) const;
  void report(Method method) const;

  std::optional<Route> route(const Expr& f) const;
  std::optional<Route> route_of(Integrand integrand) const;
  std::optional<Route> route_by_numbers(Integrand integrand) const;
  Expr along(const Route& route, const Expr& integrand, Purpose purpose) const;
  std::optional<Expr> exact_mean(const Expr& f, Purpose purpose) const;
  std::optional<Expr> exact_conditional_mean(const Expr& f, Purpose purpose) const;
  std::optional<Expr> exact_quantiles(const Expr& e, std::span<const double> levels, Purpose purpose) const;
  std::optional<Expr> quantiles_by_cdf(const Expr& e, std::span<const double> levels, Purpose purpose) const;

  Description description_of(const Expr& e, std::span<const double> levels) const;
  std::pair<Expr, Expr> exact_moments(const Expr& e) const;  // the mean and the variance
  Expr with_hidden_factors(const Expr& f, const Expr& found) const;
  // These take f as it was asked, not resolved.
  std::vector<Divergence> divergences_of(const Expr& f, bool is_drawn) const;
  Expr checked_mean(const Expr& f, const Expr& integrand, const std::optional<Expr>& exact) const;
  Description with_tails_checked(const Expr& e, Description found) const;
  Description with_far_spread(const Expr& deviation, std::span<const Divergence> of_squares, Description found) const;
  void check_gaps_in_solves(const Expr& e) const;
  Expr with_branches_summed(const Expr& f) const;
  double chance_of_condition() const;
  Expr means_beyond_draws(const Expr& sizes, const Expr& errors) const;

  std::shared_ptr<JointDraws> joint_draws(const Expr& e) const;
  std::shared_ptr<JointDraws> joint_draws(const Integrand& integrand) const;
  std::shared_ptr<JointDraws> some_draws(const Expr& e) const;  // those of a sampler, or else a few
  std::optional<Posterior> by_second_fits() const;
  std::optional<Posterior> settled_for(const Expr& e) const;
  Expr sampled_mean(const Expr& f, Purpose purpose) const;
  Expr sampled_quantiles(const Expr& e, std::span<const double> levels, Purpose purpose) const;
  Description sampled_description(const Expr& e, std::span<const double> levels) const;
  Expr sampled(const Expr& e, const Expr& weight, const Statistic& statistic, Purpose purpose) const;

  Inference* inference_;
  Settings settings_;  // as they were when the question was asked
  std::vector<std::shared_ptr<const Fit>> fits_;
  std::shared_ptr<const Origin> origin_;
  Provenance base_;  // of the fits, or of the estimates that were plugged in
  std::vector<Expr> asked_;
  Substitution definitions_;
  ClosedForms forms_;
  Expr given_;  // one truth value, resolved; empty if there is no condition
  Span given_span_;
  // Where a sampled mean was plugged in: the same at that mean taken as exact, and then at steps away from it.
  std::vector<Posterior> neighbours_;
  double error_per_step_ = 0;
  bool is_in_haste_ = false;
};

// Casts doubt on a question about the roots together, or about each element, if it joins two calls' new points.
void check_processes(Inference& inference, std::span<const Expr> roots, const Expr& given, bool by_element);

}  // namespace bmod
