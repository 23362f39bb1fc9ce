#include "runtime/infer/owners.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"

namespace bmod {
namespace {

class OwnerSearch {
 public:
  explicit OwnerSearch(const Expr& unknown) : none_(unknown.size()), many_(none_ + 1) {
    found_[unknown.key()] = consecutive(unknown.size());
  }

  std::optional<Index> search(const Expr& root, const UnknownSet& unknown) {
    const auto is_found = [&](const Expr& arg) { return found_.contains(arg.key()); };
    for (const Expr& e : topological({&root, 1}, [&](const Expr& node) { return unknown.may_be_in(node); })) {
      if (std::ranges::any_of(e->args, is_found)) found_[e.key()] = owners_of(e);
    }
    Index owners = is_found(root) ? found_[root.key()] : Index(root.size(), none_);
    if (std::ranges::count(owners, many_) > 0) return std::nullopt;
    return owners;
  }

 private:
  void merge(std::uint32_t& owner, std::uint32_t other) const {
    if (other != none_ && other != owner) owner = owner == none_ ? other : many_;
  }

  Index owners_of(const Expr& e) const {
    Index owners(e.size(), none_);
    for (std::size_t k = 0; k < e->args.size(); ++k) {
      if (const auto arg = found_.find(e.arg(k).key()); arg != found_.end()) pass_on(e, k, arg->second, owners);
    }
    return owners;
  }

  void pass_on(const Expr& e, std::size_t k, const Index& from, Index& to) const {
    const Kind kind = e->kind;
    if (kind == Kind::map || kind == Kind::special || (kind == Kind::pick && k == 1)) {
      for (std::size_t i = 0; i < to.size(); ++i) merge(to[i], from[from.size() == 1 ? 0 : i]);
    } else if (kind == Kind::gather) {
      for (std::size_t i = 0; i < to.size(); ++i) to[i] = from[(*e->index)[i]];
    } else if (kind == Kind::scatter_add) {
      for (std::size_t i = 0; i < from.size(); ++i) merge(to[(*e->index)[i]], from[i]);
    } else if (kind == Kind::reduce) {
      for (std::size_t i = 0; i < from.size(); ++i) merge(to[i / (from.size() / to.size())], from[i]);
    } else if (kind == Kind::concat) {
      std::ranges::copy(from, to.begin() + (*e->index)[k]);
    } else {
      std::uint32_t all = none_;
      for (const std::uint32_t owner : from) merge(all, owner);
      for (std::uint32_t& owner : to) merge(owner, all);
    }
  }

  std::uint32_t none_, many_;
  std::unordered_map<Key, Index> found_;  // for the nodes that depend on the unknown
};

}  // namespace

std::optional<Index> owners(const Expr& e, const Expr& unknown) {
  return OwnerSearch(unknown).search(e, UnknownSet(unknown));
}

}  // namespace bmod
