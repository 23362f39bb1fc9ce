#include "runtime/infer/sample/mcmc/centring.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "lang/graph/differentiate.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"
#include "runtime/infer/sample/mcmc/scores.hpp"
#include "runtime/infer/unconstrained.hpp"
#include "runtime/model/chain.hpp"

namespace bmod::mcmc {
namespace {

Guide stretch_of(const Expr& guide, std::size_t first, std::size_t count) {
  return {slice(guide, first, count), slice(guide, guide.size() / 2 + first, count)};
}

// Sums of squares and products about each chain's own means.
struct Scatter {
  double xx = 0, xy = 0, yy = 0;
};

// A chain's values from its scores, a step at a time. There is no expression if its steps are not alike.
Expr from_scores(const WholeChain& chain, const Expr& scores, const Guide& guide, const Expr& nudge) {
  const std::array rows{scores, guide.precision, guide.pull, nudge};
  return values_by_scan(chain, rows, [](const Dist& prior, std::span<const Expr> row) {
    const Guide own{row[1], row[2]};
    return constrain({.prior = prior}, score(prior, row[0], own, own).element + row[3]).value;
  });
}

bool can_be_whole(const WholeChain& chain) {
  const Unknown& whole = chain.whole;
  const Support support = whole.prior.support();
  const bool has_own_bounds = depends_on(support.lower, whole.node) || depends_on(support.upper, whole.node);
  if (!support.is_continuous() || has_own_bounds) return false;
  return !needs_score(whole.prior) || from_scores(chain, whole.node, {whole.node, whole.node}, whole.node);
}

// The waves of each long chain become one unknown again, with the same numbers in the same order. One that needs a
// score keeps its prior, which mentions itself.
Part with_chains_whole(const Part& declared, KeyMap<WholeChain>& scored) {
  Part part{{}, declared.terms};
  Substitution joined;
  for (std::span rest(declared.unknowns); !rest.empty();) {
    std::optional<WholeChain> chain = chain_at_start(rest);
    if (chain && !can_be_whole(*chain)) chain.reset();
    Unknown& unknown = part.unknowns.emplace_back(chain ? chain->whole : rest.front());
    unknown.prior = unknown.prior.rewritten(std::cref(joined));
    unknown.chain.reset();
    const std::size_t count = chain ? chain->waves.size() : 1, size = rest.front().node.size();
    for (std::size_t k = 0; chain && k < count; ++k) joined.set(rest[k].node, slice(unknown.node, k * size, size));
    rest = rest.subspan(count);
    if (!chain) continue;
    if (needs_score(unknown.prior)) {
      scored.emplace(unknown.node.key(), std::move(*chain));
      continue;
    }
    const Expr density = unknown.prior.log_density(unknown.node);
    part.terms.push_back({.kind = Term::Kind::prior_factor, .value = density, .span = unknown.span});
    unknown.prior = make_flat(unknown.prior.support(), unknown.prior.count, unknown.prior.width);
  }
  for (Term& term : part.terms) term = term.rewritten(std::cref(joined));
  return part;
}

}  // namespace

Centring::Centring(const Part& declared) {
  KeyMap<WholeChain> chains;
  part = with_chains_whole(declared, chains);
  moved = values = part.nodes();
  std::vector<bool> is_scored;
  for (std::size_t offset = 0; const Unknown& unknown : part.unknowns) {
    is_scored.push_back(needs_score(unknown.prior));
    if (is_scored.back()) std::ranges::copy(consecutive(free_size(unknown), offset), std::back_inserter(coordinates));
    offset += free_size(unknown);
  }
  size = coordinates.size();
  if (size == 0) return;
  guide = Expr::unknown(key_of("centring guide"), 2 * size);
  next_guide = Expr::unknown(key_of("next centring guide"), 2 * size);
  nudge_ = Expr::unknown(key_of("centring nudge"), size);

  // Each element is nudged on its way to its children, so that the gradient by the nudge leaves out its own prior.
  Substitution in_scores;
  std::vector<Expr> elements;
  std::vector<Term> score_densities;
  for (std::size_t k = 0, first = 0; k < part.unknowns.size(); ++k) {
    Unknown& unknown = part.unknowns[k];
    // A copy rewrites a prior that mentions its own unknown, since that is to be replaced afterwards.
    unknown.prior = chains.contains(unknown.node.key()) ? unknown.prior.rewritten(Substitution(in_scores))
                                                        : unknown.prior.rewritten(std::cref(in_scores));
    if (!is_scored[k]) continue;
    const std::size_t count = free_size(unknown);
    const Expr node = Expr::unknown(combine(unknown.node.key(), key_of("score")), count);
    const Guide own = stretch_of(guide, first, count);
    const Expr nudge = slice(nudge_, first, count);
    const auto chain = chains.find(unknown.node.key());
    if (chain != chains.end()) {
      chain.value().whole.prior = unknown.prior;
      values[k] = from_scores(chain->second, node, own, nudge);
      const Substitution past(unknown.node, values[k]);
      unknown.prior = unknown.prior.rewritten(std::cref(past));
    }
    const Scored scored = score(unknown.prior, node, own, stretch_of(next_guide, first, count));
    if (chain == chains.end()) values[k] = constrain(unknown, scored.element + nudge).value;
    moved[k] = scored.moved;
    elements.push_back(scored.element);
    score_densities.push_back({.kind = Term::Kind::prior_factor, .value = scored.log_density, .span = unknown.span});
    in_scores.set(unknown.node, values[k]);
    unknown.node = node;
    unknown.prior = make_flat({}, count);
    first += count;
  }
  for (Term& term : part.terms) term = term.rewritten(std::cref(in_scores));
  part.terms.insert(part.terms.begin(), score_densities.begin(), score_densities.end());
  nudged_density_ = part.log_prior() + part.log_likelihood();

  const Substitution unnudged(nudge_, broadcast(0.0, size));
  part = part.rewritten(std::cref(unnudged));
  for (Expr& value : values) value = unnudged(value);
  for (Expr& score : moved) score = unnudged(score);
  elements_ = unnudged(concat(std::move(elements)));
}

std::pair<Expr, Expr> Centring::elements_and_slopes() const {
  return {elements_, Substitution(nudge_, broadcast(0.0, size))(gradient(nudged_density_, {&nudge_, 1})[0])};
}

// A regression of each slope on its element. Too little precision does more harm than too much, since it leaves the
// scale tied to well-measured elements, so a standard error is added.
std::vector<double> fit_guide(std::span<const double> seen, std::size_t size, std::size_t chains) {
  const std::size_t width = 2 * size, rows = seen.size() / width;
  std::vector<double> chain_means(chains * width), means(width);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = 0; i < width; ++i)
      chain_means[row % chains * width + i] += seen[row * width + i] * chains / rows;
  }
  for (std::size_t i = 0; i < chain_means.size(); ++i) means[i % width] += chain_means[i] / chains;
  std::vector<Scatter> scatters(size);
  for (std::size_t row = 0; row < rows; ++row) {
    const double *own = &seen[row * width], *centre = &chain_means[row % chains * width];
    for (std::size_t i = 0; i < size; ++i) {
      const double x = own[i] - centre[i], y = own[size + i] - centre[size + i];
      scatters[i] = {scatters[i].xx + x * x, scatters[i].xy + x * y, scatters[i].yy + y * y};
    }
  }
  std::vector<double> guide(width);
  for (std::size_t i = 0; i < size; ++i) {
    const auto [xx, xy, yy] = scatters[i];
    const double error = std::sqrt(std::max(yy - xy * xy / xx, 0.0) / (xx * rows));
    const double precision = std::max(-xy / xx, 0.0) + error, pull = means[size + i] + precision * means[i];
    if (std::isfinite(pull)) guide[i] = precision, guide[size + i] = pull;
  }
  return guide;
}

}  // namespace bmod::mcmc
