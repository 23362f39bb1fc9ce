#include "runtime/io/csv/totals.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "lang/base/spelling.hpp"
#include "lang/base/text.hpp"

namespace bmod::csv {
namespace {

// These name nothing but totals, and the next ones may also begin a name, as in All Saints.
constexpr std::string_view total_words[] = {"total",          "totals", "subtotal", "sum",   "totale", "totaal",
                                            "totalt",         "totaux", "totales",  "summe", "gesamt", "insgesamt",
                                            "gesamtergebnis", "suma",   "summa",    "somme", "razem",  "celkem",
                                            "yhteensä",       "итого",  "всего",    "合計",  "合计",   "总计"};
constexpr std::string_view collective_words[] = {"all",  "overall", "combined", "altogether", "together", "both",
                                                 "alle", "tous",    "toutes",   "ensemble",   "todos",    "σ"};

enum class Naming : std::uint8_t { other, collective, total };

Naming naming_of(std::string_view label) {
  constexpr std::string_view breaks = " .,:;()[]*_-";
  constexpr std::size_t longest = 60;
  if (label.size() > longest) return Naming::other;
  const std::string lower = caseless(label);
  Naming naming = Naming::other;
  const std::size_t first = lower.find_first_not_of(breaks);
  for (std::size_t start = first, end = 0; start != lower.npos; start = lower.find_first_not_of(breaks, end)) {
    end = std::min(lower.find_first_of(breaks, start), lower.size());
    const std::string_view word = std::string_view(lower).substr(start, end - start);
    if (std::ranges::count(total_words, word) > 0) return Naming::total;
    if (start == first && std::ranges::count(collective_words, word) > 0) naming = Naming::collective;
  }
  return naming;
}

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
    while (last_place > 1e-9 && std::abs(std::remainder(x, last_place)) > 1e-11 * std::abs(x)) last_place /= 10;
    ++count;
  }
};
using Tallies = std::vector<Tally>;

// A sum of one row, or of zeros, shows little.
enum class Evidence : std::uint8_t { none, slight, clear };

class TotalFinder {
 public:
  TotalFinder(std::span<const Column> columns, std::size_t rows) : columns_(columns), rows_(rows) {
    for (const Column& column : columns) {
      if (column.is_text()) note_named_rows(column);
      if (!column.is_text() && !column.census().booleans && !counts_rows(column)) numbers_.push_back(column.values());
    }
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

  void note_named_rows(const Column& column) {
    std::unordered_map<double, Naming> names;
    for (const double label : column.labels()) {
      if (const Naming naming = naming_of(text_of(label)); naming != Naming::other) names.emplace(label, naming);
    }
    for (std::size_t row = 0; row < rows_ && !names.empty(); ++row) {
      const auto name = names.find(column.values()[row]);
      if (name != names.end()) named_.try_emplace(row, Name{name->first, name->second});
    }
  }

  // Row numbers, which go on counting through a total. 1, 2, 3 is also a sum, so it counts only in the first column.
  bool counts_rows(const Column& column) const {
    if (&column != columns_.data() && rows_ <= 3) return false;
    const std::span<const double> values = column.values().first(rows_);
    const auto breaks_count = [](double a, double b) { return b != a + 1; };
    return column.name() == "rowname" || std::ranges::adjacent_find(values, breaks_count) == values.end();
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

  bool is_empty(std::size_t row) const {
    return std::ranges::all_of(columns_, [&](const Column& column) { return is_missing(column.values()[row]); });
  }

  // It has no texts, and it alone has a gap where the others have their labels.
  bool is_unlabelled(std::size_t row) const {
    bool lacks_label = false;
    for (const Column& column : columns_) {
      if (!column.is_text() && &column != columns_.data()) continue;
      if (!is_missing(column.values()[row])) {
        if (column.is_text()) return false;
        continue;
      }
      std::size_t other = 0;
      while (other < rows_ && (other == row || !is_missing(column.values()[other]) || is_empty(other))) ++other;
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

  std::span<const Column> columns_;
  std::size_t rows_;
  std::vector<std::span<const double>> numbers_;
  std::map<std::size_t, Name> named_;  // by row
};

}  // namespace

Totals find_totals(std::span<const Column> columns, std::size_t rows) {
  return rows < 2 ? Totals() : TotalFinder(columns, rows).find();
}

}  // namespace bmod::csv
