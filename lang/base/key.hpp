// Hashes that stand for identities. They are the same on every machine, since seeds are made from them.
#pragma once

#include <cstdint>
#include <string_view>

namespace bmod {

using Key = std::uint64_t;

Key combine(Key a, Key b);
Key key_of(std::string_view text);

}  // namespace bmod
