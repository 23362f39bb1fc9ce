// Routines that move elements, by known indexes or by positions that differ from lane to lane.

HWY_BEFORE_NAMESPACE();
namespace bmod::kernel::HWY_NAMESPACE {

inline void gather(const Instruction& instruction, Tile tile, std::size_t lane) {
  const std::uint32_t* const index = instruction.node->index->data() + tile.first * instruction.width;
  const std::size_t origin = instruction.local ? tile.first * instruction.extent : 0;
  const double* const x = instruction.in[0].at(tile) + lane;
  double* const out = instruction.out.at(tile) + lane;
  const std::size_t count = tile.rows * instruction.width;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) store(load(x + (index[i] - origin) * lanes), out + i * lanes);
}

template <bool in_runs>
void scatter_add(const Instruction& instruction, Tile tile, std::size_t lane) {
  const std::uint32_t* const index = instruction.node->index->data() + tile.first * instruction.width;
  const std::size_t origin = instruction.local ? tile.first * instruction.extent : 0;
  const Reader<false> x(instruction.in[0], tile, lane);
  double* const out = instruction.out.at(tile) + lane;
  const std::size_t fresh = instruction.local ? tile.rows * instruction.extent : tile.opens ? instruction.extent : 0;
  for (std::size_t i = 0; i < fresh; ++i) store(all(0), out + i * lanes);
  const std::size_t count = tile.rows * instruction.width;
  for (std::size_t i = 0; i < count;) {
    const std::uint32_t target = index[i];
    double* const cell = out + (target - origin) * lanes;
    Vector total = hn::Add(load(cell), x[i++]);
    if (in_runs) {  // a run is added in a register, since each trip through memory would wait for the last
      for (; i + 4 <= count && index[i + 3] == target; i += 4) {
        total = hn::Add(total, hn::Add(hn::Add(x[i], x[i + 1]), hn::Add(x[i + 2], x[i + 3])));
      }
      for (; i < count && index[i] == target; ++i) total = hn::Add(total, x[i]);
    }
    store(total, cell);
  }
}

HWY_INLINE bool is_within(double position, std::size_t size) {
  return position >= 0 && position < static_cast<double>(size);
}

inline void pick(const Instruction& instruction, Tile tile) {
  const Operand &x = instruction.in[0], &positions = instruction.in[1];
  double* out = instruction.out.at(tile);
  for (std::size_t i = 0; i < tile.rows * instruction.width; ++i) {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const double position = positions.number(tile, i, lane);
      *out++ = is_within(position, instruction.extent) ? x.number(tile, static_cast<std::size_t>(position), lane)
               : is_missing(position)                  ? missing
                                                       : not_a_number;
    }
  }
}

inline void place(const Instruction& instruction, Tile tile) {
  const Operand &x = instruction.in[0], &positions = instruction.in[1];
  std::fill_n(instruction.out.data, instruction.extent * lanes, 0.0);
  for (std::size_t i = 0; i < instruction.width; ++i) {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const double position = positions.number(tile, i, lane);
      if (!is_within(position, instruction.extent)) continue;
      instruction.out.data[static_cast<std::size_t>(position) * lanes + lane] += x.number(tile, i, lane);
    }
  }
}

}  // namespace bmod::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
