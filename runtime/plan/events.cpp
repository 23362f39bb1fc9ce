#include "runtime/plan/events.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "lang/graph/affine.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/thresholds.hpp"
#include "runtime/plan/box.hpp"
#include "stdlib/distributions/family.hpp"
#include "stdlib/distributions/multivariate/lumping.hpp"

namespace bmod {
namespace {

// One element of an unknown.
struct Site {
  Key unknown;
  std::size_t element;
};

// The site that each element of e is, if e only rearranges unknowns.
std::optional<std::vector<Site>> sites_of(const Expr& e) {
  std::vector<Site> sites;
  if (e->kind == Kind::unknown) {
    for (std::size_t i = 0; i < e.size(); ++i) sites.push_back({e.key(), i});
    return sites;
  }
  if (e->kind != Kind::gather && e->kind != Kind::concat) return std::nullopt;
  for (const Expr& arg : e->args) {
    const auto inner = sites_of(arg);
    if (!inner) return std::nullopt;
    sites.insert(sites.end(), inner->begin(), inner->end());
  }
  if (e->kind == Kind::concat) return sites;
  std::vector<Site> gathered;
  for (const std::size_t i : *e->index) gathered.push_back(sites[i]);
  return gathered;
}

// A comparison of plain unknowns with known numbers.
struct Comparison {
  std::vector<Site> sites;
  Expr numbers;
};

// `k`, `not k` and `k != 0` as equalities, where k can be only 0 or 1.
Expr as_equality(const Expr& e) {
  const bool is_denial = e.is(Op::logical_not) || e.is(Op::not_equal);
  const std::size_t side = e.is(Op::not_equal) && e.arg(0).known() ? 1 : 0;
  const Expr& k = is_denial ? e.arg(side) : e;
  if (!is_truth(k) || !sites_of(k)) return e;
  if (!e.is(Op::not_equal)) return equal(k, is_denial ? 0 : 1);
  return is_truth(e.arg(1 - side)) ? equal(k, 1 - e.arg(1 - side)) : e;
}

std::optional<Comparison> plain_comparison(const Expr& e) {
  if (e->kind != Kind::map || !is_comparison(e->op) || !(e.arg(0).known() || e.arg(1).known())) return std::nullopt;
  const bool left = e.arg(1).known();
  auto sites = sites_of(broadcast(e.arg(left ? 0 : 1), e.size()));
  if (!sites) return std::nullopt;
  return Comparison{std::move(*sites), e.arg(left ? 1 : 0)};
}

// Whether e has no value of positive probability.
bool varies_continuously(const Model& model, const Expr& e) {
  KeySet varying;
  const auto varies = [&](const Expr& node) { return varying.contains(node.key()); };
  const auto is_switch = [&](const Expr& node) { return !node.known() && !varies(node); };
  for (const Expr& node : topological({&e, 1})) {
    const std::vector<Expr>& args = node->args;
    bool continuous = std::ranges::any_of(args, varies);
    if (node->kind == Kind::unknown) {
      const auto position = model.position_of(node);
      continuous = position && model.unknowns()[*position].prior.support().is_continuous();
    } else if (node.is(Op::min) || node.is(Op::max) || node.is(Op::select)) {
      continuous = std::all_of(args.end() - 2, args.end(), varies);
    } else if (node.is(Op::multiply)) {
      continuous = continuous && std::ranges::none_of(args, is_switch);
    } else if (node->kind == Kind::custom) {
      continuous = continuous && is_linear_in(node, [&](std::size_t k) { return varies(args[k]); });
    }
    if (continuous && !node.range().whole) varying.insert(node.key());
  }
  return varies(e);
}

using UnknownsByKey = std::unordered_map<Key, const Unknown*>;

UnknownsByKey continuous_unknowns(const Part& part, bool only_intervals) {
  UnknownsByKey found;
  for (const Unknown& unknown : part.unknowns) {
    const Support support = unknown.prior.support();
    if (only_intervals ? support.kind == Support::Kind::real : support.is_continuous())
      found[unknown.node.key()] = &unknown;
  }
  return found;
}

// The part's terms, less the conjuncts of events that `absorb` takes.
template <typename Absorb>
std::vector<Term> terms_left(const Part& part, Absorb absorb) {
  std::vector<Term> terms;
  for (const Term& term : part.terms) {
    if (term.kind != Term::Kind::event) {
      terms.push_back(term);
      continue;
    }
    for (const Expr& conjunct : conjuncts(term.value, true)) {
      if (absorb(conjunct, term)) continue;
      terms.push_back(term);
      terms.back().value = conjunct;
    }
  }
  return terms;
}

bool has_counts(const Unknown& unknown) { return unknown.prior.support().kind == Support::Kind::counts; }

bool has_events(const Part& part) { return std::ranges::count(part.terms, Term::Kind::event, &Term::kind) > 0; }

struct Given {
  std::map<std::size_t, double> values;  // by element
  const Term* event = nullptr;
};

// Splits an unknown into what was given, which becomes a term, and the rest. Returns its value in terms of both.
Expr split(const Unknown& unknown, const Given& given, Part& part) {
  Index fixed, open, order(unknown.node.size());
  std::vector<double> values;
  for (std::size_t i = 0; i < order.size(); ++i) (given.values.contains(i) ? fixed : open).push_back(i);
  for (const auto& [element, value] : given.values) values.push_back(value);
  for (std::size_t k = 0; k < order.size(); ++k) order[k < fixed.size() ? fixed[k] : open[k - fixed.size()]] = k;

  Unknown rest = unknown;
  rest.node = Expr::unknown(combine(unknown.node.key(), key_of("not given")), open.size(), unknown.node.range());
  rest.shape = {Axis(open.size())};
  if (unknown.shape.size() == 1) {
    rest.shape = {Axis(gather(Expr(unknown.shape[0].labels()), open)->values, unknown.shape[0].element())};
  }
  Expr whole = gather(concat({Expr(values), rest.node}), order);
  Term term{Term::Kind::observation, Expr(values), unknown.prior, unknown.name, given.event->span, given.event->scope};
  if (unknown.prior.width == 1) {
    term.dist = unknown.prior.take(fixed);
    rest.prior = unknown.prior.take(open);
  } else if (!open.empty()) {
    const Support support = unknown.prior.support();
    if (support.kind != Support::Kind::real) {
      throw Error("only all of `{}` can be given a value, since its elements constrain one another", unknown.name)
          .at(term.span);
    }
    rest.prior = make_flat({}, open.size());
    term.kind = Term::Kind::factor;
    term.value = unknown.prior.log_density(whole);
  }
  if (!open.empty()) part.unknowns.push_back(std::move(rest));
  part.terms.push_back(std::move(term));
  return whole;
}

// The same for vectors of counts. The cells of one that are not given share what the others leave of its total.
Expr split_counts(const Unknown& unknown, const Given& given, Part& part) {
  const std::size_t width = unknown.prior.width;
  std::vector<Expr> members;
  for (std::uint32_t member = 0; member < unknown.prior.count; ++member) {
    Index seen, gaps, order(width);
    std::vector<double> values;
    for (std::uint32_t i = 0; i < width; ++i) {
      const auto found = given.values.find(member * width + i);
      (found == given.values.end() ? gaps : seen).push_back(i);
      if (found != given.values.end()) values.push_back(found->second);
    }
    for (std::size_t k = 0; k < width; ++k) order[k < seen.size() ? seen[k] : gaps[k - seen.size()]] = k;
    const Dist prior = unknown.prior.take({member});
    const Term term{Term::Kind::observation, Expr(values), prior, unknown.name, given.event->span, given.event->scope};
    if (!seen.empty()) part.terms.push_back(term);
    if (gaps.empty()) {
      members.push_back(term.value);
      continue;
    }
    CountsInPart counts{.gaps = prior};
    if (!seen.empty()) {
      counts = counts_in_part(prior, seen, term.value, gaps);
      part.terms.back() = {Term::Kind::factor, counts.log_mass, {}, term.name, term.span, term.scope};
    }
    if (counts.gaps) {
      Unknown& rest = part.unknowns.emplace_back(unknown);
      rest.node = counts.left = Expr::unknown(combine(unknown.node.key(), member), gaps.size(), unknown.node.range());
      rest.prior = *counts.gaps;
      rest.shape = {Axis(gaps.size())};
      // Of two cells only one is free.
      if (const auto first = gaps.size() == 2 ? counts.gaps->marginals({0}) : std::nullopt) {
        rest.node = Expr::unknown(rest.node.key(), 1, unknown.node.range());
        rest.prior = *first;
        rest.shape = {};
        counts.left = concat({rest.node, max(counts.gaps->args[0].value - rest.node, 0.0)});
      }
    }
    members.push_back(gather(concat({term.value, counts.left}), order));
  }
  return concat(std::move(members));
}

bool is_mixed(const Unknown& unknown) {
  return unknown.prior.width == 1 && unknown.prior.has_density() &&
         unknown.prior.support().kind == Support::Kind::other;
}

bool is_surely_on_mass(const Unknown& mixed, const Site& site, double value) {
  const Dist member = mixed.prior.take({static_cast<std::uint32_t>(site.element)});
  return member.family->is_atom(member, value).is_all(1);
}

// A discrete unknown is given only values that it can take, and a sequence only as a whole.
bool are_plain_values(const Comparison& c, const UnknownsByKey& unknowns) {
  std::unordered_map<Key, std::vector<double>> given;
  for (std::size_t i = 0; i < c.sites.size(); ++i) given[c.sites[i].unknown].push_back(c.numbers.value(i));
  return std::ranges::all_of(given, [&](const auto& entry) {
    const Unknown& unknown = *unknowns.at(entry.first);
    const Support own = unknown.prior.support();
    if (!own.is_discrete()) return true;
    if (own.kind == Support::Kind::counts)
      return Support{Support::Kind::integer, 0.0, own.range().high}.contains(Expr(entry.second)).is_all(1);
    const Support widest{own.kind, own.range().low, own.range().high, own.values};
    return (unknown.prior.width == 1 || entry.second.size() == unknown.node.size()) &&
           widest.contains(Expr(entry.second), unknown.prior.width).is_all(1);
  });
}

Reduction with_values_given(const Part& part, const UnknownsByKey& wanted) {
  std::unordered_map<Key, Given> given;
  Part rest;
  rest.terms = terms_left(part, [&](const Expr& conjunct, const Term& event) {
    const Expr stated = as_equality(conjunct);
    const auto comparison = stated.is(Op::equal) ? plain_comparison(stated) : std::nullopt;
    const auto is_wanted = [&](const Site& site) { return wanted.contains(site.unknown); };
    if (!comparison || !std::ranges::all_of(comparison->sites, is_wanted) || !are_plain_values(*comparison, wanted))
      return false;
    const Comparison& c = *comparison;
    for (std::size_t i = 0; i < c.sites.size(); ++i) {
      Given& known = given[c.sites[i].unknown];
      known.event = &event;
      if (known.values.emplace(c.sites[i].element, c.numbers.value(i)).first->second != c.numbers.value(i)) {
        throw Error("this is impossible: it contradicts a value that was observed before").at(event.span);
      }
    }
    return true;
  });

  Reduction reduction;
  Substitution substitution;
  for (const Unknown& unknown : part.unknowns) {
    if (const auto found = given.find(unknown.node.key()); found != given.end()) {
      const bool is_in_part = found->second.values.size() < unknown.node.size() && has_counts(unknown);
      reduction.definitions.emplace_back(unknown.node,
                                         (is_in_part ? split_counts : split)(unknown, found->second, rest));
      substitution.set(unknown.node, reduction.definitions.back().second);
    } else {
      rest.unknowns.push_back(unknown);
    }
  }
  reduction.rest = rest.rewritten(std::cref(substitution));
  return reduction;
}

Reduction with_values_absorbed(const Part& part, bool takes_discrete_children) {
  if (!has_events(part)) return {part};
  UnknownsByKey wanted = continuous_unknowns(part, false);
  for (const Unknown& unknown : part.unknowns) {
    const bool is_taken_child = takes_discrete_children && has_discrete_prior(unknown) && !unknown.prior.known();
    if (has_counts(unknown) || is_mixed(unknown) || is_taken_child) wanted[unknown.node.key()] = &unknown;
  }
  return with_values_given(part, wanted);
}

// Whether the equality gives an unknown that has point masses a value that may have only a density.
bool is_beside_masses(const Model& model, const Expr& equality) {
  UnknownsByKey mixed;
  for (const std::size_t position : model.positions_in({&equality, 1})) {
    const Unknown& unknown = model.unknowns()[position];
    if (!is_mixed(unknown)) return false;
    mixed[unknown.node.key()] = &unknown;
  }
  const std::optional<Comparison> c = mixed.empty() ? std::nullopt : plain_comparison(equality);
  for (std::size_t i = 0; c && i < c->sites.size(); ++i) {
    const auto found = mixed.find(c->sites[i].unknown);
    if (found != mixed.end() && !is_surely_on_mass(*found->second, c->sites[i], c->numbers.value(i))) return true;
  }
  return false;
}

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

bool gives_a_value(const Model& model, const Expr& event) {
  bool gives = false;
  for (const Expr& conjunct : conjuncts(event, true)) {
    if (!conjunct.is(Op::equal)) continue;
    if (!varies_continuously(model, conjunct.arg(0) - conjunct.arg(1))) {
      gives = gives || is_beside_masses(model, conjunct);
      continue;
    }
    if (!plain_comparison(conjunct)) {
      throw Error(
          "two continuous quantities are equal with probability zero, and conditioning on that has no single meaning")
          .hint(
              "only a declared unknown can be given a known value; say how close they are, as in "
              "`observe 1.5 ~ Normal(a * b, 0.01)`");
    }
    gives = true;
  }
  return gives;
}

Expr without_impossible_events(const Expr& e) {
  Substitution settled;
  for (const Expr& node : topological({&e, 1})) {
    if (!node.is(Op::less) && !node.is(Op::less_equal) && !node.is(Op::equal)) continue;
    const Range left = node.arg(0).range(), right = node.arg(1).range();
    const bool never = node.is(Op::less) ? left.low >= right.high
                                         : left.low > right.high || (node.is(Op::equal) && left.high < right.low);
    if (never) settled.set(node, broadcast(0.0, node.size()));
  }
  return settled(e);
}

Reduction absorb_values(const Part& part) { return with_values_absorbed(part, false); }

Reduction absorb_counts(const Part& part) {
  if (!has_events(part)) return {};
  UnknownSet continuous;
  UnknownsByKey counts;
  for (const Unknown& unknown : part.unknowns) {
    if (!has_discrete_prior(unknown)) {
      continuous.insert(unknown.node);
    } else if (has_parent_among(unknown, continuous)) {
      counts[unknown.node.key()] = &unknown;
    }
  }
  return counts.empty() ? Reduction() : with_values_given(part, counts);
}

Reduction set_unread_counts_aside(const Part& part) {
  if (std::ranges::none_of(part.unknowns, has_discrete_prior)) return {};
  const UnknownSet read(unknowns_in(part.expressions()));
  Reduction reduction{{{}, part.terms}};
  for (const Unknown& unknown : part.unknowns) {
    const bool is_unread = has_discrete_prior(unknown) && unknown.prior.is_normalised() && !read.contains(unknown.node);
    (is_unread ? reduction.conditionals : reduction.rest.unknowns).push_back(unknown);
  }
  return reduction;
}

Reduction absorb_all_values(const Part& part) { return with_values_absorbed(part, true); }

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
  const auto reads = [&](const Expr& e) { return UnknownSet(unknowns_in(e)).contains(unknown.node); };
  const auto is_about = [&](const Term& term) { return term.kind == Term::Kind::event && reads(term.value); };
  Expr event = 1.0;
  for (const Term& term : part.terms) {
    for (const Expr& conjunct : is_about(term) ? conjuncts(term.value, true) : std::vector<Expr>()) {
      if (conjunct.size() != unknown.node.size()) return part;
      event = both(event, conjunct);
    }
  }
  const std::optional<Window> window = unknown.prior.width == 1 ? read_window(event, reads) : std::nullopt;
  const bool is_plain = window && window->quantity.key() == unknown.node.key();
  const Expr chance = is_plain ? probability(*window, unknown.prior) : Expr();
  if (!chance) return part;
  std::erase_if(part.terms, is_about);
  part.terms.push_back(term_about(unknown, Term::Kind::factor, log(chance)));
  std::erase_if(part.unknowns, [&](const Unknown& other) { return other.node.key() == unknown.node.key(); });
  return part;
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

Part match_simulators(const Part& part) {
  Part matched = part;
  for (Term& term : matched.terms) {
    if (term.kind != Term::Kind::observation || term.dist.has_density()) continue;
    const Expr node = Expr::unknown(combine(term.key(), matched.unknowns.size()), term.value.size());
    matched.unknowns.push_back({.node = node,
                                .prior = term.dist,
                                .name = term.name,
                                .shape = {Axis(node.size())},
                                .span = term.span,
                                .role = Unknown::Role::internal});
    term.kind = Term::Kind::event;
    term.value = equal(node, term.value);
  }
  return matched;
}

}  // namespace bmod
