#include "runtime/infer/sample/replayable.hpp"

#include "runtime/kernel/program.hpp"

namespace bmod {

void append_lanes(const double* cells, std::size_t width, std::size_t used, std::vector<double>& rows) {
  constexpr std::size_t tile = 256;  // of cells, which stay in the cache for all their lanes
  rows.resize(rows.size() + used * width);
  double* const added = rows.data() + rows.size() - used * width;
  for (std::size_t first = 0; first < width; first += tile) {
    for (std::size_t lane = 0, end = std::min(first + tile, width); lane < used; ++lane) {
      for (std::size_t i = first; i < end; ++i) added[lane * width + i] = cells[i * lanes + lane];
    }
  }
}

}  // namespace bmod
