#include "stdlib/distributions/multivariate/smooth_kernel.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/base/run.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/fold.hpp"
#include "lang/graph/math.hpp"
#include "lang/numeric/low_rank.hpp"
#include "lang/numeric/matern_filter.hpp"
#include "stdlib/distributions/families.hpp"

namespace bmod {
namespace {

// A column of a matrix as an elementwise formula in the columns of known tables, less what only its diagonal has.
class ColumnFormula {
 public:
  ColumnFormula(const Expr& matrix, std::size_t n) : n_(n) { column = read(matrix, consecutive(n * n)); }

  Expr column;                      // empty if the matrix is no such formula
  std::vector<Expr> slots, tables;  // a table has the diagonal as one more column

 private:
  bool is_only_on_diagonal(const Index& cells, std::span<const double> marks) const {
    for (std::size_t k = 0; k < cells.size(); ++k) {
      if (marks[cells[k]] != 0 && k % (n_ + 1) != 0) return false;
    }
    return true;
  }

  Expr read(const Expr& node, const Index& cells) {
    constexpr std::size_t most_steps = 200;
    if (node.size() == 1) return node;
    if (++steps_ > most_steps) return {};
    if (node->kind == Kind::gather) {
      Index below = cells;
      for (std::uint32_t& cell : below) cell = (*node->index)[cell];
      return read(node.arg(0), below);
    }
    if (node->kind == Kind::scatter_add)
      return is_only_on_diagonal(cells, scatter_add(1.0, node->index, node.size()).values()) ? 0.0 : Expr();
    if (node.known()) {
      if (is_only_on_diagonal(cells, node.values())) return 0.0;
      Index with_diagonal = cells;
      for (std::size_t i = 0; i < n_; ++i) with_diagonal.push_back(cells[i * (n_ + 1)]);
      const Expr table = gather(node, std::move(with_diagonal));
      if (const auto same = std::ranges::find(tables, table.key(), &Expr::key); same != tables.end())
        return slots[same - tables.begin()];
      tables.push_back(table);
      return slots.emplace_back(Expr::unknown(combine(key_of("column"), slots.size()), n_));
    }
    if (node->kind != Kind::map && node->kind != Kind::special) return {};
    std::vector<Expr> args;
    for (const Expr& arg : node->args) {
      if (!args.emplace_back(read(arg, cells))) return {};
    }
    return rebuild(node, std::move(args));
  }

  std::size_t n_, steps_ = 0;
};

// Its arguments are the unknowns.
class KernelDensity final : public Custom {
 public:
  KernelDensity(ColumnFormula formula, std::vector<Expr> unknowns, const Expr& variances, const Expr& deviations,
                Key key)
      : formula_(std::move(formula)), unknowns_(std::move(unknowns)), vectors_{variances, deviations}, key_(key) {
    if (formula_.tables.size() == 1) filter_ = MaternFilter::over(formula_.tables[0].values(), deviations.size());
  }

  Key key() const override { return key_; }
  bool has_gradient() const override { return true; }

  // The kernel's lanes often agree.
  void evaluate(std::span<const std::span<const double>> args, std::span<double> result) const override {
    thread_local std::pair<Key, double> last;
    std::vector<double> point;
    for (const std::span<const double> arg : args) point.insert(point.end(), arg.begin(), arg.end());
    if (const Key key = combine(key_, Expr(point).key()); key != last.first) last = {key, at(point, log_density)};
    result[0] = last.second;
  }

  // By differences, since there are few unknowns.
  std::vector<Expr> adjoints(const Expr& call, const Expr& adjoint) const override {
    std::vector<Expr> all;
    for (std::size_t k = 0; k < unknowns_.size(); ++k) {
      std::vector<Expr> slopes;
      for (std::uint32_t i = 0; i < unknowns_[k].size(); ++i) {
        const Expr step = 1e-4 * (abs(element(call.arg(k), i)) + (unknowns_[k].range().low < 0 ? 1e-2 : 0));
        const auto moved = [&](const Expr& by) {
          std::vector<Expr> args = call->args;
          args[k] = args[k] + scatter_add(by, Index{i}, args[k].size());
          return rebuild(call, std::move(args));
        };
        slopes.push_back((moved(step) - moved(-step)) / (2 * step));
      }
      all.push_back(adjoint * concat(std::move(slopes)));
    }
    return all;
  }

  // Tried at the longest of many scales at which the first point is far from some other.
  bool is_quick(std::size_t size) const {
    const auto judge = [](const NoisySignal& covariance, std::span<const double> x,
                          std::optional<double> filtered) -> double {
      if (!(std::ranges::min(covariance.column(0)) < 0.7 * covariance.diagonal[0])) return not_a_number;
      const std::vector<double> noise(x.size(), 0.01 * covariance.diagonal[0]);
      return filtered || low_rank_log_density({covariance.diagonal, noise, covariance.column}, x);
    };
    for (int power = 30; power > -30; --power) {
      if (const double verdict = at(std::vector(size, std::ldexp(1.0, power)), judge); !std::isnan(verdict))
        return verdict == 1;
    }
    return false;
  }

 private:
  using Use = double (*)(const NoisySignal&, std::span<const double> x, std::optional<double> filtered);

  static double log_density(const NoisySignal& covariance, std::span<const double> x, std::optional<double> filtered) {
    if (filtered) return *filtered;
    const auto is_finite = [](double value) { return std::isfinite(value); };
    if (!std::ranges::all_of(covariance.noise, is_finite) || !std::ranges::all_of(x, is_finite)) return not_a_number;
    const std::optional<double> quickly = low_rank_log_density(covariance, x);
    return quickly ? *quickly : full_rank_log_density(covariance, x);
  }

  double at(const std::vector<double>& point, Use use) const {
    poll_interrupt();
    const std::size_t n = vectors_[0].size();
    std::vector<Expr> inputs = unknowns_;
    inputs.insert(inputs.end(), formula_.slots.begin(), formula_.slots.end());
    Folder vectors(unknowns_, vectors_), columns(inputs, {&formula_.column, 1});
    std::ranges::copy(point, vectors.input(0));
    std::ranges::copy(point, columns.input(0));
    vectors.run();
    const auto column = [&](std::size_t j) {
      count_work(20 * n);
      for (std::size_t k = 0; k < formula_.tables.size(); ++k)
        std::ranges::copy(formula_.tables[k].values().subspan(j * n, n), columns.input(unknowns_.size() + k));
      columns.run();
      return columns.output(0);
    };
    const std::span<const double> on_diagonal = column(n);
    const std::vector<double> diagonal(on_diagonal.begin(), on_diagonal.end());
    std::vector<double> noise(n);
    std::ranges::transform(vectors.output(0), diagonal, noise.begin(), std::minus());
    std::optional<double> filtered;
    if (filter_) {
      std::ranges::copy(filter_->probes(), columns.input(unknowns_.size()));
      columns.run();
      filtered = filter_->log_density(columns.output(0), diagonal[0], noise, vectors.output(1));
    }
    return use({diagonal, noise, column}, vectors.output(1), filtered);
  }

  ColumnFormula formula_;
  std::vector<Expr> unknowns_, vectors_;
  Key key_;
  std::optional<MaternFilter> filter_;
};

Expr find_kernel_density(const Expr& covariance, const Expr& deviations, Key key) {
  constexpr std::size_t most_unknowns = 10;
  const std::size_t n = deviations.size();
  const std::vector<Expr> unknowns = unknowns_in(std::vector{covariance, deviations});
  std::size_t size = 0;
  for (const Expr& unknown : unknowns) size += unknown.size();
  if (size > most_unknowns || std::ranges::any_of(unknowns, &Range::whole, &Expr::range)) return {};
  ColumnFormula formula(covariance, n);
  if (!formula.column || formula.column.size() != n) return {};
  Index diagonal = consecutive(n);
  for (std::uint32_t& cell : diagonal) cell *= n + 1;
  const auto density = std::make_shared<const KernelDensity>(
      std::move(formula), unknowns, broadcast(narrow(covariance, diagonal), n), deviations, key);
  return density->is_quick(size) ? call(density, unknowns, 1) : Expr();
}

}  // namespace

Expr smooth_kernel_density(const Dist& dist, const Expr& x) {
  constexpr std::size_t least_points = 200;
  if (dist.width < least_points || dist.count != 1 || dist.family != kept_forms<mv_normal_forms>()[0].family ||
      dist.args[1].value.known())
    return {};
  // Planning asks several times over, and reading the formula takes a pass over every cell.
  thread_local std::pair<Key, Expr> last;
  if (const Key key = combine(dist.key(), x.key()); key != last.first)
    last = {key, find_kernel_density(dist.args[1].value, x - dist.location(), key)};
  return last.second;
}

}  // namespace bmod
