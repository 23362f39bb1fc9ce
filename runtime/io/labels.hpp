// The labels of a file's columns of texts.
#pragma once

#include "lang/values/value.hpp"

namespace bmod {

// `codes` may hold repeats and `missing`.
std::shared_ptr<const TextColumn> text_column(Diagnostic why_not_numbers, std::string place, std::vector<double> codes);

// Warns of each column that has two labels which differ only in case, in a stop at the end, or in spaces round them.
void check_spellings(const Value& data, std::vector<Diagnostic>& warnings);

}  // namespace bmod
