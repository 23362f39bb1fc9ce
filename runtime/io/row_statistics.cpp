#include "runtime/io/row_statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/base/spelling.hpp"
#include "lang/base/text.hpp"

namespace bmod {
namespace {

// These name nothing but totals, and the next ones may also begin a name, as in All Saints.
constexpr std::string_view total_words[] = {"total",          "totals", "subtotal", "sum",   "totale", "totaal",
                                            "totalt",         "totaux", "totales",  "summe", "gesamt", "insgesamt",
                                            "gesamtergebnis", "suma",   "summa",    "somme", "razem",  "celkem",
                                            "yhteensä",       "итого",  "всего",    "合計",  "合计",   "总计"};
constexpr std::string_view collective_words[] = {"all",  "overall", "combined", "altogether", "together", "both",
                                                 "alle", "tous",    "toutes",   "ensemble",   "todos",    "σ"};
constexpr std::string_view mean_words[] = {"mean",       "means",        "average", "averages", "avg",
                                           "mittelwert", "durchschnitt", "moyenne", "media",    "média",
                                           "promedio",   "gemiddelde",   "среднее", "平均"};
constexpr std::string_view statistic_words[] = {
    "median", "sd",       "std",   "stdev", "stddev", "dev",   "deviation", "standardabweichung",
    "var",    "variance", "se",    "sem",   "stderr", "error", "min",       "minimum",
    "max",    "maximum",  "range", "n",     "count"};

struct Statistics {
  double mean, sum, range;
  std::vector<double> others;
};

Statistics statistics_of(std::span<const double> column) {
  std::vector<double> x(column.begin(), column.end());
  std::erase_if(x, [](double value) { return !std::isfinite(value); });
  if (x.size() < 2) return {not_a_number, not_a_number, 0};
  std::ranges::sort(x);
  const auto n = static_cast<double>(x.size());
  const double sum = std::reduce(x.begin(), x.end()), range = x.back() - x.front();
  double squares = 0;
  for (const double value : x) squares += (value - sum / n) * (value - sum / n);
  const double median = (x[(x.size() - 1) / 2] + x[x.size() / 2]) / 2, variance = squares / (n - 1);
  return {sum / n,
          sum,
          range,
          {n, x.front(), x.back(), range, median, variance, squares / n, std::sqrt(variance), std::sqrt(squares / n),
           std::sqrt(variance / n)}};
}

// As far as the cell's digits go, unless they are so few that chance would do as well.
bool shows(double cell, double value, double range) {
  return std::abs(cell - value) <= std::min(0.51 * last_place_of(cell), 0.05 * range) + 1e-12 * std::abs(value);
}

}  // namespace

double last_place_of(double x, double at_most) {
  double place = at_most;
  while (place > 1e-9 && std::abs(std::remainder(x, place)) > 1e-11 * std::abs(x)) place /= 10;
  return place;
}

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
    if (naming == Naming::other && std::ranges::count(statistic_words, word) > 0) naming = Naming::statistic;
    if (naming != Naming::statistic && std::ranges::count(mean_words, word) > 0) naming = Naming::mean;
  }
  return naming;
}

bool are_statistics(std::span<const std::span<const double>> numbers, std::size_t first,
                    std::span<const Naming> namings) {
  bool is_promise_kept = false;
  for (const std::span<const double> column : numbers) {
    const Statistics above = statistics_of(column.first(first));
    for (std::size_t k = 0; k < namings.size(); ++k) {
      const double cell = column[first + k];
      if (is_missing(cell)) continue;
      const auto is_shown = [&](double value) { return shows(cell, value, above.range); };
      const bool is_mean = is_shown(above.mean), is_sum = is_shown(above.sum);
      if (!is_mean && !is_sum && (namings[k] == Naming::mean || std::ranges::none_of(above.others, is_shown)))
        return false;
      const bool is_as_named = namings[k] == Naming::mean ? is_mean : namings[k] == Naming::total && is_sum;
      is_promise_kept = is_promise_kept || (is_as_named && above.range > 0);
    }
  }
  return is_promise_kept;
}

}  // namespace bmod
