#include "runtime/render/answer_html.hpp"

#include "runtime/render/answer_layout.hpp"
#include "runtime/render/markup.hpp"
#include "runtime/render/plot/draw.hpp"

namespace bmod {
namespace {

constexpr std::size_t columns_of_page = 90;

std::string diagnostics_html(const Provenance& provenance) {
  const std::optional<Diagnostics>& found = provenance.diagnostics;
  if (!found) return "";
  std::string facts =
      fact_html("Method", name_of(provenance.method)) + fact_html("Draws", std::to_string(found->draws));
  facts += fact_html("Effective sample", fmt::format("{:.0f}", found->ess));
  if (found->r_hat) facts += fact_html("R-hat", fmt::format("{:.3f}", *found->r_hat));
  if (found->divergences) facts += fact_html("Divergences", std::to_string(*found->divergences));
  if (found->pareto_k) facts += fact_html("Pareto k", fmt::format("{:.2f}", *found->pareto_k));
  return fmt::format("<dl>{}</dl>\n", facts);
}

std::string value_html(const Answer& answer) {
  AnswerLayout layout = layout_of(answer, columns_of_page);
  std::string html = fmt::format(
      "<p><b>{}</b>{}{}</p>\n", escaped(layout.name), escaped(layout.headline),
      layout.method.empty() ? "" : fmt::format(" <span class=\"aside\">({})</span>", escaped(layout.method)));
  for (AnswerLayout::Block& block : layout.blocks) {
    for (auto& row : block.rows) {
      for (std::string& cell : row) cell = escaped(cell);
    }
    html += block.rows.empty()
                ? fmt::format("<p style=\"margin-left: {}em\">{}</p>\n", block.depth - 1, escaped(block.line))
                : table_html(block.rows, block.has_heading);
  }
  return fmt::format("<div class=\"value\">\n{}</div>\n", html);
}

}  // namespace

std::string fact_html(std::string_view name, std::string_view value) {
  return fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", escaped(name), escaped(value));
}

std::vector<HtmlPiece> answer_pieces(const Answer& answer) {
  std::vector<HtmlPiece> pieces{{"<div class=\"answer\">\n"}};
  const auto add = [&](std::string html) { pieces.push_back({std::move(html)}); };
  const auto add_solution = [&](const Answer& solved, const std::string& value) {
    std::ranges::move(worked_solution_pieces(solved, value), std::back_inserter(pieces));
  };
  if (!answer.provenance.reliable)
    add("<p class=\"warning\">This result failed its diagnostics, and should not be relied on.</p>\n");
  if (const auto* plot = answer.value.object<Figure>()) {
    add(figure_svg(*plot) + diagnostics_html(answer.provenance));
  } else if (answer.explained) {
    add_solution(*answer.explained, value_html(*answer.explained));
  } else if (answer.is_prose) {
    add(fmt::format("<pre>{}</pre>\n", escaped(worked_solution(answer))));
  } else {
    add(value_html(answer) + (answer.picture ? figure_svg(*answer.picture) : ""));
    if (!answer.working.empty()) {
      add("<details><summary>How it was found</summary>\n" + diagnostics_html(answer.provenance));
      add_solution(answer, "");
      add("</details>\n");
    }
  }
  add("</div>\n");
  return pieces;
}

std::string answer_html(const Answer& answer) {
  std::string html;
  for (const HtmlPiece& piece : answer_pieces(answer)) html += piece.html;
  return html;
}

std::string_view answer_style() {
  return R"(
.answer { margin: .6rem 0 1rem; }
.answer :is(code, pre, .value) { font-family: ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace; font-size: .85em; }
.answer :is(pre, .value p) { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
.answer code { overflow-wrap: anywhere; }
.answer .value { background: #0072b214; padding: .6rem .8rem; }
.answer .aside { opacity: .75; }
.answer .warning { border-left: 4px solid #e69f00; background: #e69f001a; padding: .6rem .8rem; }
.answer svg { display: block; max-width: 100%; height: auto; break-inside: avoid; }
.answer .table { overflow-x: auto; margin: .4rem 0; }
.answer table { border-collapse: collapse; font-size: inherit; font-variant-numeric: tabular-nums; }
.answer :is(th, td) { padding: .1em .45em; text-align: right; white-space: nowrap; }
.answer :is(th, td):first-child { text-align: left; padding-left: 0; }
.answer th { border-bottom: 1px solid; font-weight: 600; }
.answer summary { cursor: pointer; font-size: .85em; opacity: .75; margin-top: .2rem; }
.answer dl { display: flex; flex-wrap: wrap; gap: .2rem 1.5rem; margin: .5rem 0; font-size: .85em; }
.answer dl div { display: flex; gap: .4rem; }
.answer dd { margin: 0; }
.answer .solution { border-left: 2px solid #8886; padding-left: .8rem; font-size: .95em; }
.answer .solution > p, .answer .derivation > p { margin: 0; padding: .2em 0; overflow: auto hidden; }
.answer h4 { margin: .9em 0 .2em; font-size: 1em; }
.answer h5 { margin: .5em 0 0; font-size: 1em; font-weight: normal; font-style: italic; }
.answer math { font-size: 1.08em; margin: .15em 0; }
@media print {
  .answer :is(h4, h5, summary) { break-after: avoid; }
  .answer :is(tr, p) { break-inside: avoid; }
  .answer .value { border: 1px solid #bbb; }
  .answer :is(th, td) { white-space: normal; }
  .answer .table { overflow: visible; }
  .answer details::details-content { content-visibility: visible; }
}
)";
}

}  // namespace bmod
