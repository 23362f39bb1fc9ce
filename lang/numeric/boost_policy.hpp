// How Boost.Math is called: in doubles, and with NaN for a failure.
#pragma once

#include <boost/math/policies/policy.hpp>

#include "lang/numeric/numbers.hpp"

namespace bmod {

namespace policies = boost::math::policies;
// Promotion to long double makes Boost's functions up to 17 times slower.
constexpr policies::policy<
    policies::promote_double<false>, policies::domain_error<policies::ignore_error>,
    policies::pole_error<policies::ignore_error>, policies::overflow_error<policies::ignore_error>,
    policies::evaluation_error<policies::ignore_error>, policies::rounding_error<policies::ignore_error>>
    quiet;

// Boost can still throw from its root finders, whatever the policy.
template <typename Compute>
double or_nan(Compute compute) {
  try {
    return compute();
  } catch (const std::exception&) {
    return not_a_number;
  }
}

}  // namespace bmod
