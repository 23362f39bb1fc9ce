#include "runtime/kernel/simplify.hpp"

#include "runtime/kernel/rewrite/rules.hpp"

namespace bmod::kernel {

std::vector<Expr> simplify(std::span<const Expr> roots) {
  Rewriter graph(roots);
  graph.apply(by_identity);
  if (has_many_scalars(graph.usage())) {
    graph.apply(with_long_sum_joined);
    regroup(graph, Alignment::from_inputs);
    regroup(graph, Alignment::from_outputs);
    graph.apply(by_identity);
  }
  graph.apply(with_scalars_outside);
  graph.apply(with_sum_split);
  graph.apply(as_matrix_product);
  return graph.usage().roots();
}

}  // namespace bmod::kernel
