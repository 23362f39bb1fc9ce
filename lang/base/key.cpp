#include "lang/base/key.hpp"

namespace bmod {

Key key_of(std::string_view text) {
  Key key = text.size();
  for (const char c : text) key = (key ^ static_cast<unsigned char>(c)) * 0x100000001B3 + (key >> 40);
  return combine(key, text.size());
}

}  // namespace bmod
