#include "runtime/infer/sample/mcmc/density.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/differentiate.hpp"
#include "lang/graph/math.hpp"

namespace bmod::mcmc {
namespace {

void fill_lanes(std::span<const double> values, double* input) {
  for (std::size_t i = 0; i < values.size(); ++i) std::fill_n(input + i * lanes, lanes, values[i]);
}

void append_lanes(const double* output, std::size_t width, std::size_t used, std::vector<double>& rows) {
  rows.resize(rows.size() + used * width);
  double* row = rows.data() + rows.size() - used * width;
  for (std::size_t i = 0; i < width; ++i) {
    for (std::size_t lane = 0; lane < used; ++lane) row[lane * width + i] = output[i * lanes + lane];
  }
}

}  // namespace

Density::Density(const Part& declared, std::size_t& gradient_count, std::size_t threads)
    : centring_(declared),
      space_(centring_.part),
      inputs_{space_.free},
      guide_(2 * centring_.size),
      gradient_count_(gradient_count),
      threads_(threads) {
  for (std::size_t k = 0; k < declared.unknowns.size(); ++k) {
    const Unknown& unknown = centring_.part.unknowns[k];
    if (unknown.prior.support().is_discrete()) {
      inputs_.push_back(unknown.node);
      discrete_size_ += unknown.node.size();
    } else {
      in_inputs_.set(unknown.node, space_.values[k]);
    }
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
  std::vector<double> heights;
  gradients.clear();
  for (std::size_t first = 0; first < states.count; first += lanes) {
    poll_interrupt();
    const std::size_t used = std::min(lanes, states.count - first);
    load(states, first, target().point());
    target_->run(used);
    for (std::size_t lane = 0; lane < used; ++lane) heights.push_back(target_->log_density(lane));
    append_lanes(target_->gradient(), dimension(), used, gradients);
  }
  return heights;
}

Surface Density::surface() {
  const auto states_of = [d = dimension()](std::span<const double> rows) {
    return States{rows.size() / d, {rows.begin(), rows.end()}};
  };
  const auto heights = [=, this](std::span<const double> rows) {
    std::vector<double> unused;
    return log_densities(states_of(rows), unused);
  };
  const auto slopes = [=, this](std::span<const double> rows) {
    std::vector<double> gradients, both;
    const double* gradient = nullptr;
    for (const double height : log_densities(states_of(rows), gradients)) {
      gradient = gradient ? gradient + dimension() : gradients.data();
      both.push_back(height);
      both.insert(both.end(), gradient, gradient + dimension());
    }
    return both;
  };
  return {dimension(), heights, slopes};
}

void Density::append_outputs(Program& program, const States& states, std::vector<double>& rows) const {
  load_guide(program.input());
  for (std::size_t first = 0; first < states.count; first += lanes) {
    poll_interrupt();
    load(states, first, program.input());
    program.run();
    append_lanes(program.output(), program.output_size(), std::min(lanes, states.count - first), rows);
  }
}

void Density::append_values(const States& states, std::vector<double>& rows) {
  if (!values_) {
    std::vector<Expr> values;
    for (const Expr& value : centring_.values) values.push_back(in_inputs_(value));
    values_.emplace(inputs_, values);
  }
  append_outputs(*values_, states, rows);
}

void Density::recentre(States& draws, std::size_t chains) {
  if (!slopes_) {
    const auto [elements, slopes] = centring_.elements_and_slopes();
    slopes_.emplace(inputs_, std::array{in_inputs_(elements), in_inputs_(slopes)}, threads_);
    std::vector<Expr> inputs = inputs_, coordinates;
    inputs.push_back(centring_.next_guide);
    for (std::size_t k = 0; k < centring_.moved.size(); ++k) {
      const bool stays = centring_.moved[k].key() == centring_.part.unknowns[k].node.key();
      coordinates.push_back(stays ? space_.coordinates(k) : in_inputs_(centring_.moved[k]));
    }
    move_.emplace(inputs, std::array{concat(std::move(coordinates))});
  }
  std::vector<double> seen, moved;
  append_outputs(*slopes_, draws, seen);
  gradient_count_ += draws.count;
  std::vector<double> next = fit_guide(seen, centring_.size, chains);
  fill_lanes(next, move_->input() + (move_->input_size() - next.size()) * lanes);
  append_outputs(*move_, draws, moved);
  if (!std::ranges::all_of(moved, [](double x) { return std::isfinite(x); })) return;
  draws.free = std::move(moved);
  guide_ = std::move(next);
  load_guide(target().point());
}

}  // namespace bmod::mcmc
