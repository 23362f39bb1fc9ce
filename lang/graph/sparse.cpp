#include "lang/graph/sparse.hpp"

#include <algorithm>
#include <numeric>

#include "lang/graph/math.hpp"

namespace bmod {
namespace {

constexpr std::size_t unlimited = ~std::size_t{0};

// Errors that constants carry are followed only by operations on the graph.
bool is_plain(const Expr& e) { return e.known() && e->errors.empty(); }

// Collects products of entries and weights into the rows of a new matrix. Plain numbers are multiplied on the spot.
class Mixer {
 public:
  Mixer(const Sparse& matrix, const Expr& weights)
      : matrix_(matrix), weights_(weights), plain_(is_plain(matrix.values) && is_plain(weights)) {}

  std::size_t add_row(const Mixture& mixture) {
    products_.clear();
    for (const Share& share : mixture) {
      if (weights_.known() && weights_.value(share.weight) == 0) continue;
      for (std::uint32_t entry = matrix_.starts[share.row]; entry < matrix_.starts[share.row + 1]; ++entry) {
        if (matrix_.values.known() && matrix_.values.value(entry) == 0) continue;
        products_.push_back({matrix_.columns[entry], entry, static_cast<std::uint32_t>(share.weight)});
      }
    }
    if (!std::ranges::is_sorted(products_, {}, &Product::column))
      std::ranges::stable_sort(products_, {}, &Product::column);
    for (const Product& product : products_) add(product);
    result_.starts.push_back(result_.entries());
    return products_.size();
  }

  Sparse finish() && {
    if (plain_) {
      result_.values = Expr(std::move(numbers_));
    } else if (!entries_.empty()) {
      const Expr weights = weights_.size() == 1 ? weights_ : gather(weights_, std::move(weight_positions_));
      result_.values =
          scatter_add(gather(matrix_.values, std::move(entries_)) * weights, std::move(targets_), result_.entries());
    }
    return std::move(result_);
  }

 private:
  struct Product {
    std::uint32_t column, entry, weight;
  };

  void add(const Product& product) {
    if (result_.entries() == result_.starts.back() || result_.columns.back() != product.column) {
      result_.columns.push_back(product.column);
      if (plain_) numbers_.push_back(0);
    }
    if (plain_) {
      numbers_.back() += matrix_.values.value(product.entry) * weights_.value(product.weight);
    } else {
      entries_.push_back(product.entry);
      weight_positions_.push_back(product.weight);
      targets_.push_back(result_.entries() - 1);
    }
  }

  const Sparse& matrix_;
  const Expr& weights_;
  bool plain_;
  Sparse result_;
  std::vector<Product> products_;
  std::vector<double> numbers_;
  Index entries_, weight_positions_, targets_;
};

// The positions of `keys` sorted by key, and where each key's run starts.
std::pair<Index, Index> counting_sort(const Index& keys, std::size_t count) {
  Index starts(count + 1), order(keys.size());
  for (const std::uint32_t key : keys) ++starts[key + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Index next = starts;
  for (std::uint32_t i = 0; i < keys.size(); ++i) order[next[keys[i]]++] = i;
  return {std::move(order), std::move(starts)};
}

}  // namespace

Index Sparse::row_index() const {
  Index index(entries());
  for (std::uint32_t i = 0; i < rows(); ++i) std::fill(index.begin() + starts[i], index.begin() + starts[i + 1], i);
  return index;
}

std::optional<Sparse> mix_rows(const Sparse& matrix, std::size_t rows, const Expr& weights, std::size_t room,
                               const std::function<void(std::size_t, Mixture&)>& fill) {
  Mixer mixer(matrix, weights);
  Mixture mixture;
  for (std::size_t row = 0, used = 0; row < rows; ++row) {
    mixture.clear();
    fill(row, mixture);
    used += std::max(mixer.add_row(mixture), mixture.size());
    if (used > room) return std::nullopt;
  }
  return std::move(mixer).finish();
}

std::optional<Sparse> take_rows(const Sparse& matrix, const Index& rows, std::size_t room) {
  Sparse result;
  Index entries;
  for (const std::uint32_t row : rows) {
    for (std::uint32_t entry = matrix.starts[row]; entry < matrix.starts[row + 1]; ++entry) {
      entries.push_back(entry);
      result.columns.push_back(matrix.columns[entry]);
    }
    if (entries.size() > room) return std::nullopt;
    result.starts.push_back(entries.size());
  }
  result.values = gather(matrix.values, std::move(entries));
  return result;
}

Sparse add_rows(const Sparse& matrix, const Index& targets, std::size_t rows) {
  const std::pair<Index, Index> sorted = counting_sort(targets, rows);
  return *mix_rows(matrix, rows, 1.0, unlimited, [&](std::size_t row, Mixture& mixture) {
    for (std::uint32_t i = sorted.second[row]; i < sorted.second[row + 1]; ++i) mixture.push_back({sorted.first[i], 0});
  });
}

Sparse stack(std::span<const Sparse* const> pieces) {
  Sparse result;
  std::vector<Expr> values;
  for (const Sparse* piece : pieces) {
    for (std::size_t row = 1; row <= piece->rows(); ++row)
      result.starts.push_back(result.entries() + piece->starts[row]);
    result.columns.insert(result.columns.end(), piece->columns.begin(), piece->columns.end());
    values.push_back(piece->values);
  }
  result.values = concat(std::move(values));
  return result;
}

Sparse add(std::span<const Sparse* const> terms) {
  const std::size_t rows = terms[0]->rows();
  return *mix_rows(stack(terms), rows, 1.0, unlimited, [&](std::size_t row, Mixture& mixture) {
    for (std::size_t k = 0; k < terms.size(); ++k) mixture.push_back({k * rows + row, 0});
  });
}

Sparse transposed(const Sparse& matrix, std::size_t columns) {
  auto [order, starts] = counting_sort(matrix.columns, columns);
  const Index rows = matrix.row_index();
  Sparse result{.starts = std::move(starts)};
  for (const std::uint32_t entry : order) result.columns.push_back(rows[entry]);
  result.values = gather(matrix.values, std::move(order));
  return result;
}

Expr operator*(const Sparse& matrix, const Expr& vector) {
  return scatter_add(matrix.values * gather(vector, matrix.columns), matrix.row_index(), matrix.rows());
}

}  // namespace bmod
