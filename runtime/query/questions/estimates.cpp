// Moments, probabilities, intervals, maxima and draws.
#include <algorithm>
#include <array>
#include <cmath>

#include "lang/base/limits.hpp"
#include "lang/graph/math.hpp"
#include "lang/values/list.hpp"
#include "lang/values/operators.hpp"
#include "runtime/query/belief/belief.hpp"
#include "runtime/query/belief/directions.hpp"
#include "runtime/query/by_chain.hpp"
#include "runtime/query/point_estimate.hpp"
#include "runtime/query/posterior/inherited.hpp"
#include "runtime/query/questions/questions.hpp"

namespace bmod::questions {
namespace {

Belief belief_of(const QuestionCall& call, bool may_be_text = false) {
  const Array e = quantity(call, "e", may_be_text);
  return {Posterior(call.inference, e.data, viewpoint_of(call)), e};
}

// For questions that take the quantity to lie on a line.
Belief linear_belief_of(const QuestionCall& call) {
  Belief belief = belief_of(call);
  doubt_cut_directions(belief.posterior, belief.quantity.data);
  return belief;
}

Expr checked_moment(const QuestionCall& call, Expr moment, std::string_view kind) {
  const bool exists = std::ranges::all_of(moment.values(), [](double x) { return std::isfinite(x) || is_missing(x); });
  if (!exists && call.inference.provenance.reliable) {
    warn(call.inference,
         {fmt::format("this {} does not exist as a finite number: the distribution's tails are too heavy", kind),
          "a median or an interval always exists"});
  }
  return moment;
}

Array variance_of(const QuestionCall& call) {
  const Belief belief = linear_belief_of(call);
  return shaped_like(belief.quantity,
                     checked_moment(call, belief.posterior.variance(belief.quantity.data), "variance"));
}

Value of_pairs(const QuestionCall& call, bool is_scaled) {
  const std::array sides{quantity(call, "a"), quantity(call, "b")};
  const Posterior fitted(call.inference, std::array{sides[0].data, sides[1].data}, viewpoint_of(call));
  return elementwise(sides, [&](std::vector<Expr> e) {
    const Expr moment = checked_moment(call, fitted.covariance(e[0], e[1]), "covariance");
    if (!is_scaled) return moment;
    // The variance of the product less its linear part is far smaller than the sum of three errors.
    const Expr scale_a = sqrt(fitted.variance(e[0])), scale_b = sqrt(fitted.variance(e[1])),
               r = moment / (scale_a * scale_b);
    if (const Expr scales = concat({scale_a, scale_b}); !less(Expr(scales->values), errors_of(scales)).is_all(0))
      cast_doubt(call.inference, {"one of the two varies by less than its error, so no correlation can be told"});
    if (const Expr exists(less(scale_a + scale_b, infinity)->values);
        !exists.is_all(1) && moment.range().high < infinity)
      return checked_moment(call, select(exists, r, select(equal(scale_a + scale_b, infinity), not_a_number, r)),
                            "correlation");
    if (!is_sampled(call.inference.provenance.method)) return r;
    const Expr a = (e[0] - Expr(fitted.mean(e[0])->values)) / Expr(scale_a->values),
               b = (e[1] - Expr(fitted.mean(e[1])->values)) / Expr(scale_b->values);
    const Expr first(r->values), correction = fitted.mean(a * b - first * (square(a) + square(b)) / 2);
    return Expr(min(max(first + Expr(correction->values), -1), 1)->values, errors_of(correction)->values);
  });
}

std::vector<Expr> integrated_unknowns(const Bound& arguments) {
  if (!arguments.has("integrate")) return {};
  const Value& value = arguments["integrate"];
  std::vector<Expr> roots;
  for (const Value& item : value.object<List>() ? value.object<List>()->items : std::vector{value})
    roots.push_back(item.array(arguments.what("integrate")).data);
  std::vector<Expr> unknowns = unknowns_in(roots);
  if (unknowns.empty())
    throw Error("`integrate` names unknowns, but this is known").at(arguments.find("integrate")->span);
  return unknowns;
}

// A record may hold values of unlike shapes, so it is answered a field at a time.
template <typename Ask>
Value by_field(const QuestionCall& call, Ask ask) {
  const Value& e = call.arguments["e"];
  if (!e.record() || e.is_array_like()) return ask(quantity(call, "e", true));
  Record answers = *e.record();
  for (Value& field : answers.values) field = ask(field.array(call.arguments.what("e")));
  return answers;
}

Value at_maximum(const QuestionCall& call, Maximise what) {
  const std::vector<Expr> integrated = integrated_unknowns(call.arguments);
  return by_field(call, [&](const Array& e) {
    return Value(shaped_like(e, point_estimate(call.inference, e.data, what, integrated), e.element));
  });
}

}  // namespace

Value expectation(const QuestionCall& call) {
  return by_field(call, [&](const Array& field) -> Value {
    const Array e = Value(field).numbers(call.arguments.what("e"));
    const Posterior fitted(call.inference, e.data, viewpoint_of(call));
    const Expr mean = checked_moment(call, fitted.mean(e.data), "mean");
    doubt_cut_directions(fitted, e.data);
    return shaped_like(e, mean);
  });
}

Value probability(const QuestionCall& call) {
  const Array event = truths(quantity(call, "event"), "the argument of `P`");
  const Expr chance = Posterior(call.inference, event.data, viewpoint_of(call)).mean(event.data);
  if (chance->logs && chance.range().high <= 1) return shaped_like(event, chance);
  return shaped_like(event, Expr(min(max(Expr(chance->values), 0), 1)->values, chance->errors));
}

Value variance(const QuestionCall& call) { return variance_of(call); }

Value standard_deviation(const QuestionCall& call) {
  const Array squared = variance_of(call);
  return shaped_like(squared, sqrt(squared.data));
}

Value covariance(const QuestionCall& call) { return of_pairs(call, false); }
Value correlation(const QuestionCall& call) { return of_pairs(call, true); }

Value posterior(const QuestionCall& call) { return belief_value(belief_of(call, true)); }

Value prior(const QuestionCall& call) {
  const Array e = quantity(call, "e", true);
  Viewpoint viewpoint = viewpoint_of(call);
  viewpoint.basis = Basis::prior;
  const Model& model = call.inference.model;
  const Unknown* unknown = model.position_of(e.data) ? &model.unknowns()[*model.position_of(e.data)] : nullptr;
  if (unknown && unknown->prior.is(FamilyId::flat)) return distribution_like(unknown->prior, e, call.inference);
  return belief_value({Posterior(call.inference, e.data, viewpoint), e});
}

Value interval(const QuestionCall& call) {
  const Expr level = level_of(call);
  const Belief belief = linear_belief_of(call);
  return shaped_like(belief.quantity, at_inexact(call.inference, level, [&](const Expr& at) {
                       return belief.posterior.quantiles(belief.quantity.data, central_levels(at));
                     }));
}

Value hdi(const QuestionCall& call) {
  const Expr level = level_of(call);
  const Belief belief = linear_belief_of(call);
  return shaped_like(belief.quantity, at_inexact(call.inference, level, [&](const Expr& at) {
                       return belief.shortest_interval(std::min(at.value(), 1.0));
                     }));
}

Value map(const QuestionCall& call) { return at_maximum(call, Maximise::posterior); }
Value mle(const QuestionCall& call) { return at_maximum(call, Maximise::likelihood); }

// A record of single unknowns gives a table, ready to be written to a file.
Value draws(const QuestionCall& call) {
  const Belief belief = belief_of(call, true);
  const std::size_t width = belief.quantity.data.size();
  const std::optional<std::size_t> count =
      call.arguments.has("n") ? std::optional(call.arguments.count("n")) : std::nullopt;
  limits::check_array_size(static_cast<double>(count.value_or(0)) * static_cast<double>(width));
  check_processes(call.inference, {&belief.quantity.data, 1}, {}, false);
  Draws found = belief.posterior.draws(belief.quantity.data, count, Resampling::whole_run);
  call.inference.provenance.depends_on_seed = true;
  if (found.chains > 0)
    found.values = ChainLayout(found, call.inference.settings).columns(found.values, width, 0, width);
  Shape shape = belief.quantity.shape;
  shape.insert(shape.begin(), Axis(found.count));
  const Array rows{Expr(std::move(found.values)), shape, belief.quantity.element};
  const Record* fields = call.arguments["e"].record();
  if (!fields || shape.size() != 2) return rows;
  const Expr columns = transpose(rows.data, found.count, width);
  Record table;
  for (std::size_t k = 0; k < width; ++k)
    table.add(fields->names[k], Array{slice(columns, k * found.count, found.count), {shape[0]}, rows.element});
  return table;
}

}  // namespace bmod::questions
