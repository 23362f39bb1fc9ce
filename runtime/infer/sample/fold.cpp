#include "runtime/infer/sample/fold.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/pareto.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/forward.hpp"

namespace bmod {
namespace {

// The log of the share that each mode has in a point, by a mixture of Student t distributions.
Expr log_shares(std::span<const Mode> modes, const Expr& point) {
  const std::size_t d = point.size();
  std::vector<Expr> distances;
  std::vector<double> heights;
  for (const Mode& mode : modes) {
    const Expr inverse = trisolve(Expr(mode.factor), diagonal_matrix(broadcast(1.0, d)), d);
    distances.push_back(sum(square(matmul(inverse, point - Expr(mode.point), {d, d, 1}))));
    heights.push_back(mode.log_density - modes[0].log_density);
  }
  const double degrees = 20 + 2 * static_cast<double>(d);
  const Expr logs =
      Expr(std::move(heights)) - (degrees + static_cast<double>(d)) / 2 * log1p(concat(std::move(distances)) / degrees);
  return logs - logsumexp(logs);
}

// What each mode adds to the folded log density at z.
Expr folded_layers(const Hills& hills, const Expr& z) {
  const std::size_t d = z.size();
  std::vector<Expr> layers;
  for (std::size_t k = 0; k < hills.modes.size(); ++k) {
    const Mode& mode = hills.modes[k];
    const Expr point = Expr(mode.point) + matmul(Expr(mode.factor), z, {d, d, 1});
    const Expr layer = Substitution(hills.free, point)(hills.log_density) + mode.log_determinant +
                       element(log_shares(hills.modes, point), k);
    layers.push_back(select(less(-infinity, layer), layer, -infinity));
  }
  return concat(std::move(layers));
}

// Modes that open out as funnels do lie on one another only near their tops. Further out they part, and the chains
// follow the heaviest alone.
bool spreads_far(const Points& drawn) {
  constexpr double far = 25, most_share = 0.05;
  const std::size_t d = drawn.width();
  const auto is_far = [&](std::size_t row) {
    const std::span<const double> z = row_of(drawn.values, d, row);
    return dot(z, z) > far * static_cast<double>(d + 2);
  };
  return static_cast<double>(std::ranges::count_if(consecutive(drawn.count), is_far)) >
         most_share * static_cast<double>(drawn.count);
}

class FoldedSampler : public Sampler {
 public:
  FoldedSampler(const SamplerRequest& request, Hills hills, Expr layers, std::shared_ptr<Sampler> folded)
      : hills_(std::move(hills)),
        layers_(std::move(layers)),
        folded_(std::move(folded)),
        names_(request.part.names()),
        seed_(combine(request.seed, key_of("unfolding"))),
        points_{.nodes = request.part.nodes()} {
    unfold();
  }

  const Points& points() const override { return points_; }
  Diagnostics diagnostics() const override { return folded_->diagnostics(); }
  Estimates log_evidence() override { return folded_->log_evidence(); }
  double typical_log_density() override { return folded_->typical_log_density(); }
  DrawStatistics statistics() const override { return folded_->statistics(); }

  std::optional<Diagnostic> doubt() const override {
    if (!folded_->doubt()) return std::nullopt;
    return Diagnostic{fmt::format("the chains do not mix over the {} modes of {}", hills_.modes.size(), names_)};
  }

  std::string remark() const override {
    return fmt::format("The posterior has {} separate modes. The chains move in all at once, which weighs them.",
                       hills_.modes.size());
  }

  bool extend(std::size_t count) override {
    if (!folded_->extend(count)) return false;
    unfold();
    return true;
  }

 private:
  // A light mode can be far enough away to move a mean, so it gets more draws than its due, each of less weight.
  void unfold() {
    constexpr double light = 0.02;
    const Points& drawn = folded_->points();
    const std::size_t count = hills_.modes.size(), d = hills_.free.size();
    const std::vector<double> chances = values_at(exp(layers_ - logsumexp(layers_)), drawn);
    std::vector<double> boosts(count), boosted(count), log_weights;
    for (std::size_t i = 0; i < chances.size(); ++i) boosts[i % count] += chances[i] / static_cast<double>(drawn.count);
    for (double& boost : boosts) boost = std::clamp(light / boost, 1.0, 1e12);

    Rng rng(seed_);
    Points free{{hills_.free}, drawn.count, std::vector<double>(drawn.count * d)};
    for (std::size_t row = 0; row < drawn.count; ++row) {
      double total = 0;
      for (std::size_t k = 0; k < count; ++k) boosted[k] = total += chances[row * count + k] * boosts[k];
      const auto k = static_cast<std::size_t>(
          std::lower_bound(boosted.begin(), boosted.end() - 1, total * rng.uniform()) - boosted.begin());
      Ellipse{hills_.modes[k].point, hills_.modes[k].factor}.place(row_of(drawn.values, d, row),
                                                                   {&free.values[row * d], d});
      log_weights.push_back(std::log(total / boosts[k]));
    }
    points_.count = drawn.count;
    points_.chains = drawn.chains;
    points_.values = values_at(hills_.values, free);
    points_.weights = std::ranges::max(boosts) > 1 ? normalised_weights(log_weights) : std::vector<double>();
  }

  Hills hills_;
  Expr layers_;
  std::shared_ptr<Sampler> folded_;
  std::string names_;
  Key seed_;
  Points points_;
};

}  // namespace

std::shared_ptr<Sampler> sample_folded(const SamplerRequest& request, const Hills& hills,
                                       const std::function<SamplerClaim(const SamplerRequest&)>& sample) {
  const std::size_t d = hills.free.size();
  const Unknown z{.node = Expr::unknown(combine(hills.free.key(), key_of("folded")), d),
                  .prior = make_dist(FamilyId::normal, {0.0, 1.0}, d),
                  .name = request.part.unknowns[0].name,
                  .shape = {Axis(d)},
                  .span = request.part.unknowns[0].span,
                  .role = Unknown::Role::internal};
  const Expr layers = folded_layers(hills, z.node);
  const Part part{{z}, {term_about(z, Term::Kind::factor, logsumexp(layers) - sum(z.prior.log_density(z.node)))}};
  const SamplerClaim claim = sample({part, request.settings, request.seed, request.gradient_count, request.forced});
  const auto* folded = std::get_if<std::shared_ptr<Sampler>>(&claim);
  if (!folded || (*folded)->doubt() || spreads_far((*folded)->points())) return nullptr;
  return std::make_shared<FoldedSampler>(request, hills, layers, *folded);
}

}  // namespace bmod
