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
  bool has_given() const { return !given_.empty(); }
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
  Sighting amounts, other_units;    // with the first unit that is met, and with any other
  Sighting accounting;              // (3.5) and 3.5-
  Sighting booleans, codes, texts, bare_texts, bare_na;

  std::size_t numbers() const {
    return plain.count + point_only.count + comma_only.count + point_or_group.count + comma_or_group.count;
  }
  bool has_numbers() const { return numbers() > 0; }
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
  // Once it is settled and revised:
  bool is_text() const { return why_text_.has_value(); }
  bool is_numbers() const { return !why_text_ && !fault_ && !census_.booleans; }
  bool holds_only_whole_numbers() const;
  std::span<const double> values() const { return values_; }  // codes, if it is text
  std::span<const double> labels() const { return labels_; }  // those codes, most of them once

  std::optional<Diagnostic> doubt() const;  // about how its numbers were read

  void add(const Cell& cell, std::size_t line);
  // Decides the type. True if the cells must then be given again, to `revise`.
  bool settle(const DecimalMark& decimal);
  void revise(std::size_t row, const Cell& cell);
  Value finish(std::size_t rows) &&;

 private:
  double note_number(const Readings& readings, std::string_view text, std::size_t line);
  double note_text(const Cell& cell, std::string_view text, bool is_code, std::size_t line);
  std::optional<Diagnostic> why_not_one_unit() const;
  double code_for(const Cell& cell);
  Diagnostic about(const Sighting& sighting, std::string_view complaint, std::string hint) const;
  std::optional<Diagnostic> why_not_numbers() const;
  std::optional<Diagnostic> why_unsure() const;

  std::string name_;
  const TextFile* file_;
  const MissingMarks* marks_;
  Census census_;
  std::string_view unit_;
  std::size_t nonzero_amounts_ = 0;
  DecimalMark decimal_;
  std::vector<double> values_, labels_;
  std::optional<Diagnostic> why_text_, fault_;
  std::unordered_map<std::string, double> codes_;  // of the first few thousand distinct cells
};

}  // namespace bmod::csv
