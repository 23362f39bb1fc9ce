#include "runtime/io/labels.hpp"

#include <algorithm>

#include "lang/base/spelling.hpp"
#include "lang/base/text.hpp"
#include "runtime/io/csv/scanner.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_categories = 10'000;  // more labels than this are identifiers or remarks

std::optional<Diagnostic> twin_labels(const TextColumn& column) {
  if (column.labels.size() > most_categories) return std::nullopt;
  std::vector<std::pair<std::string, std::string_view>> spellings;
  for (const double code : column.labels) {
    std::string_view text = csv::trimmed(text_of(code));
    if (text.ends_with('.')) text.remove_suffix(1);
    spellings.emplace_back(caseless(text), text_of(code));
  }
  std::ranges::sort(spellings);
  const auto twin = std::ranges::adjacent_find(spellings, {}, &decltype(spellings)::value_type::first);
  if (twin == spellings.end()) return std::nullopt;
  return Diagnostic{fmt::format("\"{}\" and \"{}\" are two labels in {}", twin[0].second, twin[1].second, column.place),
                    "they differ only in case, a stop or spaces; if they mean the same, spell them alike in the file"};
}

}  // namespace

std::shared_ptr<const TextColumn> text_column(Diagnostic why_not_numbers, std::string place,
                                              std::vector<double> codes) {
  std::erase_if(codes, is_missing);
  std::ranges::sort(codes);
  return std::make_shared<const TextColumn>(TextColumn{
      std::move(why_not_numbers), std::move(place), {codes.begin(), std::unique(codes.begin(), codes.end())}});
}

void check_spellings(const Value& data, std::vector<Diagnostic>& warnings) {
  if (const Record* record = data.record()) {
    for (const Value& field : record->values) check_spellings(field, warnings);
  } else if (const Array* array = data.boxed_array(); array && array->why_text) {
    if (auto twins = twin_labels(*array->why_text)) warnings.push_back(std::move(*twins));
  }
}

}  // namespace bmod
