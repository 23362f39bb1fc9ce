// Writing out a table of hypotheses, and the sums over its rows.
#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/query/solution/hypotheses.hpp"

namespace bmod::solution {
namespace {

using notation::from_log;

// All of few rows, and otherwise the weightiest, in their own order.
Index rows_to_show(std::span<const double> weights) {
  constexpr std::size_t few = 12;
  Index rows = consecutive(weights.size());
  if (rows.size() <= most_hypotheses_shown) return rows;
  std::erase_if(rows, [&](std::uint32_t row) { return weights[row] == 0; });
  std::ranges::stable_sort(rows, std::greater<>(), [&](std::uint32_t row) { return std::abs(weights[row]); });
  rows.resize(std::min(rows.size(), few));
  std::ranges::sort(rows);
  return rows;
}

Lines table_lines(const Hypotheses& table, const Lines& headings, std::span<const double> weights,
                  const std::function<Lines(std::size_t)>& cells_of) {
  Lines cells = table.headings();
  append(cells, headings);
  Lines lines{notation::row(cells)};
  const Index shown = rows_to_show(weights);
  for (const std::uint32_t row : shown) {
    cells = table.cells(table.rows[row]);
    append(cells, cells_of(row));
    lines.push_back(notation::row(cells));
  }
  if (shown.size() < weights.size()) {
    const bool are_all = std::ssize(shown) + std::ranges::count(weights, 0.0) == std::ssize(weights);
    lines.push_back(fmt::format("Of {} rows, these are {}.", weights.size(),
                                are_all ? "the ones that add anything" : "the ones that add most"));
  }
  return lines;
}

std::string data_in_words(const Part& part) {
  constexpr std::size_t longest = 100;
  std::vector<std::string> statements;
  for (const Term& term : part.terms) {
    const std::string_view text = term.span && term.span.text().size() <= longest ? term.span.text() : term.name;
    std::string statement = notation::code(text.substr(text.starts_with("observe ") ? text.find(' ') + 1 : 0));
    if (term.kind != Term::Kind::prior_factor && !text.empty() && std::ranges::count(statements, statement) == 0 &&
        statements.size() < 20)
      statements.push_back(std::move(statement));
  }
  return statements.empty() ? "the data" : listed(statements);
}

// What the quantity is in each row, or else its mean there.
std::optional<std::vector<double>> row_means(const Hypotheses& table, const Quantity& quantity) {
  const Expr& e = quantity.values.data;
  std::vector<Expr> roots = Part{table.unknowns}.nodes();
  roots.push_back(e);
  const Posterior posterior(quantity.posterior.inference(), roots, quantity.viewpoint);
  std::vector<double> means;
  for (const Hypotheses::Row& row : table.rows) {
    const Expr held = table.holding(row)(e);
    if (held.known() || table.chance(row) == 0) {
      means.push_back(held.known() ? held.value() : missing);
      continue;
    }
    Expr is_row = 1.0;
    for (std::size_t k = 0; k < row.values.size(); ++k)
      is_row = both(is_row, reduce(Op::min, equal(roots[k], row.values[k])));
    const Expr within = select(is_row, e, 0.0);
    if (table.rows.size() > most_hypotheses_shown || posterior.needs_draws(within)) return std::nullopt;
    means.push_back(posterior.mean(within, Purpose::search).value() / table.chance(row));
  }
  return means;
}

}  // namespace

std::string evidence_as_sum(const Hypotheses& table) {
  Lines terms;
  for (const Hypotheses::Row& row : table.rows) {
    if (table.rows.size() <= most_hypotheses_shown / 2 || row.log_likelihood > -infinity)
      terms.push_back(fmt::format("{} * {}", from_log(row.log_prior), from_log(row.log_likelihood)));
  }
  return notation::equation({"p(data)", notation::sum_of_terms(terms), from_log(table.log_evidence)});
}

void tabulate(const Hypotheses& table, Worksheet& sheet) {
  if (!table.has_data()) return;
  for (const Unknown& unknown : table.part.unknowns) sheet.tabulated.insert(unknown.node);
  Lines lines{
      notation::derivation("Bayes' rule for " + sheet.about({table.unknowns})),
      fmt::format("The likelihood is that of {}{}.", data_in_words(table.part),
                  table.averaged.unknowns.empty() ? "" : ", averaged over " + notation::plain(table.averaged.names()))};
  std::vector<double> chances;
  for (const Hypotheses::Row& row : table.rows) chances.push_back(table.chance(row));
  append(lines, table_lines(table, {"prior", "likelihood", "product", "posterior"}, chances, [&](std::size_t k) {
           const Hypotheses::Row& row = table.rows[k];
           const std::string likelihood = from_log(row.log_likelihood);
           return Lines{from_log(row.log_prior),
                        row.factors.empty() ? likelihood : math(notation::equation({row.factors, likelihood})),
                        from_log(row.log_product()), from_log(row.log_product() - table.log_evidence)};
         }));
  lines.push_back(fmt::format("The products add up to {}.", math(evidence_as_sum(table))));
  lines.emplace_back("Each posterior is its product over that sum.");
  sheet.add_derivation(std::move(lines));
}

void tabulate(const Fit& fit, Worksheet& sheet) {
  const auto is_tabulated = [&](const Unknown& unknown) { return sheet.tabulated.contains(unknown.node); };
  if (fit.method != Method::enumeration || std::ranges::any_of(fit.declared.unknowns, is_tabulated)) return;
  if (const std::optional<Hypotheses> table = hypotheses_of(fit.declared, {})) tabulate(*table, sheet);
}

std::optional<RowSum> mean_over(const Hypotheses& table, const Quantity& quantity, bool is_event, double answer) {
  const std::optional<std::vector<double>> means = row_means(table, quantity);
  if (!means) return std::nullopt;
  const bool picks_rows =
      is_event && std::ranges::all_of(*means, [](double x) { return x == 0 || x == 1 || is_missing(x); });
  const bool is_ratio = picks_rows && table.has_data();
  Lines terms;
  std::vector<double> shares;
  double total = 0, size = 0;
  for (std::size_t k = 0; k < means->size(); ++k) {
    const Hypotheses::Row& row = table.rows[k];
    const double chance = table.chance(row), mean = (*means)[k];
    total += shares.emplace_back(chance == 0 ? 0 : chance * mean);
    size += std::abs(shares.back());
    if (picks_rows ? mean != 1 || row.log_product() == -infinity : chance == 0) continue;
    terms.push_back(
        picks_rows ? from_log(row.log_product())
                   : notation::in_numbers("a b", {{"a", notation::chance(mean)}, {"b", notation::chance(chance)}}));
  }
  if (!(std::abs(total - answer) <= 1e-7 * size + 1e-15)) return std::nullopt;

  RowSum found{{}, notation::sum_of_terms(terms)};
  if (is_ratio) {
    found.formula =
        notation::in_numbers("a / b", {{"a", terms.size() > 1 ? fmt::format("({})", found.formula) : found.formula},
                                       {"b", from_log(table.log_evidence)}});
    found.table = {"The products of the rows where it holds, over the sum of them all:"};
    return found;
  }
  const bool is_a_column = table.unknowns.size() == 1 && table.unknowns[0].node.key() == quantity.values.data.key();
  if (is_a_column && table.has_data()) return found;
  const std::string asked = is_event ? fmt::format("P({})", quantity.text) : quantity.text;
  const bool is_fixed = table.holding(table.rows[0])(quantity.values.data).known();
  const Lines headings{table.has_data() ? "posterior" : "probability",
                       notation::plain(is_event || is_fixed ? asked : fmt::format("E({})", asked))};
  found.table = table_lines(table, is_a_column ? Lines{headings[0]} : headings, shares, [&](std::size_t k) {
    Lines cells{notation::chance(table.chance(table.rows[k]))};
    if (!is_a_column) cells.push_back(std::isnan((*means)[k]) ? "" : notation::chance((*means)[k]));
    return cells;
  });
  return found;
}

}  // namespace bmod::solution
