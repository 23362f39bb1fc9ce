#include "runtime/plan/events.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "lang/graph/affine.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/merged_cells.hpp"
#include "runtime/plan/event_terms.hpp"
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

bool has_counts(const Unknown& unknown) { return unknown.prior.support().kind == Support::Kind::counts; }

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

Reduction with_values_absorbed(const Part& declared, bool takes_discrete_children) {
  if (!has_events(declared)) return {declared};
  const Reduction merged = merge_cells_seen_together(declared);
  const Part& part = merged.rest;
  UnknownsByKey wanted = continuous_unknowns(part, false);
  for (const Unknown& unknown : part.unknowns) {
    const bool is_taken_child = takes_discrete_children && has_discrete_prior(unknown) && !unknown.prior.known();
    if (has_counts(unknown) || is_mixed(unknown) || is_taken_child) wanted[unknown.node.key()] = &unknown;
  }
  Reduction reduction = with_values_given(part, wanted);
  const Substitution given = merged.removed_any() ? reduction.defined() : Substitution();
  for (const auto& [node, value] : merged.definitions) reduction.definitions.emplace_back(node, given(value));
  std::erase_if(reduction.definitions, [&](const auto& definition) { return !declared.find(definition.first); });
  return reduction;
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
