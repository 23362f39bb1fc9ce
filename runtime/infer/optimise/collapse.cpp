#include "runtime/infer/optimise/collapse.hpp"

#include <algorithm>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"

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

}  // namespace bmod
