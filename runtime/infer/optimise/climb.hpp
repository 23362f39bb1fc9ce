// Quasi-Newton ascent from many starts at once, one to a lane.
#pragma once

#include "lang/base/run.hpp"
#include "runtime/infer/optimise/surface.hpp"

namespace bmod {

struct Summit {
  std::vector<double> point;
  double height = -infinity;
  std::vector<double> scales;  // roughly how far each coordinate moves for the height to fall by a half
  bool is_level = false;       // the gradient vanishes here
};

struct ClimbOptions {
  std::size_t evaluations = 1000;   // of each climb
  double tolerance = 1e-7;          // a climb ends when a step promises less height than this
  std::vector<double> scales;       // if known
  bool remembers_all = false;       // full BFGS, which also finds its way along kinks
  double seconds = infinity;        // of a WorkBudget for all the climbs
  bool only_for_a_start = false;    // then points that are very costly to evaluate may be passed over
  double known_height = -infinity;  // of the best peak so far
  std::vector<double> units;        // without scales: of each coordinate, if a step of 1 would be lost in some
  bool ends_at_first_top = false;   // the other climbs then stay where they are, or do not begin
};

// Sets Run::is_impatient until the end of the block.
class Impatience {
 public:
  explicit Impatience(bool is_impatient) : before_(Run::current().is_impatient.exchange(is_impatient)) {}
  Impatience(const Impatience&) = delete;
  Impatience& operator=(const Impatience&) = delete;
  ~Impatience() { Run::current().is_impatient = before_; }

 private:
  bool before_;
};

// So far below a summit, no width could make up for the height.
constexpr double negligible_depth(std::size_t dimension) { return 50 + 3 * static_cast<double>(dimension); }

// The end of the climb from each start, in their order.
std::vector<Summit> climb(const Surface& surface, std::span<const double> starts, const ClimbOptions& options);

}  // namespace bmod
