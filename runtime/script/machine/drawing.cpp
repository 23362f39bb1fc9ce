#include "runtime/script/machine/drawing.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/machine/closure.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/machine/numbers.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

const Distribution& drawable(const Value& value) {
  const Distribution& distribution = distribution_in(value);
  if (!distribution.dist.is_normalised())
    throw Error("a simulator cannot draw from `{}`, which is not normalised", distribution.dist.name());
  if (!distribution.dist.known())
    throw Error("this draw depends on an argument of a function given to `LogDensity` or `ode`, which cannot draw");
  return distribution;
}

// The ranges left of `~`, or else the distribution's own members; and then the axes of one draw.
Shape shape_drawn(const ir::Step& step, const Distribution& distribution, Frame& frame) {
  if (step.subscripts.empty()) return distribution.shape();
  Shape shape;
  for (const ir::Node& range : step.subscripts) {
    const auto [first, last] = range_ends(evaluate(range.operands[0], frame), evaluate(range.operands[1], frame));
    limits::check_array_size(last - first + 1);
    shape.push_back(first == 1 ? Axis(static_cast<std::size_t>(std::max(last, 0.0)))
                               : IndexSet(evaluate(range, frame)).axis());
  }
  shape.insert(shape.end(), distribution.event.begin(), distribution.event.end());
  return shape;
}

Value drawn_afresh(const Distribution& distribution, Shape shape, Rng& rng,
                   const std::function<void(const Dist&, std::span<double>)>& change = nullptr) {
  limits::check_array_size(static_cast<double>(size_of(shape)));
  std::vector<double> draws(size_of(shape));
  const Dist dist = distribution.laid_out_as(shape);
  dist.draw(rng, draws);
  if (change) change(dist, draws);
  return distribution.as_drawn({Expr(std::move(draws)), std::move(shape), distribution.element});
}

Value made_from(const DistributionEntry& entry, std::span<const ir::Node> nodes, std::span<const Value> values,
                Context& context) {
  Arguments arguments;
  for (std::size_t k = 0; k < nodes.size(); ++k)
    arguments.list.push_back({values[k], nodes[k].label(), nodes[k].span()});
  return entry.make(arguments, context.inference.rng);
}

// Found by building the distribution on stand-ins for numbers that it has already taken.
const ScalarFamily* plain_family_of(const DistributionEntry& entry, std::span<const ir::Node> nodes,
                                    std::span<const Value> numbers, Context& context) try {
  std::vector<Value> stand_ins;
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    const double number = numbers[k].number("");
    stand_ins.emplace_back(Array{Expr::unknown(k, 1, {number, number, whole_number(number).has_value()})});
  }
  const Dist dist = distribution_in(made_from(entry, nodes, stand_ins, context)).dist;
  const auto is_same = [](const DistArgument& parameter, const Value& given) {
    return parameter.value.key() == given.boxed_array()->data.key();
  };
  return std::ranges::equal(dist.args, stand_ins, is_same) ? dynamic_cast<const ScalarFamily*>(dist.family.get())
                                                           : nullptr;
} catch (const Error&) {
  return nullptr;
}

bool is_alike(const Value& a, const Value& b) {
  if (a.is_same(b)) return true;
  const auto is_vector = [](const Array* x) { return x && x->shape.size() == 1 && x->shape[0].is_plain(); };
  const Array *x = a.boxed_array(), *y = b.boxed_array();
  return is_vector(x) && is_vector(y) && x->element == y->element && x->data.key() == y->data.key();
}

}  // namespace

// `least` counts whole draws of the distribution, with all its members.
[[gnu::noinline]] void Stock::refill(std::size_t least, Rng& rng) {
  constexpr std::size_t most_ahead = 1024;
  const Dist& dist = distribution.object<Distribution>()->dist;
  const std::size_t count = std::max(least, batch);
  limits::check_array_size(static_cast<double>(count) * static_cast<double>(dist.size()));
  Index members(count * dist.count);
  for (std::size_t k = 0; k < members.size() && dist.count > 1; ++k) members[k] = k % dist.count;
  draws.resize(count * dist.size());
  (count == 1 ? dist : dist.take(members)).draw(rng, draws);
  if (draws.size() < 2 * most_ahead && count < most_ahead * least) batch = 2 * count;
}

Scalar Stock::draw_plainly(std::span<const Value> numbers, Rng& rng) {
  if (!is_single) return no_number;
  std::array<double, most_arguments> given{};
  bool is_unchanged = true;
  for (std::size_t k = 0; k < numbers.size(); ++k) {
    given[k] = number_in(numbers[k]).value;
    if (std::isnan(given[k])) return no_number;
    is_unchanged = is_unchanged && given[k] == number_in(arguments[k]).value;
  }
  if (is_unchanged) return take_one(rng);
  if (!plain_family.value_or(nullptr)) return no_number;
  latest = (*plain_family)->draw_one(given, rng);
  return std::isnan(latest) ? no_number : Scalar{latest, element};
}

Value Drawing::take(Stock& stock, Frame& frame) {
  if (stock.is_single) return stock.take_one(rng);
  std::vector<double>& draws = stock.draws;
  const Distribution& distribution = *stock.distribution.object<Distribution>();
  Shape shape = shape_drawn(*stock.step, distribution, frame);
  const bool just_repeats = stock.step->subscripts.empty() || distribution.members.empty();
  if (!just_repeats || distribution.dist.traits().is_sequence || size_of(shape) == 0)
    return drawn_afresh(distribution, std::move(shape), rng);
  const std::size_t size = size_of(shape);
  if (draws.size() < size) stock.refill(size / distribution.dist.size(), rng);
  Expr taken(std::vector(draws.end() - static_cast<std::ptrdiff_t>(size), draws.end()));
  draws.resize(draws.size() - size);
  return Array{std::move(taken), std::move(shape), stock.element};
}

Value Drawing::from_table(const DistributionEntry& entry, Stock& stock, Frame& frame) {
  const std::span<const ir::Node> nodes = stock.step->parts[0].arguments();
  Stock::Values values;
  bool is_unchanged = stock.distribution.object() != nullptr, all_numbers = stock.is_single;
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    values[k] = evaluate(nodes[k], frame);
    all_numbers = all_numbers && values[k].plain_number();
    is_unchanged = is_unchanged && is_alike(values[k], stock.arguments[k]);
  }
  if (is_unchanged) return take(stock, frame);
  if (all_numbers && !stock.plain_family)
    stock.plain_family = plain_family_of(entry, nodes, stock.arguments, frame.context);
  if (const Scalar value = stock.draw_plainly(std::span(values).first(nodes.size()), rng); is_number(value))
    return value;
  const Value made = made_from(entry, nodes, values, frame.context);
  const Distribution& distribution = drawable(made);
  const bool is_constant =
      std::ranges::all_of(nodes, [](const ir::Node& node) { return node.code == ir::Node::Code::constant; });
  stock = {stock.step,
           values,
           made,
           distribution.element,
           distribution.shape().empty() && stock.step->subscripts.empty(),
           is_constant && stock.step->parts[0].operands[0].operands.empty(),
           stock.plain_family,
           {},
           1,
           stock.turns};
  return take(stock, frame);
}

void Drawing::begin_probed_run() {
  if (leaning_) probe_->choose_wait(leaning_->turns, stocks_.size(), rng);
  const std::optional<std::size_t> chosen = probe_->begin_run(probed_.size(), rng);
  leaning_ = chosen ? probed_[*chosen] : nullptr;
  if (leaning_) leaning_->turns.wait = 0;
}

Value Drawing::changed_draw(Stock& stock, Frame& frame) {
  const double chance = stock.turns.chance;
  const Value value = evaluate(stock.step->parts[0], frame);
  const Distribution& distribution = drawable(value);
  const auto change = [&](const Dist& dist, std::span<double> draws) {
    frame.context.calls.most_steps = frame.context.calls.steps + probe_->most_steps();
    stock.turns.wait = 0;
    if (&stock == leaning_ && probe_->lean(dist, draws, rng)) return;
    if (&stock == leaning_) {
      leaning_ = nullptr;
    } else {
      std::vector<double> drawn_before;
      for (const Stock* other : probed_) drawn_before.push_back(other->latest);
      probe_->change(dist, chance, drawn_before, draws, rng);
      if (draws.size() == 1) stock.latest = draws[0];
    }
    probe_->choose_wait(stock.turns, stocks_.size(), rng);
  };
  return drawn_afresh(distribution, shape_drawn(*stock.step, distribution, frame), rng, change);
}

Value Drawing::draw(const ir::Step& step, Frame& frame) {
  Stock& stock = stock_for(step);
  const bool is_its_turn = stock.turns.wait-- == 0;
  if (stock.is_constant && !is_its_turn) return take(stock, frame);
  const ir::Node& source = step.parts[0];
  if (source.code == ir::Node::Code::call && source.operands[0].code == ir::Node::Code::name) {
    const auto [function, native] = callee_named(source.operands[0], frame);
    const auto* closure = function ? function->object<Closure>() : nullptr;
    if (closure && closure->routine->draws && step.subscripts.empty()) return closure->run(source, frame);
    if (native && native->distribution && source.arguments().size() <= Stock::most_arguments && !is_its_turn)
      return from_table(*native->distribution, stock, frame);
  }
  if (is_its_turn) return changed_draw(stock, frame);
  const Value value = evaluate(source, frame);
  return drawn_afresh(drawable(value), shape_drawn(step, distribution_in(value), frame), rng);
}

}  // namespace bmod
