#include "runtime/io/csv/table.hpp"

#include <algorithm>

#include "lang/base/limits.hpp"
#include "lang/base/spelling.hpp"
#include "runtime/io/csv/column.hpp"
#include "runtime/io/csv/layout.hpp"

namespace bmod::csv {
namespace {

constexpr std::string_view total_labels[] = {"total", "totals", "grand total", "sum"};

// A stray "2,5" among remarks says little, so columns of texts count only where the others settle nothing. Where cells
// disagree, the commoner mark wins, and no cell that reads both ways is trusted.
DecimalMark settle_decimal_mark(std::span<const Column> columns, char separator) {
  for (const bool among_texts : {false, true}) {
    std::size_t points = 0, commas = 0;
    for (const Column& column : columns) {
      if (static_cast<bool>(column.census().texts) != among_texts) continue;
      points += column.census().point_only.count;
      commas += column.census().comma_only.count;
    }
    const bool disputed = points > 0 && commas > 0;
    if (points + commas > 0) return {commas > points ? ',' : '.', disputed, disputed};
  }
  return {.point_is_unsure = separator == ';', .comma_is_unsure = true};
}

std::optional<DecimalMark> given_decimal_mark(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  if (*text != "." && *text != ",") throw Error("`decimal` of `read` must be \".\" or \",\", but it is \"{}\"", *text);
  return DecimalMark{text->front()};
}

class TableReader {
 public:
  TableReader(const TextFile& file, const ReadOptions& options)
      : file_(file),
        marks_(options.na),
        given_mark_(given_decimal_mark(options.decimal)),
        layout_(find_layout(file, options)),
        width_(layout_.header.filled()) {
    const std::size_t expected_rows = std::min(file.line_feeds(), file.text().size() / width_);
    limits::check_array_size(static_cast<double>(expected_rows) * static_cast<double>(width_));
    for (std::size_t k = 0; k < width_; ++k) {
      const std::string name = composed(trimmed(layout_.header.cells[k].text()));
      columns_.emplace_back(k == 0 && name.empty() ? "rowname" : name, file, marks_, expected_rows);
    }
  }

  Record read(std::vector<Diagnostic>& warnings) {
    read_cells();
    revise_cells();
    add_warnings(warnings);
    return assemble();
  }

 private:
  bool is_unnamed(std::size_t k) const { return trimmed(layout_.header.cells[k].raw).empty(); }

  // An empty row that is too short to be a row of missing values is a blank line.
  bool next_row(Scanner& scanner, Row& row) const {
    while (scanner.next(row)) {
      if (row.cells.size() >= width_ || row.filled() > 0) return true;
    }
    return false;
  }

  void read_cells() {
    Scanner scanner = layout_.body;
    Row row;
    for (std::size_t seen = 1; next_row(scanner, row); ++seen) {
      if (row.filled() > 0) {
        check_length(row);
        rows_ = seen;
        last_label_ = {row.cells[0].raw, row.line};
      }
      for (std::size_t k = 0; k < width_; ++k) {
        if (columns_[k].name().empty()) check_no_data(row, k);
        columns_[k].add(row.cells[k], row.line);
      }
    }
  }

  // Empty cells past the end of the header are dropped only if every row has them: in one row alone they show a shift.
  void check_length(const Row& row) {
    const std::size_t length = row.cells.size(), header_length = layout_.header.cells.size();
    if (rows_ == 0) first_row_ = row;
    const std::size_t first_length = first_row_.cells.size();
    if (length < width_ || row.filled() > header_length) throw wrong_length(row);
    if (length != first_length && std::max(length, first_length) > header_length) {
      throw wrong_length(length > header_length ? row : first_row_);
    }
    for (std::size_t k = width_; k < length; ++k) check_no_data(row, k);
  }

  Error wrong_length(const Row& row) const {
    const std::size_t length = row.cells.size();
    Error error("{}, line {}: this row has {} cell{}, but the header on line {} has {}", file_.name(), row.line, length,
                length == 1 ? "" : "s", layout_.header.line, length < width_ ? width_ : layout_.header.cells.size());
    if (rows_ == 0)
      return std::move(error).hint("if the header is further down, pass over what is above it with skip=");
    if (length < width_) return std::move(error).hint("a missing value is an empty cell; notes must be taken out");
    return std::move(error).hint("a cell that holds the separator must be in quotes");
  }

  void check_no_data(const Row& row, std::size_t k) const {
    if (trimmed(row.cells[k].raw).empty()) return;
    throw Error("{}, line {}: column {} has data, but no name in the header on line {}", file_.name(), row.line, k + 1,
                layout_.header.line)
        .hint("name the column, or if the header is further down, pass over what is above it with skip=");
  }

  void revise_cells() {
    const DecimalMark decimal = given_mark_ ? *given_mark_ : settle_decimal_mark(columns_, layout_.separator);
    std::vector<std::size_t> unfinished;
    for (std::size_t k = 0; k < width_; ++k) {
      if (columns_[k].settle(decimal)) unfinished.push_back(k);
    }
    if (unfinished.empty()) return;
    Scanner scanner = layout_.body;
    Row row;
    for (std::size_t i = 0; i < rows_ && next_row(scanner, row) && row.cells.size() >= width_; ++i) {
      for (const std::size_t k : unfinished) columns_[k].revise(i, row.cells[k]);
    }
  }

  void add_warnings(std::vector<Diagnostic>& warnings) const {
    if (rows_ == 0) warnings.push_back({fmt::format("{} has a header but no rows", file_.name())});
    const auto is_number = [](const Column& column) { return readings_of(column.name()).is_number(); };
    if (std::ranges::all_of(columns_, is_number)) {
      warnings.push_back({fmt::format("{}, line {}: these numbers are taken as the names of the columns", file_.name(),
                                      layout_.header.line),
                          "if they are data, add a line of names above them"});
    }
    const auto [label, line] = last_label_;
    const auto is_label = [&, label = label](std::string_view word) { return equal_in_any_case(label, word); };
    if (rows_ > 1 && std::ranges::any_of(total_labels, is_label)) {
      warnings.push_back({fmt::format("{}, line {}: the last row, \"{}\", is read as data", file_.name(), line, label),
                          "if it adds up the other rows, take it out of the file"});
    }
  }

  Value repeated_name(const std::string& name, std::span<const std::size_t> positions) const {
    Diagnostic fault{fmt::format("{}, line {}: `{}` is the name of both column {} and column {}", file_.name(),
                                 layout_.header.line, name, positions[0] + 1, positions[1] + 1),
                     "give them different names in the file"};
    return std::make_shared<Fault>(std::move(fault), rows_);
  }

  Record assemble() {
    std::vector<std::size_t> kept;
    std::unordered_map<std::string, std::vector<std::size_t>> positions;
    for (std::size_t k = 0; k < width_; ++k) {
      if (is_unnamed(k) && (k > 0 || columns_[k].holds_only_whole_numbers())) continue;
      kept.push_back(k);
      positions[columns_[k].name()].push_back(k);
    }
    Record table{.from_file = true, .by_rows = true};
    for (const std::size_t k : kept) {
      const std::string name = columns_[k].name();
      const std::vector<std::size_t>& namesakes = positions[name];
      table.add(name, namesakes.size() > 1 ? repeated_name(name, namesakes) : std::move(columns_[k]).finish(rows_));
    }
    return table;
  }

  const TextFile& file_;
  MissingMarks marks_;
  std::optional<DecimalMark> given_mark_;
  Layout layout_;
  std::size_t width_, rows_ = 0;  // without the empty columns and rows at the end
  Row first_row_;
  std::pair<std::string_view, std::size_t> last_label_;  // the first cell of the last row, and its line
  std::vector<Column> columns_;
};

}  // namespace

Value read_table(const TextFile& file, const ReadOptions& options, std::vector<Diagnostic>& warnings) {
  return TableReader(file, options).read(warnings);
}

}  // namespace bmod::csv
