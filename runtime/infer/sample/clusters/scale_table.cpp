#include "runtime/infer/sample/clusters/scale_table.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/run.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/kernel/program.hpp"
#include "stdlib/distributions/numerics/draws.hpp"

namespace bmod::clusters {
namespace {

// The log prior at each place, and then the log sd of each component.
class Heights {
 public:
  Heights(const Structure& structure, std::uint32_t scale) : program_(compiled(structure, scale)) {}

  std::vector<double> at(std::span<const double> places) {
    std::vector<double> rows = program_.evaluate(places, places.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (std::isnan(rows[i])) rows[i] = -infinity;
      if (i % width() > 0) rows[i] = std::clamp(rows[i], -farthest_log_sd, farthest_log_sd);
    }
    return rows;
  }
  std::size_t width() const { return program_.output_size(); }

 private:
  static Program compiled(const Structure& structure, std::uint32_t scale) {
    const Expr x = Expr::unknown(key_of("scale of clusters"), 1);
    const Substitution alone(structure.free, broadcast(x, structure.free.size()));
    return {{&x, 1}, std::array{alone(narrow(structure.log_priors, {scale})), alone(structure.log_sds)}};
  }

  Program program_;
};

// Cells are halved until the prior is nearly level in each, and so is a likelihood of any width that the data allow.
std::vector<double> edges_for(const Structure& structure, Heights& heights, std::size_t component) {
  constexpr int first_edges = 24, most_halvings = 24;
  constexpr double negligible = 25, most_rise = 0.7;
  const double log_range = std::log(structure.data.back() - structure.data.front());
  const double finest = 1 / std::sqrt(static_cast<double>(structure.data.size()));
  std::vector<double> edges;
  for (int i = -first_edges; i <= first_edges; ++i) edges.push_back(std::sinh(i / 2.0));
  for (int round = 0; round < most_halvings; ++round) {
    const std::vector<double> rows = heights.at(edges);
    const auto at = [&](std::size_t edge, std::size_t column) { return rows[edge * heights.width() + column]; };
    double top = -infinity;
    for (std::size_t i = 0; i < edges.size(); ++i) top = std::max(top, at(i, 0));
    std::vector<double> finer{edges[0]};
    for (std::size_t i = 1; i < edges.size(); ++i) {
      const auto [low, high] = std::minmax({at(i - 1, 1 + component), at(i, 1 + component)});
      const auto [least, most] = std::minmax({at(i - 1, 0), at(i, 0)});
      const double below_range = log_range - high;
      const bool is_steep = most - least > most_rise * (1 + (top - most) / 4) && most > top - negligible;
      const bool is_wide = low < log_range + 3 && high - low > finest * std::max(1.0, std::exp(below_range / 2 - 3));
      if (is_steep || is_wide || (most == top && round < 8)) finer.push_back((edges[i - 1] + edges[i]) / 2);
      finer.push_back(edges[i]);
    }
    if (finer.size() == edges.size()) break;
    edges = std::move(finer);
  }
  return edges;
}

}  // namespace

ScaleTable::ScaleTable(const Structure& structure, std::size_t scale) {
  for (std::size_t k = 0; k < structure.components; ++k) {
    if (structure.scale_of[k] == scale) users_.push_back({k});
  }
  Heights heights(structure, scale);
  edges_ = edges_for(structure, heights, users_[0].component);
  const auto count = std::ssize(edges_) - 1;
  const auto lows = Eigen::ArrayXd::Map(edges_.data(), count), highs = Eigen::ArrayXd::Map(&edges_[1], count);
  const Eigen::ArrayXd middles = (lows + highs) / 2;
  const std::vector<double> rows = heights.at({middles.data(), edges_.size() - 1});
  const auto table = Eigen::ArrayXXd::Map(rows.data(), static_cast<Eigen::Index>(heights.width()), count);
  log_priors_ = table.row(0).transpose() + (highs - lows).log();
  for (User& user : users_) {
    user.log_sds = table.row(static_cast<Eigen::Index>(1 + user.component)).transpose();
    user.variances = (2 * user.log_sds).exp();
  }
}

bool ScaleTable::holds_prior() const { return std::abs(log_priors_.exp().sum() - 1) < 0.03; }

void ScaleTable::weigh(std::span<const Cluster> clusters, std::span<const MeanPrior> priors) {
  const bool has_rows =
      std::ranges::any_of(users_, [&](const User& user) { return clusters[user.component].count > 0; });
  if (!std::exchange(is_of_rows_, has_rows) && !has_rows) return;
  chances_ = log_priors_;
  for (const auto& [k, log_sds, variances] : users_) {
    if (clusters[k].count > 0) chances_ += log_likelihood(clusters[k], priors[k], log_sds, variances);
  }
  chances_ = (chances_ - chances_.maxCoeff()).max(-100.0).exp();
  chances_ /= chances_.sum();
  count_work(10 * (1 + users_.size()) * edges_.size());
}

double ScaleTable::draw(Rng& rng) const {
  const std::size_t cell = draw_position(rng, {chances_.data(), edges_.size() - 1});
  return std::lerp(edges_[cell], edges_[cell + 1], rng.uniform());
}

double ScaleTable::log_density(double x) const {
  const auto above = std::ranges::upper_bound(edges_, x);
  if (above == edges_.begin() || above == edges_.end()) return -infinity;
  return std::log(chances_[above - edges_.begin() - 1] / (above[0] - above[-1]));
}

}  // namespace bmod::clusters
