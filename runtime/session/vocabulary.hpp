// The names that the language has, for help and completion.
#pragma once

#include "lang/values/value.hpp"

namespace bmod {

// A distribution, question or function. `page` is "distributions", "questions" or "functions".
struct Topic {
  std::string_view page, section, name, signature, help, formula, example;
};

std::vector<Topic> all_topics();
std::vector<std::string> topic_names();
std::vector<std::string> names_of_settings();

// What may follow a dot after this value.
std::vector<std::string> field_names_of(const Value& value);

}  // namespace bmod
