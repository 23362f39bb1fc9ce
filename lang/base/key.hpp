// Hashes that stand for identities. They are the same on every machine, since seeds are made from them.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace bmod {

using Key = std::uint64_t;

constexpr Key combine(Key a, Key b) {
  Key x = (std::rotl(a, 23) + 0x9E3779B97F4A7C15) * 0xD1342543DE82EF95 + b;
  x = (x ^ (x >> 32)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 29)) * 0x94D049BB133111EB;
  return x ^ (x >> 32);
}

Key key_of(std::string_view text);

}  // namespace bmod
