#include "runtime/infer/reduce/anchoring.hpp"

#include <algorithm>
#include <utility>

#include "lang/graph/affine.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/model/waves.hpp"

namespace bmod {
namespace {

// The longest and the latest first, while each element has one row that no other has taken.
std::vector<Expr> own_effects_of(const Expr& residuals, const Part& part) {
  std::vector<Unknown> candidates(part.unknowns.rbegin(), part.unknowns.rend());
  std::ranges::stable_sort(candidates, std::greater(), [](const Unknown& u) { return u.node.size(); });
  std::vector<Expr> effects;
  std::vector<bool> is_taken(residuals.size());
  for (const Unknown& unknown : candidates) {
    if (!spans_real_line(unknown) || unknown.prior.width > 1 || !unknown.prior.spread()) continue;
    const std::optional<Affine> line = AffineReader({&unknown.node, 1}).read(residuals);
    if (!line || line->rows.size() != unknown.node.size() || has_repeats(line->rows) || has_repeats(line->columns) ||
        std::ranges::any_of(line->rows, [&](std::uint32_t row) { return is_taken[row]; }))
      continue;
    for (const std::uint32_t row : line->rows) is_taken[row] = true;
    effects.push_back(unknown.node);
  }
  return std::ranges::count(is_taken, false) == 0 ? effects : std::vector<Expr>();
}

// A datum less its location would be lost in rounding once the noise is small.
void observe_as_residuals(const Expr& residuals, const Index& terms, Part& part) {
  for (std::size_t first = 0; const std::uint32_t k : terms) {
    Term& term = part.terms[k];
    const std::size_t size = term.value.size();
    const Expr own = slice(residuals, std::exchange(first, first + size), size), location = term.dist.location();
    term.dist = term.dist.rewritten([&](const Expr& e) { return e.key() == location.key() ? -own : e; });
    term.value = broadcast(0.0, size);
  }
}

}  // namespace

Reduction anchored_at_data(Part part, const Noise& noise) {
  Reduction reduction;
  cut_into_waves(part.unknowns, part.terms, reduction.definitions);
  const Expr residuals = reduction.defined()(noise.residuals);
  const std::vector<Expr> effects = own_effects_of(residuals, part);
  const UnknownSet anchored(effects);
  const std::optional<Affine> line = effects.empty() ? std::nullopt : AffineReader(effects).read(residuals);
  const auto is_other_child = [&](const Unknown& u) {
    return !anchored.contains(u.node) && has_parent_among(u, anchored);
  };
  if (!line || std::ranges::any_of(part.unknowns, is_other_child)) return {};

  // Each row has one entry, so the rows are in the order of the entries.
  Index row_of_column(line->columns.size());
  for (std::uint32_t row = 0; row < row_of_column.size(); ++row) row_of_column[line->columns[row]] = row;
  Substitution in_scores;
  std::vector<Unknown> scores;
  std::vector<Term> densities;
  std::vector<std::pair<Expr, Expr>> values;
  std::vector<Expr> misses;
  Index places(row_of_column.size());  // of each row among the misses
  std::size_t next_place = 0;
  for (const Unknown& effect : part.unknowns) {
    if (!anchored.contains(effect.node)) continue;
    const std::size_t size = effect.node.size();
    const std::size_t first = Points{effects}.first_column(effect.node);
    const Index rows(&row_of_column[first], &row_of_column[first] + size);
    for (const std::uint32_t row : rows) places[row] = next_place++;
    const Dist prior = effect.prior.rewritten(std::cref(in_scores));
    const auto [location, scale, standard] = prior.spread().value();
    Unknown& score = scores.emplace_back(effect);
    score.node = Expr::unknown(combine(effect.node.key(), key_of("anchored")), size);
    score.prior = make_dist(FamilyId::normal, {0.0, 1.0}, size);
    score.chain.reset();
    const Expr slope = gather(line->coefficients, rows), own_noise = gather(noise.scales, rows);
    const Expr surprise = gather(line->offset, rows) + slope * location;
    const Expr variance = square(own_noise) + square(slope * scale), sd = scale * own_noise / sqrt(variance);
    const Expr value = location - surprise * slope * square(scale) / variance + sd * score.node;
    misses.push_back(surprise * square(own_noise) / variance + slope * sd * score.node);
    densities.push_back(term_about(effect, Term::Kind::prior_factor,
                                   prior.log_density(value) + log(sd) - score.prior.log_density(score.node)));
    in_scores.set(effect.node, value);
    values.emplace_back(effect.node, value);
  }
  std::erase_if(part.unknowns, [&](const Unknown& u) { return anchored.contains(u.node); });
  reduction.rest = part.rewritten(std::cref(in_scores));
  observe_as_residuals(gather(concat(std::move(misses)), std::move(places)), noise.terms, reduction.rest);
  std::ranges::move(scores, std::back_inserter(reduction.rest.unknowns));
  std::ranges::move(densities, std::back_inserter(reduction.rest.terms));
  for (auto& [chain, value] : reduction.definitions) value = in_scores(value);
  std::ranges::move(values, std::back_inserter(reduction.definitions));
  reduction.working.emplace_back([] {
    return std::vector<std::string>{"The noise may be near 0, so each effect is measured from its own datum."};
  });
  return reduction;
}

}  // namespace bmod
