#include "runtime/infer/sample/mcmc/density.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "lang/graph/differentiate.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/ellipse.hpp"

namespace bmod::mcmc {
namespace {

void fill_lanes(std::span<const double> values, double* input) {
  for (std::size_t i = 0; i < values.size(); ++i) std::fill_n(input + i * lanes, lanes, values[i]);
}

// The free coordinates of each state, and then its discrete values.
std::vector<double> rows_of(const States& states) {
  if (states.discrete.empty()) return states.free;
  std::vector<double> rows;
  for (std::size_t k = 0; k < states.count; ++k) {
    append_row(rows, row_of(states.free, states.free.size() / states.count, k));
    append_row(rows, row_of(states.discrete, states.discrete.size() / states.count, k));
  }
  return rows;
}

}  // namespace

Density::Density(const Part& declared, std::size_t& gradient_count, std::size_t threads)
    : centring_(declared),
      space_(centring_.part),
      inputs_{space_.free},
      guide_(2 * centring_.size),
      gradient_count_(gradient_count),
      threads_(threads) {
  for (const Unknown& unknown : centring_.part.unknowns) {
    if (!has_discrete_prior(unknown)) continue;
    inputs_.push_back(unknown.node);
    discrete_size_ += unknown.node.size();
  }
  if (centring_.guide) inputs_.push_back(centring_.guide);
}

bool Density::is_differentiable() const { return has_gradient(space_.log_density(), {&space_.free, 1}); }

Expr Density::with_guide_known(const Expr& e) const {
  return centring_.guide ? Substitution(centring_.guide, Expr(guide_))(e) : e;
}

void Density::load(const States& states, std::size_t first, double* input) const {
  const std::size_t d = dimension(), m = discrete_size_;
  const auto spread = [&](const std::vector<double>& rows, std::size_t width, double* to) {
    for (std::size_t i = 0; i < width; ++i) {
      for (std::size_t lane = 0; lane < lanes; ++lane)
        to[i * lanes + lane] = rows[std::min(first + lane, states.count - 1) * width + i];
    }
  };
  spread(states.free, d, input);
  spread(states.discrete, m, input + d * lanes);
}

void Density::load_guide(double* input) const { fill_lanes(guide_, input + (dimension() + discrete_size_) * lanes); }

Target& Density::target() {
  if (!target_) {
    target_.emplace(space_.free, space_.log_density(), gradient_count_, std::span(inputs_).subspan(1), threads_);
    load_guide(target_->point());
  }
  return *target_;
}

std::vector<double> Density::log_densities(const States& states, std::vector<double>& gradients) {
  const std::vector<double> rows = target().evaluate(rows_of(states), states.count, discrete_size_);
  std::vector<double> heights;
  gradients.clear();
  for (std::size_t k = 0; k < states.count; ++k) {
    const std::span<const double> row = row_of(rows, dimension() + 1, k);
    heights.push_back(row[0]);
    append_row(gradients, row.subspan(1));
  }
  return heights;
}

std::vector<double> Density::outputs_at(Program& program, const States& states) const {
  load_guide(program.input());
  return program.evaluate(rows_of(states), states.count, program.input_size() - dimension() - discrete_size_);
}

void Density::append_values(const States& states, std::vector<double>& rows) {
  if (!values_) {
    std::vector<Expr> values;
    for (const Expr& value : centring_.values) values.push_back(space_.in_free(value));
    values_.emplace(inputs_, values);
  }
  append_row(rows, outputs_at(*values_, states));
}

std::vector<double> Density::guide_to(std::vector<double> point, std::span<const double> precisions) {
  for (std::size_t k = 0; k < centring_.size; ++k) {
    const std::size_t i = centring_.coordinates[k];
    guide_[k] = precisions[i];
    guide_[centring_.size + k] = precisions[i] * std::exchange(point[i], 0);
  }
  load_guide(target().point());
  return point;
}

void Density::recentre(States& draws, std::size_t chains) {
  if (!slopes_) {
    const auto [elements, slopes] = centring_.elements_and_slopes();
    slopes_.emplace(inputs_, std::array{space_.in_free(elements), space_.in_free(slopes)}, threads_);
    std::vector<Expr> inputs = inputs_, coordinates;
    inputs.push_back(centring_.next_guide);
    for (std::size_t k = 0; k < centring_.moved.size(); ++k) {
      const bool stays = centring_.moved[k].key() == centring_.part.unknowns[k].node.key();
      coordinates.push_back(stays ? space_.coordinates(k) : space_.in_free(centring_.moved[k]));
    }
    move_.emplace(inputs, std::array{concat(std::move(coordinates))});
  }
  gradient_count_ += draws.count;
  std::vector<double> next = fit_guide(outputs_at(*slopes_, draws), centring_.size, chains);
  fill_lanes(next, move_->input() + (move_->input_size() - next.size()) * lanes);
  std::vector<double> moved = outputs_at(*move_, draws);
  if (!std::ranges::all_of(moved, [](double x) { return std::isfinite(x); })) return;
  draws.free = std::move(moved);
  guide_ = std::move(next);
  load_guide(target().point());
}

}  // namespace bmod::mcmc
