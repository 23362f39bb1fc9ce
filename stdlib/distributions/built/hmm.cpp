// A hidden Markov model. Each member is a sequence, and its density sums over all paths by the forward recursion.
#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/loops/scan.hpp"
#include "stdlib/distributions/built/entries.hpp"
#include "stdlib/distributions/built/sequence.hpp"
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/draws.hpp"

namespace bmod {
namespace {

struct Chain {
  Expr initial, transition;
  Expr log_emissions;  // by step, then sequence, then state
  std::size_t steps, sequences, states;

  std::size_t step_size() const { return sequences * states; }
};

// The vector after each pass of a recurrence that takes the next rows of `inputs`, with the first in front.
template <typename Pass>
Expr after_each_pass(const Expr& first, const Expr& inputs, std::size_t inputs_a_pass, Pass pass) {
  if (inputs.size() == 0) return first;
  const Key key = combine(first.key(), inputs.key());
  const Expr before = Expr::unknown(combine(key, 0), first.size()),
             input = Expr::unknown(combine(key, 1), inputs_a_pass);
  return concat(
      {first, scan({inputs.size() / inputs_a_pass, {{before, first, pass(before, input)}}, {{input, inputs}}})[0]});
}

// On the probability scale a step is one product with the matrix, and the vector is rescaled only now and then.
Expr scaled_forward(const Chain& chain) {
  constexpr std::size_t steps_between_rescalings = 8;
  const std::size_t k = chain.states, size = chain.step_size();
  const Expr peaks = reduce(Op::max, chain.log_emissions, chain.steps * chain.sequences);
  const Expr emissions = exp(chain.log_emissions - along_rows(peaks, k));
  const auto through = [&](Expr forward, const Expr& seen) {
    for (std::size_t first = 0; first < seen.size(); first += size) {
      forward = matmul(forward, chain.transition, {.rows = chain.sequences, .inner = k, .columns = k}) *
                slice(seen, first, size);
    }
    return forward;
  };
  const std::size_t head = ((chain.steps - 1) % steps_between_rescalings + 1) * size;
  const Expr forwards = after_each_pass(
      through(chain.initial * slice(emissions, 0, size), slice(emissions, size, head - size)),
      slice(emissions, head, emissions.size() - head), steps_between_rescalings * size,
      [&](const Expr& before, const Expr& seen) { return through(before / along_rows(row_sums(before, k), k), seen); });
  const auto by_sequence = [&](const Expr& e) {
    return sum(transpose(e, e.size() / chain.sequences, chain.sequences), chain.sequences);
  };
  return by_sequence(peaks) + by_sequence(log(row_sums(forwards, k)));
}

// In logs nothing underflows, even where the only state that can be reached fits an observation very badly.
Expr logarithmic_forward(const Chain& chain) {
  const std::size_t k = chain.states, size = chain.step_size();
  const Expr log_arrivals = tile(log(transpose(chain.transition, k, k)), chain.sequences);
  Index sources(size * k);
  for (std::size_t i = 0; i < sources.size(); ++i) sources[i] = i / (k * k) * k + i % k;
  const Expr& seen = chain.log_emissions;
  const Expr forwards =
      after_each_pass(log(chain.initial) + slice(seen, 0, size), slice(seen, size, seen.size() - size), size,
                      [&](const Expr& before, const Expr& own) {
                        return logsumexp(gather(before, sources) + log_arrivals, size) + own;
                      });
  return logsumexp(slice(forwards, forwards.size() - size, size), chain.sequences);
}

bool has_known_zero(const Expr& e) {
  for (std::size_t i = 0; i < e.size(); ++i) {
    if (element(e, i).is_all(0)) return true;
  }
  return false;
}

// Until it is given a length, a member is a single step. Each part has a member for every step, or one for all.
class Hmm final : public SequenceFamily {
 public:
  explicit Hmm(bool has_length) : SequenceFamily("HMM", {"initial", "transition"}), has_length_(has_length) {}

  Shape parameter_axes(const Dist& dist, std::string_view name, const Shape& /*event*/) const override {
    return Shape(name == "initial" ? 1 : 2, Axis(dist.parts.size()));
  }

  bool needs_length() const override { return !has_length_; }

  Dist in_sequences(const Dist& dist, std::size_t length) const override {
    return {std::make_shared<const Hmm>(true), dist.args, dist.parts, length == 0 ? 1 : dist.count / length,
            dist.width * length};
  }

  Support support(const Dist& dist) const override {
    Support values = union_of(for_each_step(dist), dist.count * steps(dist));
    const bool elementwise = values.kind == Support::Kind::real || values.kind == Support::Kind::integer ||
                             values.kind == Support::Kind::listed;
    if (!elementwise) values.kind = Support::Kind::other;
    return values;
  }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    const std::size_t k = dist.parts.size();
    const Expr &initial = dist.args[0].value, &transition = dist.args[1].value;
    const Chain chain{tile(initial, dist.count), transition, log_emissions(dist, x), steps(dist), dist.count, k};
    const bool in_logs = (dist.known() && x.known()) || has_known_zero(transition) || has_known_zero(initial);
    return (in_logs ? logarithmic_forward(chain) : scaled_forward(chain)) + where(is_valid(dist), 0.0);
  }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    const std::size_t k = dist.parts.size(), length = steps(dist);
    const Expr valid = is_valid(dist);
    std::vector<std::size_t> states(dist.count * length, k);
    for (std::size_t i = 0; i < states.size(); ++i) {
      if (valid.value(i / length) != 1) continue;
      states[i] =
          draw_position(rng, i % length == 0 ? member_values(dist.args[0], i / length)
                                             : member_values(dist.args[1], i / length).subspan(states[i - 1] * k, k));
    }
    draw_from_chosen(for_each_step(dist), states, rng, out);
  }

  // By itself, a step is a mixture of the emissions, weighted by the chance of each state at that time.
  std::optional<Dist> marginals(const Dist& dist, const Index& elements) const override {
    const std::size_t k = dist.parts.size();
    if (dist.parts[0].width != 1 || elements.empty()) return std::nullopt;
    Index times = elements;
    for (std::uint32_t& t : times) t %= dist.width;
    std::vector<Expr> chances{dist.args[0].value};
    for (const std::size_t last = std::ranges::max(times); chances.size() <= last;) {
      const Expr next = matmul(chances.back(), dist.args[1].value, {.rows = 1, .inner = k, .columns = k});
      chances.push_back(next / sum(next));
    }
    std::vector<Dist> parts = for_each_step(dist);
    for (Dist& part : parts) part = part.take(elements);
    return make_mixture({take_rows(concat(std::move(chances)), times, k), k}, std::move(parts), elements.size());
  }

  std::optional<Dist> reordered(const Dist& dist, const Index& order) const override {
    return has_length_ ? std::nullopt : with_parts_reordered(dist, order);
  }

  // A step is a mixture of the emissions, weighted by the chance of each state given the steps before and after it.
  static Dist given_others(const Dist& dist, const Expr& x) {
    const std::size_t k = dist.parts.size(), length = steps(dist);
    const Expr emissions = log_emissions(dist, x), departures = log(dist.args[1].value);
    const Expr arrivals = transpose(departures, k, k);
    std::vector<Expr> before(length, log(dist.args[0].value)), after(length, broadcast(0.0, k));
    for (std::size_t t = 1, back = length - 1; t < length; ++t, --back) {
      poll_interrupt();
      before[t] = logsumexp(tile(before[t - 1] + slice(emissions, (t - 1) * k, k), k) + arrivals, k);
      after[back - 1] = logsumexp(tile(after[back] + slice(emissions, back * k, k), k) + departures, k);
    }
    const Expr logits = concat(std::move(before)) + concat(std::move(after));
    return make_mixture({exp(logits - along_rows(logsumexp(logits, length), k)), k}, for_each_step(dist), length);
  }

  // A state for each step, by filtering forwards and drawing backwards. The one member and x must be known.
  static std::vector<std::size_t> draw_states(const Dist& dist, const Expr& x, Rng& rng) {
    const std::size_t k = dist.parts.size(), length = steps(dist);
    std::vector<std::size_t> states(length, k);
    if (is_valid(dist).value() != 1) return states;
    const std::span<const double> transition = dist.args[1].value.values();
    std::vector<double> filtered = log_emissions(dist, x)->values, ahead = dist.args[0].value->values;
    for (std::size_t t = 0; t < length; ++t) {
      const std::span<double> now = std::span(filtered).subspan(t * k, k);
      for (std::size_t i = 0; i < k; ++i) now[i] += std::log(ahead[i]);
      const double top = std::ranges::max(now);
      if (!std::isfinite(top)) return states;
      std::ranges::fill(ahead, 0);
      for (std::size_t i = 0; i < k; ++i) {
        now[i] = std::exp(now[i] - top);
        for (std::size_t j = 0; j < k; ++j) ahead[j] += now[i] * transition[i * k + j];
      }
    }
    for (std::size_t t = length; t-- > 0;) {
      const std::span<double> now = std::span(filtered).subspan(t * k, k);
      for (std::size_t i = 0; i < k && t + 1 < length; ++i) now[i] *= transition[i * k + states[t + 1]];
      states[t] = draw_position(rng, now);
    }
    return states;
  }

 private:
  static std::size_t steps(const Dist& dist) { return dist.width / dist.parts[0].width; }

  static Expr is_valid(const Dist& dist) {
    const std::size_t k = dist.parts.size();
    return both(holds(Domain::simplex, dist.args[0].value, k),
                all_in_row(holds(Domain::simplex, dist.args[1].value, k), k));
  }

  // A gap in the data says nothing about the state.
  static Expr log_emissions(const Dist& dist, const Expr& x) {
    const std::size_t k = dist.parts.size(), length = steps(dist), total = dist.count * length;
    const Index seen = x.known() ? seen_entries(dist, x) : consecutive(total);
    const bool has_gaps = seen.size() < total;
    std::vector<Dist> parts = for_each_step(dist);
    for (Dist& part : parts) part = has_gaps ? part.take(seen) : part;
    std::vector<Expr> by_state =
        comparable_log_densities(parts, has_gaps ? take_rows(x, seen, parts[0].width) : x, seen.size());
    if (has_gaps) by_state.emplace_back(0.0);
    Index order(total * k, k * seen.size());
    for (std::size_t row = 0; row < seen.size(); ++row) {
      const std::size_t first = (seen[row] % length * dist.count + seen[row] / length) * k;
      for (std::size_t state = 0; state < k; ++state) order[first + state] = state * seen.size() + row;
    }
    return gather(concat(std::move(by_state)), std::move(order));
  }

  static std::vector<Dist> for_each_step(const Dist& dist) {
    std::vector<Dist> parts;
    for (const Dist& part : dist.parts) parts.push_back(with_count(part, dist.count * steps(dist)));
    return parts;
  }

  bool has_length_;
};

}  // namespace

Dist steps_given_others(const Dist& hmm, const Expr& x) { return Hmm::given_others(hmm, x); }

std::vector<std::size_t> draw_states(const Dist& hmm, const Expr& x, Rng& rng) { return Hmm::draw_states(hmm, x, rng); }

Value call_hmm(const Arguments& arguments, const std::shared_ptr<Rng>& rng) {
  const Bound bound = arguments.bind("HMM(initial, transition, dists)");
  const Array initial = checked_parameter("HMM", {"initial", Domain::simplex}, *bound.find("initial"));
  const Array transition = checked_parameter("HMM", {"transition", Domain::simplex}, *bound.find("transition"));
  const Axis states = initial.shape.back();
  if (initial.shape.size() != 1 || describe(transition.shape) != describe(Shape{states, states})) {
    throw Error("`HMM` needs a vector `initial` and a square `transition` of its length, but they have {} and {}",
                describe(initial.shape), describe(transition.shape));
  }
  const std::vector<Distribution> given = distributions_in(bound, "dists", states);
  Shape members;
  for (const Distribution& part : given) members = broadcast_shapes(members, part.members);
  Dist dist{std::make_shared<const Hmm>(false),
            {for_members(initial, {}, {states}), for_members(transition, {}, {states, states})},
            {},
            size_of(members),
            given[0].dist.width};
  for (const Distribution& part : given) dist.parts.push_back(part_for(part, members, given[0].event));
  return std::make_shared<Distribution>(std::move(dist), members, given[0].event, element_of(given), rng);
}

}  // namespace bmod
