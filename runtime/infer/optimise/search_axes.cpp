#include "runtime/infer/optimise/search_axes.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"

namespace bmod {
namespace {

// A difference or a comparison of known numbers with something that varies.
struct Measurement {
  Expr known, varying;
};

std::vector<Measurement> measurements_among(std::span<const Expr> nodes) {
  std::vector<Measurement> found;
  for (const Expr& node : nodes) {
    if (!node.is(Op::subtract) && !node.is(Op::less) && !node.is(Op::less_equal)) continue;
    const std::size_t side = node.arg(0).known() ? 0 : 1;
    if (node.arg(side).known() && node.arg(side).size() > 1 && !node.arg(1 - side).range().whole)
      found.push_back({node.arg(side), node.arg(1 - side)});
  }
  return found;
}

// The medians of a mixture's parts, as coordinates.
std::vector<double> humps_of(const Unknown& unknown) {
  std::vector<double> humps;
  if (unknown.node.size() != 1 || !unknown.prior.is(FamilyId::mixture)) return humps;
  for (const Dist& part : unknown.prior.parts) {
    const Expr median = part.known() && part.is_normalised() ? part.quantile(0.5) : Expr();
    if (median && median.size() == 1) humps.push_back(unconstrain(unknown, median).value());
  }
  std::erase_if(humps, [](double x) { return !std::isfinite(x); });
  return humps;
}

// One number that takes the same value on either side of a root, however close together the two sides lie.
bool is_fold(const Expr& node) {
  const auto takes_either_sign = [](const Expr& e) { return !e.known() && e.range().low < 0 && e.range().high > 0; };
  if (node.size() > 1 || node->kind != Kind::map || !takes_either_sign(node.arg(0))) return false;
  if (!node.is(Op::multiply)) return node.is(Op::square) || node.is(Op::abs) || node.is(Op::power);
  const auto is_in_both = [&](const Expr& unknown) { return unknown.size() == 1 && depends_on(node.arg(1), unknown); };
  return std::ranges::any_of(unknowns_in(node.arg(0)), is_in_both);
}

// Between wide bounds, all that an exponential does lies in a sliver of the coordinate.
std::vector<double> levels_of_exponent(const Unknown& unknown, const UnknownSet& exponents) {
  constexpr double wide = 100;
  const Range range = unknown.node.range();
  std::vector<double> levels;
  if (!exponents.contains(unknown.node) || !std::isfinite(range.high - range.low) || range.high - range.low < wide)
    return levels;
  for (int level = -40; level <= 40; level += 2) levels.push_back(level);
  return levels;
}

}  // namespace

void append_some(std::span<const double> values, std::size_t most, std::vector<double>& to) {
  const std::size_t count = std::min(values.size(), most);
  for (std::size_t k = 0; k < count; ++k) to.push_back(values[(2 * k + 1) * values.size() / (2 * count)]);
}

std::vector<SearchAxis> search_axes(const Part& part, const Unconstrained& space) {
  constexpr std::size_t most_axes = 24, most_measurements = 32;
  std::vector<SearchAxis> axes;
  std::vector<Expr> parameters, waves, powers, features, robust_locations;
  std::vector<Measurement> measurements;
  for (const Term& term : part.terms) {
    const bool is_observation = term.kind == Term::Kind::observation;
    std::ranges::copy(is_observation ? term.dist.expressions() : term.expressions(), std::back_inserter(parameters));
    if (!is_observation) continue;
    for (const Dist& dist : term.dist.parts.empty() ? std::span(&term.dist, 1) : std::span(term.dist.parts)) {
      const Traits traits = dist.traits();
      if (!traits.location.empty() && measurements.size() < most_measurements)
        measurements.push_back({traits.on_log_scale ? log(term.value) : term.value, dist.location()});
      if (!traits.location.empty() && traits.has_power_tail) robust_locations.push_back(dist.location());
    }
  }
  const std::vector<Expr> nodes = topological(parameters);
  std::ranges::copy_if(nodes, std::back_inserter(waves), [](const Expr& node) {
    return node.is(Op::sin) || node.is(Op::cos) || node.is(Op::tan) || node.is(Op::modulo);
  });
  std::ranges::copy_if(nodes, std::back_inserter(powers), [](const Expr& node) { return node.is(Op::exp); });
  std::ranges::copy_if(nodes, std::back_inserter(features), is_fold);
  // A feature has one place among many rows. A residual has a value for each.
  for (const Measurement& measurement : measurements_among(nodes)) {
    const Expr& place = measurement.varying;
    if (place.size() == 1 || (place->kind == Kind::gather && place.arg(0).size() < place.size()))
      features.push_back(place);
    if (measurements.size() < 2 * most_measurements) measurements.push_back(measurement);
  }
  const UnknownSet wavy(unknowns_in(waves)), narrow(unknowns_in(features)), exponents(unknowns_in(powers));
  // Many rows seldom leave an outlier a peak of its own.
  constexpr std::size_t few_rows = 30;
  std::erase_if(robust_locations, [](const Expr& location) { return location.size() > few_rows; });
  const UnknownSet robust(unknowns_in(robust_locations));

  Index order = consecutive(part.unknowns.size());
  std::ranges::stable_sort(order, {}, [&](std::size_t k) {
    const Expr& node = part.unknowns[k].node;
    return std::pair(!wavy.contains(node) && !narrow.contains(node), node.size());
  });
  for (const std::size_t k : order) {
    const Unknown& unknown = part.unknowns[k];
    const std::size_t size = space.offsets[k + 1] - space.offsets[k];
    if (axes.size() + size > most_axes) continue;
    const Support support = unknown.prior.support();
    SearchAxis axis{.is_bounded = !support.lower.is_all(-infinity) || !support.upper.is_all(infinity) ||
                                  support.kind != Support::Kind::real,
                    .may_be_scale = support.lower.is_all(0) && support.upper.is_all(infinity),
                    .is_wavy = wavy.contains(unknown.node),
                    .is_narrow = wavy.contains(unknown.node) || narrow.contains(unknown.node)};
    const auto is_plain = [](const Expr& bound) { return bound.known() && bound.size() == 1; };
    if (support.kind == Support::Kind::real && is_plain(support.lower) && is_plain(support.upper)) {
      const std::size_t landmarks_in_array = narrow.contains(unknown.node) ? 1024 : 64;
      std::vector<double> data = levels_of_exponent(unknown, exponents);
      axis.is_narrow = axis.is_narrow || !data.empty();
      for (const auto& [known, varying] : measurements) {
        if (data.size() < 4 * landmarks_in_array && known.known() && depends_on(varying, unknown.node))
          append_some(known.values(), landmarks_in_array, data);
      }
      if (!data.empty()) axis.landmarks = unconstrain(unknown, Expr(std::move(data)))->values;
      std::erase_if(axis.landmarks, [](double x) { return !std::isfinite(x); });
      std::ranges::sort(axis.landmarks);
      axis.humps = humps_of(unknown);
      if (size == 1 && robust.contains(unknown.node) && !axis.landmarks.empty())
        axis.humps.insert(axis.humps.end(), {axis.landmarks.front(), axis.landmarks.back()});
    }
    for (const std::uint32_t coordinate : consecutive(size, space.offsets[k]))
      axes.emplace_back(axis).coordinate = coordinate;
  }
  return axes;
}

}  // namespace bmod
