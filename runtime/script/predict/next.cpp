#include <algorithm>

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/predict/forecast.hpp"
#include "runtime/script/predict/prediction.hpp"
#include "stdlib/functions/operands.hpp"

namespace bmod {
namespace {

// One future observation.
struct Unit {
  Dist dist;
  Shape shape;
};

// The distribution that every run of `members` members has, if they all have the same.
std::optional<Dist> repeated(std::span<const Observation> observations, std::size_t members) {
  std::optional<Dist> unit;
  const auto agrees = [&](const Dist& dist) { return unit ? unit->key() == dist.key() : (unit = dist, true); };
  for (const Observation& observation : observations) {
    if (observation.common && members == 1) {
      if (!agrees(observation.common->take({0}))) return std::nullopt;
      continue;
    }
    for (const Dist& dist : observation.dists) {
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
std::optional<Unit> repeated_unit(std::span<const Observation> observations) {
  const Observation& last = observations.back();
  if (!last.dists.empty() && last.dists[0].traits().is_sequence) return std::nullopt;
  if (const auto member = repeated(observations, 1)) return Unit{*member, last.event};
  if (last.shape.size() < last.event.size() + 2) return std::nullopt;
  const Shape row(last.shape.begin() + 1, last.shape.end());
  const auto dist = size_of(row) > 0 ? repeated(observations, size_of(row) / size_of(last.event)) : std::nullopt;
  return dist ? std::optional(Unit{*dist, row}) : std::nullopt;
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

// What the data's length sizes goes on with them, as a hidden series does. Its new elements are the same in every call,
// and given them the rows must be independent, so that they too can come in blocks.
std::optional<Array> more_of_a_series(const DataMention& data, std::size_t count, Span span, Frame& frame) try {
  Context& context = frame.context;
  const Key key = combine(combine(data.home->key, key_of(data.name)), data.observations.size());
  std::vector<Array>& blocks = context.futures[key];
  if (const std::size_t have = rows_in(blocks); have < count) {
    const Array series = predicted(data.path, {}, span, frame, count).array("");
    const Expr drawn = last_rows(series, count, data).data;
    if (!context.inference.model.position_of(narrow(drawn, consecutive(drawn.size())))) return std::nullopt;
    blocks.push_back(last_rows(series, count - have, data));
  }
  return first_rows(blocks, count);
} catch (const Error&) {
  return std::nullopt;
}

Array future_rows(const DataMention& data, std::size_t count, Span span, Frame& frame) {
  Context& context = frame.context;
  const Observation& last = data.observations.back();
  if (is_plain_chain(last)) return forecast_chain(data, count, span, frame);
  const bool runs_on = !last.common && can_run_on(data, frame);
  std::string why;
  try {
    if (runs_on) return forecast(data, count, frame);
  } catch (const Error& error) {
    why = fmt::format(", and its index cannot run on ({})", error.diagnostic.message);
  }
  if (const auto unit = repeated_unit(data.observations)) return more_alike(data, *unit, count, span, context);
  if (!last.dists.empty() && last.dists[0].traits().is_censored) {
    throw Error("the elements of `{}` differ in how they are censored, so there is no one next observation", data.name)
        .hint("declare a new value from the distribution itself, as in `life ~ Weibull(k, s)`, or use `predict`");
  }
  if (const std::optional<Array> rows = more_of_a_series(data, count, span, frame)) return *rows;
  throw Error("the elements of `{}` differ in distribution{}, so there is no one next observation", data.name, why)
      .hint(
          "say which is meant, as in predict({0}, x=2) or next({0}, 3, x=[2, 4, 6]); predict({0}) draws them all "
          "again. A hidden series goes on if its range ends at len({0})",
          data.name);
}

}  // namespace

Unknown future_pattern(const DataMention& data, Shape shape, Span span) {
  return {.name = fmt::format("next({})", data.name),
          .shape = std::move(shape),
          .element = data.observations.back().element,
          .span = span,
          .scope = data.home->key,
          .role = Unknown::Role::future};
}

DataMention find_data(const ir::Node& path, Frame& frame) {
  DataMention data{path, &frame.home, spelling(*path.source)};
  for (const ir::Node* step = &path; step->code == ir::Node::Code::field || step->code == ir::Node::Code::index;
       step = step->operands.data()) {
    const Value owner = step->code == ir::Node::Code::field ? evaluate(step->operands[0], frame) : Value();
    const auto* model = owner.object<ModelFit>();
    if (!model) continue;
    data.home = frame.context.homes.at(model->scope);
    data.name.erase(0, spelling(*step->operands[0].source).size() + 1);
    break;
  }
  for (const Observation& observation : frame.context.observations) {
    if (observation.home == data.home && observation.name == data.name) data.observations.push_back(observation);
  }
  return data;
}

Value observed_data(const ir::Node& path, Frame& frame) {
  const DataMention data = find_data(path, frame);
  const Temporarily as_given(frame.context.sees_gaps, true);
  Value value = evaluate(path, frame);
  return value.object<ModelFit>() ? value : Value(std::make_shared<ObservedData>(data.home->key, data.name, value));
}

Value next_observation(const ir::Node& call, Frame& frame) {
  const AsFitted as_fitted(frame.context);
  const auto is_covariate = [](const ir::Node& node) {
    return !node.label().empty() && node.label() != "y" && node.label() != "n";
  };
  const std::span<const ir::Node> own(call.arguments().begin(), std::ranges::find_if(call.arguments(), is_covariate));
  const std::span<const ir::Node> covariates = call.arguments().subspan(own.size());
  const Arguments arguments = evaluate_arguments(own, call.span(), frame);
  const Bound bound = arguments.bind("next(y, n=)");
  const DataMention data = find_data(own[bound.find("y") - arguments.list.data()], frame);
  if (data.observations.empty()) {
    throw Error("`{}` has not been observed, so it has no next observation", data.name)
        .hint("`next` takes the data of an `observe {} ~ ...` above; `future ~ Poisson(rate)` declares any other",
              data.name);
  }
  const std::size_t count = bound.count("n", 1);
  if (count == 0) return Value::vector({});
  Array rows = covariates.empty()
                   ? future_rows(data, count, call.span(), frame)
                   : last_rows(predicted(data.path, covariates, call.span(), frame, count).array(""), count, data);
  if (!bound.has("n")) rows.shape.erase(rows.shape.begin());
  return rows;
}

}  // namespace bmod
