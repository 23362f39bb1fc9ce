#include "runtime/io/csv/scanner.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "lang/base/diagnostic.hpp"
#include "lang/base/interrupt.hpp"

namespace bmod::csv {
namespace {

constexpr std::string_view spaces[] = {" ", "\t", "\u00A0", "\u202F"};

// A quick test that rules out most cells.
bool may_be_space(char c) { return static_cast<signed char>(c) <= ' '; }

std::size_t leading_space(std::string_view text) {
  if (text.empty() || !may_be_space(text.front())) return 0;
  const auto* found = std::ranges::find_if(spaces, [&](std::string_view space) { return text.starts_with(space); });
  return found == std::end(spaces) ? 0 : found->size();
}

std::size_t trailing_space(std::string_view text) {
  if (text.empty() || !may_be_space(text.back())) return 0;
  const auto* found = std::ranges::find_if(spaces, [&](std::string_view space) { return text.ends_with(space); });
  return found == std::end(spaces) ? 0 : found->size();
}

// Eight bytes at a time, since a branch for each byte is mispredicted once in every cell.
const char* end_of_cell(const char* at, const char* end, char separator) {
  constexpr std::uint64_t ones = 0x0101'0101'0101'0101;
  for (std::uint64_t word = 0; std::endian::native == std::endian::little && end - at >= 8; at += 8) {
    std::memcpy(&word, at, 8);
    const auto first_match = [&](unsigned char c) { return ((word ^ ones * c) - ones) & ~(word ^ ones * c); };
    const std::uint64_t found = (first_match(separator) | first_match('\n') | first_match('\r')) & ones << 7;
    if (found != 0) return at + std::countr_zero(found) / 8;
  }
  return std::find_if(at, end, [&](char c) { return c == separator || c == '\n' || c == '\r'; });
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  while (const std::size_t length = leading_space(text)) text.remove_prefix(length);
  while (const std::size_t length = trailing_space(text)) text.remove_suffix(length);
  return text;
}

bool looks_like_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of("' ");
  return first != text.npos && std::string_view("=+-@\t\r").find(text[first]) != text.npos;
}

std::string Cell::text() const {
  if (!quoted) return std::string(raw);
  std::string result;
  for (std::size_t i = raw.starts_with('\'') && looks_like_formula(raw) ? 1 : 0; i < raw.size(); ++i) {
    if (raw[i] == '"' || (has_backslashes && raw.substr(i, 2) == "\\\"") || raw.substr(i, 2) == "\r\n") ++i;
    result += raw[i];
  }
  return result;
}

std::size_t Row::filled() const {
  std::size_t length = cells.size();
  while (length > 0 && trimmed(cells[length - 1].raw).empty()) --length;
  return length;
}

Scanner::Scanner(const TextFile& file, char separator, std::size_t skipped_lines)
    : file_(&file), at_(file.text().data()), end_(at_ + file.text().size()), released_(at_), separator_(separator) {
  while (line_ <= skipped_lines && at_ != end_) pass_line();
}

std::optional<Scanner> Scanner::pass_opening_comments() {
  std::optional<Scanner> last;
  for (Scanner ahead = *this; ahead.at_ != end_;) {
    const Scanner here = ahead;
    ahead.pass_line();
    std::string_view line(here.at_, ahead.at_);
    line.remove_prefix(std::min(line.find_first_not_of(" \t\r\n"), line.size()));
    if (line.empty()) continue;
    if (line.starts_with("```") || (line.starts_with("sep=") && line.find_first_of("\r\n") <= 5)) {
      *this = ahead;
      continue;
    }
    if (!line.starts_with('#') || line.starts_with("#N/A")) break;
    last = here;
    *this = ahead;
    has_comments_ = true;
  }
  return last;
}

bool Scanner::next(Row& row) {
  constexpr std::ptrdiff_t bytes_between_releases = 1 << 22;
  if (at_ - released_ > bytes_between_releases) {
    poll_interrupt();
    file_->release_pages();
    released_ = at_;
  }
  while (at_ != end_) {
    if (has_comments_ && *at_ == '#' && (at_ + 1 == end_ || static_cast<unsigned char>(at_[1]) <= ' ')) {
      pass_line();
      continue;
    }
    row.cells.clear();
    row.line = line_;
    is_spacing(separator_) ? spaced_cells(row) : separated_cells(row);
    pass_line_end();
    if (row.cells.empty()) continue;
    if (row.cells.size() > 1 || row.cells[0].quoted || !row.cells[0].raw.empty()) return true;
  }
  return false;
}

void Scanner::separated_cells(Row& row) {
  for (;; ++at_) {
    if (at_ != end_ && may_be_space(*at_)) pass_spaces();
    row.cells.push_back(at_ != end_ && *at_ == '"' ? quoted_cell(row.cells.size() + 1) : bare_cell());
    if (at_ == end_ || *at_ != separator_) break;
  }
}

void Scanner::spaced_cells(Row& row) {
  const auto is_break = [&](const char* at) {
    return at == end_ || *at == ' ' || *at == '\t' || *at == '\n' || *at == '\r';
  };
  for (pass_spaces(); at_ != end_ && *at_ != '\n' && *at_ != '\r'; pass_spaces()) {
    if (*at_ == '"') {
      row.cells.push_back(quoted_cell(row.cells.size() + 1));
      continue;
    }
    // R also takes single quotes. One that does not close at the end of a word is an apostrophe.
    const char* closing =
        *at_ == '\'' ? std::find_if(at_ + 1, end_, [](char c) { return std::strchr("'\"\r\n", c); }) : end_;
    if (closing != end_ && *closing == '\'' && is_break(closing + 1)) {
      row.cells.push_back({{at_ + 1, closing}, true});
      at_ = closing + 1;
      continue;
    }
    const char* start = at_;
    while (!is_break(at_) || (separator_ == wide_spaces && at_ != end_ && *at_ == ' ' && !is_break(at_ + 1))) ++at_;
    row.cells.push_back({{start, at_}});
  }
}

bool Scanner::at_cell_end() const { return at_ == end_ || *at_ == separator_ || *at_ == '\n' || *at_ == '\r'; }

void Scanner::pass_spaces() {
  while (const std::size_t length = at_cell_end() ? 0 : leading_space({at_, end_})) at_ += length;
}

void Scanner::pass_line() {
  at_ = std::find_if(at_, end_, [](char c) { return c == '\n' || c == '\r'; });
  pass_line_end();
}

void Scanner::pass_line_end() {
  if (at_ != end_ && *at_ == '\r') ++at_;
  if (at_ != end_ && *at_ == '\n') ++at_;
  ++line_;
}

Cell Scanner::bare_cell() {
  const char* start = at_;
  at_ = end_of_cell(at_, end_, separator_);
  const std::string_view text(start, at_);
  return {text.empty() || !may_be_space(text.back()) ? text : trimmed(text)};
}

Cell Scanner::quoted_cell(std::size_t column) {
  const std::size_t opened = line_;
  const auto fault = [&](std::string_view complaint) {
    return Error("{}, line {}, column {}: {}", file_->name(), opened, column, complaint)
        .hint("a cell that starts with a quote must end with one, and a quote inside it is written twice");
  };
  const char* start = ++at_;
  for (;; ++at_) {
    if (at_ == end_) throw fault("the quote that opens this cell is never closed");
    const char following = at_ + 1 == end_ ? '\0' : at_[1];
    if (*at_ == '\n' || (*at_ == '\r' && following != '\n')) ++line_;
    if (*at_ == '\\' && following == '"' && is_spacing(separator_)) {
      ++at_;
      continue;
    }
    if (*at_ != '"') continue;
    if (following != '"') break;
    ++at_;
  }
  const Cell cell{{start, at_++}, true, is_spacing(separator_)};
  const char* closed = at_;
  pass_spaces();
  if (!at_cell_end() && !(is_spacing(separator_) && at_ != closed))
    throw fault("this cell goes on after its closing quote");
  return cell;
}

}  // namespace bmod::csv
