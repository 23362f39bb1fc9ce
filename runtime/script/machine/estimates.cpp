#include "runtime/script/machine/estimates.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"

namespace bmod {
namespace {

const Array* estimate_in(const Value& value) {
  const Array* array = value.boxed_array();
  return array && !array->data->errors.empty() ? array : nullptr;
}

void doubt(std::string_view what, Span span, Context& context) {
  cast_doubt(context.inference,
             {fmt::format("this {} rests on an earlier answer, and could go either way within its error", what),
              "ask for that answer more exactly, with `set tolerance`", span});
}

// All up and all down; and the greatest or the least towards the others, which may change their order.
std::vector<Expr> moves_of(const Array& estimate) {
  const Expr values(estimate.data->values), errors(estimate.data->errors);
  if (estimate.element == Element::text) return {};
  if (estimate.element == Element::boolean) return {not_equal(values, less(0, errors))};
  std::vector<Expr> moves{values - errors, values + errors};
  if (values.size() == 1) return moves;
  moves.push_back(values + select(equal(values, reduce(Op::max, values)), -errors, errors));
  moves.push_back(values + select(equal(values, reduce(Op::min, values)), errors, -errors));
  return moves;
}

}  // namespace

void check_settled(const Value& value, std::string_view what, Span span, Context& context) {
  const Array* estimate = estimate_in(value);
  if (estimate && std::ranges::max(estimate->data->errors) > 0.1) doubt(what, span, context);
}

Value with_errors_kept(Value result, const Arguments& arguments, const std::function<Value(const Arguments&)>& call,
                       Context& context) {
  if (std::ranges::none_of(arguments.list, estimate_in, &Argument::value) || estimate_in(result) ||
      (!result.scalar() && !result.boxed_array()) || !result.known())
    return result;
  Array found = result.array("");
  if (found.element == Element::text || found.data.size() == 0) return result;
  Expr errors = 0.0;
  for (std::size_t k = 0; k < arguments.list.size(); ++k) {
    const Array* estimate = estimate_in(arguments.list[k].value);
    for (const Expr& moved : estimate ? moves_of(*estimate) : std::vector<Expr>()) {
      Arguments changed = arguments;
      changed.list[k].value = Array{moved, estimate->shape, estimate->element};
      try {
        const Expr other = call(changed).array("").data;
        if (other.size() != found.data.size()) return doubt("length", arguments.span, context), result;
        const Expr gap = abs(other - found.data);
        errors = select(less(errors, gap), gap, errors);
      } catch (const Error&) {
        // That side is out of range.
      }
    }
  }
  if (errors.is_all(0)) return result;
  found.data = Expr(found.data->values, broadcast(errors, found.data.size())->values);
  return found;
}

}  // namespace bmod
