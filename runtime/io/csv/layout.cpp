#include "runtime/io/csv/layout.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "lang/base/dates.hpp"
#include "runtime/io/amounts.hpp"

namespace bmod::csv {
namespace {

constexpr std::size_t sampled_rows = 1000;
constexpr std::size_t most_title_lines = 5;  // above a table that spaces split, where any line has several cells

std::string shown(char separator) { return separator == '\t' ? "\"\\t\"" : fmt::format("\"{}\"", separator); }

char given_separator(const std::string& text) {
  if (text == "\\t") return '\t';
  if (text.size() != 1 || text.find_first_of("\"\r\n") == 0) {
    throw Error("`sep` of `read` must be one character, but it is \"{}\"", text).hint("a tab is sep=\"\\t\"");
  }
  return text[0];
}

bool is_number_cell(const Cell& cell) {
  return readings_of(cell.raw).is_number() || amount_in(cell.raw).readings.is_number();
}

bool is_digits(const Cell& cell) {
  return !cell.quoted && !cell.raw.empty() && cell.raw.find_first_not_of("0123456789") == cell.raw.npos;
}

// The first rows that are not empty, up to a quote that makes no sense with this separator.
std::vector<Row> sample_of(Scanner scanner, std::size_t most = sampled_rows) {
  std::vector<Row> rows;
  try {
    for (Row row; rows.size() < most && scanner.next(row);) {
      if (row.filled() > 0) rows.push_back(row);
    }
  } catch (const Error&) {
    return rows;
  }
  return rows;
}

// As in `#,name,score`, and in the `# x y` that NumPy writes.
bool heads_the_table(const Row& comment, const Scanner& after) {
  const std::vector<Row> rows = sample_of(after, 2);
  if (rows.empty() || comment.filled() != rows[0].cells.size()) return false;
  if (comment.filled() > 1 && !is_spacing(after.separator()) && comment.cells[1].follows_space() &&
      !rows[0].cells[1].follows_space())
    return false;
  return has_number(rows[0]) || (!has_number(rows.back()) && !comment.cells[0].raw.starts_with("# ") &&
                                 !is_spacing(after.separator()) && comment.cells.size() > 1);
}

std::optional<Layout> from_commented_header(Scanner scanner) {
  Row comment;
  try {
    scanner.next(comment);
  } catch (const Error&) {
    return std::nullopt;
  }
  if (is_spacing(scanner.separator()) && comment.cells[0].raw == "#") comment.cells.erase(comment.cells.begin());
  if (!heads_the_table(comment, scanner)) return std::nullopt;
  return Layout{scanner.separator(), comment, scanner};
}

bool move_to_next_row(Layout& layout) {
  while (layout.body.next(layout.header)) {
    if (layout.header.filled() > 0) return true;
  }
  return false;
}

// With the first row after any comments as its header.
std::optional<Layout> from_first_row(const TextFile& file, char separator, const ReadOptions& options) {
  Layout layout{separator, {}, Scanner(file, separator, options.skip)};
  if (const std::optional<Scanner> last_comment = layout.body.pass_opening_comments()) {
    if (auto commented = options.header == false ? std::nullopt : from_commented_header(*last_comment))
      return commented;
  }
  return move_to_next_row(layout) ? std::optional(layout) : std::nullopt;
}

// Each row may be too long only because a decimal comma, or one in a text, was left without quotes.
bool may_be_shifted(std::span<const Row> rows) {
  for (std::size_t k = 1; k < rows[0].cells.size(); ++k) {
    const auto is_cut_here = [&](const Row& row) {
      const Cell &before = row.cells[k - 1], &after = row.cells[k];
      return after.follows_space() || (is_digits(after) && !before.quoted && is_number_cell(before));
    };
    if (std::ranges::all_of(rows, is_cut_here)) return true;
  }
  return false;
}

// R's write.table gives its row names no cell in the header.
bool starts_with_row_names(const Layout& layout) {
  const std::size_t width = layout.header.cells.size() + 1;
  if (const auto first = sample_of(layout.body, 1); first.empty() || first[0].cells.size() != width) return false;
  const std::vector<Row> rows = sample_of(layout.body);
  std::set<std::string_view> names;
  bool are_quoted = true, are_counted = true, fills_last = false;
  for (const Row& row : rows) {
    if (row.cells.size() != width || row.cells[0].raw.empty() || !names.insert(row.cells[0].raw).second) return false;
    are_quoted = are_quoted && row.cells[0].quoted;
    are_counted = are_counted && row.cells[0].raw == std::to_string(names.size());
    fills_last = fills_last || row.filled() == width;
  }
  if (!fills_last || layout.header.filled() + 1 < width) return false;
  if (!has_number(rows[0]) && has_number(rows.back())) return false;  // the first row is the header, below a title
  const bool is_r_quoting = are_quoted && std::ranges::all_of(layout.header.cells, &Cell::quoted);
  if (width == 2 && !are_counted && !(is_r_quoting && !rows[0].cells[1].quoted)) return false;
  return is_r_quoting || (has_number(rows[0]) && !(layout.separator == ',' && may_be_shifted(rows)));
}

bool add_row_names(Layout& layout, const ReadOptions& options) {
  if (options.header == false || !starts_with_row_names(layout)) return false;
  layout.header.cells.insert(layout.header.cells.begin(), Cell{});
  layout.has_row_names = true;
  return true;
}

std::string_view line_of(const Row& row) {
  return {row.cells.front().raw.data(), row.cells.back().raw.data() + row.cells.back().raw.size()};
}

// As 2,5 and 1,204,300 are, when a single column is split at its commas.
bool is_one_number(const Row& row, char separator) { return separator == ',' && is_number_cell({line_of(row)}); }

// The layout with a header of several cells, below any title. A single column can look like a title, so what
// follows one must look like a table.
std::optional<Layout> with_several_columns(Layout layout, const ReadOptions& options) {
  if (add_row_names(layout, options) || layout.header.filled() > 1) return layout;
  if (options.header == false) return layout.header.cells.size() > 1 ? std::optional(layout) : std::nullopt;
  for (std::size_t lines = 0; layout.header.filled() < 2; ++lines) {
    if (lines == sampled_rows || !layout.body.next(layout.header)) return std::nullopt;
  }
  if (is_one_number(layout.header, layout.separator)) return std::nullopt;
  Row row;
  if (Scanner ahead = layout.body; ahead.next(row) && row.cells.size() == 1) return std::nullopt;
  add_row_names(layout, options);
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

// Those that split the most rows alike; of them, those with the highest header; then those with no row names;
// and then those that make the first line numbers.
std::vector<Layout> best_of(const std::vector<Layout>& layouts, std::size_t rows) {
  if (layouts.size() < 2) return layouts;
  std::vector<Layout> best;
  std::tuple<std::size_t, std::ptrdiff_t, bool, bool> best_score;
  for (const Layout& layout : layouts) {
    const std::tuple score(rows_alike(layout, rows), -static_cast<std::ptrdiff_t>(layout.header.line),
                           !layout.has_row_names, is_all_numbers(layout.header));
    if (!best.empty() && score < best_score) continue;
    if (score > best_score) best.clear();
    best.push_back(layout);
    best_score = score;
  }
  return best;
}

// Whether these are columns, and not the words of a single column. The name of a CSV file speaks for the latter.
bool are_spaced_columns(const Layout& layout, bool is_named_csv) {
  const std::size_t width = layout.header.cells.size();
  const auto ends_in_mark = [](const Cell& cell) {
    return !cell.quoted && (cell.raw.ends_with(',') || cell.raw.ends_with(';'));
  };
  const auto is_quoted = [](const Cell& cell) { return cell.quoted; };
  if (width < 2 || std::ranges::any_of(layout.header.cells, ends_in_mark)) return false;
  const std::vector<Row> rows = sample_of(layout.body);
  if (std::ranges::any_of(layout.header.cells, is_quoted) && rows.empty()) return true;
  if (rows.empty()) return is_all_numbers(layout.header);
  const std::size_t alike = std::ranges::count(rows, width, [](const Row& row) { return row.cells.size(); });
  if (2 * alike < rows.size() || std::ranges::any_of(rows[0].cells, ends_in_mark)) return false;
  if (std::ranges::any_of(layout.header.cells, is_quoted) || std::ranges::any_of(rows[0].cells, is_quoted)) return true;

  const auto is_one_value = [&](const Row& row) {
    const std::string_view line = line_of(row);
    if (readings_of(line).is_number()) return is_named_csv && line.find("  ") == line.npos;
    const bool has_time_or_month = line.find_first_not_of("0123456789 \t.,/-") != line.npos;
    return amount_in(line).readings.is_number() ||
           (has_time_or_month && (date_in(line, DateOrder::dmy) || date_in(line, DateOrder::mdy)));
  };
  const auto is_plain_value = [&](const Row& row) { return row.cells.size() == 1 || is_one_value(row); };
  if (std::ranges::all_of(rows, is_plain_value)) return false;
  if (std::ranges::none_of(rows, has_number)) return !is_named_csv && alike == rows.size();
  const auto is_numbered_label = [&](const Row& row) {  // Plot 1, Plot 2
    return row.cells[0].raw == rows[0].cells[0].raw && !is_number_cell(row.cells[0]);
  };
  return !is_named_csv || (alike == rows.size() && !(width == 2 && std::ranges::all_of(rows, is_numbered_label)));
}

// Any run of spaces may split the cells; or each space, so that two stand round a gap; or only wider runs.
std::optional<Layout> split_by_spaces(const TextFile& file, const ReadOptions& options) {
  const std::string extension = extension_of(file.name());
  std::vector<Layout> layouts;
  for (const char separator : {any_spaces, ' ', wide_spaces}) {
    try {
      std::optional<Layout> layout = from_first_row(file, separator, options);
      for (std::size_t titles = 0; layout && titles <= most_title_lines; ++titles) {
        Layout named = *layout;
        add_row_names(named, options);
        if (titles > 0 && (has_number(named.header) || options.header == false)) break;
        const std::vector<Row> first = sample_of(named.body, 1);
        const bool fits = options.separator || are_spaced_columns(named, extension == ".csv" || extension == ".tsv");
        if (fits && (titles == 0 || (!first.empty() && has_number(first[0])))) {
          layouts.push_back(named);
          break;
        }
        if (!move_to_next_row(*layout)) break;
      }
    } catch (const Error&) {
      continue;
    }
  }
  const auto misfits = [](const Layout& layout) {
    const std::vector<Row> rows = sample_of(layout.body);
    const auto is_misfit = [&](const Row& row) { return row.cells.size() != layout.header.cells.size(); };
    return std::pair(layout.header.line, std::ranges::count_if(rows, is_misfit));
  };
  return layouts.empty() ? std::nullopt : std::optional(*std::ranges::min_element(layouts, {}, misfits));
}

// A header of several cells at the very top needs no second look.
bool is_beyond_doubt(const Layout& layout, const ReadOptions& options) {
  const bool is_at_top = layout.header.line == options.skip + 1;
  return is_at_top && (is_all_numbers(layout.header) || !has_number(layout.header));
}

// Commas within the cells of a table of spaces can pass for separators, with its header taken for a title.
bool beats(const Layout& spaced, const Layout& other) {
  if (spaced.header.line == other.header.line) return is_all_numbers(spaced.header) && !is_all_numbers(other.header);
  const std::vector<Row> first = sample_of(spaced.body, 1);
  return spaced.header.line < other.header.line && !first.empty() &&
         (has_number(first[0]) || spaced.header.cells.back().quoted);
}

// Above a single column of numbers, a title shows by the blank line between it and the name.
Layout below_title(Layout layout, const ReadOptions& options) {
  const std::vector<Row> rows = sample_of(layout.body, 2);
  const bool is_title = options.header != false && rows.size() == 2 && rows[0].line > layout.header.line + 1 &&
                        !has_number(layout.header) && !has_number(rows[0]) && rows[0].cells[0].raw != "NA" &&
                        has_number(rows[1]);
  if (is_title) move_to_next_row(layout);
  return layout;
}

Layout from_header(const TextFile& file, const ReadOptions& options) {
  std::string candidates = options.header == false && options.decimal == "," ? "\t;" : "\t;,";
  if (options.separator) candidates = {given_separator(*options.separator)};
  if (const auto spaced = candidates == " " ? split_by_spaces(file, options) : std::nullopt) return *spaced;
  std::vector<Layout> tables;
  char lone_separator = options.separator ? candidates[0] : no_separator;  // for a table of one column
  for (const char separator : candidates) {
    try {
      const std::optional<Layout> first = from_first_row(file, separator, options);
      if (first && first->header.cells.size() > 1) lone_separator = separator;
      if (const auto table = first ? with_several_columns(*first, options) : std::nullopt) tables.push_back(*table);
    } catch (const Error&) {
      continue;  // quotes make sense only with the right separator
    }
  }
  tables = best_of(best_of(tables, sampled_rows), SIZE_MAX);
  if (!options.separator && (tables.empty() || !is_beyond_doubt(tables[0], options))) {
    const std::optional<Layout> spaced = split_by_spaces(file, options);
    if (spaced && (tables.empty() || beats(*spaced, tables[0]))) return *spaced;
  }
  if (tables.size() > 1) {
    throw Error("{}, line {}: both {} and {} split the header and the rows alike", file.name(), tables[0].header.line,
                shown(tables[0].separator), shown(tables[1].separator))
        .hint("say which, as in read(\"{}\", sep={})", file.name(), shown(tables[0].separator));
  }
  if (!tables.empty()) return tables[0];
  if (const auto single = from_first_row(file, lone_separator, options)) return below_title(*single, options);
  if (options.skip > 0)
    throw Error("{} has nothing after the {} lines that skip= passes over", file.name(), options.skip);
  throw Error("{} is empty", file.name()).hint("a table starts with a line of column names");
}

}  // namespace

bool has_number(const Row& row) { return std::ranges::any_of(row.cells, is_number_cell); }

bool is_all_numbers(const Row& row) {
  const auto is_number_or_gap = [](const Cell& cell) {
    return cell.raw.empty() || cell.raw == "NA" || equal_in_any_case(cell.raw, "nan") || is_number_cell(cell);
  };
  return has_number(row) && std::ranges::all_of(row.cells, is_number_or_gap);
}

Layout find_layout(const TextFile& file, const ReadOptions& options) {
  Layout layout = from_header(file, options);
  if (options.header == false) {
    layout.body = Scanner(file, layout.separator, options.skip);
    layout.body.pass_opening_comments();
  }
  return layout;
}

}  // namespace bmod::csv
