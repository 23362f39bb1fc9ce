#include "runtime/io/csv/layout.hpp"

#include <algorithm>

#include "runtime/io/numbers.hpp"

namespace bmod::csv {
namespace {

constexpr std::string_view separators = "\t;,";
constexpr std::size_t sampled_rows = 1000;

std::string shown(char separator) { return separator == '\t' ? "\"\\t\"" : fmt::format("\"{}\"", separator); }

char given_separator(const std::string& text) {
  if (text == "\\t") return '\t';
  if (text.size() != 1 || text.find_first_of("\"\r\n") == 0) {
    throw Error("`sep` of `read` must be one character, but it is \"{}\"", text).hint("a tab is sep=\"\\t\"");
  }
  return text[0];
}

std::optional<Layout> from_first_row(const TextFile& file, char separator, std::size_t skip) {
  Layout layout{separator, {}, Scanner(file, separator, skip)};
  while (layout.body.next(layout.header)) {
    if (layout.header.filled() > 0) return layout;
  }
  return std::nullopt;
}

// As 2,5 and 1,204,300 are, when a single column is split at its commas.
bool is_one_number(const Row& row, char separator) {
  std::string line;
  for (const Cell& cell : row.cells) line.append(cell.raw) += separator;
  line.pop_back();
  return separator == ',' && readings_of(line).is_number();
}

// The layout with a header of several cells, below any title. A single column can look like a title, so what
// follows one must look like a table.
std::optional<Layout> with_several_columns(Layout layout) {
  if (layout.header.filled() > 1) return layout;
  for (std::size_t lines = 0; layout.header.filled() < 2; ++lines) {
    if (lines == sampled_rows || !layout.body.next(layout.header)) return std::nullopt;
  }
  if (is_one_number(layout.header, layout.separator)) return std::nullopt;
  Row row;
  if (Scanner ahead = layout.body; ahead.next(row) && row.cells.size() == 1) return std::nullopt;
  return layout;
}

// How many rows are as long as the header, up to a quote that makes no sense with this separator.
std::size_t rows_alike(Layout layout, std::size_t most) {
  const std::size_t named = layout.header.filled();
  std::size_t alike = 0;
  try {
    Row row;
    for (std::size_t seen = 0; seen < most && layout.body.next(row); ++seen) {
      if (row.cells.size() >= named && row.filled() <= named) ++alike;
    }
  } catch (const Error&) {
    return alike;
  }
  return alike;
}

// Those that split the most rows alike, and of them, those with the highest header.
std::vector<Layout> best_of(const std::vector<Layout>& layouts, std::size_t rows) {
  if (layouts.size() < 2) return layouts;
  std::vector<Layout> best;
  std::pair<std::size_t, std::ptrdiff_t> best_score;
  for (const Layout& layout : layouts) {
    const std::pair score(rows_alike(layout, rows), -static_cast<std::ptrdiff_t>(layout.header.line));
    if (!best.empty() && score < best_score) continue;
    if (score > best_score) best.clear();
    best.push_back(layout);
    best_score = score;
  }
  return best;
}

}  // namespace

Layout find_layout(const TextFile& file, const ReadOptions& options) {
  const std::string candidates =
      options.separator ? std::string{given_separator(*options.separator)} : std::string(separators);
  std::vector<Layout> tables;
  char lone_separator = options.separator ? candidates[0] : no_separator;  // for a table of one column
  for (const char separator : candidates) {
    try {
      const std::optional<Layout> first = from_first_row(file, separator, options.skip);
      if (first && first->header.cells.size() > 1) lone_separator = separator;
      if (const auto table = first ? with_several_columns(*first) : std::nullopt) tables.push_back(*table);
    } catch (const Error&) {
      continue;  // quotes make sense only with the right separator
    }
  }
  tables = best_of(best_of(tables, sampled_rows), SIZE_MAX);
  if (tables.size() > 1) {
    throw Error("{}, line {}: both {} and {} split the header and the rows alike", file.name(), tables[0].header.line,
                shown(tables[0].separator), shown(tables[1].separator))
        .hint("say which, as in read(\"{}\", sep={})", file.name(), shown(tables[0].separator));
  }
  if (!tables.empty()) return tables[0];
  if (const auto single = from_first_row(file, lone_separator, options.skip)) return *single;
  if (options.skip > 0)
    throw Error("{} has nothing after the {} lines that skip= passes over", file.name(), options.skip);
  throw Error("{} is empty", file.name()).hint("a table starts with a line of column names");
}

}  // namespace bmod::csv
