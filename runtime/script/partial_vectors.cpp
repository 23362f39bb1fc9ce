#include "runtime/script/partial_vectors.hpp"

#include "lang/graph/math.hpp"
#include "runtime/script/declare.hpp"
#include "stdlib/distributions/built/entries.hpp"
#include "stdlib/distributions/multivariate/lumping.hpp"
#include "stdlib/distributions/multivariate/splitting.hpp"

namespace bmod {
namespace {

struct Entries {
  explicit Entries(const Expr& values) : order(values.size()) {
    for (std::uint32_t i = 0; i < values.size(); ++i) (is_missing(values.value(i)) ? gaps : seen).push_back(i);
    for (std::uint32_t k = 0; k < order.size(); ++k) order[k < seen.size() ? seen[k] : gaps[k - seen.size()]] = k;
  }

  Index seen, gaps;
  Index order;  // puts those, end to end, back in their places
};

// The known entries are observed by their marginal, and the gaps are unknowns given those. Nothing if it has none.
Expr observe_by_marginal(const Term& whole, Unknown pattern, Key key, Context& context) {
  auto [seen, gaps, order] = Entries(whole.value);
  const Expr data = gather(whole.value, seen);
  const std::optional<Dist> marginal = marginal_of(whole.dist, seen);
  if (!marginal) return {};
  context.inference.model.add(Term{Term::Kind::observation, data, *marginal, whole.name, whole.span, whole.scope});
  pattern.shape = {Axis(gaps.size())};
  pattern.before_data = marginal_of(whole.dist, gaps);
  const Dist conditional = gaps_given_entries(whole.dist, seen, data, gaps);
  return gather(concat({data, add_unknowns({&conditional, 1}, pattern, key, context)}), std::move(order));
}

void add_factor_for(const Term& whole, const Expr& log_density, Context& context) {
  context.inference.model.add(Term{.kind = Term::Kind::factor,
                                   .value = log_density,
                                   .name = whole.name,
                                   .span = whole.span,
                                   .scope = whole.scope,
                                   .is_in_part = true});
}

// The gaps share what the known counts leave of the total.
Expr observe_counts_in_part(const Term& whole, Unknown pattern, Key key, Context& context) {
  auto [seen, gaps, order] = Entries(whole.value);
  const Expr data = gather(whole.value, seen);
  const CountsInPart counts = counts_in_part(whole.dist, seen, data, gaps);
  add_factor_for(whole, counts.log_mass, context);
  pattern.shape = {Axis(gaps.size())};
  pattern.before_data.emplace();
  const Expr unseen = counts.gaps ? add_unknowns({&*counts.gaps, 1}, pattern, key, context) : counts.left;
  return gather(concat({data, unseen}), std::move(order));
}

bool lacks_whole_steps(const Term& whole) {
  if (!whole.dist.traits().is_sequence || !whole.dist.has_density()) return false;
  return seen_entries(whole.dist, whole.value).size() * whole.dist.parts[0].width == Entries(whole.value).seen.size();
}

// The density of a sequence passes over its gaps.
Expr observe_sequence_in_part(const Term& whole, Unknown pattern, Key key, Context& context) {
  auto [seen, gaps, order] = Entries(whole.value);
  context.inference.model.add(Term(whole));
  const Dist conditional = gaps_given_steps(whole.dist, whole.value);
  pattern.shape = {Axis(gaps.size())};
  pattern.before_data.emplace();
  const Expr unseen = add_unknowns({&conditional, 1}, pattern, key, context);
  return gather(concat({gather(whole.value, seen), unseen}), std::move(order));
}

// The gaps get no prior of their own: the vector's density is a factor.
Expr observe_as_factor(const Term& whole, Unknown pattern, Key key, Context& context) {
  const Expr& values = whole.value;
  Support support = whole.dist.support();
  support.lower = support.lower.range().low;
  support.upper = support.upper.range().high;
  pattern.shape = {Axis(values.size())};
  const Dist flat = make_flat(support, values.size());
  const auto is_gap = [&](std::size_t i, std::size_t /*width*/) { return is_missing(values.value(i)); };
  Expr filled = with_new_members(values, {&flat, 1}, is_gap, pattern, key, context);
  add_factor_for(whole, whole.dist.log_density(filled), context);
  return filled;
}

}  // namespace

Expr observe_in_part(const Term& whole, const Unknown& pattern, Key key, Span data, Context& context) {
  if (Expr filled = observe_by_marginal(whole, pattern, key, context)) return filled;
  if (lacks_whole_steps(whole)) return observe_sequence_in_part(whole, pattern, key, context);
  const Support::Kind kind = whole.dist.support().kind;
  if (kind == Support::Kind::counts)
    return located(data, [&] { return observe_counts_in_part(whole, pattern, key, context); });
  if (!whole.dist.has_density() ||
      (kind != Support::Kind::real && kind != Support::Kind::integer && kind != Support::Kind::listed)) {
    throw Error("a value from `{}` must be known whole or missing whole, but one of `{}` is missing in part",
                whole.dist.name(), pattern.name)
        .at(data);
  }
  return observe_as_factor(whole, pattern, key, context);
}

}  // namespace bmod
