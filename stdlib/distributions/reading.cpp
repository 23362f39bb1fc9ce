#include "stdlib/distributions/reading.hpp"

#include <algorithm>

#include "lang/base/limits.hpp"
#include "lang/base/text.hpp"
#include "stdlib/distributions/matching.hpp"

namespace bmod {
namespace {

// What a parameter says about the axis of the distribution's vectors and matrices.
std::optional<Axis> axis_of(const Parameter& parameter, const Array& array) {
  if (parameter.domain == Domain::labels)
    return Axis({array.data.values().begin(), array.data.values().end()}, array.element);
  if (parameter.domain == Domain::dimension) {
    limits::check_array_size(array.data.value() * array.data.value());
    return Axis(static_cast<std::size_t>(array.data.value()));
  }
  if (parameter.axes() == 0 || array.shape.empty()) return std::nullopt;
  return array.shape.back();
}

// Broadcasts a parameter's share of the shapes with those before it.
Shape merged(const Shape& so_far, const Shape& next, std::string_view name, const Parameter& parameter,
             const Argument* argument) {
  try {
    return next.empty() ? so_far : broadcast_shapes(so_far, next);
  } catch (Error& error) {
    error.diagnostic.message =
        fmt::format("`{}` does not fit the other parameters of `{}`: {}", parameter.name, name, error.what());
    throw std::move(error).at(argument->span);
  }
}

// The family's own parameters, from those of another form.
std::vector<DistArgument> converted(const Reading& reading) {
  const Form& form = *reading.form;
  std::vector<Expr> given;
  for (std::size_t k = 0; k < reading.args.size(); ++k) {
    const Expr& value = reading.args[k].value;
    if (is_interval(form.parameters[k].domain)) {
      given.insert(given.end(), {column(value, 2, 0), column(value, 2, 1)});
    } else {
      given.push_back(value);
    }
  }
  std::vector<DistArgument> args;
  for (Expr& value : form.convert(given)) {
    args.push_back({std::move(value), form.family->parameters()[args.size()].width(reading.axis.length())});
  }
  return args;
}

// {cat: p, dog: 1 - p}, where p is a column. Nothing if the fields are single numbers, or are themselves rows of
// chances: they have labels of their own, or they sum to 1 and the columns do not.
std::optional<Array> with_labels_last(const Record& record, Domain domain) {
  std::vector<Array> fields;
  std::vector<double> labels;
  Shape rows;
  for (const std::string& name : record.names) {
    const Shape& own = fields.emplace_back(record.at(name).numbers(fmt::format("the field `{}`", name))).shape;
    if (!own.empty() && own.back().is_text()) return std::nullopt;
    rows = broadcast_shapes(rows, own);
    labels.push_back(code_of(name));
  }
  if (rows.empty()) return std::nullopt;
  std::vector<Expr> pieces;
  for (const Array& field : fields) pieces.push_back(broadcast(stretch(field.data, field.shape, rows), size_of(rows)));
  const Expr by_label = concat(std::move(pieces)), by_row = transpose(by_label, fields.size(), size_of(rows));
  if (domain == Domain::simplex && !holds(domain, by_row, fields.size()).is_all(1) &&
      holds(domain, by_label, rows.back().length()).is_all(1))
    return std::nullopt;
  return Array{by_row, joined(rows, {Axis(std::move(labels), Element::text)})};
}

void check_requirement(const ParametricFamily& family, const Dist& dist, const Shape& members) {
  const Requirement requirement = family.requirement(dist);
  if (!requirement.met.known()) return;
  const std::size_t member = std::ranges::find(requirement.met.values(), 0.0) - requirement.met.values().begin();
  if (member == requirement.met.size() || dist.count == 0) return;
  std::vector<std::string> values;
  for (std::size_t k = 0; k < dist.args.size(); ++k) {
    if (!dist.args[k].value.known() || dist.args[k].width != 1) continue;
    values.push_back(fmt::format("`{}` is {}", family.parameters()[k].name, written(dist.args[k].value.value(member))));
  }
  const std::string place = requirement.met.size() > 1 ? fmt::format("at {} ", subscript(members, member)) : "";
  throw Error("in `{}`, {}, but {}{}", family.name(), requirement.text, place,
              values.empty() ? "that fails" : listed(values));
}

}  // namespace

Array checked_chances(std::string_view callee, const Parameter& parameter, const Argument& argument) {
  const Record* record = argument.value.record();
  const Domain domain = parameter.domain;
  if (!record || (domain != Domain::simplex && domain != Domain::weights && domain != Domain::logits))
    return checked_parameter(callee, parameter, argument);
  Argument arranged = argument;
  try {
    if (const std::optional<Array> rows = with_labels_last(*record, domain)) arranged.value = *rows;
  } catch (Error& error) {
    throw std::move(error).at(argument.span);
  }
  return checked_parameter(callee, parameter, arranged);
}

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Shape without_last(Shape shape, std::size_t axes) {
  shape.resize(shape.size() - std::min(axes, shape.size()));
  return shape;
}

DistArgument for_members(const Array& array, const Shape& members, const Shape& own) {
  const std::size_t width = size_of(own);
  if (array.shape.empty()) return {broadcast(array.data, width), width};
  return {stretch(array.data, array.shape, array.shape.size() <= own.size() ? own : joined(members, own)), width};
}

Reading read_parameters(std::string_view name, const Forms& forms, const Arguments& arguments) {
  const Match match = match_form(name, forms, arguments);
  const std::vector<Parameter>& parameters = match.form->parameters;
  Reading reading{match.form};
  std::vector<Array> arrays;
  arrays.reserve(parameters.size());
  Shape shared;
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    const Parameter& parameter = parameters[k];
    const Argument* argument = match.arguments[k];
    const Array& array =
        arrays.emplace_back(argument ? checked_chances(name, parameter, *argument) : Array{*parameter.fallback});
    reading.members = merged(reading.members, without_last(array.shape, parameter.axes()), name, parameter, argument);
    if (const auto axis = axis_of(parameter, array)) shared = merged(shared, {*axis}, name, parameter, argument);
    if (parameter.domain == Domain::outcomes) reading.element = array.element;
  }
  if (!shared.empty()) reading.axis = shared[0];
  reading.args.reserve(parameters.size());
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    if (parameters[k].axes() > 0 && shared.empty()) {
      throw Error("`{}` of `{}` must be a vector, but it is a single value", parameters[k].name, name)
          .hint("fill(value, n) repeats a value")
          .at(match.arguments[k]->span);
    }
    reading.args.push_back(for_members(arrays[k], reading.members, Shape(parameters[k].axes(), reading.axis)));
  }
  return reading;
}

Value make_from_forms(const Forms& forms, const Arguments& arguments, const std::shared_ptr<Rng>& rng) {
  Reading reading = read_parameters(forms[0].family->name(), forms, arguments);
  const ParametricFamily& family = *reading.form->family;
  Shape event(family.value_axes(), reading.axis);
  Dist dist{reading.form->family,
            reading.form->convert ? converted(reading) : std::move(reading.args),
            {},
            size_of(reading.members),
            size_of(event)};
  check_requirement(family, dist, reading.members);
  return std::make_shared<Distribution>(std::move(dist), std::move(reading.members), std::move(event), Element::number,
                                        rng);
}

}  // namespace bmod
