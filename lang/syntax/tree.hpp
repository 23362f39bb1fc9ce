// The syntax tree.
#pragma once

#include <set>
#include <vector>

#include "lang/base/diagnostic.hpp"
#include "lang/syntax/operator.hpp"

namespace bmod {

struct Expression {
  enum class Kind : std::uint8_t {
    absent,  // a parameter or a `data` name without a default
    number,
    truth,  // `number` is 1 or 0
    text,
    gap,  // `missing`
    name,
    list,
    record,         // labelled operands
    comprehension,  // the item, then sets labelled by their index, and conditions with no label
    chain,          // operands with `operators` between them, from left to right: a long sum is not a deep tree
    comparison,     // likewise, but each operator compares its two neighbours
    minus,
    negation,
    conditional,
    lambda,  // the parameters, then the body
    call,    // the callee, then the arguments
    index,   // the array, then the subscripts
    field,
    whole_axis,  // `:`
    given,       // `a | b`
  };
  Kind kind = Kind::absent;
  bool parenthesised = false;
  std::string name;   // of a name or a field; or what a text says
  std::string label;  // what its parent calls it: the name of an argument, a parameter, a record's field or an index
  Span span;
  double number = 0;
  std::vector<Expression> operands;
  std::vector<Operator> operators;

  bool is_written_range() const { return kind == Kind::chain && !parenthesised && operators[0] == Operator::range; }
  bool is_binding() const;                                                                  // `t in S`
  std::span<const Expression> arguments() const { return std::span(operands).subspan(1); }  // or the subscripts
};

struct Statement {
  enum class Kind : std::uint8_t {
    data,        // a labelled default for each name
    definition,  // target = value
    prior,       // target ~ distribution
    likelihood,  // observe data ~ distribution
    event,       // observe event
    factor,      // here and in the next four, labelled parts are options
    query,
    explain,
    plot,
    assertion,
    setting,
    use,
    function,  // the parts are the parameters
    model,     // likewise
    loop,      // `name` runs over the part
    variable,
    branch,
    repetition,
    result,
    bare,  // an expression alone
    faulty,
  };
  Kind kind = Kind::bare;
  std::string name;
  Span span;
  bool has_parameter_list = false;
  std::vector<Expression> parts;
  std::vector<Statement> body, otherwise;
  std::vector<std::exception_ptr> faults;  // Errors, in order
};

using Names = std::set<std::string>;

// Every name that is read, whether it means a value or a function.
void add_mentions(const Expression& expression, Names& names);
void add_mentions(const Statement& statement, Names& names);
bool intersect(const Names& a, const Names& b);

// The names that a statement gives a meaning in its scope.
Names defined_names(const Statement& statement);

// `d` in `d.y[2]`; empty if the expression is not such a path.
std::string root_name(const Expression& expression);
// `d.y` in `d.y[2]`.
const Expression& without_subscripts(const Expression& expression);
// The text without blanks outside quotes, by which two mentions of the same data are matched.
std::string spelling(const Expression& expression);

}  // namespace bmod
