#include "runtime/render/script_html.hpp"

#include <algorithm>

#include "lang/syntax/parser.hpp"
#include "runtime/render/markup.hpp"

namespace bmod {
namespace {

std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

// `## words` is a heading, `# - words` an item of a list, and a comment with no words parts two paragraphs.
class ProseWriter {
 public:
  void add(std::string_view comment) {
    const std::size_t marks = std::min(comment.find_first_not_of('#'), comment.size());
    std::string_view words = without_blanks(comment.substr(marks));
    const bool is_rule = words.find_first_not_of("#-=*_ ") == words.npos, is_item = words.starts_with("- ");
    if (is_rule || is_item || marks > 1) close();
    if (is_rule) return;
    if (text_.empty()) tag_ = marks == 2 ? "h2" : marks > 2 ? "h3" : is_item ? "li" : "p";
    if (is_item) words.remove_prefix(2);
    text_ += fmt::format("{}{}", text_.empty() ? "" : " ", words);
    if (marks > 1) close();
  }

  std::string finish() {
    close();
    return html_;
  }

 private:
  void close() {
    constexpr std::string_view end_of_list = "</ul>\n";
    if (text_.empty()) return;
    const bool is_item = tag_ == "li";
    if (is_item)
      html_.ends_with(end_of_list) ? html_.resize(html_.size() - end_of_list.size()) : void(html_ += "<ul>\n");
    html_ += fmt::format("<{0}>{1}</{0}>\n{2}", tag_, escaped_with_code(text_), is_item ? end_of_list : "");
    text_.clear();
  }

  std::string html_, text_;
  std::string_view tag_;
};

}  // namespace

ScriptHtml::ScriptHtml(Source script, std::string id) : source_(std::move(script)), id_(std::move(id)) {
  const std::string_view text = source_.text;
  std::vector<std::size_t> starts;
  for (std::size_t first = 0, end = 0; first < text.size(); first = end + 1) {
    end = std::min(text.find('\n', first), text.size());
    const std::string_view line = text.substr(first, end - first);
    starts.push_back(first);
    const bool is_for_the_shell = first == 0 && line.starts_with("#!");
    lines_.push_back({std::string(line.substr(0, line.find_last_not_of('\r') + 1)),
                      line.starts_with('#') && !is_for_the_shell, starts.size()});
  }
  const auto line_at = [&](std::size_t byte) {
    return static_cast<std::size_t>(std::ranges::upper_bound(starts, byte) - starts.begin());
  };
  std::vector<Statement> statements;
  try {
    statements = parse_recovering(source_);
  } catch (const Error&) {
    for (Line& line : lines_) line.is_prose = false;  // the run reports the fault
  }
  for (const Statement& statement : statements) {
    if (statement.span.end <= statement.span.begin) continue;
    const std::size_t last = line_at(statement.span.end - 1);
    for (std::size_t k = line_at(statement.span.begin); k <= last; ++k) {
      lines_[k - 1].is_prose = false;
      lines_[k - 1].statement_end = last;
    }
  }
}

std::string ScriptHtml::link_to(std::size_t line) const { return fmt::format("#{}-line{}", id_, line); }

bool ScriptHtml::has_just_shown(std::size_t line) const {
  return line >= 1 && line <= lines_.size() && lines_[line - 1].statement_end == shown_;
}

std::string ScriptHtml::code_html(std::size_t first, std::size_t end) const {
  const auto is_blank = [&](std::size_t k) { return without_blanks(lines_[k].text).empty(); };
  while (first < end && is_blank(first)) ++first;
  while (first < end && is_blank(end - 1)) --end;
  if (first == end) return "";
  std::string html = fmt::format("<ol class=\"code\" start=\"{}\">\n", first + 1);
  for (std::size_t k = first; k < end; ++k)
    html += fmt::format("<li id=\"{}\"><code>{}</code></li>\n", link_to(k + 1).substr(1), escaped(lines_[k].text));
  return html + "</ol>\n";
}

std::string ScriptHtml::through(std::size_t line) {
  const std::size_t end = line == 0 || line > lines_.size() ? lines_.size() : lines_[line - 1].statement_end;
  std::string html;
  while (shown_ < end) {
    const std::size_t first = shown_;
    ProseWriter prose;
    for (; shown_ < end && lines_[shown_].is_prose == lines_[first].is_prose; ++shown_) {
      if (lines_[first].is_prose) prose.add(lines_[shown_].text);
    }
    html += lines_[first].is_prose ? prose.finish() : code_html(first, shown_);
  }
  return html;
}

}  // namespace bmod
