#include "runtime/io/totals.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "lang/base/text.hpp"
#include "lang/graph/math.hpp"
#include "runtime/io/labels.hpp"
#include "runtime/io/row_statistics.hpp"

namespace bmod {
namespace {

bool is_text(const ColumnView& column) { return column.element == Element::text; }

// The numbers of one column in some rows.
struct Tally {
  double sum = 0, magnitude = 0, least = infinity, most = -infinity;
  double last_place = 1;  // 0.01 if some have two decimals, and none more
  std::size_t count = 0;

  void add(double x) {
    if (is_missing(x)) return;
    sum += x;
    magnitude += std::abs(x);
    least = std::min(least, x);
    most = std::max(most, x);
    last_place = last_place_of(x, last_place);
    ++count;
  }
};
using Tallies = std::vector<Tally>;

// A sum of one row, or of zeros, shows little.
enum class Evidence : std::uint8_t { none, slight, clear };

class TotalFinder {
 public:
  TotalFinder(std::span<const ColumnView> columns, std::size_t rows) : columns_(columns), rows_(rows) {
    for (const ColumnView& column : columns) {
      if (is_text(column)) note_named_rows(column);
      if (column.element == Element::number && !counts_rows(column)) numbers_.push_back(column.values);
    }
  }

  // Where the statistics at the foot begin. Each has a label of its own, which a level called "average" has not.
  std::optional<std::size_t> foot() const {
    constexpr std::size_t most_rows = 16;
    std::vector<Naming> namings;
    for (std::size_t row = rows_ - 1; row >= 2 && namings.size() < most_rows; --row) {
      const Naming naming = is_empty(row) ? Naming::collective : own_naming(row);
      if (naming == Naming::other) break;
      namings.insert(namings.begin(), naming);
    }
    if (namings.empty() && rows_ > 3 && is_unlabelled(rows_ - 1)) namings = {Naming::mean};
    for (std::span last(namings); !last.empty() && std::ranges::max(last) > Naming::total; last = last.subspan(1)) {
      if (are_statistics(numbers_, rows_ - last.size(), last)) return rows_ - last.size();
    }
    return std::nullopt;
  }

  bool is_empty(std::size_t row) const {
    return std::ranges::all_of(columns_, [&](const ColumnView& column) { return is_missing(column.values[row]); });
  }

  Totals find() {
    if (named_.empty()) return {unlabelled_total()};
    const Tallies unnamed = tally(0, rows_);
    std::map<double, std::vector<std::size_t>> rows_of_label;
    for (const auto& [row, name] : named_) rows_of_label[name.label].push_back(row);
    Totals totals;
    Evidence best = Evidence::none;
    // A label is a total wherever it stands or nowhere, since a level called "all" will add up here and there by
    // chance.
    for (const auto& [label, rows] : rows_of_label) {
      std::vector<Evidence> found;
      for (const std::size_t row : rows) found.push_back(evidence_for(row, unnamed, rows.size() > 1));
      if (std::ranges::min(found) == Evidence::none) continue;
      best = std::max(best, std::ranges::max(found));
      totals.rows.insert(totals.rows.end(), rows.begin(), rows.end());
    }
    if (best != Evidence::clear) totals.rows = unlabelled_total();
    std::ranges::sort(totals.rows);
    for (const std::size_t row : {std::size_t{0}, rows_ - 1}) {
      const auto name = named_.find(row);
      if (name == named_.end() || name->second.naming != Naming::total) continue;
      if (rows_of_label[name->second.label].size() == 1 && !std::ranges::binary_search(totals.rows, row))
        totals.doubtful = row;
    }
    return totals;
  }

 private:
  struct Name {
    double label;
    Naming naming;
  };

  Naming own_naming(std::size_t row) const {
    for (const ColumnView& column : columns_) {
      if (!is_text(column) || is_missing(column.values[row])) continue;
      const Naming naming = naming_of(text_of(column.values[row]));
      if (naming != Naming::other && std::ranges::count(column.values, column.values[row]) == 1) return naming;
    }
    return Naming::other;
  }

  void note_named_rows(const ColumnView& column) {
    std::unordered_map<double, Naming> names;
    for (const double label : column.labels) {
      const Naming naming = naming_of(text_of(label));
      if (naming == Naming::total || naming == Naming::collective) names.emplace(label, naming);
    }
    for (std::size_t row = 0; row < rows_ && !names.empty(); ++row) {
      const auto name = names.find(column.values[row]);
      if (name != names.end()) named_.try_emplace(row, Name{name->first, name->second});
    }
  }

  // Row numbers, which go on counting through a total. 1, 2, 3 is also a sum, so it counts only in the first column.
  bool counts_rows(const ColumnView& column) const {
    if (&column != columns_.data() && rows_ <= 3) return false;
    const std::span<const double> values = column.values.first(rows_);
    const auto breaks_count = [](double a, double b) { return b != a + 1; };
    return column.name == "rowname" || std::ranges::adjacent_find(values, breaks_count) == values.end();
  }

  // Of the rows from `begin` up to `end`.
  Tallies tally(std::size_t begin, std::size_t end, bool with_named = false) const {
    Tallies tallies(numbers_.size());
    for (std::size_t row = begin; row < end; ++row) {
      if (!with_named && named_.contains(row)) continue;
      for (std::size_t k = 0; k < numbers_.size(); ++k) tallies[k].add(numbers_[k][row]);
    }
    return tallies;
  }

  // Some cell must be a sum. In a named row the others may be rates or means, which lie among those that they pool.
  Evidence adds_up(std::size_t row, const Tallies& others, bool is_named) const {
    Evidence evidence = Evidence::none;
    std::size_t sums = 0, pooled = 0;
    for (std::size_t k = 0; k < numbers_.size(); ++k) {
      const double cell = numbers_[k][row];
      const Tally& other = others[k];
      if (is_missing(cell) || other.count == 0) continue;
      Tally all = other;
      all.add(cell);
      const double gap = std::abs(cell - other.sum), rounding = all.last_place * static_cast<double>(all.count) / 2;
      const bool is_near = gap <= std::min(rounding, 0.02 * other.magnitude);
      if (gap <= 1e-12 * other.magnitude || (is_near && all.last_place < 1 && gap <= 0.005 * other.magnitude)) {
        const bool is_clear = (other.count > 1 || (is_named && rows_ == 2)) && other.magnitude > 0;
        evidence = std::max(evidence, is_clear ? Evidence::clear : Evidence::slight);
        sums += is_clear ? 1 : 0;
      } else if (is_near || (cell >= other.least && cell <= other.most)) {
        ++pooled;
      } else {
        return Evidence::none;
      }
    }
    return is_named || pooled == 0 || sums > 1 ? evidence : Evidence::none;
  }

  Evidence evidence_for(std::size_t row, const Tallies& unnamed, bool repeats) const {
    Evidence evidence = adds_up(row, unnamed, true);
    if (evidence != Evidence::clear && (row == 0 || row + 1 == rows_))
      evidence = std::max(evidence, adds_up(row, all_but_end(row), true));
    const auto name = named_.find(row);
    if (evidence == Evidence::clear || (!repeats && name->second.naming != Naming::total)) return evidence;
    const std::size_t above = name == named_.begin() ? 0 : std::prev(name)->first + 1;
    const std::size_t below = std::next(name) == named_.end() ? rows_ : std::next(name)->first;
    return std::max({evidence, adds_up(row, tally(above, row), true), adds_up(row, tally(row + 1, below), true)});
  }

  Tallies all_but_end(std::size_t row) const { return row == 0 ? tally(1, rows_, true) : tally(0, row, true); }

  // It has no texts, and it alone has a gap where the others have their labels.
  bool is_unlabelled(std::size_t row) const {
    bool lacks_label = false;
    for (const ColumnView& column : columns_) {
      if (!is_text(column) && &column != columns_.data()) continue;
      if (!is_missing(column.values[row])) {
        if (is_text(column)) return false;
        continue;
      }
      std::size_t other = 0;
      while (other < rows_ && (other == row || !is_missing(column.values[other]) || is_empty(other))) ++other;
      lacks_label = lacks_label || other == rows_;
    }
    return lacks_label;
  }

  std::vector<std::size_t> unlabelled_total() const {
    for (const std::size_t row : {rows_ - 1, std::size_t{0}}) {
      if (is_unlabelled(row) && adds_up(row, all_but_end(row), false) == Evidence::clear) return {row};
    }
    return {};
  }

  std::span<const ColumnView> columns_;
  std::size_t rows_;
  std::vector<std::span<const double>> numbers_;
  std::map<std::size_t, Name> named_;  // by row
};

// Nothing, unless each field is a plain column.
std::vector<ColumnView> columns_of(const Record& table) {
  std::vector<ColumnView> columns;
  for (std::size_t k = 0; k < table.values.size() && table.rows(); ++k) {
    const Array* array = table.values[k].boxed_array();
    if (!array || array->shape.size() != 1) return {};
    const std::span<const double> values = array->data.values();
    columns.push_back({table.names[k], array->element, values, array->why_text ? array->why_text->labels : values});
  }
  return columns;
}

}  // namespace

Totals find_totals(std::span<const ColumnView> columns, std::size_t rows) {
  if (rows < 2) return {};
  TotalFinder finder(columns, rows);
  const std::optional<std::size_t> foot = finder.foot();
  if (!foot) return finder.find();
  Totals totals{.rows = TotalFinder(columns, *foot).find().rows, .has_statistics = true};
  for (std::size_t row = *foot; row < rows; ++row) {
    if (!finder.is_empty(row)) totals.rows.push_back(row);
  }
  return totals;
}

std::string label_of_row(std::span<const ColumnView> columns, std::size_t row) {
  std::string label;
  for (const ColumnView& column : columns) {
    if (is_text(column) && !is_missing(column.values[row]))
      label += (label.empty() ? "" : ", ") + text_of(column.values[row]);
  }
  return label;
}

Diagnostic totals_left_out(const Totals& totals, std::string_view file, std::string_view place,
                           std::string_view label) {
  const std::size_t more = totals.rows.size() - 1;
  return {fmt::format("{}, {}: the row {} is a {} of other rows, and is left out{}", file, place,
                      label.empty() ? "with no label" : fmt::format("\"{}\"", label),
                      totals.has_statistics ? "summary" : "total",
                      more > 0 ? fmt::format(", with {} more like it", more) : ""),
          fmt::format("read(\"{}\", totals=true) keeps it", file)};
}

Diagnostic doubtful_total(const Totals& totals, std::string_view file, std::string_view label) {
  return {fmt::format("{}: the {} row, \"{}\", is not the total of the others, and so is read as data", file,
                      totals.doubtful == 0U ? "first" : "last", label),
          "if it is no observation, take it out of the file; if it is one, say totals=true"};
}

Value without_totals(const Value& data, std::string_view file, std::vector<Diagnostic>& warnings) {
  if (!data.record()) return data;
  Record record = *data.record();
  const std::vector<ColumnView> columns = columns_of(*data.record());
  if (columns.empty()) {
    for (Value& field : record.values) field = without_totals(field, file, warnings);
    return record;
  }
  const Totals totals = find_totals(columns, columns[0].values.size());
  if (totals.doubtful) warnings.push_back(doubtful_total(totals, file, label_of_row(columns, *totals.doubtful)));
  if (totals.rows.empty()) return data;
  const std::size_t first = totals.rows[0];
  warnings.push_back(totals_left_out(totals, file, fmt::format("row {}", first + 1), label_of_row(columns, first)));
  Index kept = consecutive(columns[0].values.size());
  std::erase_if(kept, [&](std::size_t row) { return std::ranges::binary_search(totals.rows, row); });
  for (Value& field : record.values) {
    Array column = field.array("");
    column.data = gather(column.data, kept);
    column.shape = {Axis(kept.size())};
    if (column.why_text) column.why_text = text_column(*column.why_text, column.why_text->place, column.data->values);
    field = std::move(column);
  }
  return record;
}

}  // namespace bmod
