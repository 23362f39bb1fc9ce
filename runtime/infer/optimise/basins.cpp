#include "runtime/infer/optimise/basins.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lang/graph/math.hpp"
#include "runtime/infer/optimise/newton.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_basins = 48;

bool is_level_with(double a, double b) { return std::abs(a - b) < 0.05; }

Expr coordinates_at(const Unknown& number, std::vector<double> levels) {
  Unknown several = number;
  several.prior = number.prior.take(Index(levels.size()));
  const Expr quantiles = several.prior.quantile(Expr(std::move(levels)));
  return quantiles ? unconstrain(several, quantiles) : quantiles;
}

double laplace_log_mass(const Mode& mode) {
  return mode.log_mass() + static_cast<double>(mode.point.size()) / 2 * std::log(2 * std::numbers::pi);
}

}  // namespace

bool has_summed_labels(const Part& part) {
  const Expr log_likelihood = part.log_likelihood();
  return std::ranges::any_of(topological({&log_likelihood, 1}),
                             [](const Expr& node) { return node->op == Op::logaddexp; });
}

bool has_prior_quantiles(const Unknown& unknown) {
  const Dist& prior = unknown.prior;
  return prior.known() && prior.is_normalised() && prior.width == 1 && prior.support().is_continuous();
}

Basins::Basins(const Part& part, const Unconstrained& space, const Surface& surface)
    : surface_(surface), log_likelihood_(std::array{space.free}, std::array{space.log_likelihood}) {
  for (std::size_t k = 0; k < part.unknowns.size(); ++k) {
    const Unknown& owner = part.unknowns[k];
    for (std::uint32_t i = 0; i < owner.node.size() && has_prior_quantiles(owner); ++i) {
      Number number{&owner, i, space.offsets[k] + i, {.node = Expr::unknown(0, 1), .prior = owner.prior.take({i})}};
      const Expr places = coordinates_at(number.alone, {0.12, 0.03, 0.88, 0.97, 0.5});
      if (!places) continue;
      std::ranges::copy(places.values().first(4), number.places.begin());
      number.middle = places.value(4);
      numbers_.push_back(std::move(number));
    }
  }
}

// With each number at each of its places in turn, and last at the point itself.
std::vector<double> Basins::log_likelihoods_round(std::span<const double> point) {
  std::vector<double> rows;
  for (const Number& number : numbers_) {
    for (const double place : number.places) {
      append_row(rows, point);
      rows[rows.size() - point.size() + number.coordinate] = place;
    }
  }
  append_row(rows, point);
  return log_likelihood_.evaluate(rows, rows.size() / point.size());
}

// A number may go out, or come back in. The numbers of one part all leave the same likelihood, so one stands for all.
std::vector<std::vector<double>> Basins::ways_from(const Basin& from) {
  const std::vector<double>& point = from.point;
  const std::vector<double> logs = log_likelihoods_round(point);
  std::vector<double> met;
  std::vector<std::vector<double>> ways;
  for (std::size_t k = 0; k + 1 < logs.size(); k += 2) {
    const auto is_met = [&](double other) { return is_level_with(other, logs[k]); };
    if (!is_level_with(logs[k], logs[k + 1]) || std::ranges::any_of(met, is_met)) continue;
    const Number& number = numbers_[k / 4];
    // A peak may lie on the very brink of a shelf, so only a number that is idle there has nowhere new to go.
    const bool stays = std::ranges::count(from.idle, &number, &Idle::number) > 0 && is_level_with(logs[k], logs.back());
    if (stays || !std::isfinite(number.places[k % 4])) continue;
    met.push_back(logs[k]);
    ways.emplace_back(point.begin(), point.end())[number.coordinate] = number.places[k % 4];
  }
  for (const Idle& idle : from.idle) ways.emplace_back(point)[idle.number->coordinate] = idle.number->middle;
  return ways;
}

std::optional<Basins::Basin> Basins::basin_at(std::vector<double> point) {
  const std::vector<double> logs = log_likelihoods_round(point);
  Basin shelf{.others = consecutive(point.size())};
  for (std::size_t k = 0; k < numbers_.size(); ++k) {
    const Number& number = numbers_[k];
    const Idle idle{&number, {is_level_with(logs[4 * k], logs.back()), is_level_with(logs[4 * k + 2], logs.back())}};
    if (!idle.sides[0] && !idle.sides[1]) continue;
    shelf.idle.push_back(idle);
    std::erase(shelf.others, number.coordinate);
    const Constrained at = constrain(number.alone, point[number.coordinate]);
    shelf.log_mass -= (number.alone.prior.log_density(at.value) + at.log_jacobian).value() +
                      (idle.sides[0] && idle.sides[1] ? 0 : std::numbers::ln2);
  }
  if (shelf.others.empty()) return std::nullopt;
  const Section section(surface_, point, shelf.others);
  const Surface rest = section.surface();
  std::vector<Mode> tops = find_modes(rest, section.narrowed(point), {.evaluations = 300});
  if (tops.empty()) return std::nullopt;
  if (tops[0].factor.empty()) fit_broad_shape(rest, tops[0]);
  shelf.log_mass += laplace_log_mass(tops[0]);
  if (tops[0].factor.empty() || !std::isfinite(shelf.log_mass)) return std::nullopt;
  shelf.point = section.widened(tops[0].point);
  shelf.shape = {std::move(tops[0].point), std::move(tops[0].factor)};
  return shelf;
}

void Basins::add_from(std::span<const Mode> peaks) {
  constexpr std::size_t most_peaks = 12;
  const double depth = negligible_depth(surface_.dimension);
  std::vector<Basin> starts;
  for (const Mode& peak : peaks.first(std::min(peaks.size(), most_peaks))) {
    if (peak.log_density < peaks[0].log_density - depth) continue;
    starts.push_back({peak.point});
    if (!peak.factor.empty())
      basins_.push_back(
          {peak.point, {}, consecutive(peak.point.size()), {peak.point, peak.factor}, laplace_log_mass(peak)});
  }
  const auto top = [&] {
    return basins_.empty() ? -infinity : std::ranges::max(basins_, {}, &Basin::log_mass).log_mass;
  };
  for (std::size_t next = 0; next < starts.size() && basins_.size() < most_basins; ++next) {
    for (std::vector<double>& way : ways_from(starts[next])) {
      std::optional<Basin> shelf = basin_at(std::move(way));
      const auto is_same = [&](const Basin& other) {
        return other.others == shelf->others && other.shape.squared_distance(shelf->shape.centre) < 1;
      };
      if (!shelf || shelf->log_mass < top() - 30 || std::ranges::any_of(basins_, is_same)) continue;
      starts.push_back(*shelf);
      basins_.push_back(std::move(*shelf));
    }
  }
}

double Basins::share(std::size_t basin) const {
  double total = 0;
  for (const Basin& other : basins_) total += std::exp(other.log_mass - basins_[basin].log_mass);
  return 1 / total;
}

double Basins::share_of_shelves() const {
  double total = 0;
  for (std::size_t k = 0; k < size(); ++k) total += basins_[k].idle.empty() ? 0 : share(k);
  return total;
}

std::vector<double> Basins::draw(std::size_t basin, std::size_t count, Rng& rng) const {
  const Basin& own = basins_[basin];
  const std::size_t width = own.point.size();
  std::vector<double> rows(count * width), z(own.others.size()), x(z.size());
  for (std::size_t row = 0; row < count; ++row) {
    rng.fill_normal(z);
    own.shape.place(z, x);
    for (std::size_t i = 0; i < x.size(); ++i) rows[row * width + own.others[i]] = x[i];
  }
  for (const auto& [number, sides] : own.idle) {
    std::vector<double> levels(count);
    for (double& level : levels) level = std::lerp(sides[0] ? 0 : 0.5, sides[1] ? 1 : 0.5, rng.uniform());
    const Expr places = coordinates_at(number->alone, std::move(levels));
    for (std::size_t row = 0; row < count; ++row) rows[row * width + number->coordinate] = places.value(row);
  }
  return rows;
}

const Basins::Basin& Basins::heaviest_shelf() const {
  return *std::ranges::max_element(basins_, {}, [](const Basin& b) { return b.idle.empty() ? -infinity : b.log_mass; });
}

std::pair<const Unknown*, std::size_t> Basins::idle_number() const {
  const Number& number = *heaviest_shelf().idle[0].number;
  return {number.owner, number.element};
}

double Basins::share_on_shelves(std::span<const double> rows) {
  const std::size_t width = surface_.dimension, count = rows.size() / width;
  const std::vector<double> own = log_likelihood_.evaluate(rows, count);
  std::vector<bool> is_on_shelf(count);
  for (const Basin& basin : basins_) {
    if (basin.idle.empty()) continue;
    std::vector<double> moved(rows.begin(), rows.end());
    for (std::size_t row = 0; row < count; ++row) {
      for (const Idle& idle : basin.idle)
        moved[row * width + idle.number->coordinate] = basin.point[idle.number->coordinate];
    }
    const std::vector<double> there = log_likelihood_.evaluate(moved, count);
    for (std::size_t row = 0; row < count; ++row)
      is_on_shelf[row] = is_on_shelf[row] || is_level_with(own[row], there[row]);
  }
  return static_cast<double>(std::count(is_on_shelf.begin(), is_on_shelf.end(), true)) / static_cast<double>(count);
}

}  // namespace bmod
