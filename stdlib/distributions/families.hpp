// Every family, for the table: by its parameterisations, or by its own reading of a call.
#pragma once

#include "stdlib/distributions/parametric.hpp"

namespace bmod {

class Arguments;
class Value;

Forms normal_forms();
Forms student_t_forms();
Forms cauchy_forms();
Forms laplace_forms();
Forms logistic_forms();
Forms gumbel_forms();
Forms skew_normal_forms();
Forms von_mises_forms();
Forms exponential_forms();
Forms gamma_forms();
Forms inverse_gamma_forms();
Forms chi_squared_forms();
Forms log_normal_forms();
Forms weibull_forms();
Forms pareto_forms();
Forms half_normal_forms();
Forms half_cauchy_forms();
Forms half_student_t_forms();
Forms uniform_forms();
Forms beta_forms();
Forms triangular_forms();
Forms bernoulli_forms();
Forms binomial_forms();
Forms beta_binomial_forms();
Forms poisson_forms();
Forms geometric_forms();
Forms negative_binomial_forms();
Forms hypergeometric_forms();
Forms discrete_uniform_forms();
Forms ordered_logistic_forms();
Forms categorical_forms();
Forms choice_forms();
Forms dirichlet_forms();
Forms multinomial_forms();
Forms dirichlet_multinomial_forms();
Forms mv_normal_forms();
Forms mv_student_t_forms();
Forms wishart_forms();
Forms inverse_wishart_forms();
Forms lkj_forms();

// These arise as predictive distributions, and scripts cannot name them.
Forms lomax_forms();
Forms beta_negative_binomial_forms();

Value call_categorical(const Arguments& arguments, const std::shared_ptr<Rng>& rng);
Value call_choice(const Arguments& arguments, const std::shared_ptr<Rng>& rng);
Value call_ordered_logistic(const Arguments& arguments, const std::shared_ptr<Rng>& rng);
Value call_icar(const Arguments& arguments, const std::shared_ptr<Rng>& rng);
Value call_car(const Arguments& arguments, const std::shared_ptr<Rng>& rng);
Value call_flat(const Arguments& arguments, const std::shared_ptr<Rng>& rng);
Value call_log_density(const Arguments& arguments, const std::shared_ptr<Rng>& rng);
Value call_truncated(const Arguments& arguments, const std::shared_ptr<Rng>& rng);
Value call_censored(const Arguments& arguments, const std::shared_ptr<Rng>& rng);
Value call_ordered(const Arguments& arguments, const std::shared_ptr<Rng>& rng);
Value call_mixture(const Arguments& arguments, const std::shared_ptr<Rng>& rng);
Value call_zero_inflated(const Arguments& arguments, const std::shared_ptr<Rng>& rng);
Value call_hmm(const Arguments& arguments, const std::shared_ptr<Rng>& rng);

template <Forms (*build)()>
const Forms& kept_forms() {
  static const Forms forms = build();
  return forms;
}

}  // namespace bmod
