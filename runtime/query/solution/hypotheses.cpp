#include "runtime/query/solution/hypotheses.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/base/text.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/conjugate.hpp"
#include "runtime/infer/reduce/enumeration.hpp"
#include "runtime/infer/reduce/thresholds.hpp"
#include "runtime/plan/events.hpp"

namespace bmod::solution {
namespace {

using Unknowns = std::vector<Unknown>;
using Assignment = std::vector<Expr>;  // a value for each of some unknowns

constexpr std::size_t most_numbers = 24;
constexpr double most_rows = 2000, most_work = 2e6;

template <typename Keep>
Unknowns those(const Unknowns& unknowns, Keep keep) {
  Unknowns kept;
  std::ranges::copy_if(unknowns, std::back_inserter(kept), keep);
  return kept;
}

UnknownSet nodes_of(const Unknowns& unknowns) { return UnknownSet(Part{unknowns}.nodes()); }

// Empty if they are too many.
std::vector<double> values_of(const Unknown& unknown) {
  const Support support = unknown.prior.support();
  if (support.kind == Support::Kind::listed) return support.values;
  const Range range = unknown.node.range();
  std::vector<double> values;
  if (support.kind != Support::Kind::integer || !(range.high - range.low < most_rows)) return values;
  for (int k = 0; k <= range.high - range.low; ++k) values.push_back(range.low + k);
  return values;
}

double row_count(const Unknowns& unknowns) {
  double count = unknowns.empty() ? infinity : 1;
  for (const Unknown& unknown : unknowns) count *= std::pow(values_of(unknown).size(), unknown.node.size());
  return count > 0 ? count : infinity;
}

std::vector<Assignment> assignments_of(const Unknowns& unknowns) {
  std::vector<Assignment> all(static_cast<std::size_t>(row_count(unknowns)));
  std::size_t period = all.size();
  for (const Unknown& unknown : unknowns) {
    const std::vector<double> domain = values_of(unknown);
    std::vector<std::size_t> periods;
    while (periods.size() < unknown.node.size()) periods.push_back(period /= domain.size());
    for (std::size_t row = 0; row < all.size(); ++row) {
      std::vector<double> values;
      for (const std::size_t each : periods) values.push_back(domain[row / each % domain.size()]);
      all[row].emplace_back(std::move(values));
    }
  }
  return all;
}

// The unknowns under the roots, with their ancestors.
Unknowns ancestry(const Unknowns& unknowns, std::span<const Expr> roots) {
  UnknownSet needed(unknowns_in(roots));
  for (auto unknown = unknowns.rbegin(); unknown != unknowns.rend(); ++unknown) {
    if (!needed.contains(unknown->node)) continue;
    for (const Expr& parent : unknowns_in(unknown->prior.expressions())) needed.insert(parent);
  }
  return those(unknowns, [&](const Unknown& unknown) { return needed.contains(unknown.node); });
}

std::vector<Expr> events_of(const Part& part) {
  std::vector<Expr> events;
  for (const Term& term : part.terms) {
    if (term.kind == Term::Kind::event) std::ranges::move(conjuncts(term.value, true), std::back_inserter(events));
  }
  return events;
}

// A test's result is data, and no hypothesis: an event names it, and it has a cause or that event to itself.
bool is_observed(const Unknown& unknown, std::span<const Expr> events) {
  return std::ranges::any_of(events, [&](const Expr& event) {
    return depends_on(event, unknown.node) && (!unknown.prior.known() || unknowns_in(event).size() == 1);
  });
}

// The log of the part's mass where the unknowns have these values, if it has a closed form.
std::optional<double> log_mass_at(const Part& part, const Unknowns& held, const Substitution& values) {
  const UnknownSet is_held = nodes_of(held);
  double log_prior = 0;
  for (const Unknown& unknown : held)
    log_prior += unknown.prior.known() ? sum(values(unknown.prior.log_density(unknown.node))).value() : 0;
  if (!(log_prior > -infinity)) return -infinity;
  Part rest{those(part.unknowns, [&](const Unknown& unknown) { return !is_held.contains(unknown.node); }), part.terms};
  for (const Unknown& unknown : held)
    rest.terms.push_back(term_about(unknown, Term::Kind::factor, unknown.prior.log_density(unknown.node)));
  rest = rest.rewritten(std::cref(values));
  if (std::ranges::any_of(rest.unknowns, has_discrete_prior)) rest = enumerate(rest).rest;
  if (!rest.unknowns.empty()) rest = collapse_conjugate(rest).rest;
  if (!rest.unknowns.empty()) return std::nullopt;
  const double total = (rest.log_prior() + rest.log_likelihood()).value();
  return std::isnan(total) ? -infinity : total;
}

// The one value that the events leave to an unknown.
Expr observed_value(const Unknown& unknown, std::span<const Expr> events) {
  if (row_count({unknown}) > most_rows) return {};
  Expr found;
  for (const Assignment& values : assignments_of({unknown})) {
    const Substitution held(unknown.node, values[0]);
    const auto fails = [&](const Expr& event) {
      return held(event).known() && !reduce(Op::min, held(event)).is_all(1);
    };
    if (std::ranges::any_of(events, fails)) continue;
    if (found) return {};
    found = values[0];
  }
  return found;
}

// "0.95 * 0.95", or "0.5^7 * 0.3^2" for many.
std::string product_formula(const Expr& log_factors, double log_likelihood) {
  constexpr std::size_t most_factors = 4;
  if (!log_factors.known() || !(std::abs(sum(log_factors).value() - log_likelihood) < 1e-9)) return "";
  std::vector<std::pair<std::string, std::size_t>> factors;
  for (const double each : log_factors.values()) {
    const std::string text = notation::from_log(each);
    const auto same = log_factors.size() < most_factors
                          ? factors.end()
                          : std::ranges::find(factors, text, &std::pair<std::string, std::size_t>::first);
    same == factors.end() ? void(factors.emplace_back(text, 1)) : void(++same->second);
    if (factors.size() > most_factors) return "";
  }
  std::string formula;
  for (const auto& [text, power] : factors)
    formula += (formula.empty() ? "" : " * ") +
               (power == 1 ? text : notation::in_numbers("a^b", {{"a", text}, {"b", std::to_string(power)}}));
  return formula;
}

void write_factors(Hypotheses& table, const Unknowns& observed, std::span<const Expr> events) {
  if (!table.averaged.unknowns.empty() || table.rows.size() > most_hypotheses_shown) return;
  std::vector<Expr> factors;
  Substitution seen;
  for (const Unknown& unknown : observed) {
    const Expr value = observed_value(unknown, events);
    if (!value) return;
    seen.set(unknown.node, value);
    factors.push_back(unknown.prior.log_density(unknown.node));
  }
  for (const Term& term : table.part.terms) {
    if (term.kind == Term::Kind::observation) factors.push_back(term.log_density());
  }
  const Expr all = factors.empty() ? Expr(0.0) : seen(concat(std::move(factors)));
  if (all.size() < 2) return;
  for (Hypotheses::Row& row : table.rows) row.factors = product_formula(table.holding(row)(all), row.log_likelihood);
}

// All the unknowns that are not observed; or, if they have too many values, those that are asked about, or the first
// causes.
Unknowns chosen_from(const Unknowns& hidden, const Part& part, std::span<const Expr> asked) {
  const UnknownSet named(unknowns_in(asked));
  const Unknowns discrete = those(hidden, has_discrete_prior);
  const std::vector choices{discrete, those(discrete, [&](const Unknown& u) { return named.contains(u.node); }),
                            those(discrete, [](const Unknown& u) { return u.prior.known(); })};
  for (const Unknowns& choice : choices) {
    if (row_count(choice) <= most_hypotheses_shown) return choice;
  }
  double work = 20;
  for (const Term& term : part.terms) work += static_cast<double>(term.value.size());
  const double count = row_count(discrete);
  return count <= (discrete.size() == part.unknowns.size() ? most_rows : 200) && count * work <= most_work ? discrete
                                                                                                           : Unknowns();
}

}  // namespace

bool Hypotheses::has_data() const {
  return std::ranges::any_of(part.terms, [](const Term& term) { return term.kind != Term::Kind::prior_factor; });
}

double Hypotheses::chance(const Row& row) const { return std::exp(row.log_product() - log_evidence); }

Substitution Hypotheses::holding(const Row& row) const {
  Substitution held;
  for (std::size_t k = 0; k < unknowns.size(); ++k) held.set(unknowns[k].node, row.values[k]);
  return held;
}

Lines Hypotheses::headings() const {
  Lines names;
  for (const Unknown& unknown : unknowns) {
    for (std::size_t i = 0; i < unknown.node.size(); ++i) names.push_back(notation::plain(unknown.element_name(i)));
  }
  return names;
}

Lines Hypotheses::cells(const Row& row) const {
  Lines cells;
  for (std::size_t k = 0; k < unknowns.size(); ++k) {
    const Element element = unknowns[k].element;
    for (const double value : row.values[k].values()) {
      cells.push_back(element == Element::number ? notation::chance(value)
                      : element == Element::text ? notation::plain(text_of(value))
                                                 : written(value, element));
    }
  }
  return cells;
}

std::optional<Hypotheses> hypotheses_of(const Part& whole, std::span<const Expr> asked) {
  if (std::ranges::none_of(whole.unknowns, has_discrete_prior) || whole.unknowns.size() > 10 * most_numbers ||
      !std::ranges::all_of(whole.unknowns, &Dist::has_density, &Unknown::prior))
    return std::nullopt;
  Hypotheses table{absorb_values(whole).rest};
  Part& part = table.part;
  std::vector<Expr> roots = Part{{}, part.terms}.expressions();
  if (roots.empty()) {
    const UnknownSet named(unknowns_in(asked));
    roots = Part{those(part.unknowns, [&](const Unknown& u) { return named.contains(u.node); })}.expressions();
    if (unknowns_in(roots).empty()) roots.assign(asked.begin(), asked.end());
  }
  part.unknowns = ancestry(part.unknowns, roots);
  if (part.size() > most_numbers) return std::nullopt;

  const std::vector<Expr> events = events_of(part);
  Unknowns observed = those(part.unknowns, [&](const Unknown& u) { return is_observed(u, events); });
  if (observed.size() == part.unknowns.size()) observed.clear();
  const UnknownSet is_seen = nodes_of(observed);
  const Unknowns hidden = those(part.unknowns, [&](const Unknown& u) { return !is_seen.contains(u.node); });
  table.unknowns = chosen_from(hidden, part, asked);
  if (table.unknowns.empty()) return std::nullopt;
  const UnknownSet is_chosen = nodes_of(table.unknowns);
  table.averaged.unknowns = those(hidden, [&](const Unknown& u) { return !is_chosen.contains(u.node); });

  Part prior;
  std::ranges::copy_if(part.terms, std::back_inserter(prior.terms),
                       [](const Term& term) { return term.kind == Term::Kind::prior_factor; });
  roots = prior.expressions();
  std::ranges::move(Part{table.unknowns}.nodes(), std::back_inserter(roots));
  prior.unknowns = ancestry(part.unknowns, roots);
  std::vector<double> priors, products;
  for (Assignment& values : assignments_of(table.unknowns)) {
    poll_interrupt();
    Hypotheses::Row row{std::move(values)};
    const Substitution held = table.holding(row);
    const std::optional<double> log_prior = log_mass_at(prior, table.unknowns, held);
    if (log_prior == -infinity) continue;
    const std::optional<double> log_product = log_mass_at(part, table.unknowns, held);
    if (!log_prior || !log_product) return std::nullopt;
    row.log_prior = priors.emplace_back(*log_prior);
    row.log_likelihood = products.emplace_back(*log_product) - *log_prior;
    table.rows.push_back(std::move(row));
  }
  if (table.rows.empty()) return std::nullopt;
  const double log_total = logsumexp(Expr(std::move(priors))).value();
  for (Hypotheses::Row& row : table.rows) row.log_prior -= log_total;
  table.log_evidence = logsumexp(Expr(std::move(products))).value() - log_total;
  if (!std::isfinite(table.log_evidence)) return std::nullopt;
  write_factors(table, observed, events);
  return table;
}

std::optional<Hypotheses> hypotheses_of(const Quantity& quantity) {
  const Viewpoint& viewpoint = quantity.viewpoint;
  if (viewpoint.basis > Basis::prior) return std::nullopt;
  std::vector<Expr> roots{quantity.values.data};
  if (viewpoint.given) roots.push_back(viewpoint.given);
  const Knowledge knowledge = viewpoint.basis == Basis::prior ? Knowledge::prior : Knowledge::posterior;
  Part whole;
  for (const Part& part : select(quantity.posterior.inference().model, roots, knowledge, true).parts) {
    whole.unknowns.insert(whole.unknowns.end(), part.unknowns.begin(), part.unknowns.end());
    whole.terms.insert(whole.terms.end(), part.terms.begin(), part.terms.end());
  }
  if (viewpoint.given)
    whole.terms.push_back({.kind = Term::Kind::event, .value = viewpoint.given, .span = viewpoint.given_span});
  return hypotheses_of(whole, std::span(roots).first(1));
}

}  // namespace bmod::solution
