// Known values as JSON text, by the rules of `--json`: `missing` is null, and "inf", "-inf" and "nan" are texts.
#pragma once

#include <functional>

#include "lang/values/value.hpp"

namespace bmod {

// A scalar, an array or a record. An axis that is not indexed by 1..n makes an object.
std::string json_of(const Value& value);
std::string json_of(double number);
std::string json_quoted(std::string_view text, std::string_view also_escaped = "");

// The rest put together what is JSON already.
std::string json_list(const std::vector<std::string>& items, std::string_view separator = ", ");
// A list, or an object if the axis has labels.
std::string json_along(const Axis& axis, const std::function<std::string(std::size_t)>& item);
std::string json_of(const Record& record, std::string (*field_json)(const Value&));

class JsonObject {
 public:
  JsonObject& add(std::string_view key, std::string_view json);
  JsonObject& add(std::string_view key, std::size_t count) { return add(key, std::to_string(count)); }
  std::string text() const { return '{' + members_ + '}'; }

 private:
  std::string members_;
};

}  // namespace bmod
