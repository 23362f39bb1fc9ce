// What the family of a simulator can tell of its own runs, which no graph shows.
#pragma once

#include <optional>

#include "lang/base/diagnostic.hpp"

namespace bmod {

class Simulated {
 public:
  virtual ~Simulated() = default;

  // The discrete draw in it that has least often left its usual value, and how often in one run.
  struct Branch {
    Span span;
    double rate;
  };
  virtual std::optional<Branch> rarest_branch() const = 0;
};

}  // namespace bmod
