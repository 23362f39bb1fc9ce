// From the arguments of a call to a distribution's parameters, with errors that say what to write.
#pragma once

#include "stdlib/distributions/distribution.hpp"
#include "stdlib/distributions/parametric.hpp"

namespace bmod {

struct Reading {
  const Form* form;
  std::vector<DistArgument> args;  // as the form has them
  Shape members;
  Axis axis;                          // that the vectors and matrices among them share
  Element element = Element::number;  // of a parameter that lists outcomes
};

Reading read_parameters(std::string_view name, const Forms& forms, const Arguments& arguments);
// The distribution that the arguments describe, in whichever of the forms they take.
Value make_from_forms(const Forms& forms, const Arguments& arguments, const std::shared_ptr<Rng>& rng);

// An argument as an array, or an error if it is, or as an unknown can be, outside the parameter's domain.
Array checked_parameter(std::string_view callee, const Parameter& parameter, const Argument& argument);
// The same, but if it gives the chances of outcomes, a record may hold a column of them for each label.
Array checked_chances(std::string_view callee, const Parameter& parameter, const Argument& argument);
// An array whose last axes are `own`, laid out for these members.
DistArgument for_members(const Array& array, const Shape& members, const Shape& own = {});

Shape joined(Shape first, const Shape& second);
Shape without_last(Shape shape, std::size_t axes);

}  // namespace bmod
