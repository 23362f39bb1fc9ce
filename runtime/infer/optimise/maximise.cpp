// The search for the highest peak, and the tests of whether it is the one maximum.
#include <algorithm>
#include <cmath>

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/rounding.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/optimise/collapse.hpp"
#include "runtime/infer/optimise/explore.hpp"
#include "runtime/infer/optimise/modes.hpp"
#include "runtime/infer/optimise/polish.hpp"
#include "runtime/infer/optimise/ties.hpp"

namespace bmod {
namespace {

// exp(-this) is 0, so a coordinate here puts its unknown exactly on a bound.
constexpr double beyond_underflow = 800;

// The log of a scale beyond which its square soon underflows, and that alone can make a peak.
constexpr double far_out = 300;

double tie_margin(double height) { return 1e-10 + 100 * rounding_in(height); }

class Maximiser {
 public:
  Maximiser(const Part& part, const Unconstrained& space, Maximise what, const Expr& objective,
            const Settings& settings, std::size_t& gradient_count)
      : part_(part),
        space_(space),
        what_(what),
        objective_(objective),
        d_(space.free.size()),
        rng_(combine(settings.seed, key_of("maximise"))),
        surface_(surface_of(space.free, objective, gradient_count, settings.threads)),
        values_({&space.free, 1}, space.values),
        edges_(find_edges()),
        start_count_(affordable_starts(objective, d_)),
        seconds_(settings.time_limit) {}

  Maximum run() {
    constexpr int most_rounds = 4;
    constexpr double close_rival = 3;
    Exploration found =
        explore({part_, space_, surface_, false}, scattered_starts(part_, space_, surface_, start_count_, rng_),
                {.evaluations = 1000 + 2 * d_, .seconds = seconds_ / 2}, close_rival, rng_);
    is_complete_ = found.is_complete;
    consider(std::move(found.summits));
    std::optional<Diagnostic> doubt =
        what_ == Maximise::posterior ? collapsing_scale(part_, values_of_best()) : std::nullopt;
    for (int round = 0;
         round < most_rounds && !doubt && !best_.is_regular && !best_.unbounded && !is_confirmed_ && !rival_; ++round) {
      restart_nearby();
    }
    return {values_of_best(), best_.height, doubt ? doubt : judge()};
  }

  bool is_regular() const { return best_.is_regular; }

 private:
  std::vector<double> values_at(std::span<const double> point) { return values_.evaluate(point, 1); }

  std::vector<Edge> find_edges() {
    std::vector<Edge> edges;
    for (std::size_t k = 0; k < part_.unknowns.size(); ++k) {
      if (space_.values[k].key() == space_.coordinates(k).key()) continue;
      for (std::size_t end = 2 * space_.offsets[k]; end < 2 * space_.offsets[k + 1]; ++end) {
        const Edge edge{static_cast<std::uint32_t>(end / 2), end % 2 == 0 ? -1.0 : 1.0};
        std::vector<double> rows(2 * d_);
        rows[edge.coordinate] = edge.side * beyond_underflow;
        rows[d_ + edge.coordinate] = 2 * edge.side * beyond_underflow;
        const std::vector<double> both = values_.evaluate(rows, 2);
        const auto is_at_rest = [](double a, double b) { return a - b == 0; };
        if (std::ranges::equal(row_of(both, both.size() / 2, 0), row_of(both, both.size() / 2, 1), is_at_rest))
          edges.push_back(edge);
      }
    }
    return edges;
  }

  static std::vector<double> on_its_edges(const Peak& peak) {
    std::vector<double> point = peak.point;
    for (const Edge edge : peak.edges) point[edge.coordinate] = edge.side * beyond_underflow;
    return point;
  }

  std::vector<Expr> values_of_best() {
    std::vector<double> point = on_its_edges(best_);
    const std::vector<double> values = values_at(point);
    add_scaled(point, 1, best_.uncertainty);
    std::vector<double> errors = values_at(point);
    for (std::size_t i = 0; i < values.size(); ++i)
      errors[i] = std::abs(errors[i] - values[i]) + 1e-15 * std::abs(values[i]);
    const Expr all(values, std::move(errors));
    std::vector<Expr> each;
    for (std::size_t first = 0; const Unknown& unknown : part_.unknowns) {
      each.push_back(slice(all, first, unknown.node.size()));
      first += unknown.node.size();
    }
    return each;
  }

  // The coordinates in which a point is plainly not the best peak, the plainest first.
  Index departures(std::span<const double> point, double threshold = 1e-3) const {
    std::vector<double> gaps(d_);
    for (std::size_t i = 0; i < d_; ++i) gaps[i] = std::abs(point[i] - best_.point[i]) / best_.scales[i];
    for (const Edge edge : best_.edges) gaps[edge.coordinate] = edge.side * point[edge.coordinate] > 8 ? 0 : 1;
    Index found = consecutive(d_);
    std::erase_if(found, [&](std::size_t i) { return gaps[i] <= threshold; });
    std::ranges::stable_sort(found, std::greater(), [&](std::size_t i) { return gaps[i]; });
    return found;
  }

  // Polishes the highest of the climbs' ends, and a few others that could yet match it.
  void consider(std::vector<Summit> summits) {
    constexpr std::size_t most_polished = 4;
    std::ranges::stable_sort(summits, std::greater(), &Summit::height);
    std::erase_if(summits, [&, all = summits](const Summit& far) {
      return std::ranges::any_of(all,
                                 [&](const Summit& near) { return near.is_level && has_drifted(surface_, near, far); });
    });
    for (std::size_t k = 0, polished = 0; k < summits.size() && polished < most_polished && !best_.unbounded; ++k) {
      const Summit& summit = summits[k];
      const bool is_lower = summit.height < best_.height - (summit.is_level ? 1e-3 : 2);
      if (k > 0 &&
          (is_lower || (best_.is_regular && departures(summit.point, 0.1).empty()) || (rival_ && summit.is_level)))
        continue;
      if (!best_.point.empty() && summit.is_level && std::abs(summit.height - best_.height) < 1e-5 &&
          departures(summit.point, 3e-3).empty()) {
        is_confirmed_ = true;
        continue;
      }
      compare(polish(surface_, edges_, summit, rng_));
      ++polished;
    }
  }

  void compare(Peak peak) {
    const double gain = peak.height - best_.height, margin = tie_margin(peak.height);
    if (best_.point.empty() || peak.unbounded || gain > margin) {
      is_confirmed_ = gain < 1e-6;
      best_ = std::move(peak);
      rival_.reset();
      return;
    }
    is_confirmed_ = is_confirmed_ || gain > -1e-6;
    if (gain < -margin || departures(peak.point).empty()) return;
    // Some coordinates of a simplex mean nothing on its faces.
    const auto is_close = [](double a, double b) { return std::abs(a - b) <= 1e-7 * std::abs(a); };
    if (!std::ranges::equal(values_at(on_its_edges(peak)), values_at(on_its_edges(best_)), is_close))
      rival_ = std::move(peak);
  }

  // A peak that is not regular must be found again from around it. On a ridge or a plateau each search ends elsewhere.
  void restart_nearby() {
    std::vector<double> starts;
    for (std::size_t row = 0; row < lanes; ++row) {
      std::vector<double> point = best_.point;
      for (int attempt = 0; attempt < 60; ++attempt) {
        for (std::size_t i = 0; i < d_; ++i)
          point[i] = best_.point[i] + best_.scales[i] * std::pow(0.8, attempt) * rng_.normal();
        if (std::isfinite(surface_.height(point))) break;
      }
      starts.insert(starts.end(), point.begin(), point.end());
    }
    consider(climb(surface_, starts, {.evaluations = 1000 + 2 * d_, .scales = best_.scales}));
  }

  std::size_t owner_of(std::size_t coordinate) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(space_.offsets, coordinate) - space_.offsets.begin() - 1);
  }

  std::string names_of(std::span<const std::uint32_t> coordinates) const {
    constexpr std::size_t most_names = 4;
    std::vector<std::string> names;
    for (std::size_t n = 0; n < coordinates.size() && names.size() < most_names; ++n) {
      const std::size_t k = owner_of(coordinates[n]);
      const Unknown& unknown = part_.unknowns[k];
      const bool is_by_element = unknown.node.size() > 1 && free_size(unknown) == unknown.node.size();
      const std::string name =
          fmt::format("`{}`", is_by_element ? unknown.element_name(coordinates[n] - space_.offsets[k]) : unknown.name);
      if (std::ranges::find(names, name) == names.end()) names.push_back(name);
    }
    return listed(names);
  }

  // Whether the height stays up along a ray from the best peak, but not along the opposite one.
  bool runs_off(std::span<const double> direction) const {
    const auto is_up = [&](double length) {
      std::vector<double> point = best_.point;
      add_scaled(point, length, direction);
      return surface_.height(point) > best_.height - 1e-6;
    };
    return (is_up(0.3) && is_up(1)) != (is_up(-0.3) && is_up(-1));
  }

  // Along a curved ridge a search stalls far out. The others are then fitted afresh further out still.
  std::optional<std::uint32_t> coordinate_that_runs_off() const {
    constexpr std::size_t most_numbers = 6;
    constexpr double far = 1e4;
    for (std::uint32_t i = 0; i < d_ && d_ > 1 && d_ <= most_numbers; ++i) {
      const auto fall_at = [&](double multiple) {
        std::vector<double> point = best_.point;
        point[i] *= multiple;
        Index others = consecutive(d_);
        std::erase(others, i);
        const Section section(surface_, point, others);
        const std::vector<Mode> tops = find_modes(section.surface(), section.narrowed(point), {.evaluations = 300});
        return tops.empty() ? infinity : best_.height - tops[0].log_density;
      };
      // A peak that is merely wide falls alike on both sides.
      if (std::abs(best_.point[i]) > far && fall_at(4) < 1e-5 && fall_at(-2) > 1e-4) return i;
    }
    return std::nullopt;
  }

  Diagnostic not_attained(std::span<const std::uint32_t> moved) const {
    return {fmt::format("the maximum is not attained: the {} only levels off as {} to infinity", subject(),
                        names_of(moved) + (moved.size() > 1 ? " run off" : " runs off")),
            "the data may be perfectly separated, or ask for a limiting case; a proper prior with map(e) or E(e) has "
            "an answer",
            part_.unknowns[owner_of(moved[0])].span};
  }

  Diagnostic tie_with(const Peak& rival) const {
    const Index moved = departures(rival.point);
    std::vector<double> outwards(d_), across(d_);
    for (const std::size_t i : moved) {
      outwards[i] = 2 * best_.point[i];
      across[i] = rival.point[i] - best_.point[i];
    }
    const double stretch = std::sqrt(dot(outwards, outwards) / dot(across, across));
    for (double& x : across) x *= stretch;
    const Span place = part_.unknowns[owner_of(moved[0])].span;
    if (runs_off(outwards) || runs_off(across)) return not_attained(moved);
    return {
        fmt::format("{}: the {} is as high at other values of {}", tie_words, subject(), names_of(moved)),
        "look for collinear predictors, labels that can be swapped, or unknowns that enter only as a sum or a product",
        place};
  }

  // A scale that has shrunk to the rounding of what it measures, while the height still rises steeply towards 0.
  std::optional<Edge> vanishing_edge() const {
    for (const Edge edge : edges_) {
      std::vector<double> point = best_.point;
      point[edge.coordinate] -= 3 * edge.side;
      if (edge.side * best_.point[edge.coordinate] > 14 && surface_.height(point) < best_.height - 1) return edge;
    }
    return std::nullopt;
  }

  // The same for a scale that is written as exp(x), and so has no edge: only overflow has ended the height's steady
  // rise.
  bool has_vanished_exponential() const {
    const Substitution at_best(space_.free, Expr(best_.point));
    const auto has_vanished = [&](const Expr& node) {
      if (!node.is(Op::exp) || node.size() > 1 || !(std::abs(at_best(node.arg(0)).value()) > far_out)) return false;
      const Index used = elements_used({&node, 1}, space_.free);
      if (used.size() != 1) return false;
      const auto fall = [&](double share) {
        std::vector<double> point = best_.point;
        point[used[0]] *= 1 - share;
        return best_.height - surface_.height(point);
      };
      return fall(0.01) > 1 && std::abs(fall(0.02) / fall(0.01) - 2) < 0.1;
    };
    return std::ranges::any_of(topological({&objective_, 1}), has_vanished);
  }

  bool is_as_narrow_as_rounding() const {
    for (std::size_t i = 0; i < d_; ++i) {
      if (best_.scales[i] < 1e-13 * std::abs(best_.point[i])) return true;
    }
    return false;
  }

  std::optional<Diagnostic> judge() {
    // Such a ridge is so curved that searches stall on it together, and only a smooth top shows that they are done.
    constexpr double sharply_curved = 60;
    const double offset = Substitution(space_.free, Expr(best_.point))(offset_exponent_in(objective_)).value();
    if (offset > sharply_curved && !best_.unbounded && !rival_ && is_complete_) {
      if (best_.is_regular && offset < largest_safe_exponent) return std::nullopt;
      return offset_too_far(part_);
    }
    const auto is_far_out = [&](Edge edge) { return edge.side * best_.point[edge.coordinate] > far_out; };
    const bool is_settled = (best_.is_regular || (is_confirmed_ && !rival_)) && !is_as_narrow_as_rounding() &&
                            std::ranges::none_of(edges_, is_far_out);
    if (const std::optional<Edge> edge = best_.unbounded ? best_.unbounded
                                         : is_settled    ? std::nullopt
                                                         : vanishing_edge()) {
      return Diagnostic{fmt::format("the maximum is not finite: the {} grows without limit as {} nears its bound",
                                    subject(), names_of({&edge->coordinate, 1})),
                        "a scale collapses where the model can fit some data exactly; give it a prior that is 0 there, "
                        "or ask for E(e)",
                        part_.unknowns[owner_of(edge->coordinate)].span};
    }
    const auto is_huge = [](double x) { return std::abs(x) > 1e150; };
    if (best_.height > 1e30 || std::ranges::any_of(values_at(best_.point), is_huge) || has_vanished_exponential()) {
      return Diagnostic{
          fmt::format("the maximum is not finite: the {} grows without limit in {}", subject(), part_.names())};
    }
    if (rival_) return tie_with(*rival_);
    if (const auto coordinate = coordinate_that_runs_off()) return not_attained({&*coordinate, 1});
    if (!is_complete_) {
      return Diagnostic{
          fmt::format("the maximum over {} may have been missed: searches keep ending at new peaks", part_.names()),
          "narrower priors or bounds leave less to search"};
    }
    if (best_.is_regular || is_confirmed_) return std::nullopt;
    return Diagnostic{
        fmt::format("the maximum over {} may not be attained: searches from nearby points end at different heights",
                    part_.names()),
        "the " + subject() + " may be rough, or rise for ever; E(e) needs no maximum"};
  }

  std::string subject() const { return what_ == Maximise::posterior ? "posterior density" : "likelihood"; }

  const Part& part_;
  const Unconstrained& space_;
  Maximise what_;
  Expr objective_;
  std::size_t d_;
  Rng rng_;
  Surface surface_;
  Program values_;
  std::vector<Edge> edges_;
  std::size_t start_count_;
  double seconds_;
  Peak best_;
  std::optional<Peak> rival_;  // as high as the best, but elsewhere
  bool is_confirmed_ = false;  // a second search has reached the best height
  bool is_complete_ = true;
};

}  // namespace

Maximum maximise(const Part& part, Maximise what, const Settings& settings, std::size_t& gradient_count) {
  const Unconstrained space(part);
  const Expr objective = what == Maximise::posterior ? space.log_prior + space.log_likelihood : space.log_likelihood;
  if (space.free.size() == 0) return {space.values, objective.value()};
  Maximum found = Maximiser(part, space, what, objective, settings, gradient_count).run();
  // A hand-written normaliser is all rounding under a huge scale, and the search climbs that.
  constexpr double most_rounding = 1e-5;
  const Expr rounding = rounding_of_chances_in(part);
  if (!rounding || values_at(rounding, {part.nodes(), 1, concat(found.values)->values})[0] < most_rounding)
    return found;
  const Expr guarded = select(less(space.in_free(rounding), most_rounding), objective, -infinity);
  Maximiser again(part, space, what, guarded, settings, gradient_count);
  if (Maximum sound = again.run(); again.is_regular()) return sound;
  if (!found.doubt) {
    found.doubt = {
        fmt::format("at the maximum over {}, a difference of chances is little more than rounding", part.names()),
        "write it with `Truncated`, or ask for E(e)"};
  }
  return found;
}

}  // namespace bmod
