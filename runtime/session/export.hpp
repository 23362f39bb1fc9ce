// Draws for other programs: arrays with the axes chain and draw in front of their own.
#pragma once

#include "lang/values/value.hpp"

namespace bmod {

struct Context;

struct ExportGroups {
  bool unknowns = false, definitions = false, statistics = false, log_likelihood = false, replicates = false,
       observed = false;
};

// Of an array, a distribution, or a record of arrays. With a count they are so many, as one chain.
Value draws_by_chain(const Value& value, std::optional<std::size_t> count, Context& context);

// A record with a record of arrays for each group, under ArviZ's names. Without a model it is of the script.
Value exported_draws(const std::optional<Value>& model, ExportGroups groups, Context& context);

}  // namespace bmod
