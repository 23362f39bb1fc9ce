#include "runtime/query/scores/influence.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "lang/base/interrupt.hpp"
#include "lang/graph/differentiate.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/reduce/own_effects.hpp"
#include "runtime/infer/reduce/predictive.hpp"
#include "runtime/plan/planner.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_tried = 32, trial_draws = 8, least_rows_with_effects = 4;

std::vector<double> values_of(const Support& support) {
  return support.kind == Support::Kind::listed ? support.values : support.few_values(most_tried);
}

// The member of an array that each member of the term sees, if each sees one.
std::optional<Index> members_seen(const Term& term, const Unknown& array) {
  const Expr densities = term.log_density();
  const std::size_t width = array.prior.width;
  Index members;
  for (std::uint32_t i = 0; i < densities.size(); ++i) {
    poll_interrupt();
    const Expr one = narrow(densities, {i});
    const Index used = elements_used({&one, 1}, array.node);
    if (used.empty() || std::ranges::min(used) / width != std::ranges::max(used) / width) return std::nullopt;
    members.push_back(used[0] / width);
  }
  return members;
}

// An array on which no other unknown rests, and of which each row of an observation sees one member.
struct PrivateMembers {
  Index of_rows;
  bool are_shared = false;  // among rows, which only labels may be
  Expr elsewhere;           // the log likelihood of each member in the other terms, if any see it
};

std::optional<PrivateMembers> private_members(const Part& part, const Term& observed, const Unknown& array) {
  const UnknownSet own(array.node);
  const auto sees = [&](const Term& term) {
    return std::ranges::any_of(term.expressions(), [&](const Expr& e) { return depends_on(e, own); });
  };
  const bool may_be_shared = has_discrete_prior(array) && array.prior.count >= least_rows_with_effects &&
                             !values_of(array.prior.support()).empty();
  if ((array.prior.count < observed.dist.count && !may_be_shared) || !sees(observed) ||
      std::ranges::any_of(part.unknowns, [&](const Unknown& child) { return has_parent_among(child, own); }))
    return std::nullopt;
  const std::optional<Index> members = members_seen(observed, array);
  if (!members) return std::nullopt;
  PrivateMembers found{*members, std::set(members->begin(), members->end()).size() < members->size()};
  if (found.are_shared && !may_be_shared) return std::nullopt;
  if (std::ranges::count_if(part.terms, sees) == 1) return found;
  if (std::ranges::count(part.terms, observed.key(), &Term::key) != 1) return std::nullopt;
  for (const Term& other : part.terms) {
    if (!sees(other) || other.key() == observed.key()) continue;
    const bool is_plain = other.kind == Term::Kind::observation && other.dist.has_density();
    const std::optional<Index> seen = is_plain ? members_seen(other, array) : std::nullopt;
    if (!seen) return std::nullopt;
    const Expr each = scatter_add(other.log_density(), *seen, array.prior.count);
    found.elsewhere = found.elsewhere ? found.elsewhere + each : each;
  }
  return found;
}

// For each row, the sum over the other rows that see its member. A density of 0 cannot be taken out again, so those are
// counted.
Expr of_fellow_rows(const Expr& log_densities, const Index& members, std::size_t count) {
  const auto of_others = [&](const Expr& x) { return gather(scatter_add(x, members, count), members) - x; };
  const Expr is_possible = broadcast(less(-infinity, log_densities), members.size());
  return select(less(0, of_others(1 - is_possible)), -infinity, of_others(select(is_possible, log_densities, 0.0)));
}

// The log of the mean of each element's likelihood under its prior, where a short rule gives that closely enough.
Expr integrated_out(const Unknown& effect, const Expr& log_likelihoods, const Posterior& posterior) {
  constexpr std::size_t checked_draws = 32;
  constexpr double most_error = 0.05;
  if (!OwnIntegrals::suits(effect) || !has_gradient(log_likelihoods, {&effect.node, 1})) return {};
  const OwnIntegrals integrals(effect, log_likelihoods);
  Points draws{unknowns_in(integrals.log_means()), checked_draws};
  if (!draws.nodes.empty()) draws.values = posterior.draws(concat(draws.nodes), checked_draws).values;
  return integrals.error_at(draws) < most_error ? integrals.log_means() : Expr();
}

// A row's density given the other terms is the ratio of two integrals.
Expr without_effect(const Expr& densities, const PrivateMembers& members, const Unknown& effect,
                    const Posterior& posterior) {
  const Expr own = scatter_add(densities, members.of_rows, effect.prior.count);
  const Expr with = integrated_out(effect, members.elsewhere ? own + members.elsewhere : own, posterior);
  const Expr without = with && members.elsewhere ? integrated_out(effect, members.elsewhere, posterior) : Expr(0.0);
  return with && without ? gather(with - without, members.of_rows) : Expr();
}

std::vector<double> alternatives_to(double value, const Support& support) {
  std::vector<double> values = values_of(support);
  for (int k = 0, doublings = values.empty() ? 8 : 0; k < doublings; ++k)
    values.insert(values.end(), {value - std::ldexp(1, k), value + std::ldexp(1, k)});
  std::erase(values, value);
  values.resize(std::min(values.size(), most_tried));
  return values;
}

// The change that a move makes to each log density. It marks the one without which the move would not be so unlikely.
void mark_obstacle(std::span<const double> before, std::span<const double> after, std::vector<bool>& marks) {
  constexpr double rare = -4, negligible = -10, large = 3;
  const auto change = [&](std::size_t i) { return std::fmax(after[i] - before[i], -infinity); };
  const std::size_t worst = std::ranges::min(std::views::iota(std::size_t{0}, before.size()), {}, change);
  double others = 0;
  for (std::size_t i = 0; i < before.size(); ++i) others += i == worst ? 0 : change(i);
  if (others + change(worst) < rare && others > negligible && change(worst) < -large) marks[worst] = true;
}

// Tries other values of the discrete unknowns at a few draws.
void mark_obstacles(const Part& part, std::span<const Unknown* const> discrete, const Expr& densities,
                    const Points& draws, std::vector<bool>& marks) {
  constexpr std::size_t most_moves = 4096, most_numbers = 50'000'000;
  const std::size_t width = draws.width(), size = densities.size();
  const std::vector<double> before = values_at(densities, draws);
  Points moved{draws.nodes};
  std::vector<std::size_t> origins;
  for (std::size_t row = 0; row < draws.count; ++row) {
    for (std::size_t column = 0; const Unknown& unknown : part.unknowns) {
      for (std::size_t i = 0; i < unknown.node.size() && std::ranges::count(discrete, &unknown) > 0; ++i) {
        if (moved.count >= std::min(most_moves, most_numbers / (size + width))) break;
        const auto values = std::span(draws.values).subspan(row * width, width);
        for (const double other : alternatives_to(values[column + i], unknown.prior.support())) {
          moved.values.insert(moved.values.end(), values.begin(), values.end());
          moved.values[moved.count++ * width + column + i] = other;
          origins.push_back(row);
        }
      }
      column += unknown.node.size();
    }
  }
  const std::vector<double> after = values_at(densities, moved);
  for (std::size_t k = 0; k < moved.count; ++k)
    mark_obstacle(std::span(before).subspan(origins[k] * size, size), std::span(after).subspan(k * size, size), marks);
}

// The continuous unknowns would adapt to another value too, which no single move shows. So the worst outliers are
// marked.
void mark_outliers(std::vector<double> densities, std::size_t first, std::vector<bool>& marks) {
  constexpr std::size_t most = 3;
  constexpr double far_below = 8;
  Index order = consecutive(densities.size());
  std::ranges::sort(order, {}, [&](std::size_t i) { return densities[i]; });
  for (std::size_t k = 0; k < std::min(most, order.size()); ++k) {
    if (densities[order[k]] < densities[order[order.size() / 10]] - far_below) marks[first + order[k]] = true;
  }
}

void mark_nearest_to_bounds(const Term& term, const Points& draws, std::size_t first, std::vector<bool>& marks) {
  const Support support = term.dist.support();
  for (const Expr& room : {term.value - support.lower, support.upper - term.value}) {
    if (room.known()) continue;
    const std::vector<double> rooms = values_at(room, draws);
    for (std::size_t row = 0; row < draws.count; ++row) {
      const auto own = std::span(rooms).subspan(row * room.size(), room.size());
      marks[first + (std::ranges::min_element(own) - own.begin()) / term.dist.width] = true;
    }
  }
}

}  // namespace

Expr log_densities_without_labels(const Part& part, const Term& observed) {
  Expr densities = observed.log_density();
  const Key whole = densities.key();
  for (const Unknown& label : part.unknowns) {
    if (!has_discrete_prior(label) || values_of(label.prior.support()).empty()) continue;
    const std::optional<PrivateMembers> members =
        label.prior.width == 1 ? private_members(part, observed, label) : std::nullopt;
    if (!members || ((members->elsewhere || members->are_shared) && densities.key() != whole)) continue;
    Expr total = -infinity, total_before = -infinity;
    for (const double value : values_of(label.prior.support())) {
      const Expr all = broadcast(value, label.node.size());
      const Substitution at_value(label.node, all);
      Expr before = label.prior.log_density(all);
      if (members->elsewhere) before = select(less(-infinity, before), before + at_value(members->elsewhere), before);
      before = gather(before, members->of_rows);
      if (members->are_shared)
        before = before + of_fellow_rows(at_value(densities), members->of_rows, label.prior.count);
      total = logaddexp(total, select(less(-infinity, before), before + at_value(densities), before));
      total_before = logaddexp(total_before, before);
    }
    if (members->elsewhere || members->are_shared) return total - total_before;
    densities = total;
  }
  return densities;
}

Expr log_densities_without_effects(const Part& part, const Term& observed, const Posterior& posterior) {
  const Expr densities = log_densities_without_labels(part, observed);
  const bool has_labels = densities.key() != observed.log_density().key();
  for (const Unknown& effect : part.unknowns) {
    if (observed.dist.count < least_rows_with_effects || !effect.prior.is_normalised() ||
        (effect.prior.width == 1 && !OwnIntegrals::suits(effect)))
      continue;
    const std::optional<PrivateMembers> members = private_members(part, observed, effect);
    if (!members || members->are_shared || (has_labels && members->elsewhere)) continue;
    const std::optional<Dist> closed =
        has_labels || members->elsewhere ? std::nullopt : predictive(observed.dist, effect);
    const Expr found =
        closed ? closed->log_density(observed.value) : without_effect(densities, *members, effect, posterior);
    if (!found) continue;
    posterior.inference().planner->remark(
        fmt::format("Each row has an element of `{}` to itself, which is integrated out of its score.", effect.name));
    return found;
  }
  return densities;
}

bool can_fit_exactly(const Part& part, const Term& observed) {
  const std::optional<Spread> spread = observed.dist.spread();
  return spread && !spread->scale.known() && observed.dist.count >= least_rows_with_effects &&
         std::ranges::any_of(part.unknowns, [&](const Unknown& effect) {
           return !has_discrete_prior(effect) && depends_on(spread->location, effect.node) &&
                  private_members(part, observed, effect);
         });
}

std::vector<Index> decisive_members(const Part& part, const Posterior& posterior) {
  const auto has_moving_bound = [](const Term& term) {
    return term.kind == Term::Kind::observation &&
           !(term.dist.support().lower.known() && term.dist.support().upper.known());
  };
  std::vector<Index> members(part.terms.size());
  if (std::ranges::none_of(part.unknowns, has_discrete_prior) && std::ranges::none_of(part.terms, has_moving_bound))
    return members;
  std::vector<Expr> densities;
  for (const Term& term : part.terms) {
    if (term.kind == Term::Kind::observation && !term.dist.has_density()) return members;
    densities.push_back(term.kind == Term::Kind::observation ? log_densities_without_labels(part, term)
                                                             : term.log_density());
  }
  const UnknownSet seen(unknowns_in(densities));
  std::vector<const Unknown*> discrete;
  Expr log_prior = 0.0;
  for (const Unknown& unknown : part.unknowns) {
    const bool is_parent = std::ranges::any_of(
        part.unknowns, [&](const Unknown& child) { return has_parent_among(child, UnknownSet(unknown.node)); });
    const bool is_summed = has_discrete_prior(unknown) && !seen.contains(unknown.node) && !is_parent;
    if (is_summed || !unknown.prior.has_density()) continue;
    log_prior = log_prior + sum(unknown.prior.log_density(unknown.node));
    if (has_discrete_prior(unknown)) discrete.push_back(&unknown);
  }
  const Points draws{part.nodes(), trial_draws, posterior.draws(concat(part.nodes()), trial_draws).values};
  const Expr all = concat({concat(densities), log_prior});
  std::vector<bool> marks(all.size());
  if (!discrete.empty()) mark_obstacles(part, discrete, all, draws, marks);
  for (std::size_t k = 0, first = 0; k < part.terms.size(); first += densities[k++].size()) {
    const Term& term = part.terms[k];
    if (term.kind != Term::Kind::observation) continue;
    if (!discrete.empty()) mark_outliers(values_at(densities[k], {draws.nodes, 1, draws.values}), first, marks);
    if (has_moving_bound(term)) mark_nearest_to_bounds(term, draws, first, marks);
    for (std::uint32_t i = 0; i < term.dist.count; ++i) {
      if (marks[first + i]) members[k].push_back(i);
    }
  }
  return members;
}

}  // namespace bmod
