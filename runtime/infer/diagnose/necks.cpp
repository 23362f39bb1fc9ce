// From a draw with little noise, a path shrinks the scale and the residuals together. The mass along it beyond the
// draws, over that among them, has as its mean the ratio of the true masses (Liu and Sabatti, 2000, have such moves).
#include "runtime/infer/diagnose/necks.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "lang/graph/affine.hpp"
#include "lang/graph/math.hpp"
#include "lang/numeric/dense.hpp"
#include "runtime/infer/diagnose/pareto.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/unconstrained.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_rows = 400, most_numbers = 2000, probed_draws = 1000;
constexpr std::size_t first_of_band = 5, end_of_band = 100;  // by rank, from the least noise
constexpr std::size_t steps_in_band = 6, steps_beyond = 12, first_deep_step = 5;

std::vector<Noise> noises_of(const Part& part) {
  if (part.size() > most_numbers) return {};
  std::map<Key, Index> terms;
  for (std::uint32_t k = 0; k < part.terms.size(); ++k) {
    const Term& term = part.terms[k];
    if (term.kind != Term::Kind::observation || term.dist.width > 1 || term.value.size() > most_rows) continue;
    const Traits traits = term.dist.traits();
    if (traits.location.empty() || traits.scale.empty() || term.dist.location().known()) continue;
    const std::vector<Expr> unknowns = unknowns_in(term.dist.scale());
    if (unknowns.size() == 1 && unknowns[0].size() == 1) terms[unknowns[0].key()].push_back(k);
  }
  std::vector<Noise> noises;
  for (const Unknown& unknown : part.unknowns) {
    const auto own = terms.find(unknown.node.key());
    if (own == terms.end()) continue;
    const Support support = unknown.prior.support();
    if (support.kind != Support::Kind::real || !support.lower.known() || !support.upper.known()) continue;
    std::vector<Expr> residuals, scales;
    for (const std::uint32_t k : own->second) {
      const Term& term = part.terms[k];
      residuals.push_back(term.value - term.dist.location());
      scales.push_back(broadcast(term.dist.scale(), term.value.size()));
    }
    noises.push_back({unknown.node, concat(std::move(residuals)), concat(std::move(scales)), own->second});
  }
  return noises;
}

// As many as the residuals are linear in, the longest first. None if they are too few to meet every row.
std::vector<Expr> effects_under(const Noise& noise, const Part& part) {
  const UnknownSet read(unknowns_in(noise.residuals));
  std::vector<Expr> all, kept;
  for (const Unknown& unknown : part.unknowns) {
    if (read.contains(unknown.node) && spans_real_line(unknown)) all.push_back(unknown.node);
  }
  const auto are_enough = [&](const std::vector<Expr>& some) { return Points{some}.width() >= noise.residuals.size(); };
  if (read.contains(noise.unknown) || noise.residuals.size() > most_rows || !are_enough(all)) return {};
  if (AffineReader(all).accepts(noise.residuals)) return all;
  std::ranges::stable_sort(all, std::greater(), &Expr::size);
  for (const Expr& effect : all) {
    kept.push_back(effect);
    if (!AffineReader(kept).accepts(noise.residuals)) kept.pop_back();
  }
  return are_enough(kept) ? kept : std::vector<Expr>();
}

class NeckProbe {
 public:
  NeckProbe(const Part& part, const Noise& noise, const std::vector<Expr>& effects, Points draws)
      : part_(part),
        noise_(noise),
        scale_(*part.find(noise.unknown)),
        draws_(std::move(draws)),
        line_(AffineReader(effects).read(noise.residuals).value()),
        places_(values_at(unconstrain(scale_, noise.unknown), draws_)),
        order_(consecutive(draws_.count)) {
    for (const Expr& effect : effects) {
      std::ranges::copy(consecutive(effect.size(), draws_.first_column(effect)), std::back_inserter(columns_));
    }
    for_each_column(concat(effects), draws_, [&](std::size_t, std::span<double> values) {
      const double mean = std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
      for (double& value : values) value -= mean;
      variances_.push_back(dot(values, values));
    });
    log_scales_ = values_at(log(element(noise.scales, 0)), draws_);
    std::ranges::sort(order_, {}, [&](std::uint32_t row) { return log_scales_[row]; });
  }

  // The likelihood is about Normal in the variance, so 0 is then five sds away.
  bool is_noise_well_known() const {
    return !(log_scales_[order_[order_.size() / 2]] - log_scales_[order_[order_.size() / 6]] > 0.1);
  }

  struct Shares {
    double beyond = 0, deep = 0, deep_in_draws = 0;
  };

  Shares shares() const {
    const std::size_t rows = noise_.residuals.size(), stride = rows > 150 ? 8 : 2;
    const double edge = places_[order_[first_of_band]], band = edge - places_[order_[end_of_band]];
    std::vector<double> places, lengths;
    for (std::size_t k = 0; k < steps_in_band; ++k) {
      places.push_back(edge - band * (static_cast<double>(k) + 0.5) / steps_in_band);
      lengths.push_back(1.0 / steps_in_band);
    }
    double reached = 0, depth = 0;
    for (std::size_t k = 0; k < steps_beyond; ++k) {
      if (k == first_deep_step) depth = reached;
      const double length = lengths.emplace_back(std::pow(1.4, k) / 4);
      places.push_back(edge + band * (std::exchange(reached, reached + length) + length / 2));
    }
    Points starts{draws_.nodes};
    for (std::size_t rank = first_of_band; rank < end_of_band; rank += stride, ++starts.count)
      append_row(starts.values, row_of(draws_.values, draws_.width(), order_[rank]));
    const std::vector<double> logs = log_densities_along(starts, places);
    const double unit =
        static_cast<double>(end_of_band - first_of_band) / static_cast<double>(draws_.count * starts.count);
    Shares found;
    double largest = 0;
    for (std::size_t start = 0; start * places.size() < logs.size(); ++start) {
      const std::span<const double> own = row_of(logs, places.size(), start);
      const double in_band = log_mean_exp(own.first(steps_in_band)), before = found.beyond;
      for (std::size_t k = steps_in_band; k < own.size() && std::isfinite(in_band); ++k) {
        const double share = std::fmax(unit * lengths[k] * std::exp(own[k] - in_band), 0);
        found.beyond += share;
        if (k >= steps_in_band + first_deep_step) found.deep += share;
      }
      largest = std::max(largest, found.beyond - before);
    }
    found.beyond -= largest;  // the ratios have a heavy tail, and a neck shows from many starts
    for (const double place : places_) found.deep_in_draws += (place - edge) / band > depth ? 1.0 / probed_draws : 0;
    return found;
  }

 private:
  // A row for each start, or none if the effects cannot meet all the rows. Each has the Jacobian of its path.
  std::vector<double> log_densities_along(const Points& starts, const std::vector<double>& places) const {
    const std::size_t rows = noise_.residuals.size(), width = starts.width();
    const std::size_t noise_column = starts.first_column(noise_.unknown);
    const std::vector<double> residuals = values_at(noise_.residuals, starts),
                              scales = values_at(noise_.scales, starts), slopes = values_at(line_.coefficients, starts);
    std::vector<double> values, log_jacobians;
    for (const double place : places) {
      const Constrained there = constrain(scale_, place);
      values.push_back(there.value.value());
      log_jacobians.push_back(there.log_jacobian.value());
    }
    const std::vector<double> new_scales = values_at(noise_.scales, {{noise_.unknown}, values.size(), values});
    Points path{starts.nodes, starts.count * places.size()};
    std::vector<double> logs, changes(rows * places.size());
    for (std::size_t start = 0; start < starts.count; ++start) {
      for (std::size_t k = 0; k < places.size(); ++k) {
        logs.push_back(log_jacobians[k]);
        for (std::size_t i = 0; i < rows; ++i) {
          const double ratio = new_scales[k * rows + i] / scales[start * rows + i];
          changes[i * places.size() + k] = (ratio - 1) * residuals[start * rows + i];
          logs.back() += std::log(ratio);
        }
      }
      const std::span<const double> own_slopes = row_of(slopes, line_.rows.size(), start);
      if (!solve_for_least_moves(own_slopes, changes)) return {};
      for (std::size_t k = 0; k < places.size(); ++k) {
        append_row(path.values, row_of(starts.values, width, start));
        double* const point = &path.values[path.values.size() - width];
        point[noise_column] = values[k];
        for (std::size_t entry = 0; entry < own_slopes.size(); ++entry) {
          const std::size_t j = line_.columns[entry];
          point[columns_[j]] += variances_[j] * own_slopes[entry] * changes[line_.rows[entry] * places.size() + k];
        }
      }
    }
    add_scaled(logs, 1, values_at(part_.log_prior() + part_.log_likelihood(), path));
    return logs;
  }

  // Multiplies by the inverse of J V J', for the slopes J and the effects' variances V.
  bool solve_for_least_moves(std::span<const double> slopes, std::vector<double>& changes) const {
    const std::size_t rows = noise_.residuals.size(), count = columns_.size(), sides = changes.size() / rows;
    std::vector<double> scaled(rows * count), gram(rows * rows), lower(rows * rows), half(changes.size());
    for (std::size_t entry = 0; entry < slopes.size(); ++entry)
      scaled[line_.rows[entry] * count + line_.columns[entry]] =
          slopes[entry] * std::sqrt(variances_[line_.columns[entry]]);
    dense::multiply(scaled, scaled, {.rows = rows, .inner = count, .columns = rows, .transpose_right = true}, gram);
    if (!dense::cholesky(gram, rows, lower)) return false;
    dense::solve_lower(lower, changes, {.rows = rows, .columns = sides}, half);
    dense::solve_lower(lower, half, {.rows = rows, .columns = sides, .transpose_left = true}, changes);
    return true;
  }

  const Part& part_;
  const Noise& noise_;
  const Unknown& scale_;
  Points draws_;
  Affine line_;
  std::vector<double> places_, log_scales_;  // of the scale at each draw: its free coordinate, and the first row's
  Index order_, columns_;                    // the draws by their noise; the effects in a row
  std::vector<double> variances_;
};

}  // namespace

std::optional<Noise> noise_that_may_vanish(const Part& part) {
  for (const Noise& noise : noises_of(part)) {
    if (!effects_under(noise, part).empty()) return noise;
  }
  return std::nullopt;
}

std::optional<Neck> find_neck(const Part& part, const std::function<Points(std::size_t count)>& draws) {
  constexpr double least_depth_worth_a_look = 1e-6, least_unmet = 0.005;
  constexpr double met_beyond = 1.0 * first_of_band / probed_draws;
  for (const Noise& noise : noises_of(part)) {
    const std::vector<Expr> effects = effects_under(noise, part);
    Points points = effects.empty() ? Points() : draws(probed_draws);
    if (points.count == 0) continue;
    const NeckProbe probe(part, noise, effects, std::move(points));
    if (probe.is_noise_well_known()) continue;
    const auto [beyond, deep, deep_in_draws] = probe.shares();
    const double unmet = std::max(beyond - 3 * met_beyond, deep - 2 * deep_in_draws);
    if (unmet < least_unmet && (deep < least_depth_worth_a_look || deep < 2 * deep_in_draws)) continue;
    if (unmet < least_unmet) return Neck{noise};
    const Unknown& scale = *part.find(noise.unknown);
    return Neck{
        noise,
        Diagnostic{fmt::format("the effects can meet every datum, so the noise that `{}` sets may be near 0, and "
                               "the draws miss the mass that lies there",
                               scale.name),
                   "give it a prior that keeps the noise from 0, such as a LogNormal", scale.span}};
  }
  return std::nullopt;
}

}  // namespace bmod
