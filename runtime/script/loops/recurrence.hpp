// Loops whose passes read what earlier passes have defined, as scans.
#pragma once

#include "runtime/script/loops/trace.hpp"

namespace bmod {

// A shorter loop is unrolled: its graph is then small enough, and every analysis sees all of it.
constexpr std::size_t least_for_a_scan = 32;

// An array of which each pass writes one row, while the loop's body is traced. Reading the row of an earlier pass
// gives a state of the recurrence.
class Unfinished final : public Cells {
 public:
  Unfinished(std::optional<Value> before, Axis written) : before_(std::move(before)), written_(std::move(written)) {}

  Value read(Trace& trace, std::span<const Subscript> subscripts, std::string_view name) const;
  void write(const Trace& trace, const Value& label, const Value& row) const;
  void add_states(Trace& trace, Recurrence& recurrence) const;  // the first holds its rows
  Array rows(const Expr& data) const;

  Value part(std::span<const Subscript> subscripts, std::string_view name) const override;
  Value whole() const override { throw Untraceable{}; }
  std::vector<Identity> identities() const override { return {written_.identity}; }

 private:
  Array row_at(Trace& trace, const Array& label, std::string_view name) const;
  Array earlier_row(Trace& trace, const Expr& labels, Element element, std::size_t lag, std::string_view name) const;

  std::optional<Value> before_;
  Axis written_;  // the label that each pass writes
  mutable std::optional<Array> row_;
  mutable std::vector<std::pair<Array, Array>> lags_;  // the placeholder for each, and what the first pass finds there
};

// Definitions of locals and of elements, in their order. False, with nothing done, if they cannot be traced.
bool define_by_scan(std::span<const ir::Step* const> steps, const Passes& passes, Frame& frame);

// The same for all but the first pass of a function's loop, if its variables hold unknowns.
bool run_rest_as_scan(const ir::Step& loop, Frame& frame, std::size_t count,
                      const std::function<Value(std::size_t)>& item, const std::function<void()>& run_body);

}  // namespace bmod
