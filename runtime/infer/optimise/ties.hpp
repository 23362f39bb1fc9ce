// A maximum that is not unique may still give one value to what is asked: shares of weights that are known only up to
// a factor, or the density of a mixture whose labels can be swapped.
#pragma once

#include "runtime/infer/optimise/modes.hpp"

namespace bmod {

constexpr std::string_view tie_words = "the maximum is not unique";

inline bool is_tied(const Maximum& maximum) { return maximum.doubt && maximum.doubt->message.starts_with(tie_words); }

// Where climbs from scattered starts reach that height, with the part's unknowns as the nodes. There are no points if
// so few do that their agreement would show little, or if one goes higher.
Points tied_maxima(const Part& part, Maximise what, double height, const Settings& settings,
                   std::size_t& gradient_count);

}  // namespace bmod
