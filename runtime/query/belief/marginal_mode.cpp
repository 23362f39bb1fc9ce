// Quantiles say where the mass is crowded, at whatever scale. The density itself is then asked only there.
#include "runtime/query/belief/marginal_mode.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>

#include "lang/graph/curvature.hpp"
#include "lang/graph/math.hpp"
#include "lang/numeric/minimise.hpp"
#include "runtime/query/belief/spikes.hpp"

namespace bmod {
namespace {

struct Top {
  double place = 0, error = 0;
  double height = 0, slack = 0;  // the density there, and its relative error
};

void doubt_uniqueness(const Belief& belief, double one, double other) {
  cast_doubt(belief.posterior.inference(),
             {fmt::format("there is no single mode: the density is as high near {:.4g} as near {:.4g}", one, other),
              "ask for a median or an interval instead"});
}

class ExactModeSearch {
 public:
  explicit ExactModeSearch(const Belief& belief) : belief_(belief), e_(belief.quantity.data) {}

  Top run() {
    constexpr int most_rounds = 8, steps = 24;
    std::vector<double> levels;
    for (const double level : {1e-9, 1e-7, 1e-5, 1e-3, 4e-3, 0.014}) levels.insert(levels.end(), {level, 1 - level});
    for (int k = 1; k < steps; ++k) levels.push_back(static_cast<double>(k) / steps);
    for (int round = 0; round < most_rounds && !levels.empty(); ++round) {
      add(levels);
      levels = finer_levels();
    }
    if (cells_.empty()) return {quantiles_.begin()->second.first, quantiles_.begin()->second.second};

    double floor = 0;
    for (const Cell& cell : cells_) floor = std::max(floor, cell.height * (1 - cell.slack));
    std::vector<Top> tops;
    for (const std::size_t i : maxima()) {
      const std::optional<Top> edge = edge_beside(i);
      if (cells_[i].height < 0.8 * floor && !(edge && edge->height == infinity)) continue;
      if (const auto plateau = plateau_round(i, floor)) {
        doubt_uniqueness(belief_, plateau->low, plateau->high);
        return {(plateau->low + plateau->high) / 2, (plateau->high - plateau->low) / 2};
      }
      tops.push_back(edge ? *edge : polished(i));
    }
    if (tops.empty()) return polished(maxima()[0]);
    const Top best = std::ranges::max(tops, {}, &Top::height);
    for (const Top& other : tops) {
      if (other.height >= best.height * (1 - 1e-6 - best.slack - other.slack) &&
          std::abs(other.place - best.place) > 10 * (best.error + other.error) + 1e-4 * belief_.spread())
        doubt_uniqueness(belief_, best.place, other.place);
    }
    return best;
  }

 private:
  // The stretch between two quantiles.
  struct Cell {
    double level, mass, low, high, height, slack;
  };

  // A cell too narrow to be measured is joined to the next, unless it holds so much that it is a point mass.
  void add(std::vector<double> levels) {
    std::ranges::sort(levels);
    const Expr found = belief_.posterior.quantiles(e_, levels, Purpose::search), errors = errors_of(found);
    for (std::size_t k = 0; k < levels.size(); ++k) {
      const double place = found.value(k), error = errors.value(k) + 4e-16 * std::abs(place) + 1e-300;
      if (std::isfinite(place + error) || quantiles_.empty()) quantiles_[levels[k]] = {place, error};
    }
    cells_.clear();
    for (auto from = quantiles_.begin(), to = std::next(from); to != quantiles_.end(); ++to) {
      const double mass = to->first - from->first, error = from->second.second + to->second.second;
      const double width = to->second.first - from->second.first;
      if (!(width > 30 * error) && mass < 5e-3) continue;
      cells_.push_back({from->first, mass, from->second.first, to->second.first, mass / std::max(width, error),
                        std::min(error / std::max(width, error), 0.1) + 2e-16 / mass});
      from = to;
    }
  }

  // The highest few, and any at an end.
  std::vector<std::size_t> maxima() const {
    constexpr std::size_t most = 4;
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      if ((i == 0 || cells_[i].height > cells_[i - 1].height) &&
          (i + 1 == cells_.size() || cells_[i].height >= cells_[i + 1].height))
        found.push_back(i);
    }
    std::ranges::stable_sort(found, std::greater(), [&](std::size_t i) { return cells_[i].height; });
    std::size_t rank = 0;
    std::erase_if(found, [&](std::size_t i) { return rank++ >= most && !is_end(i); });
    return found;
  }

  bool is_end(std::size_t i) const { return i == 0 || i + 1 == cells_.size(); }

  std::vector<double> finer_levels() const {
    std::vector<double> levels;
    for (const std::size_t i : maxima()) {
      if (is_end(i) || std::min(cells_[i - 1].height, cells_[i + 1].height) > 0.95 * cells_[i].height) continue;
      for (const Cell& cell : std::span(cells_).subspan(i - 1, 3))
        levels.insert(levels.end(), {cell.level + cell.mass / 3, cell.level + 2 * cell.mass / 3});
    }
    return levels;
  }

  // The run of cells round this one that cannot be told from a height.
  std::span<const Cell> level_with(std::size_t i, double height) const {
    const auto is_level = [&](const Cell& cell) { return cell.height * (1 + cell.slack + 1e-8) >= height; };
    std::size_t first = i, last = i;
    while (first > 0 && is_level(cells_[first - 1])) --first;
    while (last + 1 < cells_.size() && is_level(cells_[last + 1])) ++last;
    return std::span(cells_).subspan(first, is_level(cells_[i]) ? last + 1 - first : 0);
  }

  std::optional<Range> plateau_round(std::size_t i, double floor) const {
    const std::span<const Cell> run = level_with(i, floor);
    const auto is_telling = [](const Cell& cell) { return cell.mass > 1e-3 && cell.slack < 1e-4; };
    if (std::ranges::count_if(run, is_telling) < 3) return std::nullopt;
    return Range{run.front().low, run.back().high};
  }

  // If the density rises all the way to an end of the distribution. Rising as a power, it has no limit.
  std::optional<Top> edge_beside(std::size_t i) const {
    const std::span<const Cell> run = level_with(i, cells_[i].height * (1 - cells_[i].slack));
    const bool is_low = run.data() == cells_.data();
    if (!is_low && &run.back() != &cells_.back()) return std::nullopt;
    const auto inward = [&](std::size_t k) {
      k = std::min(k, cells_.size() - 1);
      return cells_[is_low ? k : cells_.size() - 1 - k];
    };
    const Cell end = inward(0);
    const auto power = [&](std::size_t k) {
      const Cell outer = inward(k), inner = inward(k + 1);
      return std::log(outer.height / inner.height) / std::log((inner.high - inner.low) / (outer.high - outer.low));
    };
    // A smooth rise levels off towards the end, where a pole keeps its power.
    const bool is_unbounded = end.height > 1.2 * inward(1).height && inward(1).height > 1.2 * inward(2).height &&
                              inward(1).mass < 5e-3 && power(0) > std::min(0.6 * power(1), 0.25);
    const auto [last, error] = is_low ? quantiles_.begin()->second : quantiles_.rbegin()->second;
    const double gap = std::abs((is_low ? e_.range().low : e_.range().high) - last);
    const double height = is_unbounded ? infinity : cells_[i].height;
    if (gap < end.high - end.low) return Top{is_low ? e_.range().low : e_.range().high, gap, height, cells_[i].slack};
    return Top{last, error + (end.high - end.low) * 1e-7 / end.mass, height, cells_[i].slack};
  }

  Readings depths(const std::vector<double>& places, double reach) const {
    const Expr low = Expr(places) - reach, high = Expr(places) + reach;
    const Expr found =
        -belief_.posterior.mean(both(less(low, e_), less_equal(e_, high)), Purpose::search) / (high - low);
    return {found->values, found->errors};
  }

  // A window moves the top of a kink or a jump by about its width, so there it is narrowed.
  Top polished(std::size_t i) const {
    const Cell& cell = cells_[i];
    double low = cells_[i - (i > 0 ? 1 : 0)].low, high = cells_[std::min(i + 1, cells_.size() - 1)].high;
    const double centre = (cell.low + cell.high) / 2, least_reach = 1e-11 * std::abs(centre);
    if (cell.slack >= 0.1) return {centre, cell.mass / cell.height, infinity};
    // Far from 0, the rounding of a narrow window's ends would hide the curve of the top.
    const double width = cell.high - cell.low, scale = 8 * width;
    double reach = std::max({4e-3 * width, std::min(1e-7 * std::abs(centre), width / 8), least_reach});
    const auto search = [&] {
      const auto at = [&](const std::vector<double>& places) { return depths(places, reach); };
      return minimise({at, {low, (low + centre) / 2, centre, (centre + high) / 2, high}, scale});
    };
    Minimum found = search();
    const Readings round = depths({found.place - 8 * reach, found.place, found.place + 8 * reach,
                                   found.place - 32 * reach, found.place + 32 * reach},
                                  reach);
    const std::vector<double>& f = round.values;
    const double near = f[0] + f[2] - 2 * f[1], far = f[3] + f[4] - 2 * f[1];
    if (!(near > 20 * round.error(1) && far < 10 * near))
      return {found.place, found.error + 10 * reach * reach / scale, -f[1], -round.error(1) / f[1]};
    const double bracket = 2 * reach + found.error;
    reach = std::max(std::min(reach, std::max(1e-4 * reach, 1e-8 * belief_.spread())), least_reach);
    const auto at = [&](const std::vector<double>& places) { return depths(places, reach); };
    found = minimise({at, {found.place - bracket, found.place, found.place + bracket}, 1e10 * reach});
    const Readings top = at({found.place});
    const double slack = -top.error(0) / top.values[0] + 4e-16 * (std::abs(found.place) + scale) / reach;
    const auto falls_at = [&](double distance) {
      return std::ranges::min(at({found.place - distance, found.place + distance}).values) >
             top.values[0] * (1 - 3 * slack);
    };
    double error = found.error + 2 * reach;
    while (error < scale && !falls_at(error)) error *= 4;
    return {found.place, error, -top.values[0], slack};
  }

  const Belief& belief_;
  Expr e_;
  std::map<double, std::pair<double, double>> quantiles_;  // by level, with errors
  std::vector<Cell> cells_;
};

// Smooths the draws ever less, for as long as that raises the peak by more than chance would.
class SampledModeSearch {
 public:
  explicit SampledModeSearch(const Belief& belief) : belief_(belief), e_(belief.quantity.data) {
    std::vector<double> levels;
    for (std::size_t k = 0; k <= steps; ++k) levels.push_back(static_cast<double>(k) / steps);
    quantiles_ = belief.posterior.quantiles(e_, levels, Purpose::search)->values;
  }

  Top run() const {
    if (!(crowded(1).second > 0)) {
      const std::size_t first = std::ranges::max(
          consecutive(steps + 1), {}, [&](std::size_t k) { return std::ranges::count(quantiles_, quantiles_[k]); });
      // One heavy draw is no point mass.
      const Expr mass = belief_.posterior.mean(equal(e_, quantiles_[first]), Purpose::search);
      if (!(errors_of(mass).value() > mass.value() / 2))
        return {quantiles_[first], reach_of_rivals(quantiles_[first]) / 2};
    }
    double width = widest();
    Top best = peak(width);
    for (const std::size_t span : {steps / 5, steps / 10, steps / 20, steps / 50}) {
      const double finer_width = crowded(span).second / 2;
      if (!(finer_width > 0)) break;
      const Top finer = peak(finer_width);
      if (finer.height * (1 - 3 * finer.slack) < best.height) continue;
      best = finer;
      width = finer_width;
    }
    return judged(best, width);
  }

 private:
  static constexpr std::size_t steps = 200;

  // The start and the width of the shortest run of so many steps.
  std::pair<std::size_t, double> crowded(std::size_t span) const {
    const auto width = [&](std::size_t k) { return quantiles_[k + span] - quantiles_[k]; };
    const std::size_t first = std::ranges::min(consecutive(steps + 1 - span), {}, width);
    return {first, width(first)};
  }

  // To the farthest point mass that holds about as many of the quantiles.
  double reach_of_rivals(double place) const {
    const auto least = std::max<std::ptrdiff_t>(std::ranges::count(quantiles_, place) - 2, 2);
    double reach = 0;
    for (const double other : quantiles_) {
      if (std::ranges::count(quantiles_, other) >= least) reach = std::max(reach, std::abs(other - place));
    }
    return reach;
  }

  double widest() const { return crowded(2 * steps / 5).second / 2; }

  // A kernel of fourth order.
  Expr bump(const Expr& x, double width) const {
    const Expr squared = min(square((e_ - x) / width), 1e3);
    return (3 - squared) * exp(-0.5 * squared) / (width * std::sqrt(8 * std::numbers::pi));
  }

  Expr heights(const Expr& x, double width) const { return belief_.posterior.mean(bump(x, width), Purpose::search); }

  std::vector<double> grid(double width) const {
    std::vector<double> places{quantiles_[0]};
    for (const double place : quantiles_) {
      if (place > places.back() + width / 2) places.push_back(place);
    }
    return places;
  }

  Top peak(double width) const {
    const std::vector<double> places = grid(width);
    const Expr rough = heights(Expr(places), width);
    const double centre = places[std::ranges::max_element(rough.values()) - rough.values().begin()];
    std::vector<double> near;
    for (int k = -10; k <= 10; ++k) near.push_back(centre + k * width / 20);
    const Expr fine = heights(Expr(near), width);
    const auto best = static_cast<std::size_t>(std::ranges::max_element(fine.values()) - fine.values().begin());
    return {near[best], 0, fine.value(best), errors_of(fine).value(best) / fine.value(best)};
  }

  // Between two of those the density may be nearly level, with its top at one end.
  bool may_have_kinks() const {
    return std::ranges::any_of(belief_.posterior.fits(),
                               [](const auto& fit) { return has_kinks(fit->core.log_likelihood()); });
  }

  Top judged(Top top, double width) const {
    const double x = top.place, h = width / 2;
    const Expr slope = belief_.posterior.mean((bump(x + h, width) - bump(x - h, width)) / (2 * h));
    const Expr round = heights(Expr(std::vector{x - h, x + h}), width);
    const double bend = (2 * top.height - round.value(0) - round.value(1)) / (h * h);
    // Smoothing moves the top towards the gentler side, and away from an end.
    const Expr sides = heights(Expr(std::vector{x - 1.5 * width, x + 1.5 * width}), width);
    const double skew = std::abs(sides.value(0) - sides.value(1)) / top.height;
    const bool is_at_end = std::min(x - quantiles_.front(), quantiles_.back() - x) < 2 * width;
    top.error = std::min(errors_of(slope).value() / std::abs(bend), 2 * width) +
                width * (is_at_end ? 1 : (may_have_kinks() ? 0.3 : 0.05) + std::min(2 * skew, 1.0));

    const std::vector<double> places = grid(width);
    const Expr all = heights(Expr(places), width);
    for (std::size_t k = 0; k < places.size(); ++k) {
      const double noise = std::hypot(errors_of(all).value(k), top.slack * top.height);
      if (std::abs(places[k] - x) < 1.75 * width || all.value(k) < 0.97 * top.height - 2.5 * noise) continue;
      top.error = std::max(top.error, std::abs(places[k] - x));
      if (std::abs(places[k] - x) < 1.75 * widest()) continue;
      doubt_uniqueness(belief_, x, places[k]);
      break;
    }
    return top;
  }

  const Belief& belief_;
  Expr e_;
  std::vector<double> quantiles_;
};

Top unless_spiked(const Belief& belief, const Top& top) {
  if (belief.quantity.data->kind != Kind::unknown || !(top.height > 0 && top.height < infinity)) return top;
  const std::vector<Spike> spikes = spikes_at_data(belief, top.height * (1.02 + 3 * top.slack));
  if (spikes.empty() || std::abs(spikes[0].place - top.place) <= top.error) return top;
  if (spikes.size() > 1 && spikes[1].density > (1 - 1e-4) * spikes[0].density)
    doubt_uniqueness(belief, spikes[0].place, spikes[1].place);
  warn(belief.posterior.inference(),
       {fmt::format("this mode is a narrow spike at a datum; the broad peak is near {:.6g}", top.place),
        "a median says more of where the mass lies"});
  return {spikes[0].place, spikes[0].error};
}

}  // namespace

Expr marginal_mode(const Belief& belief) {
  const bool is_sampled = belief.is_sampled();
  if (!is_sampled) belief.posterior.inference().provenance.merge({Method::quadrature});
  const Top top = unless_spiked(belief, is_sampled ? SampledModeSearch(belief).run() : ExactModeSearch(belief).run());
  return Expr(std::vector{top.place}, {top.error});
}

}  // namespace bmod
