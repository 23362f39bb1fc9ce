// A discrete problem as a table: a row for each hypothesis, with its prior and the likelihood of what was observed.
#pragma once

#include "runtime/plan/fit.hpp"
#include "runtime/query/solution/steps.hpp"

namespace bmod::solution {

struct Hypotheses {
  struct Row {
    std::vector<Expr> values;  // of the unknowns
    double log_prior = 0, log_likelihood = 0;
    std::string factors;  // of the likelihood, as a formula, if it has several

    double log_product() const { return log_prior + log_likelihood; }
  };

  Part part;                      // all that the table rests on
  std::vector<Unknown> unknowns;  // whose values make a hypothesis
  Part averaged;                  // those that are neither in a hypothesis nor observed
  std::vector<Row> rows;
  double log_evidence = 0;

  bool has_data() const;
  double chance(const Row& row) const;  // given the data
  Substitution holding(const Row& row) const;
  Lines headings() const;
  Lines cells(const Row& row) const;
};

constexpr std::size_t most_hypotheses_shown = 20;

// Nothing unless the unknowns behind the data are few and discrete. Where there are no data, the hypotheses are the
// causes of what is asked about.
std::optional<Hypotheses> hypotheses_of(const Part& part, std::span<const Expr> asked);
std::optional<Hypotheses> hypotheses_of(const Quantity& quantity);

// bayes_table.cpp
void tabulate(const Hypotheses& hypotheses, Worksheet& sheet);
void tabulate(const Fit& fit, Worksheet& sheet);  // unless a question has
std::string evidence_as_sum(const Hypotheses& hypotheses);

// The mean of a quantity, as a sum over the rows. It is empty if that does not come to `answer`.
struct RowSum {
  Lines table;
  std::string formula;
};
std::optional<RowSum> mean_over(const Hypotheses& hypotheses, const Quantity& quantity, bool is_event, double answer);

}  // namespace bmod::solution
