// What a query gives back.
#pragma once

#include "lang/values/value.hpp"
#include "runtime/infer/sample/sampler.hpp"
#include "runtime/plan/methods.hpp"

namespace bmod {

// How a value was found.
struct Provenance {
  Method method = Method::constant;  // the least exact one that it used
  bool reliable = true;
  std::optional<Diagnostics> diagnostics;  // the worst, if any were sampled
  bool is_stand_in = false;                // only its shape is right: `bmod check` does no inference
  bool depends_on_seed = false;            // through `.sample` or `draws`, which no error covers

  void merge(const Provenance& other);
};

// A distribution, as it is shown. For an array of unknowns each value holds arrays.
struct Summary : Object {
  std::string describe() const override { return "a distribution"; }

  std::optional<Array> mean, sd, median;  // texts have no mean, and an improper distribution has none of these
  std::optional<Array> interval;          // with a last axis of 2
  double level = 0.95;
  std::string family;  // empty without a closed form
  Record parameters;

  struct Masses {
    Array values;
    Array masses;  // with a last axis that runs over the values
  };
  std::optional<Masses> pmf;  // where it takes few values
};

// The error of each element of a known expression.
Expr errors_of(const Expr& known);

struct Figure;

// What a query's answer carries beside its value. They cost time, and change no answer.
struct AnswerExtras {
  bool working = false, picture = false;
};

struct Answer {
  std::string name;  // the query's name, or else its source text
  Span span;
  Value value;  // known values, summaries, and records of them; errors are in the arrays' constants
  Provenance provenance;
  bool is_prose = false;                    // the text of an `explain`
  std::string working;                      // in the notation of stdlib/notation.hpp, for `worked_solution` to set
  std::shared_ptr<const Figure> picture;    // of an unknown or a distribution
  std::shared_ptr<const Answer> explained;  // of an `explain`: the answer that its text works out
  std::optional<int> digits;                // the significant digits to show
};

}  // namespace bmod
