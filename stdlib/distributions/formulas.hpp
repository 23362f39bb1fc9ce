// Pieces that the families' formulas share. They keep digits in the tails, and keep work off long arrays.
#pragma once

#include "lang/graph/special.hpp"
#include "stdlib/distributions/log_space.hpp"
#include "stdlib/distributions/rows.hpp"

namespace bmod {

constexpr double sum_tolerance = 1e-8;  // how far probabilities may sum from 1

enum class Tail : std::uint8_t { lower, upper };

inline Tail opposite(Tail tail) { return tail == Tail::lower ? Tail::upper : Tail::lower; }
// For a distribution that is symmetric about 0: the point whose lower tail is this tail of z.
inline Expr mirrored(Tail tail, const Expr& z) { return tail == Tail::lower ? z : -z; }
inline Expr from_log_sf(Tail tail, const Expr& log_sf) { return tail == Tail::upper ? log_sf : log1mexp(log_sf); }

inline bool repeats_a_shorter_array(const Expr& x) { return x->kind == Kind::gather && x.arg(0).size() < x.size(); }

Expr log_difference(const Expr& a, const Expr& b);  // log(e^a - e^b)
Expr over(const Expr& x, const Expr& scale);        // x / scale, by one division if the scale is shared
Expr clamp(const Expr& x, const Expr& lower, const Expr& upper);

// log_rising(a, counts), found once for each distinct count if `a` is shared.
Expr log_rising_counts(const Expr& a, const Expr& counts);

inline Expr where(const Expr& condition, const Expr& log_density) { return select(condition, log_density, -infinity); }
// For densities whose formula is 0 / 0 at the origin, which an unknown does not reach.
Expr where_positive(const Expr& x, const Expr& log_density);

// The mean and variance of the log of a Gamma draw are digamma and trigamma. These have their limits at both ends.
inline Expr log_gamma_mean(const Expr& shape) { return log(shape + 0.5) - 1 / shape; }
inline Expr log_gamma_variance(const Expr& shape) { return 1 / (shape + 0.5) + 1 / square(shape); }

// A probability with its complement, neither of which is found by subtraction if it was given on the logit scale.
struct Chance {
  static Chance of(const Expr& p) { return {p, 1 - p, logit_within(p)}; }
  static Chance of_logit(const Expr& logit) { return {inv_logit(logit), inv_logit(-logit), logit}; }

  Chance reversed() const { return {q, p, logit ? -logit : logit}; }
  Expr parameter(std::string_view name) const;                         // "p" or "logit"
  Expr log_weight(const Expr& successes, const Expr& failures) const;  // log(p^successes q^failures)

  Expr p, q;
  Expr logit;  // or empty
};

// Where x stands among distinct values.
struct Lookup {
  Expr position;  // from 0; it is some valid position even where x is not found
  Expr found;
};
Lookup look_up(std::span<const double> values, const Expr& x);
// How many of the increasing values are x or less.
Expr count_up_to(std::vector<double> increasing, const Expr& x);

}  // namespace bmod
