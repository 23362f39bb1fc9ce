#include "runtime/infer/reduce/gaussian/system.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/workers.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/special.hpp"

namespace bmod::conjugate {
namespace {

constexpr std::size_t most_decoupled = 600, most_classes_always = 64;

// Rows whose sds are known multiples of one number.
struct ScaleClass {
  Key key;
  Expr scale;
  Equations equations;
  std::size_t count = 0;
  std::optional<double> typical;
};

class Builder {
 public:
  Builder(std::span<const Expr> block, std::span<const Expr> others)
      : block_(block), others_(others), outer_reader_(others), outer_(others.begin(), others.end()) {
    for (const Expr& unknown : block) system_.size += unknown.size();
    constant_column_ = system_.size;
    for (const Expr& other : others) constant_column_ += other.size();
    outer_.emplace_back(1.0);
  }

  // A long design matrix is read and compressed a stretch at a time, so that it is never copied whole.
  bool add(const Residuals& residuals, AffineReader& reader, std::size_t threads) {
    constexpr std::size_t numbers_at_once = 1 << 14;
    const std::size_t stretch = std::max(numbers_at_once / (system_.size + 1), 32 * system_.size);
    const std::size_t rows = residuals.values.size(), count = (rows + stretch - 1) / stretch;
    if (!is_tall(residuals.values, system_.size) || residuals.sd.size() > 1) return add(residuals, reader);
    bool is_linear = true;
    const auto read_stretch = [&](std::size_t k) {
      Residuals piece = k == 0 ? residuals : Residuals{.sd = residuals.sd};
      piece.values = narrow(residuals.values, consecutive(std::min(stretch, rows - k * stretch), k * stretch));
      auto own = std::make_unique<Builder>(block_, others_);
      AffineReader own_reader(block_);
      if (!own->add(piece, own_reader)) return std::unique_ptr<Builder>();
      for (ScaleClass& group : own->classes_) {
        if (std::optional<Equations> fewer = compressed(group.equations)) group.equations = std::move(*fewer);
      }
      return own;
    };
    Workers::for_short_jobs(count, threads).map(count, read_stretch, [&](std::unique_ptr<Builder> piece) {
      piece ? absorb(std::move(*piece)) : (void)(is_linear = false);
    });
    return is_linear;
  }

  bool add(const Residuals& residuals, AffineReader& reader) {
    const std::size_t rows = residuals.values.size();
    const std::optional<SparseAffine> read = reader.read_sparse(residuals.values);
    if (!read) return false;
    const SparseAffine& line = *read;
    const ScaleFactors factors = factor_scale(residuals.sd);
    const std::size_t repeats = rows / factors.multipliers.size();
    const Expr log_multipliers = sum(log(factors.multipliers)) * static_cast<double>(repeats);
    if (!std::isfinite(log_multipliers.value()) ||
        (residuals.log_jacobian.known() && std::isnan(residuals.log_jacobian.value())))
      return false;
    log_constants_.push_back(residuals.log_jacobian - log_multipliers -
                             static_cast<double>(rows) * special::log_sqrt_two_pi);
    system_.plain_cost += residuals.factoring_cost + static_cast<double>(line.linear->entries() + 4 * rows);

    const bool has_few_scales = factors.base.size() <= std::max(most_classes_always, rows / 4);
    const auto outer =
        line.linear->values.known() && has_few_scales ? outer_reader_.read_sparse(line.offset) : std::nullopt;
    if (outer && outer->linear->values.known() && outer->offset.known()) {
      add_numbers(*line.linear, *outer, factors);
    } else {
      add_formulas(line, factors);
    }
    return true;
  }

  // A field and its noise are the two large classes. The others hold the priors of a few coefficients.
  bool decouple_long() {
    constexpr std::size_t most_unknowns = 2000, most_left_coupled = 16;
    if (classes_.size() < 2 || !formulas_.empty() || system_.size > most_unknowns) return false;
    std::ranges::stable_sort(classes_, std::greater(), &ScaleClass::count);
    std::vector<bool> is_coupled(constant_column_ + 1);
    for (const ScaleClass& group : std::span(classes_).subspan(2)) {
      for (const Equations::Entry& entry : group.equations.entries) is_coupled[entry.column] = true;
    }
    Index inner = consecutive(system_.size);
    if (std::erase_if(inner, [&](std::uint32_t column) { return is_coupled[column]; }) > most_left_coupled)
      return false;
    system_.basis = decouple_sparse({&classes_[0].equations, &classes_[1].equations}, inner, system_.size);
    return system_.basis.has_value();
  }

  System finish() && {
    for (ScaleClass& group : classes_) compress(group);
    fill_in_typical_scales();
    if (!system_.basis && classes_.size() == 2 && formulas_.empty() && system_.size <= most_decoupled && is_dense()) {
      system_.basis = decouple(classes_[0].equations, classes_[1].equations,
                               {*classes_[0].typical, *classes_[1].typical}, system_.size);
    }
    join_rows();
    join_scales();
    system_.log_constant = sum(concat(std::move(log_constants_)));
    return std::move(system_);
  }

 private:
  std::uint32_t class_of(Key key, const Expr& scale) {
    const auto [place, is_new] = class_positions_.try_emplace(key, classes_.size());
    if (is_new) classes_.push_back({key, scale});
    return place->second;
  }

  void absorb(Builder&& later) {
    for (const ScaleClass& theirs : later.classes_) {
      ScaleClass& group = classes_[class_of(theirs.key, theirs.scale)];
      group.count += theirs.count;
      for (std::size_t i = 0; i < theirs.equations.rows(); ++i) {
        std::ranges::copy(theirs.equations.row(i), std::back_inserter(group.equations.entries));
        group.equations.end_row();
      }
    }
    std::ranges::move(later.formulas_, std::back_inserter(formulas_));
    std::ranges::move(later.log_constants_, std::back_inserter(log_constants_));
    system_.plain_cost += later.system_.plain_cost;
  }

  // The class of each element of a base.
  Index classes_of(const ScaleFactors& factors) {
    Index found(factors.base.size());
    std::vector<bool> is_used(found.size());
    for (const std::uint32_t i : factors.elements) is_used[i] = true;
    for (std::uint32_t i = 0; i < found.size(); ++i) {
      if (is_used[i]) found[i] = class_of(combine(factors.base.key(), i), element(factors.base, i));
    }
    return found;
  }

  void add_numbers(const Sparse& block, const SparseAffine& outer, const ScaleFactors& factors) {
    const Index classes = classes_of(factors);
    if (classes.size() == 1 && classes_[classes[0]].count == 0)
      classes_[classes[0]].equations.entries.reserve(block.entries() + 2 * block.rows());
    for (std::size_t i = 0; i < block.rows(); ++i) {
      ScaleClass& group = classes_[classes[factors.elements[factors.elements.size() == 1 ? 0 : i]]];
      const double weight = 1 / factors.multipliers.value(i);
      const auto copy = [&](const Sparse& from, std::size_t row, std::size_t first_column) {
        for (std::size_t k = from.starts[row]; k < from.starts[row + 1]; ++k) {
          group.equations.add(first_column + from.columns[k], weight * from.values.value(k));
        }
      };
      copy(block, i, 0);
      copy(*outer.linear, outer.linear->rows() == 1 ? 0 : i, system_.size);
      group.equations.add(constant_column_, weight * outer.offset.value(i));
      group.equations.end_row();
      ++group.count;
    }
  }

  // Rows that stay as they are, since other unknowns are in their coefficients or give each a scale of its own.
  void add_formulas(const SparseAffine& line, const ScaleFactors& factors) {
    Sparse matrix = *line.linear;
    const std::size_t rows = matrix.rows();
    const Expr& multipliers = factors.multipliers;
    matrix.values = matrix.values / (multipliers.size() == 1 ? multipliers : gather(multipliers, matrix.row_index()));
    formulas_.push_back({std::move(matrix), broadcast(line.offset / multipliers, rows), factors});
  }

  void compress(ScaleClass& group) const {
    if (group.scale.known()) group.typical = 1;
    std::optional<Equations> fewer = compressed(group.equations);
    if (!fewer) return;
    group.equations = std::move(*fewer);
    const std::size_t rows = group.equations.rows();
    const auto last = group.equations.row(rows - 1);
    if (group.typical || last[0].column != constant_column_) return;
    group.typical = std::abs(last[0].value) / std::sqrt(static_cast<double>(group.count - rows + 1));
  }

  // A scale that has no residuals of its own to go by is taken to be like one that has.
  void fill_in_typical_scales() {
    const auto measured =
        std::ranges::find_if(classes_, [](const ScaleClass& c) { return c.typical && !c.scale.known(); });
    const double usual = measured == classes_.end() ? 1 : *measured->typical;
    for (ScaleClass& group : classes_) group.typical = group.typical.value_or(usual);
  }

  bool is_dense() const {
    const NumericRows rows = numeric_rows();
    return choose_pivots(rows.block.starts, rows.block.columns, std::vector<bool>(system_.size, true)).empty();
  }

  struct NumericRows {
    Sparse block, outer;
    Index classes;
  };

  NumericRows numeric_rows() const {
    NumericRows rows;
    std::vector<double> block_values, outer_values;
    std::vector<Equations::Entry> sorted;
    for (std::uint32_t c = 0; c < classes_.size(); ++c) {
      for (std::size_t i = 0; i < classes_[c].equations.rows(); ++i) {
        const auto row = classes_[c].equations.row(i);
        sorted.assign(row.begin(), row.end());
        std::ranges::sort(sorted, {}, &Equations::Entry::column);
        for (const auto [column, value] : sorted) {
          const bool is_outer = column >= system_.size;
          (is_outer ? rows.outer : rows.block).columns.push_back(is_outer ? column - system_.size : column);
          (is_outer ? outer_values : block_values).push_back(value);
        }
        rows.block.starts.push_back(block_values.size());
        rows.outer.starts.push_back(outer_values.size());
        rows.classes.push_back(c);
      }
    }
    rows.block.values = Expr(std::move(block_values));
    rows.outer.values = Expr(std::move(outer_values));
    return rows;
  }

  void join_rows() {
    NumericRows rows = numeric_rows();
    std::vector<const Sparse*> matrices{&rows.block};
    std::vector<Expr> offsets{rows.outer * concat(outer_)};
    system_.rows.classes = std::move(rows.classes);
    for (const Formulas& piece : formulas_) {
      matrices.push_back(&piece.matrix);
      offsets.push_back(piece.offsets);
    }
    system_.rows.matrix = stack(matrices);
    system_.rows.offsets = concat(std::move(offsets));
  }

  void join_scales() {
    std::vector<Expr> scales;
    std::vector<double> counts, typical;
    for (const ScaleClass& group : classes_) {
      scales.push_back(group.scale);
      counts.push_back(static_cast<double>(group.count));
      typical.push_back(*group.typical);
    }
    for (const Formulas& piece : formulas_) {
      const Index& elements = piece.factors.elements;
      const std::size_t first = counts.size(), rows = piece.matrix.rows();
      scales.push_back(gather(piece.factors.base, elements));
      const std::size_t rows_of_each = rows / elements.size();
      counts.resize(first + elements.size(), static_cast<double>(rows_of_each));
      for (std::size_t i = 0; i < rows; ++i) system_.rows.classes.push_back(first + i % elements.size());
    }
    typical.resize(counts.size(), 1);
    const Expr all = concat(std::move(scales));
    const bool is_shared = all.size() == 1 || all.known() || (all->kind == Kind::gather && all.arg(0).size() == 1);
    log_constants_.push_back(-sum(Expr(std::move(counts)) * log(all)));
    if (is_shared) system_.scale = element(all, 0);
    system_.rows.weights = is_shared ? broadcast(1.0, all.size()) : 1 / square(all);
    system_.typical_weights = is_shared ? system_.rows.weights : 1 / square(Expr(std::move(typical)));
  }

  struct Formulas {
    Sparse matrix;
    Expr offsets;
    ScaleFactors factors;
  };

  std::span<const Expr> block_, others_;
  AffineReader outer_reader_;
  std::vector<Expr> outer_;  // what the columns after the block's stand for
  std::uint32_t constant_column_ = 0;
  std::vector<ScaleClass> classes_;
  std::unordered_map<Key, std::uint32_t> class_positions_;
  std::vector<Formulas> formulas_;
  std::vector<Expr> log_constants_;
  System system_;
};

}  // namespace

std::optional<System> build_system(std::span<const Residuals> residuals, AffineReader& reader,
                                   std::span<const Expr> block, std::span<const Expr> other_unknowns,
                                   std::size_t threads, bool decouples_long) {
  Builder builder(block, other_unknowns);
  for (const Residuals& piece : residuals) {
    if (!builder.add(piece, reader, threads)) return std::nullopt;
  }
  if (decouples_long && !builder.decouple_long()) return std::nullopt;
  return std::move(builder).finish();
}

}  // namespace bmod::conjugate
