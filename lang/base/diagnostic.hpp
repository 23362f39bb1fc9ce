// Places in a script, and the errors and warnings that point at them.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace bmod {

struct Source {
  std::string name;  // as the user gave it
  std::string text;
};

// A run of bytes in a source, which must outlive it. The default span is nowhere.
struct Span {
  const Source* source = nullptr;
  std::uint32_t begin = 0, end = 0;

  explicit operator bool() const { return source != nullptr; }
  std::string_view text() const;
  std::string_view line_text() const;  // the whole of the first line, without its ending
  std::size_t line() const;            // from 1
  std::size_t column() const;          // from 1, in characters
};

struct Diagnostic {
  std::string message;  // the cause, in the user's names and values
  std::string hint;     // what to write or try instead
  Span span;
};

// A fault in a script or its data. Code that does not know the place leaves the span out, and a caller adds it.
class Error : public std::exception {
 public:
  explicit Error(Diagnostic diagnostic) : diagnostic(std::move(diagnostic)) {}
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : diagnostic{fmt::format(format, std::forward<Args>(args)...)} {}

  template <typename... Args>
  Error hint(fmt::format_string<Args...> format, Args&&... args) && {
    diagnostic.hint = fmt::format(format, std::forward<Args>(args)...);
    return std::move(*this);
  }
  // The innermost place wins: a span that is already set is kept.
  Error at(Span span) && {
    if (!diagnostic.span) diagnostic.span = span;
    return std::move(*this);
  }
  const char* what() const noexcept override { return diagnostic.message.c_str(); }

  Diagnostic diagnostic;
};

// The candidate that `name` is most likely a misspelling of.
std::optional<std::string> nearest_name(std::string_view name, std::span<const std::string> candidates);

// "a", "a and b", "a, b and c". A long list is cut short.
std::string listed(std::span<const std::string> items, std::string_view conjunction = "and");

}  // namespace bmod
