// A part read as rows round X b, where b[j] is Normal given some shared unknowns and some of its own.
#pragma once

#include "runtime/infer/sample/shrinkage/rows.hpp"

namespace bmod::shrinkage {

// An array with an element for each of some columns of X.
struct Local {
  Expr node;  // a continuous one is measured from its prior's location, in units of its spread
  Index columns;
  std::vector<double> values;  // if it is discrete
};

// A state is the shared coordinates, the locals, and any weights of the rows. All else is in terms of a state, and
// `values` of `noise` too.
struct Regression {
  std::size_t rows = 0, columns = 0;
  std::vector<double> design;  // column by column. Where rows outnumber columns, fewer stand for them.
  Expr shared;
  std::vector<Local> locals;

  Expr means, variances, log_priors;  // for each column: of b, and of its locals
  Expr log_density;                   // of the state, with b integrated out
  Expr precision, pull;               // of the data then, and that times their residuals
  Expr noise, values;                 // standard Normal numbers, and the part's unknowns end to end

  Expr weights;
  Expr of_weights;  // like `values`: the first parameter of each weight, and then the second
  decltype(Rows::draw_weight) draw_weight = nullptr;

  std::vector<Expr> state() const;
};

std::optional<Regression> find_regression(const Part& declared);

}  // namespace bmod::shrinkage
