#include "lang/base/text.hpp"

#include <mutex>
#include <unordered_map>

#include "lang/graph/expr.hpp"

namespace bmod {
namespace {

struct Dictionary {
  std::mutex mutex;
  std::unordered_map<Key, std::string> texts;
};

Dictionary& dictionary() {
  static Dictionary shared;
  return shared;
}

}  // namespace

// A code is a hash and not a serial number, so that a model's keys and seeds do not depend on what was read before it.
double code_of(std::string_view text) {
  Dictionary& known = dictionary();
  const std::lock_guard lock(known.mutex);
  for (Key code = key_of(text) >> 12;; ++code) {
    if (known.texts.try_emplace(code, text).first->second == text) return static_cast<double>(code);
  }
}

const std::string& text_of(double code) {
  static const std::string none;
  Dictionary& known = dictionary();
  const std::lock_guard lock(known.mutex);
  const auto found = code >= 0 && code < 0x1p53 ? known.texts.find(static_cast<Key>(code)) : known.texts.end();
  return found == known.texts.end() ? none : found->second;
}

}  // namespace bmod
