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

// One of the records that are near, if they were all made from the same argument.
template <typename Near>
const Replay::Fitted* agreed_record(std::span<const Replay::Fitted> records, Near is_near) {
  const Replay::Fitted* found = nullptr;
  for (const Replay::Fitted& record : records) {
    if (!is_near(record)) continue;
    if (found && found->argument_key != record.argument_key) return nullptr;
    found = &record;
  }
  return found;
}

// New rows bring indexes that were never fitted, so a wider match serves where it leaves no doubt.
const Replay::Fitted* nearest_record(std::span<const Replay::Fitted> records, Key place, Key all_places) {
  using Fitted = Replay::Fitted;
  if (const Fitted* same = agreed_record(records, [&](const Fitted& r) { return r.all_places == all_places; }))
    return same;
  if (const Fitted* alike = agreed_record(records, [&](const Fitted& r) { return r.place == place; })) return alike;
  return agreed_record(records, [](const Fitted& /*any*/) { return true; });
}

Error needs_conditioning(std::string_view name) {
  return Error("the new values of `{}` would have to be conditioned on the old, which `predict` does not do", name)
      .hint(
          "declare it at the old and the new points together, as in MvNormal(0, rbf_kernel(concat(x, x_new), a, l)), "
          "and observe the old part");
}

}  // namespace

Replay::Callers Replay::Callers::with(const Span& call, Scope& scope) const {
  const Key site = combine(std::bit_cast<std::uintptr_t>(call.source), combine(call.begin, call.end));
  return {combine(sites, site), combine(places, key_of_place(scope))};
}

Value Replay::call(const Builtin& builtin, const Arguments& arguments, Scope& scope) {
  const Bound bound = arguments.bind(builtin.signature);
  const bool lists_labels = builtin.name() == "levels";
  const bool picks_of_two =
      (builtin.name() == "min" || builtin.name() == "max") && arguments.list.size() > 1 && !bound.has("per");
  if (!(builtin.summarises_rows || lists_labels) || picks_of_two || keeps_first_axis(bound)) return builtin.call(bound);
  const Value& argument = bound["x"];
  const Shape shape = shape_of(argument);
  const Callers here = callers.with(arguments.span, scope);
  const Key place = key_of_place(scope);
  std::vector<Fitted>& records = fitted[combine(here.sites, key_of(builtin.name()))];
  if (is_recording) {
    records.push_back({place, here.places, key_of_value(argument), argument, builtin.call(bound), shape});
    return records.back().result;
  }

  const bool follows_rows = !shape.empty() && !records.empty() && !records[0].shape.empty() &&
                            fitted_rows != new_rows && shape[0].length() == new_rows &&
                            records[0].shape[0].length() == fitted_rows;
  if (shape.empty() || !(shape[0].is_replaced || follows_rows)) return builtin.call(bound);
  const Fitted* record = nearest_record(records, place, here.places);
  if (!record) throw Error("this `{}` over the rows has no fitted value to keep for the new data", builtin.name());
  if (builtin.name() == "standardize") return standardize_like(argument, record->argument);
  if (!lists_labels) return record->result;
  const Array old_labels = record->result.array("");
  const Expr all = concat({old_labels.data, argument.array("").data});
  return builtin.call(Arguments{Array{all, {Axis(all.size())}, old_labels.element}}.bind(builtin.signature));
}

Expr Replay::declare(Symbol name, const Shape& axes, std::size_t sets, std::span<const Dist> priors,
                     const Unknown& pattern, Key unknown_key, Context& context) const {
  Unknown future = pattern;
  future.role = Unknown::Role::future;
  const Key future_key = combine(unknown_key, key);
  const Binding* binding = original->find(name);  // a loop of no passes has declared nothing
  const Array old =
      binding ? binding->so_far().array(fmt::format("`{}`", name.text())) : Array{Expr(std::vector<double>())};
  if (!binding || (old.data.size() == 0 && size_of(pattern.shape) > 0))
    return add_unknowns(priors, future, future_key, context);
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
  return with_new_members(gather(old.data, std::move(kept)), priors, is_new, future, future_key, context);
}

void Replay::shape_draws(Array& data, const Distribution& distribution, const Passes& passes,
                         std::string_view name) const {
  if (is_recording || !passes.dimensions.empty()) return;
  const bool is_joint_over_rows = replaces_rows && distribution.members.empty() && distribution.event.size() == 1 &&
                                  data.shape.size() == 1 && data.shape[0].is_replaced &&
                                  distribution.dist.name().starts_with("Mv");
  if (is_joint_over_rows) throw needs_conditioning(name);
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
