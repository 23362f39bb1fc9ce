// The user's functions.
#pragma once

#include "lang/values/arguments.hpp"
#include "runtime/script/scope.hpp"

namespace bmod {

class Closure : public Function, public std::enable_shared_from_this<Closure> {
 public:
  // The body is either the block or, if that is empty, the expression.
  Closure(std::string name, Span span, std::span<const Expression> parameters, std::span<const Statement> block,
          const Expression* expression, Scope& scope);

  // On the graph where it can be; a simulator gives a distribution.
  Value call(const Arguments& arguments) const override;
  std::size_t calls_under_way() const override;
  // Runs the body as it stands.
  Value run(const Arguments& arguments) const;

  // All that a call can read besides its arguments, through the functions that it calls too.
  struct Reach {
    std::vector<Expr> unknown_values;
    Key key = 0;
  };
  Reach reach() const;

  const std::string& name() const { return name_; }
  const Span& span() const { return span_; }
  std::span<const Statement> block() const { return block_; }
  bool is_simulator() const { return is_simulator_; }
  std::span<const Expression> parameters() const { return parameters_; }
  const Expression* only_expression() const { return expression_; }
  Scope& surroundings() const { return captured_ ? *captured_ : *home_; }

 private:
  void capture(Scope& scope);
  Names names_read() const;
  void add_reach(Reach& reach, std::set<const Closure*>& seen) const;

  std::string name_;
  Span span_;
  std::span<const Expression> parameters_;
  std::span<const Statement> block_;
  const Expression* expression_;
  Scope* home_;
  std::unique_ptr<Scope> captured_;  // a copy of the names of the calls and passes round its definition
  bool is_simulator_;
};

Value make_lambda(const Expression& lambda, Scope& scope);
Value make_function(const Statement& definition, Scope& scope);

// Binds each parameter in `frame` to its argument, or else to its default.
void bind_parameters(std::string_view callee, std::span<const Expression> parameters, const Arguments& arguments,
                     Scope& frame);

// Runs a block body to its `return`.
Value run_body(std::span<const Statement> block, Scope& frame, std::string_view name);

}  // namespace bmod
