// p(x) = base(x) / P(lower <= base <= upper), between the bounds
#include "stdlib/distributions/built/truncated.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/fractions.hpp"
#include "lang/graph/special.hpp"
#include "stdlib/distributions/built/built.hpp"
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/search.hpp"

namespace bmod {
namespace {

// By Gauss's rule of three points, for a density that is nearly level in x or, if it is positive, in log x.
Expr log_mass_by_density(const Dist& base, const Expr& from, const Expr& to, std::size_t count) {
  const bool in_logs = base.support().range().low == 0;
  const Expr width = in_logs ? log1p((to - from) / from) : to - from;
  const Dist each = with_count(base, count);
  Expr total;
  for (const double side : {-1.0, 0.0, 1.0}) {
    const Expr step = (1 + side * std::sqrt(0.6)) / 2 * width;
    const Expr x = broadcast(in_logs ? from * exp(step) : from + step, count);
    const Expr term = each.log_density(x) + (in_logs ? log(x) : 0.0) + std::log((side == 0 ? 8 : 5) / 18.0);
    total = total ? logaddexp(total, term) : term;
  }
  return total + log(width);
}

}  // namespace

Expr just_below(const Support& support, const Expr& x) {
  if (support.is_continuous()) return x;
  if (support.kind == Support::Kind::integer) return ceil(x) - 1;
  return x - clamp(max(abs(x) * 0x1p-52, 4 * tie_slack(x)), 1e-300, 1e300);
}

Expr log_mass_between(const Dist& base, const Expr& from, const Expr& to) {
  if (from.is_all(-infinity)) return base.log_cdf(to);
  if (to.is_all(infinity)) return base.log_sf(from);
  const Expr below = base.log_cdf(from);
  if (!below) return {};
  const Expr is_low = below_seam(below, -1);
  const Expr wider = select(is_low, base.log_cdf(to), base.log_sf(from)),
             narrower = select(is_low, below, base.log_sf(to));
  const Expr plain = log_difference(wider, narrower);
  const Support support = base.support();
  if (!base.parts.empty() || !support.is_continuous() || !support.lower.known() || !support.upper.is_all(infinity))
    return plain;
  // Under a huge scale the two tails differ by rounding alone, and a search would climb that.
  const Expr is_inside = both(below_seam(from - to, 0), below_seam(support.lower - from, 0));
  const Expr is_narrow = both(below_seam(wider - narrower - min(1e-8 * (1 - wider), 0.01), 0), is_inside);
  return is_narrow.is_all(0) ? plain : select(is_narrow, log_mass_by_density(base, from, to, plain.size()), plain);
}

namespace {

class Truncated final : public BuiltFamily {
 public:
  Truncated() : BuiltFamily("Truncated", {"lower", "upper"}) {}

  Traits traits() const override { return {FamilyId::truncated}; }

  Support support(const Dist& dist) const override {
    Support values = base(dist).support();
    const bool whole = values.kind == Support::Kind::integer;
    values.lower = clamp(whole ? ceil(lower(dist)) : lower(dist), values.lower, infinity);
    values.upper = clamp(whole ? floor(upper(dist)) : upper(dist), -infinity, values.upper);
    std::erase_if(values.values,
                  [&](double x) { return x < values.lower.range().low || x > values.upper.range().high; });
    return values;
  }

  bool allows_bounds(const Dist& dist) const override {
    const Support own = support(dist), whole = base(dist).support();
    const bool cut = own.lower.key() != whole.lower.key() || own.upper.key() != whole.upper.key();
    return cut || base(dist).family->allows_bounds(base(dist));
  }

  Expr is_atom(const Dist& dist, const Expr& x) const override {
    return both(inside(dist, x), base(dist).family->is_atom(with_count(base(dist), dist.count), x));
  }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    const Expr log_kept = is_normalised(dist) ? log_mass(dist) : 0.0;
    if (!log_kept) throw Error("`{}` has no cdf here, so it cannot be truncated", base(dist).name());
    // Further out the density and the mass kept are so small that their ratio is rounding, which can pass for a peak.
    constexpr double least_log_kept = -1e12;
    const Expr is_in_reach = log_kept.known()                  ? less(-infinity, log_kept)
                             : base(dist).is(FamilyId::normal) ? 1.0
                                                               : below_seam(-log_kept, -least_log_kept);
    const Expr possible = both(inside(dist, x), is_in_reach);
    const Expr plain = with_count(base(dist), dist.count).log_density(x) - log_kept;
    const bool may_be_far = !log_kept.known() || log_kept.range().low < -1e5;
    return where(possible, base(dist).is(FamilyId::normal) && may_be_far ? far_out(dist, x, plain) : plain);
  }

  // By rejection while that pays, and then by inversion.
  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    Index open = consecutive(dist.count);
    for (std::size_t round = 0, accepted = open.size();
         !open.empty() && (round < 32 / open.size() || 16 * accepted > open.size()); ++round) {
      poll_interrupt();
      const Dist rest = dist.take(open);
      std::vector<double> draws(open.size());
      with_count(base(rest), open.size()).draw(rng, draws);
      std::size_t kept = 0;
      for (std::size_t i = 0; i < draws.size(); ++i) {
        if (std::isunordered(lower(rest).value(i), upper(rest).value(i))) draws[i] = not_a_number;
        out[open[i]] = draws[i];
        if (draws[i] < lower(rest).value(i) || draws[i] > upper(rest).value(i)) open[kept++] = open[i];
      }
      accepted = open.size() - kept;
      open.resize(kept);
    }
    if (open.empty()) return;
    std::vector<double> levels(open.size());
    for (double& level : levels) level = rng.uniform();
    const Expr draws = invert(dist.take(open), Expr(std::move(levels)));
    for (std::size_t i = 0; i < open.size(); ++i) out[open[i]] = draws.value(i);
  }

  Expr log_cdf(const Dist& dist, const Expr& x) const override {
    return log_share(dist, start(dist), min(x, upper(dist)));
  }
  Expr log_sf(const Dist& dist, const Expr& x) const override {
    return log_share(dist, max(x, start(dist)), upper(dist));
  }
  Expr quantile(const Dist& dist, const Expr& q) const override {
    return is_normalised(dist) ? search_quantile(dist, q) : Expr();
  }

  Expr mean(const Dist& dist) const override { return moment(dist, &NormalMoments::mean, integrate_mean); }
  Expr variance(const Dist& dist) const override { return moment(dist, &NormalMoments::variance, integrate_variance); }

  Expr mode(const Dist& dist) const override {
    const Support values = support(dist);
    const Expr peak = base(dist).mode();
    const bool one_peak =
        peak && base(dist).parts.empty() && values.kind != Support::Kind::listed && !base(dist).traits().may_dip;
    return one_peak ? clamp(peak, values.lower, values.upper) : search_mode(dist);
  }

  // The coordinate is the log of the distance from a bound, or the difference of two such logs.
  std::optional<Spread> spread(const Dist& dist) const override {
    const std::optional<Spread> whole = base(dist).spread();
    if (!whole || !whole->standard || !base(dist).support().lower.is_all(-infinity) || whole->scale.known())
      return std::nullopt;
    Spread cut{0.0, 0.0};
    const Support values = support(dist);
    for (const auto& [bound, side] : {std::pair(values.lower, 1.0), std::pair(values.upper, -1.0)}) {
      if (bound.is_all(-side * infinity)) continue;
      if (std::ranges::any_of(bound->values, [](double x) { return std::isinf(x); })) return std::nullopt;
      // In scales, the typical distance is `depth` where that is large, and about 1 / |depth| far outside the bound.
      const Expr depth = side * (whole->location - bound) / whole->scale, root = sqrt(square(depth) + 2);
      const Expr distance = select(less(depth, 0.0), 1 / (root - depth), (root + depth) / 2);
      cut = {cut.location + side * log(whole->scale * distance), cut.scale + 1 / sqrt(0.7 + square(distance))};
    }
    return cut;
  }

 private:
  struct NormalMoments {
    Expr mean, variance;
  };

  static const Dist& base(const Dist& dist) { return dist.parts[0]; }
  static const Expr& lower(const Dist& dist) { return dist.args[0].value; }
  static const Expr& upper(const Dist& dist) { return dist.args[1].value; }
  static Expr start(const Dist& dist) { return just_below(base(dist).support(), lower(dist)); }
  static Expr inside(const Dist& dist, const Expr& x) {
    return Support{Support::Kind::real, lower(dist), upper(dist)}.contains(x);
  }
  static Expr log_mass(const Dist& dist) { return log_mass_between(base(dist), start(dist), upper(dist)); }

  // Where a Normal's mean is far outside a bound, its density and the mass kept are both so small that rounding would
  // rule their ratio. Then that is taken from the bound, by the series for Mills's ratio.
  static Expr far_out(const Dist& dist, const Expr& x, const Expr& plain) {
    constexpr double far = 1000;  // in sds
    const Expr centre = base(dist).parameter("mean"), sd = base(dist).parameter("sd");
    const Expr below = lower(dist) - centre, above = centre - upper(dist);
    const bool has_lower = below.range().high > 0, has_upper = above.range().high > 0;
    if (!has_lower && !has_upper) return plain;
    const auto by_side = [&](const Expr& at_lower, const Expr& at_upper) {
      return has_lower && has_upper ? select(less(above, below), at_lower, at_upper) : has_lower ? at_lower : at_upper;
    };
    const Expr depth = by_side(below, above) / sd, z = max(depth, far);
    const Expr t = by_side(x - lower(dist), upper(dist) - x) / sd;
    Expr steep = log(z) - log(sd) + (1 - 2.5 / square(z)) / square(z) - t * (z + t / 2);
    if (const Expr width = upper(dist) - lower(dist); !width.is_all(infinity)) {
      const Expr w = min(width / sd, 1.0);
      steep = steep - log1mexp(-w * (z + w / 2 + 1 / z));
    }
    return select(less(far, depth), steep, plain);
  }

  static Expr log_share(const Dist& dist, const Expr& from, const Expr& to) {
    const Expr part = log_mass_between(base(dist), from, to);
    return part ? min(part - log_mass(dist), 0) : part;
  }

  // The base's own quantiles are quick, but they lose digits where little mass is kept.
  static Expr invert(const Dist& dist, const Expr& q) {
    const Expr mass = exp(log_mass(dist));
    if (!base(dist).support().is_continuous() || mass.range().low < 1e-7) return search_quantile(dist, q);
    return clamp(base(dist).quantile(exp(base(dist).log_cdf(lower(dist))) + q * mass), lower(dist), upper(dist));
  }

  // A Normal has formulas, but they cancel where little mass is kept: such members are integrated like any other.
  static Expr moment(const Dist& dist, Expr NormalMoments::*which, Expr (*integrate)(const Dist&)) {
    if (!base(dist).is(FamilyId::normal)) return integrate(dist);
    const Expr log_kept = log_mass(dist), formula = normal_moments(dist, log_kept).*which;
    if (!dist.known()) return formula;
    Index doubtful;
    for (std::size_t i = 0; i < dist.count; ++i) {
      if (log_kept.value(i) < -4) doubtful.push_back(i);
    }
    return select(less(log_kept, -4), scatter_add(integrate(dist.take(doubtful)), doubtful, dist.count), formula);
  }

  static NormalMoments normal_moments(const Dist& dist, const Expr& log_kept) {
    const Expr centre = base(dist).parameter("mean"), sd = base(dist).parameter("sd");
    const Expr a = (lower(dist) - centre) / sd, b = (upper(dist) - centre) / sd;
    const auto height = [&](const Expr& z) { return exp(-0.5 * square(z) - special::log_sqrt_two_pi - log_kept); };
    const Expr left = lower(dist).is_all(-infinity) ? 0.0 : height(a),
               right = upper(dist).is_all(infinity) ? 0.0 : height(b);
    const Expr shift = left - right;
    const NormalMoments plain{centre + sd * shift,
                              square(sd) * (1 + times_or_zero(left, a) - times_or_zero(right, b) - square(shift))};
    // Far outside a bound those cancel, and the series for Mills's ratio serves.
    constexpr double far = 30, out_of_reach = 40;
    const Expr depth = max(a, -b);
    if (dist.known() || !(depth.range().high > far)) return plain;
    const Expr z = max(depth, far), u = 1 / square(z), is_far = both(less(far, depth), less(out_of_reach, z * (b - a)));
    const Expr excess = sd / z * (1 + u * (-2 + u * (10 - 74 * u)));
    return {select(is_far, select(less(0.0, a), lower(dist) + excess, upper(dist) - excess), plain.mean),
            select(is_far, square(sd) * u * (1 + u * (-6 + u * (50 - 518 * u))), plain.variance)};
  }
};

}  // namespace

Dist make_truncated(const Dist& base, const Expr& lower, const Expr& upper) {
  static const auto family = std::make_shared<const Truncated>();
  const std::size_t count = base.count != 1 ? base.count : lower.size() != 1 ? lower.size() : upper.size();
  if (!base.is(FamilyId::truncated)) return {family, {{lower}, {upper}}, {base}, count};
  return {family, {{max(lower, base.args[0].value)}, {min(upper, base.args[1].value)}}, base.parts, count};
}

Value call_truncated(const Arguments& arguments, const std::shared_ptr<Rng>& rng) {
  const Bound bound = arguments.bind("Truncated(dist, lower=, upper=)");
  const Distribution base = scalar_distribution_in(bound, "dist");
  const auto [lower, upper] = bounds_in(bound);
  const Shape members = broadcast_shapes(base.members, broadcast_shapes(lower.shape, upper.shape));
  Dist dist =
      make_truncated(part_for(base, members, {}), for_members(lower, members).value, for_members(upper, members).value);
  if (dist.known() && dist.is_normalised() && dist.count > 0) {
    const Expr log_kept =
        log_mass_between(dist.parts[0], just_below(base.dist.support(), dist.args[0].value), dist.args[1].value);
    if (log_kept && log_kept.range().low == -infinity && log_kept.range().high <= 0) {
      throw Error("`{}` has no mass between `lower` and `upper`, so there is nothing to keep", base.dist.name());
    }
  }
  return std::make_shared<Distribution>(std::move(dist), members, Shape(), base.element, rng);
}

}  // namespace bmod
