// From a closed form to its moments, its mode and its quantiles.
#include <algorithm>
#include <array>
#include <cmath>

#include "lang/graph/affine.hpp"
#include "lang/graph/math.hpp"
#include "runtime/query/solution/steps.hpp"
#include "stdlib/distributions/textbook.hpp"

namespace bmod::solution {
namespace {

constexpr std::array<std::string_view, 5> moment_names{"mean", "variance", "sd", "mode", "median"};

std::string name_of_moment(Moment moment) { return std::string(moment_names.at(static_cast<std::size_t>(moment))); }

Expr value_of(const Dist& dist, Moment moment) {
  if (moment == Moment::mean) return dist.mean();
  if (moment == Moment::mode) return dist.mode();
  if (moment == Moment::median) return dist.quantile(0.5);
  const Expr variance = dist.variance();
  return variance && moment == Moment::sd ? sqrt(variance) : variance;
}

// Only there does the formula for a mode hold.
bool is_inner_peak(const Dist& dist, const Expr& mode) {
  const Support support = dist.support();
  const auto height = [&](const Expr& x) { return dist.log_density(broadcast(x, dist.count)); };
  return both(both(less(support.lower, mode), less(mode, support.upper)),
              less(height(dist.quantile(0.01)), height(mode)))
      .is_all(1);
}

std::string formula_of(const Dist& dist, Moment moment, const Expr& value) {
  const Textbook textbook = textbook_of(dist);
  if (moment == Moment::median || !less(abs(value), infinity).is_all(1)) return "";
  if (moment == Moment::mode)
    return textbook.mode.empty() || !is_inner_peak(dist, value) ? "" : std::string(textbook.mode);
  if (moment == Moment::mean || textbook.variance.empty())
    return std::string(moment == Moment::mean ? textbook.mean : "");
  return moment == Moment::sd ? fmt::format("sqrt({})", textbook.variance) : std::string(textbook.variance);
}

Lines by_element(const Marginal& marginal, const conjugate::Columns& results) {
  conjugate::Columns columns;
  for (const std::string& name : marginal.dist.parameter_names()) {
    const Expr value = marginal.dist.parameter(name);
    const bool is_result = std::ranges::count(results, name, &conjugate::Columns::value_type::first) > 0;
    if (value && !is_result && (value.size() == 1 || value.size() == marginal.dist.count))
      columns.emplace_back(name, value);
  }
  columns.insert(columns.end(), results.begin(), results.end());
  return conjugate::element_table(marginal.name, marginal.shape, columns);
}

// The mean of a mixture, or of a list of values, is a weighted sum.
std::string weighted_mean(const Dist& dist) {
  const bool is_mixture = dist.is(FamilyId::mixture);
  if (!is_mixture && !dist.is(FamilyId::choice) && !dist.is(FamilyId::categorical)) return "";
  const Expr weights = dist.parameter("p");
  Lines terms;
  for (std::size_t k = 0; k < weights.size(); ++k) {
    const Expr value = is_mixture ? dist.parts[k].mean() : element(dist.parameter("values"), k);
    if (!value) return "";
    terms.push_back(notation::in_numbers("a b", {{"a", show(value)}, {"b", notation::chance(weights.value(k))}}));
  }
  return notation::sum_of_terms(terms);
}

}  // namespace

Lines moment_lines(const Marginal& marginal, Moment moment) {
  const Dist& dist = marginal.dist;
  const Expr value = dist.width == 1 ? value_of(dist, moment) : Expr();
  if (!value || !value.known()) return {};
  const std::string name = name_of_moment(moment), formula = formula_of(dist, moment, value);
  Lines lines;
  if (moment == Moment::median) lines.emplace_back("Half of the probability lies below the median.");
  if (moment == Moment::mode && formula.empty()) {
    const Support support = dist.support();
    lines.emplace_back(support.is_discrete() ? "The mode is the most probable value."
                       : either(equal(value, support.lower), equal(value, support.upper)).is_all(1)
                           ? "The density is highest at an end of its range."
                           : "The mode is where the density is highest.");
  }
  if (size_of(marginal.shape) != 1) {
    if (!formula.empty()) lines.push_back(math(notation::equation({name, formula})));
    append(lines, by_element(marginal, {{name, value}}));
  } else if (!std::isfinite(value.value())) {
    lines.push_back(fmt::format("Its tails are too heavy for a finite {}.", name));
  } else {
    const std::string numbers = !formula.empty() ? notation::in_numbers(formula, conjugate::parameter_values(dist))
                                : moment == Moment::mean ? weighted_mean(dist)
                                                         : "";
    lines.push_back(math(notation::equation({name, formula, numbers, show(value)})));
  }
  return lines;
}

Lines linear_lines(const Quantity& quantity, Moment moment, double answer) {
  constexpr std::size_t most_terms = 6;
  Inference& inference = quantity.posterior.inference();
  const std::vector<Expr> nodes = unknowns_in(quantity.values.data);
  const std::optional<Affine> line = AffineReader(nodes).read(quantity.values.data);
  if (!line || line->columns.empty() || line->columns.size() > most_terms || moment > Moment::sd) return {};
  const bool is_mean = moment == Moment::mean;
  Lines lines, terms;
  double total = is_mean ? line->offset.value() : 0;
  if (total != 0) terms.push_back(show(total));
  for (std::size_t k = 0; k < line->columns.size(); ++k) {
    std::size_t owner = 0, position = line->columns[k];
    while (position >= nodes[owner].size()) position -= nodes[owner++].size();
    const Unknown& unknown = inference.model.unknowns()[inference.model.position_of(nodes[owner]).value()];
    const auto marginal =
        marginal_of({inference, {element(unknown.node, position)}, unknown.element_name(position), quantity.viewpoint});
    const Expr value = marginal ? value_of(marginal->dist, is_mean ? Moment::mean : Moment::variance) : Expr();
    if (!value) return {};
    append(lines, marginal->lines);
    append(lines, moment_lines(*marginal, is_mean ? Moment::mean : Moment::variance));
    const double slope = line->coefficients.value(k), weight = is_mean ? slope : slope * slope;
    total += weight * value.value();
    const std::string term = notation::in_numbers(std::abs(slope) == 1 ? "(v)"
                                                  : is_mean            ? "a v"
                                                                       : "a^2 v",
                                                  {{"a", show(std::abs(slope))}, {"v", show(value)}});
    const bool is_bare = std::abs(slope) == 1 && value.value() >= 0;
    terms.push_back((weight < 0 ? "-" : "") + (is_bare ? show(value) : term));
  }
  if (moment == Moment::sd) total = std::sqrt(total);
  if (!(std::abs(total - answer) <= 1e-9 * std::abs(answer) + 1e-14)) return {};  // the terms covary
  const std::string added = notation::sum_of_terms(terms);
  lines.push_back(fmt::format(
      "{}: {}.",
      is_mean ? "The mean of a sum is the sum of the means"
              : "Multipliers are squared, and the variances of uncorrelated terms add",
      math(notation::equation(
          {name_of_moment(moment), moment == Moment::sd ? fmt::format("sqrt({})", added) : added, show(answer)}))));
  return lines;
}

Lines interval_lines(const Marginal& marginal, double level, const Expr& ends) {
  const double tail = (1 - level) / 2;
  const Dist& dist = marginal.dist;
  Lines lines{fmt::format("Each tail holds {}, so the ends are the quantiles at {} and {}.",
                          math(fmt::format("(1 - {}) / 2 = {}", show(level), show(tail))), math(show(tail)),
                          math(show(1 - tail)))};
  if (const std::size_t count = size_of(marginal.shape); count != 1) {
    const Expr by_end = transpose(ends, count, 2);
    append(lines, by_element(marginal, {{"low", slice(by_end, 0, count)}, {"high", slice(by_end, count, count)}}));
  } else if (dist.is(FamilyId::normal) || dist.is(FamilyId::student_t)) {
    const std::string standard = show((element(ends, 1) - dist.location()) / dist.scale());
    const notation::Values values{{"m", show(dist.location())}, {"s", show(dist.scale())}, {"z", standard}};
    lines.push_back(fmt::format("The standard {} has them at {}.", dist.name(), math("±" + standard)));
    lines.push_back(math(notation::equation({"low", notation::in_numbers("m - z s", values), show(ends.value(0))})));
    lines.push_back(math(notation::equation({"high", notation::in_numbers("m + z s", values), show(ends.value(1))})));
  } else {
    lines.push_back(fmt::format("Its distribution function reaches them at {} and {}.", math(show(ends.value(0))),
                                math(show(ends.value(1)))));
  }
  return lines;
}

}  // namespace bmod::solution
