// Keeps fits, so that queries with nothing observed between them share one run.
#pragma once

#include <any>

#include "runtime/plan/fit.hpp"

namespace bmod {

class Planner {
 public:
  Planner(Depth depth, std::size_t& gradient_count) : depth(depth), gradient_count_(gradient_count) {}

  std::shared_ptr<const Fit> fit(const Part& part, const Settings& settings);
  // The fit by the method that the table names for an answer that this one cannot settle, or else the same fit.
  std::shared_ptr<const Fit> second_fit(const std::shared_ptr<const Fit>& first, const Settings& settings);

  const Depth depth;

  // Whatever else costs too much to find twice: joint draws, rules of quadrature, maxima. The key must cover all that
  // `make` depends on. Only the latest few are kept.
  template <typename T, typename Make>
  std::shared_ptr<T> remembered(Key key, Make make) {
    if (const std::any* found = recall(key)) return std::any_cast<std::shared_ptr<T>>(*found);
    auto made = std::make_shared<T>(make());
    remember(key, made);
    return made;
  }

  // While an `explain` runs, questions say here what they did.
  struct Account {
    std::vector<std::shared_ptr<const Fit>> fits;
    std::vector<std::string> remarks;
  };
  std::optional<Account> account;
  void remark(const std::string& text);

 private:
  const std::any* recall(Key key);
  void remember(Key key, std::any value);

  std::size_t& gradient_count_;
  std::vector<std::pair<Key, std::any>> recent_;  // the latest last
  std::unordered_map<Key, std::shared_ptr<const Fit>> sampled_;
};

// Of the settings that change a run.
Key key_of(const Settings& settings);

}  // namespace bmod
