// The user's functions, and models that take arguments.
#pragma once

#include "runtime/script/context.hpp"

namespace bmod {

class Closure final : public Function, public std::enable_shared_from_this<Closure> {
 public:
  Closure(std::shared_ptr<const ir::Routine> routine, Home& home, Context& context, std::vector<Value> captures);

  // On the graph where it can be. A simulator gives a distribution.
  Value call(const Arguments& arguments) const override;
  Value call(const ir::Node& call, Frame& caller) const;
  // These run the body as it stands.
  Value run(const Arguments& arguments) const;
  Value run(const ir::Node& call, Frame& caller) const;
  void bind_parameters(const Arguments& arguments, Frame& frame) const;

  std::size_t calls_under_way() const override { return context.calls.depth; }
  Key key() const override;

  const std::shared_ptr<const ir::Routine> routine;
  Home& home;
  Context& context;
  const std::vector<Value> captures;

 private:
  Value run_in(Frame& frame) const;
};

Value make_closure(const ir::Node& function, Frame& frame);

// A row of the tables, as a value.
struct NativeValue final : Function {
  NativeValue(Native row, std::string_view name, Context& context) : row(row), name(name), context(context) {}
  Value call(const Arguments& arguments) const override;
  Key key() const override { return key_of(name); }

  Native row;
  std::string name;
  Context& context;
};

}  // namespace bmod
