#include "stdlib/regression/families.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>
#include <vector>

#include "lang/base/diagnostic.hpp"

namespace bmod::regression {
namespace {

// The links of a chance centre the prior on even odds. A plain square would give every fit a mirror image.
constexpr std::array links{
    Link{"identity", "eta", [](double mean) { return mean; }},
    Link{"log", "exp(eta)", [](double mean) { return std::log(mean); }},
    Link{"inverse", "1 / eta", [](double mean) { return 1 / mean; }},
    Link{"sqrt", "eta * abs(eta)", [](double mean) { return std::sqrt(mean); }},
    Link{"logit", "inv_logit(eta)", [](double /*mean*/) { return 0.0; }},
    Link{"probit", "inv_probit(eta)", [](double /*mean*/) { return 0.0; }},
    Link{"cloglog", "-expm1(-exp(eta))", [](double /*mean*/) { return 0.0; }},
};

using enum ResponseFamily::Values;

constexpr std::array families{
    ResponseFamily{"normal", real, "identity log inverse", "Normal(mu, sigma)", {}, "sigma"},
    ResponseFamily{"student", real, "identity log inverse", "StudentT(nu, mu, sigma)", {}, "sigma"},
    ResponseFamily{"lognormal", logged, "identity", "LogNormal(mu, sigma)", {}, "sigma", {}, "exp(mu + sigma^2 / 2)"},
    ResponseFamily{
        "gamma", positive, "log identity inverse", "Gamma(shape, rate=shape / mu)", {}, "shape", "LogNormal(1, 2.5)"},
    ResponseFamily{"weibull", positive, "log", "Weibull(shape, mu)", "", "shape", "LogNormal(0, 1.5)",
                   "mu * exp(lgamma(1 + 1 / shape))"},
    ResponseFamily{"beta", share, "logit probit cloglog", "Beta(mean=mu, concentration=concentration)", "",
                   "concentration", "LogNormal(2, 2.5)"},
    ResponseFamily{"bernoulli", binary, "logit probit cloglog", "Bernoulli(mu)", "Bernoulli(logit=eta)"},
    ResponseFamily{"binomial", successes, "logit probit cloglog", "Binomial(n, mu)", "Binomial(n, logit=eta)", "", "",
                   "n * mu"},
    ResponseFamily{"poisson", count, "log identity sqrt", "Poisson(mu)", "Poisson(log_rate=eta)"},
    ResponseFamily{"negative_binomial", count, "log identity sqrt", "NegativeBinomial(mean=mu, dispersion=dispersion)",
                   "NegativeBinomial(log_mean=eta, dispersion=dispersion)", "dispersion", "LogNormal(1, 1.5)"},
    ResponseFamily{"ordinal", ordered, "logit probit cloglog"},
    ResponseFamily{"categorical", unordered, "logit"},
};

}  // namespace

ResponseFamily family_named(const std::string& name) {
  std::vector<std::string> names;
  for (ResponseFamily family : families) {
    if (names.emplace_back(family.name) == name) return family;
    if (family.values == real || family.values == binary || family.values >= ordered) continue;
    family.is_zero_inflated = true;
    if (names.emplace_back(fmt::format("zero_inflated_{}", family.name)) == name) return family;
  }
  const auto near = name == "gaussian" ? "normal" : name == "cumulative" ? "ordinal" : nearest_name(name, names);
  Error error("there is no family \"{}\"", name);
  throw near ? std::move(error).hint("did you mean \"{}\"?", *near) : std::move(error).hint("see `help regression`");
}

const Link& link_named(std::string_view name, const ResponseFamily& family) {
  std::vector<std::string> names;
  std::istringstream words{std::string(family.links)};
  for (std::string word; words >> word; names.push_back('"' + word + '"')) {
    if (name.empty() || name == word) return *std::ranges::find(links, word, &Link::name);
  }
  throw Error("the link of the {} family is {}, not \"{}\"", family.name, listed(names, "or"), name);
}

}  // namespace bmod::regression
