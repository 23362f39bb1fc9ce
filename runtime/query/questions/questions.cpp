// The table of questions.
#include "runtime/query/questions/questions.hpp"

#include <algorithm>
#include <array>

namespace bmod {
namespace {

constexpr bool conditional = true;

constexpr std::array table{
    Question{"E(e, using=)", "The posterior mean.", questions::expectation, conditional},
    Question{"P(event, using=)", "The posterior probability.", questions::probability, conditional},
    Question{"Var(e, using=)", "The posterior variance.", questions::variance, conditional},
    Question{"SD(e, using=)", "The posterior standard deviation.", questions::standard_deviation, conditional},
    Question{"Cov(a, b, using=)", "The posterior covariance, element by element.", questions::covariance, conditional},
    Question{"Corr(a, b, using=)", "The posterior correlation, element by element.", questions::correlation,
             conditional},
    Question{"posterior(e, using=)", "The distribution of e, given the observations above.", questions::posterior,
             conditional},
    Question{"prior(e)", "The distribution of e, given no observations.", questions::prior, conditional},
    Question{"interval(e, level=0.95, using=)",
             "The central interval, as [low, high]; a row for each element of an array.", questions::interval,
             conditional},
    Question{"hdi(e, level=0.95, using=)", "The shortest interval.", questions::hdi, conditional},
    Question{"map(e, integrate=)", "e at the joint mode of the posterior, with densities as they were declared.",
             questions::map},
    Question{"mle(e, integrate=)", "e at the maximum of the likelihood. Priors give only their support.",
             questions::mle},
    Question{
        R"(bayes(e, loss="squared", over=))",
        R"(The action of least posterior risk. The loss is "squared", "absolute", "zero_one", pinball(q), linex(a), or a function (truth, action) => cost.)",
        questions::bayes, conditional},
    Question{R"(risk(e, action, loss="squared"))", "The posterior expected loss of an action.", questions::risk,
             conditional},
    Question{"pinball(q)", "The loss whose best action is the q-quantile.", questions::pinball},
    Question{"linex(a)", "The loss exp(a d) - a d - 1, where d = action - truth.", questions::linex},
    Question{"evidence(model=)", "The probability or density of the data, with every constant.", questions::evidence},
    Question{"log_evidence(model=)", "Its logarithm, which does not underflow.", questions::log_evidence},
    Question{"bayes_factor(a, b)", "The evidence of model a over that of model b.", questions::bayes_factor},
    Question{"loo(y=, by=)",
             "The leave-one-out score {elpd, se, p, max_k, pointwise} of all observations, of y's, or of a model's. "
             "With `by`, {elpd, se, pointwise} of whole groups.",
             questions::loo, false, "y"},
    Question{"kfold(y=, k=10, by=)",
             "The score {elpd, se, pointwise} from k refits, each without a random fold of the rows, or of the groups.",
             questions::kfold, false, "y"},
    Question{"compare(a, b, ..., on=)", "A table of models by evidence and by leave-one-out score.", questions::compare,
             false, "on"},
    Question{"summary(e=, ..., level=0.95, using=)",
             "A table {name, mean, sd, low, high} of all unknowns, of a model's, or of the elements of each "
             "expression. Several models stand side by side. A known number in second place is the level.",
             questions::summary, conditional},
    Question{"diagnostics(e=, ...)", "A table of R-hat and effective sample sizes, with divergences.",
             questions::diagnostics},
    Question{"sensitivity(e=, ...)",
             "How far e moves when the prior, or the likelihood, is raised to a power near 1. Above 0.05 is notable. "
             "Several numbers give a table {name, prior, likelihood}.",
             questions::sensitivity},
    Question{"draws(e, n=, using=)", "Posterior draws, a row each. Without n, they come one chain after another.",
             questions::draws, conditional},
};

}  // namespace

std::span<const Question> question_table() { return table; }

const Question* find_question(std::string_view name) {
  const auto found = std::ranges::find(table, name, &Question::name);
  return found == table.end() ? nullptr : &*found;
}

}  // namespace bmod
