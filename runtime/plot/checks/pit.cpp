// By Pareto-smoothed importance sampling, with refits for the few rows where that fails, as in `loo`.
#include "runtime/plot/checks/pit.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/pareto.hpp"
#include "runtime/query/scores/scores.hpp"
#include "stdlib/distributions/built/entries.hpp"
#include "stdlib/distributions/family.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_pit_refits = 20, pits_at_once = 256;

// The distribution of each number of a term, given the other data.
std::optional<Dist> rows_of_term(const Term& term) {
  if (!term.dist.has_density()) return std::nullopt;
  if (term.dist.width == 1) return term.dist;
  return term.dist.count == 1 ? entries_given_others(term.dist, term.value) : std::nullopt;
}

// For the values at these positions: their log densities, then P(Y <= y), then P(Y = y).
Expr pit_pieces(const Term& term, const Index& positions) {
  const Dist dist = rows_of_term(term)->take(positions);
  const Expr y = gather(term.value, positions), log_density = dist.log_density(y), log_cdf = dist.log_cdf(y);
  if (!log_cdf) return {};
  const Expr mass = select(dist.family->is_atom(dist, y), exp(log_density), 0.0);
  return concat({broadcast(log_density, y.size()), broadcast(exp(log_cdf), y.size()), broadcast(mass, y.size())});
}

struct PitParts {
  double at_most = 0, mass = 0;
  bool is_sound = true;

  // The mass of a censored value is that of its whole tail.
  double at(double share, Reading reading) const {
    return (reading == Reading::at_least ? 1 : reading == Reading::at_most ? mass : at_most) - share * mass;
  }
};

PitParts reweighted_pit(const Points& points, std::size_t column) {
  const std::size_t width = points.width(), size = width / 3;
  std::vector<double> ratios(points.count);
  for (std::size_t row = 0; row < points.count; ++row) {
    const double weight = points.weights.empty() ? 1 : points.weights[row];
    ratios[row] = weight > 0 ? std::log(weight) - points.values[row * width + column] : -infinity;
  }
  const SmoothedWeights smoothed = smooth_weights(ratios);
  PitParts parts{.is_sound = smoothed.pareto_k < most_pareto_k};
  for (std::size_t row = 0; row < points.count; ++row) {
    if (!(smoothed.weights[row] > 0)) continue;
    parts.at_most += smoothed.weights[row] * points.values[row * width + size + column];
    parts.mass += smoothed.weights[row] * points.values[row * width + 2 * size + column];
  }
  return parts;
}

PitParts refitted_pit(Inference& inference, const ObservedRow& row) {
  const Term own = inference.model.terms()[row.term];
  Part rest;
  for (const Part& part : select(inference.model, own.expressions(), Knowledge::posterior).parts) {
    rest.unknowns.insert(rest.unknowns.end(), part.unknowns.begin(), part.unknowns.end());
    rest.terms.insert(rest.terms.end(), part.terms.begin(), part.terms.end());
  }
  const auto term = std::ranges::find(rest.terms, own.key(), &Term::key);
  if (own.dist.size() == 1) {
    rest.terms.erase(term);
  } else if (own.dist.width > 1) {
    std::tie(term->dist, term->value) = without_entry(own.dist, own.value, row.position);
  } else {
    Index others = consecutive(own.dist.count);
    others.erase(others.begin() + row.position);
    *term = {own.kind, gather(own.value, others), own.dist.take(others), own.name, own.span, own.scope};
  }
  const Expr means = Posterior(inference, rest).mean(slice(pit_pieces(own, {row.position}), 1, 2), Purpose::search);
  return {means.value(0), means.value(1)};
}

}  // namespace

void check_has_pits(const Model& model, const Observed& observed) try {
  count_to_leave_out(model, {observed.place.scope, observed.place.name});
  for (const TermRows& own : rows_by_term(observed, model)) {
    if (observed.data.element != Element::text && rows_of_term(*own.term) && pit_pieces(*own.term, {own.positions[0]}))
      continue;
    throw Error("a loo_pit plot needs the distribution function of each value, and this `{}` has none",
                own.term->dist.name())
        .hint("kind=\"check\" suits any data");
  }
} catch (Error& error) {
  throw std::move(error).at(observed.span);
}

std::vector<double> loo_pits(Inference& inference, const Observed& observed, Figure& figure) {
  const std::vector<TermRows> terms = rows_by_term(observed, inference.model);
  std::vector<Expr> roots;
  for (const TermRows& own : terms) std::ranges::move(own.term->expressions(), std::back_inserter(roots));
  const Posterior posterior(inference, roots);
  std::vector<PitParts> parts(observed.rows.size());
  for (const TermRows& own : terms) {
    for (std::size_t first = 0; first < own.rows.size(); first += pits_at_once) {
      const Index some = consecutive(std::min(pits_at_once, own.rows.size() - first), first);
      const Expr pieces = pit_pieces(*own.term, picked(own.positions, some));
      const Points points = pieces.known() ? Points() : posterior.sample(pieces);
      for (std::size_t k = 0; k < some.size(); ++k) {
        poll_interrupt();
        parts[own.rows[some[k]]] = pieces.known()
                                       ? PitParts{pieces.value(some.size() + k), pieces.value(2 * some.size() + k)}
                                       : reweighted_pit(points, k);
      }
    }
  }
  const auto unsound = static_cast<std::size_t>(std::ranges::count(parts, false, &PitParts::is_sound));
  if (unsound > most_pit_refits) {
    cast_doubt(inference, {fmt::format("{} observations are too influential to be left out by reweighting", unsound),
                           "use kind=\"check\", or kfold()"});
  } else if (unsound > 0) {
    figure.notes.push_back(fmt::format("The model was fitted again for {} of the observations.", unsound));
  }
  Rng rng(combine(inference.settings.seed, key_of("pit")));
  std::vector<double> pits;
  for (std::size_t row = 0; row < parts.size(); ++row) {
    if (!parts[row].is_sound && unsound <= most_pit_refits) parts[row] = refitted_pit(inference, observed.rows[row]);
    pits.push_back(parts[row].at(rng.uniform(), observed.set.readings[row]));
  }
  if (std::ranges::any_of(parts, [](const PitParts& own) { return own.mass > 0; }))
    figure.notes.emplace_back("A count or a censored value takes one of its probabilities at random.");
  return pits;
}

}  // namespace bmod
