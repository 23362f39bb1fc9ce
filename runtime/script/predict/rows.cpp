#include "runtime/script/predict/rows.hpp"

#include <algorithm>
#include <utility>

namespace bmod {
namespace {

bool is_one_class(const Identity& a, const Identity& b) { return a && b && &a->whole_class() == &b->whole_class(); }

}  // namespace

Identity Rows::add_replaced(std::size_t fitted, std::optional<std::size_t> given) {
  return replaced_.emplace_back(Replaced{std::make_shared<AxisIdentity>(AxisIdentity{true}), fitted, given}).identity;
}

Identity Rows::identity_for(Key site) {
  Identity& identity = sites_[site];
  return identity ? identity : identity = std::make_shared<AxisIdentity>();
}

bool Rows::is_in(const std::vector<Identity>& all, const Identity& axis) {
  return std::ranges::any_of(all, [&](const Identity& member) { return is_one_class(member, axis); });
}

bool Rows::are(const Identity& axis) const { return is_surveying ? axis != nullptr : replaced_with(axis).has_value(); }

std::vector<Identity> Rows::among(std::vector<Identity> axes) const {
  std::erase_if(axes, [&](const Identity& axis) { return !are(axis); });
  return axes;
}

std::optional<Rows::Replaced> Rows::replaced_with(const Identity& axis) const {
  std::optional<Replaced> found;
  for (const Replaced& replaced : replaced_) {
    if (is_one_class(replaced.identity, axis) && !(found && found->given)) found = replaced;
  }
  return found;
}

void Rows::note_selection(const Identity& from, const Identity& selection) {
  if (is_surveying && from && selection) selections_.emplace(from, selection);
}

void Rows::note_feedback(const Identity& lost, const Identity& into) {
  if (is_surveying && into) feedback_.emplace(lost, into);
}

void Rows::note_observed(const Identity& axis) {
  if (is_surveying && axis && !is_in(observed_, axis)) observed_.push_back(axis);
}

// A selection, such as x[2..n] or x[i] in a loop over 1..n, is the rows if it is observed, or if a summary of the rows
// is fed into it. Otherwise it is a few values taken from them, as a spline's knots are.
void Rows::conclude() {
  // Arrays whose lengths change alike are columns of the same data.
  for (const Replaced& a : replaced_) {
    for (const Replaced& b : replaced_) {
      if (a.fitted == b.fitted && a.given == b.given && a.given != a.fitted) join(a.identity, b.identity);
    }
  }
  std::map<const AxisIdentity*, Identity> families;  // of classes that selections link
  const auto family_of = [&](const Identity& axis) {
    Identity& family = families[&axis->whole_class()];
    return family ? family : family = std::make_shared<AxisIdentity>();
  };
  for (const auto& [from, selection] : selections_) join(family_of(from), family_of(selection));
  for (const auto& [lost, into] : feedback_) {
    if (is_one_class(family_of(lost), family_of(into))) note_observed(into);
  }
  for (const Replaced& replaced : replaced_) {
    const auto is_related = [&](const Identity& axis) {
      return is_one_class(family_of(axis), family_of(replaced.identity));
    };
    if (std::ranges::any_of(observed_, is_related)) with_constants_.push_back(replaced.identity);
  }
  for (std::size_t before = SIZE_MAX; std::exchange(before, selections_.size()) != selections_.size();) {
    std::erase_if(selections_, [&](const auto& link) {
      return is_in(observed_, link.second) && (join(link.first, link.second), true);
    });
  }
  is_surveying = false;
}

}  // namespace bmod
