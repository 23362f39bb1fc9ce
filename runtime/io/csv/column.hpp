// One column of a table. A first pass keeps its numbers and notes what else it holds; once the whole file has settled
// the decimal mark, a second pass is needed only for texts and for decimal commas.
#pragma once

#include "lang/values/value.hpp"
#include "runtime/io/csv/scanner.hpp"
#include "runtime/io/numbers.hpp"

namespace bmod::csv {

// The cells that stand for `missing`, beyond the empty one.
class MissingMarks {
 public:
  explicit MissingMarks(const std::optional<std::vector<std::string>>& given);
  bool is_given(std::string_view cell, const Readings& readings) const;  // by na=, in any column
  bool is_usual(std::string_view cell) const;                            // without na=, among numbers or booleans

 private:
  bool replaced_;
  std::vector<std::pair<std::string, Readings>> given_;
};

// How many cells of some kind there are, and the first of them.
struct Sighting {
  std::size_t count = 0, line = 0;
  std::string_view cell;

  void note(std::string_view text, std::size_t at) {
    if (count++ > 0) return;
    cell = text;
    line = at;
  }
  explicit operator bool() const { return count > 0; }
};

struct Census {
  Sighting plain;                   // numbers that read alike under both decimal marks
  Sighting point_only, comma_only;  // 2.5 and 2,5
  Sighting point_or_group;          // 1.250
  Sighting comma_or_group;          // 1,250
  Sighting booleans, codes, texts, bare_texts, bare_na;

  bool has_numbers() const { return plain || point_only || comma_only || point_or_group || comma_or_group; }
};

struct DecimalMark {
  char mark = '.';
  bool point_is_unsure = false, comma_is_unsure = false;  // whether 1.250, and 1,250, could be read either way
};

class Column {
 public:
  Column(std::string name, const TextFile& file, const MissingMarks& marks, std::size_t expected_rows);

  const std::string& name() const { return name_; }
  const Census& census() const { return census_; }
  bool holds_only_whole_numbers() const;

  void add(const Cell& cell, std::size_t line);
  // Decides the type. True if the cells must then be given again, to `revise`.
  bool settle(const DecimalMark& decimal);
  void revise(std::size_t row, const Cell& cell);
  Value finish(std::size_t rows) &&;

 private:
  double note_number(const Readings& readings, std::string_view text, std::size_t line);
  double code_for(const Cell& cell);
  Diagnostic about(const Sighting& sighting, std::string_view complaint, std::string hint) const;
  std::optional<Diagnostic> why_not_numbers() const;
  std::optional<Diagnostic> why_unsure() const;

  std::string name_;
  const TextFile* file_;
  const MissingMarks* marks_;
  Census census_;
  DecimalMark decimal_;
  std::vector<double> values_, labels_;
  std::optional<Diagnostic> why_text_, fault_;
  std::unordered_map<std::string, double> codes_;  // of the first few thousand distinct cells
};

}  // namespace bmod::csv
