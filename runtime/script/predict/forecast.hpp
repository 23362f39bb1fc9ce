// `next` of a series, whose future depends on its past.
#pragma once

#include "runtime/script/predict/futures.hpp"

namespace bmod {

// Whether the data are `y[t]` in a loop over a..b, with b the last index of y.
bool can_run_on(const DataMention& data, Frame& frame);
// The loop runs on, and each draw is fed back as the next element of the series.
Array forecast(const DataMention& data, std::size_t count, Frame& frame);

// Whether it is one series of numbers from an HMM whose emissions do not change.
bool is_plain_chain(const Observation& observation);
Array forecast_chain(const DataMention& data, std::size_t count, Span span, Frame& frame);

// All of a future unknown but its node and its prior.
Unknown future_pattern(const DataMention& data, Shape shape, Span span);
// Of a series that has run on. An error if they have not all been drawn.
Array last_rows(const Array& series, std::size_t count, const DataMention& data);

}  // namespace bmod
