#include "runtime/kernel/simplify.hpp"

#include <array>

#include "lang/graph/differentiate.hpp"
#include "runtime/kernel/rewrite/rules.hpp"

namespace bmod::kernel {
namespace {

void simplify_arrays(Rewriter& graph) {
  graph.apply(with_scalars_outside);
  graph.apply(with_sum_split);
  graph.apply(as_matrix_product);
}

}  // namespace

std::vector<Expr> simplify(std::span<const Expr> roots) {
  Rewriter graph(roots);
  graph.apply(by_identity);
  graph.apply(as_linear_form);
  if (graph.apply(once_for_equal_rows)) graph.apply(by_identity);
  simplify_arrays(graph);
  if (has_few_tiny_arrays(graph.usage())) graph.apply(as_single_numbers);
  return graph.usage().roots();
}

std::vector<Expr> simplify_with_gradient(const Expr& e, const Expr& unknown) {
  const Expr value = simplify({&e, 1})[0];
  Rewriter graph(std::array{value, gradient(value, {&unknown, 1})[0]});
  graph.apply(by_identity);
  simplify_arrays(graph);
  return graph.usage().roots();
}

}  // namespace bmod::kernel
