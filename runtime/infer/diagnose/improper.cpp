// Densities that have no finite integral.
#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/lines.hpp"
#include "runtime/infer/diagnose/outskirts.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/unconstrained.hpp"

namespace bmod {
namespace lines {
namespace {

// Each doubling holds the same mass, as under 1 / x. Further out, rounding may hide that.
bool is_even(std::span<const Rung> rungs) {
  constexpr double first = 14, last = 28;
  const auto start = std::ranges::find(rungs, first, &Rung::doublings),
             end = std::ranges::find(rungs, last, &Rung::doublings);
  return end != rungs.end() &&
         std::all_of(start, end + 1, [&](const Rung& rung) { return std::abs(rung.log_mass - end->log_mass) < 1e-3; });
}

// Its mass holds up at the end of a long ladder. Or else the density is level until the arithmetic overflows.
bool is_endless(std::span<const Rung> rungs) {
  constexpr double far = 24;
  const std::size_t count = rungs.size();
  const auto is_level = [&](std::size_t k) {
    return std::abs(rungs[k].reading.log_density - rungs[k - 1].reading.log_density) < 1e-3;
  };
  if (count < 6) return false;
  if (is_even(rungs)) return true;
  if (rungs.back().doublings <= far)
    return is_level(count - 1) && is_level(count - 2) && rungs.back().log_mass > rungs[count - 2].log_mass;
  for (std::size_t k = count - 3; k < count; ++k) {
    if (!holds_up(rungs[k - 1].log_mass, rungs[k].log_mass, rungs[k].doublings - rungs[k - 1].doublings)) return false;
  }
  return true;
}

// Draws that have run off to the end of the doubles, or onto a bound, leave no room for a ladder.
double with_room(const Coordinate& coordinate, double x) {
  constexpr double least = 1e-60;
  const Support support = coordinate.unknown->prior.support();
  const double gap = std::max(1e-12 * std::abs(x), least);
  if (support.is_continuous() && x == support.range().low) return x + gap;
  if (support.is_continuous() && x == support.range().high && std::isfinite(x)) return x - gap;
  return x == 0 ? x : std::copysign(std::clamp(std::abs(x), least, 1 / least), x);
}

// Near a bound the doubles soon run out, or the density can no longer be computed.
std::vector<Rung> ladder_from_further_off(Reader& reader, const Cloud& cloud, Row start, Move move) {
  double gap = std::max(std::abs(move.origin) / 256, std::abs(move.offset));
  for (const std::size_t row : cloud.likely) gap = std::max(gap, std::abs(cloud.at(row, move.column) - move.origin));
  move.offset = std::copysign(gap, move.offset);
  start[move.column] = move.origin + move.offset;
  return ladder(reader, cloud, start, {&move, 1});
}

using Blame = std::optional<std::pair<std::string, Span>>;

Blame along_rays(const Part& part, const Points& points, const UnknownSet& axes) {
  const Cloud cloud(part, points, points.weights);
  const auto coordinates = cloud.coordinates([&](const Unknown& u) { return axes.contains(u.node); }, most_axes);
  if (coordinates.empty() || cloud.likely.empty()) return std::nullopt;
  Reader reader(part, points, 0.0);
  Row start = cloud.row(cloud.likely.back());
  for (const Coordinate& coordinate : coordinates)
    start[coordinate.column] = with_room(coordinate, start[coordinate.column]);
  for (const std::vector<Move>& ray : rays_from(cloud, coordinates, start)) {
    const bool is_inward = ray.size() == 1 && ray[0].power < 0;
    if (!is_endless(ladder(reader, cloud, start, ray)) &&
        !(is_inward && is_endless(ladder_from_further_off(reader, cloud, start, ray[0]))))
      continue;
    const Coordinate& blamed = *std::ranges::find(coordinates, ray[0].column, &Coordinate::column);
    return std::pair(blamed.unknown->element_name(blamed.element), blamed.unknown->span);
  }
  return std::nullopt;
}

// As the scale of some effects goes to 0 they must shrink with it, so the way there is straight only in their standard
// scores.
Blame down_funnels(const Part& part, const Points& points, const UnknownSet& axes) {
  Part scored{{}, part.terms};
  Substitution in_scores;
  std::vector<Expr> starts;
  bool is_changed = false;
  for (const Unknown& unknown : part.unknowns) {
    Unknown& kept = scored.unknowns.emplace_back(unknown);
    kept.prior = unknown.prior.rewritten(std::cref(in_scores));
    starts.push_back(unknown.node);
    const std::optional<Spread> spread = unknown.prior.width == 1 ? unknown.prior.spread() : std::nullopt;
    if (!spread || !spread->standard || !depends_on(spread->scale, axes)) continue;
    is_changed = true;
    const Spread own = kept.prior.spread().value();
    const Expr score = Expr::unknown(combine(unknown.node.key(), key_of("standard score")), unknown.node.size());
    in_scores.set(unknown.node, constrain(kept, own.location + own.scale * score).value);
    starts.back() = (unconstrain(unknown, unknown.node) - spread->location) / spread->scale;
    kept.node = score;
    kept.prior = own.standard->count == score.size() ? *own.standard : own.standard->take(Index(score.size()));
  }
  if (!is_changed) return std::nullopt;
  for (Term& term : scored.terms) term = term.rewritten(std::cref(in_scores));
  constexpr std::size_t count = 64;
  return along_rays(scored, {scored.nodes(), count, values_at(concat(starts), evenly_spread(points, count))}, axes);
}

}  // namespace
}  // namespace lines

std::optional<std::pair<std::string, Span>> improper_direction(const Part& part, const Points& points,
                                                               const UnknownSet& axes) {
  const lines::Blame found = lines::along_rays(part, points, axes);
  return found || points.count == 0 ? found : lines::down_funnels(part, points, axes);
}

}  // namespace bmod
