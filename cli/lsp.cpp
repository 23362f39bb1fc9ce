// `bmod lsp`: each message on standard input and output comes after a header that gives its length.
#include <charconv>
#include <csignal>
#include <iostream>

#include "cli/command.hpp"
#include "lang/base/spelling.hpp"
#include "runtime/editor/language_server.hpp"

namespace bmod::cli {
namespace {

Error bad_lsp_header() {
  return Error("the input is not the Language Server Protocol: a message must start with `Content-Length: N`")
      .hint("an editor starts `bmod lsp`; to check a script yourself, run `bmod check FILE`");
}

// Nothing at the end of the input.
std::optional<std::size_t> read_content_length() {
  constexpr std::string_view key = "content-length:";
  std::optional<std::size_t> length;
  for (std::array<char, 1024> buffer{}; std::cin.getline(buffer.data(), buffer.size());) {
    std::string_view line = buffer.data();
    line = line.substr(0, line.find_last_not_of(" \r") + 1);
    if (line.empty() && length) return length;
    if (line.find(':') == std::string_view::npos || line.starts_with('{')) throw bad_lsp_header();
    if (caseless(line.substr(0, key.size())) != key) continue;
    line.remove_prefix(std::min(line.find_first_not_of(' ', key.size()), line.size()));
    const auto [end, fault] = std::from_chars(line.data(), line.data() + line.size(), length.emplace());
    if (fault != std::errc() || end != line.data() + line.size()) throw bad_lsp_header();
  }
  if (!std::cin.eof()) throw bad_lsp_header();
  return std::nullopt;
}

// Of one that is too long, only enough is kept for the server to refuse it.
std::string read_lsp_message(std::size_t length) {
  std::string message(std::min(length, LanguageServer::most_message_bytes + 1), '\0');
  std::cin.read(message.data(), std::ssize(message));
  for (std::size_t rest = length - message.size(); rest > 0 && std::cin.good(); rest -= std::cin.gcount()) {
    std::array<char, 1 << 16> dropped;
    std::cin.read(dropped.data(), static_cast<std::streamsize>(std::min(rest, dropped.size())));
  }
  if (!std::cin) throw Error("the input ended within a message of {} bytes", length);
  return message;
}

}  // namespace

ExitStatus run_language_server() {
  std::signal(SIGINT, SIG_DFL);
  std::ios::sync_with_stdio(false);  // so that the stream can tell whether more is waiting
  LanguageServer server;
  while (!server.exit_status() && std::ferror(stdout) == 0) {
    const std::optional<std::size_t> length = read_content_length();
    if (!length) break;
    const std::string message = read_lsp_message(*length);
    for (const std::string& reply : server.receive(message, std::cin.rdbuf()->in_avail() > 0))
      std::fputs(fmt::format("Content-Length: {}\r\n\r\n{}", reply.size(), reply).c_str(), stdout);
    std::fflush(stdout);
  }
  return server.exit_status().value_or(0) == 0 ? all_well : script_error;
}

}  // namespace bmod::cli
