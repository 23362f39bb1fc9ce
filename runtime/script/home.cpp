#include "runtime/script/home.hpp"

namespace bmod {

Value whole_of(const Value& value) {
  const auto* cells = value.object<Cells>();
  return cells ? cells->whole() : value;
}

Home* Home::owner(ir::Name name) {
  Home* home = this;
  while (home && !home->find_here(name)) home = home->parent;
  return home;
}

std::shared_ptr<Binding>& Home::slot(ir::Name name) {
  if (name >= slots_.size()) {
    slots_.resize(name + 1);
    is_listed_.resize(name + 1);
  }
  return slots_[name];
}

Binding& Home::bind(Binding binding) {
  const ir::Name name = binding.name;
  slot(name) = std::make_shared<Binding>(std::move(binding));
  if (!is_listed_[name]) order_.push_back(name);
  is_listed_[name] = true;
  return *slots_[name];
}

std::vector<const Binding*> Home::bindings() const {
  std::vector<const Binding*> all;
  for (const ir::Name name : order_) {
    if (slots_[name]) all.push_back(slots_[name].get());
  }
  return all;
}

void Rebinding::set(Place place, std::optional<Binding> binding) {
  std::shared_ptr<Binding>& slot = place.home->slot(place.name);
  others_.emplace(place, slot);
  slot = binding ? std::make_shared<Binding>(std::move(*binding)) : nullptr;
}

void Rebinding::keep(Place place) { set(place, place.binding() ? std::optional(*place.binding()) : std::nullopt); }

const Binding* Rebinding::before(Place place) const {
  const auto found = others_.find(place);
  return found == others_.end() ? place.binding() : found->second.get();
}

void Rebinding::exchange() {
  for (auto& [place, other] : others_) std::swap(place.home->slot(place.name), other);
}

}  // namespace bmod
