// The values of a discrete unknown that are summed over: all of them, or a stretch of an unbounded count.
#pragma once

#include "runtime/model/model.hpp"

namespace bmod::enumeration {

bool is_unbounded(const Unknown& unknown);

struct Window {
  explicit Window(const Unknown& unknown);  // for a count, the bulk of its prior

  double width() const { return high - low + 1; }
  // An open end is one that the support goes beyond.
  bool is_open_below() const { return support.kind != Support::Kind::listed && low - 1 >= range.low; }
  bool is_open_above() const { return support.kind != Support::Kind::listed && high + 1 <= range.high; }
  bool is_open() const { return is_open_below() || is_open_above(); }

  void widen(bool below, bool above);  // by its own width
  Expr domain() const;

  Support support;
  Range range;  // of the support
  double low, high;
};

}  // namespace bmod::enumeration
