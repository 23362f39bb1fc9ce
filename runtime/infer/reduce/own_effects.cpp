#include "runtime/infer/reduce/own_effects.hpp"

#include <algorithm>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>
#include <numeric>

#include "lang/base/interrupt.hpp"
#include "lang/graph/differentiate.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/owners.hpp"
#include "runtime/infer/unconstrained.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod {
namespace {

constexpr std::size_t lattice_nodes = 48, most_histogram_cells = 192;
constexpr double fall_of_density = 18, fall_of_mass = 28;

// Halves the range round the place where `goes_up` turns false, for each of `size` elements.
Expr by_halving(double low, double high, int halvings, std::size_t size,
                const std::function<Expr(const Expr&)>& goes_up) {
  Expr middle = broadcast((low + high) / 2, size);
  for (int k = 0; k < halvings; ++k) {
    const double step = std::ldexp(high - low, -k - 2);
    middle = middle + select(goes_up(middle), step, -step);
  }
  return middle;
}

// Where both rules find next to no likelihood, as at a log of -1e70, the gap between them is rounding.
double mean_gap(std::span<const double> log_likelihoods, std::span<const double> gaps) {
  constexpr double hopeless = 1e6;
  const double floor = std::ranges::max(log_likelihoods) - hopeless;
  double total = 0;
  for (std::size_t k = 0; k < gaps.size(); ++k)
    total += log_likelihoods[k] + std::max(gaps[k], 0.0) < floor ? 0 : std::abs(gaps[k]);
  return total / static_cast<double>(gaps.size());
}

std::optional<OwnEffect> as_own_effect(const Part& part, const Unknown& effect) {
  const UnknownSet own(effect.node);
  OwnEffect found{effect};
  for (const Unknown& other : part.unknowns) {
    if (has_parent_among(other, own)) return std::nullopt;
    if (!own.contains(other.node)) found.rest.unknowns.push_back(other);
  }
  std::vector<Expr> densities;
  for (const Term& term : part.terms) {
    if (std::ranges::none_of(term.expressions(), [&](const Expr& e) { return depends_on(e, own); })) {
      found.rest.terms.push_back(term);
      continue;
    }
    densities.push_back(term.log_density());
    found.factor = {Term::Kind::factor, {}, {}, term.name, term.span, term.scope};
  }
  if (densities.empty()) return std::nullopt;
  const Expr all = concat(std::move(densities));
  const std::size_t n = effect.node.size();
  const std::optional<Index> owner = owners(all, effect.node);
  if (!owner || !has_gradient(all, {&effect.node, 1})) return std::nullopt;
  Index owned, targets, others;
  for (std::uint32_t i = 0; i < all.size(); ++i) {
    ((*owner)[i] < n ? owned : others).push_back(i);
    if ((*owner)[i] < n) targets.push_back((*owner)[i]);
  }
  found.log_likelihoods = scatter_add(gather(all, std::move(owned)), std::move(targets), n);
  found.factor.value =
      others.empty() ? 0.0 : sum(gather(Substitution(effect.node, broadcast(1.0, n))(all), std::move(others)));
  return found;
}

}  // namespace

bool OwnIntegrals::suits(const Unknown& effect) {
  const Dist& prior = effect.prior;
  if (prior.width != 1 || prior.count == 0 || !prior.has_density()) return false;
  const Support support = prior.support();
  const Range range = support.range();
  return support.kind == Support::Kind::real ||
         (support.kind == Support::Kind::integer && std::isfinite(range.low) && range.high - range.low > lattice_nodes);
}

OwnIntegrals::OwnIntegrals(const Unknown& effect, const Expr& log_likelihoods)
    : effect_(effect),
      is_count_(has_discrete_prior(effect)),
      x_(effect.node),
      value_(effect.node),
      heights_(effect.prior.log_density(effect.node) + log_likelihoods) {
  is_count_ ? lay_lattice() : lay_panels();
}

Expr OwnIntegrals::height_at(const Expr& x) const {
  const Expr height = Substitution(x_, x)(heights_);
  return select(less(-infinity, height), height, -infinity);
}

// A distance from the peak, between the two given, by which the integrand has fallen to nothing.
Expr OwnIntegrals::reach(const std::function<Expr(const Expr&)>& place, double least, double most, int halvings) const {
  const Expr floor = top_ - (is_count_ ? fall_of_mass : fall_of_density);
  const auto is_within = [&](const Expr& log_distance) { return less(floor, height_at(place(exp(log_distance)))); };
  const double last_step = std::ldexp(std::log(most / least), -halvings - 1);
  return exp(by_halving(std::log(least), std::log(most), halvings, x_.size(), is_within) + last_step);
}

Expr OwnIntegrals::by_element(std::vector<Expr> columns) const {
  const std::size_t count = columns.size();
  return transpose(concat(std::move(columns)), count, x_.size());
}

// A Gauss rule on each side. Its nodes crowd at both ends: at the peak, and at a wall such as censoring puts up.
void OwnIntegrals::lay_panels() {
  const std::size_t n = x_.size();
  x_ = Expr::unknown(combine(effect_.node.key(), key_of("integrated")), n);
  value_ = constrain(effect_, x_).value;
  heights_ = Substitution(effect_.node, value_)(heights_);
  if (value_.key() != x_.key()) heights_ = heights_ + log(abs(gradient(value_, {&x_, 1})[0]));
  const Spread spread = effect_.prior.spread().value_or(Spread{0.0, 1.0});
  const auto place = [&](const Expr& t) {
    const Expr grown = exp(t);
    return spread.location + spread.scale * (grown - 1 / grown);
  };
  const Expr slopes = gradient(heights_, {&x_, 1})[0];
  peak_ = place(by_halving(-9, 9, 18, n, [&](const Expr& t) {
    const Expr slope = Substitution(x_, place(t))(slopes);
    return either(less(0.0, slope), both(negation(less(slope, 0.0)), less(t, 0.0)));  // with no slope, go inwards
  }));
  top_ = height_at(peak_);
  std::vector<Expr> terms;
  using Rule = boost::math::quadrature::gauss<double, 20>;
  for (const double side : {-1.0, 1.0}) {
    const Expr unit = side * spread.scale;
    const Expr length = spread.scale * reach([&](const Expr& d) { return peak_ + unit * d; }, 1e-5, 1e3, 10);
    const Expr log_length = log(length);
    (side < 0 ? below_ : above_) = length;
    for (std::size_t k = 0; k < Rule::abscissa().size(); ++k) {
      for (const double node : {-Rule::abscissa()[k], Rule::abscissa()[k]}) {
        terms.push_back(height_at(peak_ + side * (1 + node) / 2 * length) + log_length +
                        std::log(Rule::weights()[k] / 2));
      }
    }
  }
  log_means_ = logsumexp(by_element(std::move(terms)), n);
}

Expr OwnIntegrals::stride(std::size_t nodes) const { return ceil((below_ + above_ + 1) / static_cast<double>(nodes)); }

// Every value if the peak is narrow. Of a wide and smooth one, every few values sum to the same but for rounding.
// The least value is taken by itself, since a site that may be empty has a second peak there.
void OwnIntegrals::lay_lattice() {
  constexpr double log_most = 17;
  const std::size_t n = x_.size();
  const Support support = effect_.prior.support();
  least_ = broadcast(ceil(support.lower), n);
  const Expr lowest = least_ + 1, highest = max(floor(support.upper), lowest);
  const auto place = [&](const Expr& t) { return min(lowest + floor(exp(t) - 0.5), highest); };
  peak_ = place(by_halving(0, log_most, 14, n, [&](const Expr& t) {
    const Expr x = place(t);
    return less_equal(height_at(x), height_at(x + 1));  // so it goes up from counts too low for the data
  }));
  peak_ = peak_ + less(height_at(peak_), height_at(peak_ + 1));
  top_ = height_at(peak_);
  const auto reach_to = [&](double side) {
    const auto at = [&](const Expr& d) { return max(peak_ + side * ceil(d), lowest - 1); };
    return ceil(reach(at, 1, std::exp(log_most), 7));
  };
  below_ = min(reach_to(-1), peak_ - lowest);
  above_ = reach_to(1);
  const Expr step = stride(lattice_nodes), first = peak_ - below_;
  std::vector<Expr> terms{height_at(least_) - log(step)};
  for (std::size_t k = 0; k < lattice_nodes; ++k) terms.push_back(height_at(first + static_cast<double>(k) * step));
  log_means_ = logsumexp(by_element(std::move(terms)), n) + log(step);
}

double OwnIntegrals::error_at(const Points& points) const {
  constexpr int half = 600;  // of the nodes
  constexpr double spacing = 0.02;
  const std::size_t n = x_.size(), width = points.width(), groups = n > 500 ? 1 : 4, cells = n * lanes;
  std::vector<Expr> inputs = points.nodes;
  // Counts are summed over at least three times the range. For the rest the nodes spread out as a sinh.
  const Expr unit = is_count_ ? stride(2 * half / 3) : min(below_, above_) / 50;
  const Expr centre = is_count_ ? peak_ + floor((above_ - below_) / 2) : peak_;
  const Expr apart = is_count_ ? exp(height_at(least_) - log_means_) : 0.0, edge = is_count_ ? least_ : -infinity;
  Program rule(inputs, std::array{centre, broadcast(unit, n), log_means_, broadcast(apart, n), broadcast(edge, n)});
  inputs.push_back(x_);
  Program integrand(inputs, std::array{heights_});
  std::vector<double> totals(groups * lanes), gaps(groups * lanes);
  for (std::size_t group = 0; group < groups; ++group) {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const std::size_t row = (group * lanes + lane) * (points.count - 1) / (groups * lanes - 1);
      for (std::size_t i = 0; i < width; ++i)
        rule.input()[i * lanes + lane] = integrand.input()[i * lanes + lane] = points.values[row * width + i];
    }
    rule.run();
    const double *centres = rule.output(), *units = centres + cells, *logs = units + cells, *edges = logs + 2 * cells;
    double* x = integrand.input() + width * lanes;
    std::vector<double> ratios(logs + cells, edges);
    for (int k = -half; k <= half; ++k) {
      poll_interrupt();
      const double offset = is_count_ ? k : std::sinh(k * spacing);
      const double weight = is_count_ ? 1 : spacing * std::cosh(k * spacing);
      for (std::size_t i = 0; i < cells; ++i) x[i] = centres[i] + offset * units[i];
      integrand.run();
      for (std::size_t i = 0; i < cells; ++i) {
        const double gap = integrand.output()[i] - logs[i];
        if (gap > -50 && x[i] > edges[i]) ratios[i] += weight * units[i] * std::exp(gap);
      }
    }
    for (std::size_t i = 0; i < cells; ++i) {
      totals[group * lanes + i % lanes] += logs[i];
      gaps[group * lanes + i % lanes] += std::log(ratios[i]);
    }
  }
  return mean_gap(totals, gaps);
}

// A count needs no more than a cell for each value.
std::size_t OwnIntegrals::cells_for(const Points& points) const {
  constexpr double margin = 1.25;
  if (!is_count_) return most_histogram_cells;
  const double widest = std::ranges::max(values_at(below_ + above_ + 2, evenly_spread(points, 32 * lanes)));
  return static_cast<std::size_t>(std::fmin(margin * widest + 1, most_histogram_cells));
}

void OwnIntegrals::recover(Reduction& reduction, const Points& points) const {
  const std::size_t n = x_.size(), histogram_cells = cells_for(points);
  const double half = static_cast<double>(histogram_cells) / 2;
  Unknown cell = effect_, within = effect_;
  cell.role = within.role = Unknown::Role::internal;
  cell.is_histogram_cell = true;
  cell.node = Expr::unknown(combine(x_.key(), combine(key_of("cell"), histogram_cells)), n, {0, 2 * half - 1, true});
  within.node = Expr::unknown(combine(x_.key(), key_of("within")), n, {0, 1});
  // Half the cells of a real number lie on each side of its peak. The first cell of a count is its least value.
  const auto side_of = [&](const Expr& place) { return select(less(place, half), below_, above_); };
  const Expr width = is_count_ ? stride(histogram_cells - 1) : 1.0;
  const auto at = [&](const Expr& place) {
    return is_count_ ? select(less(place, 1.0), least_, peak_ - below_ + floor((place - 1) * width))
                     : peak_ + (place / half - 1) * side_of(place);
  };
  std::vector<double> numbers(histogram_cells);
  std::iota(numbers.begin(), numbers.end(), 0.0);
  std::vector<Expr> logits;
  for (const double k : numbers) logits.push_back(height_at(at(k + 0.5)) + (is_count_ ? 0.0 : log(side_of(k))));
  logits[0] = logits[0] - log(width);
  cell.prior = make_choice(numbers, by_element(std::move(logits)), n);
  within.prior = make_dist(FamilyId::uniform, {0.0, 1.0}, n);
  reduction.definitions.emplace_back(effect_.node, Substitution(x_, at(cell.node + within.node))(value_));
  reduction.conditionals.insert(reduction.conditionals.end(), {cell, within});
}

Reduction OwnEffect::reduced(const OwnIntegrals& integrals) const {
  Reduction reduction{rest};
  reduction.rest.terms.push_back(factor);
  reduction.rest.terms.back().value = factor.value + sum(integrals.log_means());
  reduction.working.emplace_back([name = effect.name, is_count = has_discrete_prior(effect)] {
    return std::vector{fmt::format("each element of `{}` has observations of its own, so it is {} out round its peak",
                                   name, is_count ? "summed" : "integrated")};
  });
  return reduction;
}

std::optional<OwnEffect> find_own_effect(const Part& part) {
  constexpr std::size_t least_effects = 4;
  std::vector<const Unknown*> candidates;
  for (const Unknown& unknown : part.unknowns) {
    if (OwnIntegrals::suits(unknown) && (unknown.node.size() >= least_effects || has_discrete_prior(unknown)))
      candidates.push_back(&unknown);
  }
  std::ranges::stable_sort(candidates, std::greater(),
                           [](const Unknown* u) { return std::pair(has_discrete_prior(*u), u->node.size()); });
  for (const Unknown* effect : std::span(candidates).first(std::min<std::size_t>(candidates.size(), lanes))) {
    if (std::optional<OwnEffect> found = as_own_effect(part, *effect)) return found;
  }
  return std::nullopt;
}

}  // namespace bmod
