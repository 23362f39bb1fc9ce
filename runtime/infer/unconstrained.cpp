#include "runtime/infer/unconstrained.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod {
namespace {

// Where a bound is finite. This is a constant unless the bound mixes unknowns with infinities.
Expr is_finite(const Expr& bound) {
  const auto holds_infinity = [](const Expr& node) {
    return std::ranges::any_of(node->values, [](double x) { return std::isinf(x); });
  };
  if (std::ranges::none_of(topological({&bound, 1}), holds_infinity)) return 1.0;
  const Expr finite = less(abs(bound), infinity);
  return finite.is_all(1) ? 1.0 : finite.is_all(0) ? 0.0 : finite;
}

struct Interval {
  Expr lower, upper, has_lower, has_upper;

  Expr by_ends(const Expr& none, const Expr& above, const Expr& below, const Expr& between) const {
    const auto choose = [](const Expr& condition, const Expr& then, const Expr& otherwise) {
      return condition.is_all(1) ? then : condition.is_all(0) ? otherwise : select(condition, then, otherwise);
    };
    return choose(has_lower, choose(has_upper, between, above), choose(has_upper, below, none));
  }

  // `offset` moves the point between two ends that 0 stands for.
  Constrained constrain(const Expr& u, double offset = 0) const {
    const Expr width = upper - lower, v = u + offset;
    // Measuring from the nearer end keeps the digits there, and never steps over it.
    const Expr between = lower.is_all(0)
                             ? width * inv_logit(v)
                             : select(less(0.0, v), upper - width * inv_logit(-v), lower + width * inv_logit(v));
    const Expr log_slope = by_ends(0.0, u, u, log(width) + v - 2 * softplus(v));
    return {by_ends(u, lower + exp(u), upper - exp(u), between),
            log_slope.is_all(0) ? 0.0 : sum(broadcast(log_slope, u.size()))};
  }

  Expr unconstrain(const Expr& x, double offset = 0) const {
    return by_ends(x, log(x - lower), log(upper - x), log(x - lower) - log(upper - x) - offset);
  }
};

Interval interval_of(const Expr& lower, const Expr& upper) {
  return {lower, upper, is_finite(lower), is_finite(upper)};
}

// Columns first..first + count - 1 of a matrix with rows of `width`.
Index columns_of(std::size_t rows, std::size_t width, std::size_t first, std::size_t count) {
  Index index;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t k = 0; k < count; ++k) index.push_back(static_cast<std::uint32_t>(row * width + first + k));
  }
  return index;
}

// Ordered vectors: each element lies between the one before it and the least upper bound still to come.
class OrderedColumns {
 public:
  explicit OrderedColumns(const Dist& prior)
      : support_(prior.support()), count_(prior.count), width_(prior.width), uppers_(width_) {
    for (std::size_t k = width_; k-- > 0;) {
      const bool is_own = k + 1 == width_ || support_.upper.size() == 1;
      uppers_[k] = is_own ? column(support_.upper, k) : min(column(support_.upper, k), uppers_[k + 1]);
    }
  }

  Constrained constrain(const Expr& free) const {
    std::vector<Expr> columns;
    Expr log_jacobian = 0.0;
    for (std::size_t k = 0; k < width_; ++k) {
      const Constrained next = interval(k, k > 0 ? columns.back() : Expr()).constrain(column(free, k), offset(k));
      columns.push_back(next.value);
      log_jacobian = log_jacobian + next.log_jacobian;
    }
    return {transpose(concat(std::move(columns)), width_, count_), log_jacobian};
  }

  Expr unconstrain(const Expr& value) const {
    std::vector<Expr> columns;
    for (std::size_t k = 0; k < width_; ++k) {
      columns.push_back(interval(k, k > 0 ? column(value, k - 1) : Expr()).unconstrain(column(value, k), offset(k)));
    }
    return transpose(concat(std::move(columns)), width_, count_);
  }

 private:
  Expr column(const Expr& x, std::size_t k) const {
    return x.size() == 1 ? x : gather(x, columns_of(count_, width_, k, 1));
  }
  double offset(std::size_t k) const { return -std::log(static_cast<double>(width_ - k)); }  // 0 gives even spacing

  Interval interval(std::size_t k, const Expr& previous) const {
    if (!previous) return interval_of(column(support_.lower, k), uppers_[k]);
    const Expr lower = support_.lower.size() == 1 ? previous : max(previous, column(support_.lower, k));
    return {lower, uppers_[k], 1.0, is_finite(uppers_[k])};
  }

  Support support_;
  std::size_t count_, width_;
  std::vector<Expr> uppers_;
};

// Simplexes, by breaking a stick: a Dirichlet's coordinates are then independent, and each face is at the end of an
// axis.
Expr stick_offsets(std::size_t count, std::size_t width) {
  std::vector<double> offsets;
  for (std::size_t k = 1; k < width; ++k) offsets.push_back(-std::log(static_cast<double>(width - k)));
  return tile(Expr(std::move(offsets)), count);
}

Constrained constrain_simplex(const Expr& free, std::size_t count, std::size_t width) {
  if (width == 1) return {broadcast(1.0, count), 0.0};
  const Expr v = free + stick_offsets(count, width);
  const Expr log_share = scatter_add(-softplus(-v), columns_of(count, width, 0, width - 1), count * width);
  const Expr log_left = scatter_add(-cumsum(softplus(v), count), columns_of(count, width, 1, width - 1), count * width);
  const Expr log_value = log_share + log_left;
  return {exp(log_value), sum(log_value)};
}

Expr unconstrain_simplex(const Expr& value, std::size_t count, std::size_t width) {
  Index reversed = consecutive(count * width);
  std::ranges::reverse(reversed);
  const Expr left = gather(cumsum(gather(value, reversed), count), reversed);
  return log(gather(value, columns_of(count, width, 0, width - 1))) -
         log(gather(left, columns_of(count, width, 1, width - 1))) - stick_offsets(count, width);
}

// Positive definite matrices, through their Cholesky factors (as in Stan's reference manual).
class Triangle {
 public:
  explicit Triangle(const Dist& prior)
      : n_(static_cast<std::size_t>(std::lround(std::sqrt(prior.width)))),
        is_correlation_(prior.support().kind == Support::Kind::correlation) {
    for (std::size_t i = 0; i < n_; ++i) {
      for (std::size_t j = 0; j < i; ++j) below_.push_back(static_cast<std::uint32_t>(i * n_ + j));
    }
  }

  std::size_t free_size() const { return below_.size() + (is_correlation_ ? 0 : n_); }
  Constrained constrain(const Expr& free) const { return is_correlation_ ? correlation(free) : covariance(free); }

  Expr unconstrain(const Expr& value) const {
    const Expr factor = cholesky(value, n_);
    if (!is_correlation_)
      return concat({log(diagonal(factor, n_)), gather(factor / row_scales(diagonal(factor, n_)), below_)});
    const Expr t = gather(factor / sqrt(1 - cumsum(square(factor), n_) + square(factor)), below_);
    return 0.5 * (log1p(t) - log1p(-t));
  }

 private:
  Expr row_scales(const Expr& scales) const { return repeat_each(scales, n_); }
  Expr unit_lower(const Expr& entries) const {
    const Expr identity = diagonal_matrix(broadcast(1.0, n_));
    return below_.empty() ? identity : identity + scatter_add(entries, below_, n_ * n_);
  }
  Expr times_transpose(const Expr& factor) const { return matmul(factor, factor, {n_, n_, n_, false, true}); }

  // Each row of the factor is relative to its diagonal entry, so that the units of a variable move one coordinate.
  Constrained covariance(const Expr& free) const {
    const Expr logs = slice(free, 0, n_);
    const Expr factor = row_scales(exp(logs)) * unit_lower(slice(free, n_, below_.size()));
    const auto n = static_cast<double>(n_);
    return {times_transpose(factor), n * std::numbers::ln2 + (n + 1) * sum(logs)};
  }

  Constrained correlation(const Expr& free) const {
    if (n_ == 1) return {1.0, 0.0};
    const Expr log_kept = 2 * (std::numbers::ln2 + free - softplus(2 * free));  // log(1 - tanh^2)
    const Expr spread = scatter_add(log_kept, below_, n_ * n_);
    const Expr factor = unit_lower(tanh(free)) * exp(0.5 * (cumsum(spread, n_) - spread));
    std::vector<double> powers;
    for (const std::size_t position : below_) powers.push_back(0.5 * static_cast<double>(n_ - position % n_));
    return {select(diagonal_matrix(broadcast(1.0, n_)), 1.0, times_transpose(factor)),
            sum(Expr(std::move(powers)) * log_kept)};
  }

  std::size_t n_;
  bool is_correlation_;
  Index below_;
};

bool is_matrix(Support::Kind kind) { return kind == Support::Kind::covariance || kind == Support::Kind::correlation; }

}  // namespace

std::size_t free_size(const Unknown& unknown) {
  const Dist& prior = unknown.prior;
  const Support support = prior.support();
  if (!support.is_continuous()) return 0;
  if (is_matrix(support.kind)) return prior.count * Triangle(prior).free_size();
  return prior.size() - (support.kind == Support::Kind::simplex ? prior.count : 0);
}

Constrained constrain(const Unknown& unknown, const Expr& free) {
  const Dist& prior = unknown.prior;
  const Support support = prior.support();
  if (prior.size() == 0) return {free, 0.0};
  if (support.kind == Support::Kind::simplex) return constrain_simplex(free, prior.count, prior.width);
  if (support.kind == Support::Kind::ordered) return OrderedColumns(prior).constrain(free);
  if (!is_matrix(support.kind)) return interval_of(support.lower, support.upper).constrain(free);
  const Triangle triangle(prior);
  std::vector<Expr> values;
  Expr log_jacobian = 0.0;
  for (std::size_t member = 0; member < prior.count; ++member) {
    const Constrained next = triangle.constrain(slice(free, member * triangle.free_size(), triangle.free_size()));
    values.push_back(next.value);
    log_jacobian = log_jacobian + next.log_jacobian;
  }
  return {concat(std::move(values)), log_jacobian};
}

Expr unconstrain(const Unknown& unknown, const Expr& value) {
  const Dist& prior = unknown.prior;
  const Support support = prior.support();
  if (free_size(unknown) == 0) return Expr(std::vector<double>());
  if (support.kind == Support::Kind::simplex) return unconstrain_simplex(value, prior.count, prior.width);
  if (support.kind == Support::Kind::ordered) return OrderedColumns(prior).unconstrain(value);
  if (!is_matrix(support.kind)) return interval_of(support.lower, support.upper).unconstrain(value);
  const Triangle triangle(prior);
  std::vector<Expr> members;
  for (std::size_t member = 0; member < prior.count; ++member) {
    members.push_back(triangle.unconstrain(slice(value, member * prior.width, prior.width)));
  }
  return concat(std::move(members));
}

Unconstrained::Unconstrained(const Part& part) : log_jacobian(0.0) {
  Key key = key_of("free coordinates");
  offsets.push_back(0);
  for (const Unknown& unknown : part.unknowns) {
    key = combine(key, unknown.node.key());
    offsets.push_back(offsets.back() + free_size(unknown));
  }
  free = Expr::unknown(combine(key, offsets.back()), offsets.back());

  for (std::size_t k = 0; k < part.unknowns.size(); ++k) {
    const Unknown& unknown = part.unknowns[k];
    if (!unknown.prior.support().is_continuous()) {
      values.push_back(unknown.node);
      continue;
    }
    const Constrained constrained = constrain(unknown, coordinates(k));
    values.push_back(in_free(constrained.value));
    log_jacobian = log_jacobian + in_free(constrained.log_jacobian);
    in_free.set(unknown.node, values.back());
  }
  log_prior = in_free(part.log_prior());
  log_likelihood = in_free(part.log_likelihood());
}

Expr Unconstrained::coordinates(std::size_t unknown) const {
  return slice(free, offsets[unknown], offsets[unknown + 1] - offsets[unknown]);
}

Expr Unconstrained::log_density() const { return log_prior + log_jacobian + log_likelihood; }

std::vector<Expr> point_nodes(const Part& part, const Unconstrained& space) {
  std::vector<Expr> nodes;
  if (space.free.size() > 0) nodes.push_back(space.free);
  for (const Unknown& unknown : part.unknowns) {
    if (has_discrete_prior(unknown)) nodes.push_back(unknown.node);
  }
  return nodes;
}

Points constrained_points(const Part& part, const Unconstrained& space, std::span<const double> rows) {
  Program program(point_nodes(part, space), space.values);
  const std::size_t count = rows.size() / program.input_size();
  return {part.nodes(), count, program.evaluate(rows, count)};
}

std::vector<double> free_rows(const Part& part, const Points& points) {
  std::vector<Expr> columns;
  for (const Unknown& unknown : part.unknowns) columns.push_back(unconstrain(unknown, unknown.node));
  for (const Unknown& unknown : part.unknowns) {
    if (has_discrete_prior(unknown)) columns.push_back(unknown.node);
  }
  return values_at(concat(std::move(columns)), points);
}

std::vector<double> stepped_out(const Unconstrained& space, std::span<const double> rows, std::size_t count,
                                double stride) {
  const std::size_t width = rows.size() / count;
  std::vector<double> outer(rows.begin(), rows.end());
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t other = (k + count / 3) % count;
    for (std::size_t i = 0; i < space.free.size(); ++i)
      outer[k * width + i] += stride * (rows[k * width + i] - rows[other * width + i]);
  }
  return outer;
}

}  // namespace bmod
