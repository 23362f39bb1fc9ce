// Answers as fragments of a page. Users' text in them stays text, and they hold no script and load nothing.
#pragma once

#include "runtime/render/solution.hpp"

namespace bmod {

// The value or the plot, its picture and diagnostics, and its worked solution: folded under it, or open for `explain`.
std::string answer_html(const Answer& answer);
std::vector<HtmlPiece> answer_pieces(const Answer& answer);  // the same, for a page that shows each derivation once

std::string fact_html(std::string_view name, std::string_view value);  // for a <dl>

// The CSS of the fragments. Its rules reach only into them, and their colours follow the page's text.
std::string_view answer_style();

}  // namespace bmod
