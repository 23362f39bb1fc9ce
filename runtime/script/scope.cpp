#include "runtime/script/scope.hpp"

namespace bmod {

Binding* Scope::find_indexed(Symbol name) {
  const auto found = positions_->find(name.id());
  return found == positions_->end() ? nullptr : &bindings_[found->second];
}

Binding* Scope::find(Symbol name) {
  for (Scope* scope = this; scope != nullptr; scope = scope->parent) {
    if (Binding* binding = scope->find_here(name)) return binding;
  }
  return nullptr;
}

Binding& Scope::bind(Binding binding) {
  constexpr std::size_t most_searched = 16;
  bindings_.push_back(std::move(binding));
  if (is_lasting() && bindings_.size() > most_searched) {
    if (!positions_) positions_ = std::make_unique<std::unordered_map<std::uint32_t, std::size_t>>();
    for (std::size_t k = positions_->size(); k < bindings_.size(); ++k) (*positions_)[bindings_[k].name.id()] = k;
  }
  return bindings_.back();
}

void Scope::keep_first(std::size_t count) {
  while (bindings_.size() > count) bindings_.pop_back();
}

Scope& Scope::home() { return is_lasting() ? *this : parent->home(); }

}  // namespace bmod
