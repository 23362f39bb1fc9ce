// The functions in the table of questions.
#pragma once

#include "runtime/query/questions/asking.hpp"

namespace bmod::questions {

// estimates.cpp
Value expectation(const QuestionCall& call);
Value probability(const QuestionCall& call);
Value variance(const QuestionCall& call);
Value standard_deviation(const QuestionCall& call);
Value covariance(const QuestionCall& call);
Value correlation(const QuestionCall& call);
Value posterior(const QuestionCall& call);
Value prior(const QuestionCall& call);
Value interval(const QuestionCall& call);
Value hdi(const QuestionCall& call);
Value map(const QuestionCall& call);
Value mle(const QuestionCall& call);
Value draws(const QuestionCall& call);

// decisions.cpp
Value bayes(const QuestionCall& call);
Value risk(const QuestionCall& call);
Value pinball(const QuestionCall& call);
Value linex(const QuestionCall& call);

// comparison.cpp
Value evidence(const QuestionCall& call);
Value log_evidence(const QuestionCall& call);
Value bayes_factor(const QuestionCall& call);
Value loo(const QuestionCall& call);
Value kfold(const QuestionCall& call);
Value compare(const QuestionCall& call);

// tables.cpp
Value summary(const QuestionCall& call);
Value diagnostics(const QuestionCall& call);

// sensitivity.cpp
Value sensitivity(const QuestionCall& call);

}  // namespace bmod::questions
