#include "runtime/script/replay.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/script/contents.hpp"
#include "runtime/script/context.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/gaps.hpp"

namespace bmod {
namespace {

Key key_of_place(Scope& scope) {
  Key key = 0;
  for (Scope* outer = &scope; !outer->is_lasting(); outer = outer->parent) {
    for (const Binding& binding : outer->bindings()) {
      if (binding.value.scalar() && !binding.cells)
        key = combine(key, std::bit_cast<Key>(binding.value.scalar()->value));
    }
  }
  return key;
}

Shape shape_of(const Value& value) { return value.is_array_like() ? value.array("").shape : Shape(); }

bool keeps_first_axis(const Bound& bound) {
  const Scalar* per = bound.has("per") ? bound["per"].scalar() : nullptr;
  return per && (per->element == Element::text ? bound.string("per") == "row" : per->value == 1);
}

Error needs_conditioning(std::string_view name) {
  return Error("the new values of `{}` would have to be conditioned on the old, which `predict` does not do", name)
      .hint(
          "declare it at the old and the new points together, as in MvNormal(0, rbf_kernel(concat(x, x_new), a, l)), "
          "and observe the old part");
}

}  // namespace

Value Replay::call(const Builtin& builtin, const Arguments& arguments, Scope& scope) {
  const Bound bound = arguments.bind(builtin.signature);
  const bool lists_labels = builtin.name() == "levels";
  const bool picks_of_two =
      (builtin.name() == "min" || builtin.name() == "max") && arguments.list.size() > 1 && !bound.has("per");
  if (!(builtin.summarises_rows || lists_labels) || picks_of_two || keeps_first_axis(bound)) return builtin.call(bound);
  const Value& argument = arguments.list[0].value;
  const Shape shape = shape_of(argument);
  std::vector<Fitted>& records = fitted[{arguments.span.source, arguments.span.begin}];
  if (is_recording)
    return records.emplace_back(Fitted{key_of_place(scope), argument, builtin.call(bound), shape}).result;

  const bool follows_rows = !shape.empty() && !records.empty() && !records[0].shape.empty() &&
                            fitted_rows != new_rows && shape[0].length() == new_rows &&
                            records[0].shape[0].length() == fitted_rows;
  if (shape.empty() || !(shape[0].is_replaced || follows_rows)) return builtin.call(bound);
  auto record = std::ranges::find(records, key_of_place(scope), &Fitted::place);
  const auto is_like_first = [&](const Fitted& other) {
    return key_of_value(other.argument) == key_of_value(records[0].argument);
  };
  if (record == records.end() && std::ranges::all_of(records, is_like_first)) record = records.begin();
  if (record == records.end())
    throw Error("this `{}` over the rows has no fitted value to keep for the new data", builtin.name());
  if (builtin.name() == "standardize") return standardize_like(argument, record->argument);
  if (!lists_labels) return record->result;
  const Array old_labels = record->result.array("");
  const Expr all = concat({old_labels.data, argument.array("").data});
  return builtin.call(Arguments{Array{all, {Axis(all.size())}, old_labels.element}}.bind(builtin.signature));
}

Expr Replay::declare(Symbol name, const Shape& axes, std::size_t sets, std::span<const Dist> priors,
                     const Unknown& pattern, Key unknown_key, Context& context) const {
  const Binding& binding = *original->find(name);
  const Array old = binding.so_far().array(fmt::format("`{}`", name.text()));
  Shape shape = axes;
  shape.insert(shape.end(), pattern.shape.begin() + static_cast<std::ptrdiff_t>(sets), pattern.shape.end());
  if (shape.size() != old.shape.size()) throw Error("`{}` would have other axes with the new values", name.text());

  constexpr std::uint32_t none = UINT32_MAX;
  Index positions{0};
  for (std::size_t k = 0; k < shape.size(); ++k) {
    const bool is_single = k < axes.size() && sets == 0;
    const bool goes_with_rows = !is_recording && replaces_rows && !is_single && !shape[k].is_text() &&
                                shape[k].length() == new_rows && old.shape[k].length() == fitted_rows;
    Index longer;
    for (const std::uint32_t outer : positions) {
      for (const double label : shape[k].labels()) {
        const auto along = outer == none || goes_with_rows ? std::nullopt : old.shape[k].position(label);
        longer.push_back(along ? outer * old.shape[k].length() + *along : none);
      }
    }
    positions = std::move(longer);
  }
  const auto is_new = [&](std::size_t first, std::size_t width) {
    const bool any_new = std::ranges::count(std::span(positions).subspan(first, width), none) > 0;
    if (width > 1 && (old.shape.back().length() != shape.back().length() || (any_new && size_of(shape) == width)))
      throw needs_conditioning(name.text());
    return any_new;
  };
  Index kept = positions;
  std::ranges::replace(kept, none, 0U);
  Unknown future = pattern;
  future.role = Unknown::Role::future;
  return with_new_members(gather(old.data, std::move(kept)), priors, is_new, future, combine(unknown_key, key),
                          context);
}

void Replay::shape_draws(Array& data, const Distribution& distribution, const Passes& passes) const {
  if (is_recording || !passes.dimensions.empty()) return;
  const bool is_joint_over_rows = replaces_rows && distribution.members.empty() && distribution.event.size() == 1 &&
                                  data.shape.size() == 1 && data.shape[0].is_replaced &&
                                  distribution.dist.name().starts_with("Mv");
  if (is_joint_over_rows) throw needs_conditioning("y");
  if (distribution.members.empty() || distribution.shape().size() < data.shape.size()) return;
  data.shape = distribution.shape();
  data.data = broadcast(missing, size_of(data.shape));
}

void Replay::keep_draws(Array draws, const Expression& data, const Passes& passes, Scope& scope) {
  if (&without_subscripts(data) == &data) {
    drawn = std::move(draws);
  } else {
    fill_in(data, passes, draws.data, scope);
  }
}

}  // namespace bmod
