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

bool Prediction::ties_new_rows(const Dist& dist, const Shape& shape) const {
  return !rows.is_surveying && rows_added == 0 && dist.traits().is_joint && rows.are(shape.back().identity);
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
  const Key anew = combine(combine(place, key), key_of_element(shape, 0));
  if (ties_new_rows(priors[0], shape)) {
    const Model& model = context_.inference.model;
    const auto position = fitted && priors.size() == 1 ? model.position_of(fitted->data) : std::nullopt;
    const Dist* before = position ? &model.unknowns()[*position].prior : nullptr;
    const bool has_moved = before && before->args.back().value.key() != priors[0].args.back().value.key();
    if (follows(shape.back()) || has_moved || conditioning.has_tied_distribution ||
        (!before && priors[0].is(FamilyId::mv_normal))) {
      if (!before) throw cannot_condition(pattern.name);
      const Dist given_fit = conditioning.distribution(priors[0], *before, fitted->data, pattern.name);
      return add_unknowns({&given_fit, 1}, pattern, anew, context_);
    }
  }
  if (goes_with_rows) {
    Expr values = add_unknowns(priors, pattern, anew, context_);
    if (!conditioning.is_joint_run || !fitted || fitted->shape.size() != shape.size()) return values;
    Index order = matching_positions(fitted->shape, shape);
    for (std::uint32_t i = 0; i < order.size(); ++i) order[i] = order[i] == unmatched ? i : order.size() + order[i];
    return gather(concat({values, fitted->data}), std::move(order));
  }
  if (fitted && fitted->data.size() > 0 && shape.size() != fitted->shape.size())
    throw Error("`{}` would have other axes with the new values", pattern.name);
  Index order =
      fitted && fitted->data.size() > 0 ? matching_positions(fitted->shape, shape) : Index(size_of(shape), unmatched);
  if (is_joint && fitted && fitted->data.size() > 0 && fitted->shape.back().length() != shape.back().length())
    throw cannot_condition(pattern.name);

  // One new label is one new unknown, in every call.
  std::vector<Expr> pieces{fitted ? fitted->data : Expr(std::vector<double>())};
  std::size_t first = 0, size = pieces[0].size();
  for (const Dist& prior : priors) {
    std::vector<Key> keys;
    Index strangers;
    for (std::uint32_t member = 0; member < prior.count; ++member, first += prior.width) {
      const auto elements = std::span(order).subspan(first, prior.width);
      if (std::ranges::count(elements, unmatched) == 0) continue;
      if (std::ranges::count(elements, unmatched) < std::ssize(elements)) throw cannot_condition(pattern.name);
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
  if (ties_new_rows(priors[0], pattern.shape)) throw cannot_condition(pattern.name);
  const bool goes_with_rows =
      !rows.is_surveying && rows_added == 0 && std::ranges::any_of(enclosing_, &AxisIdentity::is_replaced);
  return add_unknowns(priors, pattern, goes_with_rows ? combine(place, key) : place, context_);
}

}  // namespace bmod
