#include "runtime/render/report.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "lang/syntax/parser.hpp"
#include "runtime/render/answer_html.hpp"
#include "runtime/render/markup.hpp"
#include "runtime/render/text_output.hpp"

namespace bmod {
namespace {

constexpr std::string_view style = R"(
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 760px; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h1 { font-size: 1.7rem; margin-bottom: .5rem; overflow-wrap: anywhere; }
h2 { font-size: 1.25rem; margin-top: 2.2rem; }
h3 { font-size: 1.05rem; }
a { color: #0072b2; }
code, pre { font-family: ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace; }
p code, ul code { font-size: .85em; }
pre { font-size: 13px; line-height: 1.45; margin: .5rem 0; white-space: pre-wrap; overflow-wrap: anywhere; }
body > dl { display: flex; flex-wrap: wrap; gap: .2rem 1.5rem; margin: .5rem 0; font-size: .9rem; }
body > dl div { display: flex; gap: .4rem; }
dt { color: #555; }
dd { margin: 0; overflow-wrap: anywhere; }
.warning, .error { border-left: 4px solid #e69f00; background: #fdf6e6; padding: .6rem .8rem; }
.error { border-color: #d55e00; background: #fcefe6; }
.place { font-size: .85rem; margin: .8rem 0 0; }
.used { border: 1px solid #ddd; padding: .3rem .8rem; margin: .5rem 0; font-size: .9rem; }
.used summary { cursor: pointer; color: #555; }
.code { font-size: 13px; background: #f6f6f6; margin: .6rem 0; padding: .4rem .6rem .4rem 2.6rem; }
.code li { white-space: pre-wrap; overflow-wrap: anywhere; min-height: 1.5em; }
.code li::marker { color: #666; content: counter(list-item) "  "; }
.code li:target { background: #fdf0c8; }
@page { margin: 18mm; }
@media print {
  body { margin: 0; max-width: none; padding: 0; font-size: 10.5pt; }
  h2, h3, .code:has(+ .answer) { break-after: avoid; }
  .code { font-size: 8.5pt; border-left: 2px solid #bbb; }
  a { color: inherit; text-decoration: none; }
  .used::details-content { content-visibility: visible; }
}
)";

constexpr Terminal page{.width = 90};

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

ScriptHtml& HtmlReport::open(const Source& source) {
  return scripts_.emplace_back(as_script(source), fmt::format("script{}", scripts_.size() + 1));
}

ScriptHtml* HtmlReport::script_at(const Span& span) {
  const auto holds_it = [&](const ScriptHtml& script) {
    return span && script.source().name == span.source->name && script.source().text == span.source->text;
  };
  const auto found = std::find_if(scripts_.rbegin(), scripts_.rend(), holds_it);
  return found == scripts_.rend() ? nullptr : &*found;
}

void HtmlReport::show_up_to(const Span& span) {
  if (ScriptHtml* script = script_at(span)) entries_.push_back({{script->through(span.line())}});
}

void HtmlReport::add_script(const Source& source) {
  if (running_)
    entries_.push_back(
        {{scripts_[*running_].rest() + fmt::format("<h2><code>{}</code></h2>\n", escaped(source.name))}});
  open(source);
  running_ = scripts_.size() - 1;
}

void HtmlReport::add_used(const Span& use, const Source& file) {
  show_up_to(use);
  entries_.push_back(
      {{fmt::format("<details class=\"used\"><summary>The file <code>{}</code></summary>\n{}</details>\n",
                    escaped(file.name), open(file).rest())}});
}

void HtmlReport::add_fact(std::string_view name, std::string_view value) { facts_ += fact_html(name, value); }

// An answer that does not stand right below its statement says where that is.
void HtmlReport::add_answer(const Answer& answer) {
  show_up_to(answer.span);
  const ScriptHtml* script = script_at(answer.span);
  const std::size_t line = answer.span.line();
  const bool is_running = script && running_ && script == &scripts_[*running_];
  if (script && !(is_running && script->has_just_shown(line))) {
    entries_.push_back(
        {{fmt::format("<p class=\"place\">From <a href=\"{}\">{}line {}</a>:</p>\n", script->link_to(line),
                      is_running ? "" : escaped(script->source().name) + ", ", line)}});
  }
  if (!answer.provenance.reliable) ++unreliable_answers_;
  for (HtmlPiece& piece : answer_pieces(answer)) entries_.push_back({std::move(piece), answer.is_prose});
}

void HtmlReport::add_warning(const Diagnostic& warning) {
  ++warnings_;
  show_up_to(warning.span);
  entries_.push_back(
      {{fmt::format("<pre class=\"warning\">{}</pre>\n", escaped(diagnostic_text(warning, Tone::warning, page)))}});
}

void HtmlReport::add_error(const Diagnostic& error) {
  ++errors_;
  show_up_to(error.span);
  entries_.push_back(
      {{fmt::format("<pre class=\"error\">{}</pre>\n", escaped(diagnostic_text(error, Tone::error, page)))}});
}

// A derivation stands once: in the first `explain` that has it, or else folded under the first answer that does.
std::string HtmlReport::entries_html() const {
  std::map<std::string_view, std::size_t> homes;
  for (const bool is_open : {true, false}) {
    for (std::size_t k = 0; k < entries_.size(); ++k) {
      if (!entries_[k].piece.derivation_title.empty() && entries_[k].is_open == is_open)
        homes.emplace(entries_[k].piece.html, k);
    }
  }
  std::string html;
  for (std::size_t k = 0; k < entries_.size(); ++k) {
    const auto& [own, title] = entries_[k].piece;
    const std::size_t home = title.empty() ? k : homes.at(own);
    html += title.empty() ? own
            : home == k   ? fmt::format("<div class=\"derivation\" id=\"derivation{}\">\n{}</div>\n", k, own)
                          : fmt::format("<p><a href=\"#derivation{}\">{}</a> is worked out {}.</p>\n", home, title,
                                      home < k ? "above" : "below");
  }
  return running_ ? html + ScriptHtml(scripts_[*running_]).rest() : html;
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
  const std::string name = scripts_.empty() ? "-e" : scripts_[0].source().name;
  const bool is_named = name != "-e" && name != "<stdin>";
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      "<title>{0}</title>\n<style>{1}{2}</style>\n</head>\n<body>\n<h1>{0}</h1>\n<dl>{3}{4}</dl>\n{5}{6}</body>\n</"
      "html>\n",
      is_named ? escaped(std::filesystem::path(name).filename().string()) : "bmod report", style, answer_style(),
      fact_html("Made by", "bmod " BMOD_VERSION), facts_, verdict(), entries_html());
}

}  // namespace bmod
