// What a formula says, with its operators worked out by R's rules.
#pragma once

#include "stdlib/regression/variable.hpp"

namespace bmod::regression {

// The variables that are multiplied, by their positions, in order.
using Product = std::vector<std::size_t>;

// (terms | factors)
struct GroupTerm {
  Span terms;
  std::vector<Variable> factors;
  bool is_correlated = true;
};

// s(x), gp(x) or mo(x)
struct Curve {
  std::string function;
  Variable x;
  std::optional<Variable> by, k, levels;
  Span span;
};

struct Formula {
  Span text;
  std::optional<Variable> response;
  std::vector<Variable> variables;  // of the fixed terms, as they first appear
  std::vector<Product> terms;       // main effects first, then pairs, and so on
  bool has_intercept = true;
  std::vector<Variable> offsets;
  std::vector<GroupTerm> groups;
  std::vector<Curve> curves;
};

// `.` stands for the table's columns.
Formula read_formula(Span text, const Record& table);

}  // namespace bmod::regression
