#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/script/context.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/futures.hpp"
#include "runtime/script/gaps.hpp"

namespace bmod {
namespace {

// One future observation.
struct Unit {
  Dist dist;
  Shape shape;
};

// The distribution that every run of `members` members has, if they all have the same.
std::optional<Dist> repeated(const std::vector<const Observation*>& observations, std::size_t members) {
  std::optional<Dist> unit;
  const auto agrees = [&](const Dist& dist) { return unit ? unit->key() == dist.key() : (unit = dist, true); };
  for (const Observation* observation : observations) {
    if (observation->common && members == 1) {
      if (!agrees(observation->common->take({0}))) return std::nullopt;
      continue;
    }
    for (const Dist& dist : observation->dists) {
      if (dist.count == 0 || dist.count % members != 0) return std::nullopt;
      Index again = consecutive(dist.count);
      for (std::uint32_t& member : again) member %= members;
      if (dist.take(again).key() != dist.take(consecutive(dist.count)).key() ||
          !agrees(dist.take(consecutive(members))))
        return std::nullopt;
    }
  }
  return unit;
}

// An element like the others, or else a row like the others.
std::optional<Unit> repeated_unit(const std::vector<const Observation*>& observations) {
  const Observation& last = *observations.back();
  if (!last.dists.empty() && last.dists[0].name() == "HMM") return std::nullopt;
  if (const auto member = repeated(observations, 1)) return Unit{*member, last.event};
  if (last.shape.size() < last.event.size() + 2) return std::nullopt;
  const Shape row(last.shape.begin() + 1, last.shape.end());
  const auto dist = size_of(row) > 0 ? repeated(observations, size_of(row) / size_of(last.event)) : std::nullopt;
  return dist ? std::optional(Unit{*dist, row}) : std::nullopt;
}

Unknown future_pattern(const DataMention& data, Shape shape, Span span) {
  return {.name = fmt::format("next({})", data.name),
          .shape = std::move(shape),
          .element = data.observations.back()->element,
          .span = span,
          .scope = data.home->key,
          .role = Unknown::Role::future};
}

std::size_t rows_in(const std::vector<Array>& blocks) {
  std::size_t rows = 0;
  for (const Array& block : blocks) rows += block.shape[0].length();
  return rows;
}

Array first_rows(const std::vector<Array>& blocks, std::size_t count) {
  std::vector<Expr> pieces;
  for (const Array& block : blocks) pieces.push_back(block.data);
  Shape shape = blocks[0].shape;
  shape[0] = Axis(count);
  return {slice(concat(std::move(pieces)), 0, size_of(shape)), std::move(shape), blocks[0].element};
}

// Futures come in blocks, so that next(y) is the first of next(y, n), whichever is asked for first.
Array more_alike(const DataMention& data, const Unit& unit, std::size_t count, Span span, Context& context) {
  const Key key = combine(combine(data.home->key, key_of(data.name)), unit.dist.key());
  std::vector<Array>& blocks = context.futures[key];
  if (const std::size_t have = rows_in(blocks); have < count) {
    limits::check_array_size(static_cast<double>(count) * static_cast<double>(unit.dist.size()));
    Index members = consecutive((count - have) * unit.dist.count);
    for (std::uint32_t& member : members) member %= unit.dist.count;
    Shape shape = unit.shape;
    shape.insert(shape.begin(), Axis(count - have));
    const Dist prior = unit.dist.take(members);
    const Unknown pattern = future_pattern(data, count == 1 ? unit.shape : shape, span);
    blocks.push_back({add_unknowns({&prior, 1}, pattern, combine(key, have), context), shape, pattern.element});
  }
  return first_rows(blocks, count);
}

Value with_path_replaced(const Expression& path, Value value, Scope& scope) {
  if (path.kind == Expression::Kind::name) return value;
  const std::string field = path.kind == Expression::Kind::field
                                ? path.name.text()
                                : Value(path.operands[1].literal).string("a column's name");
  return with_path_replaced(path.operands[0], with_field(evaluate(path.operands[0], scope), field, std::move(value)),
                            scope);
}

// Whether the statement is `observe y[t in a..b] ~ ...`, with b the last index of y.
bool can_run_on(const Observation& observation) {
  const Expression& data = observation.data;
  if (!observation.passes || observation.passes->dimensions.size() != 1 || data.kind != Expression::Kind::index)
    return false;
  const Passes::Dimension& time = observation.passes->dimensions[0];
  if (!time.is_written_range || time.set.size() == 0 || data.operands.size() != 2 ||
      data.operands[1].name != time.index || &without_subscripts(data) != data.operands.data() || !root_name(data)) {
    return false;
  }
  const Axis axis = evaluate(data.operands[0], *observation.home).array("").shape[0];
  return axis.label(axis.length() - 1) == time.set[time.set.size() - 1].number("");
}

// The index runs on, and each draw is fed back as the next element of the series.
Array forecast(const DataMention& data, std::size_t count, Span span, Context& context) {
  const Observation& observation = *data.observations.back();
  const Expression& path = observation.data.operands[0];
  const Array series = evaluate(path, *observation.home).array("");
  const Shape row(series.shape.begin() + 1, series.shape.end());
  const Key key = combine(combine(data.home->key, key_of(observation.statement->span.text())), series.data.key());
  std::vector<Array>& steps = context.futures[key];
  count_passes(static_cast<double>(count), context);
  std::vector<double> labels = series.shape[0].labels();
  std::vector<Expr> pieces{series.data};
  for (std::size_t step = 0; step < count; ++step) {
    const double time = labels.back() + 1;
    if (step == steps.size()) {
      Array longer{concat(pieces), series.shape, series.element};
      longer.shape[0] = Axis(labels, Element::number);
      Scope ahead(Scope::Kind::pass, *observation.home);
      ahead.bind({root_name(path), Binding::Role::data, with_path_replaced(path, longer, *observation.home)});
      Passes passes = *observation.passes;
      passes.dimensions[0].set = IndexSet(Value::vector({time}));
      Scope inside = passes.enter(0, ahead);
      const Dist prior = distribution_in(evaluate(observation.statement->parts[1], inside)).laid_out_as(row);
      check_parameters_present({&prior, 1}, {}, fmt::format("{}[{}]", data.name, time), row, context);
      Shape shape = row;
      shape.insert(shape.begin(), Axis(1));
      steps.push_back({add_unknowns({&prior, 1}, future_pattern(data, row, span),
                                    combine(combine(key, prior.key()), step), context),
                       shape, series.element});
    }
    labels.push_back(time);
    pieces.push_back(steps[step].data);
  }
  return first_rows(steps, count);
}

Array future_rows(const DataMention& data, std::size_t count, Span span, Context& context) {
  const Observation& last = *data.observations.back();
  const bool runs_on = can_run_on(last) && !last.common;
  if (const auto unit = runs_on ? std::nullopt : repeated_unit(data.observations))
    return more_alike(data, *unit, count, span, context);
  std::string why;
  try {
    if (runs_on) return forecast(data, count, span, context);
  } catch (const Error& error) {
    why = fmt::format(", and its index cannot run on ({})", error.diagnostic.message);
  }
  throw Error("the elements of `{}` differ in distribution{}, so there is no one next observation", data.name, why)
      .hint("say which is meant with `predict`, as in predict({}, x=2); with nothing replaced it draws them all again",
            data.name);
}

}  // namespace

DataMention find_data(const Expression& expression, Scope& scope) {
  DataMention data{&scope.home(), expression, spelling(expression)};
  for (Expression* step = &data.path; step->kind == Expression::Kind::field || step->kind == Expression::Kind::index;
       step = step->operands.data()) {
    const Expression& owner = step->operands[0];
    const Value value = step->kind == Expression::Kind::field ? evaluate(owner, scope) : Value();
    const auto* model = value.object<ModelFit>();
    if (!model) continue;
    data.home = scope.context.scopes.at(model->scope);
    data.name.erase(0, spelling(owner).size() + 1);
    *step = {.kind = Expression::Kind::name, .name = step->name, .span = step->span};
    break;
  }
  for (const Observation& observation : scope.context.observations) {
    if (observation.home == data.home && observation.name == data.name) data.observations.push_back(&observation);
  }
  return data;
}

Value observed_data(const Expression& expression, Scope& scope) {
  const DataMention data = find_data(expression, scope);
  Value value = evaluate(expression, scope);
  return value.object<ModelFit>() ? value : Value(std::make_shared<ObservedData>(data.home->key, data.name));
}

Value next_observation(const Expression& call, Scope& scope) {
  const Arguments arguments = evaluate_arguments(call, scope);
  const Bound bound = arguments.bind("next(y, n=)");
  const DataMention data = find_data(call.arguments()[bound.find("y") - arguments.list.data()], scope);
  if (data.observations.empty()) {
    throw Error("`{}` has not been observed, so it has no next observation", data.name)
        .hint("`next` takes the data of an `observe {} ~ ...` above; `future ~ Poisson(rate)` declares any other",
              data.name);
  }
  const std::size_t count = bound.count("n", 1);
  if (count == 0) return Value::vector({});
  Array rows = future_rows(data, count, call.span, scope.context);
  if (!bound.has("n")) rows.shape.erase(rows.shape.begin());
  return rows;
}

}  // namespace bmod
