// One run of a function's statements. Where the condition of an `if` is unknown both sides run, and selects join them.
#pragma once

#include <array>

#include "runtime/script/context.hpp"

namespace bmod {

class Body {
 public:
  explicit Body(Frame& frame);

  Value result_of(const ir::Routine& routine);

 private:
  using At = const ir::Instruction*;
  struct Block {
    At begin, end;
  };
  enum class Flow : std::uint8_t { went_on, left_loop, returned };  // by every way through a block
  struct Result {
    Value condition, value;
  };

  struct Caller {
    At call;
    const ir::Routine* callee;
  };
  // Where a block stands, with the plain calls that it has entered.
  struct Cursor {
    explicit Cursor(At start) : at(start) {}

    At at;
    Scalar held;  // the accumulator
    std::array<Caller, 32> callers;
    Caller* top = callers.data();
  };
  static constexpr std::size_t steps_between_checks = 256, passes_before_doubt = 100;

  // quick_steps.cpp
  void run_quickly(Cursor& cursor, At last);
  // Unless it is, a loop's passes, and plain calls, are only jumps.
  bool is_watched() const { return context_.trace || context_.prediction; }

  // instructions.cpp
  Flow run(Block block);
  CallSite meaning_of(At call);
  bool check_steps();
  void return_to_caller(Cursor& cursor);

  // body.cpp: all that is more than single known numbers. `number` is the value of the statement, or NaN.
  void set(const ir::Step& step, Scalar number);
  void give(const ir::Step& step, Scalar number);
  Value value_of(const ir::Step& step, Scalar number);
  void assign(const ir::Node& target, const Value& value);
  void join_results();
  bool run_doubtful_branch(At doubt);
  bool guess(const Value& test, bool when, Block block);
  std::vector<Value> variables(const ir::Step& step);
  void set_variables(const ir::Step& step, const std::vector<Value>& values);
  bool find_ends(At loop);
  bool run_loop(At loop);
  bool run_while(const ir::Step& step, Block pass);
  void check_pass(const ir::Step& loop, double passes, std::size_t returns_before);
  bool goes_on(const ir::Step& loop);
  bool run_for(At loop, Block pass);

  Frame& frame_;
  Context& context_;
  const Value* condition_ = nullptr;  // under which the running statement is reached, if not always
  Value last_;                        // that was returned
  std::vector<Result> earlier_;       // returned under a condition
  bool is_called_already_ = false;    // the running statement's value is in `last_`
  bool has_boxes_ = false;            // a register may hold more than a number
  std::uint64_t era_;
  std::size_t steps_unchecked_ = 0;  // plain calls and passes that are not yet counted
};

Error no_return_in(const ir::Routine& routine);

}  // namespace bmod
