#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/kernel/rewrite/row_compression.hpp"
#include "runtime/kernel/rewrite/rules.hpp"

namespace bmod::kernel {
namespace {

constexpr std::size_t fewest_linear_rows = 32;
constexpr std::size_t most_columns_to_compress = 128;  // the cost of that grows with their square

bool is_linear(const Expr& e) {
  if (e.is(Op::add) || e.is(Op::subtract) || e.is(Op::negate)) return true;
  return e.is(Op::multiply) && (e.arg(0).known() || e.arg(1).known());
}

Expr weighted(const Expr& weight, const Expr& known) { return weight.is_all(1) ? known : weight * known; }

// A long array as the sum of known columns times unknown coefficients, and of other terms with known weights.
class LinearForm {
 public:
  struct Term {
    Expr weight, value;  // the weight is known, and of the array's size or 1
  };

  LinearForm(const Rewriter& graph, const Expr& root) : graph_(graph) {
    for (open({1.0, root}); !pending_.empty();) {
      const Term term = std::move(pending_.back());
      pending_.pop_back();
      if (term.value.size() > 1 && graph.usage().is_private(term.value)) {
        open(term);
      } else {
        close(term);
      }
    }
  }

  std::vector<Term> columns;  // each value is a single number
  std::vector<Term> others;

 private:
  void open(const Term& term) {
    const auto& [weight, x] = term;
    if (!is_linear(x)) return close(term);
    if (x.is(Op::multiply)) {
      const std::size_t known = x.arg(0).known() ? 0 : 1;
      return is_finite(x.arg(known)) ? pending_.push_back({weighted(weight, x.arg(known)), x.arg(1 - known)})
                                     : close(term);
    }
    if (!x.is(Op::add)) pending_.push_back({-weight, x->args.back()});
    if (x.is(Op::add)) pending_.push_back({weight, x.arg(1)});
    if (!x.is(Op::negate)) pending_.push_back({weight, x.arg(0)});
  }

  void close(const Term& term) {
    const auto& [weight, x] = term;
    if (is_finite(x)) return columns.push_back({weighted(weight, x), 1.0});
    (x.size() == 1 ? columns : others).push_back({weight, graph_.now(x)});
  }

  const Rewriter& graph_;
  std::vector<Term> pending_;
};

// Known columns, each of which may be a single number that stretches, side by side.
Expr side_by_side(std::span<const LinearForm::Term> columns, std::size_t rows) {
  std::vector<double> values(rows * columns.size());
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < columns.size(); ++j) values[i * columns.size() + j] = columns[j].weight.value(i);
  }
  return Expr(std::move(values));
}

// As in sum([b[k] * y[t - k] for k in 1..K]).
Expr sum_of_columns(const Rewriter& graph, const Expr& node) {
  const std::size_t rows = node.size();
  const Expr& table = graph.now(node, 0);
  if (table->kind != Kind::gather || table.arg(0)->kind != Kind::concat) return {};
  const std::vector<Expr>& columns = table.arg(0)->args;
  if (table.size() != rows * columns.size() || columns.size() > most_columns_to_compress ||
      std::ranges::any_of(columns, [&](const Expr& column) { return column.size() != rows; }))
    return {};
  for (std::size_t i = 0; i < table.size(); ++i) {
    if ((*table->index)[i] != i % columns.size() * rows + i / columns.size()) return {};
  }
  return std::accumulate(columns.begin() + 1, columns.end(), columns[0]);
}

// A sparse matrix with hardly a gap, or the squares of its terms, as in the variances of a regression's coefficients.
Expr dense_product(const Rewriter& graph, const Expr& node) {
  const std::size_t rows = node.size();
  const bool is_squared = graph.now(node, 0).is(Op::square);
  const Expr& terms = is_squared ? graph.now(node, 0).arg(0) : graph.now(node, 0);
  if (!terms.is(Op::multiply)) return {};
  const std::size_t side = terms.arg(0).known() ? 0 : 1;
  const Expr &known = terms.arg(side), &picked = terms.arg(1 - side);
  if (!known.known() || picked->kind != Kind::gather || picked.size() != terms.size()) return {};
  const Expr& x = picked.arg(0);
  const double cells = static_cast<double>(rows) * static_cast<double>(x.size());
  if (x.size() < fewest_linear_rows || static_cast<double>(terms.size()) < 0.9 * cells) return {};
  std::vector<double> entries(rows * x.size());
  for (std::size_t i = 0; i < terms.size(); ++i)
    entries[(*node->index)[i] * x.size() + (*picked->index)[i]] += known.value(i) * (is_squared ? known.value(i) : 1);
  const Expr matrix(std::move(entries));
  return is_finite(matrix) ? matmul(matrix, is_squared ? square(x) : x, {rows, x.size(), 1}) : Expr();
}

}  // namespace

bool is_finite(const Expr& e) {
  return e.known() && std::ranges::all_of(e.values(), [](double x) { return std::isfinite(x); });
}

bool is_known_times_vector(const Expr& e) {
  return e->kind == Kind::matmul && e->dimensions.columns == 1 && !e->dimensions.transpose_left && e.arg(0).known();
}

Expr as_linear_form(const Rewriter& graph, const Expr& node) {
  if (node.size() < fewest_linear_rows) return {};
  if (node->kind == Kind::scatter_add) return dense_product(graph, node);
  return node->kind == Kind::reduce && node->op == Op::add ? sum_of_columns(graph, node) : Expr();
}

Expr as_matrix_product(const Rewriter& graph, const Expr& node) {
  if (node.size() < fewest_linear_rows || !is_linear(node)) return {};
  const Expr* reader = graph.usage().sole_reader(node);
  if (reader != nullptr && is_linear(*reader)) return {};  // it is read as part of that
  const LinearForm form(graph, node);
  const auto is_product = [](const LinearForm::Term& term) { return term.weight.size() > 1 && !term.value.known(); };
  const auto has_long_weight = [](const LinearForm::Term& term) { return term.weight.size() > 1; };
  if (std::ranges::count_if(form.columns, is_product) < 2) return {};
  if (std::ranges::count_if(form.others, has_long_weight) > 1) return {};

  std::vector<Expr> coefficients;
  for (const LinearForm::Term& column : form.columns) coefficients.push_back(column.value);
  const Dimensions dimensions{node.size(), coefficients.size(), 1};
  Expr total = matmul(side_by_side(form.columns, node.size()), concat(std::move(coefficients)), dimensions);
  for (const auto& [weight, value] : form.others) total = total + weight * value;
  return total;
}

// With an effect a[g] for each group of rows, the squares of a[g] + x b add up to n[g] (a[g] + mean(x) b)^2 over the
// groups, plus the squares of (x - mean(x)) b. The last are those of R b, where R has as many rows as b.
Expr sum_of_squares(const Rewriter& graph, const Expr& residual) {
  const std::size_t rows = residual.size();
  if (rows < fewest_linear_rows) return {};
  const LinearForm form(graph, residual);
  std::vector<ColumnBlock> blocks;
  std::vector<Expr> coefficients;
  for (const auto& [weight, value] : form.columns) {
    blocks.push_back({weight, 1.0, 1});
    coefficients.push_back(value);
  }
  Expr effects = 0.0;
  std::shared_ptr<const Index> groups;
  std::size_t group_count = 1;
  for (const auto& [weight, value] : form.others) {
    if (is_known_times_vector(value)) {
      blocks.push_back({weight, value.arg(0), value.arg(1).size()});
      coefficients.push_back(value.arg(1));
      continue;
    }
    if (value->kind != Kind::gather || weight.size() > 1) return {};
    if (groups && (value.arg(0).size() != group_count || *value->index != *groups)) return {};
    groups = value->index;
    group_count = value.arg(0).size();
    effects = effects + weight * value.arg(0);
  }

  const Expr b = concat(std::move(coefficients));
  const std::size_t columns = b.size();
  if (columns == 0 || columns > most_columns_to_compress || 2 * (columns + group_count) > rows) return {};
  const std::optional<CompressedRows> data = compress_rows(blocks, rows, groups.get(), group_count);
  if (!data) return {};
  const Expr within = sum(square(matmul(data->factor, b, {columns, columns, 1})));
  const Expr between = square(effects + matmul(data->means, b, {group_count, columns, 1}));
  return within + sum(times_or_zero(data->counts, between));
}

}  // namespace bmod::kernel
