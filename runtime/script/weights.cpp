#include "runtime/script/weights.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lang/graph/math.hpp"
#include "stdlib/functions/operands.hpp"

namespace bmod {
namespace {

constexpr double most_repeated_numbers = 1 << 22;

Term of_members(Term term, const Index& members) {
  term.value = take_rows(term.value, members, term.dist.width);
  term.dist = term.dist.take(members);
  const std::vector<Key> keys = std::exchange(term.members, {});
  for (std::size_t k = 0; k < members.size() && !keys.empty(); ++k) term.members.push_back(keys[members[k]]);
  return term;
}

}  // namespace

Expr weights_of_members(const ir::Node& weights, const Shape& members, const Passes& passes, Frame& frame) {
  return located(weights.span(), [&] {
    const bool is_by_pass = passes.vary(weights);
    Array values = Value(evaluate_over(weights, is_by_pass ? passes : Passes(), frame)).numbers("`weights`");
    if (!values.data.known()) throw Error("`weights` must be known").hint("write factor w * distribution.logpdf(y)");
    refuse_missing(values, "`weights`");
    if (!std::ranges::all_of(values.data.values(), [](double w) { return w >= 0 && w < infinity; }))
      throw Error("`weights` must be finite, and 0 or more");
    // Weights go with the rows, wherever they are as many.
    const bool are_of_rows =
        values.shape.size() <= members.size() &&
        same_lengths(values.shape, Shape(members.begin(), members.begin() + std::ssize(values.shape)));
    const auto after = is_by_pass ? std::ssize(passes.dimensions) : are_of_rows ? std::ssize(values.shape) : 0;
    while (values.shape.size() < members.size() && after > 0)
      values.shape.insert(values.shape.begin() + after, Axis::stretching());
    return broadcast(stretch(values.data, values.shape, members), size_of(members));
  });
}

// Whole weights repeat the members, so that every method sees plain observations. Others are a power of the density.
std::vector<Term> weighted(const Term& observation, const Expr& weights) {
  const bool repeats = std::ranges::all_of(weights.values(), [](double w) { return w == std::floor(w); }) &&
                       sum(weights).value() * static_cast<double>(observation.dist.width) <= most_repeated_numbers;
  Index members;
  for (std::uint32_t k = 0; k < weights.size(); ++k)
    members.insert(members.end(), repeats ? static_cast<std::size_t>(weights.value(k)) : weights.value(k) > 0, k);
  if (members.empty()) return {};
  Term term = of_members(observation, members);
  if (repeats) return {term};
  if (!term.dist.has_density()) throw Error("a simulator has no density, so its weights must be whole numbers");
  const Expr w = gather(weights, members);
  Term power = term;
  power.kind = Term::Kind::factor;
  if (!term.dist.is(FamilyId::normal)) {
    power.value = w * term.log_density();
    return {power};
  }
  // A power of a Normal density is a narrower one, which the exact methods know.
  const Expr sd = term.dist.scale();
  term.dist = make_dist(FamilyId::normal, {term.dist.location(), sd / sqrt(w)}, members.size());
  const Expr excess = sd.size() == 1 ? sum(1 - w) : 1 - w;
  power.value = sum(excess * (log(sd) + std::log(2 * std::numbers::pi) / 2)) - sum(log(w)) / 2;
  return {term, power};
}

}  // namespace bmod
