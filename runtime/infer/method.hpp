// The ways of finding an answer, and the settings that steer them.
#pragma once

#include <cstdint>
#include <optional>

namespace bmod {

// A method's place in the planner's table, from the most exact to the least. Only those that a question can use with no
// fit have a name here: the other samplers follow.
enum class Method : std::uint8_t { constant, conjugate, enumeration, quadrature, optimization, simulation };

constexpr bool is_sampled(Method method) { return method >= Method::simulation; }

// A rule's points grow as a power of the dimension: a rough density takes 10^5 in two, and in three draws are cheaper.
constexpr std::size_t most_quadrature_dimensions = 2;

struct Settings {
  std::optional<Method> method;      // forced
  std::optional<std::size_t> draws;  // in all. If set it is kept to; if not, a sampler starts with default_draws.
  std::optional<std::size_t> chains, warmup;
  std::uint64_t seed = 1;
  std::optional<double> tolerance;  // the Monte Carlo standard error to reach
  double time_limit = 60;           // seconds for a question, with the fits that it needs
  double level = 0.95;
  std::size_t threads = 1;
};

// A sampled answer passes with these.
constexpr std::size_t default_draws = 4000;
constexpr double most_r_hat = 1.01;
constexpr double least_ess = 1000;
constexpr double most_pareto_k = 0.7;

}  // namespace bmod
