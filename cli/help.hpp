// Help and the reference pages, all from the tables of distributions, questions and functions.
#pragma once

#include <string>
#include <string_view>

namespace bmod::cli {

// For a name, or for "distributions", "questions" or "functions". An error if there is no such topic.
std::string help_text(std::string_view topic);

// The Markdown page of one of those three.
std::string reference_page(std::string_view topic);

}  // namespace bmod::cli
