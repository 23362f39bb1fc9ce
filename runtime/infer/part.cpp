#include "runtime/infer/part.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/model/chain.hpp"

namespace bmod {

bool is_label_array(const Unknown& unknown) {
  return (unknown.node.size() > 1 || unknown.name.ends_with(']')) && has_discrete_prior(unknown);
}

bool has_parent_among(const Unknown& child, const UnknownSet& unknowns) {
  return std::ranges::any_of(child.prior.expressions(), [&](const Expr& e) { return depends_on(e, unknowns); });
}

Term term_about(const Unknown& unknown, Term::Kind kind, Expr value) {
  return {kind,         std::move(value), kind == Term::Kind::observation ? unknown.prior : Dist(),
          unknown.name, unknown.span,     unknown.scope};
}

Unknown with_flat_prior(Unknown unknown, const std::function<bool(const Expr& bound)>& keeps) {
  Support support = unknown.prior.support();
  if (!keeps(support.lower)) support.lower = support.lower.range().low;
  if (!keeps(support.upper)) support.upper = support.upper.range().high;
  unknown.prior = make_flat(support, unknown.prior.count, unknown.prior.width);
  return unknown;
}

std::vector<Expr> Part::expressions() const {
  std::vector<Expr> all;
  for (const Unknown& unknown : unknowns) std::ranges::move(unknown.prior.expressions(), std::back_inserter(all));
  for (const Term& term : terms) std::ranges::move(term.expressions(), std::back_inserter(all));
  return all;
}

bool spans_real_line(const Unknown& unknown) {
  const Support support = unknown.prior.support();
  return support.kind == Support::Kind::real && support.lower.is_all(-infinity) && support.upper.is_all(infinity);
}

const Unknown* Part::find(const Expr& node) const {
  const auto found = std::ranges::find(unknowns, node.key(), [](const Unknown& u) { return u.node.key(); });
  return found == unknowns.end() ? nullptr : &*found;
}

std::vector<Expr> Part::nodes() const {
  std::vector<Expr> all;
  for (const Unknown& unknown : unknowns) all.push_back(unknown.node);
  return all;
}

std::size_t Part::size() const {
  std::size_t total = 0;
  for (const Unknown& unknown : unknowns) total += unknown.node.size();
  return total;
}

Expr Part::log_prior() const {
  Expr total = 0.0;
  for (const Expr& density : log_priors(unknowns)) total = total + sum(density);
  for (const Term& term : terms) {
    if (term.kind == Term::Kind::prior_factor) total = total + sum(term.log_density());
  }
  return total;
}

Expr Part::log_likelihood() const {
  Expr total = 0.0;
  for (const Term& term : terms) {
    if (term.kind != Term::Kind::prior_factor) total = total + sum(term.log_density());
  }
  return total;
}

Part Part::rewritten(const std::function<Expr(const Expr&)>& rewrite) const {
  Part result = *this;
  for (Unknown& unknown : result.unknowns) unknown.prior = unknown.prior.rewritten(rewrite);
  for (Term& term : result.terms) term = term.rewritten(rewrite);
  return result;
}

Key Part::key() const {
  Key key = 0;
  for (const Unknown& unknown : unknowns) key = combine(combine(key, unknown.node.key()), unknown.prior.key());
  for (const Term& term : terms) key = combine(key, term.key());
  return key;
}

std::string Part::names() const {
  std::vector<std::string> quoted;
  for (const Unknown& unknown : unknowns) {
    // The pieces of one array count as one name.
    const bool is_piece = unknowns.size() > 4 && unknown.name.ends_with(']');
    const std::string name =
        fmt::format("`{}`", is_piece ? unknown.name.substr(0, unknown.name.find('[')) : unknown.name);
    if (quoted.empty() || quoted.back() != name) quoted.push_back(name);
  }
  return listed(quoted);
}

Substitution Reduction::defined() const {
  Substitution substitution;
  for (const auto& [node, value] : definitions) substitution.set(node, value);
  return substitution;
}

std::size_t Points::width() const {
  std::size_t total = 0;
  for (const Expr& node : nodes) total += node.size();
  return total;
}

std::size_t Points::first_column(const Expr& node) const {
  return Points{{nodes.begin(), std::ranges::find(nodes, node.key(), &Expr::key)}}.width();
}

}  // namespace bmod
