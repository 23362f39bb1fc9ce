// The solution of an initial value problem, as a graph node.
#pragma once

#include "lang/graph/walk.hpp"

namespace bmod {

struct OdeProblem {
  Expr time, state;           // placeholder unknowns, of size 1 and n
  Expr derivative;            // of size n, in terms of the placeholders and of any other unknowns
  Expr initial;               // of size n
  std::vector<double> times;  // not decreasing, and none before `start`
  double start = 0, relative_tolerance = 1e-6;
  std::optional<double> absolute_tolerance;  // without one, the error is relative however small the state
  bool is_thorough = false;                  // then down to the least of doubles, which makes a fast decay dear
};

// A row of n for each time. It is NaN from where the solution runs off to infinity, and `given_up` from where the
// solver fails or passes its limit of steps.
Expr solve_ode(const OdeProblem& problem);

bool is_solve(const Expr& node);
std::vector<Expr> solves_in(std::span<const Expr> roots);  // arguments first

// Replaces each by one whose tolerances are so many times tighter, as far as a double allows.
Substitution closer_solves(std::span<const Expr> solves, double tightening, bool are_thorough = false);
constexpr double tightest_tolerance = 1e-14;
constexpr double telling_tightening = 30;  // the gap to a solve that is so much closer stands for the error

// Replaces each by itself and about as much as it may be off.
Substitution solves_with_errors_added(std::span<const Expr> solves);

// A NaN with a payload of its own: it stands for a solution that may well exist, and so is no evidence.
constexpr std::uint64_t given_up_bits = 0x7FF8'0000'004F'4445;
constexpr double given_up = std::bit_cast<double>(given_up_bits);
constexpr bool is_given_up(double x) { return std::bit_cast<std::uint64_t>(x) == given_up_bits; }

// So far, on this thread. A solve that is folded into a table of numbers leaves no other trace.
std::size_t known_solves_given_up();

}  // namespace bmod
