#include "lang/base/key.hpp"

#include <bit>

namespace bmod {

Key combine(Key a, Key b) {
  Key x = (std::rotl(a, 23) + 0x9E3779B97F4A7C15) * 0xD1342543DE82EF95 + b;
  x = (x ^ (x >> 32)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 29)) * 0x94D049BB133111EB;
  return x ^ (x >> 32);
}

Key key_of(std::string_view text) {
  Key key = text.size();
  for (const char c : text) key = (key ^ static_cast<unsigned char>(c)) * 0x100000001B3 + (key >> 40);
  return combine(key, text.size());
}

}  // namespace bmod
