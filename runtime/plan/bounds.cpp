// Observed events that bound an unknown.
#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/thresholds.hpp"
#include "runtime/plan/box.hpp"
#include "runtime/plan/event_terms.hpp"
#include "runtime/plan/events.hpp"
#include "stdlib/distributions/family.hpp"

namespace bmod {
namespace {

bool is_among(std::span<const BoxSide> box, const UnknownsByKey& unknowns) {
  return std::ranges::all_of(box, [&](const BoxSide& side) { return unknowns.contains(side.unknown); });
}

// `y ~ Bernoulli(z > 0)` says that `(z > 0) == y`.
Part with_sure_outcomes_as_events(Part part) {
  const auto is_test = [](const DistArgument& argument) { return !argument.value.known() && is_truth(argument.value); };
  std::optional<UnknownsByKey> continuous;
  for (Term& term : part.terms) {
    if (term.kind != Term::Kind::observation || std::ranges::none_of(term.dist.args, is_test)) continue;
    const Range values = term.dist.support().range();
    const Expr mean = values.whole && values.low == 0 && values.high == 1 ? term.dist.mean() : Expr();
    if (!mean || mean.known() || !is_truth(mean)) continue;
    const Expr event = equal(mean, term.value);
    const auto box = box_of(event);
    if (box && !continuous) continuous = continuous_unknowns(part, true);
    if (box && is_among(*box, *continuous))
      term = {.kind = Term::Kind::event, .value = event, .name = term.name, .span = term.span, .scope = term.scope};
  }
  return part;
}

bool is_event_about(const Term& term, const Unknown& unknown) {
  return term.kind == Term::Kind::event && depends_on(term.value, unknown.node);
}

// If that is all that the events say of it, element by element.
std::optional<Window> window_round(const Part& part, const Unknown& unknown) {
  Expr event = 1.0;
  for (const Term& term : part.terms) {
    for (const Expr& conjunct : is_event_about(term, unknown) ? conjuncts(term.value, true) : std::vector<Expr>()) {
      if (conjunct.size() != unknown.node.size()) return std::nullopt;
      event = both(event, conjunct);
    }
  }
  const auto reads = [&](const Expr& e) { return depends_on(e, unknown.node); };
  std::optional<Window> window = unknown.prior.width == 1 ? read_window(event, reads) : std::nullopt;
  return window && window->quantity.key() == unknown.node.key() ? window : std::nullopt;
}

struct Bounds {
  std::vector<double> lower, upper;
  const Term* event = nullptr;
};

// A prior that rests on other unknowns is truncated only if nothing else reads the unknown, which then needs no fit.
void apply_bounds(Unknown& unknown, const Bounds& bounds, bool is_read, std::vector<Term>& terms) {
  const Dist prior = unknown.prior;
  Support support = prior.support();
  support.lower = max(support.lower, Expr(bounds.lower));
  support.upper = min(support.upper, Expr(bounds.upper));
  const Expr has_room = reduce(Op::min, less(support.lower, support.upper));
  if (has_room.is_all(0)) {
    throw Error("this is impossible: it leaves no value for `{}`", unknown.name).at(bounds.event->span);
  }
  Term term{.name = bounds.event->name, .span = bounds.event->span, .scope = bounds.event->scope};
  const bool may_truncate = (prior.known() || !is_read) && prior.width == 1 && prior.is_normalised();
  if (const Expr log_mass = may_truncate ? log_mass_between(prior, support.lower, support.upper) : Expr()) {
    unknown.prior = make_truncated(prior, Expr(bounds.lower), Expr(bounds.upper));
    term.kind = Term::Kind::factor;
    term.value = log_mass;
  } else {
    unknown.prior = make_flat(support, prior.count, prior.width);
    term.kind = Term::Kind::prior_factor;
    term.value = prior.log_density(unknown.node);
  }
  terms.push_back(std::move(term));
}

}  // namespace

bool is_seen_through_events(const Part& part, const Unknown& unknown) {
  if (!has_events(part) || unknown.prior.known()) return false;
  Part events, others{part.unknowns};
  for (const Term& term : part.terms) (term.kind == Term::Kind::event ? events : others).terms.push_back(term);
  std::erase_if(others.unknowns, [&](const Unknown& other) { return other.node.key() == unknown.node.key(); });
  const auto reads = [&](const Part& some) {
    return UnknownSet(unknowns_in(some.expressions())).contains(unknown.node);
  };
  return reads(events) && !reads(others);
}

Part with_window_summed(Part part, const Unknown& unknown) {
  const std::optional<Window> window = window_round(part, unknown);
  const Expr chance = window ? probability(*window, unknown.prior) : Expr();
  if (!chance) return part;
  std::erase_if(part.terms, [&](const Term& term) { return is_event_about(term, unknown); });
  part.terms.push_back(term_about(unknown, Term::Kind::factor, log(chance)));
  std::erase_if(part.unknowns, [&](const Unknown& other) { return other.node.key() == unknown.node.key(); });
  return part;
}

Reduction absorb_windows_of_counts(const Part& part) {
  if (!has_events(part)) return {};
  Reduction reduction{part};
  for (Unknown counts : part.unknowns) {
    const Support support = counts.prior.support();
    if (counts.node.size() == 1 || support.kind != Support::Kind::integer || std::isfinite(support.range().high) ||
        !counts.prior.is_normalised() || !is_seen_through_events(reduction.rest, counts))
      continue;
    const std::optional<Window> window = window_round(reduction.rest, counts);
    if (!window || window->exactly || !window->side.is_all(1) || !std::ranges::all_of(window->limits(), &Expr::known))
      continue;
    Expr lower = -infinity, upper = infinity;
    for (const auto& [at, included] : window->lower) lower = max(lower, included ? ceil(at) : floor(at) + 1);
    for (const auto& [at, included] : window->upper) upper = min(upper, included ? floor(at) : ceil(at) - 1);
    const Expr log_chances = log_mass_between(counts.prior, lower - 1, upper);
    if (!log_chances || !less_equal(lower, upper).is_all(1)) continue;
    std::erase_if(reduction.rest.terms, [&](const Term& term) { return is_event_about(term, counts); });
    reduction.rest.terms.push_back(term_about(counts, Term::Kind::factor, log_chances));
    std::erase_if(reduction.rest.unknowns, [&](const Unknown& other) { return other.node.key() == counts.node.key(); });
    counts.prior = make_truncated(counts.prior, lower, upper);
    reduction.conditionals.push_back(counts);
    reduction.working.emplace_back([name = counts.name] {
      return std::vector{
          fmt::format("each element of `{}` is seen only to lie in a range, whose chance has a formula", name)};
    });
  }
  return reduction;
}

Part absorb_bounds(const Part& given) {
  Part part = with_sure_outcomes_as_events(given);
  if (!has_events(part)) return part;
  const UnknownsByKey continuous = continuous_unknowns(part, true);
  std::unordered_map<Key, Bounds> all_bounds;
  Part bounded{part.unknowns};
  bounded.terms = terms_left(part, [&](const Expr& conjunct, const Term& event) {
    const auto box = box_of(conjunct);
    if (!box || !is_among(*box, continuous)) return false;
    for (const auto& [unknown, intervals] : *box) {
      Bounds& bounds = all_bounds[unknown];
      bounds.event = &event;
      bounds.lower.resize(intervals.size(), -infinity);
      bounds.upper.resize(intervals.size(), infinity);
      for (std::size_t i = 0; i < intervals.size(); ++i) {
        bounds.lower[i] = std::max(bounds.lower[i], intervals[i].low);
        bounds.upper[i] = std::min(bounds.upper[i], intervals[i].high);
      }
    }
    return true;
  });
  const UnknownSet read(unknowns_in(bounded.expressions()));
  for (Unknown& unknown : bounded.unknowns) {
    if (const auto found = all_bounds.find(unknown.node.key()); found != all_bounds.end()) {
      apply_bounds(unknown, found->second, read.contains(unknown.node), bounded.terms);
    }
  }
  return bounded;
}

Part absorb_bounds_of_data(const Part& part) {
  Part with_events = part;
  const UnknownsByKey continuous = continuous_unknowns(part, true);
  const auto is_free = [&](const Expr& bound) {
    return bound.size() == 1 && continuous.contains(bound.key()) && continuous.at(bound.key())->prior.known();
  };
  for (const Term& term : part.terms) {
    if (term.kind != Term::Kind::observation || !term.value.known() || term.value.size() == 0) continue;
    const Support support = term.dist.support();
    if (support.kind != Support::Kind::real) continue;
    const auto add = [&](const Expr& event) {
      with_events.terms.push_back(
          {.kind = Term::Kind::event, .value = event, .name = term.name, .span = term.span, .scope = term.scope});
    };
    const Range seen = term.value.range();
    if (is_free(support.lower) && support.lower.range().low < seen.low && support.lower.range().high > seen.low)
      add(less(support.lower, seen.low));
    if (is_free(support.upper) && support.upper.range().high > seen.high && support.upper.range().low < seen.high)
      add(less(seen.high, support.upper));
  }
  return with_events.terms.size() > part.terms.size() ? absorb_bounds(with_events) : part;
}

}  // namespace bmod
