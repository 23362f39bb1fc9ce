// What a query shows of an unknown or a distribution.
#include <array>

#include "lang/base/text.hpp"
#include "lang/graph/math.hpp"
#include "lang/values/list.hpp"
#include "runtime/query/belief/belief.hpp"
#include "runtime/query/belief/directions.hpp"
#include "runtime/query/questions/asking.hpp"
#include "stdlib/functions/operands.hpp"

namespace bmod {
namespace {

constexpr std::size_t few_values = 30, few_labels = 1000;

void name_family(const Distribution& distribution, Summary& summary) {
  const Dist& dist = distribution.dist;
  summary.family = dist.name();
  if (dist.is(FamilyId::truncated)) {
    name_family({dist.parts[0].count == dist.count ? dist.parts[0] : dist.parts[0].take(Index(dist.count)),
                 distribution.members, distribution.event, distribution.element, distribution.rng},
                summary);
    summary.family = "Truncated " + summary.family;
  }
  for (const std::string& name : dist.parameter_names()) {
    const std::optional<Value> parameter = distribution.field(name);
    if (!parameter || !parameter->is_array_like() || !parameter->known()) continue;
    Array array = parameter->array("");
    if (array.shape.empty()) array = {broadcast(array.data, dist.count), distribution.members, array.element};
    summary.parameters.add(name, array);
  }
}

Value summary_of(const Belief& belief, double level) {
  const Array& e = belief.quantity;
  const Posterior& posterior = belief.posterior;
  auto summary = std::make_shared<Summary>();
  summary->level = level;
  std::optional<Dist> closed = posterior.marginals(e.data);
  const bool may_be_joint = !e.shape.empty() && (!closed || !closed->is(FamilyId::normal));
  if (const auto joint = may_be_joint ? posterior.joint(e.data) : std::nullopt) closed = joint;
  if (closed) name_family(*distribution_like(*closed, e, posterior.inference()), *summary);
  if (summary->parameters.names.empty()) summary->family.clear();  // a table of masses is no family

  if (e.data.size() * few_values <= 100'000)
    summary->pmf = belief.masses(e.element == Element::text ? few_labels : few_values);
  if (e.element == Element::text) return summary;
  const std::size_t n = e.data.size();
  const Description found = posterior.describe(e.data, std::array{0.5, (1 - level) / 2, (1 + level) / 2});
  doubt_cut_directions(posterior, e.data);
  const Expr by_level = transpose(found.quantiles, n, 3);
  summary->mean = shaped_like(e, found.mean);
  summary->sd = shaped_like(e, found.sd);
  summary->median = shaped_like(e, slice(by_level, 0, n));
  summary->interval = shaped_like(e, transpose(slice(by_level, n, 2 * n), 2, n));
  return summary;
}

Value present_array(Inference& inference, const Value& value) {
  refuse_missing(value.array(""), "this array");
  return summary_of(*belief_about(inference, value), inference.settings.level);
}

Value presented(Inference& inference, const Value& value) {
  if (const Record* record = value.record()) {
    Record shown = *record;
    for (std::size_t k = 0; k < shown.values.size(); ++k)
      shown.values[k] = presented(inference, record->at(record->names[k]));
    return shown;
  }
  if (const auto* list = value.object<List>()) {
    Record shown;
    for (std::size_t k = 0; k < list->items.size(); ++k) {
      shown.add(list->axis.is_text() ? text_of(list->axis.label(k)) : std::to_string(k + 1),
                presented(inference, list->items[k]));
    }
    return shown;
  }
  if (const auto* model = value.object<ModelFit>()) {
    Record shown;
    for (const Variable& variable : inference.variables(model->scope))
      shown.add(variable.name, presented(inference, variable.value));
    return shown;
  }
  if (!value.object()) return value.known() ? value : present_array(inference, value);
  if (const auto* distribution = value.object<Distribution>(); distribution && !distribution->dist.is_normalised()) {
    auto summary = std::make_shared<Summary>();
    name_family(*distribution, *summary);
    return summary;
  }
  if (const auto* simulator = value.object<Distribution>(); simulator && simulator->into_fields)
    return presented(inference, unknown_draw(inference, *simulator));
  const std::optional<Belief> belief = belief_about(inference, value);
  return belief ? summary_of(*belief, inference.settings.level) : value;
}

}  // namespace

Value present(Inference& inference, const Value& value) {
  return in_time(inference, [&] { return presented(inference, value); });
}

}  // namespace bmod
