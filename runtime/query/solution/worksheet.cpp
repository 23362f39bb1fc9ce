// Putting a worked solution together: the derivations of the fits, the steps to the questions, and the footnotes.
#include <algorithm>
#include <array>

#include "runtime/plan/planner.hpp"
#include "runtime/query/solution/hypotheses.hpp"
#include "runtime/query/solution/question_steps.hpp"

namespace bmod {
namespace solution {
namespace {

using Fits = std::vector<std::shared_ptr<const Fit>>;

constexpr std::size_t most_steps = 8, most_derivations = 4;

std::size_t observed_count(const Fit& fit) {
  std::size_t count = 0;
  for (const Term& term : fit.declared.terms) count += term.value.size();
  return count;
}

// Scores and errors refit the same unknowns, with some data left out or moved. The fit to all the data stands for
// those.
Fits without_refits(const Fits& fits) {
  Fits kept;
  KeyMap<std::size_t> places;
  for (const auto& fit : fits) {
    if (fit->declared.unknowns.empty()) continue;
    const auto [place, is_new] = places.emplace(fit->declared.unknowns[0].node.key(), kept.size());
    if (is_new) kept.push_back(fit);
    if (observed_count(*fit) > observed_count(*kept[place->second])) kept[place->second] = fit;
  }
  return kept;
}

Lines derivation_of(const Fit& fit, const Worksheet& sheet) {
  constexpr std::size_t most_workings = 6;
  constexpr std::array on_request{conjugate::evidence_heading, conjugate::maximum_heading};
  const auto is_tabulated = [&](const Unknown& unknown) { return sheet.tabulated.contains(unknown.node); };
  const bool has_table = std::ranges::any_of(fit.declared.unknowns, is_tabulated);
  Lines lines;
  std::size_t count = 0;
  for (const Fit::Step& step : fit.steps) {
    for (const auto& working : step.working) {
      if ((has_table && step.method == Method::enumeration) || ++count > most_workings) continue;
      bool is_shown = true;
      for (std::string& line : working()) {
        if (line.starts_with(notation::heading_mark))
          is_shown = std::ranges::count(on_request, line.substr(notation::heading_mark.size())) == 0;
        if (is_shown) lines.push_back(std::move(line));
      }
    }
  }
  if (count > most_workings) lines.push_back(fmt::format("There are {} more steps like these.", count - most_workings));
  if (!lines.empty() && (fit.quadrature || fit.sampler)) lines.push_back(notation::heading("The rest"));
  const std::string core = notation::plain(fit.core.names());
  if (fit.quadrature) lines.push_back(fmt::format("Prior × likelihood is integrated over {} by quadrature.", core));
  if (fit.sampler) lines.push_back(fmt::format("The method {} samples {}.", name_of(fit.method), core));
  if (fit.sampler && !fit.sampler->remark().empty()) lines.push_back(notation::plain(fit.sampler->remark()));
  if (!lines.empty())
    lines.insert(lines.begin(), notation::derivation("The posterior of " + sheet.about(fit.declared)));
  return lines;
}

std::string diagnostics_in_words(const Fit& fit) {
  const Diagnostics diagnostics = fit.sampler->diagnostics();
  std::string text = fmt::format("There are {} draws of {}, worth {:.0f} independent ones", diagnostics.draws,
                                 notation::plain(fit.core.names()), diagnostics.ess);
  if (diagnostics.r_hat) text += fmt::format(", R-hat {:.3f}", *diagnostics.r_hat);
  if (diagnostics.pareto_k) text += fmt::format(", Pareto k {:.2f}", *diagnostics.pareto_k);
  if (diagnostics.divergences) text += fmt::format(", {} divergences", *diagnostics.divergences);
  return text + ".";
}

// One reason for each method.
void add_reasons(const Fit& fit, Lines& lines) {
  std::vector<Method> told{fit.method};
  if (std::ranges::none_of(fit.declared.unknowns, has_discrete_prior)) told.push_back(Method::enumeration);
  for (const Fit::Step& step : fit.steps) {
    if (step.refusals.empty() || std::ranges::count(told, step.method) > 0) continue;
    told.push_back(step.method);
    const Refusal& refusal = step.refusals[0];
    std::string line =
        notation::footnote(fmt::format("Not {}: {}{}.", name_of(step.method), notation::plain(refusal.reason),
                                       refusal.span ? fmt::format(" (line {})", refusal.span.line()) : ""));
    if (std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
  }
}

// The expression with the numbers in the places of its questions.
Lines arithmetic_of(const Span& question, const Worksheet& sheet) {
  std::string text;
  std::uint32_t from = question.begin;
  for (const auto& [place, number] : sheet.numbers) {
    if (place.source != question.source || place.begin < question.begin || place.end > question.end) continue;
    if (place.begin < from || place.text() == question.text()) return {};
    text += Span{question.source, from, place.begin}.text();
    text += number.starts_with('-') ? fmt::format("({})", number) : number;
    from = place.end;
  }
  if (text.empty()) return {};
  text += Span{question.source, from, question.end}.text();
  return {notation::title("Putting the numbers in"), notation::code(text)};
}

Lines assembled(Inference& inference, const Span& question, const Worksheet& sheet, const Fits& fits,
                const Planner::Account& account) {
  const Method method = inference.provenance.method;
  Lines lines{fmt::format("The method for {} is {}. {}", notation::code(question.text()), name_of(method),
                          row_of(method).words)};
  if (inference.settings.method && method != Method::constant)
    lines.push_back(fmt::format("The method \"{}\" was asked for.", name_of(*inference.settings.method)));
  const std::size_t opening = lines.size();

  std::vector<Lines> derivations;
  const auto shown = std::span(fits).first(std::min(fits.size(), most_derivations));
  for (const auto& fit : shown) derivations.push_back(derivation_of(*fit, sheet));
  for (const Lines& derivation : sheet.derivations) {
    if (std::ranges::count(derivations, derivation) == 0) derivations.push_back(derivation);
  }
  for (const Lines& derivation : derivations) append(lines, derivation);
  append(lines, sheet.steps);

  Lines notes;
  if (fits.size() > shown.size())
    notes.push_back(fmt::format("{} more fits are not shown.", fits.size() - shown.size()));
  if (sheet.step_count > most_steps) notes.emplace_back("The steps to the other questions are not shown.");
  for (const auto& fit : shown) {
    if (fit->sampler) notes.push_back(diagnostics_in_words(*fit));
  }
  for (const std::string& remark : account.remarks) notes.push_back(notation::plain(remark));
  if (!notes.empty()) lines.push_back(notation::title("Notes"));
  append(lines, notes);
  append(lines, arithmetic_of(question, sheet));
  if (lines.size() == opening && method != Method::constant)
    lines.emplace_back("No observation bears on it, or it was answered above.");
  for (const auto& fit : shown) {
    if (fit->method > Method::enumeration) add_reasons(*fit, lines);
  }
  return lines;
}

}  // namespace

void take_note(Inference& inference, const std::function<void(Worksheet&)>& write) {
  if (inference.worksheet->step_count > most_steps || inference.planner->depth == Depth::shapes) return;
  Worksheet* const sheet = std::exchange(inference.worksheet, nullptr);
  auto account = std::exchange(inference.planner->account, std::nullopt);
  const Provenance provenance = inference.provenance;
  const std::vector<Diagnostic> warnings = inference.warnings;
  const std::size_t gradient_count = inference.gradient_count;
  try {
    write(*sheet);
  } catch (const Error&) {
    // The answer stands without the step.
  }
  inference.gradient_count = gradient_count;
  inference.warnings = warnings;
  inference.provenance = provenance;
  inference.planner->account = std::move(account);
  inference.worksheet = sheet;
}

void append(Lines& lines, const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); }

Lines sections_of(const Lines& lines, std::span<const std::string_view> headings, bool keeps_headings) {
  Lines kept;
  bool is_wanted = false;
  for (const std::string& line : lines) {
    const bool is_heading = line.starts_with(notation::heading_mark);
    if (is_heading) is_wanted = std::ranges::count(headings, line.substr(notation::heading_mark.size())) > 0;
    if (is_wanted && (keeps_headings || !is_heading)) kept.push_back(line);
  }
  return kept;
}

Quantity::Quantity(Inference& inference, Array values, std::string_view text, const Viewpoint& viewpoint)
    : values(std::move(values)), text(text), viewpoint(viewpoint), posterior(inference, this->values.data, viewpoint) {}

}  // namespace solution

void Worksheet::add_derivation(notation::Lines lines) {
  if (derivations.size() < solution::most_derivations && std::ranges::count(derivations, lines) == 0)
    derivations.push_back(std::move(lines));
}

void Worksheet::add_step(std::string_view title, const notation::Lines& lines) {
  notation::Lines step{notation::title(title)};
  solution::append(step, std::exchange(remarks, {}));
  solution::append(step, lines);
  if (step.size() == 1 || !std::ranges::search(steps, step).empty() || ++step_count > solution::most_steps) return;
  solution::append(steps, step);
}

std::string Worksheet::about(const Part& part) const {
  const std::string model = model_names(part.unknowns.back().scope);
  return notation::plain(part.names()) + (model.empty() ? "" : " in " + notation::code(model));
}

std::string working_of(Inference& inference, const Span& question, const ModelNames& model_names,
                       const std::function<Value()>& answer) {
  using namespace solution;
  Worksheet sheet{model_names};
  Planner& planner = *inference.planner;
  // A question may run a model that explains something itself.
  Worksheet* const outer_sheet = std::exchange(inference.worksheet, &sheet);
  auto outer_account = std::exchange(planner.account, Planner::Account());
  const auto close = [&] {
    inference.worksheet = outer_sheet;
    return std::exchange(planner.account, std::move(outer_account)).value_or(Planner::Account());
  };
  Fits fits;
  try {
    note_distribution(inference, answer(), question);
    fits = without_refits(planner.account->fits);
    for (const auto& fit : std::span(fits).first(std::min(fits.size(), most_derivations)))
      take_note(inference, [&](Worksheet& /*sheet*/) { tabulate(*fit, sheet); });
  } catch (...) {
    close();
    throw;
  }
  std::string text;
  for (const std::string& line : assembled(inference, question, sheet, fits, close())) text += line + "\n";
  return text;
}

}  // namespace bmod
