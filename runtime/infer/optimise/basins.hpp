// Where the mass of a mixture lies under vague priors: at its peaks, and on shelves where a part is empty. The
// numbers of that part then have no say, and lie all over their priors, so a shelf has no peak for a search to find.
// It is reached from a peak, by holding one such number far out and climbing with the others.
#pragma once

#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/optimise/modes.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod {

bool has_summed_labels(const Part& part);
bool has_prior_quantiles(const Unknown& unknown);

class Basins {
 public:
  // The part has only continuous unknowns. All three must outlive this.
  Basins(const Part& part, const Unconstrained& space, const Surface& surface);

  void add_from(std::span<const Mode> peaks);

  std::size_t size() const { return basins_.size(); }
  double share(std::size_t basin) const;  // of them all, by Laplace's estimate
  double share_of_shelves() const;
  std::vector<double> draw(std::size_t basin, std::size_t count, Rng& rng) const;  // rows of free coordinates

  std::pair<const Unknown*, std::size_t> idle_number() const;  // an element that has no say on the heaviest shelf
  double share_on_shelves(std::span<const double> rows);       // of these points

 private:
  struct Number {
    const Unknown* owner;
    std::size_t element, coordinate;
    Unknown alone;
    std::array<double, 4> places;  // of its coordinate: two far below the median of its prior, and two far above
    double middle = 0;
  };
  struct Idle {
    const Number* number;
    std::array<bool, 2> sides;  // below and above
  };
  struct Basin {
    std::vector<double> point;
    std::vector<Idle> idle;
    Index others;   // the coordinates that are not idle
    Ellipse shape;  // over those
    double log_mass = 0;
  };

  std::vector<double> log_likelihoods_round(std::span<const double> point);
  std::vector<std::vector<double>> ways_from(const Basin& from);
  std::optional<Basin> basin_at(std::vector<double> point);
  const Basin& heaviest_shelf() const;

  const Surface& surface_;
  Program log_likelihood_;
  std::vector<Number> numbers_;
  std::vector<Basin> basins_;
};

}  // namespace bmod
