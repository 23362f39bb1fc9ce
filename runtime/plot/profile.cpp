#include "runtime/plot/profile.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "lang/graph/math.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_listed_values = 1000;

Profile::Curve at_each(std::function<double(double)> f) {
  return [f = std::move(f)](std::vector<double> points) {
    std::ranges::transform(points, points.begin(), f);
    return points;
  };
}

// What `xlim=` shows must be computed too, as far as there is anything there.
void reach_limits(Range limits, double least, double greatest, Range& view) {
  if (std::isfinite(limits.low)) view.low = std::min(view.low, std::max(std::floor(limits.low), least));
  if (std::isfinite(limits.high)) view.high = std::max(view.high, std::min(std::ceil(limits.high), greatest));
}

Error not_positive(const Profile& profile) {
  return Error("`{}` can be 0 or less, which has no place on a log axis", profile.name).hint("leave out `log=`");
}

std::vector<double> in_axis_units(std::vector<double> values, const Profile& profile) {
  if (!profile.is_log) return values;
  if (std::ranges::any_of(values, [](double value) { return value <= 0; })) throw not_positive(profile);
  for (double& value : values) value = std::log10(value);
  return values;
}

Range log_range(Range range) { return {std::log10(std::max(range.low, 0.0)), std::log10(std::max(range.high, 0.0))}; }

void describe_by(const Sample& sample, Profile& profile) {
  if (sample.empty()) throw Error("`{}` has no finite value to plot", profile.name);
  profile.view = view_of([&](double level) { return sample.quantile(level); }, profile.support);
  profile.view.whole = sample.is_whole() && !profile.is_log;
  profile.cdf = at_each([sample](double x) { return sample.cdf(x); });
}

void take_masses(const Sample& sample, Profile& profile) {
  profile.values = sample.values();
  profile.masses = sample.masses();
  if (sample.values().size() <= 12)
    profile.view = {sample.values().front(), sample.values().back(), profile.view.whole};
}

void from_data(const Expr& data, Profile& profile) {
  const Sample& sample = profile.data.emplace(in_axis_units(data->values, profile));
  describe_by(sample, profile);
  profile.view = {sample.values().front(), sample.values().back(), profile.view.whole};
  const bool is_few_counts = profile.view.whole && profile.view.high - profile.view.low <= 30;
  if (is_few_counts || profile.element != Element::number || sample.values().size() == 1) take_masses(sample, profile);
}

// The density of the log, so that areas are still probabilities.
void take_logs(const Dist& dist, Profile& profile) {
  if (profile.support.low < 0 && profile.cdf({0.0})[0] > 1e-4) throw not_positive(profile);
  const auto powers = [](const std::vector<double>& x) { return pow(10.0, Expr(x)); };
  profile.support = log_range(profile.support);
  profile.view = view_of([&](double level) { return std::log10(std::max(dist.quantile(level).value(), 1e-300)); },
                         profile.support);
  profile.cdf = [powers, cdf = profile.cdf](const std::vector<double>& x) { return cdf(powers(x)->values); };
  profile.density = [powers, density = profile.density](const std::vector<double>& x) {
    return (Expr(density(powers(x)->values)) * powers(x) * std::numbers::ln10)->values;
  };
}

bool from_formula(const Dist& dist, Range limits, Profile& profile) {
  const Support support = dist.support();
  const bool whole = support.kind == Support::Kind::integer;
  if (!dist.is_normalised() || !dist.has_density() ||
      !((whole && !profile.is_log) || support.kind == Support::Kind::real) || !dist.quantile(0.5))
    return false;
  profile.support = support.range();
  profile.view = view_of([&](double level) { return dist.quantile(level).value(); }, profile.support);
  if (!std::isfinite(profile.view.high - profile.view.low)) return false;
  profile.view.whole = whole;
  const auto places = [whole](const std::vector<double>& x) { return whole ? floor(Expr(x)) : Expr(x); };
  profile.cdf = [=](const std::vector<double>& x) { return broadcast(exp(dist.log_cdf(places(x))), x.size())->values; };
  profile.density = [=](const std::vector<double>& x) {
    return broadcast(exp(dist.take(Index(x.size(), 0)).log_density(places(x))), x.size())->values;
  };
  if (profile.is_log) take_logs(dist, profile);
  if (whole) reach_limits(limits, profile.support.low, profile.support.high, profile.view);
  if (whole && profile.view.high - profile.view.low <= most_bars) {
    const auto count = static_cast<std::size_t>(profile.view.high - profile.view.low) + 1;
    profile.values = evenly_spaced(profile.view.low, profile.view.high, count);
    profile.masses = std::exchange(profile.density, nullptr)(profile.values);
  }
  return true;
}

bool from_masses(const Belief& belief, Profile& profile) {
  const auto listed = belief.is_discrete() ? belief.masses(most_listed_values) : std::nullopt;
  if (!listed) return false;
  const Sample sample(in_axis_units(listed->values.data->values, profile), listed->masses.data.values());
  describe_by(sample, profile);
  take_masses(sample, profile);
  const Expr& e = belief.quantity.data;
  if (belief.posterior.needs_draws(equal(e, sample.quantile(0.5)))) profile.draws = belief.posterior.sample(e).count;
  return true;
}

// A sampler's run is taken as it is. Draws from an exact fit are cheap, so there are more of them.
Points draws_of(const Posterior& posterior, const Expr& e) {
  constexpr std::size_t for_a_smooth_curve = 40'000;
  if (posterior.has_sampler() || posterior.inference().settings.draws) return posterior.sample(e);
  Draws draws = posterior.draws(e, for_a_smooth_curve);
  return {.count = draws.count, .values = std::move(draws.values)};
}

// A value that many draws share is a point mass, as at a censoring bound, and must not be smoothed.
void smooth(const Sample& sample, double worth, Profile& profile) {
  const double least_mass = profile.view.whole ? 1 : std::max(0.01, 10 / sample.effective_size());
  std::vector<double> weights = sample.masses();
  double share = 1;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] <= least_mass) continue;
    profile.values.push_back(sample.values()[i]);
    profile.masses.push_back(weights[i]);
    share -= std::exchange(weights[i], 0);
  }
  const Sample rest(sample.values(), weights);
  if (rest.values().size() < 2) return;
  constexpr double calming = 1.2;  // the eye takes a small wiggle for a feature, so it pays to smooth a little more
  const double bandwidth = std::max(calming * best_bandwidth(rest, profile.view, profile.support, share * worth),
                                    profile.view.whole ? 1.0 : 0.0);
  profile.density = at_each([share, curve = kernel_density(rest, profile.view, profile.support, bandwidth)](double x) {
    return share * curve(x);
  });
}

void from_draws(Points points, Range limits, Profile& profile) {
  points.values = in_axis_units(std::move(points.values), profile);
  const Sample sample(points.values, points.weights);
  describe_by(sample, profile);
  reach_limits(limits, sample.values().front(), sample.values().back(), profile.view);
  profile.draws = sample.values().size() > 1 ? points.count : 0;
  const bool is_few_counts = profile.view.whole && profile.view.high - profile.view.low <= most_bars;
  if (is_few_counts || profile.element != Element::number ||
      sample.values().size() <= std::max<std::size_t>(1, sample.size() / 100)) {
    return take_masses(sample, profile);
  }
  const double worth = points.chains > 0 ? sample_mean({points.values, points.weights, points.chains}).ess : infinity;
  smooth(sample, std::fmax(10, std::fmin(worth, sample.effective_size())), profile);
}

}  // namespace

double Profile::mass_at(double value) const {
  const auto found = std::ranges::lower_bound(values, value);
  return found != values.end() && *found == value ? masses[found - values.begin()] : 0;
}

std::vector<double> labels_in(std::span<const Profile> profiles) {
  std::map<double, double> totals;
  for (const Profile& profile : profiles) {
    for (std::size_t i = 0; i < profile.values.size(); ++i) totals[profile.values[i]] += profile.masses[i];
  }
  std::vector<double> labels;
  for (const auto& [label, total] : totals) labels.push_back(label);
  std::ranges::stable_sort(labels, std::greater(), [&](double label) { return totals[label]; });
  labels.resize(std::min(labels.size(), most_labels));
  std::ranges::sort(labels, {}, [&](double label) { return label_of(label, profiles[0].element); });
  return labels;
}

Range view_of(const std::function<double(double)>& quantile, Range support) {
  constexpr double tail = 0.001;
  Range view{quantile(tail), quantile(1 - tail)};
  const double low = quantile(0.1), high = quantile(0.9), reach = 2 * (high - low);
  if (reach > 0) view = {std::max(view.low, low - reach), std::min(view.high, high + reach)};
  const double near = (view.high - view.low) / 4;
  if (view.low - support.low <= near) view.low = support.low;
  if (support.high - view.high <= near) view.high = support.high;
  if (support.whole) view = {std::floor(view.low), std::ceil(view.high)};
  return view;
}

Profile profile_of(const Subject& subject, const AxisChoice& axis) try {
  const Expr& e = subject.values.data;
  Profile profile{subject.shown(), subject.values.element};
  profile.is_log = axis.is_log && profile.element == Element::number;
  if (subject.name.starts_with("prior(")) profile.role = Profile::Role::prior;
  if (!subject.posterior) {
    from_data(e, profile);
    return profile;
  }
  const std::optional<Dist> dist = subject.posterior->marginals(e);
  if (dist && from_formula(*dist, axis.limits, profile)) return profile;
  profile.support = profile.is_log ? log_range(e.range()) : e.range();
  if (!from_masses({*subject.posterior, subject.values}, profile))
    from_draws(draws_of(*subject.posterior, e), axis.limits, profile);
  return profile;
} catch (Error& error) {
  throw std::move(error).at(subject.span);
}

// A vague prior beside a sharp posterior would leave the posterior a mere spike, so it is cut short.
Range shared_view(std::span<const Profile> profiles, double most_widths) {
  const auto width = [](const Profile& profile) { return profile.view.high - profile.view.low; };
  double narrowest = infinity;
  for (const Profile& profile : profiles) {
    if (!profile.data && width(profile) > 0) narrowest = std::min(narrowest, width(profile));
  }
  Scale sharp, all;
  bool whole = true;
  for (const Profile& profile : profiles) {
    const std::array ends{profile.view.low, profile.view.high};
    all.include(ends);
    if (profile.data || width(profile) <= most_widths * narrowest) sharp.include(ends);
    whole = whole && profile.view.whole;
  }
  const double reach = most_widths / 10 * (sharp.high - sharp.low);
  return {std::max(all.low, sharp.low - reach), std::min(all.high, sharp.high + reach), whole};
}

void add_notes(std::span<const Profile> profiles, Range view, Figure& figure) {
  std::size_t fewest_draws = SIZE_MAX;
  std::vector<std::string> estimated;
  for (const Profile& profile : profiles) {
    if (profile.role == Profile::Role::likelihood) continue;
    if (profile.draws > 0) {
      estimated.push_back(profile.name);
      fewest_draws = std::min(fewest_draws, profile.draws);
    }
    if (profile.element == Element::text && profile.values.size() > most_labels) {
      figure.notes.push_back(fmt::format("Only the {} likeliest of the {} values of {} are shown.", most_labels,
                                         profile.values.size(), profile.name));
    }
    if (profile.element != Element::number) continue;
    const std::vector<double> below = profile.cdf({std::nextafter(view.low, -infinity), view.high});
    const double beyond = 1 - (below[1] - below[0]);
    if (beyond >= 0.01)
      figure.note_once(
          fmt::format("{:.3g}% of {} lies beyond the axis.", std::round(1000 * beyond) / 10, profile.name));
  }
  if (estimated.empty()) return;
  const std::string which = estimated.size() == profiles.size() ? "Estimated" : listed(estimated) + ": estimated";
  figure.note_once(fmt::format("{} from {} draws.", which, fewest_draws));
}

}  // namespace bmod
