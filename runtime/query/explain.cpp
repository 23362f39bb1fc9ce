// The account of how an answer was found.
#include <algorithm>

#include "runtime/plan/planner.hpp"
#include "runtime/query/inference.hpp"

namespace bmod {
namespace {

using Lines = std::vector<std::string>;

std::string diagnostics_in_words(const Diagnostics& diagnostics) {
  std::string text = fmt::format("{} draws, worth {:.0f} independent ones", diagnostics.draws, diagnostics.ess);
  if (diagnostics.r_hat) text += fmt::format(", R-hat {:.3f}", *diagnostics.r_hat);
  if (diagnostics.pareto_k) text += fmt::format(", Pareto k {:.2f}", *diagnostics.pareto_k);
  if (diagnostics.divergences) text += fmt::format(", {} divergences", *diagnostics.divergences);
  return text;
}

void add_fit(const Fit& fit, Lines& lines) {
  lines.push_back(fmt::format("The posterior of {}, by {}:", fit.declared.names(), name_of(fit.method)));
  const std::size_t first = lines.size();
  for (const Fit::Step& step : fit.steps) {
    for (const auto& working : step.working) {
      for (const std::string& line : working()) lines.push_back("  " + line);
    }
    for (const Refusal& refusal : step.refusals) {
      std::string line = fmt::format("  Not {}: {}{}.", name_of(step.method), refusal.reason,
                                     refusal.span ? fmt::format(" (line {})", refusal.span.line()) : "");
      if (std::find(lines.begin() + static_cast<std::ptrdiff_t>(first), lines.end(), line) == lines.end())
        lines.push_back(std::move(line));
    }
  }
  if (fit.quadrature)
    lines.push_back(fmt::format("  What is left, {}, is integrated by quadrature.", fit.core.names()));
  if (fit.sampler && !fit.sampler->remark().empty()) lines.push_back("  " + fit.sampler->remark());
  if (fit.sampler)
    lines.push_back(fmt::format("  {} samples {}: {}.", name_of(fit.method), fit.core.names(),
                                diagnostics_in_words(fit.sampler->diagnostics())));
}

}  // namespace

std::string explain(Inference& inference, std::string_view source_text, const std::function<Value()>& evaluate) {
  Planner& planner = *inference.planner;
  planner.account.emplace();
  try {
    present(inference, evaluate());
  } catch (...) {
    planner.account.reset();
    throw;
  }
  const Planner::Account account = *std::exchange(planner.account, std::nullopt);
  const Method method = inference.provenance.method;
  Lines lines;
  if (inference.settings.method)
    lines.push_back(fmt::format("The method \"{}\" was asked for.", name_of(*inference.settings.method)));
  for (const auto& fit : account.fits) add_fit(*fit, lines);
  if (account.fits.empty() && account.remarks.empty() && method != Method::constant)
    lines.emplace_back("No observation bears on it, or it was answered above.");
  lines.insert(lines.end(), account.remarks.begin(), account.remarks.end());
  std::string text = fmt::format("The method for `{}` is {}. {}", source_text, name_of(method), row_of(method).words);
  for (const std::string& line : lines) text += "\n  " + line;
  return text;
}

}  // namespace bmod
