// Scores from fits that leave out many observations at once.
#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/series.hpp"
#include "runtime/plan/planner.hpp"
#include "runtime/query/posterior/inherited.hpp"
#include "runtime/query/scores/scores.hpp"

namespace bmod {
namespace {

bool is_chosen(const Term& term, const TermChoice& choice) {
  return term.kind == Term::Kind::observation && choice.takes(term);
}

Term with_members(Term term, const Index& members) {
  term.value = take_rows(term.value, members, term.dist.width);
  term.dist = term.dist.take(members);
  return term;
}

// A part's observations on either side of one fold.
struct Split {
  Part rest;
  std::vector<Term> held;
  Index places;  // of those that are held, among all
};

class Folds {
 public:
  Folds(const Model& model, const TermChoice& choice, const Index& fold_of) : choice_(choice), fold_of_(fold_of) {
    std::size_t count = 0;
    for (const Term& term : model.terms()) {
      if (is_chosen(term, choice)) starts_[term.key()].push_back(std::exchange(count, count + term.dist.count));
    }
  }

  Split split(const Part& part, std::uint32_t fold) const {
    Split split{{part.unknowns}};
    std::unordered_map<Key, std::size_t> seen;  // like terms are told apart by their order
    for (const Term& term : part.terms) {
      if (!is_chosen(term, choice_)) {
        split.rest.terms.push_back(term);
        continue;
      }
      const std::size_t start = starts_.at(term.key())[seen[term.key()]++];
      Index held, kept;
      for (std::uint32_t k = 0; k < term.dist.count; ++k) (fold_of_[start + k] == fold ? held : kept).push_back(k);
      for (const std::uint32_t k : held) split.places.push_back(start + k);
      if (!held.empty()) split.held.push_back(with_members(term, held));
      if (!kept.empty()) split.rest.terms.push_back(with_members(term, kept));
    }
    return split;
  }

 private:
  const TermChoice& choice_;
  const Index& fold_of_;
  std::unordered_map<Key, std::vector<std::size_t>> starts_;
};

void note_inputs(Inference& inference, const Part& part) {
  inference.provenance.merge(provenance_of(inference, part));
  if (estimates_in(part.expressions()).empty()) return;
  cast_doubt(inference, {"this model rests on earlier answers, whose errors are not in this score", "use loo()"});
}

// The log of the mean density of each column.
void add_scores_by_draws(Inference& inference, const Points& points, std::vector<Expr>& scores) {
  constexpr double most_error = 0.5;  // beyond it, a few draws carry the mean and the error is itself unsure
  std::vector<double> densities(points.count);
  for (std::size_t k = 0; k < points.width(); ++k) {
    poll_interrupt();
    for (std::size_t row = 0; row < points.count; ++row) {
      const bool counts = points.weights.empty() || points.weights[row] > 0;
      densities[row] = counts ? points.values[row * points.width() + k] : -infinity;
    }
    const double top = std::ranges::max(densities);
    for (double& density : densities) density = std::exp(density - top);
    const Sampled mean = sample_mean({densities, points.weights, points.chains});
    if (!(mean.error < most_error * mean.value)) {
      cast_doubt(inference, {"an observation is so unlikely, given the other folds, that few draws bear on its score",
                             "raise `draws`"});
    }
    scores.emplace_back(std::vector{top + std::log(mean.value)}, std::vector{mean.error / mean.value});
  }
}

Expr scores_of_held(Inference& inference, const Split& split, bool is_exact) {
  constexpr std::size_t most_at_once = 512;
  std::vector<Expr> scores;
  const Expr without = is_exact ? log_mass(inference, split.rest) : Expr();
  const auto posterior = is_exact ? std::nullopt : std::optional<Posterior>(std::in_place, inference, split.rest);
  for (const Term& term : split.held) {
    for (std::uint32_t k = 0; is_exact && k < term.dist.count; ++k) {
      poll_interrupt();
      Part with_one = split.rest;
      with_one.terms.push_back(with_members(term, {k}));
      scores.push_back(log_mass(inference, with_one) - without);
    }
    for (std::size_t first = 0; !is_exact && first < term.dist.count; first += most_at_once) {
      const Expr logs = narrow(term.log_density(), consecutive(std::min(most_at_once, term.dist.count - first), first));
      logs.known() ? scores.push_back(logs) : add_scores_by_draws(inference, posterior->sample(logs, true), scores);
    }
  }
  return concat(std::move(scores));
}

// A gap or a forecast has the data in its prior, where they would stay when they are left out.
void check_none_is_kept(const Model& model, const TermChoice& choice) {
  std::vector<Expr> given_data;
  for (const Unknown& unknown : model.unknowns()) {
    if (unknown.before_data && unknown.scope == choice.scope) given_data.push_back(unknown.node);
  }
  for (const Part& part : select(model, given_data, Knowledge::posterior).parts) {
    for (const Unknown& unknown : part.unknowns) {
      const bool is_future = unknown.role == Unknown::Role::future;
      const auto is_source = [&](const Term& term) {
        return is_chosen(term, choice) && (is_future || term.span.begin == unknown.span.begin);
      };
      if (!unknown.before_data || std::ranges::none_of(model.terms(), is_source)) continue;
      throw Error("something else that is observed rests on {}`{}`, so the values beside it cannot be left out",
                  is_future ? "" : "a gap in ", unknown.name)
          .hint("compare the models by `log_evidence`");
    }
  }
}

}  // namespace

std::size_t count_to_leave_out(const Model& model, const TermChoice& choice) {
  std::size_t count = 0;
  for (const Term& term : model.terms()) {
    if (term.kind == Term::Kind::factor && term.dist.family && choice.takes(term)) {
      throw Error(
          "the weights of `{}` are not whole numbers with a sum below 4 million, so no one observation can "
          "be left out",
          term.name);
    }
    if (term.is_in_part && choice.takes(term)) {
      throw Error("a vector of `{}` is missing in part, so it has no score of its own", term.name)
          .hint("drop the rows with gaps, or compare the models by `log_evidence`");
    }
    count += is_chosen(term, choice) ? term.dist.count : 0;
  }
  check_none_is_kept(model, choice);
  if (count > 0) return count;
  throw Error("{} no observation to leave out", choice.name.empty() ? "there is" : fmt::format("`{}` has", choice.name))
      .hint("`observe y ~ ...` comes first");
}

Expr scores_of_groups(Inference& inference, const TermChoice& choice, const Index& group_of, std::size_t count) {
  if (takes_stand_in(inference)) return broadcast(0.0, count);
  const Folds folds(inference.model, choice, group_of);
  std::vector<Expr> scores(count, 0.0);
  for (const Part& part : parts_with(inference.model, choice)) {
    note_inputs(inference, part);
    const Expr whole = log_mass(inference, part);
    for (std::uint32_t group = 0; group < count; ++group) {
      poll_interrupt();
      const Split split = folds.split(part, group);
      if (!split.held.empty()) scores[group] = scores[group] + whole - log_mass(inference, split.rest);
    }
  }
  return concat(std::move(scores));
}

Expr scores_by_folds(Inference& inference, const TermChoice& choice, const Index& fold_of, std::size_t count) {
  constexpr std::size_t most_exact = 300;
  if (takes_stand_in(inference)) return broadcast(0.0, fold_of.size());
  const Folds folds(inference.model, choice, fold_of);
  std::vector<Expr> scores;
  Index order(fold_of.size());
  std::uint32_t done = 0;
  for (const Part& part : parts_with(inference.model, choice)) {
    note_inputs(inference, part);
    const bool is_exact = part.unknowns.empty() ||
                          (fold_of.size() <= most_exact && !inference.planner->fit(part, inference.settings)->sampler);
    for (std::uint32_t fold = 0; fold < count; ++fold) {
      const Split split = folds.split(part, fold);
      if (!split.held.empty()) scores.push_back(scores_of_held(inference, split, is_exact));
      for (const std::uint32_t place : split.places) order[place] = done++;
    }
  }
  return gather(concat(std::move(scores)), std::move(order));
}

}  // namespace bmod
