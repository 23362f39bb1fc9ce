#include "runtime/infer/reduce/conjugate/working.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/text.hpp"
#include "lang/graph/math.hpp"
#include "stdlib/distributions/parametric.hpp"

namespace bmod::conjugate {
namespace {

using notation::math;

constexpr std::size_t most_shown = 8;

std::string show_list(std::size_t count, const std::function<std::string(std::size_t)>& item) {
  std::string text;
  for (std::size_t i = 0; i < std::min(count, most_shown); ++i) text += (i > 0 ? ", " : "") + item(i);
  return text + (count > most_shown ? ", ..." : "");
}

std::string show_labelled(const Expr& numbers, const Axis& axis) {
  const auto item = [&](std::size_t i) {
    return fmt::format("{}: {}", notation::symbol(text_of(axis.label(i))), show(numbers.value(i)));
  };
  return fmt::format("{{{}}}", show_list(numbers.size(), item));
}

// The length of a row, if the parameter is a matrix or has a vector for each member.
std::size_t row_length(const Dist& dist, const Expr& parameter) {
  return dist.support().kind == Support::Kind::covariance && parameter.size() == dist.width ? side_of(dist.width)
         : dist.width > 1                                                                   ? dist.width
                                                                                            : 0;
}

// As it was written, but for the middle of a long one, which is likely to be data.
std::string statement_at(const Span& span, std::string_view otherwise) {
  constexpr std::size_t end_kept = 45;
  const std::string_view text = span ? span.text() : otherwise;
  if (text.size() <= 2 * end_kept + 10) return notation::code(text);
  const std::size_t head = text.rfind(' ', end_kept), tail = text.find(' ', text.size() - end_kept);
  if (head == text.npos || tail == text.npos) return notation::code(otherwise);
  return notation::code(fmt::format("{} ...{}", text.substr(0, head), text.substr(tail)));
}

std::string prior_line(const Unknown& unknown) {
  if (!unknown.prior.known() || unknown.prior.is(FamilyId::log_density))
    return statement_at(unknown.span, unknown.name);
  return math(fmt::format("{} ~ {}", notation::symbol(unknown.name), show(unknown.prior, unknown.shape)));
}

Lines observation_lines(std::span<const Use> uses) {
  std::vector<std::pair<std::string, double>> statements;
  for (const Use& use : uses) {
    const Term& term = use.term;
    std::string statement = use.is_marginal
                                ? fmt::format("what is left when {} is integrated out", notation::code(term.name))
                                : statement_at(term.span, term.name);
    auto found = std::ranges::find(statements, statement, &std::pair<std::string, double>::first);
    if (found == statements.end() && statements.size() > most_shown) break;
    if (found == statements.end()) found = statements.emplace(found, std::move(statement), 0);
    if (use.is_observation() && !use.owner && use.weight.known())
      found->second += sum(broadcast(max(use.weight, 0), term.dist.count)).value();
  }
  Lines lines;
  for (const auto& [statement, count] : statements)
    lines.push_back(count > 1 ? fmt::format("{}, {} observations", statement, show(count)) : statement);
  if (lines.size() > most_shown) lines.back() = "and others";
  return lines;
}

std::string data_symbol(std::span<const Use> uses) {
  const auto is_named_alike = [&](const Use& use) {
    return use.is_observation() && use.term.name == uses[0].term.name;
  };
  if (uses.empty() || !std::ranges::all_of(uses, is_named_alike)) return "data";
  const std::string& name = uses[0].term.name;
  const bool is_path = name.find_first_of(" \"[({") == name.npos && name.find_first_of("0123456789-.") != 0;
  return is_path && !name.empty() && name != "true" && name != "false" ? notation::symbol(name) : "data";
}

// Where no rule has a formula of its own.
Lines evidence_by_bayes_rule(const Unknown& unknown, const Dist& posterior, const Expr& log_marginal,
                             const Sections& sections) {
  if (!log_marginal || !log_marginal.known() || !posterior.known() || !unknown.prior.known() ||
      !unknown.prior.is_normalised() || !posterior.mean())
    return {};
  const Expr point = broadcast(posterior.mean(), unknown.node.size());
  const double log_prior = sum(unknown.prior.log_density(point)).value(),
               log_posterior = sum(posterior.log_density(point)).value();
  if (!std::isfinite(log_prior - log_posterior)) return {};
  const std::string numbers =
      notation::in_numbers("a b / c", {{"a", notation::from_log(log_marginal.value() + log_posterior - log_prior)},
                                       {"b", notation::from_log(log_prior)},
                                       {"c", notation::from_log(log_posterior)}});
  return {fmt::format("Bayes' rule holds at any value, so take {}:", math(sections.x + " = " + show(point))),
          math(notation::equation({sections.integral(),
                                   fmt::format("{} {} / {}", sections.density_of("y | x"), sections.density_of("x"),
                                               sections.density_of("x | y")),
                                   numbers, notation::from_log(log_marginal.value())}))};
}

}  // namespace

std::string show(const Expr& numbers, std::size_t width) {
  if (!numbers.known()) return "?";
  if (numbers.size() == 1) return notation::number(numbers.value());
  const bool is_flat = width == 0 || width >= numbers.size();
  const auto item = [&](std::size_t i) {
    return is_flat ? show(numbers.value(i)) : show(slice(numbers, i * width, width));
  };
  return fmt::format("[{}]", show_list(is_flat ? numbers.size() : numbers.size() / width, item));
}

std::string show(const Dist& dist, const Shape& shape) {
  if (!dist.known()) return notation::symbol(dist.name());
  std::string arguments = dist.parts.size() == 1 ? show(dist.parts[0], shape) : "";
  for (const std::string& name : dist.parameter_names()) {
    const Expr value = dist.parameter(name);
    if (!value || abs(value).is_all(infinity)) continue;
    const bool has_labels = shape.size() == 1 && shape[0].is_text() && shape[0].length() == value.size();
    arguments += fmt::format("{}{}={}", arguments.empty() ? "" : ", ", notation::symbol(name),
                             has_labels ? show_labelled(value, shape[0]) : show(value, row_length(dist, value)));
  }
  if (dist.parts.size() > 1)
    arguments +=
        fmt::format(", [{}]", show_list(dist.parts.size(), [&](std::size_t k) { return show(dist.parts[k]); }));
  return fmt::format("{}({})", notation::symbol(dist.name()), arguments);
}

std::string show_sum(const Expr& prior, const Expr& added, std::size_t width) {
  return notation::equation(
      {notation::sum_of_terms({show(prior, width), show(added, width)}), show(prior + added, width)});
}

bool is_one_number(const Expr& x) { return x && x.known() && x.size() > 0 && x.is_all(x.value()); }

notation::Values parameter_values(const Dist& dist) {
  notation::Values values;
  for (const std::string& name : dist.parameter_names()) {
    if (const Expr value = dist.parameter(name); is_one_number(value)) values.emplace_back(name, show(value.value()));
  }
  return values;
}

Lines element_table(std::string_view name, const Shape& shape, const Columns& columns) {
  constexpr std::size_t most_rows = 12;
  const std::size_t count = size_of(shape);
  const bool has_labels = shape.size() == 1 && shape[0].is_text();
  Lines cells{has_labels ? notation::plain(name) : ""};
  for (const auto& column : columns) cells.push_back(column.first);
  Lines lines{notation::row(cells)};
  for (std::size_t i = 0; i < std::min(count, most_rows); ++i) {
    cells = {notation::plain(has_labels ? text_of(shape[0].label(i)) : std::string(name) + subscript(shape, i))};
    for (const auto& column : columns) cells.push_back(show(element(column.second, i)));
    lines.push_back(notation::row(cells));
  }
  if (count > most_rows) lines.push_back(fmt::format("These are the first {} of {} rows.", most_rows, count));
  return lines;
}

Sections::Sections(std::span<const Unknown> unknowns, std::span<const Use> uses, std::string given)
    : x(notation::symbol(unknowns[0].name)),
      y(data_symbol(uses)),
      given(notation::plain(given)),
      likelihood(observation_lines(uses)) {
  for (const Unknown& unknown : unknowns.first(std::min(unknowns.size(), most_shown)))
    prior.push_back(prior_line(unknown));
  if (unknowns.size() > most_shown) prior.emplace_back("and others");
}

std::string Sections::density_of(std::string_view what) const {
  return fmt::format("p({})", notation::filled(what, {{"x", x}, {"y", y}}));
}

std::string Sections::integral() const { return fmt::format("∫ {} {} d({})", density_of("y | x"), density_of("x"), x); }

Lines Sections::lines() const {
  Lines all;
  for (const auto& [words, body] : {std::pair(prior_heading, &prior), std::pair(likelihood_heading, &likelihood),
                                    std::pair(update_heading, &update), std::pair(evidence_heading, &evidence),
                                    std::pair(maximum_heading, &maximum)}) {
    if (!body->empty()) all.push_back(notation::heading(words));
    all.insert(all.end(), body->begin(), body->end());
  }
  return all;
}

void conclude(Ledger& ledger, std::size_t k, std::vector<Use> uses, const Dist& posterior, const Expr& log_marginal,
              std::function<void(Sections&)> derive) {
  const Unknown& unknown = ledger.unknown(k);
  ledger.retire(ledger.uses_of(k));
  ledger.settle(k, posterior);
  if (log_marginal) ledger.add_marginal(log_marginal, unknown);
  ledger.explain([unknown, posterior, log_marginal, uses = std::move(uses), derive = std::move(derive),
                  given = ledger.names_in(posterior.expressions())] {
    Sections sections({&unknown, 1}, uses, given);
    derive(sections);
    const std::string result = fmt::format("{} | {} ~ {}", sections.x, sections.y, show(posterior, unknown.shape));
    sections.update.push_back(given.empty() ? fmt::format("So {}.", math(result))
                                            : fmt::format("So, given {}, {}.", sections.given, math(result)));
    if (sections.evidence.empty())
      sections.evidence = evidence_by_bayes_rule(unknown, posterior, log_marginal, sections);
    return sections.lines();
  });
}

}  // namespace bmod::conjugate
