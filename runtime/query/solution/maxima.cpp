// The step to `mle` and `map`.
#include <algorithm>
#include <array>

#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/conjugate.hpp"
#include "runtime/query/solution/hypotheses.hpp"

namespace bmod {
namespace solution {
namespace {

constexpr std::size_t most_numbers_derived = 50;

Lines likelihood_lines(const Part& part) {
  constexpr std::array wanted{conjugate::likelihood_heading, conjugate::maximum_heading};
  Lines lines;
  for (const auto& working : collapse_conjugate(part).working) {
    const Lines all = working();
    if (!sections_of(all, std::span(wanted).last(1)).empty()) append(lines, sections_of(all, wanted));
  }
  return lines;
}

Lines dirichlet_mode_lines(const Unknown& unknown) {
  const Expr alpha = unknown.prior.parameter("alpha");
  if (unknown.prior.count != 1 || alpha.range().low < 1) return {};
  const std::string total = fmt::format("{} - {}", show(sum(alpha)), alpha.size());
  Lines lines{math(fmt::format("mode = (alpha - 1) / ({})", total))};
  append(lines, conjugate::element_table(unknown.name, unknown.shape,
                                         {{"alpha", alpha}, {"mode", (alpha - 1) / sum(alpha - 1)}}));
  return lines;
}

Lines mode_lines(const Part& part, Worksheet& sheet) {
  constexpr std::array wanted{conjugate::prior_heading, conjugate::likelihood_heading, conjugate::update_heading};
  const Reduction reduction = collapse_conjugate(part);
  Lines derivation{notation::derivation("The posterior of " + sheet.about(part))}, lines;
  for (const auto& working : reduction.working) append(derivation, sections_of(working(), wanted));
  if (derivation.size() > 1) sheet.add_derivation(std::move(derivation));
  if (!reduction.definitions.empty()) lines.emplace_back("The mode of a Normal is its mean.");
  for (const Unknown& unknown : reduction.conditionals) {
    if (unknown.role == Unknown::Role::internal || !unknown.prior.known()) continue;
    if (unknown.prior.is(FamilyId::dirichlet)) {
      append(lines, dirichlet_mode_lines(unknown));
      continue;
    }
    const Marginal marginal = stated(unknown.prior, unknown.name, unknown.shape);
    append(lines, marginal.lines);
    append(lines, moment_lines(marginal, Moment::mode));
  }
  return lines;
}

Lines best_row_lines(const FoundMaximum& maximum, Worksheet& sheet) {
  const std::optional<Hypotheses> table = hypotheses_of(maximum.declared, maximum.declared.nodes());
  if (!table || !table->averaged.unknowns.empty()) return {};
  tabulate(*table, sheet);
  const bool is_map = maximum.what == Maximise::posterior;
  const auto height = [&](const Hypotheses::Row& row) { return is_map ? row.log_product() : row.log_likelihood; };
  const Hypotheses::Row& best = *std::ranges::max_element(table->rows, {}, height);
  const Substitution held = table->holding(best);
  const auto differs = [&](const auto& found) {
    return held(found.first).known() && !equal(held(found.first), found.second).is_all(1);
  };
  if (std::ranges::any_of(maximum.values, differs)) return {};
  Lines values = table->headings();
  const Lines cells = table->cells(best);
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = fmt::format("`{}` is {}", values[k], cells[k]);
  return {fmt::format("The {} is greatest, at {}, where {}.", is_map ? "product of prior and likelihood" : "likelihood",
                      math(notation::from_log(height(best))), listed(values))};
}

}  // namespace
}  // namespace solution

void note_maximum(Inference& inference, const FoundMaximum& maximum) {
  using namespace solution;
  take_note(inference, [&](Worksheet& sheet) {
    const bool is_map = maximum.what == Maximise::posterior, is_formula = maximum.method == Method::conjugate;
    const bool is_small = !maximum.maximised.unknowns.empty() && maximum.maximised.size() <= most_numbers_derived;
    Lines lines;
    if (maximum.method == Method::enumeration) {
      lines = best_row_lines(maximum, sheet);
    } else if (is_small && is_map) {
      if (is_formula) lines = mode_lines(maximum.maximised, sheet);
    } else if (is_small) {
      if (is_formula) lines = likelihood_lines(maximum.maximised);
      // The likelihood is the same under the declared priors, which may lead to a rule that flat ones do not.
      if (lines.empty() && maximum.is_whole && std::ranges::all_of(maximum.declared.unknowns, [](const Unknown& u) {
            return u.prior.width > 1 || u.node.size() == 1;
          }))
        lines = likelihood_lines(maximum.declared);
    }
    if (lines.empty()) {
      lines.push_back(
          fmt::format("It is found {}.", is_formula ? "by formula, as the mode of a closed form"
                                         : maximum.method == Method::enumeration
                                             ? "by comparing all values"
                                             : "by climbing from several starts, and polished by Newton steps"));
    }
    sheet.add_step(fmt::format("The maximum of the {} over {}", is_map ? "posterior density" : "likelihood",
                               sheet.about(maximum.maximised.unknowns.empty() ? maximum.declared : maximum.maximised)),
                   lines);
  });
}

}  // namespace bmod
