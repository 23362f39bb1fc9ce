// The Language Server Protocol, apart from how its messages travel.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bmod {

// It answers `initialize`, `shutdown`, and textDocument's `hover`, `completion`, `signatureHelp`, `definition` and
// `documentSymbol`. It takes the whole text at `didOpen` and `didChange`, and replies with `publishDiagnostics`. A
// script with a `file:` URI reads its data from beside that path, and any other from the working folder. After
// `workspace/didChangeWatchedFiles` all scripts are checked again.
//
// It needs no RunScope, and shares nothing with any session.
class LanguageServer {
 public:
  static constexpr std::size_t most_message_bytes = std::size_t{16} << 20;

  LanguageServer();
  ~LanguageServer();

  // One JSON-RPC message in, and those to send back. A bad message gets a reply that says so, and throws nothing.
  // While `more_is_waiting`, diagnostics are put off, so that a burst of keys costs one check.
  std::vector<std::string> receive(std::string_view message, bool more_is_waiting = false);

  // Once the client has sent `exit`: 0 if `shutdown` came first, or else 1.
  std::optional<int> exit_status() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bmod
