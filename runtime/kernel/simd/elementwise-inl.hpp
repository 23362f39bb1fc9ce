// Elementwise routines, on arrays and on a tape of single numbers.

HWY_BEFORE_NAMESPACE();
namespace bmod::kernel::HWY_NAMESPACE {

template <Code code, unsigned narrow>
void elementwise(const Instruction& instruction, Tile tile, std::size_t lane) {
  const Reader<(narrow & 1) != 0> a(instruction.in[0], tile, lane);
  const Reader<(narrow & 2) != 0> b(instruction.in[arity(code) > 1 ? 1 : 0], tile, lane);
  const Reader<(narrow & 4) != 0> c(instruction.in[arity(code) > 2 ? 2 : 0], tile, lane);
  double* const out = instruction.out.at(tile) + lane;
  const std::size_t count = tile.rows * instruction.width;
  std::size_t i = 0;
  if constexpr (code == Code::exp || code == Code::decay) {
    for (; i + 4 <= count; i += 4) {
      Vector x[] = {exponent(code, a[i]), exponent(code, a[i + 1]), exponent(code, a[i + 2]), exponent(code, a[i + 3])};
      exp_of_bounded(x);
#pragma GCC unroll 4
      for (std::size_t j = 0; j < 4; ++j) store(x[j], out + (i + j) * lanes);
    }
  }
#pragma GCC unroll 2
  for (; i < count; ++i) {
    const Vector x = a[i];
    store(compute(code, x, arity(code) > 1 ? b[i] : x, arity(code) > 2 ? c[i] : x), out + i * lanes);
  }
}

HWY_INLINE void run_step(Code code, const ScalarStep& step, double* workspace) {
  for (double* part = workspace; part < workspace + lanes; part += vector_lanes) {
    store(compute(code, load(part + step.a), load(part + step.b), load(part + step.c)), part + step.out);
  }
}

inline HWY_NOINLINE void run_rare_step(const ScalarStep& step, double* workspace) {
  run_step(step.code, step, workspace);
}

template <Code... codes>
HWY_INLINE bool run_if_among(const ScalarStep& step, double* workspace) {
  return ((step.code == codes && (run_step(codes, step, workspace), true)) || ...);
}

// The common steps are told apart by plain branches, which are predicted far better than a jump through a table.
inline void run_tape(const Instruction& instruction, Tile /*tile*/) {
  double* const workspace = instruction.out.data;
  for (const ScalarStep& step : instruction.tape) {
    const bool is_done =
        step.code >= Code::select
            ? run_if_among<Code::multiply_add, Code::times_or_zero_add, Code::multiply_subtract, Code::select>(
                  step, workspace)
        : step.code >= Code::add
            ? run_if_among<Code::multiply, Code::add, Code::subtract, Code::times_or_zero, Code::divide>(step,
                                                                                                         workspace)
            : run_if_among<Code::copy, Code::negate, Code::square>(step, workspace);
    if (!is_done) run_rare_step(step, workspace);
  }
}

}  // namespace bmod::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
