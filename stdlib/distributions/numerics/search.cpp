#include "stdlib/distributions/numerics/search.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "stdlib/distributions/numerics/integrate.hpp"

namespace bmod {
namespace {

std::vector<double> numbers_of(const Expr& e) { return {e.values().begin(), e.values().end()}; }

// Doubles in order, as whole numbers: halving these finds a value of any size to its last digit in 64 steps.
std::int64_t rank_of(double x) {
  const auto magnitude = std::bit_cast<std::int64_t>(std::abs(x));
  return x < 0 ? -magnitude : magnitude;
}

double with_rank(std::int64_t rank) { return rank < 0 ? -std::bit_cast<double>(-rank) : std::bit_cast<double>(rank); }

struct Bracket {
  double low, high;  // the answer is one of these or between them

  double probe(bool whole) const {
    const double middle = with_rank((rank_of(low) >> 1) + (rank_of(high) >> 1) + (rank_of(low) & rank_of(high) & 1));
    if (!whole) return middle;
    // Counts are mostly small, and their tails cost more further out.
    const double reach = low >= 0 ? 4 * low + 16 : infinity;
    const double x = std::floor(std::min(high - low < 1e6 ? (low + high) / 2 : middle, reach));
    return x < high ? x : low;  // beyond 2^53 the mean of two neighbours may round up
  }
  void pass(double x, bool whole) { low = std::max(with_rank(rank_of(x) + 1), whole ? x + 1 : x); }
};

// Judges each q by the tail that it lies in, which keeps its digits.
std::vector<double> search_tail(const Dist& dist, const Expr& q, Tail tail) {
  const Support support = dist.support();
  const bool whole = support.kind == Support::Kind::integer;
  const Expr target = tail == Tail::lower ? log(q) : log1p(-q);
  // A step of the cdf that meets q but for rounding counts as meeting it.
  const Expr slack =
      support.is_continuous() ? Expr(0.0) : 1e-13 + (tail == Tail::upper ? min(1e-16 / (1 - q), 1e-3) : 0.0);
  std::vector<Bracket> brackets;
  for (std::size_t i = 0; i < q.size(); ++i) brackets.push_back({support.lower.value(i), support.upper.value(i)});
  std::vector<double> x(q.size());
  while (std::ranges::any_of(brackets, [](const Bracket& b) { return b.low < b.high; })) {
    poll_interrupt();
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = brackets[i].probe(whole);
    const Expr excess = tail == Tail::lower ? dist.log_cdf(Expr(x)) - target : target - dist.log_sf(Expr(x));
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (!(brackets[i].low < brackets[i].high)) continue;
      if (std::isnan(excess.value(i))) {
        brackets[i].high = not_a_number;
      } else if (excess.value(i) >= -slack.value(i)) {
        brackets[i].high = x[i];
      } else {
        brackets[i].pass(x[i], whole);
      }
    }
  }
  for (std::size_t i = 0; i < x.size(); ++i)
    x[i] = std::isnan(brackets[i].low) ? brackets[i].low : brackets[i].high + 0.0;
  return x;
}

Expr log_density_at(const Dist& member, const Expr& x) { return member.take(Index(x.size())).log_density(x); }

// f of each member by itself, but only once if they are all alike.
Expr each_member(const Dist& dist, double (*f)(const Dist&)) {
  if (!dist.known() || !dist.is_normalised() || dist.width != 1) return {};
  Key previous = 0;
  double value = 0;
  return for_each_member(dist.count, [&](std::size_t i) {
    const Dist member = dist.take({static_cast<std::uint32_t>(i)});
    if (member.key() != previous) value = f(member);
    previous = member.key();
    return Expr(value);
  });
}

// Every value that carries mass, if the distribution is discrete and they are few enough to add up.
Expr likely_values(const Dist& member) {
  const Support support = member.support();
  if (support.kind == Support::Kind::listed) return Expr(support.values);
  if (support.kind != Support::Kind::integer) return {};
  const Expr ends = member.quantile(Expr(std::vector{1e-18, 1 - 0x1p-52}));
  const double reach = 2 * (ends.value(1) - ends.value(0)) + 16;
  if (!(reach < 4e5)) return {};
  const Index steps = consecutive(static_cast<std::size_t>(reach));
  return ends.value(0) + Expr(std::vector<double>(steps.begin(), steps.end()));
}

// E (X - centre)^power, for power 1 or 2. Integration by parts leaves the tails, which are bounded and allow atoms.
double moment_about(const Dist& member, double centre, int power) {
  if (const Expr values = likely_values(member)) {
    return sum(exp(log_density_at(member, values)) * pow(values - centre, power)).value();
  }
  const Support support = member.support();
  const Expr marks = member.quantile(Expr(std::vector{1e-9, 0.25, 0.75, 1 - 1e-9}));
  double step = marks.value(2) - marks.value(1);
  if (!(step > 0)) step = marks.value(3) > marks.value(0) ? (marks.value(3) - marks.value(0)) / 16 : 1;
  const auto side = [&](Tail tail, double end) {
    const auto mass = [&](const Expr& x) { return exp(tail == Tail::lower ? member.log_cdf(x) : member.log_sf(x)); };
    const BatchFunction integrand = [&](std::vector<double> points) {
      poll_interrupt();
      const Expr x(std::move(points)), below = floor(x - 0.5), share = x - 0.5 - below;
      // A staircase of very many steps has the integral of the line through their middles.
      const Expr height = support.is_discrete() ? (1 - share) * mass(below) + share * mass(below + 1) : mass(x);
      return numbers_of(power == 1 ? height : 2 * abs(x - centre) * height);
    };
    return integrate_outward(integrand, centre, end, step);
  };
  const double below = side(Tail::lower, support.lower.value()), above = side(Tail::upper, support.upper.value());
  return power == 1 ? above - below : above + below;
}

double mean_of(const Dist& member) {
  const double median = member.quantile(0.5).value();
  return std::isfinite(median) ? median + moment_about(member, median, 1) : not_a_number;
}

double variance_of(const Dist& member) {
  const double mean = mean_of(member);
  return std::isfinite(mean) ? moment_about(member, mean, 2) : std::abs(mean);
}

Expr evenly_spaced(double low, double high, std::size_t steps) {
  const Index index = consecutive(steps + 1);
  return low + (high - low) / static_cast<double>(steps) * Expr(std::vector<double>(index.begin(), index.end()));
}

// Takes the best of many quantiles, and then closes in on it.
double mode_of(const Dist& member) {
  const Expr values = likely_values(member);
  Expr points = values ? values : member.quantile(clamp(evenly_spaced(0, 1, 512), 1e-12, 1 - 1e-12));
  const Support support = member.support();
  if (!values && std::isfinite(support.lower.value())) points = concat({support.lower, points});
  if (!values && std::isfinite(support.upper.value())) points = concat({points, support.upper});
  constexpr int zooms = 12;
  for (int zoom = 0;; ++zoom) {
    const std::vector<double> heights = numbers_of(log_density_at(member, points));
    const std::size_t best = std::ranges::max_element(heights) - heights.begin();
    if (values || zoom == zooms) return points.value(best);
    const double middle = points.value(best), left = points.value(best - (best > 0)),
                 right = points.value(best + (best + 1 < points.size()));
    points = concat({slice(evenly_spaced(left, middle, 8), 0, 8), evenly_spaced(middle, right, 8)});
    if (support.is_discrete()) points = floor(points);
  }
}

}  // namespace

Expr search_quantile(const Dist& dist, const Expr& q) {
  if (!dist.known() || !q.known()) return {};
  const Support support = dist.support();
  std::vector<double> result(dist.count == 1 ? q.size() : dist.count, not_a_number);
  for (const Tail tail : {Tail::lower, Tail::upper}) {
    Index chosen;
    for (std::size_t i = 0; i < result.size(); ++i) {
      const double level = q.value(i);
      if (is_missing(level)) result[i] = level;
      if (level == 0 || level == 1) result[i] = (level == 0 ? support.lower : support.upper).value(i);
      if (level > 0 && level < 1 && (level <= 0.5) == (tail == Tail::lower)) chosen.push_back(i);
    }
    if (chosen.empty()) continue;
    const auto found =
        search_tail(dist.count == 1 ? dist : dist.take(chosen), gather(broadcast(q, result.size()), chosen), tail);
    for (std::size_t k = 0; k < chosen.size(); ++k) result[chosen[k]] = found[k];
  }
  return Expr(std::move(result));
}

Expr search_mode(const Dist& dist) { return each_member(dist, mode_of); }
Expr integrate_mean(const Dist& dist) { return each_member(dist, mean_of); }
Expr integrate_variance(const Dist& dist) { return each_member(dist, variance_of); }

}  // namespace bmod
