#include "runtime/infer/sample/mcmc/warmup.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/infer/diagnose/split_chains.hpp"
#include "runtime/infer/ellipse.hpp"

namespace bmod::mcmc {
namespace {

// Lengths are in iterations of each of eight chains.
constexpr std::size_t first_window = 8, settled_window = 27, thorough_window = 130, longest_window = 300;
constexpr std::size_t step_window = 12, arc_trial = 5;

// Arcs and glides are slow to return from a heavy tail, and show no divergences. NUTS makes up for both.
constexpr std::size_t nuts_period = 10;
constexpr double near_normal = 0.25;  // a misfit

template <typename Measure>
double mean_of(const Trace& trace, Measure measure) {
  double total = 0;
  for (const Transition& transition : trace.transitions) total += measure(transition.outcome);
  return total / trace.transitions.size();
}

States last_rows(const States& states, std::size_t count) {
  const auto tail = [&](const std::vector<double>& rows) {
    return std::vector(rows.end() - rows.size() / states.count * count, rows.end());
  };
  return {count, tail(states.free), tail(states.discrete)};
}

class Warmup {
 public:
  Warmup(Ensemble& ensemble, const WarmupPlan& plan, const MustStop& must_stop)
      : ensemble_(ensemble),
        density_(ensemble.density()),
        plan_(plan),
        must_stop_(must_stop),
        chains_(ensemble.chains().size()) {}

  Moves run() {
    const std::size_t d = density_.dimension();
    if (d == 0) {
      for (std::size_t left = plan_.iterations.value_or(thorough_window); left > 0 && !must_stop_(0, 1);) {
        left -= run(std::min(left, longest_window), {.acceptance = 1}).states.count / chains_;
      }
      return {};
    }
    if (!plan_.thorough) set_steps(plan_.start.has_metric ? 1.1 / std::pow(d, 0.25) : 0.1);
    if (plan_.iterations) {
      const std::size_t for_step = std::min(*plan_.iterations, std::max(step_window, *plan_.iterations / 8));
      adapt_for(*plan_.iterations - for_step);
      if (for_step > 0) settle_step(for_step);
      return {};
    }
    adapt_until_settled();
    const double nuts_gradients = settle_step(scaled(plan_.thorough ? 4 * step_window : step_window));
    if (plan_.thorough) return {};
    const unsigned arc_steps = best_arc(nuts_gradients);
    if (arc_steps > 0) return {.arc_steps = arc_steps, .nuts_period = nuts_period};
    return {.glide = best_glide(nuts_gradients), .nuts_period = nuts_period};
  }

 private:
  std::size_t scaled(std::size_t length) const { return length * lanes / std::min(chains_, lanes); }
  Trace run(std::size_t iterations, const Moves& moves) { return ensemble_.run(iterations, moves, must_stop_); }

  void set_steps(double step) {
    for (Chain& chain : ensemble_.chains()) chain.step = step;
  }

  void adapt_until_settled() {
    constexpr double good_fit = 0.05, progress = 0.6;
    double last_misfit = infinity;
    for (std::size_t length = plan_.thorough ? settled_window : first_window; length <= longest_window;
         length += length / 2) {
      const bool agree = adapt(scaled(length), length >= settled_window);
      const bool has_stalled =
          length >= (plan_.thorough ? thorough_window : settled_window) && misfit_ > progress * last_misfit;
      if (must_stop_(0, 1) || (agree && (misfit_ < good_fit || has_stalled))) return;
      last_misfit = misfit_;
    }
  }

  void adapt_for(std::size_t iterations) {
    for (std::size_t length = first_window; iterations > 1 && !must_stop_(0, 1);
         length = std::min(length + length / 2, longest_window)) {
      if (iterations < 2 * length) length = iterations;
      adapt(length, length >= settled_window);
      iterations -= length;
    }
  }

  // One window. False if the chains are still on their way.
  bool adapt(std::size_t length, bool settled) {
    Trace trace = run(
        length, {.most_depth = settled ? 8U : 5U, .may_divide = settled, .acceptance = plan_.acceptance, .gain = 1.5});
    if (trace.states.count < 2 * chains_) return false;
    misfit_ = ensemble_.metric().misfit({trace.states.free, trace.gradients, chains_});
    std::vector<double> heights;
    for (const Transition& transition : trace.transitions) heights.push_back(transition.log_density);
    const bool rescued = plan_.start.modes == 1 && (settled || !plan_.start.has_funnel) && rescue_stragglers(trace);
    const bool is_hierarchy = density_.centring().size > 0;
    if (is_hierarchy) {
      density_.recentre(trace.states, chains_);
      density_.log_densities(trace.states, trace.gradients);
    }
    const States states = last_rows(trace.states, chains_);
    const Window window{std::move(trace.states.free), std::move(trace.gradients), chains_};
    ensemble_.place(states,
                    (is_hierarchy ? Metric(density_.dimension()) : ensemble_.metric()).refitted(window, settled));
    const double least_step = 0.25 / std::pow(density_.dimension(), 0.25);
    for (Chain& chain : ensemble_.chains()) chain.step = settled ? chain.step : std::max(chain.step, least_step);
    return !rescued && (plan_.start.modes > 1 || !(SplitChains(heights, chains_).r_hat() > 1.3));
  }

  // A chain whose best is far below what is usual for the highest chain is in a poor mode, or a long way out. It takes
  // over the draws of a better one, so that it neither spoils the metric nor stays behind.
  bool rescue_stragglers(Trace& trace) {
    const std::size_t rows = trace.states.count, d = density_.dimension(), m = density_.discrete_size();
    std::vector<double> best(chains_, -infinity), usual(chains_);
    for (std::size_t row = 0; row < rows; ++row) {
      best[row % chains_] = std::max(best[row % chains_], trace.transitions[row].log_density);
      usual[row % chains_] += trace.transitions[row].log_density * chains_ / rows;
    }
    // Of huge heights, the mean can round to more than the best.
    const double floor = std::min(std::ranges::max(usual) - 15 - 4 * std::sqrt(d + m), std::ranges::max(best));
    std::vector<std::size_t> sound;
    for (std::size_t k = 0; k < chains_; ++k) {
      if (!(best[k] < floor)) sound.push_back(k);
    }
    for (std::size_t row = 0; row < rows; ++row) {
      const std::size_t k = row % chains_, donor = sound[k % sound.size()];
      if (!(best[k] < floor)) continue;
      const auto take = [&](std::vector<double>& all, std::size_t width) {
        std::ranges::copy(row_of(all, width, row - k + donor), all.data() + row * width);
      };
      take(trace.states.free, d);
      take(trace.gradients, d);
      take(trace.states.discrete, m);
      ensemble_.chains()[k].step = ensemble_.chains()[donor].step;
    }
    return sound.size() < chains_;
  }

  // Gives all chains one step, unless they are in different modes. Returns the gradients that a transition takes.
  double settle_step(std::size_t length) {
    const Trace trace = run(length, {.acceptance = plan_.acceptance, .gain = 1.5});
    double log_step = 0;
    for (const Chain& chain : ensemble_.chains()) log_step += std::log(chain.step) / chains_;
    if (plan_.start.modes == 1) set_steps(std::exp(log_step));
    return mean_of(trace, [](const Outcome& outcome) { return outcome.gradients; });
  }

  // The number of steps with which an arc gives the most effective draws for its cost, or 0 if NUTS gives more.
  unsigned best_arc(double nuts_gradients) {
    // Further from Normal, arcs may be accepted often and still visit the tails too seldom. In a few dimensions, where
    // glides cost little more, even the exponential tail of a bounded unknown is too far.
    constexpr std::size_t few_dimensions = 12;
    const std::size_t d = density_.dimension();
    const double most_misfit = d > few_dimensions ? near_normal : 0.015 / static_cast<double>(d);
    constexpr double least_acceptance = 0.65;
    constexpr double cost_of_draw = 2;  // in gradients: keeping it, and judging it
    if (!(misfit_ < most_misfit) || plan_.start.modes > 1) return 0;
    unsigned best = 0;
    double best_rate = 1 / (nuts_gradients + cost_of_draw);
    // An accepted arc leaves a correlation of about -0.3 with the last draw, and a rejected one of 1.
    const auto rate = [&](unsigned steps, double acceptance) {
      return acceptance / (1.5 - acceptance) / (steps + cost_of_draw);
    };
    for (unsigned steps = 1; steps < nuts_gradients && steps <= 16 && rate(steps, 0.95) > best_rate;
         steps += (steps + 1) / 2) {
      const Trace trace = run(scaled(arc_trial), {.arc_steps = steps});
      const double acceptance = mean_of(trace, [](const Outcome& outcome) { return outcome.acceptance; });
      if (acceptance < least_acceptance || rate(steps, acceptance) <= best_rate) continue;
      best = steps;
      best_rate = rate(steps, acceptance);
    }
    return best;
  }

  // Nothing where a trial meets anything rough, or the posterior is far from Normal.
  std::optional<Glide::Tuning> best_glide(double nuts_gradients) {
    constexpr double most_misfit = 2, most_nuts_gradients = 32;
    constexpr double longest_step = 0.6, aimed_rejections = 0.08, most_rejections = 0.25;
    // A little over a quarter turn. A half turn would flatter means, and leave variances where they are.
    constexpr double least_length = 2.4, share_of_nuts = 0.7;
    if (density_.dimension() < 2 || plan_.start.modes > 1 || !(misfit_ < most_misfit) ||
        nuts_gradients > most_nuts_gradients)
      return std::nullopt;
    const double nuts_step = ensemble_.chains()[0].step;
    Glide::Tuning tuning{
        std::min(0.8 * nuts_step, longest_step),
        misfit_ < near_normal ? least_length : std::max(share_of_nuts * nuts_gradients * nuts_step, least_length)};
    if (tuning.length / tuning.step > 2 * (nuts_gradients + 1)) return std::nullopt;  // something stops NUTS short
    const Trace trace = run(scaled(2 * arc_trial), {.glide = tuning});
    const double rejections = mean_of(trace, [](const Outcome& outcome) { return 1 - outcome.acceptance; });
    if (rejections > most_rejections || mean_of(trace, [](const Outcome& outcome) { return outcome.is_rough; }) > 0)
      return std::nullopt;
    // Rejections grow as the square of the step.
    tuning.step = std::min(tuning.step * std::min(std::sqrt(aimed_rejections / rejections), 1.25), longest_step);
    return tuning;
  }

  Ensemble& ensemble_;
  Density& density_;
  const WarmupPlan& plan_;
  const MustStop& must_stop_;
  std::size_t chains_;
  double misfit_ = infinity;  // of the metric that the last window ran with
};

}  // namespace

Moves warm_up(Ensemble& ensemble, const WarmupPlan& plan, const MustStop& must_stop) {
  return Warmup(ensemble, plan, must_stop).run();
}

}  // namespace bmod::mcmc
