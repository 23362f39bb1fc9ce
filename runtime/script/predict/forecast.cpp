#include "runtime/script/predict/forecast.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/machine/contents.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/pieces.hpp"
#include "stdlib/distributions/built/built.hpp"
#include "stdlib/functions/operands.hpp"

namespace bmod {
namespace {

Array rows_from(Array series, std::size_t first, std::size_t count) {
  const std::size_t width = series.data.size() / series.shape[0].length();
  series.data = slice(series.data, first * width, count * width);
  series.shape[0] = Axis(count);
  return series;
}

Array with_gaps_after(Array series, std::size_t count) {
  std::vector<double> times = series.shape[0].labels();
  limits::check_array_size(static_cast<double>(count) * static_cast<double>(series.data.size()) /
                           static_cast<double>(times.size()));
  series.data = concat({series.data, broadcast(missing, count * (series.data.size() / times.size()))});
  for (std::size_t k = 0; k < count; ++k) times.push_back(times.back() + 1);
  series.shape[0] = Axis(std::move(times), Element::number);
  return series;
}

// A loop that defines arrays runs on only if it looks back: otherwise its passes are groups, and not times.
bool looks_back(const ir::Step& loop) {
  bool found = ir::names_defined(loop).empty();
  ir::for_each_node(loop, [&](const ir::Node& node, bool is_own) {
    if (node.code == ir::Node::Code::index && is_own && node.operands[1].code == ir::Node::Code::chain) found = true;
  });
  return found;
}

// The log chance of each state one step after the series, but for a constant.
Expr state_after(const Dist& chain, const Expr& series, bool is_seen) {
  const std::size_t states = chain.parts.size();
  std::vector<Expr> emissions;
  for (const Dist& part : chain.parts) emissions.push_back(part.take(Index(series.size())).log_density(series));
  const Expr by_step =
      is_seen ? transpose(concat(std::move(emissions)), states, series.size()) : broadcast(0.0, states * series.size());
  const Expr log_arrivals = log(transpose(chain.parameter("transition"), states, states));
  Expr logs = log(chain.parameter("initial"));
  for (std::size_t t = 0; t < series.size(); ++t)
    logs = logsumexp(tile(logs + slice(by_step, t * states, states), states) + log_arrivals, states);
  return logs;
}

}  // namespace

bool can_run_on(const DataMention& data, Frame& frame) {
  const Observation& last = data.observations.back();
  const ir::Step& loop = last.outermost->body[0];
  const ir::Node& observed = last.step->parts[0];
  const auto is_observation = [&](const ir::Step& step) { return &step == last.step; };
  if (!last.last_time || std::ranges::none_of(loop.body, is_observation) ||
      observed.operands[1].slot != loop.parts[0].slot || !loop.parts[0].operands[0].source->is_written_range() ||
      &without_subscripts(*observed.source) != observed.operands[0].source ||
      ir::root_of(observed).code != ir::Node::Code::name || !looks_back(loop))
    return false;
  const Axis times = evaluate(data.path, frame).array("").shape[0];
  return times.label(times.length() - 1) == *last.last_time;
}

// What has been drawn is kept, so that next(y) is the first of next(y, n), whichever is asked for first.
Array forecast(const DataMention& data, std::size_t count, Frame& frame) {
  Context& context = frame.context;
  const Observation& last = data.observations.back();
  const ir::Step& loop = last.outermost->body[0];
  const Array observed = evaluate(data.path, frame).array("");
  const Place root{data.home, ir::root_of(last.step->parts[0]).name};
  const Key key = combine(combine(data.home->key, key_of(loop.span().text())), observed.data.key());
  std::map<Place, Binding>& so_far = context.forecasts[key];
  std::vector<Place> written{root};
  for (const ir::Name name : ir::names_defined(loop)) written.push_back({data.home, name});

  Rebinding ahead;
  for (const Place& place : written)
    ahead.set(place, with_own_pieces(so_far.contains(place) ? &so_far[place] : data.home->find(place.name)));
  Frame inside(context, *data.home, last.outermost->slots);
  const ir::Node& path = last.step->parts[0].operands[0];
  const Value series = evaluate(path, inside);
  const std::size_t drawn = series.boxed_array()->shape[0].length() - observed.shape[0].length();
  if (drawn < count) {
    const Array longer = with_gaps_after(series.array(""), count - drawn);
    root.binding()->value = with_leaves(whole_of(root.binding()->value),
                                        [&](const Value& leaf) { return leaf.is_same(series) ? longer : leaf; });
    Redraw redraw{{last.step}, fmt::format("next({})", data.name), combine(key, drawn)};
    const Temporarily redrawing(context.redraw, &redraw);
    const Temporarily in_its_model(context.inference.scope, data.home->key);
    inside.key = redraw.key;
    const Value times = operate(Operator::range, *last.last_time + static_cast<double>(drawn) + 1,
                                *last.last_time + static_cast<double>(count));
    execute_passes(loop, {{{loop.parts.data(), IndexSet(times)}}}, inside);
    last_rows(evaluate(path, inside).array(""), count - drawn, data);
    for (const Place& place : written) so_far[place] = *place.binding();
  }
  return rows_from(evaluate(path, inside).array(""), observed.shape[0].length(), count);
}

Array last_rows(const Array& series, std::size_t count, const DataMention& data) {
  const std::size_t length = series.shape.empty() ? 0 : series.shape[0].length();
  const Array rows = length > count ? rows_from(series, length - count, count) : Array{missing};
  if (missing_positions(rows.data).empty()) return rows;
  throw Error("the statements that observe `{}` do not reach its next {} rows, or a parameter is missing there",
              data.name, count)
      .hint("let its range end at len({}), and give the future of every covariate", data.name);
}

bool is_plain_chain(const Observation& observation) {
  const auto is_single = [](const Dist& part) { return part.size() == 1; };
  return observation.dists.size() == 1 && observation.dists[0].traits().is_sequence &&
         observation.dists[0].count == 1 && std::ranges::all_of(observation.dists[0].parts, is_single);
}

Array forecast_chain(const DataMention& data, std::size_t count, Span span, Frame& frame) {
  Context& context = frame.context;
  const Dist& chain = data.observations.back().dists[0];
  const Array series = evaluate(data.path, frame).array("");
  if (series.data.size() != chain.width)
    throw Error("`next` goes on from a hidden chain only where the whole series was observed at once");
  const std::size_t states = chain.parts.size();
  const Key key = combine(combine(data.home->key, chain.key()), series.data.key());
  const Unknown pattern = future_pattern(data, {}, span);
  const Expr labels(Axis(states).labels());
  count_passes(static_cast<double>(count), context);
  Expr logits = state_after(chain, series.data, true);
  std::vector<Expr> steps;
  for (std::size_t step = 0; step < count; ++step) {
    const Dist of_state = make_choice(labels->values, logits);
    Unknown state = pattern;
    if (step == 0) state.before_data = make_choice(labels->values, state_after(chain, series.data, false));
    const Expr is_in_state = equal(add_unknowns({&of_state, 1}, state, combine(key, 2 * step), context), labels);
    const Dist of_value = make_mixture({is_in_state, states}, chain.parts, 1);
    steps.push_back(add_unknowns({&of_value, 1}, pattern, combine(key, 2 * step + 1), context));
    logits = log(matmul(is_in_state, chain.parameter("transition"), {.rows = 1, .inner = states, .columns = states}));
  }
  return {concat(std::move(steps)), {Axis(count)}, series.element};
}

}  // namespace bmod
