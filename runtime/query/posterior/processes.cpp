// Each call of `predict` ties its own points of a Gaussian process together, but not those of another call. So does
// `next` with covariates, where two calls begin with the same ones.
#include <algorithm>
#include <map>

#include "lang/graph/elements.hpp"
#include "runtime/query/posterior/posterior.hpp"

namespace bmod {
namespace {

bool joins_calls(const Model& model, std::span<const Expr> roots) {
  std::map<Key, Key> call_of_process;
  return std::ranges::any_of(unknowns_in(roots), [&](const Expr& node) {
    const auto piece = model.pieces_of_processes.find(node.key());
    return piece != model.pieces_of_processes.end() &&
           call_of_process.emplace(piece->second.process, piece->second.call).first->second != piece->second.call;
  });
}

}  // namespace

void check_processes(Inference& inference, std::span<const Expr> roots, const Expr& given, bool by_element) {
  const Model& model = inference.model;
  if (model.pieces_of_processes.empty()) return;
  const auto are_joined = [&](std::vector<Expr> some) {
    if (given) some.push_back(given);
    return joins_calls(model, some);
  };
  if (!are_joined({roots.begin(), roots.end()})) return;
  const auto has_joint_element = [&](const Expr& e) {
    return std::ranges::any_of(consecutive(e.size()), [&](std::uint32_t i) { return are_joined({narrow(e, {i})}); });
  };
  if (by_element && std::ranges::none_of(roots, has_joint_element)) return;
  cast_doubt(inference, {"this joins points of one process from separate calls, which are not tied together",
                         "get them from one call, as in f_new = predict(f, x=[4, 5]), and use its elements"});
}

}  // namespace bmod
