// A known number that underflows, overflows or rounds to 1 keeps its log beside it. That follows it through arithmetic,
// so that the log or the ratio of long products, or a difference of tail chances, is still right.
#pragma once

#include <cmath>

#include "lang/graph/expr.hpp"

namespace bmod {

constexpr double least_kept = 1e-300;

inline bool is_in_range(double x) { return std::abs(x) >= least_kept && std::abs(x) < infinity; }

// Whether a result of plain numbers needs its log, so that the graph must work it out. Of one argument, b is a.
inline bool leaves_range(Op op, double a, double b, double result) {
  if (is_in_range(result)) [[likely]]
    return false;
  if (op != Op::multiply && op != Op::divide && op != Op::power && op != Op::square && op != Op::exp) return false;
  return (a > 0 || op == Op::exp) && (b > 0 || op == Op::exp || op == Op::power) && std::isfinite(a) &&
         std::isfinite(b);
}

// Its numbers are all there is to it, so they may be used without it.
inline bool is_just_numbers(const Expr& e) { return e.known() && e->errors.empty() && !e->logs; }

bool needs_log(const Expr& known, std::size_t i);

// Whether a path of numbers fades to nothing, or grows past all bounds.
bool drifts_out_of_range(std::span<const double> path);

// What a node of known arguments comes to, given its plain value.
Expr with_known_logs(const Node& node, const Expr& folded);

Expr with_logs(const Expr& values, const Expr& logs);

}  // namespace bmod
