// The table of vector routines. Highway compiles this file once for each instruction set, and picks one at run time.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numbers>
#include <utility>

#include "lang/numeric/special.hpp"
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
#include "runtime/kernel/simd/special-inl.hpp"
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

template <typename Function>
constexpr Routine in_lanes = whole_cells<partly_in_lanes<Function>>;

Routine function_routine(const Node& node, unsigned narrow) {
  if (node.kind == Kind::map) {
    switch (node.op) {
      case Op::sin: return in_lanes<Wave<true>>;
      case Op::cos: return in_lanes<Wave<false>>;
      case Op::tanh: return in_lanes<Tanh>;
      case Op::log1mexp: return in_lanes<Log1mexp>;
      default: return nullptr;
    }
  }
  if (node.special->name == "lchoose" && narrow == 2) return whole_cells<choose_known>;
  static constexpr std::pair<std::string_view, Routine> by_name[] = {
      {"lgamma", in_lanes<Lgamma>},        {"digamma", in_lanes<Digamma>},
      {"log_rising", in_lanes<LogRising>}, {"digamma_rise", in_lanes<DigammaRise>},
      {"normal_cdf", in_lanes<NormalCdf>}, {"log_normal_cdf", in_lanes<LogNormalCdf>},
      {"lchoose", in_lanes<Lchoose>},      {"below_seam", in_lanes<BelowSeam>}};
  for (const auto& [name, routine] : by_name) {
    if (name == node.special->name) return routine;
  }
  return nullptr;
}

template <Code code>
Routine dot_routine(unsigned narrow) {
  return narrow == 0 ? whole_cells<dot<code, 0>> : narrow == 1 ? whole_cells<dot<code, 1>> : whole_cells<dot<code, 2>>;
}

Routine find_routine(const Step& step, unsigned narrow) {
  switch (step.code) {
    case Code::function: return function_routine(*step.node, narrow);
    case Code::custom: return nullptr;
    case Code::sum: return whole_cells<sum>;
    case Code::dot: return dot_routine<Code::multiply_add>(narrow);
    case Code::guarded_dot: return dot_routine<Code::times_or_zero_add>(narrow);
    case Code::sum_softplus: return whole_cells<sum_softplus>;
    case Code::sum_log: return whole_cells<sum_log>;
    case Code::sum_log_decay: return whole_cells<sum_log_decay>;
    case Code::gather: return whole_cells<gather>;
    case Code::scatter_add: return whole_cells<scatter_add<false>>;
    case Code::scatter_runs: return whole_cells<scatter_add<true>>;
    case Code::reduce: return whole_cells<reduce>;
    case Code::cumsum: return whole_cells<cumsum>;
    case Code::recur: return whole_cells<recur<Code::multiply_add>>;
    case Code::guarded_recur: return whole_cells<recur<Code::times_or_zero_add>>;
    case Code::pick: return pick;
    case Code::place: return place;
    case Code::matmul: return narrow != 0 ? matmul<true> : matmul<false>;
    case Code::cholesky: return cholesky;
    case Code::cholesky_adjoint: return cholesky_adjoint;
    case Code::trisolve: return narrow != 0 ? trisolve<true> : trisolve<false>;
    default:
      return elementwise_routine(static_cast<std::size_t>(step.code) * narrow_patterns + narrow,
                                 std::make_index_sequence<static_cast<std::size_t>(Code::sum) * narrow_patterns>());
  }
}

[[maybe_unused]] constexpr Routines table{find_routine, run_tape,
                                          HWY_TARGET == HWY_AVX3   ? "avx512"
                                          : HWY_TARGET == HWY_AVX2 ? "avx2"
                                                                   : "portable"};

}  // namespace bmod::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#if HWY_ARCH_X86
#ifdef __clang__
using _Bool = bool;  // which the header needs
#endif
#include <sys/platform/x86.h>
#endif

namespace bmod::kernel {

// Highway's own dispatch lives in a shared library that spends milliseconds calibrating a timer when it is loaded.
// The C library has asked the processor already, and asking again is slow in a virtual machine.
std::vector<Routines> available_routines() {
  std::vector<Routines> available;
#if HWY_TARGETS & HWY_AVX3
  if (CPU_FEATURE_ACTIVE(AVX512F) && CPU_FEATURE_ACTIVE(AVX512VL) && CPU_FEATURE_ACTIVE(AVX512DQ) &&
      CPU_FEATURE_ACTIVE(AVX512BW)) {
    available.push_back(N_AVX3::table);
  }
#endif
#if HWY_TARGETS & HWY_AVX2
  if (CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(FMA) && CPU_FEATURE_ACTIVE(BMI2)) {
    available.push_back(N_AVX2::table);
  }
#endif
  available.push_back(HWY_STATIC_DISPATCH(table));
  return available;
}

Routines chosen_routines() {
  const std::vector<Routines> available = available_routines();
  const char* const wanted = std::getenv("BMOD_SIMD");
  const auto is_wanted = [&](const Routines& set) { return wanted != nullptr && set.name == wanted; };
  const auto found = std::find_if(available.begin(), available.end(), is_wanted);
  return found != available.end() ? *found : available.front();
}

}  // namespace bmod::kernel
#endif
