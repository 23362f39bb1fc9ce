// What the family of a simulator can tell of its own runs, which no graph shows.
#pragma once

#include <functional>
#include <vector>

namespace bmod {

class Simulated {
 public:
  virtual ~Simulated() = default;

  // While `work` draws from it, a draw or two in every `members` runs are sent to rare values. Gives for each run how
  // much likelier it would be otherwise. A run that fails gives NaNs.
  virtual std::vector<double> probed(std::size_t members, const std::function<void()>& work) const = 0;
};

}  // namespace bmod
