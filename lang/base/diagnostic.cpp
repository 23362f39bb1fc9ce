#include "lang/base/diagnostic.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace bmod {
namespace {

std::size_t line_start(const Span& span) {
  return std::string_view(span.source->text).substr(0, span.begin).rfind('\n') + 1;
}

std::string lowered(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

// Edit distance, where swapping two neighbours is one edit.
std::size_t edits_between(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1), previous(b.size() + 1), current(b.size() + 1);
  std::iota(previous.begin(), previous.end(), std::size_t{0});
  for (std::size_t i = 1; i <= a.size(); ++i) {
    current[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (a[i - 1] != b[j - 1] ? 1 : 0)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) current[j] = std::min(current[j], older[j - 2] + 1);
    }
    older.swap(previous);
    previous.swap(current);
  }
  return previous[b.size()];
}

}  // namespace

std::string_view Span::text() const {
  return source ? std::string_view(source->text).substr(begin, end - begin) : std::string_view();
}

std::string_view Span::line_text() const {
  if (!source) return {};
  const std::string_view rest = std::string_view(source->text).substr(line_start(*this));
  return rest.substr(0, rest.find_first_of("\r\n"));
}

std::size_t Span::line() const {
  return source ? 1 + std::count(source->text.begin(), source->text.begin() + begin, '\n') : 0;
}

std::size_t Span::column() const {
  if (!source) return 0;
  const auto starts_character = [](char c) { return (c & 0xC0) != 0x80; };
  return 1 + std::count_if(source->text.data() + line_start(*this), source->text.data() + begin, starts_character);
}

std::optional<std::string> nearest_name(std::string_view name, std::span<const std::string> candidates) {
  const std::string wanted = lowered(name);
  std::optional<std::string> nearest;
  std::size_t least = wanted.size() / 3 + 1;
  for (const std::string& candidate : candidates) {
    if (std::max(candidate.size(), wanted.size()) - std::min(candidate.size(), wanted.size()) >= least) continue;
    if (const std::size_t edits = edits_between(wanted, lowered(candidate)); edits < least) {
      least = edits;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string listed(std::span<const std::string> items, std::string_view conjunction) {
  constexpr std::size_t most = 12;
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i == most) return fmt::format("{} {} {} more", text, conjunction, items.size() - most);
    if (i > 0) text += i + 1 == items.size() ? fmt::format(" {} ", conjunction) : ", ";
    text += items[i];
  }
  return text;
}

}  // namespace bmod
