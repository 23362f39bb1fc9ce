// The step from the posterior to each kind of question.
#include "runtime/query/solution/question_steps.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/values/operators.hpp"
#include "runtime/plan/planner.hpp"
#include "runtime/query/belief/belief.hpp"
#include "runtime/query/questions/questions.hpp"
#include "runtime/query/solution/hypotheses.hpp"

namespace bmod {
namespace solution {
namespace {

using notation::code;

struct Asked {
  const QuestionCall& call;
  const Value& answer;
  Worksheet& sheet;

  Quantity quantity(std::string_view parameter = "e") const {
    return {call.inference, call.arguments.array(parameter), call.arguments.find(parameter)->span.text(),
            viewpoint_of(call)};
  }
  Expr numbers() const { return answer.array("").data; }
};

// A lone unknown that no data bear on is better told by its family.
std::optional<Hypotheses> table_for(const Quantity& quantity, Worksheet& sheet) {
  if (quantity.posterior.inference().provenance.method > Method::enumeration) return std::nullopt;
  std::optional<Hypotheses> table = hypotheses_of(quantity);
  if (!table) return table;
  const std::vector<Expr> nodes = unknowns_in(quantity.values.data);
  const bool is_lone = !table->has_data() && nodes.size() == 1 && table->unknowns[0].node.key() == nodes[0].key();
  if (is_lone && table->unknowns[0].prior.support().kind == Support::Kind::integer) return std::nullopt;
  tabulate(*table, sheet);
  return table;
}

Lines summed(const Hypotheses& table, const Quantity& quantity, bool is_event, const std::string& name, double answer) {
  std::optional<RowSum> found = mean_over(table, quantity, is_event, answer);
  if (!found) return {};
  found->table.push_back(math(notation::equation({name, found->formula, notation::chance(answer)})));
  return std::move(found->table);
}

Lines discrete_moment(const Hypotheses& table, const Quantity& quantity, Moment moment, double answer) {
  if (moment == Moment::mean) return summed(table, quantity, false, "mean", answer);
  if (moment == Moment::mode) return {"The mode is the value whose rows have the most probability."};
  if (moment == Moment::median) return {"The median is the least value at which the probabilities add up to a half."};
  const Expr& e = quantity.values.data;
  const double mean = quantity.posterior.mean(e, Purpose::search).value(),
               variance = moment == Moment::sd ? answer * answer : answer;
  Lines lines = summed(table, quantity, false, "mean", mean);
  const Quantity deviation(quantity.posterior.inference(), {square(e - mean)},
                           fmt::format("({} - mean)^2", quantity.text), quantity.viewpoint);
  append(lines, summed(table, deviation, false, "variance", variance));
  if (moment == Moment::sd) lines.push_back(math(fmt::format("sd = sqrt({}) = {}", show(variance), show(answer))));
  return lines;
}

Lines moment_of(const Quantity& quantity, Moment moment, const Expr& answer, Worksheet& sheet) {
  const bool is_single = answer.size() == 1 && quantity.values.data.size() == 1;
  if (const std::optional<Hypotheses> table = table_for(quantity, sheet))
    return is_single ? discrete_moment(*table, quantity, moment, answer.value()) : Lines();
  if (quantity.values.element == Element::text) return {};
  std::optional<Marginal> marginal = marginal_of(quantity);
  const bool is_compound = quantity.values.data->kind != Kind::unknown && quantity.values.data->kind != Kind::gather;
  Lines lines =
      is_single && is_compound && !quantity.viewpoint.given ? linear_lines(quantity, moment, answer.value()) : Lines();
  if (!lines.empty() || !marginal) return lines;
  append(marginal->lines, moment_lines(*marginal, moment));
  return std::move(marginal->lines);
}

template <Moment moment>
void moment_step(const Asked& asked) {
  constexpr std::array words{"mean", "variance", "standard deviation"};
  const Quantity quantity = asked.quantity();
  asked.sheet.add_step(fmt::format("The {} of {}", words[static_cast<std::size_t>(moment)], code(quantity.text)),
                       moment_of(quantity, moment, asked.numbers(), asked.sheet));
}

void probability_step(const Asked& asked) {
  Quantity event = asked.quantity("event");
  event.values = truths(event.values, "");
  const std::optional<Hypotheses> table = table_for(event, asked.sheet);
  if (event.values.data.size() != 1) return;
  const double answer = asked.numbers().value();
  const std::string given = event.viewpoint.given ? " | " + notation::symbol(event.viewpoint.given_span.text()) : "";
  asked.sheet.add_step(
      fmt::format("The probability of {}", code(event.text)),
      table ? summed(*table, event, true, fmt::format("P({}{})", notation::symbol(event.text), given), answer)
            : chance_lines(event, answer));
}

void interval_step(const Asked& asked) {
  std::optional<Marginal> marginal = marginal_of(asked.quantity());
  if (!marginal) return;
  append(marginal->lines, interval_lines(*marginal, level_of(asked.call).value(), asked.numbers()));
  asked.sheet.add_step("The central interval of " + code(marginal->name), marginal->lines);
}

void shortest_interval_step(const Asked& asked) {
  std::optional<Marginal> marginal = marginal_of(asked.quantity());
  const Expr ends = asked.numbers();
  if (!marginal || ends.size() != 2) return;
  const Dist& dist = marginal->dist;
  const Expr heights = concat({dist.log_density(element(ends, 0)), dist.log_density(element(ends, 1))});
  marginal->lines.push_back(fmt::format("Of the intervals that hold {}, the shortest is where the density is highest.",
                                        math(show(level_of(asked.call)))));
  if (dist.support().is_continuous() && std::abs(heights.value(0) - heights.value(1)) < 1e-4) {
    marginal->lines.push_back(
        fmt::format("The density is {:.4g} at both of its ends, and {}.", std::exp(heights.value(0)),
                    math(fmt::format("F({}) - F({}) = {} - {} = {}", show(ends.value(1)), show(ends.value(0)),
                                     show(exp(dist.log_cdf(element(ends, 1)))),
                                     show(exp(dist.log_cdf(element(ends, 0)))), show(level_of(asked.call))))));
  }
  asked.sheet.add_step("The shortest interval of " + code(marginal->name), marginal->lines);
}

std::string named_loss(const Bound& arguments) {
  return arguments.has("loss") && arguments["loss"].object() ? "" : arguments.string("loss", "squared");
}

void best_action_step(const Asked& asked) {
  if (asked.call.arguments.has("over")) return;
  const std::string loss = named_loss(asked.call.arguments);
  const Quantity quantity = asked.quantity();
  Lines lines;
  if (loss.empty()) {
    if (const std::optional<Marginal> marginal = marginal_of(quantity)) lines = marginal->lines;
  } else {
    const Moment moment = loss == "squared" ? Moment::mean : loss == "absolute" ? Moment::median : Moment::mode;
    lines = moment_of(quantity, moment, asked.numbers(), asked.sheet);
  }
  asked.sheet.add_step(fmt::format("The best estimate of {}", code(quantity.text)), lines);
}

void risk_step(const Asked& asked) {
  const Quantity quantity = asked.quantity();
  const Expr& e = quantity.values.data;
  Lines lines{"The risk is the mean of the loss, over the posterior."};
  if (named_loss(asked.call.arguments) == "squared" && asked.numbers().size() == 1) {
    const Expr mean = quantity.posterior.mean(e, Purpose::search), variance = quantity.posterior.variance(e);
    append(lines, moment_of(quantity, Moment::mean, mean, asked.sheet));
    for (const std::string& line : moment_of(quantity, Moment::variance, variance, asked.sheet)) {
      if (line.starts_with(notation::cell_mark) || std::ranges::count(lines, line) == 0) lines.push_back(line);
    }
    const std::string_view formula = "variance + (mean - action)^2";
    const notation::Values values{{"variance", show(variance)},
                                  {"mean", show(mean)},
                                  {"action", show(asked.call.arguments.array("action").data)}};
    lines.push_back(math(notation::equation(
        {"risk", std::string(formula), notation::in_numbers(formula, values), show(asked.numbers())})));
  }
  asked.sheet.add_step("The risk of " + code(asked.call.arguments.find("action")->span.text()), lines);
}

Lines chances_of_values(const Hypotheses& table, const Quantity& quantity) {
  constexpr std::size_t most_values = 6;
  const Array& e = quantity.values;
  const bool is_a_column = table.unknowns.size() == 1 && table.unknowns[0].node.key() == e.data.key();
  const auto masses =
      e.data.size() == 1 && !is_a_column ? Belief(quantity.posterior, e).masses(most_values) : std::nullopt;
  Lines lines;
  for (std::size_t k = 0; masses && k < masses->values.data.size(); ++k) {
    const double value = masses->values.data.value(k), mass = masses->masses.data.value(k);
    const std::string text = fmt::format("{} == {}", quantity.text, written(value, e.element));
    const Quantity event(quantity.posterior.inference(), {equal(e.data, value)}, text, quantity.viewpoint);
    if (const std::optional<RowSum> found = mean_over(table, event, true, mass))
      lines.push_back(math(
          notation::equation({fmt::format("P({})", notation::symbol(text)), found->formula, notation::chance(mass)})));
  }
  return lines;
}

void describe(const Quantity& quantity, bool with_moments, Worksheet& sheet) {
  Lines lines;
  if (const std::optional<Hypotheses> table = table_for(quantity, sheet)) {
    lines = chances_of_values(*table, quantity);
  } else if (const std::optional<Marginal> marginal = marginal_of(quantity)) {
    lines = marginal->lines;
    const bool has_moments = with_moments && quantity.values.element != Element::text;
    if (has_moments) append(lines, moment_lines(*marginal, Moment::mean));
    if (has_moments && quantity.values.shape.empty()) append(lines, moment_lines(*marginal, Moment::sd));
  }
  sheet.add_step("The distribution of " + code(quantity.text), lines);
}

void posterior_step(const Asked& asked) { describe(asked.quantity(), false, asked.sheet); }

void prior_step(const Asked& asked) {
  Viewpoint viewpoint = viewpoint_of(asked.call);
  viewpoint.basis = Basis::prior;
  const Argument& e = *asked.call.arguments.find("e");
  describe({asked.call.inference, e.value.array(""), e.span.text(), viewpoint}, false, asked.sheet);
}

void bayes_factor_step(const Asked& asked) {
  const std::vector<double>& logs = asked.sheet.log_evidences;
  if (logs.size() < 2) return;
  const double first = logs[logs.size() - 2], second = logs.back();
  const auto name = [&](std::string_view parameter) {
    return asked.call.arguments[parameter].object<ModelFit>()->name;
  };
  const std::string ratio =
      fmt::format("p(data | {}) / p(data | {})", notation::symbol(name("a")), notation::symbol(name("b")));
  asked.sheet.add_step(
      "The Bayes factor",
      {math(notation::equation(
           {ratio, notation::in_numbers("a / b", {{"a", notation::from_log(first)}, {"b", notation::from_log(second)}}),
            notation::from_log(first - second)})),
       std::abs(first - second) < 1e-9 ? "The data are as probable under one as under the other."
                                       : fmt::format("The data favour {}.", code(name(first > second ? "a" : "b")))});
}

void log_evidence_step(const Asked& asked) {
  const double value = asked.numbers().value();
  asked.sheet.add_step("Its logarithm", {math(fmt::format("log({}) = {}", notation::from_log(value), show(value)))});
}

struct StepRow {
  Value (*answer)(const QuestionCall&);
  void (*write)(const Asked&);
  bool needs_posterior = true;
};

constexpr std::array step_rows{
    StepRow{questions::expectation, moment_step<Moment::mean>},
    StepRow{questions::variance, moment_step<Moment::variance>},
    StepRow{questions::standard_deviation, moment_step<Moment::sd>},
    StepRow{questions::probability, probability_step},
    StepRow{questions::interval, interval_step},
    StepRow{questions::hdi, shortest_interval_step},
    StepRow{questions::posterior, posterior_step},
    StepRow{questions::prior, prior_step},
    StepRow{questions::bayes, best_action_step},
    StepRow{questions::risk, risk_step},
    StepRow{questions::bayes_factor, bayes_factor_step, false},
    StepRow{questions::log_evidence, log_evidence_step, false},
};

}  // namespace

void note_distribution(Inference& inference, const Value& value, const Span& place) {
  if (value.known() || !value.boxed_array() || is_sampled(inference.provenance.method)) return;
  take_note(inference, [&](Worksheet& sheet) {
    describe({inference, *value.boxed_array(), place.text()}, true, sheet);
  });
}

}  // namespace solution

void note_question(const Question& question, const QuestionCall& call, const Span& place, const Value& answer) {
  using namespace solution;
  const Lines remarks = std::exchange(call.inference.planner->account->remarks, {});
  take_note(call.inference, [&](Worksheet& sheet) {
    const Array* boxed = answer.boxed_array();
    const bool is_number =
        answer.plain_number() || (boxed && boxed->shape.empty() && boxed->element == Element::number);
    if (is_number && place) sheet.numbers.emplace_back(place, show(answer.array("").data));
    std::ranges::transform(remarks, std::back_inserter(sheet.remarks), notation::plain);
    const auto row = std::ranges::find(step_rows, question.answer, &StepRow::answer);
    if (row != step_rows.end() && !(row->needs_posterior && is_sampled(call.inference.provenance.method)))
      row->write({call, answer, sheet});
  });
  call.inference.worksheet->add_step("The step to " + notation::code(place ? place.text() : question.name()), {});
}

void note_field(Inference& inference, const Value& owner, std::string_view field, const Span& place) {
  using namespace solution;
  constexpr std::array<std::string_view, 5> fields{"mean", "var", "sd", "mode", "median"};
  const auto* distribution = owner.object<Distribution>();
  const auto found = std::ranges::find(fields, field);
  if (!distribution || found == fields.end() || !distribution->dist.known() || !distribution->dist.is_normalised() ||
      !distribution->dist.has_density() || distribution->element == Element::text)
    return;
  take_note(inference, [&](Worksheet& sheet) {
    const Marginal marginal = stated(distribution->dist, "X", distribution->members);
    Lines lines = marginal.lines;
    append(lines, moment_lines(marginal, static_cast<Moment>(found - fields.begin())));
    sheet.add_step("From the distribution to " + notation::code(place.text()), lines);
  });
}

void note_risks(const QuestionCall& call, std::span<const Value> actions, std::span<const Array> costs,
                const Expr& risks) {
  using namespace solution;
  constexpr std::size_t most_actions = 12;
  if (risks.size() != actions.size() || actions.size() > most_actions) return;
  take_note(call.inference, [&](Worksheet& sheet) {
    const bool is_exact = !is_sampled(call.inference.provenance.method);
    Lines lines{"The risk of an action is its loss, averaged over the posterior. The best action has the least."};
    for (std::size_t k = 0; k < actions.size(); ++k) {
      const Scalar* single = actions[k].scalar();
      const std::string name = single ? written(single->value, single->element) : fmt::format("action {}", k + 1);
      std::optional<RowSum> found;
      if (is_exact && !costs[k].data.known()) {
        const Quantity cost(call.inference, costs[k], "loss", viewpoint_of(call));
        if (const std::optional<Hypotheses> table = table_for(cost, sheet))
          found = mean_over(*table, cost, false, risks.value(k));
      }
      const std::string risk = fmt::format("risk({})", notation::symbol(name));
      lines.push_back(
          math(is_exact ? notation::equation({risk, found ? found->formula : "", notation::chance(risks.value(k))})
                        : fmt::format("{} ≈ {:.3g}", risk, risks.value(k))));
    }
    sheet.add_step("The risk of each action", lines);
  });
}

}  // namespace bmod
