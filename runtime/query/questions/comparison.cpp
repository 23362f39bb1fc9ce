// The questions that score and compare models.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "lang/graph/math.hpp"
#include "runtime/query/questions/questions.hpp"
#include "runtime/query/scores/scores.hpp"
#include "runtime/query/solution/worksheet.hpp"
#include "stdlib/distributions/numerics/draws.hpp"
#include "stdlib/functions/grouping.hpp"
#include "stdlib/functions/operands.hpp"

namespace bmod::questions {
namespace {

const ModelFit& model_in(const Argument& argument) {
  if (const auto* model = argument.value.object<ModelFit>()) return *model;
  throw Error("this must be a model, but it is {}", argument.value.describe())
      .hint("{}", argument.value.object<Function>() ? "a model with arguments is fitted by calling it"
                                                    : "define one with `model name { ... }`")
      .at(argument.span);
}

ScopeId scope_of(const QuestionCall& call) {
  return call.arguments.has("model") ? model_in(*call.arguments.find("model")).scope : call.inference.scope;
}

std::vector<double> observed_values(const Model& model, const TermChoice& choice) {
  std::vector<double> values;
  for (const Term& term : model.terms()) {
    if (term.kind == Term::Kind::observation && choice.takes(term))
      values.insert(values.end(), term.value.values().begin(), term.value.values().end());
  }
  std::erase_if(values, is_missing);
  return values;
}

bool observe_alike(const Model& model, std::span<const ModelFit* const> models, const std::string& name) {
  const auto sorted = [&](const ModelFit* fit) {
    std::vector<double> values = observed_values(model, {fit->scope, name});
    std::ranges::sort(values);
    return values;
  };
  const std::vector<double> first = sorted(models[0]);
  return std::ranges::all_of(models, [&](const ModelFit* fit) { return sorted(fit) == first; });
}

// An event is data too, so models that observe events may state the same data in other terms.
void check_same_data(const Model& model, std::span<const ModelFit* const> models, const std::string& name) {
  const auto has_event = [&](const ModelFit* fit) {
    return std::ranges::any_of(
        model.terms(), [&](const Term& term) { return term.scope == fit->scope && term.kind == Term::Kind::event; });
  };
  if (observe_alike(model, models, name) || (name.empty() && std::ranges::any_of(models, has_event))) return;
  throw Error("these models do not observe the same values, so their scores differ for that reason alone")
      .hint("observe the same data in each, as with LogNormal in place of log(y) ~ Normal; `on=y` compares on y alone");
}

// For each observation of one model, the place among the other's of the same element of the same data. Under other
// names, only data that one statement observes whole can be taken for the same.
std::optional<Index> paired_rows(const Model& model, const TermChoice& own, const TermChoice& other) {
  std::array<std::vector<Key>, 2> rows;
  std::array<std::size_t, 2> statements{};
  for (const Term& term : model.terms()) {
    for (const std::size_t side : {0, 1}) {
      if (term.kind != Term::Kind::observation || !(side == 0 ? own : other).takes(term)) continue;
      ++statements[side];
      for (std::size_t k = 0; k < term.members.size(); ++k)
        rows[side].push_back(combine(term.members[k], std::bit_cast<Key>(term.value.value(k * term.dist.width))));
    }
  }
  std::multimap<Key, std::uint32_t> places;
  for (std::uint32_t k = 0; k < rows[1].size(); ++k) places.emplace(rows[1][k], k);
  Index partners;
  for (const Key row : rows[0]) {
    if (const auto found = places.lower_bound(row); found != places.end() && found->first == row)
      partners.push_back(places.extract(found).mapped());
  }
  if (partners.size() == rows[0].size()) return partners;
  const bool are_alike = partners.empty() && statements[0] == 1 && statements[1] == 1 &&
                         observed_values(model, own) == observed_values(model, other);
  return are_alike ? std::optional(consecutive(rows[0].size())) : std::nullopt;
}

// A density has the units of its data, and a probability has none.
void check_same_units(Inference& inference, std::span<const ModelFit* const> models, const std::string& name) {
  if (takes_stand_in(inference)) return;
  const Densities first = densities_of(inference.model, {models[0]->scope, name});
  for (const ModelFit* other : models.subspan(1)) {
    const Densities own = densities_of(inference.model, {other->scope, name});
    if (own.count == first.count && own.values == first.values) continue;
    if (own.count == first.count) {
      cast_doubt(inference, {fmt::format("`{}` and `{}` give densities to different values, so this depends on the "
                                         "units of the data",
                                         models[0]->name, other->name),
                             "observe the same values in each, with the same point masses and censoring"});
      continue;
    }
    cast_doubt(inference,
               {fmt::format("`{}` gives a density to {} of the observed values and `{}` to {}, so this weighs a "
                            "probability against a density, and depends on the units of the data",
                            models[0]->name, first.count, other->name, own.count),
                "let each model give the same values a probability, as by rounding: cdf(y + 0.5) - cdf(y - 0.5)"});
  }
}

// The standard error of a sum of n scores, from their spread.
Expr spread_of_sum(const Expr& scores) {
  const auto n = static_cast<double>(scores.size());
  return n > 1 ? sqrt(n / (n - 1) * sum(square(scores - sum(scores) / n))) : Expr(0.0);
}

// Errors of reweighting are nearly independent from point to point, so they add in squares.
Expr total_of(const Expr& scores) {
  return Expr(std::vector{sum(scores).value()}, {2 * std::sqrt(sum(square(errors_of(scores))).value())});
}

Value column(std::vector<Expr> cells) {
  const Axis rows(cells.size());
  return Array{concat(std::move(cells)), {rows}};
}

TermChoice chosen_data(const QuestionCall& call) {
  const Argument* named = call.arguments.find("y");
  if (const auto* data = named ? named->value.object<ObservedData>() : nullptr) return {data->scope, data->name};
  return {named ? model_in(*named).scope : call.inference.scope};
}

// For each observation, its place once the repeats that whole weights make are left out.
Index places_without_repeats(const Model& model, const TermChoice& choice) {
  Index places;
  std::uint32_t count = 0;
  for (const Term& term : model.terms()) {
    if (term.kind != Term::Kind::observation || !choice.takes(term)) continue;
    for (std::size_t k = 0; k < term.dist.count; ++k) {
      const bool repeats = k > 0 && k < term.members.size() && term.members[k] == term.members[k - 1];
      places.push_back(repeats ? count - 1 : count++);
    }
  }
  return places;
}

// Labels pair with the observations only if these are the named data's rows, in order, but for gaps.
std::pair<Index, Axis> groups_of_rows(const QuestionCall& call, const TermChoice& choice) {
  count_to_leave_out(call.inference.model, choice);
  const auto* data = call.arguments.has("y") ? call.arguments["y"].object<ObservedData>() : nullptr;
  if (!data)
    throw Error("`by` needs the data that it labels")
        .hint("write {}(y, by=g), or m.y for a model's", call.arguments.callee());
  require_known(call.arguments, "by");
  const Array y = data->values.array("the data"), by = call.arguments.array("by");
  if (by.shape.size() != 1 || y.shape.empty() || by.data.size() != y.shape[0].length() || has_nan(by.data))
    throw wrong_argument(call.arguments, "by", fmt::format("a label for each row of `{}`", data->name));
  const Expr by_row = stretch(by.data, by.shape, {y.shape[0]});
  std::vector<double> values, labels;
  for (std::size_t i = 0; i < y.data.values().size(); ++i) {
    if (is_missing(y.data.value(i))) continue;
    values.push_back(y.data.value(i));
    labels.push_back(by_row.value(i / (y.data.size() / by.data.size())));
  }
  const Index places = places_without_repeats(call.inference.model, choice);
  if (places.back() + 1 != values.size() || !std::ranges::equal(gather(Expr(std::move(values)), places).values(),
                                                                observed_values(call.inference.model, choice)))
    throw Error("`by` needs each number of `{}` to be observed once, in order, and with no weight of 0", data->name);
  return grouped_by({gather(Expr(std::move(labels)), places), {}, by.element});
}

// Refits share their draws or their evidence among the scores, so their errors simply add.
Value refitted_score(const Expr& scores, const Axis& axis) {
  Record record;
  record.add("elpd", Array{sum(scores)});
  record.add("se", Array{spread_of_sum(scores)});
  record.add("pointwise", Array{scores, {axis}});
  return record;
}

Expr noted_log_evidence(Inference& inference, ScopeId scope) {
  Expr found = bmod::log_evidence(inference, {scope});
  if (inference.worksheet) note_evidence(inference, scope, found);
  return found;
}

}  // namespace

Value log_evidence(const QuestionCall& call) { return Array{noted_log_evidence(call.inference, scope_of(call))}; }

Value evidence(const QuestionCall& call) {
  const Expr logarithm = noted_log_evidence(call.inference, scope_of(call));
  if (std::isfinite(logarithm.value()) && !std::isnormal(std::exp(logarithm.value()))) {
    warn(call.inference, {fmt::format("the evidence {}: it is exp({:.6g})",
                                      logarithm.value() < 0 ? "underflows" : "overflows", logarithm.value()),
                          "ask for log_evidence()"});
  }
  return Array{exp(logarithm)};
}

Value bayes_factor(const QuestionCall& call) {
  const std::vector models{&model_in(*call.arguments.find("a")), &model_in(*call.arguments.find("b"))};
  check_same_data(call.inference.model, models, "");
  check_same_units(call.inference, models, "");
  const Expr first = noted_log_evidence(call.inference, models[0]->scope);
  return Array{exp(first - noted_log_evidence(call.inference, models[1]->scope))};
}

Value kfold(const QuestionCall& call) {
  const TermChoice choice = chosen_data(call);
  const std::size_t count = count_to_leave_out(call.inference.model, choice);
  auto [fold_of, units] =
      call.arguments.has("by") ? groups_of_rows(call, choice) : std::pair(consecutive(count), Axis(count));
  const std::size_t k = call.arguments.count("k", std::min<std::size_t>(10, units.length()));
  if (k < 2 || k > units.length())
    throw Error("`kfold` needs two folds or more, and at most {}, which is how many there are to share out",
                units.length());
  Index order = consecutive(units.length());
  Rng rng(combine(call.inference.settings.seed, key_of("folds")));
  shuffle(rng, order);
  for (std::uint32_t& fold : fold_of) fold = order[fold] % k;
  return refitted_score(scores_by_folds(call.inference, choice, fold_of, k), Axis(count));
}

Value loo(const QuestionCall& call) {
  const TermChoice choice = chosen_data(call);
  if (call.arguments.has("by")) {
    const auto [group_of, groups] = groups_of_rows(call, choice);
    return refitted_score(scores_of_groups(call.inference, choice, group_of, groups.length()), groups);
  }
  const LeaveOneOut found = leave_one_out(call.inference, choice);
  Record record;
  record.add("elpd", Array{total_of(found.scores)});
  record.add("se", Array{spread_of_sum(found.scores)});
  record.add("p", Array{total_of(found.fitted) - total_of(found.scores)});
  record.add("max_k", found.max_k);
  record.add("pointwise", Array{found.scores, {Axis(found.scores.size())}});
  return record;
}

Value compare(const QuestionCall& call) {
  Inference& inference = call.inference;
  std::vector models{&model_in(*call.arguments.find("a")), &model_in(*call.arguments.find("b"))};
  for (const Argument* argument : call.arguments.rest()) models.push_back(&model_in(*argument));
  const auto* on = call.arguments.has("on") ? call.arguments["on"].object<ObservedData>() : nullptr;
  const std::string name = on ? on->name : "";
  check_same_data(inference.model, models, name);
  check_same_units(inference, models, name);

  std::vector<std::string> names;
  std::vector<Expr> evidences, scores, totals, gaps, gap_errors;
  for (const ModelFit* model : models) {
    names.push_back(model->name);
    const auto improper = unnormalised_unknown(inference.model, model->scope);
    if (improper)
      warn(inference,
           {fmt::format("`{}` has no evidence, since the prior of `{}` is improper", model->name, improper->name)});
    evidences.push_back(improper ? Expr(missing) : bmod::log_evidence(inference, {model->scope, name}));
    totals.push_back(total_of(scores.emplace_back(leave_one_out(inference, {model->scope, name}).scores)));
  }
  const std::size_t best =
      std::ranges::max_element(totals, {}, [](const Expr& total) { return total.value(); }) - totals.begin();
  for (std::size_t k = 0; k < models.size(); ++k) {
    const std::optional<Index> partners =
        paired_rows(inference.model, {models[k]->scope, name}, {models[best]->scope, name});
    const bool pairs_up = partners && partners->size() == scores[k].size() && partners->size() == scores[best].size();
    const bool has_other_units = scores[k].size() != scores[best].size();
    if (has_other_units) {
      warn(inference,
           {fmt::format("`{}` leaves out {} observations in turn and `{}` {}, so their elpd cannot be compared",
                        names[k], scores[k].size(), names[best], scores[best].size()),
            "observe the data in the same units in each, or leave out the same groups with loo(m.y, by=g)"});
    }
    gaps.push_back(k == best ? Expr(0.0) : has_other_units ? Expr(missing) : totals[k] - totals[best]);
    gap_errors.push_back(k == best  ? Expr(0.0)
                         : pairs_up ? spread_of_sum(scores[k] - gather(scores[best], *partners))
                                    : Expr(missing));
  }
  const Expr all = concat(evidences);
  Record table;
  table.add("model", Value::texts(names));
  table.add("log_evidence", column(evidences));
  table.add("probability", Array{std::ranges::any_of(all.values(), is_missing) ? broadcast(missing, all.size())
                                                                               : exp(all - logsumexp(all)),
                                 {Axis(all.size())}});
  table.add("elpd", column(totals));
  table.add("elpd_diff", column(gaps));
  table.add("se_diff", column(gap_errors));
  return table;
}

}  // namespace bmod::questions
