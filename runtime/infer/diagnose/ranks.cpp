#include "runtime/infer/diagnose/ranks.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "lang/graph/special.hpp"
#include "lang/numeric/bounds.hpp"

namespace bmod {
namespace {

constexpr auto by_value = [](const Ranked& a, const Ranked& b) { return a.value < b.value; };

// Linear in time where every element is already near its place.
void insertion_sort(std::vector<Ranked>& items) {
  for (std::size_t i = 1; i < items.size(); ++i) {
    const Ranked item = items[i];
    std::size_t place = i;
    for (; place > 0 && item.value < items[place - 1].value; --place) items[place] = items[place - 1];
    items[place] = item;
  }
}

double score_of(double rank, std::size_t count) { return special::normal_quantile((rank + 0.625) / (count + 0.25)); }

// All the series of a run have one length, so the last table is kept.
const std::vector<double>& scores_by_rank(std::size_t count) {
  thread_local std::vector<double> table;
  if (table.size() == count) return table;
  table.resize(count);
  for (std::size_t rank = 0; 2 * rank < count; ++rank) {
    table[rank] = score_of(rank, count);
    table[count - 1 - rank] = -table[rank];
  }
  return table;
}

}  // namespace

// Draws are spread smoothly, so dealing them into buckets of equal width nearly sorts them, several times faster
// than comparisons would. Crowded buckets are sorted in the usual way.
std::vector<Ranked> sorted_with_positions(std::span<const double> values) {
  constexpr std::size_t crowd = 24;
  const std::size_t count = values.size(), buckets = 2 * count;
  if (count == 0) return {};
  const auto [low, high] = bounds_of(values);
  const double density = (buckets - 1) / (high - low);
  const bool can_deal = density > 0 && std::isfinite(density);
  // Found first, since the processor cannot run ahead of a store whose place it is still working out.
  std::vector<std::uint32_t> bucket_of(count), next(buckets);
  for (std::size_t i = 0; i < count && can_deal; ++i)
    bucket_of[i] = static_cast<std::uint32_t>((values[i] - low) * density);
  for (const std::uint32_t bucket : bucket_of) ++next[bucket];
  std::vector<std::pair<std::uint32_t, std::uint32_t>> crowded;
  std::uint32_t total = 0;
  for (std::uint32_t& start : next) {
    if (start > crowd) crowded.emplace_back(total, total + start);
    total += std::exchange(start, total);
  }
  std::vector<Ranked> sorted(count);
  for (std::uint32_t& bucket : bucket_of) bucket = next[bucket]++;
  for (std::uint32_t i = 0; i < count; ++i) sorted[bucket_of[i]] = {values[i], i};
  for (const auto& [first, last] : crowded) {
    if (std::is_sorted(sorted.begin() + first, sorted.begin() + last, by_value)) continue;
    std::sort(sorted.begin() + first, sorted.begin() + last, by_value);
  }
  insertion_sort(sorted);
  return sorted;
}

std::vector<Ranked> distances_from_median(std::span<const Ranked> sorted) {
  const std::size_t count = sorted.size();
  const double median = sorted[(count - 1) / 2].value / 2 + sorted[count / 2].value / 2;
  // As whole numbers, which have the same order and compare sooner.
  std::vector<std::uint64_t> bits(count);
  for (std::size_t i = 0; i < count; ++i)
    bits[i] = std::bit_cast<std::uint64_t>(sorted[i].value == median ? 0 : std::abs(sorted[i].value - median));
  // The farthest value that is left is always at one end.
  std::vector<Ranked> distances(count);
  for (std::size_t place = count, low = 0, high = count - 1; place-- > 0;) {
    const std::size_t takes_low = bits[low] > bits[high] ? 1 : 0, taken = high - takes_low * (high - low);
    distances[place] = {std::bit_cast<double>(bits[taken]), sorted[taken].position};
    low += takes_low;
    high -= 1 - takes_low;
  }
  return distances;
}

std::vector<double> normal_scores(std::span<const Ranked> sorted) {
  const std::vector<double>& table = scores_by_rank(sorted.size());
  std::vector<double> scores(sorted.size());
  for (std::size_t first = 0, last = 0; first < sorted.size(); first = ++last) {
    while (last + 1 < sorted.size() && sorted[last + 1].value == sorted[first].value) ++last;
    const double score =
        (first + last) % 2 == 0 ? table[(first + last) / 2] : score_of((first + last) / 2.0, sorted.size());
    for (std::size_t i = first; i <= last; ++i) scores[sorted[i].position] = score;
  }
  return scores;
}

}  // namespace bmod
