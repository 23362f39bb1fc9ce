#include "runtime/editor/language_server.hpp"

#include <map>

#include "runtime/editor/document.hpp"
#include "runtime/editor/message.hpp"
#include "runtime/io/json.hpp"
#include "runtime/session/failure.hpp"

namespace bmod {
namespace {

using editor::Message;
using editor::ProtocolError;

constexpr std::string_view server_capabilities =
    R"({"capabilities": {"positionEncoding": "utf-16", "textDocumentSync": {"openClose": true, "change": 1, "save": true}, )"
    R"("hoverProvider": true, "completionProvider": {"triggerCharacters": [".", "\"", "/"]}, )"
    R"("signatureHelpProvider": {"triggerCharacters": ["(", ","], "retriggerCharacters": ["="]}, )"
    R"("definitionProvider": true, "documentSymbolProvider": true}, "serverInfo": {"name": "bmod"}})";

JsonObject rpc_message() { return JsonObject().add("jsonrpc", "\"2.0\""); }

std::string rpc_notification(std::string_view method, const JsonObject& parameters) {
  return rpc_message().add("method", json_quoted(method)).add("params", parameters.text()).text();
}

std::string rpc_error(std::string_view id, const ProtocolError& error) {
  JsonObject body;
  body.add("code", std::to_string(error.code)).add("message", json_quoted(error.message));
  return rpc_message().add("id", id).add("error", body.text()).text();
}

editor::Position position_in(const Message& request) {
  const std::int64_t line = request.integer("/params/position/line"),
                     column = request.integer("/params/position/character");
  if (line < 0 || column < 0) throw ProtocolError{ProtocolError::invalid_parameters, "a position cannot be negative"};
  constexpr std::int64_t most = INT32_MAX;
  return {static_cast<std::size_t>(std::min(line, most)), static_cast<std::size_t>(std::min(column, most))};
}

// A script is checked when something is first needed of it, and once for each change.
struct OpenScript {
  template <typename Service>
  std::string serve(const std::string& uri, Service service) {
    if (!document) run = std::make_unique<Run>();
    const RunScope scope(*run);
    if (!document) document.emplace(uri, text, slow_statements);
    return service(*document);
  }

  void outdate() {
    document.reset();
    is_published = false;
  }

  std::string text;
  std::optional<std::int64_t> version;
  bool is_published = false;
  std::set<std::string> slow_statements;
  std::unique_ptr<Run> run;
  std::optional<editor::Document> document;
};

}  // namespace

struct LanguageServer::State {
  enum class Phase : std::uint8_t { unborn, serving, shut_down };

  std::string answer(std::string_view method, const Message& request) {
    if (method == "initialize" && phase == Phase::unborn) {
      const std::string client = "/params/capabilities/textDocument";
      shows_markdown = request.lists(client + "/hover/contentFormat", "markdown");
      nests_symbols = request.is_true(client + "/documentSymbol/hierarchicalDocumentSymbolSupport");
      phase = Phase::serving;
      return std::string(server_capabilities);
    }
    if (phase == Phase::unborn) throw ProtocolError{ProtocolError::not_initialised, "`initialize` must come first"};
    if (phase == Phase::shut_down)
      throw ProtocolError{ProtocolError::invalid_request, "only `exit` may follow `shutdown`"};
    if (method == "initialize") throw ProtocolError{ProtocolError::invalid_request, "`initialize` may come only once"};
    if (method != "shutdown") return answer_of_document(method, request);
    phase = Phase::shut_down;
    return "null";
  }

  std::string answer_of_document(std::string_view method, const Message& request) {
    using editor::Document;
    const auto serve = [&](const std::function<std::string(const Document&)>& service) -> std::string {
      const auto found = scripts.find(uri_in(request));
      return found == scripts.end() ? "null" : found->second.serve(found->first, service);
    };
    if (method == "textDocument/hover")
      return serve([&](const Document& document) { return document.hover(position_in(request), shows_markdown); });
    if (method == "textDocument/completion") {
      const bool is_unasked = request.has("/params/context/triggerCharacter");
      return serve([&](const Document& document) { return document.completion(position_in(request), is_unasked); });
    }
    if (method == "textDocument/signatureHelp")
      return serve([&](const Document& document) { return document.signature_help(position_in(request)); });
    if (method == "textDocument/definition")
      return serve([&](const Document& document) { return document.definition(position_in(request)); });
    if (method == "textDocument/documentSymbol")
      return serve([&](const Document& document) { return document.outline(nests_symbols); });
    throw ProtocolError{ProtocolError::no_such_method, fmt::format("bmod does not answer `{}`", method)};
  }

  void note(std::string_view method, const Message& message) {
    if (method == "exit") exit_status = phase == Phase::shut_down ? 0 : 1;
    if (phase != Phase::serving) return;
    if (method == "textDocument/didOpen") {
      take_text(message, "/params/textDocument/text");
    } else if (method == "textDocument/didChange") {
      const std::size_t changes = message.length("/params/contentChanges");
      if (changes == 0) return;
      const std::string last = fmt::format("/params/contentChanges/{}", changes - 1);
      if (message.has(last + "/range"))
        throw ProtocolError{ProtocolError::invalid_parameters, "a change must give the whole text"};
      take_text(message, last + "/text");
    } else if (method == "textDocument/didClose") {
      if (scripts.erase(uri_in(message)) > 0) publish(uri_in(message), "[]", std::nullopt);
    } else if (method == "textDocument/didSave" || method == "workspace/didChangeWatchedFiles") {
      for (auto& [uri, script] : scripts) {
        script.outdate();
        script.slow_statements.clear();
      }
    }
  }

  static std::string uri_in(const Message& message) { return std::string(message.text("/params/textDocument/uri")); }

  void take_text(const Message& message, const std::string& pointer) {
    const std::string_view text = message.text(pointer);
    const std::string version = "/params/textDocument/version";
    const auto number = message.has(version) ? std::optional(message.integer(version)) : std::nullopt;
    OpenScript& script = scripts[uri_in(message)];
    script.outdate();
    script.text = text.substr(0, editor::Document::most_bytes + 1);
    script.version = number;
  }

  void publish(const std::string& uri, const std::string& diagnostics, std::optional<std::int64_t> version) {
    JsonObject parameters;
    parameters.add("uri", json_quoted(uri)).add("diagnostics", diagnostics);
    if (version) parameters.add("version", std::to_string(*version));
    outbox.push_back(rpc_notification("textDocument/publishDiagnostics", parameters));
  }

  void publish_changes() {
    for (auto& [uri, script] : scripts) {
      if (phase == Phase::serving && !std::exchange(script.is_published, true))
        publish(uri, script.serve(uri, std::mem_fn(&editor::Document::diagnostics)), script.version);
    }
  }

  // A fault is the reply to a request. Where there is none to reply to, it goes to the client's log.
  void guarded(const std::optional<std::string>& id, const std::function<void()>& work) {
    try {
      if (const std::optional<Failure> failure = failure_of(work))
        throw ProtocolError{ProtocolError::internal, failure->diagnostic.message};
    } catch (const ProtocolError& error) {
      outbox.push_back(id ? rpc_error(*id, error)
                          : rpc_notification("window/logMessage",
                                             JsonObject().add("type", "1").add("message", json_quoted(error.message))));
    }
  }

  void take(const Message& message) {
    const std::optional<std::string> id = message.id();
    if (id) guarded(std::nullopt, [&] { publish_changes(); });
    guarded(id, [&] {
      if (!message.has("/method")) throw ProtocolError{ProtocolError::invalid_request, "the message names no method"};
      if (!id) return note(message.text("/method"), message);
      const std::string result = answer(message.text("/method"), message);
      outbox.push_back(rpc_message().add("id", *id).add("result", result).text());
    });
  }

  Phase phase = Phase::unborn;
  bool shows_markdown = false, nests_symbols = false;
  std::optional<int> exit_status;
  std::map<std::string, OpenScript> scripts;
  std::vector<std::string> outbox;
};

LanguageServer::LanguageServer() : state_(std::make_unique<State>()) {}
LanguageServer::~LanguageServer() = default;

std::vector<std::string> LanguageServer::receive(std::string_view message, bool more_is_waiting) {
  state_->guarded("null", [&] {
    if (message.size() > most_message_bytes) {
      throw ProtocolError{ProtocolError::invalid_request,
                          fmt::format("a message may have at most {} MiB", most_message_bytes >> 20)};
    }
    state_->take(Message(message));
  });
  if (!more_is_waiting) state_->guarded(std::nullopt, [&] { state_->publish_changes(); });
  return std::exchange(state_->outbox, {});
}

std::optional<int> LanguageServer::exit_status() const { return state_->exit_status; }

}  // namespace bmod
