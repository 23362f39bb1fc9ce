#include "runtime/infer/reduce/gates.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/infer/owners.hpp"

namespace bmod {
namespace {

struct GateReading : Gate {
  bool is_zero_when_off(const Expr& x, int depth = 4) const {
    const std::vector<Expr> read = unknowns_in(x);
    if (read.size() == 1 && read[0].key() == toggle->node.key())
      return Substitution(toggle->node, broadcast(off, toggle->node.size()))(x).is_all(0);
    const auto is = [&](const Expr& arg) { return is_zero_when_off(arg, depth - 1); };
    return depth > 0 && (x.is(Op::multiply) || x->kind == Kind::gather) && std::ranges::any_of(x->args, is);
  }

  bool shuts(const Expr& gate, const Expr& gated, std::size_t size) const {
    if (depends_on(gate, slab->node) || !is_zero_when_off(gate)) return false;
    const std::optional<Index> switches = owners(broadcast(gate, size), toggle->node);
    return switches && switches == owners(broadcast(gated, size), slab->node);
  }

  bool is_shut_at(const Expr& node) const {
    const std::size_t n = node.size();
    if (node.is(Op::multiply)) return shuts(node.arg(0), node.arg(1), n) || shuts(node.arg(1), node.arg(0), n);
    if (!node.is(Op::select)) return false;
    return depends_on(node.arg(2), slab->node)
               ? !depends_on(node.arg(1), slab->node) && shuts(negation(node.arg(0)), node.arg(2), n)
               : shuts(node.arg(0), node.arg(1), n);
  }

  bool holds_in(std::span<const Expr> roots) const {
    const KeySet above = dependent_nodes(roots, UnknownSet(slab->node));
    const auto is_open = [&](const Expr& node) { return above.contains(node.key()) && !is_shut_at(node); };
    return !above.empty() && std::ranges::none_of(topological(roots, is_open),
                                                  [&](const Expr& e) { return e.key() == slab->node.key(); });
  }
};

bool may_be_slab(const Unknown& unknown) {
  return spans_real_line(unknown) && unknown.prior.width == 1 && unknown.prior.known() && unknown.prior.is_normalised();
}

}  // namespace

std::vector<Gate> gates_of(const Part& part) {
  constexpr std::size_t most_unknowns = 64;
  if (part.unknowns.size() > most_unknowns || std::ranges::none_of(part.unknowns, has_discrete_prior)) return {};
  const std::vector<Expr> roots = part.expressions();
  std::vector<Gate> gates;
  for (const Unknown& toggle : part.unknowns) {
    if (!has_discrete_prior(toggle)) continue;
    const std::vector<double> values = toggle.prior.support().few_values(2);
    if (values.size() != 2 || toggle.prior.width != 1) return {};
    const std::size_t before = gates.size();
    for (const Unknown& slab : part.unknowns) {
      if (slab.node.size() != toggle.node.size() || !may_be_slab(slab) ||
          std::ranges::count(gates, &slab, &Gate::slab) > 0)
        continue;
      for (const Gate gate : {Gate{&toggle, &slab, values[0], values[1]}, Gate{&toggle, &slab, values[1], values[0]}}) {
        if (!GateReading{gate}.holds_in(roots)) continue;
        gates.push_back(gate);
        break;
      }
    }
    const auto turns_otherwise = [&](const Gate& gate) { return gate.on != gates.back().on; };
    if (gates.size() == before ||
        std::any_of(gates.begin() + static_cast<std::ptrdiff_t>(before), gates.end(), turns_otherwise))
      return {};
  }
  return gates;
}

}  // namespace bmod
