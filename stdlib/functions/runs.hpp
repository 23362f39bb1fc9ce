// An array laid out for a reduction: one run of elements for each element of the result.
#pragma once

#include "lang/values/value.hpp"

namespace bmod {

struct Runs {
  // One run of everything, or a run for each position along the axis `keep`.
  explicit Runs(const Array& x, std::optional<std::size_t> keep = {});

  Expr data;
  Shape kept;    // of the result
  Shape within;  // of one run
  std::size_t count, width;

  Array result(Expr values, Element element = Element::number) const { return {std::move(values), kept, element}; }
  Expr reduced(Op op) const;
  Expr spread(const Expr& per_run) const;  // a value for each run, lined up with `data`
  Expr mean() const;
  Expr variance() const;  // with n - 1
};

}  // namespace bmod
