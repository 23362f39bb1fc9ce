// Keeps fits, so that queries with nothing observed between them share one run.
#pragma once

#include <any>

#include "runtime/plan/fit.hpp"

namespace bmod {

class Planner {
 public:
  std::shared_ptr<const Fit> fit(const Part& part, const Settings& settings, std::size_t& gradient_count,
                                 bool only_reducing = false);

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

  std::vector<std::pair<Key, std::any>> recent_;  // the latest last
  std::unordered_map<Key, std::shared_ptr<const Fit>> sampled_;
};

// Of the settings that change a run.
Key key_of(const Settings& settings);

}  // namespace bmod
