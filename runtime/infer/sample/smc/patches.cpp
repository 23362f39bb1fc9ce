#include "runtime/infer/sample/smc/patches.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "lang/base/run.hpp"
#include "lang/graph/math.hpp"
#include "lang/numeric/special.hpp"
#include "stdlib/distributions/numerics/draws.hpp"

namespace bmod {
namespace {

std::size_t least_in_patch(std::size_t dimension) { return 8 + 5 * dimension; }

std::optional<Ellipse> ellipse_round(std::span<const double> rows, std::size_t d,
                                     std::span<const std::uint32_t> members) {
  std::vector<double> own;
  own.reserve(members.size() * d);
  for (const std::size_t row : members) append_row(own, row_of(rows, d, row));
  return Ellipse::fit(own, d);
}

// Some of the rows, in an order that puts the best cut found after the first `cut` of them.
struct Cluster {
  Index members;
  std::size_t cut = 0;
  double gain = -infinity;
};

Cluster with_best_cut(std::span<const double> rows, std::size_t d, Index members, Rng& rng) {
  // Cutting a Normal cloud loses about this much for each point, and does no harm.
  constexpr double allowance = 0.3;
  const std::size_t n = members.size(), least = least_in_patch(d);
  Cluster best{members};
  if (n <= 2 * least) return best;
  const auto fit = [&](std::span<const std::uint32_t> some) {
    const std::optional<Ellipse> shape = ellipse_round(rows, d, some);
    const auto count = static_cast<double>(some.size());
    return shape ? count * (std::log(count) - shape->log_determinant()) : not_a_number;
  };
  const double whole = fit(members) - allowance * static_cast<double>(n);
  for (std::size_t axis = 0; axis < d; ++axis) {
    const std::size_t cut = least + (rng.below(n - 2 * least) + rng.below(n - 2 * least)) / 2;
    std::ranges::nth_element(members, members.begin() + static_cast<std::ptrdiff_t>(cut), {},
                             [&](std::size_t row) { return rows[row * d + axis]; });
    const double gain = fit(std::span(members).first(cut)) + fit(std::span(members).subspan(cut)) - whole;
    if (gain > best.gain) best = {members, cut, gain};
  }
  return best;
}

}  // namespace

// The cloud is cut again and again, and then each point goes to the patch that suits it best.
Patches::Patches(std::span<const double> rows, std::size_t dimension, std::size_t most, Rng& rng)
    : dimension_(dimension), degrees_(6 - dimension % 2), z_(dimension) {
  constexpr int regroupings = 2;
  const std::size_t count = rows.size() / dimension;
  std::vector<Cluster> tree{with_best_cut(rows, dimension, consecutive(count), rng)};
  while (tree.size() < most) {
    Cluster& next = *std::ranges::max_element(tree, {}, &Cluster::gain);
    if (next.cut == 0) break;
    const auto middle = next.members.begin() + static_cast<std::ptrdiff_t>(next.cut);
    Cluster second = with_best_cut(rows, dimension, {middle, next.members.end()}, rng);
    next = with_best_cut(rows, dimension, {next.members.begin(), middle}, rng);
    tree.push_back(std::move(second));
  }
  std::vector<Index> clusters;
  for (Cluster& cluster : tree) clusters.push_back(std::move(cluster.members));
  set(rows, clusters);
  for (int round = 0; round < regroupings && size() > 0; ++round) {
    clusters.assign(size(), {});
    for (std::uint32_t row = 0; row < count; ++row) {
      log_density(row_of(rows, dimension, row));
      clusters[pick_owner(rng)].push_back(row);
    }
    set(rows, clusters);
  }
}

void Patches::set(std::span<const double> rows, const std::vector<Index>& clusters) {
  shapes_.clear();
  shares_.clear();
  for (const Index& members : clusters) {
    if (members.size() < least_in_patch(dimension_) / 2) continue;
    if (std::optional<Ellipse> shape = ellipse_round(rows, dimension_, members)) {
      shapes_.push_back(std::move(*shape));
      shares_.push_back(static_cast<double>(members.size()));
    }
  }
  weigh();
}

void Patches::blend(const Patches& other, double share) {
  for (double& own : shares_) own *= 1 - share;
  for (const double added : other.shares_) shares_.push_back(share * added);
  shapes_.insert(shapes_.end(), other.shapes_.begin(), other.shapes_.end());
  weigh();
}

void Patches::weigh() {
  const double total = std::accumulate(shares_.begin(), shares_.end(), 0.0);
  const auto d = static_cast<double>(dimension_), degrees = static_cast<double>(degrees_);
  peaks_.clear();
  for (std::size_t k = 0; k < size(); ++k)
    peaks_.push_back(std::log(shares_[k] /= total) - shapes_[k].log_determinant());
  const double highest = peaks_.empty() ? 0 : std::ranges::max(peaks_);
  for (double& peak : peaks_) peak = std::exp(peak - highest);
  log_highest_ = highest + special::log_rising(degrees / 2, d / 2) - d / 2 * std::log(degrees * std::numbers::pi);
  densities_.resize(size());
  whitened_.resize((dimension_ + 1) * size());
  centres_.clear();
  factors_.clear();
  for (std::size_t i = 0; i < dimension_; ++i) {
    for (const Ellipse& shape : shapes_) centres_.push_back(shape.centre[i]);
    for (std::size_t j = 0; j <= i; ++j) {
      for (const Ellipse& shape : shapes_) {
        const double entry = shape.factor[i * dimension_ + j];
        factors_.push_back(j == i ? 1 / entry : entry);
      }
    }
  }
}

void Patches::draw(Rng& rng, std::span<double> point) {
  const std::size_t patch = draw_position(rng, shares_);
  const double half = static_cast<double>(degrees_) / 2;
  std::ranges::copy(shapes_[patch].centre, point.begin());
  step(patch, std::sqrt(half / rng.gamma(half)), rng, point);
}

// The degrees of freedom make the power a whole number, so no patch needs a logarithm.
double Patches::log_density(std::span<const double> point) {
  const auto degrees = static_cast<double>(degrees_);
  const auto row = [count = size()](std::vector<double>& rows, std::size_t i) {
    return Eigen::Map<Eigen::ArrayXd>(rows.data() + i * count, static_cast<Eigen::Index>(count));
  };
  auto falls = row(whitened_, dimension_), densities = row(densities_, 0);
  falls.setConstant(degrees);
  for (std::size_t i = 0, entry = 0; i < dimension_; ++i) {
    auto z = row(whitened_, i);
    z = point[i] - row(centres_, i);
    for (std::size_t j = 0; j < i; ++j) z -= row(factors_, entry++) * row(whitened_, j);
    z *= row(factors_, entry++);
    falls += z.square();
  }
  falls = degrees / falls;
  densities = row(peaks_, 0);
  for (std::size_t power = 0; power < (degrees_ + dimension_) / 2; ++power) densities *= falls;
  densities = (densities > 1e-300).select(densities, 1e-300);
  const double total = densities.sum();
  count_work(size() * (10 + dimension_ * dimension_));
  return log_highest_ + std::log(total);
}

std::size_t Patches::pick_owner(Rng& rng) const { return draw_position(rng, densities_); }

double Patches::log_share(std::size_t patch) const {
  return std::log(densities_[patch] / std::accumulate(densities_.begin(), densities_.end(), 0.0));
}

void Patches::step(std::size_t patch, double length, Rng& rng, std::span<double> point) {
  rng.fill_normal(z_);
  for (std::size_t i = 0; i < dimension_; ++i)
    point[i] += length * dot(row_of(shapes_[patch].factor, dimension_, i).first(i + 1), z_);
}

}  // namespace bmod
