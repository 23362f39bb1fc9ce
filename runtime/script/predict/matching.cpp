// Unknowns within `predict`: each is matched with the fitted one by its declaration and its labels.
#include <algorithm>

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/predict/prediction.hpp"

namespace bmod {
namespace {

Key key_of_element(const Shape& shape, std::size_t position) {
  Key key = 0;
  for (auto axis = shape.rbegin(); axis != shape.rend(); position /= (axis++)->length())
    key = combine(key, std::bit_cast<Key>(axis->label(position % axis->length())));
  return key;
}

// Alike in two calls only if its parameters are.
Key key_of_member(const Dist& prior, std::uint32_t member) {
  return prior.take({member}).rewritten([](const Expr& e) { return narrow(e, consecutive(e.size())); }).key();
}

}  // namespace

void Prediction::identify(Place array, Shape& axes) {
  for (std::size_t k = 0; k < axes.size(); ++k) {
    const Identity own = rows.identity_for(combine(combine(array.home->key, array.name), k));
    if (axes[k].identity && axes[k].identity->is_replaced) own->is_replaced = true;
    join(own, std::exchange(axes[k].identity, own));
  }
}

void Prediction::refuse_conditioning(std::string_view name, const Shape& event) const {
  if (!rows.is_surveying && rows_added == 0 && !rows.among(identities_of(event)).empty())
    throw needs_conditioning(name);
}

Expr Prediction::declare(Place array, const Shape& shape, std::span<const Dist> priors, const Unknown& pattern) {
  const Binding* binding = bindings.before(array);  // a loop of no passes has declared nothing
  const std::optional<Array> fitted =
      binding && !binding->value.record() ? std::optional(binding->so_far().array("")) : std::nullopt;
  const Key place = combine(array.home->key, key_of(context_.names.text(array.name)));
  if (binding && binding->value.record()) throw Error("`predict` cannot draw the record `{}` again", pattern.name);
  return declare(fitted ? &*fitted : nullptr, shape, priors, pattern, place);
}

Expr Prediction::declare(const Array* fitted, const Shape& shape, std::span<const Dist> priors, Unknown pattern,
                         Key place) {
  pattern.role = Unknown::Role::future;
  const auto follows = [&](const Axis& axis) {
    return !axis.is_text() && axis.identity && axis.identity->is_replaced && rows.are(axis.identity);
  };
  const bool goes_with_rows = !rows.is_surveying && rows_added == 0 && std::ranges::any_of(shape, follows);
  const bool is_joint = priors[0].width > 1 && !shape.empty();
  if (goes_with_rows && is_joint && follows(shape.back()) && priors[0].traits().is_joint)
    throw needs_conditioning(pattern.name);
  if (goes_with_rows)
    return add_unknowns(priors, pattern, combine(combine(place, key), key_of_element(shape, 0)), context_);
  if (fitted && fitted->data.size() > 0 && shape.size() != fitted->shape.size())
    throw Error("`{}` would have other axes with the new values", pattern.name);
  Index order =
      fitted && fitted->data.size() > 0 ? matching_positions(fitted->shape, shape) : Index(size_of(shape), unmatched);
  if (is_joint && fitted && fitted->data.size() > 0 && fitted->shape.back().length() != shape.back().length())
    throw needs_conditioning(pattern.name);

  // One new label is one new unknown, in every call.
  std::vector<Expr> pieces{fitted ? fitted->data : Expr(std::vector<double>())};
  std::size_t first = 0, size = pieces[0].size();
  for (const Dist& prior : priors) {
    std::vector<Key> keys;
    Index strangers;
    for (std::uint32_t member = 0; member < prior.count; ++member, first += prior.width) {
      const auto elements = std::span(order).subspan(first, prior.width);
      if (std::ranges::count(elements, unmatched) == 0) continue;
      if (std::ranges::count(elements, unmatched) < std::ssize(elements)) throw needs_conditioning(pattern.name);
      keys.push_back(combine(combine(place, key_of_element(shape, first)), key_of_member(prior, member)));
      if (!context_.new_members.contains(keys.back())) strangers.push_back(member);
      for (std::uint32_t& position : elements) position = size++;
    }
    if (!strangers.empty()) {
      const Dist own = prior.take(strangers);
      const auto is_stranger = [&](Key member) { return !context_.new_members.contains(member); };
      const Expr values = add_unknowns({&own, 1}, pattern, *std::ranges::find_if(keys, is_stranger), context_);
      std::size_t taken = 0;
      for (const Key member : keys) {
        if (is_stranger(member)) context_.new_members[member] = slice(values, taken++ * prior.width, prior.width);
      }
    }
    for (const Key member : keys) pieces.push_back(context_.new_members.at(member));
  }
  return gather(concat(std::move(pieces)), std::move(order));
}

Expr Prediction::declare_in_pass(std::span<const Dist> priors, const Unknown& pattern, Key place) {
  const bool goes_with_rows =
      !rows.is_surveying && rows_added == 0 && std::ranges::any_of(enclosing_, &AxisIdentity::is_replaced);
  return add_unknowns(priors, pattern, goes_with_rows ? combine(place, key) : place, context_);
}

}  // namespace bmod
