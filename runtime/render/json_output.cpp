#include "runtime/render/json_output.hpp"

#include <fmt/format.h>

#include "lang/graph/math.hpp"
#include "runtime/io/json.hpp"
#include "runtime/plot/figure.hpp"

namespace bmod {
namespace {

// A list of [value, mass] for each unknown.
std::string pmf_json(const Summary::Masses& pmf, std::size_t axis = 0, std::size_t position = 0) {
  const Axis& along = pmf.masses.shape[axis];
  const bool is_last = axis + 1 == pmf.masses.shape.size();
  return json_along(is_last ? Axis(along.length()) : along, [&](std::size_t i) {
    const std::size_t inner = position * along.length() + i;
    if (!is_last) return pmf_json(pmf, axis + 1, inner);
    return json_list(
        {json_of(Value(Scalar{pmf.values.data.value(i), pmf.values.element})), json_of(pmf.masses.data.value(inner))});
  });
}

std::string value_json(const Value& value) {
  if (value.record()) return json_of(*value.record(), value_json);
  const auto* summary = value.object<Summary>();
  if (!summary) return value.object() ? json_quoted(value.describe()) : json_of(value);

  const auto optional_json = [](const std::optional<Array>& array) { return array ? json_of(Value(*array)) : "null"; };
  JsonObject object;
  if (!summary->family.empty()) {
    object.add("family", json_quoted(summary->family)).add("params", json_of(summary->parameters, value_json));
  }
  object.add("mean", optional_json(summary->mean)).add("sd", optional_json(summary->sd));
  object.add("median", optional_json(summary->median)).add("interval", optional_json(summary->interval));
  if (summary->pmf) object.add("pmf", pmf_json(*summary->pmf));
  return object.text();
}

std::string diagnostics_json(const Diagnostics& diagnostics) {
  JsonObject object;
  object.add("draws", diagnostics.draws).add("ess", json_of(diagnostics.ess));
  if (diagnostics.r_hat) object.add("r_hat", json_of(*diagnostics.r_hat));
  if (diagnostics.divergences) object.add("divergences", *diagnostics.divergences);
  if (diagnostics.pareto_k) object.add("pareto_k", json_of(*diagnostics.pareto_k));
  return object.text();
}

std::string diagnostic_json(const Diagnostic& diagnostic) {
  const Span& span = diagnostic.span;
  const auto place = [&](const std::string& json) { return span ? json : "null"; };
  return JsonObject()
      .add("file", place(span ? json_quoted(span.source->name) : ""))
      .add("line", place(std::to_string(span.line())))
      .add("column", place(std::to_string(span.column())))
      .add("message", json_quoted(diagnostic.message))
      .add("hint", json_quoted(diagnostic.hint))
      .text();
}

}  // namespace

Value errors_in(const Value& value) {
  if (value.record()) {
    Record errors = *value.record();
    for (Value& field : errors.values) field = errors_in(field);
    return errors;
  }
  const auto* summary = value.object<Summary>();
  if (summary && summary->mean) return errors_in(*summary->mean);
  if (summary && summary->pmf) return reduce(Op::max, errors_of(summary->pmf->masses.data)).value();
  const Array* array = value.boxed_array();
  return array ? Value(Array{errors_of(array->data), array->shape}) : Value(0.0);
}

std::string answer_json(const Answer& answer) {
  const Provenance& provenance = answer.provenance;
  JsonObject object;
  object.add("name", json_quoted(answer.name));
  if (answer.span) object.add("file", json_quoted(answer.span.source->name));
  object.add("line", answer.span.line()).add("method", json_quoted(name_of(provenance.method)));
  object.add("value", value_json(answer.value)).add("error", json_of(errors_in(answer.value)));
  object.add("reliable", provenance.reliable ? "true" : "false");
  if (answer.explained)
    object.add("answer", value_json(answer.explained->value))
        .add("answer_error", json_of(errors_in(answer.explained->value)));
  if (provenance.depends_on_seed) object.add("depends_on_seed", "true");
  if (provenance.diagnostics) object.add("diagnostics", diagnostics_json(*provenance.diagnostics));
  return object.text();
}

// A plot is no query.
void JsonReport::add_answer(const Answer& answer) {
  if (!answer.value.object<Figure>()) queries_.push_back(answer_json(answer));
}

void JsonReport::add_warning(const Diagnostic& warning) { warnings_.push_back(diagnostic_json(warning)); }

void JsonReport::add_error(const Diagnostic& error) { errors_.push_back(diagnostic_json(error)); }

std::string JsonReport::text() const {
  return fmt::format(
      "{{\"format\": 1, \"seed\": {}, \"gradient_evaluations\": {},\n \"queries\": {},\n \"warnings\": {},\n "
      "\"errors\": {}}}\n",
      seed, gradient_evaluations, json_list(queries_, ",\n  "), json_list(warnings_, ",\n  "),
      json_list(errors_, ",\n  "));
}

}  // namespace bmod
