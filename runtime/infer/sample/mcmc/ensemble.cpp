#include "runtime/infer/sample/mcmc/ensemble.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/run.hpp"
#include "runtime/infer/ellipse.hpp"

namespace bmod::mcmc {
namespace {

constexpr double least_step = 1e-14, most_step = 1.6;  // a leapfrog on a standard Normal is unstable from 2
constexpr std::size_t rounds_between_checks = 4;

void set_row(std::vector<double>& rows, std::size_t row, std::span<const double> values) {
  std::ranges::copy(values, rows.data() + row * values.size());
}

void resize(Trace& trace, std::size_t rows, const Density& density, bool with_gradients) {
  trace.states.count = rows;
  trace.states.free.resize(rows * density.dimension());
  trace.states.discrete.resize(rows * density.discrete_size());
  trace.gradients.resize(with_gradients ? rows * density.dimension() : 0);
  trace.transitions.resize(rows);
}

}  // namespace

Ensemble::Ensemble(Density& density, std::size_t chain_count, Key seed)
    : density_(density), dimension_(density.dimension()), metric_(dimension_), unwanted_(dimension_) {
  for (std::size_t k = 0; k < chain_count; ++k) chains_.emplace_back(dimension_, combine(seed, k));
  if (density.discrete_size() > 0) gibbs_.emplace(density);
}

States Ensemble::states() const {
  States states{chains_.size()};
  for (const Chain& chain : chains_) {
    append_row(states.free, chain.state.position);
    append_row(states.discrete, chain.discrete);
  }
  if (dimension_ > 0) states.free = metric_.positions(states.free);
  return states;
}

void Ensemble::place(const States& states, Metric metric) {
  metric_ = std::move(metric);
  if (dimension_ > 0) {
    const Expr& input = density_.space().free;
    to_position_.emplace(std::span(&input, 1), std::array{metric_.position(input)});
    to_whitened_gradient_.emplace(std::span(&input, 1), std::array{metric_.whitened_gradient(input)});
  }
  place(states);
}

void Ensemble::place(const States& states) {
  for (std::size_t k = 0; k < chains_.size(); ++k) {
    const auto discrete = row_of(states.discrete, density_.discrete_size(), k);
    chains_[k].discrete.assign(discrete.begin(), discrete.end());
  }
  if (dimension_ == 0) return;
  std::vector<double> gradients;
  const std::vector<double> heights = density_.log_densities(states, gradients);
  const std::vector<double> positions = metric_.whitened_positions(states.free);
  gradients = metric_.whitened_gradients(gradients);
  for (std::size_t k = 0; k < chains_.size(); ++k) {
    Phase& state = chains_[k].state;
    state.log_density = heights[k];
    set_row(state.position, 0, row_of(positions, dimension_, k));
    set_row(state.gradient, 0, row_of(gradients, dimension_, k));
  }
}

std::vector<double> Ensemble::sweep(States& states, bool adapting) { return gibbs_->sweep(states, chains_, adapting); }

void Ensemble::load_discrete(std::span<Chain> group) {
  double* held = density_.target().point() + dimension_ * lanes;
  for (std::size_t lane = 0; lane < group.size(); ++lane) {
    for (std::size_t i = 0; i < group[lane].discrete.size(); ++i) held[i * lanes + lane] = group[lane].discrete[i];
  }
}

// A lane without a probe is idle. It gets a chain's own state, which is cheap to evaluate where a divergence may not
// be.
void Ensemble::evaluate(std::span<Chain> group, std::span<Phase* const> probes) {
  std::array<const double*, lanes> positions{};
  std::array<double*, lanes> gradients{};
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    positions[lane] = (probes[lane] ? *probes[lane] : group[lane % group.size()].state).position.data();
    gradients[lane] = probes[lane] ? probes[lane]->gradient.data() : unwanted_.data();
  }
  double* whitened = to_position_->input();
  for (std::size_t i = 0; i < dimension_; ++i) {
    for (std::size_t lane = 0; lane < lanes; ++lane) whitened[i * lanes + lane] = positions[lane][i];
  }
  Target& target = density_.target();
  to_position_->run();
  std::copy_n(to_position_->output(), dimension_ * lanes, target.point());
  target.run(lanes - std::ranges::count(probes, nullptr));
  std::copy_n(target.gradient(), dimension_ * lanes, to_whitened_gradient_->input());
  to_whitened_gradient_->run();
  const double* gradient = to_whitened_gradient_->output();
  for (std::size_t i = 0; i < dimension_; ++i) {
    for (std::size_t lane = 0; lane < lanes; ++lane) gradients[lane][i] = gradient[i * lanes + lane];
  }
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    if (probes[lane]) probes[lane]->log_density = target.log_density(lane);
  }
}

void Ensemble::begin(Chain& chain, std::size_t iteration, const Moves& moves) const {
  const bool is_nuts_due = moves.nuts_period > 0 && (iterations_done_ + iteration) % moves.nuts_period == 0;
  if (moves.arc_steps > 0 && !is_nuts_due) return chain.begin_arc(moves.arc_steps);
  if (moves.glide && !is_nuts_due) return chain.begin_glide(*moves.glide);
  chain.begin_nuts({chain.step, moves.most_depth, moves.may_divide});
}

// The step follows Robbins and Monro. Unlike dual averaging it does not swing, so a few iterations settle it.
void Ensemble::record(std::size_t k, std::size_t iteration, const Moves& moves, Trace& trace) {
  Chain& chain = chains_[k];
  const std::size_t row = iteration * chains_.size() + k;
  const Outcome& outcome = chain.outcome();
  trace.transitions[row] = {outcome, chain.state.log_density, chain.state.energy};
  set_row(trace.states.free, row, chain.state.position);
  if (!moves.acceptance) return;
  set_row(trace.gradients, row, chain.state.gradient);
  const double miss = outcome.acceptance - *moves.acceptance;
  const bool is_far_off = !moves.may_divide && (outcome.acceptance < 1e-3 || outcome.acceptance > 0.995);
  const double change = is_far_off ? std::copysign(1.2, miss) : moves.gain * miss / std::sqrt(1 + iteration / 2.0);
  chain.step = std::clamp(chain.step * std::exp(change), least_step, most_step);
}

// Takes every chain through iterations first..last - 1 of the run.
void Ensemble::move(std::size_t first, std::size_t last, const Moves& moves, Trace& trace, const MustStop& must_stop) {
  for (std::size_t offset = 0; offset < chains_.size(); offset += lanes) {
    const std::span<Chain> group = group_at(offset);
    load_discrete(group);
    std::array<Phase*, lanes> probes{};
    std::vector<std::size_t> iterations(group.size(), first);
    for (std::size_t lane = 0; lane < group.size(); ++lane) {
      begin(group[lane], first, moves);
      probes[lane] = &group[lane].probe();
    }
    for (std::size_t round = 1, slowest = first; slowest < last; ++round) {
      poll_interrupt();
      count_work(200 + 20 * dimension_);  // of the chains' own arithmetic
      evaluate(group, probes);
      for (std::size_t lane = 0; lane < group.size(); ++lane) {
        if (!probes[lane] || !group[lane].advance()) continue;
        record(offset + lane, iterations[lane]++, moves, trace);
        if (iterations[lane] < last) begin(group[lane], iterations[lane], moves);
        probes[lane] = iterations[lane] < last ? &group[lane].probe() : nullptr;
      }
      slowest = std::ranges::min(iterations);
      if (round % rounds_between_checks == 0 && slowest > first && must_stop(slowest - first, last - first))
        last = slowest;
    }
  }
  reached_ = last;
}

void Ensemble::sweep_into(std::size_t iteration, const Moves& moves, Trace& trace) {
  States now = states();
  const std::vector<double> heights = sweep(now, moves.acceptance.has_value());
  set_row(trace.states.discrete, iteration, now.discrete);
  place(now);
  for (std::size_t k = 0; k < chains_.size(); ++k) {
    const std::size_t row = iteration * chains_.size() + k;
    trace.transitions[row].log_density = heights[k];
    if (moves.acceptance) set_row(trace.gradients, row, chains_[k].state.gradient);
  }
  reached_ = iteration + 1;
}

Trace Ensemble::run(std::size_t iterations, const Moves& moves, const MustStop& must_stop) {
  // Several groups take turns, so that none is left without time.
  const std::size_t stride = gibbs_ ? 1 : chains_.size() > lanes ? 32 : iterations;
  Trace trace;
  resize(trace, iterations * chains_.size(), density_, moves.acceptance.has_value());
  reached_ = 0;
  while (reached_ < iterations && (reached_ == 0 || !must_stop(reached_, iterations))) {
    const std::size_t first = reached_;
    if (dimension_ > 0) move(first, std::min(first + stride, iterations), moves, trace, must_stop);
    if (gibbs_) sweep_into(first, moves, trace);
  }
  iterations_done_ += reached_;
  resize(trace, reached_ * chains_.size(), density_, moves.acceptance.has_value());
  if (dimension_ == 0) return trace;
  trace.states.free = metric_.positions(trace.states.free);
  if (moves.acceptance) trace.gradients = metric_.gradients(trace.gradients);
  return trace;
}

}  // namespace bmod::mcmc
