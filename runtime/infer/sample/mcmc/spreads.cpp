#include "runtime/infer/sample/mcmc/spreads.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "lang/graph/math.hpp"

namespace bmod::mcmc {
namespace {

Spread exact_spread(const Dist& prior, std::string_view standard, std::string_view location, std::string_view scale) {
  std::vector<Expr> parameters;
  for (const std::string& name : prior.parameter_names()) {
    parameters.push_back(name == location ? 0.0 : name == scale ? 1.0 : prior.parameter(name));
  }
  return {prior.parameter(location), prior.parameter(scale), make_dist(standard, std::move(parameters), prior.count)};
}

std::optional<Spread> of_normal(const Dist& prior) { return exact_spread(prior, "Normal", "mean", "sd"); }
std::optional<Spread> of_log_normal(const Dist& prior) { return exact_spread(prior, "Normal", "meanlog", "sdlog"); }
std::optional<Spread> of_location_scale(const Dist& prior) { return exact_spread(prior, prior.name(), "loc", "scale"); }

// The mean and variance of the log of a Gamma draw are digamma and trigamma. These have their limits at both ends.
Expr log_gamma_mean(const Expr& shape) { return log(shape + 0.5) - 1 / shape; }
Expr log_gamma_variance(const Expr& shape) { return 1 / (shape + 0.5) + 1 / square(shape); }

std::optional<Spread> of_gamma(const Dist& prior) {
  const Expr shape = prior.parameter("shape");
  return Spread{log_gamma_mean(shape) - log(prior.parameter("rate")), sqrt(log_gamma_variance(shape))};
}

std::optional<Spread> of_inverse_gamma(const Dist& prior) {
  const Expr shape = prior.parameter("shape");
  return Spread{log(prior.parameter("scale")) - log_gamma_mean(shape), sqrt(log_gamma_variance(shape))};
}

std::optional<Spread> of_weibull(const Dist& prior) {
  const Expr shape = prior.parameter("shape");
  return Spread{log(prior.parameter("scale")) + log_gamma_mean(1.0) / shape, sqrt(log_gamma_variance(1.0)) / shape};
}

std::optional<Spread> of_beta(const Dist& prior) {
  const Expr alpha = prior.parameter("alpha"), beta = prior.parameter("beta");
  return Spread{log_gamma_mean(alpha) - log_gamma_mean(beta),
                sqrt(log_gamma_variance(alpha) + log_gamma_variance(beta))};
}

// The coordinate is the log of the distance from a bound, or the difference of two such logs.
std::optional<Spread> of_truncated(const Dist& prior) {
  const std::optional<Spread> base = spread_of(prior.parts.front());
  if (!base || !base->standard || !prior.parts.front().support().lower.is_all(-infinity) || base->scale.known())
    return std::nullopt;
  Spread spread{0.0, 0.0};
  const Support support = prior.support();
  for (const auto& [bound, side] : {std::pair(support.lower, 1.0), std::pair(support.upper, -1.0)}) {
    if (bound.is_all(-side * infinity)) continue;
    if (std::ranges::any_of(bound->values, [](double x) { return std::isinf(x); })) return std::nullopt;
    // In scales, the typical distance is `inside` where that is large, and about 1 / |inside| far outside the bound.
    const Expr inside = side * (base->location - bound) / base->scale, root = sqrt(square(inside) + 2);
    const Expr distance = select(less(inside, 0.0), 1 / (root - inside), (root + inside) / 2);
    spread = {spread.location + side * log(base->scale * distance), spread.scale + 1 / sqrt(0.7 + square(distance))};
  }
  return spread;
}

struct SpreadRule {
  std::string_view family;
  std::optional<Spread> (*of)(const Dist&);
};

constexpr std::array spread_rules{
    SpreadRule{"Normal", of_normal},
    SpreadRule{"LogNormal", of_log_normal},
    SpreadRule{"StudentT", of_location_scale},
    SpreadRule{"Cauchy", of_location_scale},
    SpreadRule{"Laplace", of_location_scale},
    SpreadRule{"Logistic", of_location_scale},
    SpreadRule{"Gumbel", of_location_scale},
    SpreadRule{"SkewNormal", of_location_scale},
    SpreadRule{"Gamma", of_gamma},
    SpreadRule{"InverseGamma", of_inverse_gamma},
    SpreadRule{"Beta", of_beta},
    SpreadRule{"Weibull", of_weibull},
    SpreadRule{"Truncated", of_truncated},
};

}  // namespace

std::optional<Spread> spread_of(const Dist& prior) {
  const auto rule = std::ranges::find(spread_rules, prior.name(), &SpreadRule::family);
  return rule == spread_rules.end() ? std::nullopt : rule->of(prior);
}

}  // namespace bmod::mcmc
