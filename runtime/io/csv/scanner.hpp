// Splitting text into rows of cells, by RFC 4180 with any separator and any line ending.
#pragma once

#include <vector>

#include "runtime/io/text_file.hpp"

namespace bmod::csv {

constexpr char no_separator = '\0';  // a text file holds none
constexpr char any_spaces = '\1';    // stands for a run of spaces and tabs
constexpr char wide_spaces = '\2';   // the same, but not a single space

constexpr bool is_spacing(char separator) { return separator == any_spaces || separator == wide_spaces; }

// Without spaces round it, no-break ones and tabs included.
std::string_view trimmed(std::string_view text);

// Whether a spreadsheet would run the text, once any apostrophes in front were taken off. Such a text is written
// with one more apostrophe, and read with one fewer.
bool looks_like_formula(std::string_view text);

struct Cell {
  std::string_view raw;  // trimmed if it is bare; between the quotes if not
  bool quoted = false;
  bool has_backslashes = false;  // before its quotes, as R's write.table puts them

  // As a word follows a comma in a sentence. Not for the first cell of a row.
  bool follows_space() const { return !quoted && raw.data()[-1] == ' '; }
  std::string text() const;  // with its escapes undone
};

struct Row {
  std::vector<Cell> cells;
  std::size_t line = 0;  // where it starts

  std::size_t filled() const;  // its length without the empty cells at its end
};

class Scanner {
 public:
  Scanner(const TextFile& file, char separator, std::size_t skipped_lines);

  // Passes over blank lines. False at the end of the file.
  bool next(Row& row);
  // Passes over lines that start with #, and gives a scanner at the last, if any. Later lines that start with # and a
  // space are then comments too. Excel's `sep=;` and Markdown's fence are passed over as well.
  std::optional<Scanner> pass_opening_comments();
  char separator() const { return separator_; }

 private:
  void separated_cells(Row& row);
  void spaced_cells(Row& row);
  Cell bare_cell();
  Cell quoted_cell(std::size_t column);
  void pass_spaces();
  void pass_line();
  void pass_line_end();
  bool at_cell_end() const;

  const TextFile* file_;
  const char *at_, *end_, *released_;
  char separator_;
  bool has_comments_ = false;
  std::size_t line_ = 1;
};

}  // namespace bmod::csv
