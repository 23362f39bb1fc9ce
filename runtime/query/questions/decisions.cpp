// Losses, the risk of an action, and the action of least risk.
#include <algorithm>
#include <array>
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/values/index_set.hpp"
#include "lang/values/list.hpp"
#include "runtime/plan/planner.hpp"
#include "runtime/query/belief/belief.hpp"
#include "runtime/query/belief/directions.hpp"
#include "runtime/query/belief/point_masses.hpp"
#include "runtime/query/posterior/inherited.hpp"
#include "runtime/query/questions/questions.hpp"
#include "runtime/query/questions/risks.hpp"
#include "runtime/query/solution/worksheet.hpp"

namespace bmod::questions {
namespace {

// A loss that goes by element, and whose best action has a formula.
class NamedLoss : public Function {
 public:
  using Cost = std::function<Expr(const Expr& truth, const Expr& action)>;
  using Best = std::function<Expr(const Belief&)>;
  NamedLoss(std::string best_in_words, Cost cost, Best best)
      : best_in_words(std::move(best_in_words)), cost(std::move(cost)), best(std::move(best)) {}

  Value call(const Arguments& arguments) const override {
    const Bound bound = arguments.bind("loss(truth, action)");
    const bool takes_text = best_in_words == "mode";
    const std::array sides{takes_text ? bound.array("truth") : bound.numbers("truth"),
                           takes_text ? bound.array("action") : bound.numbers("action")};
    return elementwise(sides, [&](std::vector<Expr> e) { return cost(e[0], e[1]); });
  }

  std::string best_in_words;
  Cost cost;
  Best best;
};

// A loss's own parameter may be an earlier answer.
NamedLoss::Best with_parameter(const Expr& parameter, const std::function<Expr(const Belief&, double)>& best) {
  return [=](const Belief& belief) {
    return at_inexact(belief.posterior.inference(), parameter,
                      [&](const Expr& at) { return best(belief, at.value()); });
  };
}

Value quantile_loss(std::string words, const Expr& level, double weight) {
  return std::make_shared<NamedLoss>(
      std::move(words),
      [=](const Expr& truth, const Expr& action) {
        return weight * ((truth - action) * level + max(action - truth, 0));
      },
      with_parameter(level, [](const Belief& belief, double q) {
        return belief.posterior.quantiles(belief.quantity.data, std::array{std::clamp(q, 0.0, 1.0)});
      }));
}

Value loss_of(const Bound& arguments) {
  if (arguments.has("loss") && arguments["loss"].object<Function>()) return arguments["loss"];
  const std::string name = arguments.string("loss", "squared");
  if (name == "absolute") return quantile_loss("median", 0.5, 2);
  if (name == "zero_one") return std::make_shared<NamedLoss>("mode", not_equal, likeliest_value);
  if (name == "squared") {
    return std::make_shared<NamedLoss>(
        "mean", [](const Expr& truth, const Expr& action) { return square(truth - action); },
        [](const Belief& belief) { return belief.posterior.mean(belief.quantity.data); });
  }
  throw Error("there is no loss \"{}\"", name)
      .hint(R"(write "squared", "absolute", "zero_one", pinball(q), linex(a), or a function (truth, action) => cost)")
      .at(arguments.find("loss")->span);
}

Risks risks_under(const Value& loss, const QuestionCall& call) {
  quantity(call, "e", true);
  return {call, loss, loss.object<NamedLoss>() != nullptr};
}

Value best_of_listed(const QuestionCall& call, const Risks& risks) {
  const IndexSet actions(call.arguments["over"]);
  if (actions.size() == 0 || !call.arguments["over"].known()) throw Error("`over` must list one or more known actions");
  std::vector<Array> costs;
  for (std::size_t k = 0; k < actions.size(); ++k) costs.push_back(risks.cost(actions[k]));
  const Array all = stack(costs, Axis(costs.size()));
  const Expr means = risks.mean(all.data, Purpose::search);
  if (call.inference.worksheet) {
    std::vector<Value> listed_actions;
    for (std::size_t k = 0; k < actions.size(); ++k) listed_actions.push_back(actions[k]);
    note_risks(call, listed_actions, costs, means);
  }
  const std::size_t width = costs[0].data.size();
  std::vector<Value> chosen_actions;
  for (std::size_t i = 0; i < width; ++i) {
    Index order = consecutive(actions.size());
    const auto risk_of = [&](std::size_t k) {
      return std::isnan(means.value(k * width + i)) ? infinity : means.value(k * width + i);
    };
    std::ranges::stable_sort(order, {}, risk_of);
    chosen_actions.push_back(actions[order[0]]);
    if (!std::isfinite(risk_of(order[0]))) cast_doubt(call.inference, {"no action has a finite risk"});
    if (order.size() == 1 || !std::isfinite(risk_of(order[1]))) continue;
    const Expr lead = risks.mean(element(costs[order[1]].data, i) - element(costs[order[0]].data, i), Purpose::answer);
    if (is_sampled(call.inference.provenance.method) && lead.value() < errors_of(lead).value()) {
      warn(call.inference, {fmt::format("the draws cannot tell the best action from the next best, {}: their risks "
                                        "differ by less than the error",
                                        actions[order[1]].describe()),
                            "either will do about as well; `set tolerance` asks for more draws"});
    }
  }
  if (costs[0].shape.empty()) return chosen_actions[0];
  const Array flat = collected(std::move(chosen_actions), Axis(width)).array("the actions");
  return Array{flat.data, costs[0].shape, flat.element};
}

}  // namespace

Value bayes(const QuestionCall& call) {
  const Value given = loss_of(call.arguments);
  const Risks risks = risks_under(given, call);
  if (call.arguments.has("over")) return best_of_listed(call, risks);
  const NamedLoss* loss = given.object<NamedLoss>();
  call.inference.planner->remark(
      loss ? fmt::format("Under this loss the best action is the posterior {}.", loss->best_in_words)
           : "The best action is found by a search over the posterior risk.");
  if (!loss) return search_for_best_action(call, risks);
  const Array e = quantity(call, "e", loss->best_in_words == "mode");
  const Posterior posterior = risks.posterior_of(e.data);
  const Expr best = loss->best({posterior, e});
  if (loss->best_in_words != "mode") doubt_cut_directions(posterior, e.data);
  if (!less(abs(best), infinity).is_all(1))
    cast_doubt(call.inference, {"no action has a finite risk: the distribution's tails are too heavy for this loss"});
  return shaped_like(e, best, loss->best_in_words == "mode" ? e.element : Element::number);
}

Value risk(const QuestionCall& call) {
  const Risks risks = risks_under(loss_of(call.arguments), call);
  const Array costs = risks.cost(call.arguments["action"]);
  return shaped_like(costs, risks.mean(costs.data, Purpose::answer));
}

Value pinball(const QuestionCall& call) {
  const double level = probability_level(call.arguments["q"], call.arguments.what("q"));
  return quantile_loss(fmt::format("{:g}-quantile", level), call.arguments.numbers("q").data, 1);
}

Value linex(const QuestionCall& call) {
  const double a = call.arguments.number("a");
  if (a == 0 || !std::isfinite(a)) throw Error("`a` of `linex` must be finite, and not 0");
  const Expr slope = call.arguments.numbers("a").data;
  const auto cost = [slope](const Expr& truth, const Expr& action) {
    return exp(slope * (action - truth)) - slope * (action - truth) - 1;
  };
  // About the median, so that the exponential cannot overflow.
  const auto best = [](const Belief& belief, double rate) {
    const Expr& e = belief.quantity.data;
    const Expr centre(belief.posterior.quantiles(e, std::array{0.5}, Purpose::search)->values);
    return centre - log(belief.posterior.mean(exp(rate * (centre - e)))) / rate;
  };
  return std::make_shared<NamedLoss>(fmt::format("value of -log E(exp({:g} e)) / {:g}", -a, a), cost,
                                     with_parameter(slope, best));
}

}  // namespace bmod::questions
