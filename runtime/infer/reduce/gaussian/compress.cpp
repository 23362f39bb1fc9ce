// Multifrontal QR (George and Heath, 1980; Liu, 1986). The rows that start with a column form a small dense front;
// its first row is kept, and the others move on to the columns that they start with.
#include <algorithm>
#include <utility>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"
#include "lang/numeric/dense.hpp"
#include "runtime/infer/reduce/gaussian/equations.hpp"

namespace bmod::conjugate {
namespace {

constexpr std::size_t rows_at_once = 256;  // so that a front stays in the cache
constexpr double free_work = 5e8, work_per_entry = 300;

class Compressor {
 public:
  explicit Compressor(const Equations& given) : given_(given) {
    Index counts;
    for (const Equations::Entry& entry : given.entries) {
      if (entry.column >= counts.size()) counts.resize(entry.column + 1);
      ++counts[entry.column];
    }
    // Rare columns first, as they fill in least. The last column, the constant, stays last.
    order_ = consecutive(counts.size());
    std::stable_sort(order_.begin(), order_.end() - 1,
                     [&](std::uint32_t a, std::uint32_t b) { return counts[a] < counts[b]; });
    rank_.resize(order_.size());
    for (std::uint32_t r = 0; r < order_.size(); ++r) rank_[order_[r]] = r;
    places_.assign(order_.size(), absent);
    waiting_.resize(order_.size());
    for (std::uint32_t id = 0; id < given.rows(); ++id) enqueue(id);
  }

  std::optional<Equations> run() && {
    double work = free_work + work_per_entry * static_cast<double>(given_.entries.size());
    for (const std::uint32_t lead : order_) {
      const Index front = std::move(waiting_[lead]);
      if (front.empty()) continue;
      const Index columns = columns_of(front);
      work -= static_cast<double>(front.size() * columns.size() * std::min(front.size(), columns.size()));
      if (work < 0) return std::nullopt;
      pass_on(factor(front, columns), columns);
    }
    return kept_.entries.size() < given_.entries.size() ? std::optional(std::move(kept_)) : std::nullopt;
  }

 private:
  static constexpr std::uint32_t absent = ~std::uint32_t{0};

  std::span<const Equations::Entry> row(std::size_t id) const {
    return id < given_.rows() ? given_.row(id) : moved_.row(id - given_.rows());
  }

  void enqueue(std::uint32_t id) {
    std::uint32_t first = absent;
    for (const Equations::Entry& entry : row(id)) first = std::min(first, rank_[entry.column]);
    waiting_[order_[first]].push_back(id);
  }

  Index columns_of(const Index& front) {
    Index columns;
    for (const std::uint32_t id : front) {
      for (const Equations::Entry& entry : row(id)) {
        if (std::exchange(places_[entry.column], 0) == absent) columns.push_back(entry.column);
      }
    }
    std::ranges::sort(columns, {}, [&](std::uint32_t column) { return rank_[column]; });
    return columns;
  }

  std::vector<double> factor(const Index& front, const Index& columns) {
    const std::size_t width = columns.size(), most_rows = rows_at_once + 4 * width;
    for (std::uint32_t j = 0; j < width; ++j) places_[columns[j]] = j;
    std::vector<double> rows;
    for (std::size_t next = 0; next < front.size();) {
      poll_interrupt();
      const std::size_t last = std::min(front.size(), next + most_rows);
      std::size_t start = rows.size();
      rows.resize(start + (last - next) * width);
      for (; next < last; ++next, start += width) {
        for (const Equations::Entry& entry : row(front[next])) rows[start + places_[entry.column]] = entry.value;
      }
      if (rows.size() > width) rows = dense::upper_factor(rows, width);
    }
    for (const std::uint32_t column : columns) places_[column] = absent;
    return rows;
  }

  void pass_on(const std::vector<double>& upper, const Index& columns) {
    const std::size_t width = columns.size();
    for (std::size_t i = 0; i * width < upper.size(); ++i) {
      Equations& target = i == 0 ? kept_ : moved_;
      const std::size_t before = moved_.rows();
      for (std::size_t j = i; j < width; ++j) target.add(columns[j], upper[i * width + j]);
      target.end_row();
      if (moved_.rows() > before) enqueue(given_.rows() + before);
    }
  }

  const Equations& given_;
  Equations moved_, kept_;
  Index order_, rank_, places_;
  std::vector<Index> waiting_;  // rows, by their first column
};

}  // namespace

std::optional<Equations> compressed(const Equations& equations) {
  return equations.rows() > 1 ? Compressor(equations).run() : std::nullopt;
}

}  // namespace bmod::conjugate
