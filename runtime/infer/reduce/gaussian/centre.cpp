#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/gaussian/block.hpp"

namespace bmod::conjugate {
namespace {

// The unknown behind a scale that is never 0, such as tau, tau[2] or exp(log_tau).
const Unknown* behind_scale(const Expr& scale, const Part& part) {
  if (scale.size() != 1 || scale.range().low < 0) return nullptr;
  Expr node = scale;
  while (node->kind == Kind::gather || node.is(Op::sqrt) || node.is(Op::exp)) node = Expr(node.arg(0));
  if (node->kind != Kind::unknown) return nullptr;
  const Unknown* found = part.find(node);
  return found != nullptr && found->prior.support().kind == Support::Kind::real ? found : nullptr;
}

// Every product of one scale with z, or with elements of it.
struct Products {
  Expr scale;
  std::string scale_name;
  std::vector<std::pair<Expr, Expr>> nodes;  // each with its factor from z
};

Products products_with(const Expr& z, std::span<const Expr> nodes, const Part& part) {
  Products products;
  for (const Expr& node : nodes) {
    for (std::size_t side = 0; side < 2 && node.is(Op::multiply); ++side) {
      const Expr &factor = node.arg(side), &scale = node.arg(1 - side);
      if ((factor->kind == Kind::gather ? factor.arg(0) : factor).key() != z.key()) continue;
      const Unknown* owner = behind_scale(scale, part);
      if (!owner || owner->node.key() == z.key() || (products.scale && products.scale.key() != scale.key())) continue;
      products.scale = scale;
      products.scale_name = owner->name;
      products.nodes.emplace_back(node, factor);
    }
  }
  return products;
}

void centre(const Unknown& z, Reduction& centred) {
  const Products products = products_with(z.node, topological(centred.rest.expressions()), centred.rest);
  if (!products.scale) return;
  Unknown effect = z;
  effect.node = Expr::unknown(combine(z.node.key(), key_of("centred")), z.node.size());
  effect.prior = make_dist(FamilyId::normal, {0.0, products.scale * z.prior.parameter("sd")}, z.prior.count);
  effect.name = fmt::format("{} scaled by {}", z.name, products.scale_name);
  Substitution scaled;
  for (const auto& [product, factor] : products.nodes) scaled.set(product, Substitution(z.node, effect.node)(factor));
  Part part = centred.rest;
  for (Term& term : part.terms) term = term.rewritten(std::cref(scaled));
  if (!dependent_nodes(part.expressions(), UnknownSet(z.node)).empty()) return;

  std::erase_if(part.unknowns, [&](const Unknown& unknown) { return unknown.node.key() == z.node.key(); });
  centred.definitions.emplace_back(z.node, effect.node / products.scale);
  part.unknowns.push_back(std::move(effect));
  centred.rest = std::move(part);
}

}  // namespace

Reduction centred_effects(const Part& part) {
  constexpr std::size_t most_unknowns = 32;  // each costs a pass over the graph
  if (part.unknowns.size() > most_unknowns) return {};
  if (!std::ranges::all_of(part.terms, [](const Term& term) { return has_residuals({term}); })) return {};
  Reduction centred{part};
  for (const Unknown& z : part.unknowns) {
    const Dist& prior = z.prior;
    if (prior.count > 1 && prior.is(FamilyId::normal) && prior.known() && prior.parameter("mean").is_all(0))
      centre(z, centred);
  }
  return centred;
}

}  // namespace bmod::conjugate
