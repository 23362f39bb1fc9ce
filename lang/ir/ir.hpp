// A script with its names resolved: what the machine runs. It points into the syntax tree, for places and spellings.
#pragma once

#include <deque>
#include <unordered_map>

#include "lang/ir/code.hpp"
#include "lang/syntax/tree.hpp"
#include "lang/values/value.hpp"

namespace bmod::ir {

// The number of a name that a script or a model may define. Functions and values have separate name spaces.
using Name = std::uint32_t;
constexpr Name as_function(Name name) { return name | 1U; }
constexpr bool is_function(Name name) { return (name & 1U) != 0; }

class NameTable {
 public:
  Name operator[](const std::string& text);
  const std::string& text(Name name) const { return texts_[name / 2]; }

  std::uint32_t call_sites = 0;  // in all the functions whose names these are

 private:
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, Name> names_;
};

// Operands are as in the syntax, but for those noted here.
struct Node {
  enum class Code : std::uint8_t {
    constant,
    local,
    pass_local,  // defined in the body of a script's loop. The next slot says how its value was found.
    name,        // the operands are the local names that a call of it tries first
    chain,
    comparison,
    call,
    index,
    field,
    minus,
    negation,
    conditional,
    list,
    record,
    comprehension,
    clause,  // `slot` runs over the operand
    function,
    whole_axis,
    given,
    absent,
  };
  Code code = Code::absent;
  Operator joined_by = Operator::add;  // to the operand before it, in a chain or a comparison
  bool names_arguments = false;        // a call that gives some by name
  Slot slot = no_slot;
  Name name = 0;
  Value constant;
  std::vector<Node> operands;
  std::shared_ptr<const Routine> routine;  // of a function
  std::vector<Name> locals_in_scope;       // for a name: what it may be a misspelling of
  const Expression* source = nullptr;

  const Span& span() const { return source->span; }
  const std::string& label() const { return source->label; }
  bool is_local() const { return code == Code::local || code == Code::pass_local; }
  std::span<const Node> arguments() const { return std::span(operands).subspan(1); }  // or the subscripts
};

// The parts are as in the syntax, without the left side of `=` and `~`. A loop's part is a clause. In a function, a
// second part of `=` or `~` is the element or the field that is assigned.
struct Step {
  Statement::Kind kind = Statement::Kind::faulty;
  const Statement* source = nullptr;
  std::vector<Node> targets;     // the names that it gives a value
  std::vector<Node> subscripts;  // left of `=` or `~`; `t in S` is a clause
  std::vector<Node> parts;
  std::vector<Step> body, otherwise;
  std::exception_ptr fault;

  // Of a block in a function.
  std::vector<Slot> assigned;  // the variables from outside that it may assign
  bool may_return = false;

  // Of a script's loop.
  bool is_implied = false;  // by `t in S` in the one statement of its body
  // Each statement may run once for all passes: it only defines or observes, an array is defined at the pass's own
  // element, and no array that the loop defines is read whole.
  bool is_regular = false;

  const Span& span() const { return source->span; }
  bool defines_local() const { return !targets.empty() && targets[0].is_local(); }
};

// What runs in one frame: a function, the parameters of a model, or a statement of a script or a model.
struct Routine {
  struct Capture {
    Slot outside, inside;
  };
  std::string name;
  Span span;
  std::vector<Node> parameters;  // their defaults, labelled; they take the first slots
  std::vector<Name> parameter_names;
  std::vector<Capture> captures;
  std::vector<Step> body;
  std::vector<Instruction> code;    // of a function
  std::vector<Routine> statements;  // of a model
  Slot slots = 0;
  bool is_model = false;
  bool draws = false;  // so it is a simulator

  // The names from outside that it mentions, the functions within it too. Each is listed once as a value and once as
  // a callee.
  struct Mention {
    const Node* node;
    bool is_called;
  };
  std::vector<Mention> mentions() const;
};

// Calls `visit` on every node within, those of functions too. `is_own` is false inside those, whose slots are others'.
using Visit = std::function<void(const Node& node, bool is_own)>;
void for_each_node(const Node& node, const Visit& visit, bool is_own = true);
void for_each_node(const Step& step, const Visit& visit, bool is_own = true);
void for_each_node(const Routine& routine, const Visit& visit, bool is_own = true);

bool reads_any(const Node& node, std::span<const Slot> slots);

// The names of a script or a model that the statement gives a value, whole or in part.
std::vector<Name> names_defined(const Step& step);

const Node& root_of(const Node& path);  // `d` in `d.y[2]`

}  // namespace bmod::ir
