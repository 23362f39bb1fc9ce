// The likelihood of one quantity, on the scale of a density.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/graph/math.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/plot/profile.hpp"

namespace bmod {
namespace {

struct LogLikelihood {
  Profile::Curve at;             // up to a constant
  bool holds_everywhere = true;  // and not only where the posterior has draws
};

// Where the observations bear on nothing else, it is read from the model.
std::optional<LogLikelihood> stated_likelihood(const Subject& subject, bool is_log) {
  const Expr& e = subject.values.data;
  const Selection selection = select(subject.posterior->inference().model, {&e, 1}, Knowledge::posterior);
  if (selection.parts.empty())
    throw Error("nothing has been observed that bears on `{}`, so it has no likelihood", subject.name).at(subject.span);
  const Part& part = selection.parts[0];
  const auto is_simulated = [](const Term& term) {
    return term.kind == Term::Kind::observation && !term.dist.has_density();
  };
  if (selection.parts.size() > 1 || part.unknowns.size() > 1 || part.unknowns[0].node.key() != e.key() ||
      std::ranges::any_of(part.terms, is_simulated))
    return std::nullopt;
  return LogLikelihood{[e, is_log, total = part.log_likelihood()](const std::vector<double>& x) {
    return values_at(total, {{e}, x.size(), is_log ? pow(10.0, Expr(x))->values : x});
  }};
}

Profile::Curve heights_of(const Profile& profile) {
  if (profile.density) return profile.density;
  return [profile](std::vector<double> x) {
    for (double& place : x) place = profile.mass_at(place);
    return x;
  };
}

// The posterior over the prior, by Bayes' rule.
LogLikelihood implied_likelihood(const Subject& subject, const Profile& posterior, const AxisChoice& axis) {
  Inference& inference = subject.posterior->inference();
  const Expr& e = subject.values.data;
  const std::optional<std::size_t> declared = inference.model.position_of(e);
  Profile::Curve prior_heights = [is_log = posterior.is_log](const std::vector<double>& x) {
    return is_log ? pow(10.0, Expr(x))->values : std::vector<double>(x.size(), 1);
  };
  bool is_exact = posterior.draws == 0;
  if (!declared || !inference.model.unknowns()[*declared].prior.traits().is_flat) {
    Subject before = subject;
    before.posterior.emplace(inference, e, Viewpoint{Basis::prior});
    const Profile prior = profile_of(before, axis);
    prior_heights = heights_of(prior);
    is_exact = is_exact && prior.draws == 0;
  }
  return {[prior_heights, heights = heights_of(posterior)](const std::vector<double>& x) {
            return (log(Expr(heights(x))) - log(Expr(prior_heights(x))))->values;
          },
          is_exact};
}

// Relative to the highest. What cannot be computed is 0.
std::vector<double> relative_heights(std::vector<double> logs, double& top) {
  std::ranges::replace_if(
      logs, [](double x) { return !(x < infinity); }, -infinity);
  top = std::ranges::max(logs);
  for (double& height : logs) height = std::exp(height - top);
  return logs;
}

// Widens the view until the likelihood has died away, or has shown that it will not.
Range reach_of(const LogLikelihood& likelihood, const Profile& posterior) {
  constexpr double negligible = 0.005;
  constexpr int most_widenings = 3;
  Range view = posterior.view;
  for (int widening = 0;; ++widening) {
    double top = 0;
    const std::vector<double> x = evenly_spaced(view.low, view.high, 401), y = relative_heights(likelihood.at(x), top);
    const double width = view.high - view.low;
    const Range wider{y.front() > negligible ? std::max(posterior.support.low, view.low - width) : view.low,
                      y.back() > negligible ? std::min(posterior.support.high, view.high + width) : view.high};
    if (widening < most_widenings && (wider.low < view.low || wider.high > view.high)) {
      view = wider;
      continue;
    }
    Scale held;
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (y[i] > negligible) held.include(std::array{x[i - (i > 0)], x[i + (i + 1 < x.size())]});
    }
    return held.low < held.high ? Range{held.low, held.high} : posterior.view;
  }
}

// The central 99%, beyond which a smoothed density is mostly noise.
Range trusted_range(const Profile& posterior) {
  const std::vector<double> x = evenly_spaced(posterior.view.low, posterior.view.high, 401), below = posterior.cdf(x);
  const auto quantile = [&](double level) {
    return x[std::min<std::size_t>(std::ranges::lower_bound(below, level) - below.begin(), x.size() - 1)];
  };
  return {quantile(0.005), quantile(0.995)};
}

}  // namespace

Profile likelihood_of(const Subject& subject, const Profile& posterior, const AxisChoice& axis, Figure& figure) {
  const std::optional<LogLikelihood> stated = stated_likelihood(subject, posterior.is_log);
  const LogLikelihood likelihood = stated ? *stated : implied_likelihood(subject, posterior, axis);
  Profile profile{"likelihood", posterior.element, posterior.view, posterior.support};
  profile.is_log = posterior.is_log;
  profile.role = Profile::Role::likelihood;
  double top = 0;
  if (!posterior.density) {
    profile.values = posterior.values;
    const Expr heights(relative_heights(likelihood.at(profile.values), top));
    profile.masses = (heights / sum(heights))->values;
    figure.note_once("The likelihood is scaled to sum to 1 over the values shown.");
    return profile;
  }
  const bool whole = posterior.view.whole;
  if (!whole) profile.view = likelihood.holds_everywhere ? reach_of(likelihood, posterior) : trusted_range(posterior);
  if (!likelihood.holds_everywhere) profile.support = profile.view;
  std::vector<double> x = evenly_spaced(profile.view.low, profile.view.high, 801);
  if (whole) x = floor(Expr(x))->values;
  const std::vector<double> y = relative_heights(likelihood.at(x), top);
  const double area =
      (std::accumulate(y.begin(), y.end(), 0.0) - (y.front() + y.back()) / 2) * (x.back() - x.front()) / 800;
  profile.density = [at = likelihood.at, shift = top + std::log(area)](const std::vector<double>& places) {
    return exp(Expr(at(places)) - shift)->values;
  };
  figure.note_once(fmt::format("The likelihood{} is scaled to an area of 1.{}",
                               stated ? "" : ", with other unknowns integrated out,",
                               likelihood.holds_everywhere ? "" : " It is estimated only where the posterior lies."));
  return profile;
}

}  // namespace bmod
