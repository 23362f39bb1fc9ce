#include "runtime/render/solution.hpp"

#include <algorithm>

#include "runtime/render/formula.hpp"
#include "runtime/render/markup.hpp"
#include "runtime/render/text_output.hpp"
#include "stdlib/notation.hpp"

namespace bmod {
namespace {

using NotationLines = std::vector<std::string_view>;
using CellRows = std::vector<std::vector<std::string>>;

struct SolutionPart {
  std::string_view title;  // the opening has none
  bool is_derivation = false;
  NotationLines lines;
};

struct ParsedSolution {
  std::vector<SolutionPart> parts{1};
  NotationLines footnotes;
};

NotationLines pieces_between(std::string_view text, char separator) {
  NotationLines pieces;
  for (std::size_t first = 0, end = 0; first <= text.size(); first = end + 1) {
    end = std::min(text.find(separator, first), text.size());
    pieces.push_back(text.substr(first, end - first));
  }
  return pieces;
}

bool take_mark(std::string_view& line, std::string_view mark) {
  const bool has_it = line.starts_with(mark);
  if (has_it) line.remove_prefix(mark.size());
  return has_it;
}

ParsedSolution parsed_solution(std::string_view working) {
  ParsedSolution solution;
  for (std::string_view line : pieces_between(working, '\n')) {
    if (const bool derives = take_mark(line, notation::derivation_mark);
        derives || take_mark(line, notation::title_mark)) {
      solution.parts.push_back({line, derives});
    } else if (take_mark(line, notation::footnote_mark)) {
      solution.footnotes.push_back(line);
    } else if (!line.empty()) {
      solution.parts.back().lines.push_back(line);
    }
  }
  return solution;
}

// Takes the table that the lines begin with, if they do.
CellRows take_table(std::span<const std::string_view>& lines, std::string (*set)(std::string_view)) {
  CellRows rows;
  for (; !lines.empty() && lines[0].starts_with(notation::cell_mark); lines = lines.subspan(1))
    std::ranges::transform(pieces_between(lines[0].substr(1), notation::cell_mark),
                           std::back_inserter(rows.emplace_back()), set);
  return rows;
}

std::string part_text(const SolutionPart& part) {
  std::string text = part.title.empty() ? "" : notation_text(part.title) + "\n";
  std::string indent = part.title.empty() ? "" : "  ";
  for (std::span<const std::string_view> lines = part.lines; !lines.empty();) {
    text += aligned(take_table(lines, notation_text), indent + "  ");
    if (lines.empty()) break;
    std::string_view line = lines[0];
    const bool is_heading = take_mark(line, notation::heading_mark);
    text += (is_heading ? "  " : indent) + notation_text(line) + "\n";
    if (is_heading) indent = "    ";
    lines = lines.subspan(1);
  }
  return text;
}

std::string part_html(const SolutionPart& part) {
  std::string html = part.title.empty() ? "" : fmt::format("<h4>{}</h4>\n", notation_html(part.title));
  for (std::span<const std::string_view> lines = part.lines; !lines.empty();) {
    html += table_html(take_table(lines, notation_html), true);
    if (lines.empty()) break;
    std::string_view line = lines[0];
    const std::string_view tag = take_mark(line, notation::heading_mark) ? "h5" : "p";
    html += fmt::format("<{0}>{1}</{0}>\n", tag, notation_html(line));
    lines = lines.subspan(1);
  }
  return html;
}

}  // namespace

std::string worked_solution(const Answer& answer) {
  if (answer.is_prose) return answer.value.string("an explanation");
  const ParsedSolution solution = parsed_solution(answer.working);
  std::string text;
  for (const SolutionPart& part : solution.parts) text += part_text(part);
  text += "Answer";
  const std::string shown = answer_text(answer, Terminal());
  for (const std::string_view line : pieces_between(std::string_view(shown).substr(0, shown.size() - 1), '\n'))
    text += fmt::format("\n  {}", line);
  for (const std::string_view line : solution.footnotes) text += "\n" + notation_text(line);
  return text;
}

std::vector<HtmlPiece> worked_solution_pieces(const Answer& answer, const std::string& answer_html) {
  const ParsedSolution solution = parsed_solution(answer.working);
  std::vector<HtmlPiece> pieces{{"<div class=\"solution\">\n"}};
  for (const SolutionPart& part : solution.parts)
    pieces.push_back({part_html(part), part.is_derivation ? notation_html(part.title) : ""});
  std::string end = answer_html.empty() ? "" : "<h4>Answer</h4>\n" + answer_html;
  for (const std::string_view line : solution.footnotes)
    end += fmt::format("<p class=\"aside\">{}</p>\n", notation_html(line));
  pieces.push_back({end + "</div>\n"});
  return pieces;
}

}  // namespace bmod
