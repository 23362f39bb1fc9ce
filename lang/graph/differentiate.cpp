#include "lang/graph/differentiate.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/cholesky_adjoint.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"

namespace bmod {
namespace {

// In this file an adjoint of size 1 stands for that number at every element, and an empty Expr for 0.

// An adjoint of 0 marks an element that is not used, whose partial derivative may well be NaN.
Expr chain(const Expr& adjoint, const Expr& partial) {
  const auto is_finite = [](double x) { return std::isfinite(x); };
  const bool harmless = partial.known() && std::all_of(partial.values().begin(), partial.values().end(), is_finite);
  return harmless ? adjoint * partial : times_or_zero(adjoint, partial);
}

Expr unary_partial(const Expr& node) {
  const Expr& x = node.arg(0);
  switch (node->op) {
    case Op::negate: return -1.0;
    case Op::abs: return less(0.0, x) - less(x, 0.0);
    case Op::sqrt: return 0.5 / node;
    case Op::exp: return node;
    case Op::expm1: return exp(x);
    case Op::log: return 1.0 / x;
    case Op::log1p: return 1.0 / (1.0 + x);
    case Op::sin: return cos(x);
    case Op::cos: return -sin(x);
    case Op::tan: return 1.0 + square(node);
    case Op::atan: return 1.0 / (1.0 + square(x));
    case Op::tanh: return 1.0 - square(node);
    case Op::softplus: return inv_logit(x);
    case Op::inv_logit: return node * inv_logit(-x);
    case Op::log1mexp: return -1.0 / expm1(-x);
    default: return {};
  }
}

Expr select_adjoint(const Expr& node, std::size_t k, const Expr& adjoint) {
  // A guard on a term of the whole sum needs no mask: where it fails, the sum is infinite and has no gradient.
  if (adjoint.known() && adjoint.size() == 1 && node.arg(3 - k).is_all(-infinity)) return adjoint;
  return k == 1 ? select(node.arg(0), adjoint, 0.0) : select(node.arg(0), 0.0, adjoint);
}

Expr map_adjoint(const Expr& node, std::size_t k, const Expr& adjoint) {
  const Expr &a = node.arg(0), &b = node.arg(node->args.size() > 1 ? 1 : 0), &other = k == 0 ? b : a;
  switch (node->op) {
    case Op::square: return chain(2.0 * adjoint, a);
    case Op::add: return adjoint;
    case Op::subtract: return k == 0 ? adjoint : -adjoint;
    case Op::multiply: return chain(adjoint, other);
    case Op::times_or_zero: return k == 0 ? chain(adjoint, b) : times_or_zero(a, adjoint);
    case Op::divide: return k == 0 ? chain(adjoint, 1.0 / b) : chain(-adjoint, node * (1.0 / b));
    case Op::power: return chain(adjoint, k == 0 ? times_or_zero(b, pow(a, b - 1.0)) : xlogy(node, a));
    case Op::modulo: return k == 0 ? adjoint : chain(-adjoint, floor(a / b));
    case Op::logaddexp: return chain(adjoint, inv_logit(k == 0 ? a - b : -(a - b)));
    case Op::min:
    case Op::max: {
      const Expr takes_first = node->op == Op::min ? less(a, b) : less(b, a);
      return k == 0 ? select(takes_first, adjoint, 0.0) : select(takes_first, 0.0, adjoint);
    }
    case Op::select: return k == 0 ? Expr() : select_adjoint(node, k, adjoint);
    default: {
      const Expr partial = unary_partial(node);
      return partial ? chain(adjoint, partial) : Expr();
    }
  }
}

// Central differences. The step is relative, so as to keep a positive argument positive.
Expr differenced(const Expr& node, std::size_t k) {
  const Expr& x = node.arg(k);
  const Expr step = 6e-6 * select(equal(x, 0.0), 1.0, abs(x));
  const auto moved_by = [&](const Expr& change) {
    std::vector<Expr> args = node->args;
    args[k] = x + change;
    return rebuild(node, std::move(args));
  };
  return (moved_by(step) - moved_by(-step)) / (2.0 * step);
}

Expr special_partial(const Expr& node, std::size_t k) {
  const Expr partial = node->special->partial != nullptr ? node->special->partial(node, k) : Expr();
  return partial ? partial : differenced(node, k);
}

Expr reduce_adjoint(const Expr& node, const Expr& adjoint) {
  const Expr& x = node.arg(0);
  const std::size_t runs = node.size();
  const auto spread = [&](const Expr& e) { return e.size() == 1 ? e : repeat_each(e, x.size() / runs); };
  switch (node->op) {
    case Op::add: return spread(adjoint);
    case Op::logaddexp: return chain(spread(adjoint), exp(x - spread(node)));
    case Op::multiply: {
      // The product of the other factors, found without dividing by 0.
      const Expr is_zero = equal(x, 0.0), nonzero = select(is_zero, 1.0, x);
      const Expr others_are_nonzero = equal(spread(sum(is_zero, runs)), is_zero);
      return chain(spread(adjoint),
                   select(others_are_nonzero, spread(reduce(Op::multiply, nonzero, runs)) / nonzero, 0.0));
    }
    default: {
      const Expr is_extreme = equal(x, spread(node));  // ties share the adjoint
      return select(is_extreme, spread(adjoint / sum(is_extreme, runs)), 0.0);
    }
  }
}

Expr reversed(const Expr& x) {
  Index index = consecutive(x.size());
  std::reverse(index.begin(), index.end());
  return gather(x, std::move(index));
}

Expr matmul_adjoint(const Expr& node, std::size_t k, const Expr& adjoint) {
  const auto [rows, inner, columns, turn_left, turn_right] = node->dimensions;
  const Expr &left = node.arg(0), &right = node.arg(1);
  if (k == 0) {
    return turn_left ? matmul(right, adjoint, {inner, columns, rows, turn_right, true})
                     : matmul(adjoint, right, {rows, columns, inner, false, !turn_right});
  }
  return turn_right ? matmul(adjoint, left, {columns, rows, inner, true, turn_left})
                    : matmul(left, adjoint, {inner, rows, columns, !turn_left, false});
}

Expr lower_triangle(const Expr& matrix, std::size_t n) {
  std::vector<double> is_lower(n * n);
  for (std::size_t i = 0; i < n; ++i) std::fill_n(&is_lower[i * n], i + 1, 1.0);
  return select(Expr(std::move(is_lower)), matrix, 0.0);
}

Expr trisolve_adjoint(const Expr& node, std::size_t k, const Expr& adjoint) {
  const std::size_t n = node->dimensions.rows;
  const bool turned = node->dimensions.transpose_left;
  const Expr solved = trisolve(node.arg(0), adjoint, n, !turned);
  if (k == 1) return solved;
  const Dimensions outer{n, node.size() / n, n, false, true};
  return lower_triangle(turned ? matmul(-node, solved, outer) : matmul(-solved, node, outer), n);
}

// What a node's adjoint adds to that of argument k.
Expr argument_adjoint(const Expr& node, std::size_t k, const Expr& adjoint) {
  const Expr& arg = node.arg(k);
  const auto full = [&] { return broadcast(adjoint, node.size()); };
  const auto unstretched = [&](const Expr& e) {
    if (!e || arg.size() == node.size()) return e;
    return e.size() == 1 ? static_cast<double>(node.size()) * e : sum(e);
  };
  switch (node->kind) {
    case Kind::map: return unstretched(map_adjoint(node, k, adjoint));
    case Kind::special: return unstretched(chain(adjoint, special_partial(node, k)));
    case Kind::gather: return arg.size() == 1 ? unstretched(adjoint) : scatter_add(adjoint, node->index, arg.size());
    case Kind::scatter_add: return adjoint.size() == 1 ? adjoint : gather(adjoint, node->index);
    case Kind::reduce: return reduce_adjoint(node, adjoint);
    case Kind::cumsum: return reversed(cumsum(reversed(full()), node->dimensions.rows));
    case Kind::concat: return adjoint.size() == 1 ? adjoint : slice(adjoint, (*node->index)[k], arg.size());
    case Kind::pick: return k == 0 ? place(adjoint, node.arg(1), arg.size()) : Expr();
    case Kind::place: {
      if (k == 1) return {};
      const Expr inside = both(less_equal(0.0, node.arg(1)), less(node.arg(1), static_cast<double>(node.size())));
      return select(inside, pick(full(), node.arg(1)), 0.0);
    }
    case Kind::matmul: return matmul_adjoint(node, k, full());
    case Kind::cholesky:
      return call(std::make_shared<const CholeskyAdjoint>(node->dimensions.rows), {node, full()}, node.size());
    case Kind::trisolve: return trisolve_adjoint(node, k, full());
    default: return {};
  }
}

// What the readers of a node have handed to it.
class Adjoint {
 public:
  void add(const Expr& term) {
    if (!term || term.is_all(0)) return;
    Expr& total = term.size() == 1 ? uniform_ : dense_;
    total = total ? total + term : term;
  }

  // Short gathers are scattered all together, since one full array for each would make a loop's cost quadratic.
  void add_at(const Index& positions, const Expr& term) {
    pieces_.push_back(broadcast(term, positions.size()));
    positions_.insert(positions_.end(), positions.rbegin(), positions.rend());
  }

  Expr total(std::size_t size) {
    if (!pieces_.empty()) add(scattered(size));
    return dense_ && uniform_ ? dense_ + uniform_ : dense_ ? dense_ : uniform_;
  }

 private:
  // Readers come last first. Put back in order, pieces that cover the array once need no scattering.
  Expr scattered(std::size_t size) {
    if (pieces_.size() == positions_.size() && size <= 2 * pieces_.size() + 8) return summed_one_by_one(size);
    std::reverse(pieces_.begin(), pieces_.end());
    std::reverse(positions_.begin(), positions_.end());
    const std::size_t count = positions_.size(), first = positions_[0];
    if (2 * count > size && positions_ == consecutive(count, first))  // a long slice, as of a scan's rows
      return concat({broadcast(0.0, first), concat(std::move(pieces_)), broadcast(0.0, size - first - count)});
    return scatter_add(concat(std::move(pieces_)), std::move(positions_), size);
  }

  Expr summed_one_by_one(std::size_t size) const {
    std::vector<Expr> totals(size, 0.0);
    for (std::size_t i = 0; i < pieces_.size(); ++i) totals[positions_[i]] = totals[positions_[i]] + pieces_[i];
    return concat(std::move(totals));
  }

  Expr uniform_, dense_;
  std::vector<Expr> pieces_;
  Index positions_;
};

bool is_flat(const Expr& node) {
  const Op op = node->op;
  return node->kind == Kind::map && (is_comparison(op) || is_logical(op) || op == Op::sign || op == Op::floor ||
                                     op == Op::ceil || op == Op::round);
}

}  // namespace

std::vector<Expr> gradient(const Expr& e, std::span<const Expr> unknowns) {
  const UnknownSet wanted(unknowns);
  const std::vector<Expr> order = topological({&e, 1}, [&](const Expr& node) { return wanted.may_be_in(node); });
  KeyMap<Adjoint> adjoints;  // of the nodes that depend on the unknowns
  for (const Expr& unknown : unknowns) adjoints[unknown.key()];
  const auto varies = [&](const Expr& node) { return !node.known() && adjoints.contains(node.key()); };
  for (const Expr& node : order) {
    if (!is_flat(node) && std::any_of(node->args.begin(), node->args.end(), varies)) adjoints[node.key()];
  }

  if (varies(e)) adjoints[e.key()].add(1.0);
  for (auto next = order.rbegin(); next != order.rend(); ++next) {
    const Expr& node = *next;
    if (node->args.empty() || !varies(node)) continue;
    const Expr adjoint = adjoints[node.key()].total(node.size());
    if (!adjoint) continue;
    const bool is_custom = node->kind == Kind::custom;
    std::vector<Expr> custom =
        is_custom ? node->custom->adjoints(node, broadcast(adjoint, node.size())) : std::vector<Expr>();
    if (is_custom) custom.resize(node->args.size());
    for (std::size_t k = 0; k < node->args.size(); ++k) {
      if (!varies(node.arg(k))) continue;
      Adjoint& target = adjoints[node.arg(k).key()];
      if (node->kind == Kind::gather && node.size() < node.arg(0).size()) {
        target.add_at(*node->index, adjoint);
      } else {
        target.add(is_custom ? custom[k] : argument_adjoint(node, k, adjoint));
      }
    }
  }

  std::vector<Expr> result;
  for (const Expr& unknown : unknowns) {
    const Expr total = Adjoint(adjoints[unknown.key()]).total(unknown.size());
    result.push_back(unknown.size() == 0 ? Expr(std::vector<double>())
                                         : broadcast(total ? total : 0.0, unknown.size()));
  }
  return result;
}

bool has_gradient(const Expr& e, std::span<const Expr> unknowns) {
  const UnknownSet wanted(unknowns);
  std::vector<Expr> opaque =
      topological({&e, 1}, [&](const Expr& node) { return wanted.may_be_in(node) && !is_flat(node); });
  std::erase_if(opaque, [](const Expr& node) { return node->kind != Kind::custom || node->custom->has_gradient(); });
  const KeySet dependent = dependent_nodes(opaque, wanted);
  return std::none_of(opaque.begin(), opaque.end(), [&](const Expr& node) { return dependent.contains(node.key()); });
}

}  // namespace bmod
