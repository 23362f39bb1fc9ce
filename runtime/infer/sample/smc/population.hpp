// Particles under a tempered density, and the moves that keep them under it.
#pragma once

#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/prior_draws.hpp"
#include "runtime/infer/sample/smc/patches.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod {

// The path from the priors to the posterior: log density = base + power * tilt. A point is laid out as in point_nodes.
class Tempering {
 public:
  // One number of a discrete unknown.
  struct Site {
    std::size_t column = 0;
    std::shared_ptr<const Support> support;
    std::size_t first = 0, width = 1;  // the columns of its member, if that is a vector of counts
  };

  Tempering(const Part& part, std::size_t threads);

  const Part part;
  const Unconstrained space;
  const PriorDraws priors;

  std::size_t width() const { return program_.input_size(); }
  const std::vector<Site>& sites() const { return sites_; }

  // The base and the tilt at each point. Both are -inf where either is not finite.
  std::vector<double> evaluate(std::span<const double> rows);

 private:
  Program program_;
  std::vector<Site> sites_;
};

class Population {
 public:
  // Draws from the priors until `count` have a posterior density above 0, or `most_tries` are made.
  Population(
      Tempering& path, std::size_t count, std::size_t most_tries, Key seed,
      const std::function<bool()>& must_stop = [] { return false; });

  std::size_t size() const { return logs_.size() / 2; }
  const std::vector<double>& rows() const { return rows_; }
  double log_evidence() const { return log_evidence_; }
  double least_variance() const { return least_variance_; }  // of that, had every move forgotten its start
  double lost_share() const { return lost_share_; }          // of the draws from the priors, which no double could hold
  double power() const { return power_; }
  bool has_arrived() const { return power_ == 1; }

  // Some were drawn onto a bound by rounding, and need a move before they follow the priors.
  bool is_heaped() const { return is_heaped_; }

  // Raises the power to `planned` if the weights can bear it, or else as far as they easily can, and resamples.
  // Relatives stay side by side.
  void temper(std::optional<double> planned = {});
  // Makes `planned` sweeps. With none, it goes on until the particles have forgotten where they were, or no longer seem
  // to be forgetting it. Gives the number of sweeps.
  std::size_t move(const std::function<bool()>& must_stop, std::size_t planned = 0);

  // A leap to a draw from the patches, and a step within one. Gives the share of the leaps that were accepted, and may
  // append the log ratio of the posterior to the patches at each draw. There must be no discrete unknown.
  double move_among(Patches& patches, std::vector<double>* log_ratios = nullptr);

  // Puts the particles at those of the rows that have a density, as if tempering had ended there.
  void arrive_at(std::span<const double> rows);
  void thin_to(std::size_t count);

 private:
  std::size_t step_off_bounds(std::span<double> rows);
  void spread_heap(std::span<double> rows, std::size_t column);
  std::vector<double> log_weights(double step) const;
  void resample(std::span<const double> weights);
  double accept(std::size_t first, std::span<const double> proposed, std::span<const double> log_corrections,
                std::vector<double>* heights = nullptr);
  void step_by_differences(std::size_t first, std::size_t count, std::size_t first_other, std::size_t others);
  void step_by_stretching(std::size_t first, std::size_t count, std::size_t first_other, std::size_t others);
  void step_around(const Ellipse& shape, std::size_t first, std::size_t count);
  void step_discrete(const Tempering::Site& site);
  std::optional<Ellipse> shape_of(std::size_t first, std::size_t count) const;
  std::span<const double> particles(std::size_t first, std::size_t count) const;

  Tempering& path_;
  Rng rng_;
  std::size_t width_, dimension_;
  std::vector<double> rows_, logs_;
  double power_ = 0, log_evidence_ = 0, least_variance_ = 0, lost_share_ = 0;
  bool is_heaped_ = false;
  double novelty_ = 1, reach_ = 1;  // the step sizes of the two continuous moves
};

}  // namespace bmod
