#include "runtime/script/machine/ties.hpp"

#include "lang/graph/math.hpp"
#include "lang/graph/monotone.hpp"

namespace bmod {
namespace {

// Empty unless it holds numbers.
Expr numbers_in(const Value& value) {
  if (const Scalar* number = value.plain_number()) return number->value;
  const Array* array = value.boxed_array();
  return array && array->element != Element::text && array->data.size() > 0 ? array->data : Expr();
}

bool is_bare(const Expr& e) { return e.known() || (e->kind == Kind::gather ? e.arg(0) : e)->kind == Kind::unknown; }

// About how large the terms are that cancel where a sum is 0. It is one number.
Expr size_of_terms(const Expr& e) {
  if (e.known()) return 0.0;
  if (e.is(Op::add) || e.is(Op::subtract)) return reduce(Op::min, abs(e.arg(1)));
  if (e->kind != Kind::reduce || e->op != Op::add) return 0.0;
  const Range range = e.arg(0).range();
  const double size = std::min(-range.low, range.high);
  return size > 0 && size < infinity ? size : 0;
}

bool are_ordered_by_counts(std::span<const Expr> sides) {
  const bool have_one_size = sides[0].size() == sides[1].size() || sides[0].size() == 1 || sides[1].size() == 1;
  const Expr beneath = have_one_size ? compared_before_rounding(Op::less, sides[0], sides[1]) : Expr();
  return beneath && beneath.is(Op::less) && beneath.arg(0).range().whole && beneath.arg(1).range().whole;
}

bool may_round_off_a_tie(std::span<const Expr> sides, const Context& context) {
  if (sides[0].known() && sides[1].known())
    return context.calls.drawing != nullptr && !(sides[0].range().whole && sides[1].range().whole);
  if (std::ranges::all_of(sides, is_bare) || are_ordered_by_counts(sides)) return false;
  const Model& model = context.inference.model;
  const std::vector<std::size_t> unknowns = model.positions_in(sides);
  const auto has_ties = [&](std::size_t u) {
    const Dist& prior = model.unknowns()[u].prior;
    return !prior.has_density() || prior.support().is_discrete();
  };
  return !unknowns.empty() && std::ranges::all_of(unknowns, has_ties) &&
         !std::ranges::all_of(sides, [](const Expr& side) { return side.known() || shown_denominator(side) != 0; });
}

}  // namespace

std::optional<Value> compared_with_slack(Operator op, const Value& left, const Value& right, const Context& context) {
  using enum Operator;
  if (op <= logical_and || op >= member) return std::nullopt;
  const std::array sides{numbers_in(left), numbers_in(right)};
  if (!sides[0] || !sides[1] || !may_round_off_a_tie(sides, context)) return std::nullopt;
  // A known side moves, so that the other stays as the exact methods can read it.
  const bool moves_left = sides[0].known() && !sides[1].known();
  const auto moved = [&](double way) {
    Array side = (moves_left ? left : right).array("");
    const Expr size = side.data.is_all(0) && side.shape.empty() ? size_of_terms(sides[moves_left ? 1 : 0]) : side.data;
    side.data = side.data + (moves_left ? -way : way) * tie_slack(size);
    return Value(std::move(side));
  };
  const auto compared = [&](Operator how, double way) {
    return moves_left ? operate(how, moved(way), right) : operate(how, left, moved(way));
  };
  if (op == equal) return operate(logical_and, compared(less_equal, 1), compared(greater_equal, -1));
  if (op == not_equal) return operate(logical_or, compared(greater, 1), compared(less, -1));
  return compared(op, op == less_equal || op == greater ? 1 : -1);
}

}  // namespace bmod
