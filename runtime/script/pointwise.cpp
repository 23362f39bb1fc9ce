#include "runtime/script/pointwise.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/script/contents.hpp"
#include "runtime/script/context.hpp"
#include "runtime/script/drawing.hpp"
#include "runtime/script/scalar/program.hpp"
#include "stdlib/distributions/family.hpp"

namespace bmod {
namespace {

std::vector<double> within_range(const Expr& node) {
  const Range range = node.range();
  const bool is_bounded = std::isfinite(range.high - range.low);
  return std::vector(node.size(),
                     is_bounded ? (range.low + range.high) / 2 : std::clamp(1.0, range.low + 1, range.high - 1));
}

// A point at which to learn the shape of a function's result: a draw from the priors, where they can be drawn from.
Substitution typical_point(const Model& model, std::span<const Expr> inputs, Rng& rng) {
  const std::vector<std::size_t> mentioned = model.positions_in(inputs);
  std::set<std::size_t, std::greater<>> needed(mentioned.begin(), mentioned.end());
  for (const std::size_t u : needed) needed.insert(model.links(u).parents.begin(), model.links(u).parents.end());
  Substitution point;
  for (const Expr& placeholder : model.placeholders_in(inputs)) point.set(placeholder, Expr(within_range(placeholder)));
  for (auto u = needed.rbegin(); u != needed.rend(); ++u) {
    const Unknown& unknown = model.unknowns()[*u];
    std::vector<double> values = within_range(unknown.node);
    if (unknown.prior.is_normalised()) unknown.prior.rewritten(std::cref(point)).draw(rng, values);
    point.set(unknown.node, Expr(std::move(values)));
  }
  return point;
}

// The numbers of `example`, laid end to end, replaced by those of each row of `flat`.
Value laid_into(const Value& example, const Expr& flat, const Shape& leading) {
  const std::size_t rows = size_of(leading), width = rows == 0 ? 0 : flat.size() / rows;
  std::size_t first = 0;
  return with_arrays(example, [&](const Array& array) {
    Index positions;
    for (std::size_t i = 0; i < rows * array.data.size(); ++i)
      positions.push_back(i / array.data.size() * width + first + i % array.data.size());
    first += array.data.size();
    Shape shape = leading;
    shape.insert(shape.end(), array.shape.begin(), array.shape.end());
    return Array{gather(flat, std::move(positions)), std::move(shape), array.element};
  });
}

// A call, with the unknown values that it reads as its inputs.
class FrozenCall {
 public:
  FrozenCall(std::shared_ptr<const Closure> function, Arguments arguments)
      : function_(std::move(function)), arguments_(std::move(arguments)), context_(function_->surroundings().context) {
    Closure::Reach reach = function_->reach();
    for (const Argument& argument : arguments_.list) {
      const auto* passed = argument.value.object<Closure>();
      for (const Expr& e : passed ? passed->reach().unknown_values : expressions_in(argument.value))
        reach.unknown_values.push_back(e);
      reach.key = combine(combine(reach.key, key_of(argument.name)), key_of_value(argument.value));
    }
    key = reach.key;
    KeySet seen;
    const auto is_new_input = [&](const Expr& e) { return !e.known() && seen.insert(e.key()).second; };
    if (!context_.calls.point) std::ranges::copy_if(reach.unknown_values, std::back_inserter(inputs), is_new_input);

    Rng rng(key);
    Drawing drawing(rng);
    const Substitution point = typical_point(context_.inference.model, inputs, rng);
    example = run_at(context_.calls.point ? *context_.calls.point : point, &drawing);
    if (example.object())
      throw Error("`{}` must give a number, a text, an array or a record, but it gives {}", name(), example.describe());
    for (const Expr& e : expressions_in(example)) width += e.size();
    if (context_.calls.point) outer_point_ = *context_.calls.point;
    const bool takes_single_numbers = std::ranges::all_of(inputs, [](const Expr& input) { return input.size() == 1; });
    if (!context_.calls.point && context_.takes_shortcuts && takes_single_numbers)
      program_ = ScalarProgram::compile(*function_, arguments_, inputs, example);
  }

  // `value_of(k)` is the numbers of input k.
  template <typename Values>
  void run(Values value_of, Drawing* drawing, std::span<double> out) const {
    if (program_) return run_program(value_of, drawing, out);
    Substitution point = outer_point_;
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      const std::span<const double> values = value_of(k);
      if (std::ranges::any_of(values, [](double x) { return std::isnan(x) && !is_missing(x); }))
        return (void)std::ranges::fill(out, not_a_number);
      point.set(inputs[k], Expr(std::vector<double>(values.begin(), values.end())));
    }
    const Value result = run_at(point, drawing);
    if (result.scalar() && width == 1) return (void)(out[0] = result.scalar()->value);
    const Expr flat = concat(expressions_in(result));
    if (!flat.known() || flat.size() != width) {
      throw Error("`{}` must always give a result of one shape, but it gave {} numbers once and {} another time",
                  name(), width, flat.size())
          .at(arguments_.span);
    }
    std::ranges::copy(flat.values(), out.begin());
  }

  const std::string& name() const { return function_->name(); }

  std::vector<Expr> inputs;
  Key key = 0;
  Value example;
  std::size_t width = 0;

 private:
  template <typename Values>
  void run_program(Values value_of, Drawing* drawing, std::span<double> out) const {
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      if (std::isnan(program_->slots[k] = value_of(k)[0])) return (void)std::ranges::fill(out, not_a_number);
    }
    const Temporarily running(context_.calls, {.depth = 1, .point = &outer_point_, .drawing = drawing});
    program_->run(context_);
    std::copy_n(program_->slots.begin() + std::ssize(inputs), width, out.begin());
  }

  Value run_at(const Substitution& point, Drawing* drawing) const {
    Calls calls = context_.calls.point ? context_.calls : Calls();
    std::tie(calls.guesses, calls.point, calls.drawing) = std::tuple(0, &point, drawing);
    const Temporarily running(context_.calls, calls);
    const Temporarily not_replaying(context_.replay, nullptr);
    if (inputs.empty()) return function_->run(arguments_);
    Arguments known = arguments_;
    for (Argument& argument : known.list)
      argument.value = argument.value.scalar() ? argument.value : rewritten(argument.value, std::cref(point));
    return function_->run(known);
  }

  std::shared_ptr<const Closure> function_;
  Arguments arguments_;
  Context& context_;
  mutable std::optional<ScalarProgram> program_;
  Substitution outer_point_;  // for a call that is made inside another of its kind
};

class PointwiseNode : public Custom {
 public:
  explicit PointwiseNode(FrozenCall call) : call(std::move(call)) {}
  Key key() const override { return call.key; }
  void evaluate(std::span<const std::span<const double>> args, std::span<double> result) const override {
    call.run([&](std::size_t k) { return args[k]; }, nullptr, result);
  }
  FrozenCall call;
};

class Simulator : public Family {
 public:
  explicit Simulator(FrozenCall call) : call(std::move(call)) {}
  std::string_view name() const override { return call.name(); }
  Key key() const override { return call.key; }
  Support support(const Dist& /*dist*/) const override { return {.kind = Support::Kind::other}; }
  bool has_density() const override { return false; }
  Expr log_density(const Dist& /*dist*/, const Expr& /*x*/) const override {
    throw Error("`{}` is a simulator: it can be drawn from, but it has no density", call.name());
  }
  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    Drawing drawing(rng);
    for (std::size_t member = 0; member < dist.count; ++member) {
      const auto value_of = [&](std::size_t k) {
        const DistArgument& input = dist.args[k];
        return input.value.values().subspan(input.value.size() == input.width ? 0 : member * input.width, input.width);
      };
      call.run(value_of, &drawing, out.subspan(member * dist.width, dist.width));
    }
  }
  FrozenCall call;
};

}  // namespace

Value pointwise_call(std::shared_ptr<const Closure> function, const Arguments& arguments) {
  const auto node = std::make_shared<PointwiseNode>(FrozenCall(std::move(function), arguments));
  return laid_into(node->call.example, call(node, node->call.inputs, node->call.width), {});
}

Value simulator_call(std::shared_ptr<const Closure> function, const Arguments& arguments) {
  const std::shared_ptr<Rng> rng = function->surroundings().context.inference.rng;
  const auto family = std::make_shared<Simulator>(FrozenCall(std::move(function), arguments));
  const FrozenCall& frozen = family->call;
  Dist dist{.family = family, .width = frozen.width};
  for (const Expr& input : frozen.inputs) dist.args.push_back({input, input.size()});
  const Array one = frozen.example.record() ? Array{{}, {Axis(frozen.width)}} : frozen.example.array("");
  auto distribution = std::make_shared<Distribution>(std::move(dist), Shape(), one.shape, one.element, rng);
  if (frozen.example.record()) {
    distribution->into_fields = [example = frozen.example](const Array& draws) {
      return laid_into(example, draws.data, Shape(draws.shape.begin(), draws.shape.end() - 1));
    };
  }
  return distribution;
}

}  // namespace bmod
