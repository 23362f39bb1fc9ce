#include "runtime/editor/message.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <cctype>
#include <charconv>

namespace bmod::editor {

struct Message::Parsed {
  template <typename T>
  T part(const std::string& pointer, std::string_view kind) const {
    T value{};
    if (root.at_pointer(pointer).get(value) == simdjson::SUCCESS) return value;
    throw ProtocolError{ProtocolError::invalid_parameters, fmt::format("{} must be {}", pointer, kind)};
  }

  simdjson::dom::parser parser;
  simdjson::dom::element root;
};

Message::Message(std::string_view json) : parsed_(std::make_unique<Parsed>()) {
  if (parsed_->parser.parse(simdjson::padded_string(json)).get(parsed_->root) != simdjson::SUCCESS)
    throw ProtocolError{ProtocolError::not_json, "the message is not valid JSON in UTF-8"};
  if (!parsed_->root.is_object()) throw ProtocolError{ProtocolError::invalid_request, "a message must be an object"};
}

Message::~Message() = default;

std::optional<std::string> Message::id() const {
  simdjson::dom::element id;
  if (parsed_->root["id"].get(id) != simdjson::SUCCESS) return std::nullopt;
  return id.is_string() || id.is_number() ? simdjson::minify(id) : "null";
}

bool Message::has(const std::string& pointer) const {
  simdjson::dom::element part;
  return parsed_->root.at_pointer(pointer).get(part) == simdjson::SUCCESS && !part.is_null();
}

bool Message::is_true(const std::string& pointer) const {
  bool truth = false;
  return parsed_->root.at_pointer(pointer).get(truth) == simdjson::SUCCESS && truth;
}

std::string_view Message::text(const std::string& pointer) const {
  return parsed_->part<std::string_view>(pointer, "a text");
}

std::int64_t Message::integer(const std::string& pointer) const {
  return parsed_->part<std::int64_t>(pointer, "a whole number");
}

std::size_t Message::length(const std::string& pointer) const {
  simdjson::dom::array items;
  return parsed_->root.at_pointer(pointer).get(items) == simdjson::SUCCESS ? items.size() : 0;
}

bool Message::lists(const std::string& pointer, std::string_view item) const {
  simdjson::dom::array items;
  if (parsed_->root.at_pointer(pointer).get(items) != simdjson::SUCCESS) return false;
  for (const simdjson::dom::element each : items) {
    if (std::string_view listed; each.get(listed) == simdjson::SUCCESS && listed == item) return true;
  }
  return false;
}

std::optional<std::filesystem::path> path_of_uri(std::string_view uri) {
  if (!uri.starts_with("file:")) return std::nullopt;
  uri.remove_prefix(uri.starts_with("file://localhost/") ? 16 : uri.starts_with("file://") ? 7 : 5);
  if (!uri.starts_with('/')) return std::nullopt;
  std::string path;
  for (std::size_t k = 0; k < uri.size(); ++k) {
    unsigned char byte = 0;
    const bool is_escape = uri[k] == '%' && k + 2 < uri.size() &&
                           std::from_chars(uri.data() + k + 1, uri.data() + k + 3, byte, 16).ptr == uri.data() + k + 3;
    path += is_escape ? static_cast<char>(byte) : uri[k];
    if (is_escape) k += 2;
  }
  return path;
}

std::string uri_of_path(const std::filesystem::path& path) {
  std::error_code no_working_folder;
  std::string uri = "file://";
  for (const unsigned char c : std::filesystem::absolute(path, no_working_folder).lexically_normal().string()) {
    const bool is_plain =
        c < 0x80 && (std::isalnum(c) != 0 || c == '/' || c == '-' || c == '.' || c == '_' || c == '~');
    uri += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return uri;
}

}  // namespace bmod::editor
