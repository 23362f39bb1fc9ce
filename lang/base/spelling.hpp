// When two texts are the same to a reader. Bytes that are not UTF-8 are given back as they are.
#pragma once

#include <string>
#include <string_view>

namespace bmod {

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view bytes);

// In Unicode's composed form (NFC), so that an accent is stored one way only. Every text gets this where it enters.
std::string composed(std::string_view text);

std::string caseless(std::string_view text);

// "Cost (€)" and "cost" come to the same, and so do "CO₂" and "co2".
std::string letters_and_digits(std::string_view name);

}  // namespace bmod
