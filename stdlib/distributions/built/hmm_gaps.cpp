// The missing steps of a hidden Markov model, given those that were seen. As a distribution of their own they need no
// fit: they are drawn afterwards, and only if something asks for them.
#include "stdlib/distributions/built/entries.hpp"
#include "stdlib/distributions/built/sequence.hpp"
#include "stdlib/functions/operands.hpp"

namespace bmod {
namespace {

// Its one part is the distribution of the whole sequence.
class HmmGaps final : public SequenceFamily {
 public:
  HmmGaps(Expr data, Index gaps) : SequenceFamily("HMM", {}), data_(std::move(data)), gaps_(std::move(gaps)) {}

  Key key() const override { return combine(key_of("gaps of HMM"), data_.key()); }

  Support support(const Dist& dist) const override {
    Support values = dist.parts[0].support();
    for (Expr* bound : {&values.lower, &values.upper})
      *bound = bound->size() == 1 ? *bound : tile(gather(*bound, gaps_), dist.count);
    return values;
  }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    Index order;
    for (std::size_t member = 0; member < dist.count; ++member) {
      for (std::size_t i = 0, gap = 0; i < data_.size(); ++i)
        order.push_back(is_missing(data_.value(i)) ? data_.size() + member * gaps_.size() + gap++ : i);
    }
    const Dist& whole = dist.parts[0];
    return with_count(whole, dist.count).log_density(gather(concat({data_, x}), std::move(order))) -
           whole.log_density(tile(data_, whole.count));
  }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    const std::size_t step_width = dist.parts[0].parts[0].width;
    Index steps;
    for (std::size_t i = 0; i < gaps_.size(); i += step_width) steps.push_back(gaps_[i] / step_width);
    for (std::uint32_t member = 0; member < dist.count; ++member) {
      const Dist whole = dist.parts[0].count == 1 ? dist.parts[0] : dist.parts[0].take({member});
      const std::vector<std::size_t> states = draw_states(whole, data_, rng);
      std::vector<std::size_t> chosen;
      for (const std::size_t step : steps) chosen.push_back(states[step]);
      std::vector<Dist> emissions;
      for (const Dist& part : whole.parts) emissions.push_back(with_count(part, states.size()).take(steps));
      draw_from_chosen(emissions, chosen, rng, out.subspan(member * dist.width, dist.width));
    }
  }

  // The formula has nodes for every step.
  std::optional<Dist> marginals(const Dist& dist, const Index& elements) const override {
    constexpr std::size_t most_steps = 1000;
    const Dist& whole = dist.parts[0];
    if (dist.count != 1 || whole.parts[0].width != 1 || elements.empty() ||
        (data_.size() > most_steps && !whole.known()))
      return std::nullopt;
    Index steps;
    for (const std::size_t element : elements) steps.push_back(gaps_[element]);
    return steps_given_others(whole, data_).take(steps);
  }

 private:
  Expr data_;
  Index gaps_;
};

}  // namespace

Dist gaps_given_steps(const Dist& hmm, const Expr& x) {
  Index gaps = missing_positions(x);
  const std::size_t width = gaps.size();
  return {std::make_shared<const HmmGaps>(x, std::move(gaps)), {}, {hmm}, 1, width};
}

}  // namespace bmod
