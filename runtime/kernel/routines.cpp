// The table of vector routines. Highway compiles this file once for each instruction set, and picks one at run time.
#include <algorithm>
#include <numbers>
#include <utility>

#include "runtime/kernel/instruction.hpp"

// That leaves AVX-512, AVX2 and the portable code on x86. The routines need vectors of a size known when compiling.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/kernel/routines.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>

#include "runtime/kernel/simd/math-inl.hpp"
#include "runtime/kernel/simd/elementwise-inl.hpp"
#include "runtime/kernel/simd/indexing-inl.hpp"
#include "runtime/kernel/simd/matrices-inl.hpp"
#include "runtime/kernel/simd/reductions-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace bmod::kernel::HWY_NAMESPACE {

template <void (*part)(const Instruction&, Tile, std::size_t)>
void whole_cells(const Instruction& instruction, Tile tile) {
  for (std::size_t lane = 0; lane < lanes; lane += vector_lanes) part(instruction, tile, lane);
}

constexpr unsigned narrow_patterns = 8;

// Some argument is always wide, or the node would have been folded. The exception is the copy that widens.
template <std::size_t entry>
constexpr Routine elementwise_entry() {
  constexpr auto code = static_cast<Code>(entry / narrow_patterns);
  constexpr unsigned narrow = entry % narrow_patterns;
  if constexpr (narrow + 1 < 1U << arity(code) || (code == Code::copy && narrow == 1)) {
    return whole_cells<elementwise<code, narrow>>;
  }
  return nullptr;
}

template <std::size_t... entries>
Routine elementwise_routine(std::size_t entry, std::index_sequence<entries...> /*all*/) {
  static constexpr Routine table[] = {elementwise_entry<entries>()...};
  return table[entry];
}

Routine find_routine(Code code, unsigned narrow) {
  switch (code) {
    case Code::sum: return whole_cells<sum>;
    case Code::dot: return narrow == 0 ? whole_cells<dot<0>> : narrow == 1 ? whole_cells<dot<1>> : whole_cells<dot<2>>;
    case Code::sum_log: return whole_cells<sum_log>;
    case Code::sum_log_decay: return whole_cells<sum_log_decay>;
    case Code::gather: return whole_cells<gather>;
    case Code::scatter_add: return whole_cells<scatter_add>;
    case Code::reduce: return whole_cells<reduce>;
    case Code::cumsum: return whole_cells<cumsum>;
    case Code::pick: return pick;
    case Code::place: return place;
    case Code::matmul: return narrow != 0 ? whole_cells<matmul<true>> : whole_cells<matmul<false>>;
    case Code::cholesky: return whole_cells<cholesky>;
    case Code::trisolve: return narrow != 0 ? whole_cells<trisolve<true>> : whole_cells<trisolve<false>>;
    default:
      return elementwise_routine(static_cast<std::size_t>(code) * narrow_patterns + narrow,
                                 std::make_index_sequence<static_cast<std::size_t>(Code::sum) * narrow_patterns>());
  }
}

Routine find_tape_routine() { return run_tape; }

}  // namespace bmod::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bmod::kernel {

HWY_EXPORT(find_routine);
HWY_EXPORT(find_tape_routine);

Routine routine_for(Code code, unsigned narrow) { return HWY_DYNAMIC_DISPATCH(find_routine)(code, narrow); }
Routine tape_routine() { return HWY_DYNAMIC_DISPATCH(find_tape_routine)(); }

}  // namespace bmod::kernel
#endif
