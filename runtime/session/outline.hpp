// What a notebook needs to know of a cell before it runs.
#pragma once

#include <string>
#include <vector>

#include "lang/base/diagnostic.hpp"

namespace bmod {

struct Context;

struct CellOutline {
  std::vector<std::string> wanted_data;  // the `data` names that have no value in the text
  bool goes_on = false;                  // from the statements so far; or else it is a script of its own
  bool observes = false;
};

CellOutline outline_of_cell(const Source& cell, const Context& so_far);

}  // namespace bmod
