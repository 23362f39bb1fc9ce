#include "runtime/render/report.hpp"

#include <algorithm>

#include "lang/syntax/parser.hpp"
#include "runtime/render/markup.hpp"
#include "runtime/render/plot/draw.hpp"
#include "runtime/render/plot/labels.hpp"
#include "runtime/render/text_output.hpp"

namespace bmod {
namespace {

constexpr std::string_view style = R"(
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 760px; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.7rem; margin-bottom: .5rem; overflow-wrap: anywhere; }
h2 { font-size: 1.25rem; margin-top: 2.2rem; }
h3 { font-size: .95rem; margin: 0 0 .5rem; display: flex; gap: 1rem; justify-content: space-between; }
h3 code { overflow-wrap: anywhere; }
h3 a { font-weight: normal; font-size: .85rem; white-space: nowrap; }
a { color: #0072b2; }
code, pre, details p { font-family: ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace; }
pre { font-size: 13px; line-height: 1.45; margin: .5rem 0; white-space: pre-wrap; overflow-wrap: anywhere; }
pre.answer { background: #f1f6fa; padding: .6rem .8rem; white-space: pre; overflow-x: auto; }
section { border-top: 1px solid #ddd; padding: 1rem 0; }
svg { display: block; max-width: 100%; height: auto; break-inside: avoid; }
summary, dl { font-size: .9rem; }
summary { cursor: pointer; color: #555; }
details p { font-size: 13px; margin: 0; padding-left: 4ch; text-indent: -2ch; white-space: pre-wrap; }
dl { display: flex; flex-wrap: wrap; gap: .2rem 1.5rem; margin: .5rem 0; }
dl div { display: flex; gap: .4rem; }
dt { color: #555; }
dd { margin: 0; overflow-wrap: anywhere; }
.warning, .error { border-left: 4px solid #e69f00; background: #fdf6e6; padding: .6rem .8rem; }
.error { border-color: #d55e00; background: #fcefe6; }
ol { font-size: 13px; background: #f7f7f7; padding: .6rem .8rem .6rem 3.6rem; }
li { white-space: pre-wrap; overflow-wrap: anywhere; min-height: 1.5em; }
li::marker { color: #666; }
li:target { background: #fdf0c8; }
@media print { body { margin: 0; } h2, h3 { break-after: avoid; } pre.answer { white-space: pre-wrap; } }
)";

constexpr Terminal page{.width = 90};

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string fact(std::string_view name, std::string_view value) {
  return fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", escaped(name), escaped(value));
}

std::string diagnostics_html(const Provenance& provenance) {
  const std::optional<Diagnostics>& found = provenance.diagnostics;
  if (!found) return "";
  std::string facts = fact("Method", name_of(provenance.method)) + fact("Draws", std::to_string(found->draws));
  facts += fact("Effective sample", fmt::format("{:.0f}", found->ess));
  if (found->r_hat) facts += fact("R-hat", fmt::format("{:.3f}", *found->r_hat));
  if (found->divergences) facts += fact("Divergences", std::to_string(*found->divergences));
  if (found->pareto_k) facts += fact("Pareto k", fmt::format("{:.2f}", *found->pareto_k));
  return fmt::format("<dl>{}</dl>\n", facts);
}

std::string script_html(const Source& script, std::size_t number, bool is_named) {
  std::string html = is_named ? fmt::format("<h3><code>{}</code></h3>\n<ol>\n", escaped(script.name)) : "<ol>\n";
  const std::string_view text = script.text;
  for (std::size_t first = 0, end = 0, line = 1; first < text.size(); first = end + 1, ++line) {
    end = std::min(text.find('\n', first), text.size());
    const std::string_view content = text.substr(first, end - first);
    html += fmt::format("<li id=\"script{}-line{}\"><code>{}</code></li>\n", number, line, escaped(content));
  }
  return html + "</ol>\n";
}

}  // namespace

std::size_t HtmlReport::number_of(const Source& source) {
  const auto is_same = [&](const Source& script) { return script.name == source.name && script.text == source.text; };
  const auto position = static_cast<std::size_t>(std::ranges::find_if(scripts_, is_same) - scripts_.begin());
  if (position == scripts_.size()) scripts_.push_back(source);
  return position + 1;
}

void HtmlReport::add_script(const Source& source) { number_of(as_script(source)); }

void HtmlReport::add_fact(std::string_view name, std::string_view value) { facts_ += fact(name, value); }

std::string HtmlReport::heading_of(const Span& span) {
  const std::size_t number = number_of(*span.source);
  const std::string file = number == 1 ? "" : escaped(fitted(span.source->name, 30)) + ", ";
  return fmt::format("<h3><code>{0}</code> <a href=\"#script{1}-line{2}\">{3}line {2}</a></h3>\n", escaped(span.text()),
                     number, span.line(), file);
}

// Answers from one fit share most of their working, so it is folded away where little of it is new.
std::string HtmlReport::working_html(std::string_view working) {
  std::string html;
  std::size_t lines = 0, new_lines = 0;
  for (std::size_t first = 0, end = 0; first < working.size(); first = end + 1, ++lines) {
    end = std::min(working.find('\n', first), working.size());
    const std::string_view line = working.substr(first, end - first);
    const std::size_t indent = std::min(line.find_first_not_of(' '), line.size());
    new_lines += working_shown_.emplace(line).second ? 1 : 0;
    html += fmt::format("<p style=\"margin-left: {}ch\">{}</p>\n", indent, escaped(line.substr(indent)));
  }
  return fmt::format("<details{}><summary>How it was found</summary>\n{}</details>\n",
                     3 * new_lines > lines ? " open" : "", html);
}

void HtmlReport::add_answer(const Answer& answer) {
  std::string html = heading_of(answer.span);
  if (!answer.provenance.reliable) {
    ++unreliable_answers_;
    html += "<p class=\"warning\">This result failed its diagnostics, and should not be relied on.</p>\n";
  }
  const auto* plot = answer.value.object<Figure>();
  if (!plot)
    html += fmt::format("<pre{}>{}</pre>\n", answer.is_prose ? "" : " class=\"answer\"",
                        escaped(answer_text(answer, page)));
  if (const Figure* figure = plot ? plot : answer.picture.get()) html += figure_svg(*figure);
  html += diagnostics_html(answer.provenance);
  if (!answer.working.empty()) html += working_html(answer.working);
  entries_ += fmt::format("<section>\n{}</section>\n", html);
}

void HtmlReport::add_warning(const Diagnostic& warning) {
  ++warnings_;
  entries_ += fmt::format("<pre class=\"warning\">{}</pre>\n", escaped(diagnostic_text(warning, Tone::warning, page)));
}

void HtmlReport::add_error(const Diagnostic& error) {
  ++errors_;
  entries_ += fmt::format("<pre class=\"error\">{}</pre>\n", escaped(diagnostic_text(error, Tone::error, page)));
}

// Trouble is announced at the top, so that no reader takes a partial or doubtful page for a sound one.
std::string HtmlReport::verdict() const {
  std::vector<std::string> troubles;
  if (errors_ > 0) troubles.push_back(counted(errors_, "error"));
  if (unreliable_answers_ > 0) troubles.push_back(counted(unreliable_answers_, "unreliable result"));
  if (warnings_ > 0) troubles.push_back(counted(warnings_, "warning"));
  if (troubles.empty()) return "";
  return fmt::format("<p class=\"{}\">{}This report has {}.</p>\n", errors_ > 0 ? "error" : "warning",
                     errors_ > 0 ? "The run did not finish. " : "", listed(troubles));
}

std::string HtmlReport::text() const {
  const bool is_named = !scripts_.empty() && scripts_[0].name != "-e" && scripts_[0].name != "<stdin>";
  const std::string title =
      is_named ? escaped(std::filesystem::path(scripts_[0].name).filename().string()) : "bmod report";
  std::string scripts;
  for (std::size_t k = 0; k < scripts_.size(); ++k) scripts += script_html(scripts_[k], k + 1, scripts_.size() > 1);
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      "<title>{0}</title>\n<style>{1}</style>\n</head>\n<body>\n<h1>{0}</h1>\n<dl>{2}{3}</dl>\n{4}"
      "<h2>Results</h2>\n{6}<h2>Script</h2>\n{5}</body>\n</html>\n",
      title, style, fact("Made by", "bmod " BMOD_VERSION), facts_, verdict(), scripts,
      entries_.empty() ? "<p>The script asks nothing.</p>\n" : entries_);
}

}  // namespace bmod
