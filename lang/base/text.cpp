#include "lang/base/text.hpp"

#include "lang/base/run.hpp"

namespace bmod {

// A code is a hash and not a serial number, so that a model's keys and seeds do not depend on what was read before it.
Key Dictionary::add(std::string_view text) {
  const std::lock_guard lock(mutex_);
  for (Key code = key_of(text) >> 12;; ++code) {
    const std::string* taken = shared_ != nullptr ? shared_->find(code) : nullptr;
    if ((taken != nullptr ? *taken : texts_.try_emplace(code, text).first->second) == text) return code;
  }
}

const std::string* Dictionary::find(Key code) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = texts_.find(code); found != texts_.end()) return &found->second;
  return shared_ != nullptr ? shared_->find(code) : nullptr;
}

double code_of(std::string_view text) { return static_cast<double>(Run::current().texts.add(text)); }

const std::string& text_of(double code) {
  static const std::string none;
  const std::string* text = code >= 0 && code < 0x1p53 ? Run::current().texts.find(static_cast<Key>(code)) : nullptr;
  return text != nullptr ? *text : none;
}

}  // namespace bmod
