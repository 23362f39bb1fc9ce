#include "runtime/io/csv/table.hpp"

#include <algorithm>

#include "lang/base/limits.hpp"
#include "lang/base/spelling.hpp"
#include "lang/base/text.hpp"
#include "runtime/io/csv/column.hpp"
#include "runtime/io/csv/layout.hpp"
#include "runtime/io/totals.hpp"

namespace bmod::csv {
namespace {

constexpr std::size_t most_footnote_rows = 50;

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

// A line that says of itself that it is a note. One with a mere sign in front must have no other cell.
bool opens_footnote(const Row& row) {
  const std::string_view first = row.cells[0].raw;
  if (first.empty() || (first[0] >= '0' && first[0] <= '9')) return false;
  for (const std::string_view word : {"source:", "sources:", "note:", "notes:", "quelle:", "fuente:"}) {
    if (equal_in_any_case(first.substr(0, word.size()), word)) return true;
  }
  for (const std::string_view sign : {"*", "# ", "†", "```"}) {
    if (first.starts_with(sign)) return row.filled() == 1;
  }
  return false;
}

// The lines of a file that are not data.
struct LeftOut {
  std::vector<std::size_t> lines;   // totals, and any empty rows after them
  std::size_t footnote = SIZE_MAX;  // where it starts
};

// What is to be left out shows only when all is read, and would by then have had a say in the columns' types. So a file
// that has such rows is read twice: first without `left_out`.
class TableReader {
 public:
  TableReader(const TextFile& file, const Layout& layout, const ReadOptions& options, const LeftOut* left_out = nullptr)
      : file_(file),
        marks_(options.na),
        given_mark_(given_decimal_mark(options.decimal)),
        layout_(layout),
        has_header_(options.header.value_or(true)),
        left_out_(left_out),
        width_(has_header_ ? layout_.header.filled() : layout_.header.cells.size()) {
    const std::size_t expected_rows = std::min(file.line_feeds() + 1, file.text().size() / width_);
    limits::check_array_size(static_cast<double>(expected_rows) * static_cast<double>(width_));
    for (std::size_t k = 0; k < width_; ++k) {
      const std::string name =
          has_header_ ? composed(trimmed(layout_.header.cells[k].text())) : fmt::format("column_{}", k + 1);
      columns_.emplace_back(k == 0 && name.empty() ? "rowname" : name, file, marks_, expected_rows);
    }
    if (!options.header) check_has_names();
    read_cells();
    revise_cells();
  }

  // The first row, if it has no labels, and words stand in it above columns that are otherwise numbers.
  std::optional<std::size_t> line_of_units() const {
    bool has_unit = false;
    for (std::size_t k = 0; k < width_ && has_header_ && rows_ > 1 && width_ > 1; ++k) {
      const std::string_view cell = first_row_.cells[k].raw;
      const Census& census = columns_[k].census();
      if (cell.empty() || cell == "-") continue;
      const bool is_lone_word = census.texts.count == 1 && census.texts.line == first_row_.line && census.has_numbers();
      if (!is_lone_word || cell.find_first_of("0123456789") < 2) return std::nullopt;
      has_unit = true;
    }
    return has_unit ? std::optional(first_row_.line) : std::nullopt;
  }

  // Nothing, if this reading stands.
  std::optional<LeftOut> rows_to_leave_out(bool keeps_totals, std::vector<Diagnostic>& warnings) const {
    const std::vector<ColumnView> columns = views();
    const Totals totals = find_totals(columns, rows_);
    if (totals.doubtful && !keeps_totals)
      warnings.push_back(doubtful_total(totals, file_.name(), label_of_row(columns, *totals.doubtful)));
    LeftOut left_out;
    if (!totals.rows.empty() && !keeps_totals) {
      left_out.lines = lines_of(totals.rows);
      warnings.push_back(totals_left_out(totals, file_.name(), fmt::format("line {}", left_out.lines[0]),
                                         label_of_row(columns, totals.rows[0])));
    }
    const bool ends_in_total = !totals.rows.empty() && totals.rows.back() + 1 == rows_;
    const auto is_filled = [](const Row& row) { return row.filled() > 0; };
    const auto note =
        ends_in_total ? std::ranges::find_if(held_, is_filled) : std::ranges::find_if(held_, opens_footnote);
    if (note != held_.end()) {
      left_out.footnote = note->line;
      warnings.push_back(
          {fmt::format("{}, line {}: from here on is a footnote, which is left out", file_.name(), note->line)});
    }
    return left_out.lines.empty() && held_.empty() ? std::nullopt : std::optional(std::move(left_out));
  }

  Value finish(std::vector<Diagnostic>& warnings) && {
    if (rows_ == 0) warnings.push_back({fmt::format("{} has a header but no rows", file_.name())});
    for (const Column& column : columns_) {
      if (auto doubt = column.doubt()) warnings.push_back(std::move(*doubt));
    }
    if (has_header_) return assemble();
    const auto is_blank = [](const Column& column) { return std::ranges::all_of(column.values(), is_missing); };
    while (width_ > layout_.header.filled() && is_blank(columns_[width_ - 1])) --width_;
    const bool is_matrix = std::ranges::all_of(columns_, &Column::is_numbers);
    const Value table = assemble();
    if (!is_matrix) return table;
    return Array{table.array("").data, {rows_, width_}};
  }

 private:
  bool is_unnamed(std::size_t k) const { return has_header_ && trimmed(layout_.header.cells[k].raw).empty(); }

  std::string header_place() const {
    return fmt::format("the {} on line {}", has_header_ ? "header" : "first row", layout_.header.line);
  }

  // pandas numbers the columns that have no names, and years often stand above labelled rows.
  void check_has_names() const {
    if (!is_all_numbers(layout_.header)) return;
    Row first;
    if (Scanner ahead = layout_.body; is_unnamed(0) && ahead.next(first)) {
      const bool is_counted = first.cells[0].raw == "0" && layout_.header.cells[1].raw == "0";
      if (is_counted || first.cells[0].quoted || !is_all_numbers(first)) return;
    }
    throw Error("{}, line {}: this line holds numbers, where the names of the columns are expected", file_.name(),
                layout_.header.line)
        .hint("write read(\"{}\", header=false) if it is data, or header=true if these are the names", file_.name());
  }

  // An empty row that is too short to be a row of missing values is a blank line.
  bool next_row(Scanner& scanner, Row& row) const {
    while (scanner.next(row)) {
      if (left_out_ && row.line >= left_out_->footnote) return false;
      if (left_out_ && std::ranges::binary_search(left_out_->lines, row.line)) continue;
      if (row.cells.size() >= width_ || row.filled() > 0) return true;
    }
    return false;
  }

  bool may_be_footnote(const Row& row) const {
    if (left_out_ || rows_ == 0) return false;
    const std::size_t filled = row.filled();
    if (filled == 0) return !held_.empty();
    if (opens_footnote(row)) return !opens_footnote(Row{{first_row_.cells[0]}});
    if (width_ == 1) return false;
    if (filled == 1 || filled > width_ || row.cells.size() < width_) return !is_all_numbers(row);
    // A sentence that a comma has split, below rows of numbers.
    return row.cells[1].follows_space() && !has_number(row) && has_number(first_row_);
  }

  void read_cells() {
    Scanner scanner = layout_.body;
    for (Row row; next_row(scanner, row);) {
      if (held_.size() < most_footnote_rows && may_be_footnote(row)) {
        held_.push_back(row);
        continue;
      }
      for (const Row& earlier : held_) add_row(earlier);
      held_.clear();
      add_row(row);
    }
  }

  void add_row(const Row& row) {
    ++rows_seen_;
    if (row.filled() > 0) {
      check_length(row);
      rows_ = rows_seen_;
    }
    for (std::size_t k = 0; k < width_; ++k) {
      if (columns_[k].name().empty()) check_no_data(row, k);
      columns_[k].add(row.cells[k], row.line);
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
    Error error("{}, line {}: this row has {} cell{}, but {} has {}", file_.name(), row.line, length,
                length == 1 ? "" : "s", header_place(), length < width_ ? width_ : layout_.header.cells.size());
    if (is_spacing(layout_.separator))
      return std::move(error).hint("between spaces a missing value is NA, and a text that holds a space is in quotes");
    if (rows_ == 0 && length == width_ + 1 && layout_.separator == ',') {
      return std::move(error).hint(
          "a cell that holds a comma must be in quotes; above row names, start the header with a comma; and skip= "
          "passes over a title");
    }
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

  std::vector<ColumnView> views() const {
    std::vector<ColumnView> all;
    for (const Column& column : columns_) {
      const Element unless_text = column.census().booleans ? Element::boolean : Element::number;
      all.push_back({column.name(), column.is_text() ? Element::text : unless_text, column.values(), column.labels()});
    }
    return all;
  }

  std::vector<std::size_t> lines_of(std::span<const std::size_t> totals) const {
    std::vector<std::size_t> lines;
    Scanner scanner = layout_.body;
    Row row;
    bool follows_total = false;
    for (std::size_t i = 0; i < rows_ && next_row(scanner, row); ++i) {
      follows_total = std::ranges::binary_search(totals, i) || (follows_total && row.filled() == 0);
      if (follows_total) lines.push_back(row.line);
    }
    return lines;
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
  const Layout& layout_;
  bool has_header_;
  const LeftOut* left_out_;
  std::size_t width_, rows_ = 0;  // without the empty columns and rows at the end
  std::size_t rows_seen_ = 0;
  Row first_row_;
  std::vector<Row> held_;  // the latest rows, if they would be a footnote at the end of the file
  std::vector<Column> columns_;
};

}  // namespace

Value read_table(const TextFile& file, const ReadOptions& options, std::vector<Diagnostic>& warnings) {
  Layout layout = find_layout(file, options);
  std::optional<TableReader> reader(std::in_place, file, layout, options);
  if (const std::optional<std::size_t> line = reader->line_of_units()) {
    warnings.push_back({fmt::format("{}, line {}: this row is taken for the units of the columns, and is left out",
                                    file.name(), *line),
                        "if its words stand for missing values, name them with na="});
    for (Row row; row.line != *line;) layout.body.next(row);
    reader.emplace(file, layout, options);
  }
  const std::optional<LeftOut> left_out = reader->rows_to_leave_out(options.totals, warnings);
  if (left_out) reader.emplace(file, layout, options, &*left_out);
  return std::move(*reader).finish(warnings);
}

}  // namespace bmod::csv
