// Power-scaling sensitivity (Kallioinen, Paananen, Bürkner and Vehtari, 2023).
#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/pareto.hpp"
#include "runtime/plan/events.hpp"
#include "runtime/query/questions/named_rows.hpp"
#include "runtime/query/questions/questions.hpp"

namespace bmod::questions {
namespace {

struct Draw {
  double value, log_weight, log_density;
};

// The cumulative Jensen-Shannon distance between the draws as they are and with the density raised to a power.
double distance(std::span<const Draw> sorted, double power) {
  // The distance shrinks as the range grows, so that is cut to what a usual run would span.
  constexpr double least_tail = 0.99 / default_draws;
  std::vector<double> plain, scaled;
  for (const Draw& draw : sorted) {
    plain.push_back(draw.log_weight);
    scaled.push_back(draw.log_weight + (power - 1) * draw.log_density);
  }
  plain = normalised_weights(plain);
  scaled = normalised_weights(scaled);
  double p = 0, q = 0, divergence = 0, bound = 0;
  for (std::size_t k = 0; k + 1 < sorted.size(); ++k) {
    p += plain[k];
    q += scaled[k];
    if (std::min(p, 1 - p) < least_tail) continue;
    const double gap = std::abs(sorted[k + 1].value - sorted[k].value);
    if (p > 0 && q > 0) divergence += gap * (p * std::log2(2 * p / (p + q)) + q * std::log2(2 * q / (p + q)));
    bound += gap * (p + q);
  }
  return bound > 0 ? std::sqrt(std::max(divergence, 0.0) / bound) : 0;
}

double sensitivity_of(std::vector<Draw> draws) {
  std::ranges::sort(draws, {}, &Draw::value);
  const std::vector<Draw> reversed(draws.rbegin(), draws.rend());
  double total = 0;
  for (const double power : {0.99, 1.01})
    total += std::max(distance(draws, power), distance(reversed, power)) / std::abs(std::log2(power));
  return total / 2;
}

// The error comes from the spread over batches of the draws.
Expr estimated(const Points& points, std::size_t value_column, std::size_t density_column) {
  constexpr std::size_t batches = 8;
  const std::size_t width = points.width();
  std::vector<Draw> draws;
  for (std::size_t row = 0; row < points.count; ++row) {
    const double* point = &points.values[row * width];
    const double weight = points.weights.empty() ? 1 : points.weights[row];
    if (!(weight > 0)) continue;
    if (!std::isfinite(point[value_column])) return not_a_number;
    draws.push_back({point[value_column], std::log(weight), point[density_column]});
  }
  std::vector<double> estimates;
  const auto size = std::ssize(draws) / static_cast<std::ptrdiff_t>(batches);
  for (auto first = draws.begin(); estimates.size() < batches; first += size)
    estimates.push_back(sensitivity_of({first, first + size}));
  return Expr(std::vector{sensitivity_of(draws)}, {sample_mean({estimates}).error});
}

// Events that give values or bounds count as the data that they are.
Expr log_likelihood_of(Inference& inference, const Part& part) {
  const Part plain = absorb_bounds(absorb_all_values(part).rest);
  const Expr found = plain.log_likelihood();
  const bool is_in_own_terms = inference.model.placeholders_in({&found, 1}).empty();
  const Part& used = is_in_own_terms ? plain : part;
  for (const Unknown& unknown : used.unknowns) {
    if (!is_seen_through_events(used, unknown)) continue;
    cast_doubt(inference, {fmt::format("`{}` is seen only through an event, whose chance is not scaled", unknown.name),
                           "observe the data themselves, as in `observe y ~ Censored(...)`", unknown.span});
  }
  return is_in_own_terms ? found : part.log_likelihood();
}

}  // namespace

// In a hierarchy only the priors at the top are scaled: the layers below are the model's structure.
Value sensitivity(const QuestionCall& call) {
  const std::vector<const Argument*> asked = expressions_asked(call.arguments);
  const NamedRows rows = named_rows(call, asked);
  const bool keeps_shape = asked.size() == 1 && asked[0]->value.is_array_like();
  const Array e = keeps_shape ? quantity(call, "e") : Array{concat(rows.groups), {Axis(rows.names.size())}};
  Expr log_prior = 0.0, log_likelihood = 0.0;
  for (Part part : select(call.inference.model, {&e.data, 1}, Knowledge::posterior, true).parts) {
    log_likelihood = log_likelihood + log_likelihood_of(call.inference, part);
    std::erase_if(part.unknowns, [](const Unknown& unknown) {
      return !unknown.prior.known() || unknown.role != Unknown::Role::declared;
    });
    log_prior = log_prior + part.log_prior();
  }
  const Expr all = concat({log_prior, log_likelihood, e.data});
  const Posterior fitted(call.inference, all);
  const Points points = fitted.sample(all);
  Record answer;
  if (e.shape.size() == 1 && rows.names.size() == e.data.size())
    answer.add("name", shaped_like(e, Value::texts(rows.names).array("").data, Element::text));
  for (const std::size_t scaled : {0, 1}) {
    std::vector<Expr> cells;
    for (std::size_t i = 0; i < e.data.size(); ++i)
      cells.push_back(points.count > 0 ? estimated(points, 2 + i, scaled) : Expr(0.0));
    if (std::ranges::any_of(cells, [](const Expr& cell) { return std::isnan(cell.value()); }))
      cast_doubt(call.inference, not_finite_at_some_draws());
    answer.add(scaled == 0 ? "prior" : "likelihood", shaped_like(e, concat(std::move(cells))));
  }
  return answer;
}

}  // namespace bmod::questions
