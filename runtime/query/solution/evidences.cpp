// The step to the evidence of a model.
#include <array>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/plan/planner.hpp"
#include "runtime/query/scores/scores.hpp"
#include "runtime/query/solution/hypotheses.hpp"
#include "stdlib/distributions/textbook.hpp"

namespace bmod {
namespace solution {
namespace {

Lines fixed_likelihood_lines(const Part& part) {
  constexpr std::size_t most_terms = 6;
  Lines lines{"Nothing in it is unknown, so the evidence is the likelihood itself."};
  for (const Term& term : std::span(part.terms).first(std::min(part.terms.size(), most_terms))) {
    if (term.kind != Term::Kind::observation || !term.dist.has_density()) continue;
    const std::string_view density = textbook_of(term.dist).density;
    notation::Values values = conjugate::parameter_values(term.dist);
    const bool has_formula = !density.empty() && values.size() == term.dist.parameter_names().size();
    values.emplace_back("x", term.dist.count == 1 ? show(term.value) : "y");
    const std::string formula = !has_formula           ? ""
                                : term.dist.count == 1 ? notation::in_numbers(density, values)
                                                       : fmt::format("Π ({})", notation::filled(density, values));
    lines.push_back(
        fmt::format("Under {}, the data have {}.", math(show(term.dist)),
                    math(notation::equation({formula, notation::from_log(sum(term.log_density()).value())}))));
  }
  return lines;
}

Lines integral_lines(const Fit& fit, Worksheet& sheet) {
  constexpr std::size_t most_integrals = 4;
  const auto table = fit.method == Method::enumeration ? hypotheses_of(fit.declared, {}) : std::nullopt;
  if (table) return {math(evidence_as_sum(*table))};
  Lines lines;
  std::size_t count = 0;
  for (const Fit::Step& step : fit.steps) {
    for (const auto& working : step.working) {
      if (++count <= most_integrals)
        append(lines, sections_of(working(), std::array{conjugate::evidence_heading}, false));
    }
  }
  lines.insert(lines.begin(), fmt::format("Prior × likelihood, with every constant, is integrated over {}.",
                                          sheet.about(fit.declared)));
  return lines;
}

}  // namespace
}  // namespace solution

void note_evidence(Inference& inference, ScopeId scope, const Expr& log_evidence) {
  using namespace solution;
  constexpr std::size_t most_parts = 4;
  const auto fits = inference.planner->account->fits;
  take_note(inference, [&](Worksheet& sheet) {
    sheet.log_evidences.push_back(log_evidence.value());
    const std::vector<Part> parts = parts_with(inference.model, {scope});
    Lines lines;
    for (const Part& part : std::span(parts).first(std::min(parts.size(), most_parts))) {
      const auto fit = std::ranges::find_if(fits, [&](const auto& each) { return each->declared.key() == part.key(); });
      if (fit != fits.end() || part.unknowns.empty())
        append(lines, part.unknowns.empty() ? fixed_likelihood_lines(part) : integral_lines(**fit, sheet));
    }
    if (parts.size() > 1)
      lines.push_back(fmt::format("The evidences of the {} independent parts multiply.", parts.size()));
    const std::string model = sheet.model_names(scope);
    const std::string left = model.empty() ? "p(data)" : fmt::format("p(data | {})", notation::symbol(model));
    const bool is_rough = errors_of(log_evidence).value() > 1e-6;
    lines.push_back(
        math(fmt::format("{} {} {}", left, is_rough ? "≈" : "=", notation::from_log(log_evidence.value()))));
    sheet.add_step(model.empty() ? "The evidence" : "The evidence of " + notation::code(model), lines);
  });
}

}  // namespace bmod
