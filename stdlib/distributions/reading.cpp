#include "stdlib/distributions/reading.hpp"

#include <algorithm>

#include "lang/base/limits.hpp"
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
        arrays.emplace_back(argument ? checked_parameter(name, parameter, *argument) : Array{*parameter.fallback});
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
