// Points of positive density to start from.
#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/optimise/modes.hpp"
#include "runtime/infer/prior_draws.hpp"

namespace bmod {
namespace {

// Finds the statements that have density 0 at a point, and looks for a point where none has.
class Faults {
 public:
  Faults(const Part& part, const Unconstrained& space) : part_(part), program_(compile(part, space)) {}

  // Moves a coordinate at a time, by steps of any size, keeping each move that leaves no more elements at density 0.
  void repair(std::vector<double>& point, Rng& rng) {
    const std::size_t d = point.size(), rounds = std::min<std::size_t>(100 + 30 * d, 3000);
    double faults = totals(point)[0];
    for (std::size_t round = 0, idle = 0; round < rounds && idle < 100 + 5 * d && faults > 0; ++round, ++idle) {
      poll_interrupt();
      std::vector<double> rows;
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        rows.insert(rows.end(), point.begin(), point.end());
        double& moved = rows[lane * d + round % d];
        moved = lane == 0 ? 0 : moved + rng.normal() * std::pow(lane < 6 ? 2.5 : 6, static_cast<double>(lane) - 2);
      }
      const std::vector<double> found = totals(rows);
      const auto best = static_cast<std::size_t>(std::ranges::min_element(found) - found.begin());
      const std::size_t lane = found[best] < faults ? best : 1 + rng.below(3);
      if (found[lane] > faults) continue;
      if (found[lane] < faults) idle = 0;
      faults = found[lane];
      std::ranges::copy(row_of(rows, d, lane), point.begin());
    }
  }

  std::vector<double> totals(std::span<const double> rows) {
    const std::size_t count = rows.size() / program_.input_size();
    return sum(Expr(program_.evaluate(rows, count)), count)->values;
  }

  // Of the statements that fail at the last of these points, the one at fault fails at the most.
  Error error(std::span<const double> rows) {
    const std::size_t statements = program_.output_size();
    const std::vector<double> faults = program_.evaluate(rows, rows.size() / program_.input_size());
    std::vector<std::size_t> failures(statements);
    for (std::size_t i = 0; i < faults.size(); ++i) {
      if (faults[i] > 0 && faults[faults.size() - statements + i % statements] > 0) ++failures[i % statements];
    }
    const auto worst = static_cast<std::size_t>(std::ranges::max_element(failures) - failures.begin());
    const std::string opening = fmt::format("no starting point for {} has a density above zero", part_.names());
    if (worst < part_.unknowns.size()) {
      return Error("{}: the prior of `{}` is zero or undefined at those tried", opening, part_.unknowns[worst].name)
          .hint("check that its parameters can be in range, and that its lower bound can be below its upper")
          .at(part_.unknowns[worst].span);
    }
    const Term& term = part_.terms[worst - part_.unknowns.size()];
    const std::string fault = term.kind == Term::Kind::observation
                                  ? fmt::format("the observed `{}` is impossible", term.name)
                              : term.kind == Term::Kind::event ? "this event is false"
                                                               : "this factor is -inf or undefined";
    return Error("{}: {} at those tried", opening, fault)
        .hint("check that the priors allow values that could have produced what was observed")
        .at(term.span);
  }

 private:
  static Program compile(const Part& part, const Unconstrained& space) {
    std::vector<Expr> counts;
    const auto count = [&](const Expr& log_density) {
      counts.push_back(sum(select(less(abs(space.in_free(log_density)), infinity), 0.0, 1.0)));
    };
    for (const Unknown& unknown : part.unknowns) count(unknown.prior.log_density(unknown.node));
    for (const Term& term : part.terms) count(term.log_density());
    return {{&space.free, 1}, counts};
  }

  const Part& part_;
  Program program_;
};

class StartSearch {
 public:
  StartSearch(const Part& part, const Unconstrained& space, const Surface& surface, Rng& rng)
      : part_(part), space_(space), surface_(surface), rng_(rng), d_(surface.dimension) {}

  // Rows within `radius` of a point whose coordinates all equal `centre`.
  std::vector<double> box(std::size_t count, double radius, double centre = 0) {
    std::vector<double> rows(count * d_);
    for (double& x : rows) x = centre + radius * (2 * rng_.uniform() - 1);
    return rows;
  }

  std::vector<double> from_priors(std::size_t count) { return PriorDraws(part_, space_).draw(count, rng_); }

  // Keeps those of positive density, up to `count` in all.
  void offer(std::span<const double> rows, std::size_t count) {
    const std::vector<double> heights = surface_.heights(rows);
    for (std::size_t row = 0; row < heights.size(); ++row) {
      const std::span<const double> point = row_of(rows, d_, row);
      if (!std::isfinite(dot(point, point)) || size() >= count) continue;
      std::vector<double>& kept = std::isfinite(heights[row]) ? found_ : failed_;
      kept.insert(kept.end(), point.begin(), point.end());
    }
  }

  std::vector<double> complete(std::size_t count) && {
    for (int round = 0; round < 3 && size() < count; ++round) offer(box(std::max(lanes, count - size()), 2), count);
    if (size() < count) offer(from_priors(3 * lanes), count);
    // Large predictors need tiny coefficients, and a support that the data set can be far away.
    for (const double radius : {0.1, 1e-3, 1e-6, 1e-12}) {
      if (size() < count) offer(box(lanes, radius), count);
    }
    for (const double centre : {5.0, -5.0, 10.0, -10.0, 20.0, -20.0}) {
      if (size() < count) offer(box(lanes, 2, centre), count);
    }
    if (found_.empty()) repair();
    for (double radius = 1; size() < count; radius /= 2)
      offer(around_found(std::max(lanes, count - size()), radius), count);
    return std::move(found_);
  }

 private:
  std::size_t size() const { return found_.size() / d_; }

  std::vector<double> around_found(std::size_t count, double radius) {
    std::vector<double> rows = box(count, radius > 1e-15 ? radius : 0);
    for (std::size_t row = 0; row < count; ++row)
      add_scaled({&rows[row * d_], d_}, 1, row_of(found_, d_, row % size()));
    return rows;
  }

  void repair() {
    Faults faults(part_, space_);
    const std::vector<double> totals = faults.totals(failed_);
    const auto nearest =
        row_of(failed_, d_, static_cast<std::size_t>(std::ranges::min_element(totals) - totals.begin()));
    std::vector<double> point(nearest.begin(), nearest.end());
    faults.repair(point, rng_);
    offer(point, 1);
    if (found_.empty()) throw faults.error(failed_);
  }

  const Part& part_;
  const Unconstrained& space_;
  const Surface& surface_;
  Rng& rng_;
  std::size_t d_;
  std::vector<double> found_, failed_;
};

}  // namespace

std::size_t affordable_starts(const Expr& log_density, std::size_t dimension) {
  std::size_t work = 20 * dimension;
  for (const Expr& node : topological({&log_density, 1})) {
    const Scan* scan = as_scan(node);
    work += scan != nullptr              ? scan->body().steps * scan->numbers_in_step() / 2
            : node.known()               ? 0
            : node->kind == Kind::custom ? 1000
                                         : node.size();
  }
  return work < 1000 ? 4 * lanes : work < 4000 ? 2 * lanes : lanes;
}

std::vector<double> starting_points(const Part& part, const Unconstrained& space, std::size_t count, Rng& rng) {
  if (space.free.size() == 0) return {};
  std::size_t no_gradients = 0;
  const Surface surface = surface_of(space.free, space.log_density(), no_gradients, 1);
  return StartSearch(part, space, surface, rng).complete(count);
}

std::vector<double> scattered_starts(const Part& part, const Unconstrained& space, const Surface& surface,
                                     std::size_t count, Rng& rng) {
  StartSearch search(part, space, surface, rng);
  std::vector<double> rows = search.box(1, 1e-9);
  std::ranges::copy(search.from_priors(count / 2), std::back_inserter(rows));
  std::ranges::copy(search.box(count - count / 2 - 1, 2), std::back_inserter(rows));
  search.offer(rows, count);
  return std::move(search).complete(count);
}

}  // namespace bmod
