#include "runtime/infer/sample/mcmc/gibbs.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/owners.hpp"
#include "runtime/infer/reduce/thresholds.hpp"

namespace bmod::mcmc {
namespace {

constexpr double few_values = 8, first_reach = 4, longest_reach = 1e15;
constexpr int tries_a_sweep = 4;  // for an element with more than two values

// Every element of every term of the log density.
Expr all_terms(const Density& density) {
  const Part& part = density.centring().part;
  std::vector<Expr> terms{density.space().log_jacobian};
  for (const Unknown& unknown : part.unknowns)
    terms.push_back(density.space().in_free(unknown.prior.log_density(unknown.node)));
  for (const Term& term : part.terms) terms.push_back(density.space().in_free(term.log_density()));
  return concat(std::move(terms));
}

// How far the observed comparisons are from holding, from 0 up to a half. It leads a start towards a rare total.
Expr shortfall_of_events(const Density& density) {
  Expr total = 0.0;
  for (const Term& term : density.centring().part.terms) {
    if (term.kind != Term::Kind::event) continue;
    for (const Expr& test : conjuncts(density.space().in_free(term.value), true)) {
      if (!test.is(Op::equal) && !test.is(Op::less) && !test.is(Op::less_equal)) continue;
      const Expr gap = abs(test.arg(0) - test.arg(1));
      total = total + sum(select(either(test, negation(less(gap, infinity))), 0.0, gap));
    }
  }
  return total / (2 * total + 1);
}

// Every length of jump up to the reach is tried, the short ones most.
double jump_within(double reach, Rng& rng) {
  const double length = std::floor(std::pow(reach + 1, rng.uniform()));
  return rng.bits() >> 63 ? length : -length;
}

}  // namespace

// Symmetric: the way back is as likely as the way there.
double Gibbs::Variable::proposal(double value, Rng& rng) const {
  if (values.empty() && value_count() > few_values) return value + jump_within(reach, rng);
  const auto count = static_cast<std::size_t>(value_count());
  if (count < 2) return value;
  const double place = values.empty() ? value - range.low : std::ranges::find(values, value) - values.begin();
  const std::size_t other = (static_cast<std::size_t>(std::max(place, 0.0)) + 1 + rng.below(count - 1)) % count;
  return values.empty() ? range.low + other : values[other];
}

double Gibbs::Variable::listed_beyond(double value, std::ptrdiff_t places) const {
  const std::ptrdiff_t place = std::ranges::find(values, value) - values.begin() + places;
  return place >= 0 && place < std::ssize(values) ? values[place] : not_a_number;
}

Gibbs::Gibbs(const Density& density) : density_(density), program_(compile()) {}

// The outputs are the whole height, and then the shares of each variable that has them: all sums, and then all faults.
Program Gibbs::compile() {
  const Expr terms = all_terms(density_), is_finite = less(abs(terms), infinity);
  const std::array parts{select(is_finite, terms, 0.0), broadcast(negation(is_finite), terms.size())};
  std::vector<Expr> outputs{sum(parts[0]), sum(parts[1]) + shortfall_of_events(density_)};
  std::size_t input = density_.dimension(), output = outputs.size();
  for (const Unknown& unknown : density_.centring().part.unknowns) {
    const Support support = unknown.prior.support();
    if (!support.is_discrete()) continue;
    const std::size_t size = unknown.node.size();
    const Range range = support.range();
    const double span = range.high - range.low;
    variables_.push_back(
        {input, size, unknown.prior.width, support.kind, range, support.values, span < 1000 ? span : first_reach});
    input += size;
    if (const std::optional<Index> owner = size > 1 ? owners(terms, unknown.node) : std::nullopt) {
      variables_.back().shares = std::exchange(output, output + 2 * size);
      for (const Expr& part : parts) outputs.push_back(slice(scatter_add(part, *owner, size + 1), 0, size));
    }
  }
  return {density_.inputs(), outputs};
}

Gibbs::Height Gibbs::height(std::size_t output, std::size_t stride, std::size_t lane) const {
  return {program_.output()[output * lanes + lane], program_.output()[(output + stride) * lanes + lane]};
}

void Gibbs::read_heights() {
  program_.run();
  for (std::size_t lane = 0; lane < lanes; ++lane) heights_[lane] = height(0, 1, lane);
}

bool Gibbs::accepts(Variable& variable, Height from, Height to, double jump, Rng& rng) const {
  const double odds = std::exp(to.sum - from.sum);
  // Metropolis would flip a fair switch at every visit, and two such switches would stay in step for ever.
  const double chance = variable.value_count() == 2 ? 1 / (1 + 1 / odds) : odds;
  const bool accepted = from.faults > 0 ? to.faults <= from.faults : to.faults == 0 && rng.uniform() < chance;
  if (accepted && adapting_) variable.reach = std::min(std::max(variable.reach, 1.5 * std::abs(jump)), longest_reach);
  if (!accepted && adapting_ && from.faults == 0) variable.reach = std::max(0.99 * variable.reach, first_reach);
  return accepted;
}

// The elements are independent given all else, so one evaluation judges a proposal for each.
void Gibbs::update_together(Variable& variable) {
  std::vector<std::pair<double, Height>> before;
  program_.run();
  for (std::size_t lane = 0; lane < chains_.size(); ++lane) {
    for (std::size_t i = 0; i < variable.size; ++i) {
      double& x = value(variable.first + i, lane);
      before.emplace_back(x, height(*variable.shares + i, variable.size, lane));
      const double proposed = variable.proposal(x, chains_[lane].rng);
      if (variable.allows(proposed)) x = proposed;
    }
  }
  program_.run();
  for (std::size_t lane = 0; lane < chains_.size(); ++lane) {
    for (std::size_t i = 0; i < variable.size; ++i) {
      double& x = value(variable.first + i, lane);
      const auto [old, from] = before[lane * variable.size + i];
      if (!accepts(variable, from, height(*variable.shares + i, variable.size, lane), x - old, chains_[lane].rng))
        x = old;
    }
  }
}

// The two swap values, or both jump by one length: moves that keep a sum or a difference that the model has fixed.
void Gibbs::move_pair(const Variable& variable, double& x, double& y, bool are_alike, Rng& rng) {
  if (are_alike && (variable.value_count() == 2 || rng.below(4) == 0)) return std::swap(x, y);
  if (!variable.values.empty()) {
    if (&x == &y) return;
    const auto places = static_cast<std::ptrdiff_t>(jump_within(variable.value_count() - 1, rng));
    x = variable.listed_beyond(x, places);
    y = variable.listed_beyond(y, -places);
    return;
  }
  const double jump = jump_within(variable.reach, rng);
  x += jump;
  y += variable.kind == Support::Kind::counts || rng.below(3) > 0 ? -jump : jump;
}

// Element i moves, and with it a random element of `partners` if that is given.
void Gibbs::update_element(Variable& variable, std::size_t i, const Variable* partners) {
  struct Before {
    std::size_t partner;
    double own, partners;
  };
  std::array<Before, lanes> before{};
  const Variable& other = partners ? *partners : variable;
  const bool within_member = variable.kind == Support::Kind::counts;
  const std::size_t own = variable.first + i, first = within_member ? own - i % variable.width : other.first;
  for (std::size_t lane = 0; lane < chains_.size(); ++lane) {
    Rng& rng = chains_[lane].rng;
    const std::size_t partner = partners ? first + rng.below(within_member ? variable.width : other.size) : own;
    double &x = value(own, lane), &y = value(partner, lane);
    before[lane] = {partner, x, y};
    if (partners) {
      move_pair(variable, x, y, partners == &variable, rng);
    } else {
      x = variable.proposal(x, rng);
    }
    if (!variable.allows(x) || !other.allows(y)) x = before[lane].own, y = before[lane].partners;
  }
  program_.run();
  for (std::size_t lane = 0; lane < chains_.size(); ++lane) {
    const double jump = value(own, lane) - before[lane].own;
    if (adapting_ && !partners && heights_[lane].faults == 0 && jump != 0) {
      ++variable.lone_tries;
      variable.lone_moves += height(0, 1, lane).faults == 0 ? 1 : 0;
    }
    if (accepts(variable, heights_[lane], height(0, 1, lane), jump, chains_[lane].rng)) {
      heights_[lane] = height(0, 1, lane);
    } else {
      value(own, lane) = before[lane].own;
      value(before[lane].partner, lane) = before[lane].partners;
    }
  }
}

void Gibbs::update(Variable& variable) {
  const int tries = variable.value_count() > 2 ? tries_a_sweep : 1;
  if (variable.shares) {
    for (int attempt = 0; attempt < tries; ++attempt) update_together(variable);
    return read_heights();
  }
  const Variable* always = variable.kind == Support::Kind::counts || variable.is_held_by_total() ? &variable : nullptr;
  for (std::size_t i = 0; i < variable.size; ++i) {
    poll_interrupt();
    for (int attempt = 0; attempt < tries; ++attempt) update_element(variable, i, always);
    if (variable.size > 1) update_element(variable, i, &variable);
    const Variable& other = variables_[chains_.front().rng.below(variables_.size())];
    const bool are_numbers = variable.kind == Support::Kind::integer && other.kind == Support::Kind::integer;
    if (are_numbers && &other != &variable) update_element(variable, i, &other);
  }
}

std::vector<double> Gibbs::sweep(States& states, std::span<Chain> chains, bool adapting) {
  const std::size_t d = density_.dimension(), m = density_.discrete_size();
  std::vector<double> log_densities;
  adapting_ = adapting;
  density_.load_guide(program_.input());
  for (std::size_t first = 0; first < states.count; first += lanes) {
    chains_ = chains.subspan(first, std::min(lanes, states.count - first));
    density_.load(states, first, program_.input());
    read_heights();
    for (Variable& variable : variables_) update(variable);
    for (std::size_t lane = 0; lane < chains_.size(); ++lane) {
      for (std::size_t i = 0; i < m; ++i) states.discrete[(first + lane) * m + i] = value(d + i, lane);
      log_densities.push_back(heights_[lane].faults > 0 ? -infinity : heights_[lane].sum);
    }
  }
  return log_densities;
}

}  // namespace bmod::mcmc
