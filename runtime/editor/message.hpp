// A JSON-RPC message from the client. Its parts are named by JSON pointers, as "/params/position/line".
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace bmod::editor {

struct ProtocolError {
  enum Code : int {
    not_json = -32700,
    invalid_request = -32600,
    no_such_method = -32601,
    invalid_parameters = -32602,
    internal = -32603,
    not_initialised = -32002,
  };

  Code code;
  std::string message;
};

// The constructor throws ProtocolError, and so do `text` and `integer` for a part that is absent or of another type.
class Message {
 public:
  explicit Message(std::string_view json);
  ~Message();

  std::optional<std::string> id() const;  // as JSON; a notification has none
  bool has(const std::string& pointer) const;
  bool is_true(const std::string& pointer) const;
  std::string_view text(const std::string& pointer) const;
  std::int64_t integer(const std::string& pointer) const;
  std::size_t length(const std::string& pointer) const;  // 0 unless it is an array
  bool lists(const std::string& pointer, std::string_view item) const;

 private:
  struct Parsed;
  std::unique_ptr<Parsed> parsed_;
};

std::optional<std::filesystem::path> path_of_uri(std::string_view uri);  // if it names a local file
std::string uri_of_path(const std::filesystem::path& path);

}  // namespace bmod::editor
