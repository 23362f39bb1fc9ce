// The default prior of the coefficients is independent on whitened columns. That is a prior on the fitted values, so
// no change of units, origin or base level moves a prediction.
#include "stdlib/regression/predictor.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/text.hpp"
#include "lang/graph/math.hpp"
#include "stdlib/regression/design.hpp"

namespace bmod::regression {
namespace {

// The coordinates of a constant predictor on the whitened columns.
std::vector<double> prior_means(const Predictor& predictor, const std::string& design, std::span<const double> given,
                                std::size_t count, Workings& workings) {
  std::vector<double> means(count);
  if (predictor.formula.has_intercept && std::ranges::count(given, code_of(intercept_name)) == 0) {
    means[0] = predictor.centre;
  } else if (predictor.centre != 0) {
    const std::string code = fmt::format("transpose({} @ {})", design, workings.whitening_code(design, given));
    const Expr columns = workings.scope.evaluate(code, predictor.formula.text).array("").data;
    for (std::size_t k = 0; k < count; ++k)
      means[k] = predictor.centre * workings.mean_of(slice(columns, k * workings.rows, workings.rows));
  }
  return means;
}

// Gives the code of the coefficients, if there are any.
std::string write_fixed_terms(Predictor& predictor, Workings& workings) {
  Script& script = workings.script;
  const std::string design = workings.design_code(predictor.formula);
  const std::string& s = predictor.suffix;
  std::vector<double> names = workings.matrix_of(predictor.formula).shape[1].labels(), given;
  const std::size_t count = names.size(), first = predictor.has_cutpoints ? 1 : 0;
  names.erase(names.begin(), names.begin() + static_cast<std::ptrdiff_t>(first));
  std::vector<Prior> priors;
  for (const double name : names) {
    auto prior = script.own_prior({predictor.qualified(text_of(name))});
    if (!prior && text_of(name) != intercept_name && std::ranges::count(names, code_of("b")) == 0)
      prior = script.own_prior({"b" + s, ""});
    if (prior) priors.push_back(*prior), given.push_back(name);
  }
  const std::size_t free = count - given.size();
  script.heading("Fixed terms. z holds their coefficients on columns that are uncorrelated and of unit size.");
  script.line("X{} = {}", s, design);
  script.line("W{} = {}", s, workings.whitening_code("X" + s, given));
  if (predictor.has_cutpoints) script.line("z{}[1] = 0", s);
  if (free > first) {
    const std::vector<double> means = prior_means(predictor, design, given, free, workings);
    script.line("z{}[{}..{}] ~ Normal({}, {})", s, first + 1, free, literals(std::span(means).subspan(first)),
                coefficient_width * predictor.spread);
  }
  for (std::size_t k = 0; k < priors.size(); ++k) script.line("z{}[{}] {}", s, free + k + 1, priors[k]);
  if (!predictor.has_cutpoints) return fmt::format("W{0} @ z{0}", s);
  predictor.intercept = fmt::format("W{0}[{1}] @ z{0}", s, in_quotes(intercept_name));
  return names.empty() ? "" : fmt::format("[W{0}[term] @ z{0} for term in {1}]", s, literals(names, Element::text));
}

}  // namespace

Array Workings::values_of(const Variable& variable) {
  Array values = checked_predictor(variable, scope.evaluate(code_for(variable, scope), variable.span), rows);
  if (values.shape.size() != 1) throw Error("`{}` must be one column", variable.label).at(variable.span);
  return values;
}

double Workings::mean_of(const Expr& column) const {
  double total = 0, count = 0;
  for (std::size_t i = 0; i < rows; ++i) {
    if (!std::isfinite(column.value(i))) continue;
    total += weights.value(i) * column.value(i);
    count += weights.value(i);
  }
  return count > 0 ? total / count : 0;
}

Array Workings::matrix_of(const Formula& formula) {
  const std::vector<Value> inputs = design_inputs(formula, scope);
  return design_matrix(formula, inputs, inputs, base);
}

std::string Workings::design_code(const Formula& formula) {
  const std::string_view text = formula.text.text();
  Fields own;
  for (const Variable& variable : formula.variables) {
    const Value* level = base.find(variable.key());
    if (!level || std::ranges::count(own, variable.key(), &Fields::value_type::first) > 0) continue;
    if (!level->scalar()) throw Error("the base of `{}` must be one of its levels", variable.label);
    own.emplace_back(variable.key(), literal(level->scalar()->value, level->scalar()->element));
    bases_used.insert(variable.key());
  }
  return fmt::format("design({}, d{})", in_quotes(text.substr(0, text.find_last_not_of(' ') + 1)),
                     own.empty() ? "" : ", base=" + record_code(own));
}

std::string Workings::whitening_code(const std::string& matrix, std::span<const double> given) const {
  return fmt::format("whitening({}{}{})", matrix, given.empty() ? "" : ", keep=" + literals(given, Element::text),
                     weights_code.empty() ? "" : ", weights=" + weights_code);
}

void write_predictor(Predictor& predictor, Workings& workings) {
  const Formula& formula = predictor.formula;
  Script& script = workings.script;
  if (!predictor.name.empty()) predictor.suffix = script.suffix_for(predictor.name);
  std::vector<std::string> addends, coefficients;
  if (formula.has_intercept || !formula.terms.empty()) {
    if (std::string code = write_fixed_terms(predictor, workings); !code.empty()) coefficients.push_back(code);
    addends.push_back(fmt::format("X{0} @ W{0} @ z{0}", predictor.suffix));
  }
  for (const GroupTerm& group : formula.groups) addends.push_back(write_group(group, predictor, workings));
  Fields of_curves;
  for (const Curve& curve : formula.curves) addends.push_back(write_curve(curve, predictor, workings, of_curves));
  for (const Variable& offset : formula.offsets) addends.push_back(code_for(offset, workings.scope));
  if (addends.empty()) throw Error("this formula has no terms").at(formula.text);
  if (!of_curves.empty()) coefficients.push_back(record_code(of_curves));
  script.heading("The linear predictor.");
  script.line("{}{} = {}", predictor.has_cutpoints ? "eta_centred" : "eta", predictor.suffix,
              joined_by(" + ", addends));
  if (predictor.has_cutpoints) script.line("eta = eta_centred - {}", predictor.intercept);
  if (coefficients.empty()) return;
  predictor.coefficients = "b" + predictor.suffix;
  script.line("{} = {}", predictor.coefficients,
              coefficients.size() == 1 ? coefficients[0] : "concat(" + joined_by(", ", coefficients) + ")");
}

}  // namespace bmod::regression
