// From nodes to steps: picks a routine for each node, and fuses neighbours that one routine can do together.
#include <algorithm>
#include <stdexcept>
#include <unordered_map>
#include <unordered_set>

#include "lang/graph/cholesky_adjoint.hpp"
#include "lang/graph/loops/scan_node.hpp"
#include "runtime/kernel/steps.hpp"
#include "runtime/kernel/usage.hpp"

namespace bmod::kernel {
namespace {

std::optional<Code> code_of(Op op) {
  switch (op) {
    case Op::negate: return Code::negate;
    case Op::abs: return Code::abs;
    case Op::square: return Code::square;
    case Op::sqrt: return Code::sqrt;
    case Op::exp: return Code::exp;
    case Op::expm1: return Code::expm1;
    case Op::log: return Code::log;
    case Op::log1p: return Code::log1p;
    case Op::floor: return Code::floor;
    case Op::add: return Code::add;
    case Op::subtract: return Code::subtract;
    case Op::multiply: return Code::multiply;
    case Op::divide: return Code::divide;
    case Op::min: return Code::min;
    case Op::max: return Code::max;
    case Op::times_or_zero: return Code::times_or_zero;
    case Op::less: return Code::less;
    case Op::less_equal: return Code::less_equal;
    case Op::equal: return Code::equal;
    case Op::not_equal: return Code::not_equal;
    case Op::logical_and: return Code::logical_and;
    case Op::logical_or: return Code::logical_or;
    case Op::select: return Code::select;
    default: return std::nullopt;
  }
}

bool is_consecutive(const Index& index) {
  return std::adjacent_find(index.begin(), index.end(), [](auto a, auto b) { return b != a + 1; }) == index.end();
}

bool has_long_runs(const Index& index) {
  return std::is_sorted(index.begin(), index.end()) &&
         index.size() >= 4 * std::size_t{index.back() - index.front() + 1};
}

// Drops the steps that fusing has left without a reader.
std::vector<Step> without_unused(std::vector<Step> steps) {
  std::vector<bool> used(steps.size());
  used.back() = true;
  for (std::size_t id = steps.size(); id-- > 0;) {
    if (!used[id]) continue;
    for (const StepId arg : steps[id].args) used[arg] = true;
  }
  std::vector<StepId> renamed(steps.size());
  std::vector<Step> kept;
  for (std::size_t id = 0; id < steps.size(); ++id) {
    if (!used[id]) continue;
    for (StepId& arg : steps[id].args) arg = renamed[arg];
    renamed[id] = kept.size();
    kept.push_back(std::move(steps[id]));
  }
  return kept;
}

class Lowering {
 public:
  Lowering(std::span<const Expr> inputs, std::span<const Expr> outputs)
      : usage_(outputs), step_of_(usage_.nodes().size(), none) {
    steps_.reserve(step_of_.size() + outputs.size() + 1);
    std::size_t offset = 0;
    for (const Expr& input : inputs) {
      if (usage_.contains(input)) of(input) = add({.code = Code::input, .size = input.size(), .offset = offset});
      offset += input.size();
    }
    for (const Expr& node : usage_.nodes()) {
      if (const Expr part = node->custom ? node->custom->by_product(node) : Expr()) producers_[part.key()] = node;
    }
    for (const Expr& node : usage_.nodes()) {
      if (of(node) == none) of(node) = lowered(node);
    }
    concatenation(outputs);
  }

  Steps result() && { return {without_unused(std::move(steps_)), usage_.nodes()}; }

 private:
  static constexpr StepId none = ~StepId{0};

  StepId add(Step step) {
    steps_.push_back(std::move(step));
    return steps_.size() - 1;
  }

  StepId elementwise(Code code, std::vector<StepId> args) {
    std::size_t size = 1;
    for (const StepId arg : args) size = std::max(size, steps_[arg].size);
    return add({code, size, std::move(args)});
  }

  StepId& of(const Expr& node) { return step_of_[usage_.id(node)]; }

  // For routines that read only cells.
  StepId wide(const Expr& node) { return is_narrow(steps_[of(node)]) ? elementwise(Code::copy, {of(node)}) : of(node); }

  StepId zero() {
    static const Expr number = 0.0;
    if (zero_ == none) zero_ = add({Code::constant, 1, {}, number.get()});
    return zero_;
  }

  bool fuses(const Expr& node, Op op) const { return node.is(op) && usage_.is_private(node); }

  std::vector<StepId> arguments(const Expr& node) {
    std::vector<StepId> args;
    for (const Expr& arg : node->args) args.push_back(of(arg));
    return args;
  }

  StepId plain(Code code, const Expr& node, std::vector<StepId> args) {
    return add({code, node.size(), std::move(args), node.get(), 0, node->dimensions});
  }

  StepId lowered(const Expr& node) {
    switch (node->kind) {
      case Kind::map: return mapped(node);
      case Kind::special: return plain(Code::function, node, arguments(node));
      case Kind::gather: return gathered(node);
      case Kind::scatter_add:
        return plain(has_long_runs(*node->index) ? Code::scatter_runs : Code::scatter_add, node, arguments(node));
      case Kind::reduce:
        return node.size() == 1 && node->op == Op::add ? total(node.arg(0))
                                                       : plain(Code::reduce, node, arguments(node));
      case Kind::cumsum: return plain(Code::cumsum, node, arguments(node));
      case Kind::concat: return concatenation(node->args);
      case Kind::pick: return plain(Code::pick, node, arguments(node));
      case Kind::place: return plain(Code::place, node, arguments(node));
      case Kind::matmul: return product(node);
      case Kind::cholesky: return plain(Code::cholesky, node, arguments(node));
      case Kind::trisolve: return plain(Code::trisolve, node, {of(node.arg(0)), wide(node.arg(1))});
      case Kind::custom: return custom(node);
      case Kind::constant: return plain(Code::constant, node, {});
      default: throw std::logic_error("a program lacks an input");
    }
  }

  StepId custom(const Expr& node) {
    if (const auto* reverse = dynamic_cast<const CholeskyAdjoint*>(node->custom.get())) {
      const std::vector<StepId> args{wide(node.arg(0)), wide(node.arg(1))};
      return add({.code = Code::cholesky_adjoint, .size = node.size(), .args = args, .dimensions = {reverse->order()}});
    }
    if (const auto producer = producers_.find(node.key()); producer != producers_.end()) {
      return add({Code::slice, node.size(), {custom(producer->second)}});
    }
    if (const std::optional<StepId> linear = first_order(node)) return *linear;
    StepId& step = of(node);
    if (step == none) step = plain(Code::custom, node, arguments(node));
    steps_[step].is_flexible = usage_.is_flexible(node);
    return step;
  }

  // The commonest scan, and the derivative of every scan of one number, keeps its state in a register.
  std::optional<StepId> first_order(const Expr& node) {
    const Scan* scan = as_scan(node);
    if (scan == nullptr || node.size() != scan->body().steps + 1 || !usage_.is_flexible(node)) return std::nullopt;
    const std::vector<Expr>& placeholders = scan->body().placeholders;
    const Expr &x = placeholders[0], &after = scan->body().afters[0];
    const auto is_x = [&](const Expr& e) { return e.key() == x.key(); };
    const auto is_given = [&](const Expr& e) { return e->args.empty() && !is_x(e); };
    const auto given = [&](const Expr& e) {
      if (e.known()) return plain(Code::constant, e, {});
      return of(node.arg(std::ranges::find(placeholders, e.key(), &Expr::key) - placeholders.begin()));
    };
    static const Expr one = 1.0;
    for (std::size_t k = 0; k < 2 && after.is(Op::add); ++k) {
      const Expr &term = after.arg(k), &b = after.arg(1 - k);
      const bool guarded = term.is(Op::times_or_zero), is_product = guarded || term.is(Op::multiply);
      const std::size_t side = is_product && !guarded && is_x(term.arg(1)) ? 1 : 0;
      const Expr& a = is_product ? term.arg(1 - side) : one;
      if (!is_x(is_product ? term.arg(side) : term) || !is_given(a) || !is_given(b)) continue;
      return add({.code = guarded ? Code::guarded_recur : Code::recur,
                  .size = node.size(),
                  .args = {of(node.arg(0)), given(a), given(b)},
                  .dimensions = {.transpose_left = scan->body().backward}});
    }
    return std::nullopt;
  }

  // The vector routines take `missing` for any other NaN, which matters only where it is tested.
  bool tests_missing(const Expr& node) {
    if (node->op == Op::select) return usage_.may_be_missing(node.arg(0));
    return (is_comparison(node->op) || is_logical(node->op)) && usage_.may_be_missing(node);
  }

  StepId mapped(const Expr& node) {
    if (tests_missing(node)) return plain(Code::function, node, arguments(node));
    if (const std::optional<StepId> fused = multiply_add(node)) return *fused;
    if (const std::optional<Code> code = code_of(node->op)) return elementwise(*code, arguments(node));
    const Expr& x = node.arg(0);
    switch (node->op) {
      case Op::logical_not: return elementwise(Code::equal, {of(x), zero()});
      case Op::inv_logit: return elementwise(Code::logistic, {of(x), decay(x)});
      case Op::softplus:
      case Op::logaddexp: {
        const auto [larger, gap] = soft_maximum(node);
        // Two equal infinities have a gap of NaN, which must add nothing.
        const StepId is_number = elementwise(Code::equal, {gap, gap});
        return elementwise(Code::times_or_zero_add, {is_number, elementwise(Code::log1p, {gap}), larger});
      }
      default: return plain(Code::function, node, arguments(node));
    }
  }

  std::optional<StepId> multiply_add(const Expr& node) {
    if (node->op != Op::add && node->op != Op::subtract) return std::nullopt;
    const bool adds = node->op == Op::add;
    for (const std::size_t k : {1, 0}) {
      const Expr& term = node.arg(k);
      if (term.size() != node.size() || (k == 0 && !adds)) continue;
      const auto fused = [&](Code code) {
        return elementwise(code, {of(term.arg(0)), of(term->args.back()), of(node.arg(1 - k))});
      };
      if (fuses(term, Op::multiply) || fuses(term, Op::square)) {
        return fused(adds ? Code::multiply_add : Code::multiply_subtract);
      }
      if (adds && fuses(term, Op::times_or_zero)) return fused(Code::times_or_zero_add);
    }
    return std::nullopt;
  }

  // One step serves x and -x, and both a - b and b - a.
  template <typename Argument>
  StepId shared_decay(Key key, Argument argument) {
    const auto [found, is_new] = decays_.try_emplace(key);
    if (is_new) found->second = elementwise(Code::decay, {argument()});
    return found->second;
  }

  StepId decay(const Expr& x) {
    if (x.is(Op::negate)) return decay(x.arg(0));
    return shared_decay(x.is(Op::subtract) ? x.arg(0).key() + x.arg(1).key() : x.key(), [&] { return of(x); });
  }

  // Softplus or logaddexp, as larger + log1p(decay).
  std::pair<StepId, StepId> soft_maximum(const Expr& node) {
    const Expr &a = node.arg(0), &b = node->args.back();
    if (node->op == Op::softplus) return {elementwise(Code::max, {of(a), zero()}), decay(a)};
    const auto difference = [&] { return elementwise(Code::subtract, {of(a), of(b)}); };
    return {elementwise(Code::max, {of(a), of(b)}), shared_decay(a.key() + b.key(), difference)};
  }

  StepId total(const Expr& x) {
    if (fuses(x, Op::log)) return add({Code::sum_log, 1, {of(x.arg(0))}});
    if (fuses(x, Op::softplus)) return add({Code::sum_softplus, 1, {of(x.arg(0)), decay(x.arg(0))}});
    if (fuses(x, Op::logaddexp)) {
      const auto [larger, gap] = soft_maximum(x);
      return elementwise(Code::add, {add({Code::sum, 1, {larger}}), add({Code::sum_log_decay, 1, {gap}})});
    }
    // Reading two arrays costs no more than reading their product, so it does not matter who else needs that.
    const bool is_product = x.is(Op::multiply) || x.is(Op::square) || x.is(Op::times_or_zero);
    if (is_product && usage_.is_flexible(x) && x.arg(0).size() == x->args.back().size()) {
      return add({x.is(Op::times_or_zero) ? Code::guarded_dot : Code::dot, 1, {of(x.arg(0)), of(x->args.back())}});
    }
    return add({Code::sum, 1, {of(x)}});
  }

  StepId gathered(const Expr& node) {
    if (node.arg(0).size() == 1) return add({Code::copy, node.size(), arguments(node)});
    if (!is_consecutive(*node->index)) return plain(Code::gather, node, arguments(node));
    return add({.code = Code::slice, .size = node.size(), .args = arguments(node), .offset = node->index->front()});
  }

  // The routine is quickest with many rows, and reads known numbers only on the left.
  StepId product(const Expr& node) {
    const Dimensions& d = node->dimensions;
    if (d.rows != 1) return plain(Code::matmul, node, {of(node.arg(0)), wide(node.arg(1))});
    const Dimensions turned{.rows = d.columns, .inner = d.inner, .columns = 1, .transpose_left = !d.transpose_right};
    return add({Code::matmul, node.size(), {of(node.arg(1)), wide(node.arg(0))}, node.get(), 0, turned});
  }

  // A piece is computed straight into its place, unless it has a place already.
  StepId concatenation(std::span<const Expr> pieces) {
    Step joined{Code::concat, 0};
    for (const Expr& piece : pieces) {
      if (piece.size() == 0) continue;
      const StepId id = of(piece);
      const bool movable = computes(steps_[id].code) || steps_[id].code == Code::concat;
      joined.args.push_back(movable && placed_.insert(id).second ? id : elementwise(Code::copy, {id}));
      joined.size += piece.size();
    }
    return add(std::move(joined));
  }

  Usage usage_;
  std::vector<StepId> step_of_;
  StepId zero_ = none;
  std::unordered_map<Key, StepId> decays_;
  std::unordered_map<Key, Expr> producers_;  // of by-products
  std::unordered_set<StepId> placed_;
  std::vector<Step> steps_;
};

}  // namespace

Steps lower(std::span<const Expr> inputs, std::span<const Expr> outputs) { return Lowering(inputs, outputs).result(); }

}  // namespace bmod::kernel
