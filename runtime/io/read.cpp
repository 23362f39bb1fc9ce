#include "runtime/io/read.hpp"

#include "runtime/io/csv/table.hpp"
#include "runtime/io/formats.hpp"
#include "runtime/io/json/document.hpp"
#include "runtime/io/labels.hpp"
#include "runtime/io/totals.hpp"

namespace bmod {
namespace {

// A name that does not tell, such as that of a pipe, leaves it to the brackets at both ends of the text.
bool is_json(std::string_view extension, std::string_view text) {
  if (extension == ".json" || extension == ".jsonl" || extension == ".ndjson") return true;
  if (extension == ".csv" || extension == ".tsv") return false;
  const std::size_t first = text.find_first_not_of(" \t\r\n"), last = text.find_last_not_of(" \t\r\n");
  return first != text.npos && ((text[first] == '{' && (text[last] == '}' || text.substr(first).starts_with("{\""))) ||
                                (text[first] == '[' && text[last] == ']'));
}

}  // namespace

Value read_data(const std::filesystem::path& path, std::string_view shown_as, const ReadOptions& options,
                std::vector<Diagnostic>& warnings) {
  const TextFile file(path, shown_as, options.encoding);
  refuse_text_formats(file.text(), shown_as);
  const bool has_table_options =
      options.separator || options.decimal || options.na || options.skip > 0 || options.header;
  const bool holds_json = is_json(extension_of(path), file.text());
  if (holds_json && has_table_options)
    throw Error("{} is JSON, to which sep=, decimal=, skip=, header= and na= do not apply", shown_as);
  Value data = holds_json ? json::read_document(file) : csv::read_table(file, options, warnings);
  if (holds_json && !options.totals) data = without_totals(data, shown_as, warnings);
  check_spellings(data, warnings);
  return data;
}

}  // namespace bmod
