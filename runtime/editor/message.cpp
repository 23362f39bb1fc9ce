#include "runtime/editor/message.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <nlohmann/json.hpp>

#include "lang/base/limits.hpp"
#include "runtime/io/json/tokens.hpp"

namespace bmod::editor {
namespace {

// Each level would take eighty times the memory of its bracket.
bool is_nested_too_deep(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t i = 0; i < text.size() && depth <= limits::nesting; ++i) {
    if (text[i] == '[' || text[i] == '{') ++depth;
    if ((text[i] == ']' || text[i] == '}') && depth > 0) --depth;
    if (text[i] == '"') i = json::closing_quote(text, i);
  }
  return depth > limits::nesting;
}

ProtocolError not_a(std::string_view kind, std::string_view pointer) {
  return {ProtocolError::invalid_parameters, fmt::format("{} must be {}", pointer, kind)};
}

}  // namespace

struct Message::Parsed {
  const nlohmann::json& part(const std::string& pointer) const {
    const nlohmann::json::json_pointer path(pointer);
    return root.contains(path) ? root[path] : absent;
  }

  nlohmann::json root, absent;
};

Message::Message(std::string_view json) : parsed_(std::make_unique<Parsed>()) {
  const bool is_too_deep = is_nested_too_deep(json);
  if (!is_too_deep) parsed_->root = nlohmann::json::parse(json, nullptr, false);
  if (is_too_deep || parsed_->root.is_discarded())
    throw ProtocolError{ProtocolError::not_json, "the message is not valid JSON in UTF-8"};
  if (!parsed_->root.is_object()) throw ProtocolError{ProtocolError::invalid_request, "a message must be an object"};
}

Message::~Message() = default;

std::optional<std::string> Message::id() const {
  if (!parsed_->root.contains("id")) return std::nullopt;
  const nlohmann::json& id = parsed_->part("/id");
  return id.is_string() || id.is_number() ? id.dump() : "null";
}

bool Message::has(const std::string& pointer) const { return !parsed_->part(pointer).is_null(); }

bool Message::is_true(const std::string& pointer) const {
  const nlohmann::json& part = parsed_->part(pointer);
  return part.is_boolean() && part.get<bool>();
}

std::string_view Message::text(const std::string& pointer) const {
  const nlohmann::json& part = parsed_->part(pointer);
  if (!part.is_string()) throw not_a("a text", pointer);
  return part.get_ref<const std::string&>();
}

std::int64_t Message::integer(const std::string& pointer) const {
  const nlohmann::json& part = parsed_->part(pointer);
  if (!part.is_number_integer() || (part.is_number_unsigned() && part.get<std::int64_t>() < 0))
    throw not_a("a whole number", pointer);
  return part.get<std::int64_t>();
}

std::size_t Message::length(const std::string& pointer) const {
  const nlohmann::json& part = parsed_->part(pointer);
  return part.is_array() ? part.size() : 0;
}

bool Message::lists(const std::string& pointer, std::string_view item) const {
  const nlohmann::json& part = parsed_->part(pointer);
  return part.is_array() && std::any_of(part.begin(), part.end(), [&](const nlohmann::json& each) {
           return each.is_string() && each.get_ref<const std::string&>() == item;
         });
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
