// One run of a function's statements. Where the condition of an `if` is unknown both sides run, and selects join them.
#pragma once

#include "runtime/script/context.hpp"

namespace bmod {

class Closure;

class Body {
 public:
  explicit Body(Frame& frame) : frame_(frame), context_(frame.context) {}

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

  // instructions.cpp
  Flow run(Block block);
  const Closure* plain_callee(At call);
  Scalar native_number(At call);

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
  bool run_loop(At loop);
  bool run_while(const ir::Step& step, Block pass);
  bool goes_on(const ir::Step& loop);
  bool run_for(const ir::Step& step, Block pass);

  Frame& frame_;
  Context& context_;
  const Value* condition_ = nullptr;  // under which the running statement is reached, if not always
  Value last_;                        // that was returned
  std::vector<Result> earlier_;       // returned under a condition
  bool is_called_already_ = false;    // the running statement's value is in `last_`
  bool has_boxes_ = false;            // a register may hold more than a number
  const Closure* last_callee_ = nullptr;
  ir::Name last_name_ = 0;
};

Error no_return_in(const ir::Routine& routine);

}  // namespace bmod
