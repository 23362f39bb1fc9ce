// The density of a quantity that has no closed form, from the chances of ever narrower windows.
#include <algorithm>
#include <array>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/overflow.hpp"
#include "runtime/query/belief/belief.hpp"

namespace bmod {
namespace {

struct Height {
  double value = 0, error = infinity;
};

Height height_of(const Expr& known) { return {known.value(), errors_of(known).value()}; }

class DensityFinder {
 public:
  DensityFinder(const Belief& belief, Purpose purpose)
      : posterior_(belief.posterior),
        e_(belief.quantity.data),
        purpose_(purpose),
        is_sampled_(belief.is_sampled()),
        spread_(belief.spread()),
        median_(posterior_.quantiles(e_, std::array{0.5}, Purpose::search).value()) {}

  Height at(double x) const {
    if (std::isnan(x)) return {x, 0};
    if (std::isinf(x)) return {0, 0};
    if (x < e_.range().low || x > e_.range().high)
      return mass_at(x).value_or(Height{0, 0});  // rounding may put a cap there
    Height found = is_sampled_ ? from_draws(x) : from_limits(x);
    // A window holds few of the draws.
    const bool is_rough = is_sampled_ && purpose_ == Purpose::answer && found.error > 0.05 * found.value;
    if (is_rough && posterior_.draw_up_to(e_, 4 * default_draws)) found = from_draws(x);
    if (const auto mass = found.value == 0 || purpose_ == Purpose::answer ? mass_at(x) : std::nullopt) return *mass;
    const double allowed =
        is_sampled_ ? std::max(0.25 * found.value, 0.05 / spread_) : 1e-3 * found.value + 1e-7 / spread_;
    if (!(found.error <= allowed) && purpose_ == Purpose::answer) {
      cast_doubt(posterior_.inference(),
                 {fmt::format("the density at {:g} does not settle: {}it changes too sharply there", x,
                              is_sampled_ ? "too few draws lie near, or " : ""),
                  "ask for the probability of an interval instead"});
    }
    return {std::max(found.value, 0.0), found.error};
  }

 private:
  // Some values have one though the quantity is not known to be discrete, as floor(x) / 2 and max(x, 0) are not.
  std::optional<Height> mass_at(double x) const {
    const Height mass = height_of(posterior_.mean(map_without_overflow(Op::equal, {e_, x}), Purpose::search));
    return mass.value > 1e-6 ? std::optional(mass) : std::nullopt;
  }

  // The mean density between x and x + reach, leaving out any mass at x itself.
  Height beside(double x, double reach, Purpose purpose = Purpose::search) const {
    poll_interrupt();
    const double low = std::min(x, x + reach), high = std::max(x, x + reach);
    const Height chance = height_of(posterior_.mean(both(less(low, e_), less(e_, high)), purpose));
    const double rounding = 4e-16 * (std::abs(x) + std::min(spread_, 1e5 * (high - low))) * chance.value / (high - low);
    return {chance.value / (high - low), (chance.error + rounding) / (high - low)};
  }

  double first_reach(double x, double side, double share) const {
    const double back = side > 0 ? x - e_.range().low : e_.range().high - x;
    const double ahead = side > 0 ? e_.range().high - x : x - e_.range().low;
    return side *
           std::min({share * std::max(spread_, std::abs(x - median_)), back > 0 ? back / 16 : infinity, ahead / 16});
  }

  // Richardson's extrapolation, from one side only, so that a kink or a jump at x does no harm.
  Height limit_from(double x, double side) const {
    constexpr std::size_t most_windows = 22, most_order = 4;
    constexpr double shrink = 4, tolerance = 1e-7;
    double reach = first_reach(x, side, 0.004), inherited = 0;
    if (x + reach == x) return {0, 0};
    std::vector<Height> means;
    std::vector<double> row;
    Height best;
    for (; means.size() < most_windows && x + reach != x; reach /= shrink) {
      const Height mean = beside(x, reach, means.empty() ? purpose_ : Purpose::search);
      if (means.empty() && mean.value > 0) inherited = mean.error / mean.value;
      if (means.size() > 1 && (mean.error > best.error || mean.error > 1e-3 * mean.value)) break;
      if (mean.value == 0) return {0, mean.error};
      means.push_back(mean);
      std::vector<double> next{mean.value};
      for (double factor = shrink; next.size() <= std::min(row.size(), most_order); factor *= shrink) {
        const double coarse = row[next.size() - 1], fine = next.back();
        next.push_back(fine + (fine - coarse) / (factor - 1));
        const double error = std::abs(next.back() - coarse) + 2 * mean.error;
        if (error < best.error) best = {next.back(), error};
      }
      row = std::move(next);
      if (best.error < tolerance * mean.value) return {best.value, best.error + inherited * best.value};
    }
    const double last_change = means.size() < 2 ? infinity : std::abs(means.back().value - means.end()[-2].value);
    if (last_change > 0.01 * means.back().value) {
      best.error = std::max(best.error, last_change);
      // Rounding can spoil the narrowest windows at a pole.
      for (std::size_t count = 8; count < means.size(); ++count) {
        const std::optional<Height> power = limit_of_power_law(std::span(means).first(count));
        if (power && power->value == infinity) return *power;
      }
    }
    if (const auto power = limit_of_power_law(means); power && power->error < best.error) return *power;
    return {best.value, best.error + inherited * best.value};
  }

  // Where the density goes as a power of the distance, or as its log, each change is a fixed multiple of the last.
  static std::optional<Height> limit_of_power_law(std::span<const Height> means) {
    if (means.size() < 5) return std::nullopt;
    const std::span<const Height> last = means.last(4);
    const auto change = [&](std::size_t k) { return last[k + 1].value - last[k].value; };
    const double earlier = change(1) / change(0), ratio = change(2) / change(1);
    if (!(std::abs(change(2)) > 10 * last[3].error && ratio > 0 && std::abs(earlier / ratio - 1) < 0.1))
      return std::nullopt;
    if (ratio > 0.98) return change(2) > 0 ? std::optional(Height{infinity, 0}) : std::nullopt;
    const double limit = last[3].value + change(2) * ratio / (1 - ratio);
    const double before = last[2].value + change(1) * earlier / (1 - earlier);
    return Height{limit, 2 * std::abs(limit - before) + 4 * last[3].error / ((1 - ratio) * (1 - ratio))};
  }

  // At a jump, as at a bound, the density is the greater of its two limits.
  Height from_limits(double x) const {
    posterior_.inference().provenance.merge({Method::quadrature});
    Height found = limit_from(x, 1);
    const double reach = first_reach(x, -1, 1e-5);
    const bool is_smooth = x + reach != x && std::abs(beside(x, reach).value - found.value) < 1e-4 * found.value &&
                           found.error < 1e-6 * found.value;
    if (const Height left = is_smooth ? found : limit_from(x, -1);
        left.value - left.error > found.value + found.error) {
      found = left;
    } else if (left.error < found.error && left.value + left.error > found.value - found.error && left.value > 0) {
      found = left;
    }
    return {found.value < found.error ? 0 : found.value, found.error};
  }

  // Its mean is the value at x of the parabola that fits the density between `low` and `high`.
  Expr kernel(double x, double low, double high) const {
    const double half = (high - low) / 2, v = (x - low) / half - 1;
    const Expr u = min(max((e_ - low) / half - 1, -1), 1);
    const Expr weight = 1 + 3 * v * u + 1.25 * (3 * v * v - 1) * (3 * square(u) - 1);
    return select(both(less_equal(low, e_), less_equal(e_, high)), weight / (2 * half), 0.0);
  }

  // Lepski's choice: a window serves only if every narrower one agrees with it. Its bias is taken to be its greater gap
  // from a neighbour, since one may vanish by chance. No window reaches past the draws, since the density may end
  // there.
  Height from_draws(double x) const {
    constexpr std::size_t most_windows = 24;
    const auto is_firm = [](Height height, double share) { return height.error < share * height.value; };
    // Where a formula gives the chance of a window at each draw, the window can be as narrow as we like.
    const double side = x < e_.range().high ? 1 : -1, narrow = first_reach(x, side, 1e-5);
    if (x + narrow != x && is_firm(beside(x, narrow), 0.1)) {
      const Height wide = beside(x, narrow), fine = beside(x, narrow / 4, purpose_);
      return {fine.value, fine.error + 2 * std::abs(fine.value - wide.value)};
    }
    const auto holds = [&](double reach, Purpose purpose) {
      return height_of(posterior_.mean(both(less_equal(x - reach, e_), less_equal(e_, x + reach)), purpose));
    };
    holds(0.8 * spread_, purpose_);  // which draws more if few lie here
    const Expr ends = posterior_.quantiles(e_, std::array{0.0, 1.0}, Purpose::search);
    std::vector<Expr> kernels;
    std::vector<Height> fits;
    const double widest = std::min(3.2 * spread_, std::max(x - ends.value(0), ends.value(1) - x));
    for (double reach = widest; fits.size() < most_windows; reach /= 2) {
      const Height held = holds(reach, Purpose::search);
      if (!is_firm(held, 0.25)) break;
      kernels.push_back(kernel(x, std::clamp(ends.value(0), x - reach, x), std::clamp(ends.value(1), x, x + reach)));
      fits.push_back(height_of(posterior_.mean(kernels.back(), Purpose::search)));
    }
    if (fits.size() < 3) return {holds(0.8 * spread_, Purpose::search).value / (1.6 * spread_), 0.1 / spread_};
    const auto gap = [&](std::size_t k) { return k < fits.size() ? std::abs(fits[k].value - fits[k - 1].value) : 0; };
    const auto bias = [&](std::size_t k) { return std::max(gap(k), gap(k + 1)); };
    std::size_t best = fits.size() - 1;
    for (std::size_t k = best; k-- > 1;) {
      const auto agrees = [&](Height finer) { return std::abs(finer.value - fits[k].value) < 3.5 * finer.error; };
      if (std::ranges::all_of(std::span(fits).subspan(k + 1), agrees) &&
          std::hypot(fits[k].error, bias(k)) < std::hypot(fits[best].error, bias(best)))
        best = k;
    }
    // A bias can hide in the noise of those gaps, so the error is no less than at half the width.
    const Height found = height_of(posterior_.mean(kernels[best], purpose_));
    return {found.value,
            std::hypot(std::max(found.error, fits[std::min(best + 1, fits.size() - 1)].error), bias(best))};
  }

  const Posterior& posterior_;
  Expr e_;
  Purpose purpose_;
  bool is_sampled_;
  double spread_, median_;
};

}  // namespace

Expr Belief::density(const Expr& x, Purpose purpose) const {
  const std::size_t size = std::max(x.size(), quantity.data.size());
  if (const auto dist = posterior.marginals(quantity.data))
    return exp((dist->count == size ? *dist : dist->take(Index(size))).log_density(broadcast(x, size)));
  if (is_discrete() || posterior.is_stand_in()) return posterior.mean(is_at(quantity.data, x), purpose);
  std::vector<double> values, errors;
  std::optional<Belief> one;
  std::optional<DensityFinder> finder;
  for (std::size_t i = 0; i < size; ++i) {
    if (Belief next = element(quantity.data.size() == 1 ? 0 : i);
        !one || next.quantity.data.key() != one->quantity.data.key())
      finder.emplace(one.emplace(std::move(next)), purpose);
    const Height found = finder->at(x.value(i));
    const double moved = errors_of(x).value(i);
    values.push_back(found.value);
    errors.push_back(found.error + (moved > 0 ? std::abs(finder->at(x.value(i) + moved).value - found.value) : 0));
  }
  return Expr(std::move(values), std::move(errors));
}

}  // namespace bmod
