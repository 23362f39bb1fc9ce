// `next` of a series, whose future depends on its past.
#pragma once

#include "runtime/script/futures.hpp"

namespace bmod {

// Whether the statement is `observe y[t in a..b] ~ ...`, with b the last index of y.
bool can_run_on(const Observation& observation);
// The index runs on, and each draw is fed back as the next element of the series.
Array forecast(const DataMention& data, std::size_t count, Span span, Context& context);

// Whether it is one series of numbers from an HMM whose emissions do not change.
bool is_plain_chain(const Observation& observation);
Array forecast_chain(const DataMention& data, std::size_t count, Span span, Context& context);

// All of a future unknown but its node and its prior.
Unknown future_pattern(const DataMention& data, Shape shape, Span span);
Array first_rows(const std::vector<Array>& blocks, std::size_t count);

}  // namespace bmod
