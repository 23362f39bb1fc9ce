// simdjson's on-demand parser builds no tree, and hands over bare words as they are written. So NaN and Infinity,
// which Python and Stan write although JSON has no such words, need no rewriting of the text.
#include "runtime/io/json/document.hpp"

#include <simdjson.h>

#include <algorithm>
#include <set>
#include <variant>

#include "lang/base/interrupt.hpp"
#include "lang/base/limits.hpp"
#include "lang/base/spelling.hpp"
#include "lang/base/workers.hpp"
#include "runtime/io/json/long_arrays.hpp"
#include "runtime/io/json/sequence.hpp"
#include "runtime/io/numbers.hpp"

namespace bmod::json {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr std::string_view blanks = " \t\r\n";

Value fault(Place place, std::string_view complaint, std::size_t rows = 0) {
  return std::make_shared<Fault>(Diagnostic{fmt::format("{}: {}", place.describe(), complaint)}, rows);
}

// The fields of one object, or the columns of an array of them, in the order of their first appearance.
class Fields {
 public:
  struct Field {
    std::string_view key;
    Sequence items;
    bool repeated = false;
  };

  // Objects in a row mostly have their keys in one order, so the field after the last one is tried first.
  Field& find(Place place) {
    if (next_ >= all.size()) next_ = 0;
    if (all.empty() || all[next_].key != place.key) {
      const auto [entry, is_new] = positions_.try_emplace(place.key, all.size());
      if (is_new) all.push_back({place.key, Sequence(place)});
      next_ = entry->second;
    }
    return all[next_++];
  }

  std::vector<Field> all;

 private:
  std::unordered_map<std::string_view, std::size_t> positions_;
  std::size_t next_ = 0;
};

class Reader {
 public:
  // The text is put in brackets, so that a document of one number is read as any other item is.
  // The places in messages are right only where it is all the file's text.
  Reader(const TextFile& file, std::string_view text) : file_(file), text_(text.size() + 2) {
    if (text_.data() == nullptr) throw std::bad_alloc();
    text_.data()[0] = '[';
    *std::ranges::copy(text, text_.data() + 1).out = ']';
    file.release_pages();
  }

  Reader(const TextFile& file, const Outline& outline, std::size_t threads) : Reader(file, outline.text) {
    outline_ = &outline;
    threads_ = threads;
  }

  Value read() {
    std::optional<Value> root;
    for (auto item : start()) {
      if (root) throw malformed("there is more after the first value");
      root = value_of(checked(item), {file_.name()}, 0);
    }
    if (!document_.current_location().error()) throw malformed("there is more after the first value");
    if (!root) throw Error("{} is empty", file_.name());
    if (const auto* unusable = root->object<Fault>()) throw Error(unusable->diagnostic);
    return *root;
  }

  // The commas go where lines end, so that every place stays as it is in the file.
  Value read_lines() {
    const std::string_view text = file_.text();
    for (std::size_t at = text.find_first_not_of(blanks); at != text.npos;) {
      const std::size_t end = text.find_first_of("\r\n", at);
      at = text.find_first_not_of(blanks, end);
      if (at != text.npos) text_.data()[end + 1] = ',';
    }
    Value rows = value_from(items_of(start(), {file_.name()}, 0));
    if (!document_.current_location().error()) throw malformed("a bracket closes that was never opened");
    if (const auto* unusable = rows.object<Fault>()) throw Error(unusable->diagnostic);
    return rows;
  }

 private:
  static Value value_from(std::variant<Sequence, Value> read) {
    return read.index() == 0 ? std::get<Sequence>(std::move(read)).finish() : std::get<Value>(read);
  }

  template <typename T>
  T checked(simdjson::simdjson_result<T> result) {
    switch (result.error()) {
      case simdjson::SUCCESS: return std::move(result).value_unsafe();
      case simdjson::MEMALLOC: throw std::bad_alloc();
      case simdjson::CAPACITY: throw Error("{} is too large: JSON is read up to 4 GB", file_.name());
      case simdjson::UNCLOSED_STRING:
      case simdjson::UNESCAPED_CHARS: throw malformed("a text is not closed, or holds a tab", broken_text());
      case simdjson::STRING_ERROR: throw malformed("a text has a backslash that starts no escape");
      default: throw malformed("a comma, colon, quote or bracket is missing or out of place");
    }
  }

  ondemand::array start() {
    document_ = checked(parser_.iterate(text_));
    started_ = true;
    return checked(document_.get_array());
  }

  // simdjson finds a broken text before it has a position: this is the first that a control character interrupts.
  const char* broken_text() const {
    bool inside = false;
    const char *at = text_.data(), *end = at + text_.size();
    for (; at < end && !(inside && static_cast<unsigned char>(*at) < ' '); ++at) {
      if (*at == '"') inside = !inside;
      if (*at == '\\') ++at;
    }
    return at;
  }

  std::string position(const char* at) {
    const std::string_view text = file_.text();
    if (!at && (!started_ || document_.current_location().get(at))) at = text_.data() + text_.size();
    const std::size_t offset = std::clamp<std::size_t>(at - text_.data(), 1, text.size() + 1) - 1;
    const std::string_view before = text.substr(0, offset), line = before.substr(before.find_last_of("\r\n") + 1);
    const auto characters = std::ranges::count_if(line, [](char c) { return (c & 0xC0) != 0x80; });
    return fmt::format("{}, line {}, column {}", file_.name(), line_at(text, offset), characters + 1);
  }

  Error malformed(std::string_view complaint, const char* at = nullptr) {
    return Error("{}: this is not valid JSON: {}", position(at), complaint);
  }

  static char opening(ondemand::value& item) { return item.raw_json_token().data()[0]; }

  void enter(std::size_t depth) {
    poll_interrupt();
    if (depth >= limits::nesting)
      throw Error("{}: JSON may be nested at most {} deep", position(nullptr), limits::nesting);
  }

  std::string_view key_of(ondemand::field& field) {
    const std::string_view key = checked(field.unescaped_key());
    return is_ascii(key) ? key : *composed_keys_.insert(composed(key)).first;
  }

  Atom atom_of(ondemand::value& item) {
    std::string_view word = item.raw_json_token();
    if (word.starts_with('"')) return Atom::of_text(checked(item.get_string()));
    word = word.substr(0, word.find_last_not_of(blanks) + 1);
    if (const double number = plain_number_in(word); !std::isnan(number)) {
      const bool is_code = exceeds_exact_range(word.substr(word.starts_with('-') ? 1 : 0));
      return is_code ? Atom::of_text(word) : Atom{Atom::Type::number, number};
    }
    if (word == "true" || word == "false") return {Atom::Type::boolean, word == "true" ? 1.0 : 0.0};
    if (word == "null" || word == "NA" || equal_in_any_case(word, "nan")) return {};
    if (std::isinf(infinity_in(word))) return {Atom::Type::number, infinity_in(word)};
    if (!word.empty() && word.find_first_not_of("0123456789+-.eE") == std::string_view::npos)
      throw Error("{}: `{}` is not a number, or is beyond 1e308", position(word.data()), word.substr(0, 40));
    throw malformed("a value was expected; texts and keys go in double quotes", word.data());
  }

  Value value_of(ondemand::value item, Place place, std::size_t depth) {
    if (opening(item) == '{') return record_of(item, depth);
    if (opening(item) != '[') return atom_of(item).alone();
    return value_from(array_of(item, place, depth));
  }

  void append(Sequence& items, ondemand::value& item, Place place, std::size_t depth) {
    if (opening(item) == '{') return items.add(record_of(item, depth));
    if (opening(item) != '[') return items.add(atom_of(item));
    std::visit([&](auto&& row) { items.add(std::move(row)); }, array_of(item, place, depth));
  }

  Value record_of(ondemand::value& object, std::size_t depth) {
    enter(depth);
    Record record{.from_file = true, .has_keys = true};
    std::unordered_map<std::string_view, std::size_t> positions;
    for (auto entry : checked(object.get_object())) {
      ondemand::field field = checked(entry);
      const Place place{file_.name(), key_of(field)};
      Value value = value_of(field.value(), place, depth + 1);
      const auto [known, is_new] = positions.try_emplace(place.key, record.names.size());
      if (is_new) {
        record.add(std::string(place.key), std::move(value));
      } else {
        record.values[known->second] = fault(place, "this key occurs twice in one object");
      }
    }
    return record;
  }

  std::variant<Sequence, Value> array_of(ondemand::value& array, Place place, std::size_t depth) {
    enter(depth);
    if (const LongArray* taken_out = long_array_at(array)) return joined(*taken_out, place, depth);
    return items_of(checked(array.get_array()), place, depth);
  }

  // A sequence, or a table if the first item that is not null is an object.
  std::variant<Sequence, Value> items_of(ondemand::array array, Place place, std::size_t depth) {
    Sequence items(place);
    std::optional<Fields> columns;
    std::size_t rows = 0;
    for (auto entry : array) {
      ondemand::value item = checked(entry);
      const bool only_nulls = items.length() == 0;
      if (only_nulls && opening(item) == '{') {
        add_row(columns ? *columns : columns.emplace(), rows++, item, depth + 1);
      } else if (only_nulls && item.raw_json_token().starts_with("null")) {
        atom_of(item);
        ++rows;
      } else {
        pad(items, rows);
        append(items, item, place, depth + 1);
      }
    }
    if (columns && items.length() > 0) return fault(place, "this array mixes objects with other values");
    if (columns) return table_of(*columns, rows);
    pad(items, rows);
    return items;
  }

  const LongArray* long_array_at(ondemand::value& array) const {
    if (outline_ == nullptr) return nullptr;
    const auto found = outline_->arrays.find(array.raw_json_token().data() - text_.data() - 1);
    return found == outline_->arrays.end() ? nullptr : &found->second;
  }

  Sequence joined(const LongArray& array, Place place, std::size_t depth) const {
    Sequence items(place);
    items.reserve(array.commas + 1);
    Workers(std::min(threads_, array.pieces.size()))
        .map(
            array.pieces.size(), [&](std::size_t k) { return Reader(file_, array.pieces[k]).read_piece(place, depth); },
            [&](Sequence piece) { items.extend(std::move(piece)); });
    return items;
  }

  Sequence read_piece(Place place, std::size_t depth) {
    Sequence items(place);
    for (auto entry : start()) {
      ondemand::value item = checked(entry);
      append(items, item, place, depth + 1);
    }
    if (items.length() == 0) throw malformed("an item is missing");
    return items;
  }

  static void pad(Sequence& items, std::size_t length) {
    while (items.length() < length) items.add(Atom{});
  }

  void add_row(Fields& columns, std::size_t row, ondemand::value& object, std::size_t depth) {
    enter(depth);
    for (auto entry : checked(object.get_object())) {
      ondemand::field field = checked(entry);
      const Place place{file_.name(), key_of(field)};
      Fields::Field& column = columns.find(place);
      if (column.items.length() > row) column.repeated = true;
      pad(column.items, row);
      append(column.items, field.value(), place, depth + 1);
    }
    check_table_size(columns, row + 1);
  }

  // Objects with keys all their own make a table that grows with the square of the file.
  void check_table_size(const Fields& columns, std::size_t rows) const {
    if (columns.all.size() * rows <= limits::table_cells + 10 * file_.text().size()) return;
    throw Error("{}: {} objects with {} different keys make a table that is nearly all missing, and too large",
                file_.name(), rows, columns.all.size());
  }

  Value table_of(Fields& columns, std::size_t rows) const {
    check_table_size(columns, rows);
    Record table{.from_file = true, .has_keys = true, .by_rows = true};
    for (Fields::Field& column : columns.all) {
      pad(column.items, rows);
      table.add(std::string(column.key),
                column.repeated ? fault({file_.name(), column.key}, "this key occurs twice in one object", rows)
                                : std::move(column.items).finish());
    }
    return table;
  }

  const TextFile& file_;
  simdjson::padded_string text_;
  ondemand::parser parser_;
  ondemand::document document_;
  std::set<std::string> composed_keys_;
  bool started_ = false;
  const Outline* outline_ = nullptr;
  std::size_t threads_ = 1;
};

// No one document has an object on its first line and another at the start of the next.
bool is_in_lines(const TextFile& file) {
  const std::string_view text = file.text();
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == text.npos) return false;
  const std::string extension = extension_of(file.name());
  const bool is_one_table = text[first] == '[' && text.find('{') == text.find_first_not_of(blanks, first + 1);
  if (extension == ".jsonl" || extension == ".ndjson") return !is_one_table;
  if (text[first] != '{') return false;
  const std::size_t end = text.find('\n', first), next = text.find_first_not_of(blanks, end);
  return next != text.npos && text[next] == '{' && text[text.find_last_not_of(blanks, end)] == '}';
}

}  // namespace

Value read_document(const TextFile& file, std::size_t threads) {
  if (is_in_lines(file)) return Reader(file, file.text()).read_lines();
  if (const Outline outline = outline_of(file); !outline.arrays.empty()) {
    try {
      return Reader(file, outline, threads).read();
    } catch (const Error&) {
      // Reading it whole finds the place of the fault.
    }
  }
  return Reader(file, file.text()).read();
}

}  // namespace bmod::json
