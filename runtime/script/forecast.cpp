#include "runtime/script/forecast.hpp"

#include <cmath>
#include <map>

#include "lang/graph/math.hpp"
#include "runtime/script/context.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/gaps.hpp"
#include "stdlib/distributions/built/built.hpp"

namespace bmod {
namespace {

Value with_path_replaced(const Expression& path, Value value, Scope& scope) {
  if (path.kind == Expression::Kind::name) return value;
  const std::string field = path.kind == Expression::Kind::field
                                ? path.name.text()
                                : Value(path.operands[1].literal).string("a column's name");
  return with_path_replaced(path.operands[0], with_field(evaluate(path.operands[0], scope), field, std::move(value)),
                            scope);
}

// A series that grows by a row at a time. A step that reads a few rows pays for those alone.
class GrowingSeries : public Cells {
 public:
  explicit GrowingSeries(const Array& observed)
      : observed_(observed), last_observed_(observed.shape[0].label(observed.shape[0].length() - 1)) {}

  double next_time() const { return last_observed_ + static_cast<double>(steps_.size()) + 1; }

  void add(const Expr& row) {
    steps_.push_back(row);
    whole_.reset();
  }

  std::optional<Value> at(std::span<const Scalar> /*labels*/) const override { return std::nullopt; }

  // The rows keep their labels, so the same subscripts apply to them.
  std::optional<Value> part(std::span<const Subscript> subscripts, std::string_view name) const override {
    if (whole_ || subscripts.empty() || subscripts.size() > observed_.shape.size()) return std::nullopt;
    const std::optional<Value>& first = subscripts[0].value;
    if (!first || !(first->scalar() || first->boxed_array()) || !first->known()) return std::nullopt;
    const Array wanted = first->array("");
    if (wanted.element != Element::number || wanted.data.size() == 0 || wanted.data.size() > few_cells)
      return std::nullopt;
    std::map<double, Expr> rows;
    for (const double time : wanted.data.values()) {
      const Expr row = row_at(time);
      if (!row) return std::nullopt;
      rows.emplace(time, row);
    }
    std::vector<double> times;
    std::vector<Expr> pieces;
    for (const auto& [time, row] : rows) {
      times.push_back(time);
      pieces.push_back(row);
    }
    return indexed(laid_out(std::move(pieces), std::move(times)), subscripts, name);
  }

  Value whole() const override {
    if (whole_) return *whole_;
    std::vector<double> times = observed_.shape[0].labels();
    std::vector<Expr> pieces{observed_.data};
    for (const Expr& step : steps_) {
      times.push_back(times.back() + 1);
      pieces.push_back(step);
    }
    return whole_.emplace(laid_out(std::move(pieces), std::move(times)));
  }

 private:
  // Null if there is none.
  Expr row_at(double time) const {
    if (time != std::floor(time) || time >= next_time()) return {};
    if (time > last_observed_) return steps_[static_cast<std::size_t>(time - last_observed_) - 1];
    const std::size_t width = observed_.data.size() / observed_.shape[0].length();
    const auto position = observed_.shape[0].position(time);
    return position ? slice(observed_.data, *position * width, width) : Expr();
  }

  Array laid_out(std::vector<Expr> pieces, std::vector<double> times) const {
    Array rows{concat(std::move(pieces)), observed_.shape, observed_.element};
    rows.shape[0] = Axis(std::move(times), Element::number);
    return rows;
  }

  Array observed_;
  double last_observed_;
  std::vector<Expr> steps_;
  mutable std::optional<Value> whole_;
};

// The log chance of each state one step after the series, but for a constant.
Expr state_after(const Dist& chain, const Expr& series) {
  const std::size_t states = chain.parts.size();
  std::vector<Expr> emissions;
  for (const Dist& part : chain.parts) emissions.push_back(part.take(Index(series.size())).log_density(series));
  const Expr by_step = transpose(concat(std::move(emissions)), states, series.size());
  const Expr log_arrivals = log(transpose(chain.parameter("transition"), states, states));
  Expr logs = log(chain.parameter("initial"));
  for (std::size_t t = 0; t < series.size(); ++t)
    logs = logsumexp(tile(logs + slice(by_step, t * states, states), states) + log_arrivals, states);
  return logs;
}

}  // namespace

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

Array forecast(const DataMention& data, std::size_t count, Span span, Context& context) {
  const Observation& observation = *data.observations.back();
  const Expression& path = observation.data.operands[0];
  const Array series = evaluate(path, *observation.home).array("");
  const Shape row(series.shape.begin() + 1, series.shape.end());
  const Key key = combine(combine(data.home->key, key_of(observation.statement->span.text())), series.data.key());
  std::vector<Array>& steps = context.futures[key];
  count_passes(static_cast<double>(count), context);
  const auto longer = std::make_shared<GrowingSeries>(series);
  for (std::size_t step = 0; step < count; ++step) {
    const double time = longer->next_time();
    if (step == steps.size()) {
      Scope ahead(Scope::Kind::pass, *observation.home);
      Binding& root = ahead.bind({root_name(path), Binding::Role::data});
      if (path.kind == Expression::Kind::name) {
        root.cells = longer;
      } else {
        root.value = with_path_replaced(path, longer->whole(), *observation.home);
      }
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
    longer->add(steps[step].data);
  }
  return first_rows(steps, count);
}

bool is_plain_chain(const Observation& observation) {
  const auto is_single = [](const Dist& part) { return part.size() == 1; };
  return observation.dists.size() == 1 && observation.dists[0].name() == "HMM" && observation.dists[0].count == 1 &&
         std::ranges::all_of(observation.dists[0].parts, is_single);
}

Array forecast_chain(const DataMention& data, std::size_t count, Span span, Context& context) {
  const Dist& chain = data.observations.back()->dists[0];
  const Array series = evaluate(data.path, *data.home).array("");
  if (series.data.size() != chain.width)
    throw Error("`next` goes on from a hidden chain only where the whole series was observed at once");
  const std::size_t states = chain.parts.size();
  const Key key = combine(combine(data.home->key, chain.key()), series.data.key());
  const Unknown pattern = future_pattern(data, {}, span);
  const Expr labels(Axis(states).labels());
  count_passes(static_cast<double>(count), context);
  Expr logits = state_after(chain, series.data);
  std::vector<Expr> steps;
  for (std::size_t step = 0; step < count; ++step) {
    const Dist of_state = make_choice(labels->values, logits);
    const Expr is_in_state = equal(add_unknowns({&of_state, 1}, pattern, combine(key, 2 * step), context), labels);
    const Dist of_value = make_mixture({is_in_state, states}, chain.parts, 1);
    steps.push_back(add_unknowns({&of_value, 1}, pattern, combine(key, 2 * step + 1), context));
    logits = log(matmul(is_in_state, chain.parameter("transition"), {.rows = 1, .inner = states, .columns = states}));
  }
  return {concat(std::move(steps)), {Axis(count)}, series.element};
}

}  // namespace bmod
