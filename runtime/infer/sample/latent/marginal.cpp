#include "runtime/infer/sample/latent/marginal.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/run.hpp"
#include "lang/graph/special.hpp"

namespace bmod::latent {

Marginal::Marginal(Structure structure, Expr multipliers, Block block, Program density, std::size_t threads)
    : structure_(std::move(structure)), multipliers_(std::move(multipliers)), block_(std::move(block)) {
  constexpr std::size_t least_shared_entries = 20'000, most_entries_at_once = 6'000'000;
  const std::size_t entries = triangle().entries();
  threads_ = entries < least_shared_entries ? 1 : std::clamp<std::size_t>(most_entries_at_once / entries, 1, threads);
  add_workspace(std::move(density));
}

void Marginal::add_workspace(Program density) {
  spaces_.push_back({std::move(density), Program({&structure_.scales, 1}, {&multipliers_, 1}), {}});
}

void Marginal::factorise(std::span<const double> scales, Workspace& space) const {
  poll_interrupt();
  load_rows(scales, dimension(), space.multipliers.input());
  load_rows(scales, dimension(), space.density.input() + block_.size() * lanes);
  space.multipliers.run();
  block_.factorise(space.multipliers.output(), space.density.input(), space.factor);
}

void Marginal::solve(const double* noise, Workspace& space) const {
  count_work(2 * triangle().entries());
  algebra().to_effects(triangle(), space.factor.entries.data(), space.factor.centre.data(), noise,
                       space.density.input());
}

// The model's own density is taken at the mean of the effects, where an error in that mean counts least.
std::vector<Marginal::Height> Marginal::at(std::span<const double> scales, std::size_t count) {
  const std::size_t d = dimension(), batches = (count + lanes - 1) / lanes, threads = std::min(threads_, batches);
  while (spaces_.size() < threads)
    add_workspace(Program(std::array{structure_.effects, structure_.scales}, {&structure_.log_density, 1}));
  std::vector<Height> heights(count);
  Workers(threads).run(threads, [&](std::size_t thread) {
    Workspace& space = spaces_[thread];
    for (std::size_t first = thread * lanes; first < count; first += threads * lanes) {
      const std::size_t used = std::min(lanes, count - first);
      factorise(scales.subspan(first * d, used * d), space);
      solve(nullptr, space);
      space.density.run();
      const Pivots& pivots = space.factor.pivots;
      for (std::size_t lane = 0; lane < used; ++lane) {
        const double height = space.density.output()[lane] - pivots.log_determinant[lane] +
                              static_cast<double>(block_.size()) * special::log_sqrt_two_pi;
        heights[first + lane] = {std::isfinite(height) ? height : -infinity, pivots.least_share[lane]};
      }
    }
  });
  return heights;
}

bool Marginal::is_exact(std::span<const double> scales, Rng& rng) {
  constexpr double unseen = 0.01;
  Workspace& space = spaces_[0];
  draw(scales, rng);
  space.density.run();
  Cell gaps;
  algebra().sum_squares(block_.size(), noise_.data(), gaps);
  for (std::size_t lane = 0; lane < lanes; ++lane) gaps[lane] = gaps[lane] / 2 + space.density.output()[lane];
  noise_ = Cells();
  solve(nullptr, space);
  space.density.run();
  for (std::size_t lane = 0; lane < lanes; ++lane) gaps[lane] -= space.density.output()[lane];
  return std::ranges::all_of(gaps, [](double gap) { return std::abs(gap) < unseen; });
}

const double* Marginal::draw(std::span<const double> scales, Rng& rng) {
  factorise(scales, spaces_[0]);
  noise_.resize(block_.size() * lanes);
  draw_normal_cells(block_.size(), rng, noise_.data());
  solve(noise_.data(), spaces_[0]);
  return spaces_[0].density.input();
}

Marginal::Moments Marginal::moments(std::span<const double> scales) {
  Workspace& space = spaces_[0];
  factorise(scales, space);
  solve(nullptr, space);
  count_work(2 * block_.work());
  algebra().invert(triangle(), space.factor.entries.data(), space.factor.centre.data());
  return {space.density.input(), space.factor.entries.data()};
}

void Marginal::free_memory() {
  spaces_.erase(spaces_.begin() + 1, spaces_.end());
  spaces_[0].factor = Factor();
  noise_ = Cells();
}

}  // namespace bmod::latent
