// The values that `predict` puts in place of the fitted ones, and the data that must follow them.
#pragma once

#include "runtime/script/predict/futures.hpp"
#include "runtime/script/predict/prediction.hpp"

namespace bmod {

struct Replacement {
  Place place;
  Value fitted, given;
};

Replacement replacement_of(const ir::Node& argument, const DataMention& target, Frame& frame);
// The observed data themselves, to go on with gaps.
Replacement longer_data(const DataMention& target);

// Gives each axis an identity of its own; the columns of a table share one.
Value with_identities(const Value& value);
Value without_identities(const Value& value);

// The fitted value as the survey sees it, with its rows made known to `rows`.
Value surveyed_replacement(const Replacement& replacement, Prediction& prediction);

// `surveyed` with its new sides. Single rows fill `rows_otherwise` rows, if no array says how many there are.
Value replaced(const Value& surveyed, const Replacement& replacement, const DataMention& target,
               std::size_t rows_otherwise, Prediction& prediction);

// The target's own data must have the new rows, since `len(y)` follows them.
Value following_data(const Value& surveyed, std::size_t rows_otherwise, Prediction& prediction);
// What those two give, with the fitted rows put before the new.
Value after_fitted_rows(const Value& replaced, const Rows& rows);

}  // namespace bmod
