// The statements of a linear predictor: its fixed terms, groups and curves.
#pragma once

#include "stdlib/regression/formula.hpp"
#include "stdlib/regression/script.hpp"

namespace bmod::regression {

// The default priors of coefficients, and of scales, are this many spreads wide.
constexpr double coefficient_width = 2.5, scale_width = 2;

// What the predictors of one regression share.
struct Workings {
  struct Grouping {
    std::string name;
    std::vector<std::string> terms, sds, effects;
    std::vector<std::string> correlations;  // for each term, the matrix that it is in, if any
  };

  Scope& scope;
  Script script;
  const Record& base;
  std::size_t rows = 0;
  std::string weights_code;  // empty without weights
  Expr weights = 1.0;
  std::set<std::string> bases_used;
  std::vector<Grouping> groupings;

  Array values_of(const Variable& variable);  // one column
  double mean_of(const Expr& column) const;   // weighted, over its finite elements
  Array matrix_of(const Formula& formula);
  std::string design_code(const Formula& formula);
  std::string whitening_code(const std::string& matrix, std::span<const double> given) const;
};

struct Predictor {
  const Formula& formula;
  std::string name;               // empty for the mean; else "scale", "zero" or a category
  double centre = 0, spread = 1;  // of the values that it is expected to take
  bool has_cutpoints = false;     // which take the place of its intercept

  // Set as it is written.
  std::string suffix;
  std::string coefficients;  // the name of them, if it has any
  std::string intercept;     // with cutpoints: what centring has put in the predictor

  std::string qualified(const std::string& label) const { return name.empty() ? label : name + "_" + label; }
};

// Defines `eta` and `b`, with the predictor's suffix.
void write_predictor(Predictor& predictor, Workings& workings);

// These give what the term adds to the predictor. A curve may have a coefficient too.
std::string write_group(const GroupTerm& group, const Predictor& predictor, Workings& workings);
std::string write_curve(const Curve& curve, const Predictor& predictor, Workings& workings, Fields& coefficients);

// Defines `sd`, `cor` and `effect`.
void write_groupings(Workings& workings);

}  // namespace bmod::regression
