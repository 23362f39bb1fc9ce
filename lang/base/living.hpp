// Immutable things that are costly to make, shared by key for as long as anything holds them.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "lang/base/key.hpp"

namespace bmod {

class Living {
 public:
  // Keys of different types must differ.
  template <typename Make, typename T = std::invoke_result_t<Make>>
  std::shared_ptr<const T> shared(Key key, Make make) {
    if (const auto found = find(key)) return std::static_pointer_cast<const T>(found);
    auto made = std::make_shared<const T>(make());
    add(key, made);
    return made;
  }

 private:
  std::shared_ptr<const void> find(Key key) {
    const std::lock_guard lock(mutex_);
    const auto found = things_.find(key);
    return found == things_.end() ? nullptr : found->second.lock();
  }

  void add(Key key, const std::shared_ptr<const void>& thing) {
    const std::lock_guard lock(mutex_);
    things_[key] = thing;
    if (things_.size() < next_sweep_) return;
    std::erase_if(things_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * things_.size() + 64;
  }

  std::mutex mutex_;
  std::unordered_map<Key, std::weak_ptr<const void>> things_;
  std::size_t next_sweep_ = 64;
};

}  // namespace bmod
