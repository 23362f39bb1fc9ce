#include "runtime/infer/optimise/collapse.hpp"

#include <algorithm>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"

namespace bmod {
namespace {

bool is_spread_by(const Unknown& unknown, const Unknown& scale) {
  const std::vector<Expr> parameters = unknown.prior.expressions();
  return std::ranges::any_of(parameters, [&](const Expr& parameter) { return depends_on(parameter, scale.node); });
}

double height_with(const Part& part, std::span<const Expr> values, std::size_t scale, const Expr& factor) {
  Substitution at;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const Unknown& unknown = part.unknowns[k];
    const Expr mode = k > scale && is_spread_by(unknown, part.unknowns[scale])
                          ? unknown.prior.rewritten(std::cref(at)).mode()
                          : Expr();
    at.set(unknown.node, k == scale ? values[k] * factor : mode ? broadcast(mode, unknown.node.size()) : values[k]);
  }
  return at(part.log_prior() + part.log_likelihood()).value();
}

// Factors that shrink the whole of a scale, or one element of it. A precision shrinks the spread as it grows.
std::vector<Expr> shrinkings(std::size_t size) {
  constexpr std::size_t most_elements = 8;
  std::vector<Expr> factors{1e-20, 1e20};
  for (std::size_t i = 0; size > 1 && i < std::min(size, most_elements); ++i) {
    std::vector<double> one(size, 1.0);
    one[i] = 1e-20;
    factors.emplace_back(std::move(one));
  }
  return factors;
}

// Those of a mixture's parts, or of the parts that labels choose from. One that cannot move onto a datum counts as
// huge.
Expr scales_of_parts(const Dist& dist) {
  const auto scale_of = [](const Dist& one) {
    const bool can_move = !one.traits().location.empty() && !one.traits().scale.empty() && !one.location().known();
    return can_move ? one.scale() : Expr(1e100);
  };
  std::vector<Expr> scales;
  if (dist.is(FamilyId::mixture)) std::ranges::transform(dist.parts, std::back_inserter(scales), scale_of);
  if (const Expr own = scale_of(dist); own->kind == Kind::pick) scales.push_back(own.arg(0));
  return scales.empty() ? Expr(1.0) : concat(std::move(scales));
}

// Whether the density of one datum outgrows the prior, as one number of the unknown shrinks only some of the scales.
bool shrinks_some(const Expr& scales, const Unknown& unknown, const Substitution& at_peak, bool with_prior) {
  constexpr std::size_t most_elements = 8;
  const Expr value = at_peak(unknown.node);
  const auto at = [&](const Expr& e, const Expr& move) {
    return at_peak(Substitution(unknown.node, unknown.node.range().low < 0 ? value + move : value * exp(move))(e));
  };
  const Expr prior = with_prior ? sum(unknown.prior.log_density(unknown.node)) : 0.0;
  for (std::size_t i = 0; value.known() && i < 2 * std::min(value.size(), most_elements); ++i) {
    const Expr step = place(i % 2 == 0 ? -20.0 : 20.0, static_cast<double>(i >> 1), value.size());
    const Expr gains = log(at(scales, step) / at(scales, 2 * step)), cost = at(prior, step) - at(prior, 2 * step);
    if (gains.known() && cost.known() && gains.range().low < 1e-6 &&
        gains.range().high > std::max(cost.value(), 0.0) + 1)
      return true;
  }
  return false;
}

}  // namespace

std::optional<Diagnostic> collapsing_scale(const Part& part, std::span<const Expr> values) {
  std::vector<Expr> parameters;
  for (const Unknown& unknown : part.unknowns)
    std::ranges::copy(unknown.prior.expressions(), std::back_inserter(parameters));
  const UnknownSet parents(unknowns_in(parameters));
  constexpr std::size_t most_scales = 16;
  for (std::size_t k = 0, tried = 0; k < part.unknowns.size() && tried < most_scales; ++k) {
    const Unknown& scale = part.unknowns[k];
    const Support support = scale.prior.support();
    const bool is_scale =
        support.kind == Support::Kind::covariance || (support.kind == Support::Kind::real && support.lower.is_all(0));
    if (!is_scale || !parents.contains(scale.node)) continue;
    ++tried;
    for (const Expr& factor : shrinkings(scale.node.size())) {
      poll_interrupt();
      const double near = height_with(part, values, k, factor);
      if (!(near > -infinity && height_with(part, values, k, square(factor)) > near + 1)) continue;
      const auto spread = std::ranges::find_if(part.unknowns, [&](const Unknown& u) { return is_spread_by(u, scale); });
      return Diagnostic{
          fmt::format(
              "the maximum is not finite: the density grows without limit as `{}` goes to {} and `{}` loses its spread",
              scale.name, factor.is_all(1e20) ? "infinity" : "0", spread->name),
          fmt::format("integrate out the layer below it, as in map({}, integrate={}), or ask for E({})", scale.name,
                      spread->name.substr(0, spread->name.find('[')), scale.name),
          scale.span};
    }
  }
  return std::nullopt;
}

std::optional<Diagnostic> collapsing_part(const Part& part, const Substitution& at_peak, bool with_priors) {
  KeySet tried;
  for (const Term& term : part.terms) {
    const Expr scales = term.kind == Term::Kind::observation ? scales_of_parts(term.dist) : Expr(1.0);
    if (scales.known() || !tried.insert(scales.key()).second) continue;
    poll_interrupt();
    for (const Unknown& unknown : part.unknowns) {
      if (!depends_on(scales, unknown.node) || !shrinks_some(scales, unknown, at_peak, with_priors)) continue;
      return Diagnostic{
          fmt::format("this is the highest smooth peak that was found: the {} itself grows without limit as `{}` "
                      "shrinks one part of the mixture onto a single datum",
                      with_priors ? "posterior density" : "likelihood", unknown.name),
          fmt::format("under a prior that falls to 0 there, such as LogNormal, map({}) has a true maximum",
                      unknown.name),
          term.span};
    }
  }
  return std::nullopt;
}

Expr barrier_to_collapse(const Part& part, double gaps) {
  std::vector<Expr> scales, data;
  KeySet seen;
  for (const Term& term : part.terms) {
    const Expr own = term.kind == Term::Kind::observation ? scales_of_parts(term.dist) : Expr(1.0);
    if (own.known() || !term.value.known()) continue;
    if (seen.insert(own.key()).second) scales.push_back(own);
    const Dist& first = term.dist.parts.empty() ? term.dist : term.dist.parts[0];
    data.push_back(first.traits().on_log_scale ? log(term.value) : term.value);
  }
  if (scales.empty()) return 0.0;
  const Expr all = concat(std::move(data));
  const auto count = static_cast<double>(all.size());
  const Expr least = gaps * sum(abs(all - sum(all) / count)) / (count * count);
  return -100 * sum(square(square(max(least / concat(std::move(scales)) - 1, 0.0))));
}

}  // namespace bmod
