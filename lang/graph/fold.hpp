// What each kind of node means on known arguments.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

// The constant that a node of known arguments comes to. Their errors carry over as a first-order bound.
Expr fold(const Node& node);

// What a node comes to when its arguments have these values.
std::vector<double> fold_values(const Node& node, std::span<const std::span<const double>> args);

// Folds one graph again and again, at other values of its unknowns. The outputs must outlive it.
class Folder {
 public:
  Folder(std::span<const Expr> inputs, std::span<const Expr> outputs);

  double* input(std::size_t k) { return inputs_.data() + starts_[k]; }  // they lie end to end
  void run();
  std::span<const double> output(std::size_t k) const { return outputs_[k]; }

 private:
  struct Work {
    const Node* node;
    std::vector<std::span<const double>> args;
    std::vector<double> values;
  };

  std::vector<double> inputs_;
  std::vector<std::size_t> starts_{0};
  std::vector<Work> work_;
  std::vector<std::span<const double>> outputs_;
};

}  // namespace bmod
