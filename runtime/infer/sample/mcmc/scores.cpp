#include "runtime/infer/sample/mcmc/scores.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lang/graph/special.hpp"
#include "runtime/infer/unconstrained.hpp"

namespace bmod::mcmc {
namespace {

// The graph grows with the square of the width when vectors go by columns, and with their count when they go singly.
constexpr std::size_t most_columns = 16, most_single_vectors = 256, longest_for_metric = 48;

Expr standard_normal(const Expr& z) { return -0.5 * sum(square(z)) - special::log_sqrt_two_pi * z.size(); }

// The log density of standardised vectors, a row each.
Expr standard_vectors(const Dist& prior, const Expr& z) {
  if (prior.is(FamilyId::mv_normal)) return standard_normal(z);
  const double half_width = static_cast<double>(prior.width) / 2;
  const Expr df = prior.parameter("df");
  const Expr constant = log_rising(df / 2, half_width) - half_width * log(std::numbers::pi * df);
  return sum(constant - (df / 2 + half_width) * log1p(sum(square(z), prior.count) / df));
}

Expr centre_of(const Dist& prior) { return prior.parameter(prior.is(FamilyId::mv_normal) ? "mean" : "loc"); }
Expr scatter_of(const Dist& prior) { return prior.parameter(prior.is(FamilyId::mv_normal) ? "cov" : "scale"); }

// The coordinates of a Dirichlet are the logits of independent Betas: each share of what those before it have left.
Spread spread_of_shares(const Dist& prior) {
  const std::size_t width = prior.width;
  const Expr given = prior.parameter("alpha"), alpha = tile(given, prior.size() / given.size());
  Index reversed = consecutive(prior.size()), firsts, seconds;
  std::ranges::reverse(reversed);
  std::vector<double> offsets;
  for (std::uint32_t i = 0; i < prior.size(); ++i) {
    if ((i + 1) % width == 0) continue;
    firsts.push_back(i);
    seconds.push_back(reversed[i + 1]);
    offsets.push_back(std::log(static_cast<double>(width - 1 - i % width)));
  }
  const Expr later = gather(cumsum(gather(alpha, reversed), prior.count), seconds);
  const Spread each = make_dist(FamilyId::beta, {gather(alpha, firsts), later}, firsts.size()).spread().value();
  return {each.location + Expr(std::move(offsets)), each.scale};
}

std::optional<Spread> spread_of(const Dist& prior) {
  return prior.is(FamilyId::dirichlet) && prior.width > 1 && !prior.known() ? spread_of_shares(prior) : prior.spread();
}

Guide guide_at(const Guide& guide, const Index& index) {
  return {gather(guide.precision, index), gather(guide.pull, index)};
}

// One number given its location and scale: z = (x - location) / scale, and the score is z * narrowing - shift.
struct Narrowed {
  Narrowed(const Expr& location, const Expr& scale, const Guide& guide)
      : narrowing(sqrt(1 + guide.precision * square(scale))),
        shift(scale / narrowing * (guide.pull - guide.precision * location)) {}

  Expr standardised(const Expr& score) const { return (score + shift) / narrowing; }
  Expr score(const Expr& z) const { return z * narrowing - shift; }

  Expr narrowing, shift;
};

Scored score_numbers(const Dist& prior, const Spread& spread, const Expr& node, const Guide& guide, const Guide& next) {
  const auto& [location, scale, standard] = spread;
  const Narrowed now(location, scale, guide);
  const Expr z = now.standardised(node), coordinate = location + scale * z;
  const Expr moved = Narrowed(location, scale, next).score(z);
  if (standard) {
    const Expr log_density = standard->log_density(z) - log(now.narrowing);
    return {coordinate, sum(select(surely_ordered(0.0, scale), log_density, -infinity)), moved};
  }
  const Constrained x = constrain({.prior = prior}, coordinate);
  return {coordinate, sum(prior.log_density(x.value)) + sum(log(scale / now.narrowing)) + x.log_jacobian, moved};
}

// A Normal vector with covariance L L': z = inverse(L) (x - mean), and the score is R' z - shift, where R R' is the
// precision of z under the guide.
struct NarrowedVector {
  NarrowedVector(const Expr& mean, const Expr& lower, const Guide& guide) : n(guide.pull.size()) {
    const Expr precision = matmul(lower, repeat_each(guide.precision, n) * lower, {n, n, n, true, false});
    root = cholesky(precision + diagonal_matrix(broadcast(1.0, n)), n);
    shift = trisolve(root, matmul(lower, guide.pull - guide.precision * mean, {n, n, 1, true, false}), n);
  }

  Expr standardised(const Expr& score) const { return trisolve(root, score + shift, n, true); }
  Expr score(const Expr& z) const { return matmul(root, z, {n, n, 1, true, false}) - shift; }

  std::size_t n;
  Expr root, shift;
};

Scored score_vector(const Dist& prior, const Expr& node, const Guide& guide, const Guide& next) {
  const std::size_t n = prior.width;
  const Expr mean = centre_of(prior), lower = cholesky(scatter_of(prior), n);
  // A guide would add a factorisation to each gradient, where there is none.
  if (lower.known()) return {mean + matmul(lower, node, {n, n, 1}), standard_vectors(prior, node), node};
  const NarrowedVector now(mean, lower, guide);
  const Expr z = now.standardised(node);
  return {mean + matmul(lower, z, {n, n, 1}), standard_vectors(prior, z) - sum(log(diagonal(now.root, n))),
          NarrowedVector(mean, lower, next).score(z)};
}

Scored joined(const std::vector<Scored>& pieces) {
  std::vector<Expr> elements, log_densities, moved;
  for (const Scored& piece : pieces) {
    elements.push_back(piece.element);
    log_densities.push_back(piece.log_density);
    moved.push_back(piece.moved);
  }
  return {concat(std::move(elements)), sum(concat(std::move(log_densities))), concat(std::move(moved))};
}

Scored score_singly(const Dist& prior, const Expr& node, const Guide& guide, const Guide& next) {
  std::vector<Scored> members;
  for (std::uint32_t member = 0; member < prior.count; ++member) {
    const Index own = consecutive(prior.width, member * prior.width);
    members.push_back(score_vector(prior.take({member}), gather(node, own), guide_at(guide, own), guide_at(next, own)));
  }
  return joined(members);
}

bool goes_by_columns(const Dist& prior) {
  return prior.count > 1 && prior.width <= most_columns && scatter_of(prior).size() == prior.width * prior.width;
}

// Many short vectors with one covariance, as for varying slopes: each element is Normal given those before it.
Scored score_by_columns(const Dist& prior, const Expr& node, const Guide& guide, const Guide& next) {
  const std::size_t n = prior.width;
  const Expr given_mean = centre_of(prior), lower = cholesky(scatter_of(prior), n);
  const Expr means = tile(given_mean, prior.size() / given_mean.size());
  std::vector<Expr> z;
  std::vector<Scored> columns;
  for (std::size_t k = 0; k < n; ++k) {
    Index column = consecutive(prior.count);
    for (std::uint32_t& position : column) position = position * n + k;
    Expr location = gather(means, column);
    for (std::size_t j = 0; j < k; ++j) location = location + element(lower, k * n + j) * z[j];
    const Expr scale = element(lower, k * n + k);
    const Narrowed now(location, scale, guide_at(guide, column));
    z.push_back(now.standardised(gather(node, column)));
    columns.push_back({location + scale * z[k], -sum(log(now.narrowing)),
                       Narrowed(location, scale, guide_at(next, column)).score(z[k])});
  }
  const Scored all = joined(columns);
  return {transpose(all.element, n, prior.count),
          all.log_density + standard_vectors(prior, transpose(concat(z), n, prior.count)),
          transpose(all.moved, n, prior.count)};
}

}  // namespace

bool needs_score(const Dist& prior) {
  if (prior.size() == 0 || (prior.known() && prior.width == 1)) return false;
  if (const std::optional<Spread> spread = spread_of(prior)) return !spread->scale.known();
  if (!prior.is(FamilyId::mv_normal) && !prior.is(FamilyId::mv_student_t)) return false;
  return (!scatter_of(prior).known() || prior.width > longest_for_metric) &&
         (prior.count <= most_single_vectors || goes_by_columns(prior));
}

Scored score(const Dist& prior, const Expr& node, const Guide& guide, const Guide& next) {
  if (const std::optional<Spread> spread = spread_of(prior)) return score_numbers(prior, *spread, node, guide, next);
  return goes_by_columns(prior) ? score_by_columns(prior, node, guide, next) : score_singly(prior, node, guide, next);
}

}  // namespace bmod::mcmc
