#include "runtime/model/chain.hpp"

#include <algorithm>
#include <map>

#include "lang/base/interrupt.hpp"
#include "lang/graph/affine.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/loops/scan.hpp"
#include "lang/graph/loops/unfold.hpp"
#include "lang/graph/math.hpp"
#include "runtime/model/waves.hpp"
#include "stdlib/distributions/built/autoregression.hpp"
#include "stdlib/distributions/built/point_mass.hpp"

namespace bmod {
namespace {

constexpr std::size_t fewest_waves_to_join = 12, longest_lag = 32;
constexpr std::size_t most_waves_without_stand_ins = 250;

Key key_of_wave(const Unknown& wave) { return combine(wave.node.key(), wave.prior.key()); }

Index elements_of(const Index& members, std::size_t width) {
  Index elements;
  for (const std::size_t member : members) {
    for (std::size_t i = 0; i < width; ++i) elements.push_back(member * width + i);
  }
  return elements;
}

// The members at each depth.
std::optional<std::vector<Index>> waves_of(const Dist& prior, Unfolder& unfolder) {
  std::vector<Index> waves;
  for (std::uint32_t member = 0; member < prior.count; ++member) {
    poll_interrupt();
    std::uint32_t deepest = 0;
    for (const Expr& parameter : prior.take({member}).expressions()) {
      const std::optional<std::uint32_t> depth = unfolder.depth_of(parameter);
      if (!depth) return std::nullopt;
      deepest = std::max(deepest, *depth);
    }
    for (const std::uint32_t element : elements_of({member}, prior.width)) unfolder.set_depth(element, deepest + 1);
    if (deepest == waves.size()) waves.emplace_back();
    waves[deepest].push_back(member);
  }
  return waves;
}

// An unknown for these elements of the chain, named as the user would subscript them.
Unknown named_for(const Unknown& chain, const Index& elements) {
  Unknown wave{
      .name = chain.name, .element = chain.element, .span = chain.span, .scope = chain.scope, .role = chain.role};
  const Shape& shape = chain.shape;
  const std::size_t count = elements.size();
  wave.shape = count == chain.node.size() ? shape : Shape{Axis(count)};
  if (count == chain.node.size() || size_of(shape) != chain.node.size()) return wave;
  const bool is_block = elements.back() - elements.front() + 1 == count && elements.front() % count == 0;
  for (auto rest = shape.begin() + 1; is_block && rest <= shape.end(); ++rest) {
    if (size_of({rest, shape.end()}) != count) continue;
    wave.name += subscript({shape.begin(), rest}, elements.front() / count);
    wave.shape = {rest, shape.end()};
    return wave;
  }
  if (shape.size() > 1) return wave;
  std::vector<double> labels;
  for (const std::uint32_t element : elements) labels.push_back(shape[0].label(element));
  wave.shape = {Axis(std::move(labels), shape[0].element())};
  return wave;
}

// Writes the arrays of a chain's prior as formulas for one step.
class StepReader {
 public:
  explicit StepReader(const WholeChain& chain)
      : recurrence{chain.waves.size()}, node_(chain.whole.node), members_(chain.members), reader_({&node_, 1}) {}

  Expr input(const Expr& rows) {
    if (rows.size() == 1) return rows;
    if (rows->kind == Kind::gather && rows.arg(0).size() == 1) return rows.arg(0);
    if (rows.known() && rows.is_all(rows.value())) return rows.value();
    const Expr placeholder = Expr::unknown(combine(rows.key(), key_of("in one step")), members_, rows.range());
    recurrence.inputs.push_back({placeholder, rows});
    return placeholder;
  }

  Expr read(const Expr& e) {
    const KeySet dependent = dependent_nodes({&e, 1}, UnknownSet(node_));
    const auto opens = [&](const Expr& node) {
      return dependent.contains(node.key()) && (node->kind == Kind::map || node->kind == Kind::special);
    };
    Substitution in_step;
    for (const Expr& node : topological({&e, 1}, opens)) {
      if (opens(node) || node.size() == 1) continue;
      const Expr value = dependent.contains(node.key()) ? in_lags(node) : input(node);
      if (!value) return {};
      in_step.set(node, value);
    }
    const Expr result = in_step(e);
    return depends_on(result, node_) ? Expr() : result;
  }

  Recurrence recurrence;  // state k holds the wave of k + 1 steps ago, which is 0 before the chain starts

 private:
  Expr lagged(std::size_t steps) {
    for (std::vector<Recurrence::State>& states = recurrence.states; states.size() < steps;) {
      const Expr before = Expr::unknown(combine(node_.key(), ~states.size()), members_);
      states.push_back({before, broadcast(0.0, members_), states.empty() ? Expr() : states.back().before});
    }
    return recurrence.states[steps - 1].before;
  }

  Expr in_lags(const Expr& e) {
    const std::optional<Affine> form = reader_.read(e);
    if (!form) return {};
    const auto none = static_cast<std::uint32_t>(form->rows.size());
    std::map<std::size_t, Index> entries;  // by lag, the entry of each row
    for (std::uint32_t k = 0; k < none; ++k) {
      const std::size_t row = form->rows[k], lag = row - form->columns[k];
      if (lag == 0 || lag % members_ != 0 || lag / members_ > longest_lag) return {};
      const auto [place, is_new] = entries.try_emplace(lag, e.size(), none);
      if (is_new) std::fill_n(place->second.begin(), lag, k);  // these meet only zeros
      place->second[row] = k;
    }
    Expr total = input(form->offset);
    for (const auto& [lag, entry] : entries)
      total = total + input(gather(concat({form->coefficients, 0.0}), entry)) * lagged(lag / members_);
    return total;
  }

  Expr node_;
  std::size_t members_;
  AffineReader reader_;
};

std::optional<Expr> as_waves(const Unknown& chain, const std::function<Expr(const Unknown&)>& add) {
  Unfolder unfolder(chain.prior.expressions(), chain.node);
  const Dist prior = chain.prior.rewritten([&](const Expr& e) { return unfolder.opened(e); });
  const std::optional<std::vector<Index>> waves = waves_of(prior, unfolder);
  if (!waves) return std::nullopt;

  std::size_t added = 0;
  const auto with_prior = [&](Unknown unknown, const Dist& dist) {
    unknown.node = Expr::unknown(combine(chain.node.key(), added++), dist.size(), dist.support().range());
    unknown.prior = dist;
    return unknown;
  };
  // A step of a long forecast that reads a running total must not mention all that went into it.
  const bool is_long_forecast = chain.role == Unknown::Role::future && waves->size() > most_waves_without_stand_ins;
  if (is_long_forecast) {
    unfolder.stand_in = [&](const Expr& total) {
      return add(with_prior(named_for(chain, consecutive(total.size())), make_point_mass(total)));
    };
  }
  std::shared_ptr<WholeChain> whole;
  if (!is_long_forecast && !waves->empty())
    whole = std::make_shared<WholeChain>(WholeChain{chain, waves->front().size()});

  std::vector<Expr> nodes;
  Index order(chain.node.size());
  std::uint32_t next = 0;
  for (const Index& members : *waves) {
    poll_interrupt();
    const Index elements = elements_of(members, prior.width);
    const Dist own = prior.take(members).rewritten([&](const Expr& e) { return unfolder.unfolded(e); });
    Unknown wave = with_prior(named_for(chain, elements), own);
    if (whole && members != consecutive(whole->members, nodes.size() * whole->members)) whole.reset();
    if (whole) whole->waves.push_back(key_of_wave(wave));
    if (nodes.empty()) wave.chain = whole;
    unfolder.set_values(elements, nodes.emplace_back(add(wave)));
    for (const std::uint32_t element : elements) order[element] = next++;
  }
  return gather(concat(std::move(nodes)), std::move(order));
}

}  // namespace

std::optional<Expr> add_chain(Model& model, const Unknown& chain) {
  constexpr std::size_t fewest_waves_to_spare = 400;
  const auto add = [&](const Unknown& unknown) {
    if (!model.position_of(unknown.node)) model.add(unknown);
    return unknown.node;
  };
  const std::optional<Dist> series = chain.role == Unknown::Role::declared
                                         ? as_autoregression(chain.prior, chain.node, fewest_waves_to_spare)
                                         : std::nullopt;
  if (!series) return as_waves(chain, add);
  Unknown whole = chain;
  whole.prior = *series;
  return add(whole);
}

bool cut_into_waves(std::vector<Unknown>& unknowns, std::span<Term> terms,
                    std::vector<std::pair<Expr, Expr>>& definitions) {
  if (std::ranges::none_of(unknowns, is_autoregression, &Unknown::prior)) return false;
  const std::size_t earlier = definitions.size();
  Substitution in_waves;
  const auto add = [&](const Unknown& unknown) { return unknowns.emplace_back(unknown).node; };
  for (Unknown& unknown : std::exchange(unknowns, {})) {
    unknown.prior = unknown.prior.rewritten(std::cref(in_waves));
    if (!is_autoregression(unknown.prior)) {
      add(unknown);
      continue;
    }
    unknown.prior = steps_given(unknown.prior, unknown.node);
    in_waves.set(unknown.node, definitions.emplace_back(unknown.node, as_waves(unknown, add).value()).second);
  }
  for (Term& term : terms) term = term.rewritten(std::cref(in_waves));
  for (auto& [node, value] : std::span(definitions).first(earlier)) value = in_waves(value);
  return true;
}

std::optional<WholeChain> chain_at_start(std::span<const Unknown> unknowns) {
  if (!unknowns.front().chain) return std::nullopt;
  WholeChain chain = *unknowns.front().chain;
  const auto unmatched = std::ranges::mismatch(chain.waves, unknowns, {}, {}, key_of_wave).in1;
  chain.waves.erase(unmatched, chain.waves.end());
  if (chain.waves.size() < fewest_waves_to_join) return std::nullopt;

  std::vector<Expr> nodes, parameters;
  for (const Unknown& wave : unknowns.first(chain.waves.size())) {
    nodes.push_back(wave.node);
    std::ranges::move(wave.prior.expressions(), std::back_inserter(parameters));
  }
  chain.values = concat(std::move(nodes));
  Unknown& whole = chain.whole;
  const Dist prior = whole.prior.take(consecutive(chain.waves.size() * chain.members));
  const Expr node = Expr::unknown(combine(whole.node.key(), key_of("whole")), prior.size(), prior.support().range());
  Index padded = consecutive(whole.node.size());
  for (std::uint32_t& position : padded) position = std::min<std::size_t>(position, node.size() - 1);
  const Substitution shorter(whole.node, gather(node, std::move(padded)));
  whole.prior = prior.rewritten([&](const Expr& e) { return narrow(shorter(e), consecutive(e.size())); });
  whole.node = node;
  whole.shape = {Axis(node.size())};

  // What the waves do not read may be missing from their part.
  parameters.push_back(node);
  const UnknownSet read(unknowns_in(parameters));
  const auto is_read = [&](const Expr& unknown) { return read.contains(unknown); };
  return std::ranges::all_of(unknowns_in(whole.prior.expressions()), is_read) ? std::optional(chain) : std::nullopt;
}

std::vector<Expr> log_priors(std::span<const Unknown> unknowns) {
  std::vector<Expr> densities;
  while (!unknowns.empty()) {
    const std::optional<WholeChain> chain = chain_at_start(unknowns);
    const Unknown& unknown = chain ? chain->whole : unknowns.front();
    const Expr density = unknown.prior.log_density(unknown.node);
    densities.push_back(chain ? Substitution(unknown.node, chain->values)(density) : density);
    unknowns = unknowns.subspan(chain ? chain->waves.size() : 1);
  }
  return densities;
}

Expr values_by_scan(const WholeChain& chain, std::span<const Expr> rows,
                    const std::function<Expr(const Dist& prior, std::span<const Expr> row)>& step) {
  StepReader reader(chain);
  bool is_stepwise = true;
  const std::function<Dist(Dist)> in_one_step = [&](Dist dist) {
    is_stepwise = is_stepwise && dist.width == 1 && (dist.count == 1 || dist.count == chain.whole.prior.count);
    dist.count = std::min(dist.count, chain.members);
    for (DistArgument& arg : dist.args) {
      is_stepwise = is_stepwise && arg.width == 1 && (arg.value = reader.read(arg.value));
    }
    for (Dist& part : dist.parts) part = in_one_step(part);
    return dist;
  };
  const Dist prior = in_one_step(chain.whole.prior);
  if (!is_stepwise || reader.recurrence.states.empty()) return {};
  std::vector<Expr> row;
  for (const Expr& each : rows) row.push_back(broadcast(reader.input(each), chain.members));
  reader.recurrence.states[0].after = step(prior, row);
  return scan(reader.recurrence)[0];
}

}  // namespace bmod
