// The data that a check is about, with the part of the model that each value came from.
#pragma once

#include "runtime/plot/groups.hpp"

namespace bmod {

enum class Reading : std::uint8_t { exact, at_least, at_most };

// The data, or one replicate of them.
struct DataSet {
  std::vector<double> values;
  std::vector<Reading> readings;

  DataSet only(const Index& rows) const { return {picked(values, rows), picked(readings, rows)}; }
};

// A row is one observed number. An element that has a whole weight is so many rows, and a gap is none.
struct ObservedRow {
  std::uint32_t element;    // of the data
  std::uint32_t term;       // of the model
  std::uint32_t position;   // within the term
  Range bounds;             // of a `Censored`
  bool is_flagged = false;  // by its `left=` or `right=`
};

struct Observed {
  std::string name;  // as it is shown
  Span span;
  DataPlace place;
  Array data;
  Subject replicate;  // `predict` of the data
  std::vector<ObservedRow> rows;
  DataSet set;
  std::vector<Group> groups;  // of rows; one without `by=`

  bool is_whole() const { return replicate.values.data.range().whole; }
  bool has_repeats() const;
};

// Of the one expression of a plot, in at most so many groups.
Observed observed_of(const PlotCall& call, std::string_view kind, std::size_t most_groups, Figure& figure);

// A few thousand rows show a shape as well as a million.
void thin_rows(Observed& observed, Figure& figure);

// The rows that one term gave.
struct TermRows {
  const Term* term;
  Index rows, positions;
};
std::vector<TermRows> rows_by_term(const Observed& observed, const Model& model);

}  // namespace bmod
