#include "runtime/infer/reduce/gates.hpp"

#include <algorithm>
#include <utility>

#include "lang/graph/math.hpp"
#include "runtime/infer/owners.hpp"

namespace bmod {
namespace {

struct GateReading : Gate {
  std::size_t none() const { return toggle->node.size(); }

  bool is_zero_when_off(const Expr& x, int depth = 4) const {
    const std::vector<Expr> read = unknowns_in(x);
    if (read.size() == 1 && read[0].key() == toggle->node.key())
      return Substitution(toggle->node, broadcast(off, toggle->node.size()))(x).is_all(0);
    const auto is = [&](const Expr& arg) { return is_zero_when_off(arg, depth - 1); };
    return depth > 0 && (x.is(Op::multiply) || x->kind == Kind::gather) && std::ranges::any_of(x->args, is);
  }

  bool shuts(const Expr& gate, const Expr& gated, std::size_t size) {
    if (depends_on(gate, slab->node) || !is_zero_when_off(gate)) return false;
    const auto by = owners(broadcast(gate, size), toggle->node), of = owners(broadcast(gated, size), slab->node);
    if (!by || !of) return false;
    Index found = switches;
    for (std::size_t i = 0; i < size; ++i) {
      if ((*of)[i] == found.size()) continue;
      const std::size_t before = std::exchange(found[(*of)[i]], (*by)[i]);
      if ((*by)[i] == none() || (before != none() && before != (*by)[i])) return false;
    }
    switches = std::move(found);
    return true;
  }

  bool is_shut_at(const Expr& node) {
    const std::size_t n = node.size();
    if (node.is(Op::multiply)) return shuts(node.arg(0), node.arg(1), n) || shuts(node.arg(1), node.arg(0), n);
    if (!node.is(Op::select)) return false;
    return depends_on(node.arg(2), slab->node)
               ? !depends_on(node.arg(1), slab->node) && shuts(negation(node.arg(0)), node.arg(2), n)
               : shuts(node.arg(0), node.arg(1), n);
  }

  bool holds_in(std::span<const Expr> roots) {
    switches.assign(slab->node.size(), none());
    const KeySet above = dependent_nodes(roots, UnknownSet(slab->node));
    const auto is_open = [&](const Expr& node) { return above.contains(node.key()) && !is_shut_at(node); };
    const bool is_read = std::ranges::count(topological(roots, is_open), slab->node.key(), &Expr::key) > 0;
    return !is_read && std::ranges::count(switches, none()) == 0;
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
      if (!may_be_slab(slab) || std::ranges::count(gates, &slab, &Gate::slab) > 0) continue;
      for (const std::size_t off : {0, 1}) {
        GateReading gate{{&toggle, &slab, values[off], values[1 - off]}};
        if (!gate.holds_in(roots)) continue;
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
