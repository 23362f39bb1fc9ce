#include <algorithm>

#include "runtime/render/text_output.hpp"

namespace bmod {
namespace {

// The nearest start of a character at or before `position`.
std::size_t character_start(std::string_view text, std::size_t position) {
  if (position >= text.size()) return text.size();
  while (position > 0 && (text[position] & 0xC0) == 0x80) --position;
  return position;
}

std::string excerpt(const Span& span, Tone tone, const Terminal& terminal) {
  constexpr std::size_t context = 60;  // bytes on each side, since a line of data may be very long
  const std::string_view line = span.line_text();
  const std::size_t begin = std::min<std::size_t>(span.source->text.data() + span.begin - line.data(), line.size());
  const std::size_t end = character_start(line, begin + std::min<std::size_t>(span.end - span.begin, 2 * context));
  const std::size_t first = character_start(line, begin > context ? begin - context : 0);
  const std::size_t last = character_start(line, end + context);

  const std::string before = (first > 0 ? "..." : "") + printable(line.substr(first, begin - first));
  const std::string place = printable(line.substr(begin, end - begin));
  const std::string after = printable(line.substr(end, last - end)) + (last < line.size() ? "..." : "");
  const std::string number = std::to_string(span.line()), margin(number.size(), ' ');
  const std::string carets(std::max<std::size_t>(1, display_width(place)), '^');
  return fmt::format("{0}--> {1}:{2}:{3}\n{0} |\n{2} | {4}{5}{6}\n{0} | {7}{8}\n", margin, printable(span.source->name),
                     number, span.column(), before, place, after, std::string(display_width(before), ' '),
                     terminal.styled(carets, tone));
}

}  // namespace

std::string diagnostic_text(const Diagnostic& diagnostic, Tone tone, const Terminal& terminal) {
  std::string text = fmt::format("{}: {}\n", terminal.styled(tone == Tone::error ? "error" : "warning", tone),
                                 terminal.styled(printable(diagnostic.message), Tone::strong));
  if (diagnostic.span) text += excerpt(diagnostic.span, tone, terminal);
  const std::size_t margin = std::to_string(diagnostic.span.line()).size();
  if (!diagnostic.hint.empty()) text += fmt::format("{:{}} = hint: {}\n", "", margin, printable(diagnostic.hint));
  return text;
}

}  // namespace bmod
