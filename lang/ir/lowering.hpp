// The lowering of one routine, and the local names that are in scope as it goes.
#pragma once

#include "lang/ir/ir.hpp"

namespace bmod::ir {

class Lowering {
 public:
  Lowering(Routine& routine, NameTable& names, Lowering* outer = nullptr)
      : routine_(routine), names_(names), outer_(outer) {}

  Step script_step(const Statement& statement);
  Node node(const Expression& expression);

 private:
  struct Local {
    enum class Role : std::uint8_t { definition, variable, index, of_pass };
    Name name;
    Slot slot;
    Role role;
    const Span* span;
  };
  using enum Local::Role;

  // Names that are declared within it go out of scope at its end.
  struct Block {
    explicit Block(Lowering& lowering) : locals(lowering.locals_), count(locals.size()) {}
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block() { locals.resize(count); }
    std::vector<Local>& locals;
    std::size_t count;
  };

  // expressions.cpp
  Node declare(Name name, Local::Role role, const Span& span);
  const Local* find_own(Name name) const;
  std::optional<Slot> find(Name name);  // captures it, if it belongs to a routine round this one
  Node name_node(const Expression& expression, bool is_called);
  Node clause(const std::string& index_name, const Expression& set, const Expression& whole);
  Node function(Routine routine, std::span<const Expression> parameters, const std::function<void(Lowering&)>& body);
  Node function(const Statement& definition);
  void add_parts(Step& step, std::span<const Expression> parts);

  // functions.cpp
  std::vector<Step> function_block(std::span<const Statement> block, Step* owner);
  void lower_in_function(const Statement& statement, Step& step);
  void lower_assignment(const Statement& statement, Step& step);

  // lower.cpp
  void lower_in_script(const Statement& statement, Step& step);
  void lower_definition(const Statement& statement, Step& step);
  void lower_observation(const Statement& statement, Step& step);
  void lower_loop(const Statement& statement, Step& step);
  Node new_index(const std::string& index_name, const Expression& set, const Expression& whole);
  Node target(const std::string& text, const Span& span, bool is_function = false);
  Node model(const Statement& statement);

  Routine& routine_;
  NameTable& names_;
  Lowering* outer_;
  std::vector<Local> locals_, captured_;
  std::size_t loops_ = 0;  // of the script, round the statement
};

// The step that `lower` makes, or else one that holds its error.
Step step_or_fault(const Statement& statement, const std::function<void(Step&)>& lower);

}  // namespace bmod::ir
