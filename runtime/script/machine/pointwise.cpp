#include "runtime/script/machine/pointwise.hpp"
#include "runtime/model/simulated.hpp"
#include "runtime/query/posterior/inherited.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/values/list.hpp"
#include "runtime/script/loops/trace.hpp"
#include "runtime/script/machine/contents.hpp"
#include "runtime/script/machine/drawing.hpp"
#include "runtime/script/machine/ties.hpp"
#include "runtime/script/predict/prediction.hpp"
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

// An earlier answer is an input too, so that it can be moved by its error.
bool is_input(const Expr& e) { return !e.known() || !estimates_in({&e, 1}).empty(); }

// They would keep a simulator off its quick path.
void drop_logs(Value& value) {
  const auto has_logs = [](const Expr& e) { return static_cast<bool>(e->logs); };
  if (!value.object<Closure>() && std::ranges::any_of(expressions_in(value), has_logs))
    value = rewritten(value, [&](const Expr& e) { return has_logs(e) ? Expr(e->values, e->errors) : e; });
}

Value with_its_arguments(const Closure& function, const Arguments& arguments) {
  std::vector<Value> all{function.shared_from_this()};
  for (const Argument& argument : arguments.list) all.push_back(argument.value);
  return std::make_shared<List>(std::move(all));
}

// A call, with all that it reads as that stands now. The unknown values among those are its inputs.
class FrozenCall {
 public:
  FrozenCall(const Closure& function, Arguments arguments)
      : name(function.routine->name),
        function_(function.shared_from_this()),
        arguments_(std::move(arguments)),
        context_(function.context) {
    for (const Argument& argument : arguments_.list) key = combine(key, key_of(argument.name));
    const Value all = with_its_arguments(function, arguments_);
    key = combine(key, key_of_contents(all));
    for (const Place& place : reach_of(all)) {
      const auto binding = std::make_shared<Binding>(*place.binding());
      const Prediction* prediction = context_.prediction;
      binding->value =
          prediction && prediction->side ? side_of(binding->so_far(), *prediction->side) : binding->so_far();
      key = combine(combine(key, key_of(context_.names.text(place.name))), key_of_contents(binding->value));
      if (function.routine->draws) drop_logs(binding->value);
      reads_.emplace_back(place, binding);
      note_inputs(binding->value);
    }
    note_inputs(function_);
    for (Argument& argument : arguments_.list) {
      if (function.routine->draws) drop_logs(argument.value);
      note_inputs(argument.value);
    }

    Rng rng(key);
    Drawing drawing(rng, function.home, context_);
    const Substitution point = typical_point(context_.inference.model, inputs, rng);
    const Running running(*this, &drawing);
    std::vector<Expr> typical;
    for (const Expr& input : inputs) typical.push_back(point(input));
    example = run_at([&](std::size_t k) { return typical[k].values(); });
    if (example.object())
      throw Error("`{}` must give a number, a text, an array or a record, but it gives {}", name, example.describe());
    for (const Expr& e : expressions_in(example)) width += e.size();
  }

  // While one of these lives, names mean what they did when the call was made.
  class Running {
   public:
    Running(FrozenCall& call, Drawing* drawing)
        : call_(call),
          calls_(call.context_.calls, call.context_.calls.is_on_numbers ? call.context_.calls : Calls()),
          not_predicting_(call.context_.prediction, nullptr) {
      Calls& calls = call.context_.calls;
      std::tie(calls.guesses, calls.is_on_numbers, calls.drawing) = std::tuple(0, true, drawing);
      exchange();
    }
    ~Running() { exchange(); }

   private:
    void exchange() {
      for (auto& [place, binding] : call_.reads_) std::swap(place.home->slot(place.name), binding);
    }
    FrozenCall& call_;
    Temporarily<Calls> calls_;
    Temporarily<Prediction*> not_predicting_;
  };

  // `value_of(k)` is the numbers of input k.
  template <typename Values>
  void run(Values value_of, std::span<double> out) {
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      if (std::ranges::any_of(value_of(k), [](double x) { return std::isnan(x) && !is_missing(x); }))
        return (void)std::ranges::fill(out, not_a_number);
    }
    const Value result = run_at(value_of);
    if (result.scalar() && width == 1) return (void)(out[0] = result.scalar()->value);
    std::size_t size = 0;
    for_each_leaf(result, [&](const Value& leaf) {
      const Array* array = leaf.boxed_array();
      if (!leaf.scalar() && (!array || !array->data.known()))
        throw Error("`{}` must give known numbers, but it gave {}", name, leaf.describe()).at(arguments_.span);
      for (const double x : array ? array->data.values() : std::span(&leaf.scalar()->value, 1)) {
        if (size++ < width) out[size - 1] = x;
      }
    });
    if (size == width) return;
    throw Error("`{}` must always give a result of one shape, but it gave {} numbers once and {} another time", name,
                width, size)
        .at(arguments_.span);
  }

  const Closure& function() const { return static_cast<const Closure&>(*function_.object()); }

  std::string name;
  std::vector<Expr> inputs;
  Key key = 0;
  Value example;
  std::size_t width = 0;

 private:
  void note_inputs(Value& value) {
    if (context_.calls.is_on_numbers || std::ranges::none_of(expressions_in(value), is_input)) return;
    varying_.emplace_back(&value, value);
    for (const Expr& e : expressions_in(value)) {
      if (is_input(e) && input_numbers_.emplace(e.key(), inputs.size()).second) inputs.push_back(e);
    }
  }

  template <typename Values>
  Value run_at(Values value_of) {
    const auto numbers = [&](const Expr& e) -> std::span<const double> { return value_of(input_numbers_.at(e.key())); };
    for (const auto& [target, pattern] : varying_) {
      const Array* array = pattern.boxed_array();
      *target = array && array->shape.empty()
                    ? Scalar{numbers(array->data)[0], array->element}
                    : rewritten(pattern, [&](const Expr& e) {
                        return !is_input(e) ? e : Expr(std::vector(numbers(e).begin(), numbers(e).end()));
                      });
    }
    return function().run(arguments_);
  }

  Value function_;
  Arguments arguments_;
  Context& context_;
  std::vector<std::pair<Place, std::shared_ptr<Binding>>> reads_;
  std::vector<std::pair<Value*, Value>> varying_;  // each value that holds inputs, and how it holds them
  KeyMap<std::size_t> input_numbers_;
};

class PointwiseNode : public Custom {
 public:
  PointwiseNode(const Closure& function, const Arguments& arguments) : call(function, arguments) {}
  Key key() const override { return call.key; }
  void evaluate(std::span<const std::span<const double>> args, std::span<double> result) const override {
    const FrozenCall::Running running(call, nullptr);
    call.run([&](std::size_t k) { return args[k]; }, result);
  }
  mutable FrozenCall call;
};

class Simulator : public Family, public Simulated {
 public:
  Simulator(const Closure& function, const Arguments& arguments)
      : call(function, arguments), marks_(numbers_within_reach(with_its_arguments(function, arguments))) {}
  std::string_view name() const override { return call.name; }
  Key key() const override { return call.key; }
  Support support(const Dist& /*dist*/) const override { return {.kind = Support::Kind::other}; }
  bool has_density() const override { return false; }
  Expr log_density(const Dist& /*dist*/, const Expr& /*x*/) const override {
    throw Error("`{}` is a simulator: it can be drawn from, but it has no density", call.name);
  }
  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    Drawing drawing(rng, call.function().home, call.function().context, probe_);
    const FrozenCall::Running running(call, &drawing);
    for (std::size_t member = 0; member < dist.count; ++member) {
      const auto value_of = [&](std::size_t k) {
        const DistArgument& input = dist.args[k];
        return input.value.values().subspan(input.value.size() == input.width ? 0 : member * input.width, input.width);
      };
      const std::span<double> own = out.subspan(member * dist.width, dist.width);
      probe_ ? run_probed(value_of, own) : call.run(value_of, own);
    }
    std::ranges::transform(out, out.begin(), tidied);
  }
  std::vector<double> probed(std::size_t members, const std::function<void()>& work) const override {
    Probe probe(members, marks_);
    const Temporarily probing(probe_, &probe);
    work();
    return std::move(probe.weights);
  }
  mutable FrozenCall call;

 private:
  // A script need not allow for values that are so rare.
  template <typename Values>
  void run_probed(Values value_of, std::span<double> out) const {
    Calls& calls = call.function().context.calls;
    const Temporarily own_limit(calls.most_steps, calls.most_steps);
    calls.drawing->begin_probed_run();
    try {
      call.run(value_of, out);
      probe_->end_run(calls.steps);
    } catch (const Error&) {
      poll_interrupt();
      std::ranges::fill(out, not_a_number);
    }
  }

  std::vector<double> marks_;
  mutable Probe* probe_ = nullptr;
};

}  // namespace

Value call_on_numbers(const Closure& function, const Arguments& arguments) {
  if (function.context.trace) throw Untraceable{};
  if (!function.routine->draws) {
    const auto node = std::make_shared<PointwiseNode>(function, arguments);
    return laid_into(node->call.example, call(node, node->call.inputs, node->call.width), {});
  }
  const std::shared_ptr<Rng> rng = function.context.inference.rng;
  const auto family = std::make_shared<Simulator>(function, arguments);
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
