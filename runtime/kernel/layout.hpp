// Where the value of each step lies. Cells are used again once their last reader has run.
#pragma once

#include "runtime/kernel/schedule.hpp"

namespace bmod::kernel {

struct Home {
  std::size_t cell = 0;  // in the workspace; or in a tile, counted as if the tile had one row
  bool in_tile = false;  // only its own loop reads it, so it is never stored whole
};

struct Layout {
  Layout(const Schedule& schedule, std::size_t input_size);

  std::vector<Home> homes;               // of each step; the inputs come first in the workspace
  std::vector<std::size_t> tile_widths;  // of each phase: the cells that a row of its tile takes
  std::size_t cells = 0;                 // in the workspace
};

}  // namespace bmod::kernel
