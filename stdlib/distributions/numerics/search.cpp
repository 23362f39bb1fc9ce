#include "stdlib/distributions/numerics/search.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/numeric/integral.hpp"
#include "lang/numeric/minimise.hpp"
#include "lang/numeric/root.hpp"
#include "stdlib/distributions/built/built.hpp"
#include "stdlib/distributions/formulas.hpp"
#include "stdlib/distributions/rows.hpp"

namespace bmod {
namespace {

std::vector<double> numbers_of(const Expr& e) { return {e.values().begin(), e.values().end()}; }

// Between parts of a mixture that lie far apart, the cdf is q but for rounding if the lower parts weigh just q. What
// they leave above x is then set against what the others have below it.
Expr excess_in_valley(const Dist& dist, const Expr& x, const Expr& q, const Expr& plain) {
  if (!dist.is(FamilyId::mixture)) return plain;
  Expr passed = 0.0, below = -infinity, above = -infinity;
  for (std::size_t k = 0; k < dist.parts.size(); ++k) {
    const Dist part = with_count(dist.parts[k], x.size());
    const Expr weight = column(dist.args[0].value, dist.parts.size(), k), lower = part.log_cdf(x),
               upper = part.log_sf(x);
    const Expr is_passed = less(upper, lower);
    passed = passed + is_passed * weight;
    below = logaddexp(below, select(is_passed, -infinity, log(weight) + lower));
    above = logaddexp(above, select(is_passed, log(weight) + upper, -infinity));
  }
  const double slack = dist.support().is_continuous() ? 0 : 1e-13;
  return select(both(less(abs(plain), 1e-9), less(abs(passed - q), 1e-15)),
                select(less(below, above - slack), -1.0, 1.0), plain);
}

// Judges each q by the tail that it lies in, which keeps its digits.
std::vector<double> search_tail(const Dist& dist, const Expr& q, Tail tail) {
  const Support support = dist.support();
  const bool whole = support.kind == Support::Kind::integer;
  const Expr target = tail == Tail::lower ? log(q) : log1p(-q);
  // A step of the cdf that meets q but for rounding counts as meeting it.
  const Expr slack =
      support.is_continuous() ? Expr(0.0) : 1e-13 + (tail == Tail::upper ? min(1e-16 / (1 - q), 1e-3) : 0.0);
  std::vector<RootSearch> searches;
  for (std::size_t i = 0; i < q.size(); ++i) {
    const double just_below = std::nextafter(support.lower.value(i), -infinity);
    searches.emplace_back(RootProblem{whole ? std::floor(just_below) : just_below, support.upper.value(i), 0, whole});
  }
  std::vector<double> x(q.size());
  while (true) {
    poll_interrupt();
    std::ranges::transform(searches, x.begin(), &RootSearch::point);
    if (std::ranges::all_of(searches, &RootSearch::done)) return x;
    const Expr plain = tail == Tail::lower ? dist.log_cdf(Expr(x)) - target : target - dist.log_sf(Expr(x));
    const Expr excess = less(abs(plain), 1e-9).is_all(0) ? plain : excess_in_valley(dist, Expr(x), q, plain);
    for (std::size_t i = 0; i < x.size(); ++i) {
      std::isnan(excess.value(i)) ? searches[i].take(not_a_number)
                                  : searches[i].take_side(excess.value(i) >= -slack.value(i));
    }
  }
}

Expr log_density_at(const Dist& member, const Expr& x) { return member.take(Index(x.size())).log_density(x); }

// f of each member by itself, but only once if they are all alike.
// A search takes its parameters as exact, so it is made again with each inexact one moved by its error.
Expr with_carried_errors(const Dist& dist, const std::function<Expr(const Dist&)>& search) {
  Expr found = search(dist), errors;
  for (const Expr& parameter : found ? dist.expressions() : std::vector<Expr>()) {
    if (parameter->errors.empty()) continue;
    const auto gap_at = [&](double reach) {
      const Expr moved = Expr(parameter->values) + reach * Expr(parameter->errors);
      const Expr gap =
          abs(search(dist.rewritten([&](const Expr& e) { return e.key() == parameter.key() ? moved : e; })) - found);
      return select(less(gap, infinity), gap / std::abs(reach), 0.0);
    };
    // A count shows nothing of a small move.
    errors = (errors ? errors : 0.0) + (found.range().whole ? max(gap_at(-3), gap_at(3)) : gap_at(-1));
  }
  return errors ? Expr(found->values, errors->values) : found;
}

Expr each_member(const Dist& dist, double (*f)(const Dist&)) {
  if (!dist.known() || !dist.is_normalised() || dist.width != 1) return {};
  Key previous = 0;
  Expr value;
  return for_each_member(dist.count, [&](std::size_t i) {
    const Dist member = dist.take({static_cast<std::uint32_t>(i)});
    if (member.key() != previous) value = with_carried_errors(member, [&](const Dist& d) { return Expr(f(d)); });
    previous = member.key();
    return value;
  });
}

Expr counting(std::size_t count) {
  const Index steps = consecutive(count);
  return Expr(std::vector<double>(steps.begin(), steps.end()));
}

// Every value that carries mass, if the distribution is discrete and they are few enough to add up.
Expr likely_values(const Dist& member) {
  const Support support = member.support();
  if (support.kind == Support::Kind::listed) return Expr(support.values);
  if (support.kind != Support::Kind::integer) return {};
  const Expr ends = member.quantile(Expr(std::vector{1e-18, 1 - 0x1p-52}));
  const double reach = 2 * (ends.value(1) - ends.value(0)) + 16;
  if (!(reach < 4e5)) return {};
  return ends.value(0) + counting(static_cast<std::size_t>(reach));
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

// Takes the best of many quantiles, and then closes in on it.
double mode_of(const Dist& member) {
  if (const Expr values = likely_values(member)) {
    const std::vector<double> heights = numbers_of(log_density_at(member, values));
    return values.value(std::ranges::max_element(heights) - heights.begin());
  }
  const Support support = member.support();
  const auto snapped = [&](const Expr& x) { return support.is_discrete() ? floor(x) : x; };
  const Expr marks = member.quantile(clamp(counting(513) / 512, 1e-12, 1 - 1e-12));
  std::vector<double> grid = numbers_of(concat({support.lower, marks, support.upper}));
  std::erase_if(grid, [](double x) { return !std::isfinite(x); });
  grid.erase(std::unique(grid.begin(), grid.end()), grid.end());
  if (grid.empty()) return not_a_number;
  const auto depths = [&](const std::vector<double>& x) {
    return Readings{numbers_of(-log_density_at(member, snapped(Expr(x))))};
  };
  const double scale = support.is_discrete() ? 1 : (marks.value(384) - marks.value(128)) / 256;
  return snapped(minimise({depths, grid, scale}).place).value();
}

Expr quantiles_of(const Dist& dist, const Expr& q) {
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

}  // namespace

Expr search_quantile(const Dist& dist, const Expr& q) {
  return with_carried_errors(dist, [&](const Dist& moved) { return quantiles_of(moved, q); });
}

Expr search_mode(const Dist& dist) { return each_member(dist, mode_of); }
Expr integrate_mean(const Dist& dist) { return each_member(dist, mean_of); }
Expr integrate_variance(const Dist& dist) { return each_member(dist, variance_of); }

}  // namespace bmod
