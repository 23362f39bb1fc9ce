#include "runtime/script/drawing.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/script/context.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/evaluate.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

Value drawn(const Distribution& distribution, const Shape& members, Rng& rng) {
  Shape shape = members;
  shape.insert(shape.end(), distribution.event.begin(), distribution.event.end());
  if (!distribution.dist.is_normalised())
    throw Error("a simulator cannot draw from `{}`, which is not normalised", distribution.dist.name());
  if (!distribution.dist.known())
    throw Error("this draw depends on an argument of a function given to `LogDensity` or `ode`, which cannot draw");
  std::vector<double> draws(size_of(shape));
  distribution.laid_out_as(shape).draw(rng, draws);
  return distribution.as_drawn({Expr(std::move(draws)), std::move(shape), distribution.element});
}

Value drawn_whole(const Value& value, Rng& rng) {
  return drawn(distribution_in(value), distribution_in(value).members, rng);
}

// Stands for a known argument in the test of whether it has changed.
std::optional<double> fingerprint(const Value& value) {
  if (value.scalar()) return value.scalar()->value;
  const Array* array = value.boxed_array();
  return array && std::ranges::all_of(array->shape, &Axis::is_plain)
             ? std::optional(static_cast<double>(array->data.key() >> 11))
             : std::nullopt;
}

Value made_from(const DistributionEntry& entry, std::span<const Expression> written_arguments,
                std::span<const Value> values, Context& context) {
  Arguments arguments;
  for (std::size_t k = 0; k < values.size(); ++k)
    arguments.list.push_back({values[k], written_arguments[k].label.text(), written_arguments[k].span});
  return entry.make(arguments, context.inference.rng);
}

// Found by building the distribution on stand-ins for numbers that it has already taken.
bool passes_arguments_on(const DistributionEntry& entry, std::span<const Expression> written_arguments,
                         std::span<const double> numbers, Context& context) {
  std::vector<Value> stand_ins;
  for (std::size_t k = 0; k < written_arguments.size(); ++k) {
    stand_ins.emplace_back(Array{Expr::unknown(k, 1, {numbers[k], numbers[k], whole_number(numbers[k]).has_value()})});
  }
  try {
    const Dist dist = distribution_in(made_from(entry, written_arguments, stand_ins, context)).dist;
    const auto is_same = [](const DistArgument& parameter, const Value& given) {
      return parameter.value.key() == given.boxed_array()->data.key();
    };
    return dynamic_cast<const ScalarFamily*>(dist.family.get()) != nullptr &&
           std::ranges::equal(dist.args, stand_ins, is_same);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

double Drawing::Stock::draw_with(const Fingerprints& numbers, Rng& rng) const {
  if (passes_arguments_on != true) return not_a_number;
  return static_cast<const ScalarFamily&>(*dist.family).draw_one(numbers, rng);
}

Drawing::Fingerprints fingerprints_of(std::span<const Value> values) {
  Drawing::Fingerprints prints{};
  for (std::size_t k = 0; k < values.size(); ++k) prints[k] = fingerprint(values[k]).value_or(not_a_number);
  return prints;
}

Value draw_from(const DistributionEntry& entry, const Statement& statement, std::span<const Value> values,
                Context& context) {
  constexpr std::size_t largest_batch = 256;
  const std::span<const Expression> written_arguments = statement.parts[1].arguments();
  Drawing& drawing = *context.calls.drawing;
  const Drawing::Fingerprints prints = fingerprints_of(values);
  const bool all_numbers = std::ranges::all_of(
      values, [](const Value& value) { return value.scalar() && value.scalar()->element != Element::text; });
  Drawing::Stock& stock = drawing.stock_for(statement);
  if (prints != stock.arguments) {
    if (stock.dist.family && all_numbers && !stock.passes_arguments_on)
      stock.passes_arguments_on = passes_arguments_on(entry, written_arguments, stock.arguments, context);
    const double value = all_numbers ? stock.draw_with(prints, drawing.rng) : not_a_number;
    if (!std::isnan(value)) return Scalar{value, stock.element};
    const Value made = made_from(entry, written_arguments, values, context);
    const Distribution& distribution = distribution_in(made);
    if (!distribution.shape().empty() || !distribution.dist.is_normalised() || !distribution.dist.known())
      return drawn_whole(made, drawing.rng);
    stock = {&statement, prints, distribution.dist, distribution.element, {}, 1, stock.passes_arguments_on};
  }
  if (stock.draws.empty()) {
    const Dist& dist = stock.dist;
    stock.draws.resize(stock.batch);
    (stock.batch == 1 ? dist : dist.take(Index(stock.batch))).draw(drawing.rng, stock.draws);
    stock.batch = std::min(2 * stock.batch, largest_batch);
  }
  return Scalar{stock.take(), stock.element};
}

Value draw_value(const Statement& statement, Scope& frame) {
  const Expression &target = statement.parts[0], &source = statement.parts[1];
  Rng& rng = frame.context.calls.drawing->rng;
  if (target.kind == Expression::Kind::index &&
      std::ranges::any_of(target.arguments(), &Expression::is_written_range)) {
    Shape members;
    for (const Subscript& subscript : evaluate_subscripts(target, frame)) {
      if (subscript.is_slice) members.push_back(IndexSet(*subscript.value).axis());
    }
    return drawn(distribution_in(evaluate(source, frame)), members, rng);
  }
  if (source.kind == Expression::Kind::call && source.operands[0].kind == Expression::Kind::name) {
    const Value* function = function_named(source.operands[0].name, frame);
    const auto* closure = function ? function->object<Closure>() : nullptr;
    if (closure && closure->is_simulator()) return closure->run(evaluate_arguments(source, frame));
    const DistributionEntry* entry =
        function ? nullptr : frame.context.natives.find(source.operands[0].name).distribution;
    if (entry && source.arguments().size() <= Drawing::most_arguments) {
      std::array<Value, Drawing::most_arguments> values;
      std::ranges::transform(source.arguments(), values.begin(),
                             [&](const Expression& argument) { return evaluate(argument, frame); });
      return draw_from(*entry, statement, std::span(values).first(source.arguments().size()), frame.context);
    }
  }
  return drawn_whole(evaluate(source, frame), rng);
}

}  // namespace bmod
