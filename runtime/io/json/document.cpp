#include "runtime/io/json/document.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <variant>

#include "lang/base/interrupt.hpp"
#include "lang/base/limits.hpp"
#include "lang/base/run.hpp"
#include "lang/base/spelling.hpp"
#include "runtime/io/json/long_arrays.hpp"
#include "runtime/io/json/sequence.hpp"
#include "runtime/io/json/tokens.hpp"
#include "runtime/io/numbers.hpp"

namespace bmod::json {
namespace {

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
  // `text` is a part of the file's.
  Reader(const TextFile& file, std::string_view text) : file_(file), tokens_(text) {}

  Value read() {
    if (tokens_.rest().empty()) throw Error("{} is empty", file_.name());
    Value root = value_of({file_.name()}, 0);
    if (!tokens_.rest().empty()) throw malformed("there is more after the first value");
    return usable(std::move(root));
  }

  Value read_lines() {
    const auto is_on_new_line = [&] {
      const std::string_view before(file_.text().data(), tokens_.rest().data());
      if (tokens_.rest().empty() || before.find_first_of("\r\n", before.find_last_not_of(blanks)) != before.npos)
        return !tokens_.rest().empty();
      throw malformed("there is more after the value of this line");
    };
    return usable(value_from(items_of({file_.name()}, 0, is_on_new_line)));
  }

 private:
  static Value value_from(std::variant<Sequence, Value> read) {
    return read.index() == 0 ? std::get<Sequence>(std::move(read)).finish() : std::get<Value>(read);
  }

  static Value usable(Value root) {
    if (const auto* unusable = root.object<Fault>()) throw Error(unusable->diagnostic);
    return root;
  }

  std::string position(const char* at) const {
    const std::string_view before(file_.text().data(), at), line = before.substr(before.find_last_of("\r\n") + 1);
    const auto characters = std::ranges::count_if(line, [](char c) { return (c & 0xC0) != 0x80; });
    return fmt::format("{}, line {}, column {}", file_.name(), line_at(file_.text(), before.size()), characters + 1);
  }

  Error malformed(std::string_view complaint, const char* at = nullptr) {
    return Error("{}: this is not valid JSON: {}", position(at ? at : tokens_.rest().data()), complaint);
  }

  Error misplaced() { return malformed("a comma, colon, quote or bracket is missing or out of place"); }

  // Takes the opening bracket. False if the closing one follows at once.
  bool enter(char closing, std::size_t depth) {
    poll_interrupt();
    if (depth >= limits::nesting)
      throw Error("{}: JSON may be nested at most {} deep", position(tokens_.rest().data()), limits::nesting);
    tokens_.skip(1);
    return !tokens_.take(closing);
  }

  bool has_more(char closing) {
    if (tokens_.take(',')) return true;
    if (!tokens_.take(closing)) throw misplaced();
    return false;
  }

  std::string_view text() {
    const char* const opening = tokens_.rest().data();
    if (const auto text = tokens_.text()) return *text;
    throw malformed(tokens_.peek() == '\\' ? "this text has a backslash that starts no escape"
                                           : "this text is not closed, or holds a tab",
                    opening);
  }

  // It lasts as long as the reader.
  std::string_view key() {
    if (tokens_.peek() != '"') throw malformed("a key in double quotes was expected");
    const char* const opening = tokens_.rest().data();
    const std::string_view key = text();
    if (!tokens_.take(':')) throw misplaced();
    return key.data() == opening + 1 && is_ascii(key) ? key : *respelt_keys_.insert(composed(key)).first;
  }

  Atom atom() {
    if (tokens_.peek() == '"') return Atom::of_text(text());
    if (double number = 0; tokens_.small_numbers({&number, 1}) > 0) return {Atom::Type::number, number};
    const std::string_view word = tokens_.word();
    if (const double number = plain_number_in(word); !std::isnan(number)) {
      const bool is_code = exceeds_exact_range(word.substr(number < 0 ? 1 : 0));
      return is_code ? Atom::of_text(word) : Atom{Atom::Type::number, number};
    }
    if (word == "true" || word == "false") return {Atom::Type::boolean, word == "true" ? 1.0 : 0.0};
    if (word == "null" || word == "NA" || equal_in_any_case(word, "nan")) return {};
    if (std::isinf(infinity_in(word))) return {Atom::Type::number, infinity_in(word)};
    if (word.empty()) throw misplaced();
    if (word.find_first_not_of("0123456789+-.eE") == std::string_view::npos)
      throw Error("{}: `{}` is not a number, or is beyond 1e308", position(word.data()), word.substr(0, 40));
    throw malformed("a value was expected; texts and keys go in double quotes", word.data());
  }

  // An array among the items of another is not cut up, since it would be looked through again at each depth.
  Value value_of(Place place, std::size_t depth) {
    if (tokens_.peek() == '{') return record_of(depth);
    if (tokens_.peek() != '[') return atom().alone();
    const LongArray array = depth < limits::nesting ? cut_up(file_, tokens_.rest()) : LongArray();
    return value_from(array.pieces.empty() ? array_of(place, depth) : joined(array, place, depth));
  }

  void append(Sequence& items, Place place, std::size_t depth) {
    const char opening = tokens_.peek();
    if (opening == '{') return items.add(record_of(depth));
    if (opening != '[') return items.add(atom());
    std::visit([&](auto&& row) { items.add(std::move(row)); }, array_of(place, depth, items.row_size()));
  }

  // The next item, or a run of plain numbers.
  void append_some(Sequence& items, Place place, std::size_t depth) {
    std::array<double, 64> numbers;
    const std::size_t count = tokens_.small_numbers(numbers);
    count > 0 ? items.add_numbers(std::span(numbers).first(count)) : append(items, place, depth);
  }

  Value record_of(std::size_t depth) {
    Record record{.from_file = true, .has_keys = true};
    std::unordered_map<std::string_view, std::size_t> positions;
    for (bool more = enter('}', depth); more; more = has_more('}')) {
      const Place place{file_.name(), key()};
      Value value = value_of(place, depth + 1);
      const auto [known, is_new] = positions.try_emplace(place.key, record.names.size());
      if (is_new) {
        record.add(std::string(place.key), std::move(value));
      } else {
        record.values[known->second] = fault(place, "this key occurs twice in one object");
      }
    }
    return record;
  }

  std::variant<Sequence, Value> array_of(Place place, std::size_t depth, std::size_t likely_size = 0) {
    if (!enter(']', depth)) return Sequence(place);
    return items_of(
        place, depth, [&] { return has_more(']'); }, likely_size);
  }

  // A sequence, or a table if the first item that is not null is an object.
  template <typename HasMore>
  std::variant<Sequence, Value> items_of(Place place, std::size_t depth, HasMore has_more,
                                         std::size_t likely_size = 0) {
    Sequence items(place);
    items.reserve(likely_size);
    std::optional<Fields> columns;
    std::size_t rows = 0;
    do {
      const bool only_nulls = items.length() == 0;
      if (only_nulls && tokens_.peek() == '{') {
        add_row(columns ? *columns : columns.emplace(), rows++, depth + 1);
      } else if (only_nulls && tokens_.rest().starts_with("null")) {
        atom();
        ++rows;
      } else {
        pad(items, rows);
        append_some(items, place, depth + 1);
      }
    } while (has_more());
    if (columns && items.length() > 0) return fault(place, "this array mixes objects with other values");
    if (columns) return table_of(*columns, rows);
    pad(items, rows);
    return items;
  }

  Sequence joined(const LongArray& array, Place place, std::size_t depth) {
    tokens_.skip(array.length);
    Sequence items(place);
    items.reserve(array.commas + 1);
    Workers::for_short_jobs(array.pieces.size(), Run::current().threads)
        .map(
            array.pieces.size(), [&](std::size_t k) { return Reader(file_, array.pieces[k]).read_piece(place, depth); },
            [&](Sequence piece) { items.extend(std::move(piece)); });
    return items;
  }

  Sequence read_piece(Place place, std::size_t depth) {
    poll_interrupt();
    Sequence items(place);
    items.reserve(std::ranges::count(tokens_.rest(), ',') + 1);
    do {
      append_some(items, place, depth + 1);
    } while (tokens_.take(','));
    if (!tokens_.rest().empty()) throw misplaced();
    file_.release_pages();
    return items;
  }

  static void pad(Sequence& items, std::size_t length) {
    while (items.length() < length) items.add(Atom{});
  }

  void add_row(Fields& columns, std::size_t row, std::size_t depth) {
    constexpr std::size_t rows_between_releases = 1 << 14;
    for (bool more = enter('}', depth); more; more = has_more('}')) {
      const Place place{file_.name(), key()};
      Fields::Field& column = columns.find(place);
      if (column.items.length() > row) column.repeated = true;
      pad(column.items, row);
      append(column.items, place, depth + 1);
    }
    check_table_size(columns, row + 1);
    if ((row + 1) % rows_between_releases == 0) file_.release_pages();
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
  Tokens tokens_;
  std::set<std::string> respelt_keys_;
};

// No one document has an object on its first line and another at the start of the next.
bool is_in_lines(const TextFile& file) {
  const std::string_view text = file.text();
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == text.npos) return false;
  const std::string extension = extension_of(file.name());
  const bool is_one_table = text[first] == '[' && text.find('{') == text.find_first_not_of(blanks, first + 1);
  if (extension == ".jsonl" || extension == ".ndjson") return !is_one_table;
  if (text[first] != '{' || file.line_feeds() <= (text.ends_with('\n') ? 1 : 0)) return false;
  const std::size_t end = text.find('\n', first), next = text.find_first_not_of(blanks, end);
  return next != text.npos && text[next] == '{' && text[text.find_last_not_of(blanks, end)] == '}';
}

}  // namespace

Value read_document(const TextFile& file) {
  Reader reader(file, file.text());
  return is_in_lines(file) ? reader.read_lines() : reader.read();
}

}  // namespace bmod::json
