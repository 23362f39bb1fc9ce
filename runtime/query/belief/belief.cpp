#include "runtime/query/belief/belief.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "lang/base/unfitted.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/fractions.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/overflow.hpp"
#include "runtime/query/belief/directions.hpp"
#include "runtime/query/belief/point_masses.hpp"
#include "runtime/query/belief/possible_values.hpp"
#include "runtime/query/posterior/inherited.hpp"
#include "runtime/query/questions/asking.hpp"

namespace bmod {
namespace {

// A closed form answers first, and the belief answers what that cannot, such as a quantile of a vector.
class ClosedBelief : public Distribution {
 public:
  ClosedBelief(const Distribution& closed, Belief belief) : Distribution(closed), belief(std::move(belief)) {}

  std::optional<Value> field(std::string_view name) const override {
    const bool goes_by_element =
        !event.empty() && (name == "cdf" || name == "sf" || name == "quantile" || name == "median");
    return goes_by_element ? belief.field(name) : Distribution::field(name);
  }

  Belief belief;
};

bool is_simulated(const Model& model, const Expr& e) {
  return std::ranges::any_of(model.positions_in({&e, 1}),
                             [&](std::size_t u) { return !model.unknowns()[u].prior.has_density(); });
}

// Looking at draws to choose what to ask does not make the answer a sampled one.
std::map<double, std::size_t> values_drawn(const Posterior& posterior, const Expr& e) {
  const Provenance before = posterior.inference().provenance;
  const Points points = posterior.sample(e);
  posterior.inference().provenance = before;
  std::map<double, std::size_t> seen;  // how often each
  for (const double x : points.values) {
    if (!std::isnan(x)) ++seen[x];
  }
  return seen;
}

// Each call of it is a question.
template <typename Answer>
Value asking_function(const Belief& belief, Answer answer) {
  return Value::function([&inference = belief.posterior.inference(), answer](const Arguments& arguments) {
    return in_time(inference, [&] { return answer(arguments); });
  });
}

Value function_of_points(const Belief& belief, std::string signature,
                         std::function<Expr(const Belief&, const Expr&)> formula) {
  return asking_function(
      belief,
      [belief, signature = std::move(signature), formula = std::move(formula)](const Arguments& arguments) -> Value {
        const Bound bound = arguments.bind(signature);
        const Array x = bound.array("x");
        if (!x.data.known()) {
          give_up_if_unfitted();
          throw Error("{} must be known, since this distribution has no closed form", bound.what("x"));
        }
        const Shape shape = broadcast_shapes(belief.quantity.shape, x.shape);
        const Array& e = belief.quantity;
        return Array{formula({belief.posterior, {stretch(e.data, e.shape, shape), shape, e.element}},
                             stretch(x.data, x.shape, shape)),
                     shape};
      });
}

// No search or draw reaches the levels 0 and 1. Without a closed form they get the bounds of the quantity's range,
// which are doubted unless the distribution is seen to go that far.
Expr quantiles_to_the_ends(const Belief& belief, const Expr& levels) {
  constexpr double inside = 1e-9, near = 1e-6;
  const Posterior& posterior = belief.posterior;
  const Expr& e = belief.quantity.data;
  const Expr is_end = either(equal(levels, 0), equal(levels, 1));
  if (sum(is_end).is_all(0) || e.size() == 0 || posterior.is_stand_in() || posterior.marginals(e))
    return posterior.quantiles(e, levels.values());
  const Expr inner = select(is_end, min(max(levels, inside), 1 - inside), levels);
  const Expr found = posterior.quantiles(e, inner.values());
  std::vector<double> values = found->values, errors = errors_of(found)->values;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double level = levels.value(i % levels.size());
    if (level != 0 && level != 1) continue;
    const double bound = level == 0 ? e.range().low : e.range().high;
    const double gap = std::abs(std::exchange(values[i], bound) - bound);
    errors[i] = gap <= near ? gap : 0;
    if (gap <= near) continue;
    cast_doubt(posterior.inference(),
               {"this distribution has no closed form, so its quantiles at 0 and 1 are only bounds",
                "ask for levels such as 0.001 and 0.999"});
  }
  return Expr(std::move(values), std::move(errors));
}

Value quantile_function(const Belief& belief) {
  return asking_function(belief, [belief](const Arguments& arguments) -> Value {
    const Bound bound = arguments.bind("quantile(q)");
    const Array q = bound.numbers("q");
    if (!q.data.known() || !both(less_equal(0, q.data), less_equal(q.data, 1)).is_all(1))
      throw Error("{} must be known, and lie between 0 and 1", bound.what("q"));
    Shape shape = belief.quantity.shape;
    shape.insert(shape.end(), q.shape.begin(), q.shape.end());
    return Array{at_inexact(belief.posterior.inference(), q.data,
                            [&](const Expr& at) { return quantiles_to_the_ends(belief, at); }),
                 shape};
  });
}

Value sample_function(const Belief& belief) {
  return asking_function(belief, [belief](const Arguments& arguments) -> Value {
    const Bound bound = arguments.bind("sample(n=)");
    const std::size_t count = bound.count("n", 1), width = belief.quantity.data.size();
    const Draws pool = belief.posterior.draws(belief.quantity.data, std::max(count, default_draws));
    Index rows = consecutive(pool.count);
    for (std::size_t k = 0; k < count; ++k)
      std::swap(rows[k], rows[k + belief.posterior.inference().rng->below(rows.size() - k)]);
    Shape shape = belief.quantity.shape;
    if (bound.has("n")) shape.insert(shape.begin(), Axis(count));
    return Array{take_rows(Expr(pool.values), std::span(rows).first(count), width), shape, belief.quantity.element};
  });
}

}  // namespace

std::vector<std::string> Belief::field_names() const {
  return {"mean", "sd", "var", "median", "mode", "pdf", "logpdf", "cdf", "sf", "quantile", "sample"};
}

std::optional<Value> Belief::field(std::string_view name) const {
  std::optional<Value> found = in_time(posterior.inference(), [&] { return found_field(name); });
  if (!found) give_up_if_unfitted();
  return found;
}

std::optional<Value> Belief::found_field(std::string_view name) const {
  const Expr& e = quantity.data;
  if (name == "mode") return shaped_like(quantity, likeliest_value(*this), quantity.element);
  if (name == "sample") return sample_function(*this);
  if (name == "pdf")
    return function_of_points(*this, "pdf(x)", [](const Belief& b, const Expr& x) { return b.density(x); });
  if (name == "logpdf")
    return function_of_points(*this, "logpdf(x)", [](const Belief& b, const Expr& x) { return log(b.density(x)); });
  if (quantity.element == Element::text) return std::nullopt;
  if (name == "mean" || name == "var" || name == "sd" || name == "median") doubt_cut_directions(posterior, e);
  if (name == "mean") return shaped_like(quantity, posterior.mean(e));
  if (name == "var") return shaped_like(quantity, posterior.variance(e));
  if (name == "sd") return shaped_like(quantity, sqrt(posterior.variance(e)));
  if (name == "median") return shaped_like(quantity, posterior.quantiles(e, std::array{0.5}));
  if (name == "quantile") return quantile_function(*this);
  if (name == "cdf")
    return function_of_points(*this, "cdf(x)", [](const Belief& b, const Expr& x) { return b.cdf(x); });
  if (name == "sf")
    return function_of_points(
        *this, "sf(x)", [](const Belief& b, const Expr& x) { return b.posterior.mean(less(x, b.quantity.data)); });
  return std::nullopt;
}

Belief Belief::element(std::size_t i) const {
  return {posterior, {narrow(quantity.data, {static_cast<std::uint32_t>(i)}), {}, quantity.element}};
}

bool Belief::is_discrete() const {
  const Model& model = posterior.inference().model;
  const Expr& e = quantity.data;
  const auto is_discrete_unknown = [&](std::size_t u) { return has_discrete_prior(model.unknowns()[u]); };
  if (quantity.element != Element::number ||
      std::ranges::all_of(model.positions_in(unknowns_beside_wholes(e)), is_discrete_unknown))
    return true;
  if (!is_simulated(model, e)) return false;
  const auto seen = values_drawn(posterior, e);
  const auto lone_values = std::ranges::count_if(seen, [](const auto& value) { return value.second == 1; });
  return 3 * lone_values < std::ssize(seen) ||
         std::ranges::all_of(seen, [](const auto& value) { return value.first == std::floor(value.first); });
}

bool Belief::is_sampled() const {
  return posterior.needs_draws(less_equal(element(0).quantity.data, Expr::unknown(key_of("the bounds of a cdf"), 1)));
}

double Belief::spread() const {
  const Expr quartiles = posterior.quantiles(quantity.data, std::array{0.25, 0.75}, Purpose::search);
  const double width = (quartiles.value(1) - quartiles.value(0)) / 1.35;
  return width > 0 ? width : std::max(1e-3 * std::abs(quartiles.value(0)), 1e-3);
}

// Sums and products of fractions are compared exactly, and need none.
Expr Belief::slack_at(const Expr& x) const {
  const Expr& e = quantity.data;
  if (e.known() || shown_denominator(e) != 0 || !is_discrete()) return {};
  const double of_terms = std::min(-e.range().low, e.range().high);
  return tie_slack(max(abs(x), of_terms > 0 && of_terms < infinity ? of_terms : 0));
}

Expr Belief::is_at(const Expr& values, const Expr& x) const {
  const Expr slack = slack_at(x);
  return slack ? both(less_equal(x - slack, values), less_equal(values, x + slack))
               : map_without_overflow(Op::equal, {values, x});
}

Expr Belief::cdf(const Expr& x, Purpose purpose) const {
  const Expr slack = slack_at(x);
  return posterior.mean(
      slack ? less_equal(quantity.data, x + slack) : map_without_overflow(Op::less_equal, {quantity.data, x}), purpose);
}

std::optional<Summary::Masses> Belief::masses(std::size_t most_values, bool may_omit_rare) const {
  const Model& model = posterior.inference().model;
  const Expr& e = quantity.data;
  std::optional<std::vector<double>> values = possible_values(model, e, most_values);
  if (!values && (quantity.element != Element::number || is_simulated(model, e) || may_omit_rare)) {
    values.emplace();
    for (const auto& [value, count] : values_drawn(posterior, e)) values->push_back(value);
    if (values->size() > most_values) return std::nullopt;
  }
  if (!values || values->empty()) return std::nullopt;
  snap_to_fractions(e, *values);
  if (quantity.element != Element::text) std::ranges::sort(*values);
  const Expr all(std::move(*values)), slack = slack_at(all);
  const auto are_tied = [&](std::uint32_t a, std::uint32_t b) {
    return all.value(a) == all.value(b) || (slack && all.value(b) - all.value(a) <= slack.value(a));
  };
  Index kept = consecutive(all.size());
  kept.erase(std::unique(kept.begin(), kept.end(), are_tied), kept.end());
  const std::size_t count = kept.size();
  const Array listed_values{gather(all, std::move(kept)), {Axis(count)}, quantity.element};
  // A value that no draw meets is no fault of the table.
  const Expr chances =
      posterior.mean(is_at(repeat_each(e, count), tile(listed_values.data, e.size())), Purpose::search);
  Shape shape = quantity.shape;
  shape.emplace_back(count);
  return Summary::Masses{listed_values, {chances, std::move(shape)}};
}

std::shared_ptr<Distribution> distribution_like(const Dist& dist, const Array& like, const Inference& inference) {
  Shape members = like.shape, event;
  while (size_of(event) < dist.width && !members.empty()) {
    event.insert(event.begin(), members.back());
    members.pop_back();
  }
  return std::make_shared<Distribution>(dist, std::move(members), std::move(event), like.element, inference.rng);
}

Value belief_value(Belief belief) {
  const Inference& inference = belief.posterior.inference();
  const Array like = belief.quantity;
  std::optional<Dist> closed = belief.posterior.joint(like.data);
  if (!closed) return std::make_shared<Belief>(std::move(belief));
  return std::make_shared<ClosedBelief>(*distribution_like(*closed, like, inference), std::move(belief));
}

std::optional<Belief> belief_about(Inference& inference, const Value& value, const Viewpoint& viewpoint) {
  if (const auto* belief = value.object<Belief>()) return *belief;
  if (const auto* closed = value.object<ClosedBelief>()) return closed->belief;
  const auto* distribution = value.object<Distribution>();
  if (!distribution && (!value.is_array_like() || value.known())) return std::nullopt;
  const Array array = (distribution ? unknown_draw(inference, *distribution) : value).array("");
  return Belief(Posterior(inference, array.data, viewpoint), array);
}

Value unknown_draw(Inference& inference, const Distribution& distribution) {
  const Dist& dist = distribution.dist;
  const Expr node = Expr::unknown(combine(key_of("a draw"), dist.key()), dist.size(), dist.support().range());
  if (!inference.model.position_of(node)) {
    inference.model.add(Unknown{node,
                                dist,
                                std::string(dist.name()),
                                distribution.shape(),
                                distribution.element,
                                {},
                                script_scope,
                                Unknown::Role::future});
  }
  return distribution.as_drawn({node, distribution.shape(), distribution.element});
}

}  // namespace bmod
