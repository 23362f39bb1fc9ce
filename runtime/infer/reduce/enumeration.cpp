#include "runtime/infer/reduce/enumeration.hpp"

#include <algorithm>

#include "lang/graph/affine.hpp"
#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/enumeration/convolution.hpp"
#include "runtime/infer/reduce/enumeration/network.hpp"
#include "runtime/infer/reduce/enumeration/pointwise.hpp"
#include "runtime/infer/reduce/enumeration/reach.hpp"
#include "runtime/infer/reduce/enumeration/recovery.hpp"
#include "runtime/infer/reduce/enumeration/window.hpp"
#include "runtime/infer/reduce/enumeration/working.hpp"

namespace bmod {
namespace enumeration {
namespace {

UnknownSet set_of(std::span<const Unknown> unknowns) {
  UnknownSet set;
  for (const Unknown& unknown : unknowns) set.insert(unknown.node);
  return set;
}

// Which expressions of a part depend on some of its unknowns.
class Mentions {
 public:
  Mentions(const Part& part, const UnknownSet& unknowns) : dependent_(dependent_nodes(part.expressions(), unknowns)) {}

  bool in(const std::vector<Expr>& expressions) const {
    return std::ranges::any_of(expressions, [&](const Expr& e) { return dependent_.contains(e.key()); });
  }

 private:
  KeySet dependent_;
};

Reduction sum_out_once(const Part& part, Network network, Expr& edge_chance) {
  const UnknownSet removed = set_of(network.unknowns);
  const Mentions mentions(part, removed);
  const auto is_free = [&](const Expr& bound) { return !depends_on(bound, removed); };
  Reduction reduction;
  Part summed{network.unknowns};
  for (const Unknown& unknown : part.unknowns) {
    if (removed.contains(unknown.node)) continue;
    const bool is_child = mentions.in(unknown.prior.expressions());
    // The prior of a child that stays goes into the sum.
    if (is_child) network.log_densities.push_back(unknown.prior.log_density(unknown.node));
    reduction.rest.unknowns.push_back(is_child ? with_flat_prior(unknown, is_free) : unknown);
    reduction.rest.unknowns.back().has_prior_in_terms |= is_child && unknown.prior.is_normalised();
  }
  for (const Term& term : part.terms) (mentions.in(term.expressions()) ? summed : reduction.rest).terms.push_back(term);
  for (const Term& term : summed.terms) network.log_densities.push_back(term.log_density());

  const Claim<Solution> claim = solve(network);
  if (const auto* refusal = std::get_if<Refusal>(&claim)) return {.rest = part, .refusals = {*refusal}};
  const Elimination& sums = std::get<Solution>(claim).elimination;
  Term total = term_about(summed.unknowns[0], Term::Kind::prior_factor, {});
  const auto seen =
      std::ranges::find_if(summed.terms, [](const Term& term) { return term.kind != Term::Kind::prior_factor; });
  if (seen != summed.terms.end()) total = {Term::Kind::factor, {}, {}, seen->name, seen->span, seen->scope};
  total.value = sums.log_totals();
  reduction.rest.terms.push_back(std::move(total));
  edge_chance = std::get<Solution>(claim).edge_chance;
  add_conditionals(sums, network.unknowns, reduction);
  reduction.working.push_back(working(std::move(summed), sums));
  return reduction;
}

// A count's sum goes as far as the data draw it.
Reduction sum_out(const Part& part, Network network) {
  constexpr int most_blind_doublings = 7;  // while no value within the cuts is seen to give the data
  std::optional<Reduction> narrowest;
  for (;; ++network.doublings) {
    Expr edge_chance;
    Reduction reduction = sum_out_once(part, network, edge_chance);
    const Reach reach = edge_chance ? reach_of_sum(reduction.rest, edge_chance) : Reach::enough;
    if (reach == Reach::enough)
      return narrowest && !reduction.removed_any() ? std::move(*narrowest) : std::move(reduction);
    if (reach == Reach::too_short) narrowest.reset();
    if (reach == Reach::nothing_possible && !narrowest) narrowest = std::move(reduction);
    if (narrowest && network.doublings >= most_blind_doublings) return std::move(*narrowest);
  }
}

bool is_label(const Unknown& unknown) {
  return is_label_array(unknown) && is_discrete(unknown) && !is_unbounded(unknown);
}

Claim<std::vector<Expr>> means_in(const Network& network) {
  const UnknownSet summed = set_of(network.unknowns);
  const auto is_summed = [&](const Expr& node) { return summed.contains(node); };
  const auto is_closed = [&](const Unknown& u) {
    return std::ranges::all_of(unknowns_in(u.prior.expressions()), is_summed);
  };
  if (std::ranges::any_of(network.unknowns, is_unbounded) && !std::ranges::all_of(network.unknowns, is_closed)) {
    return means_point_by_point(network);
  }
  Claim<Solution> claim = solve(network);
  if (const auto* refusal = std::get_if<Refusal>(&claim)) return *refusal;
  return std::move(std::get<Solution>(claim).means);
}

}  // namespace
}  // namespace enumeration

Reduction sum_out_labels(const Part& part) {
  using namespace enumeration;
  // With nothing continuous there is no conjugate step to go before, and `enumerate` can choose the whole order.
  if (std::ranges::all_of(part.unknowns, is_discrete)) return {.rest = part};
  Network network{.most_sites = 2};
  std::ranges::copy_if(part.unknowns, std::back_inserter(network.unknowns), is_label);
  if (network.unknowns.empty()) return {.rest = part};
  // A child of the labels would lose its prior, and with that any closed form.
  const UnknownSet labels = set_of(network.unknowns);
  const Mentions mentions(part, labels);
  const auto is_other_child = [&](const Unknown& u) {
    return !labels.contains(u.node) && mentions.in(u.prior.expressions());
  };
  if (std::ranges::any_of(part.unknowns, is_other_child)) return {.rest = part};
  return sum_out(part, std::move(network));
}

Reduction enumerate(const Part& part, std::span<const Expr> only) {
  using namespace enumeration;
  const UnknownSet allowed(only);
  Network network;
  std::ranges::copy_if(part.unknowns, std::back_inserter(network.unknowns), [&](const Unknown& unknown) {
    return unknown.node.size() > 0 && is_discrete(unknown) && (only.empty() || allowed.contains(unknown.node));
  });
  if (network.unknowns.empty()) {
    const Span span = part.unknowns.empty() ? Span() : part.unknowns[0].span;
    return {.rest = part, .refusals = {{fmt::format("there is nothing discrete in {}", part.names()), span}}};
  }
  Reduction all = sum_out(part, network);
  if (all.removed_any() || std::erase_if(network.unknowns, is_unbounded) == 0 || network.unknowns.empty()) return all;
  Reduction bounded = sum_out(part, std::move(network));
  bounded.refusals = std::move(all.refusals);
  return bounded;
}

Claim<Expr> expect_by_enumeration(const Expr& quantity, std::span<const Unknown> discrete) {
  using namespace enumeration;
  Expr f = with_scans_unrolled({quantity}, set_of(discrete))[0];
  Network network{.unknowns = {discrete.begin(), discrete.end()}};
  convolve_sums(f, network.unknowns);
  const KeySet dependent = dependent_nodes({&f, 1}, set_of(network.unknowns));
  if (dependent.empty()) return f;
  // A mean passes through what is linear: E[a + b] = E[a] + E[b], and E[c a] = c E[a].
  const auto passes = [&](const Expr& node) {
    return dependent.contains(node.key()) &&
           is_linear_in(node, [&](std::size_t k) { return dependent.contains(node.arg(k).key()); });
  };
  const std::vector<Expr> order = topological({&f, 1}, passes);
  std::ranges::copy_if(order, std::back_inserter(network.wanted),
                       [&](const Expr& node) { return dependent.contains(node.key()) && !passes(node); });
  const Claim<std::vector<Expr>> claim = means_in(network);
  if (const auto* refusal = std::get_if<Refusal>(&claim)) return *refusal;

  Substitution means;
  for (std::size_t k = 0; k < network.wanted.size(); ++k) means.set(network.wanted[k], std::get<0>(claim)[k]);
  return means(f);
}

Claim<DiscreteMode> most_probable(const Part& part) {
  using namespace enumeration;
  Network network{.unknowns = part.unknowns, .op = Op::max};
  for (const Term& term : part.terms) network.log_densities.push_back(term.log_density());
  const Claim<Solution> claim = solve(network);
  if (const auto* refusal = std::get_if<Refusal>(&claim)) return *refusal;
  const Elimination& maxima = std::get<Solution>(claim).elimination;
  if (!(sum(maxima.log_totals()).value() > -infinity)) {
    return Refusal{"what has been observed is impossible for every value",
                   part.unknowns.empty() ? Span() : part.unknowns[0].span};
  }
  return trace_mode(maxima, part.unknowns);
}

}  // namespace bmod
