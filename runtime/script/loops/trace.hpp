// Running a loop's body once, on placeholders for what differs from pass to pass. The graph that it makes then serves
// all the passes: as columns, or as the body of a scan.
#pragma once

#include "lang/graph/loops/batch.hpp"
#include "lang/graph/loops/scan.hpp"
#include "runtime/script/context.hpp"

namespace bmod {

// The body cannot be traced. It then runs pass by pass, as it does after an error, which that run reports.
struct Untraceable {};

class Trace {
 public:
  Trace(Context& context, std::size_t passes);

  // For one row of these, whose first axis runs over the passes.
  Value placeholder_for(Array rows);
  Expr placeholder(std::size_t size, Range range);  // that stands for something else: the state of a recurrence
  bool varies(const Value& value) const;
  // The value at every pass, with `leading` as the axes of those.
  Array spread(const Value& value, const Shape& leading) const;
  Value in_all_passes(const Value& value) const;  // the same, or the value as it is if that cannot be had
  Expr known_column(const Expr& e) const;         // or else no expression

  // Operations that need to see the values of their operands. The first two give nothing where none varies.
  std::optional<Value> element_of(const Value& value, std::span<const Subscript> subscripts, std::string_view name);
  std::optional<Value> range(const Value& first, const Value& last);
  Value call(const Builtin& builtin, const Arguments& arguments);

  // What reads nothing that varies is evaluated as it would be outside the loop.
  bool can_leave(const ir::Node& node, Frame& frame) const;
  void count_steps(double count);

  // On one side of an `if`, only some passes count: an index that is out of range in the others does no harm.
  class Guard {
   public:
    Guard(Trace* trace, const Value& test, bool when);
    ~Guard();

   private:
    Trace* trace_ = nullptr;
    Expr before_;
  };
  bool is_active(std::size_t pass) const { return active_.value(pass) == 1; }

  const std::size_t passes;
  std::vector<Recurrence::Input> inputs;

 private:
  bool varies(const Expr& e) const { return depends_on(e, placeholders_); }
  Array as_positions(const Array& labels, const Expr& column, const Axis& axis);
  Value sum_of_windows(const Builtin& builtin, const Value& argument);

  Batch batch_;
  UnknownSet placeholders_;
  Key key_;
  Expr active_ = 1.0;
  double steps_left_;
};

bool is_worth_tracing(const Passes& passes, const Context& context);

// What `work` gives with a trace under way, or nothing.
template <typename Work>
std::optional<Value> traced(std::size_t passes, Context& context, Work work) {
  Trace trace(context, passes);
  const Temporarily tracing(context.trace, &trace);
  const Temporarily no_sampling(context.may_sample, false);
  try {
    return work(trace);
  } catch (const Untraceable&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

template <typename Work>
std::optional<Value> traced(const Passes& passes, Frame& frame, Work work) {
  if (!is_worth_tracing(passes, frame.context)) return std::nullopt;
  return traced(passes.count(), frame.context, [&](Trace& trace) {
    passes.enter(trace, frame);
    return work(trace);
  });
}

}  // namespace bmod
