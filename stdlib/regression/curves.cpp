// Splines, Gaussian processes and monotonic effects.
#include <algorithm>
#include <cmath>

#include "lang/base/text.hpp"
#include "lang/values/levels.hpp"
#include "stdlib/regression/design.hpp"
#include "stdlib/regression/predictor.hpp"

namespace bmod::regression {
namespace {

std::string basis_code(std::string_view function, const Curve& curve, Scope& scope) {
  return fmt::format("{}({}{})", function, code_for(curve.x, scope), curve.k ? ", k=" + code_for(*curve.k, scope) : "");
}

// Its heavy tail lets a curve bend far more than its size would suggest.
void declare_bends(const std::string& label, const std::string& s, std::size_t count, const Predictor& predictor,
                   Script& script) {
  const std::string wide = fmt::format("~ HalfStudentT(3, {})", coefficient_width * predictor.spread);
  script.line("tau{} {}", s, script.own_prior({label, ""}).value_or(wide));
  script.line("u{0}[1..{1}] ~ Normal(0, tau{0})", s, count);
  script.members.push_back("tau" + s);
}

std::string write_spline(const Curve& curve, const std::string& label, const Predictor& predictor, Workings& workings) {
  Script& script = workings.script;
  const std::string basis = basis_code("spline", curve, workings.scope);
  const std::size_t count = workings.scope.evaluate(basis, curve.span).array("").shape[1].length();
  const std::string s = script.suffix_for(label);
  script.heading("The bends of a spline. Its slope is among the fixed terms.");
  script.line("S{} = {}", s, basis);
  if (!curve.by) {
    declare_bends(label, s, count, predictor, script);
    return fmt::format("S{0} @ u{0}", s);
  }
  const Array groups = workings.values_of(*curve.by);
  if (groups.element == Element::number && !curve.by->is_factor) {
    throw Error("`by` of a spline must hold labels, but `{}` holds numbers", curve.by->label)
        .hint("for a curve at each number, write by=factor({})", curve.by->label)
        .at(curve.by->span);
  }
  std::vector<std::string> addends;
  for (const double level : sorted_levels(groups)) {
    const std::string own = script.suffix_for(s + "_" + written(level, groups.element));
    declare_bends(label, own, count, predictor, script);
    addends.push_back(fmt::format("(column({} == {}) * S{}) @ u{}", code_for(*curve.by, workings.scope),
                                  literal(level, groups.element), s, own));
  }
  return joined_by(" + ", addends);
}

// Each sine's coefficient has the variance that the squared-exponential kernel gives its frequency.
std::string write_process(const Curve& curve, const std::string& label, const Predictor& predictor,
                          Workings& workings) {
  Script& script = workings.script;
  const std::string basis = basis_code("sines", curve, workings.scope);
  const std::size_t count = workings.scope.evaluate(basis, curve.span).array("").shape[1].length();
  const Expr x = workings.values_of(curve.x).data;
  const double half = (std::ranges::max(x.values()) - std::ranges::min(x.values())) / 2;
  const std::string s = script.suffix_for(label);
  script.heading("A Gaussian process, as a sum of sines.");
  script.line("S{} = {}", s, basis);
  script.line("tau{} {}", s,
              script.own_prior({label}).value_or(fmt::format("~ HalfNormal({})", scale_width * predictor.spread)));
  script.members.push_back("tau" + s);
  script.declare("length" + s, fmt::format("LogNormal({}, 0.6)", std::log(0.4 * half)));
  script.line("ratio{0} = length{0} / {1}", s, half);
  script.line("sd{0} = tau{0} * sqrt(sqrt(2 * pi) * ratio{0}) * exp(-(ratio{0} * pi * (1..{1}) / 12)^2)", s, count);
  script.line("u{}[1..{}] ~ Normal(0, 1)", s, count);
  return fmt::format("S{0} @ (sd{0} * u{0})", s);
}

// The coefficient is the average step from one level to the next.
std::string write_monotonic(const Curve& curve, const std::string& label, const Predictor& predictor,
                            Workings& workings, Fields& coefficients) {
  const Array x = workings.values_of(curve.x);
  std::vector<double> levels = sorted_levels(x);
  if (curve.levels) {
    const Array given = workings.scope.evaluate(code_for(*curve.levels, workings.scope), curve.span).array("`levels`");
    if (!given.data.known() || given.element != x.element || sorted_levels(given).size() != given.data.size())
      throw Error("`levels` must list the values of `{}` in their order, once each", curve.x.label);
    levels.assign(given.data.values().begin(), given.data.values().end());
  } else if (x.element == Element::text && !is_ranked(x)) {
    throw Error("`{}` holds texts, whose order must be given", curve.x.label)
        .hint("write mo({}, levels=c('low', 'middle', 'high'))", curve.x.label);
  }
  for (const double value : sorted_levels(x)) {
    if (std::ranges::count(levels, value) == 0) throw Error("`levels` lacks {}", written(value, x.element));
  }
  if (levels.size() < 3) throw Error("`mo` needs three levels or more").hint("with two, write `{}`", curve.x.label);
  Script& script = workings.script;
  const std::string s = script.suffix_for(label);
  const std::size_t steps = levels.size() - 1;
  const double width = coefficient_width * predictor.spread / static_cast<double>(steps);
  script.heading("A monotonic effect: the average step, and each step's share of the whole.");
  script.line("step{} {}", s, script.own_prior({label}).value_or(fmt::format("~ Normal(0, {})", width)));
  script.line("shares{} ~ Dirichlet(fill(1, {}))", s, steps);
  Fields ranks;
  for (const double level : levels)
    ranks.emplace_back(x.element == Element::text ? text_of(level) : written(level), std::to_string(ranks.size() + 1));
  script.line("levels{} = {}", s, record_code(ranks));
  script.line("rank{0} = levels{0}[text({1})]", s, code_for(curve.x, workings.scope));
  script.members.push_back("shares" + s);
  coefficients.emplace_back(fmt::format("mo({})", curve.x.label), "step" + s);
  return fmt::format("{1} * step{0} * concat(0, cumsum(shares{0}))[rank{0}]", s, steps);
}

}  // namespace

std::string write_curve(const Curve& curve, const Predictor& predictor, Workings& workings, Fields& coefficients) try {
  const std::string label = predictor.qualified(fmt::format("{}({})", curve.function, curve.x.label));
  if (curve.function == "mo") return write_monotonic(curve, label, predictor, workings, coefficients);
  if (curve.function == "s") return write_spline(curve, label, predictor, workings);
  return write_process(curve, label, predictor, workings);
} catch (Error& error) {
  throw std::move(error).at(curve.span);
}

}  // namespace bmod::regression
