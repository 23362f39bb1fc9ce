// A libFuzzer target: any bytes may come as a message, or as a script of which every service is asked. All that the
// server sends is JSON, and it never reports a fault of its own.
#include <fmt/core.h>

#include <cstdlib>

#include "runtime/editor/language_server.hpp"
#include "runtime/editor/message.hpp"
#include "runtime/io/json.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace bmod;
  const std::string_view text(data, size);
  // Files are the business of the other targets.
  if (text.find("read") != text.npos || text.find("use") != text.npos) return -1;
  constexpr std::string_view own_fault = "bmod went wrong";
  if (text.find(own_fault) != text.npos) return -1;  // a reply may quote the script
  LanguageServer server;
  const auto send = [&](std::string_view message) {
    for (const std::string& reply : server.receive(message)) {
      if (!editor::Message(reply).has("/jsonrpc") || reply.find(own_fault) != reply.npos) std::abort();
    }
  };
  send(R"({"id": 1, "method": "initialize"})");
  send(fmt::format(R"({{"method": "textDocument/didOpen", "params": {{"textDocument": {{"uri": "a", "text": {}}}}}}})",
                   json_quoted(text)));
  for (const char* service : {"hover", "completion", "signatureHelp", "definition", "documentSymbol"}) {
    for (const std::size_t line : {size % 7, size}) {
      const std::string request = fmt::format(
          R"({{"id": 2, "method": "textDocument/{}", "params": {{"textDocument": {{"uri": "a"}}, "position": {{"line": {}, "character": {}}}}}}})",
          service, line, size % 41);
      send(request);
    }
  }
  send(text);
  return 0;
}
