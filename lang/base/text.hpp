// Arrays and the graph hold only numbers, so a text is held as its code: a whole number that stands for it alone.
#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "lang/base/key.hpp"

namespace bmod {

// By the dictionary of the current run. What is no code gives the empty text.
double code_of(std::string_view text);
const std::string& text_of(double code);

class Dictionary {
 public:
  // It knows the texts of `shared` too, which must gain none while this lives.
  explicit Dictionary(const Dictionary* shared = nullptr) : shared_(shared) {}

  Key add(std::string_view text);
  const std::string* find(Key code) const;

 private:
  const Dictionary* shared_;
  mutable std::mutex mutex_;
  std::unordered_map<Key, std::string> texts_;
};

}  // namespace bmod
