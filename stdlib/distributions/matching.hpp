// Which of a distribution's parameterisations a call uses.
#pragma once

#include "lang/values/arguments.hpp"
#include "stdlib/distributions/parametric.hpp"

namespace bmod {

struct Match {
  const Form* form;
  std::vector<const Argument*> arguments;  // for each of its parameters; null where the default stands
};

// An error, which shows the ways to write the distribution, unless the arguments fit one of the forms.
Match match_form(std::string_view name, const Forms& forms, const Arguments& arguments);

}  // namespace bmod
