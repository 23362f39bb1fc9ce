#include "runtime/infer/reduce/enumeration/working.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"

namespace bmod::enumeration {
namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t most_rows = 16, most_columns = 6;
constexpr double most_joint_values = 200'000;

// A probability from its log, also where it would underflow.
std::string from_log(double log_value) {
  if (!(log_value > -infinity)) return "0";
  if (std::abs(log_value) < 700) return fmt::format("{:.4g}", std::exp(log_value));
  const double exponent = std::floor(log_value / std::log(10.0));
  return fmt::format("{:.4g}e{:.0f}", std::exp(log_value - exponent * std::log(10.0)), exponent);
}

Lines aligned(const std::vector<Lines>& rows) {
  const auto length = [](const std::string& text) {
    return static_cast<std::size_t>(std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; }));
  };
  Lines lines(rows.size());
  for (std::size_t column = 0; column < rows[0].size(); ++column) {
    std::size_t width = 0;
    for (const Lines& row : rows) width = std::max(width, length(row[column]));
    for (std::size_t r = 0; r < rows.size(); ++r)
      lines[r] += std::string(2 + width - length(rows[r][column]), ' ') + rows[r][column];
  }
  return lines;
}

// The most probable cells, in their own order.
Index rows_to_show(const Expr& log_joint) {
  Index cells = consecutive(log_joint.size());
  if (cells.size() <= most_rows) return cells;
  std::erase_if(cells, [&](std::uint32_t cell) { return !(log_joint.value(cell) > -infinity); });
  std::ranges::stable_sort(cells, std::greater<>(), [&](std::uint32_t cell) { return log_joint.value(cell); });
  cells.resize(std::min(cells.size(), most_rows));
  std::ranges::sort(cells);
  return cells;
}

Lines bayes_table(const Part& part, std::span<const Expr> domains) {
  Sites sites;
  std::vector<Lines> rows(1);
  std::vector<Expr> roots{part.log_prior(), part.log_likelihood()};
  std::vector<Element> elements;
  for (std::size_t k = 0; k < domains.size(); ++k) {
    const Unknown& unknown = part.unknowns[k];
    sites.add(unknown.node, domains[k]);
    for (std::size_t i = 0; i < unknown.node.size(); ++i) {
      rows[0].push_back(unknown.element_name(i));
      roots.push_back(element(unknown.node, i));
      elements.push_back(unknown.element);
    }
  }
  std::vector<Expr> columns;
  for (const Tables& table : Tabulator(sites, {}).tabulate(roots)) {
    Index positions;
    sites.spread(table.scope(0), table.offset(0), consecutive(sites.count()), positions);
    const Expr column = gather(table.cells, std::move(positions));
    columns.push_back(select(equal(column, column), column, -infinity));
  }
  const Expr joint = columns[0] + columns[1];
  const double total = logsumexp(joint).value();
  rows[0].insert(rows[0].end(), {"prior", "likelihood", "product", "posterior"});
  for (const std::uint32_t cell : rows_to_show(joint)) {
    Lines& row = rows.emplace_back();
    for (std::size_t k = 0; k < elements.size(); ++k) {
      const double value = columns[2 + k].value(cell);
      row.push_back(elements[k] == Element::number && !whole_number(value) ? fmt::format("{:.6g}", value)
                                                                           : written(value, elements[k]));
    }
    for (const double value :
         {columns[0].value(cell), columns[1].value(cell), joint.value(cell), joint.value(cell) - total}) {
      row.push_back(from_log(value));
    }
  }
  Lines lines = aligned(rows);
  lines.insert(
      lines.begin(),
      fmt::format("Bayes' rule for each value of {}: posterior = prior × likelihood / evidence.", part.names()));
  if (rows.size() <= joint.size())
    lines.push_back(fmt::format("These are the {} most probable of {} rows.", rows.size() - 1, joint.size()));
  lines.push_back(fmt::format("The products add up to the evidence, {}.", from_log(total)));
  return lines;
}

}  // namespace

std::function<std::vector<std::string>()> working(Part summed, const Elimination& elimination) {
  const Sites& sites = elimination.sites();
  std::vector<Expr> domains;
  double joint_values = 1, largest = 0;
  for (const Unknown& unknown : summed.unknowns) {
    domains.push_back(sites.domain(sites.first_of(unknown.node)));
    joint_values *= std::pow(domains.back().size(), unknown.node.size());
  }
  for (const Elimination::Batch& batch : elimination.batches()) {
    for (const Elimination::Bucket& bucket : batch.buckets) {
      largest = std::max(largest, sites.cells(bucket.separator) * static_cast<double>(sites.size(bucket.site)));
    }
  }
  return [=, summed = std::move(summed), log_totals = elimination.log_totals()]() -> Lines {
    const bool is_small = summed.size() <= most_columns && joint_values <= most_joint_values;
    try {
      if (log_totals.known() && is_small) return bayes_table(summed, domains);
    } catch (const TooLarge&) {
      // The outline will do.
    }
    Lines lines{fmt::format("Sum over the values of {}{}: no table has more than {} cells.", summed.names(),
                            summed.size() > 1 ? ", one number at a time" : "", largest)};
    if (log_totals.known())
      lines.push_back(fmt::format("The sum of prior × likelihood is {}.", from_log(sum(log_totals).value())));
    return lines;
  };
}

}  // namespace bmod::enumeration
